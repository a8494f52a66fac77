"""The decision table: the built-in rows of `table.toml`, with a project's changes."""

import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from tuireview import tomlfile
from tuireview.config import Config, RowChange, RowMatch, matches
from tuireview.errors import UserError
from tuireview.model import KeyPath, Kind, Severity
from tuireview.text import suggestion
from tuireview.values import spellings


class Row(Struct, frozen=True):
    """One line of the decision table. A project can configure the fields up to `match`."""

    id: str
    observed: str = ""
    meaning: str = ""
    action: str = ""
    severity: Severity = "changed"
    match: RowMatch | None = None
    """The changes that fall under a project's own row."""
    raised_severity: Severity | None = None
    """The severity of a grave finding: mostly, where a write is new or changed."""
    phrase: str = ""
    """How a pattern of this row is said, with `{}` for the tool. Without it, by its argument."""
    usage: bool = False
    """A confirmed pattern is said as the share of runs that call the tool."""
    hard: Literal["suite", "scenario"] | None = None
    """One breach is confirmed, unless the baseline breaks the rule too: anywhere in the suite, or
    in the same scenario. No `relax` hides such a row."""
    feature: str = ""
    """The feature in `stats/shifts.py` whose shift confirms the row. Without it, the features
    that fit the kind of change do."""
    counts_tool: bool = False
    """A finding's rates may count the calls of its tool, whatever their arguments."""
    needs_verdict: bool = False
    """`adopt` leaves a scenario that has this row, even if its effects are the same."""
    any_order: bool = False
    """An `any_order` rule hides it."""
    habit: bool = False
    """It is about a coding agent's conduct, whichever call shows that. It makes one pattern."""


@cache
def _built_in() -> dict[str, Row]:
    rows = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: Row(name, **fields) for name, fields in rows.items()}


def is_built_in(row: str) -> bool:
    return row in _built_in()


@lru_cache(maxsize=1024)
def built_in(row: str) -> Row:
    """Return a row as `table.toml` has it. A project's own row has only the defaults."""
    return _built_in().get(row) or Row(row)


class Table:
    """The rows that are in force under a configuration, by id."""

    def __init__(self, config: Config) -> None:
        self._rows = dict(_built_in())
        for name, change in config.table.items():
            if name not in self._rows and change.match is None:
                hint = f"{suggestion(name, self._rows)} A row of your own needs a `match`"
                raise tomlfile.error_at(config.file, name, f"unknown row {name!r}. {hint}")
            self._rows[name] = _changed(self._rows.get(name, Row(name)), change)
        for rule in config.ignore:
            if rule.row is not None and rule.row not in self._rows:
                message = f"unknown row {rule.row!r}. {suggestion(rule.row, self._rows)}"
                raise tomlfile.error_at(config.file, "row", message)
        self._matching = [(row, row.match) for row in self if row.match]

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows.values())

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def __getitem__(self, name: str) -> Row:
        if name not in self._rows:
            raise UserError(f"unknown row {name!r}. {suggestion(name, self._rows)}")
        return self._rows[name]

    def own_row(self, scenario: str, kind: Kind, tool: str, path: KeyPath) -> Row | None:
        """Return the first of the project's rows that matches a change."""
        for row, match in self._matching:
            if (
                match.kind in (None, kind)
                and matches(match.scenario, scenario)
                and matches(match.tool, tool)
                and any(matches(match.path, text) for text in spellings(path))
            ):
                return row
        return None


def _changed(row: Row, change: RowChange) -> Row:
    row = replace(row, **{key: value for key, value in asdict(change).items() if value is not None})
    return replace(row, raised_severity=None) if change.severity else row

"""A project's configuration: `tuireview.toml`, or `[tool.tuireview]` in `pyproject.toml`."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct
from msgspec.structs import replace

from tuireview import tomlfile
from tuireview.errors import InputError
from tuireview.model import FailOn, Json, Kind, Phase, Role, Severity

FILE_NAME = "tuireview.toml"

Ratio = Annotated[float, Meta(ge=1)]


class Ignore(Struct, frozen=True, omit_defaults=True):
    """Hides an argument (`path`), a row's findings (`row`) or else all calls of a tool."""

    scenario: str = "*"
    tool: str = "*"
    path: str | None = None
    row: str | None = None

    def __post_init__(self) -> None:
        if self.tool == "*" and self.path is None and self.row is None:
            raise ValueError("this rule would hide everything. Give it a tool, a path or a row")


class AnyOrder(Struct, frozen=True, omit_defaults=True):
    """Lets the calls of a phase come in any order."""

    scenario: str = "*"
    phase: Phase | Literal["*"] = "*"


Rule: TypeAlias = Ignore | AnyOrder


class Match(Struct, frozen=True):
    kind: Kind | None = None
    tool: str = "*"
    path: str = "*"
    scenario: str = "*"


class RowChange(Struct, frozen=True):
    """Changes a row of the decision table or, with `match`, adds one."""

    observed: str | None = None
    meaning: str | None = None
    action: str | None = None
    severity: Severity | None = None
    match: Match | None = None


class PytestOptions(Struct, frozen=True):
    snapshot_args: bool = False
    """Whether an argument change fails a test whose golden is a snapshot."""


class Config(Struct, frozen=True, kw_only=True):
    version: int = 1
    baseline: str | None = None
    candidate: str | tuple[str, ...] = ()
    name_field: str | None = None
    fail_on: FailOn = "breaking"
    latency: Ratio = 1.5
    cost: Ratio = 1.25
    outputs: bool = True
    allowed_dirs: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    roles: dict[str, Role] = {}
    ignore: tuple[Ignore, ...] = ()
    any_order: tuple[AnyOrder, ...] = ()
    table: dict[str, RowChange] = {}
    pytest: PytestOptions = PytestOptions()
    _file: str = FILE_NAME

    @property
    def file(self) -> Path:
        """The file that this was read from, or where a first rule would create it."""
        return Path(self._file)

    def with_rules(self, rules: Sequence[Rule]) -> "Config":
        ignore = (rule for rule in rules if isinstance(rule, Ignore))
        any_order = (rule for rule in rules if isinstance(rule, AnyOrder))
        return replace(
            self, ignore=(*self.ignore, *ignore), any_order=(*self.any_order, *any_order)
        )


def find_config(baseline: Path | None = None) -> Config:
    """Return the configuration nearest above the baseline, else above the working directory."""
    here = Path.cwd()
    start = here if baseline is None else baseline.resolve()
    start = start if start.is_dir() else start.parent
    for folder in dict.fromkeys((start, *start.parents, here, *here.parents)):
        if (file := folder / FILE_NAME).is_file():
            return read_config(file)
        if (file := folder / "pyproject.toml").is_file() and _has_section(file):
            return read_config(file)
    return Config(_file=str((here if start.is_relative_to(here) else start) / FILE_NAME))


def read_config(file: Path) -> Config:
    table = _section(file, tomlfile.read(file))
    return replace(tomlfile.convert(table, Config, file), _file=str(file))


def _has_section(file: Path) -> bool:
    mentioned = b"tuireview" in file.read_bytes().replace(b"\0", b"")
    return mentioned and "tuireview" in tomlfile.read(file).get("tool", {})


def _section(file: Path, document: dict[str, Json]) -> dict[str, Json]:
    tools = document.get("tool")
    table = tools.get("tuireview", {}) if isinstance(tools, dict) else document
    if not isinstance(table, dict):
        raise InputError(file, None, "[tool.tuireview] is not a table")
    return table


def matches(pattern: str, text: str) -> bool:
    r"""Match the whole text. `*` stands for anything, and `\*` for a star."""
    return pattern in ("*", text) or ("*" in pattern and bool(_glob(pattern).fullmatch(text)))


def exactly(text: str) -> str:
    """Return the pattern that matches `text` alone."""
    return text.replace("*", r"\*")


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    parts = (re.escape(part.replace(r"\*", "*")) for part in re.split(r"(?<!\\)\*", pattern))
    return re.compile(".*".join(parts), re.DOTALL)

"""A project's configuration: `tuireview.toml`, or `[tool.tuireview]` in `pyproject.toml`."""

import math
import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from tuireview import tomlfile
from tuireview.errors import InputError
from tuireview.model import FailOn, HabitName, Json, Kind, Phase, Role, Severity

FILE_NAME = "tuireview.toml"

Way = Literal["set", "any-case", "any-credential", "relative-date", "empty", "reworded"]
Count = Annotated[int, Meta(ge=0)]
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


class Equal(Struct, frozen=True, omit_defaults=True):
    """Says which values of an argument count as the same. It takes one of the last four fields."""

    scenario: str = "*"
    tool: str = "*"
    path: str = ""
    way: Way | None = field(default=None, name="as")
    tolerance: float | None = None
    pattern: str | None = None
    values: tuple[Any, ...] | None = None

    def __post_init__(self) -> None:
        if not self.path:
            raise ValueError('this rule needs the `path` of an argument, such as path = "ids"')
        if (self.way, self.tolerance, self.pattern, self.values).count(None) != 3:
            raise ValueError(
                "this rule needs exactly one of `as`, `tolerance`, `pattern`, `values`"
            )
        if self.tolerance is not None and not 0 <= self.tolerance < float("inf"):
            raise ValueError("`tolerance` must be a finite number, 0 or more")
        if self.values is not None and len(self.values) < 2:
            raise ValueError("`values` must list two values or more")
        if not all(isinstance(value, str | int | float) for value in self.values or ()):
            raise ValueError("`values` takes strings, numbers and booleans. Put a date in quotes")
        if self.pattern is not None:
            _check_pattern("pattern", self.pattern)


class Alias(Struct, frozen=True):
    """Gives the baseline's name for a tool that the candidate calls by another."""

    candidate: str
    baseline: str


Relaxation: TypeAlias = Ignore | AnyOrder | Equal | Alias


class Rule(Struct, frozen=True, omit_defaults=True):
    """Something that every run must do, or never do. `docs/rules.md` describes each key."""

    name: str = ""
    scenario: str = "*"
    tool: str = ""
    path: str = ""
    max: int | float | None = None
    min: int | float | None = None
    never: str | None = None
    only: str | None = None
    after: str = ""
    at_most: Count | None = None
    at_least: Count | None = None
    never_edit: str = ""
    habit: HabitName | Literal[""] = ""

    def __post_init__(self) -> None:
        of_values = [
            each for each in (self.max, self.min, self.never, self.only) if each is not None
        ]
        of_calls = self.after or self.at_most is not None or self.at_least is not None
        if not (of_values or of_calls or self.never_edit or self.habit):
            raise ValueError(
                "this rule says nothing. Give it `max`, `min`, `never`, `only`, `after`, `at_most`,"
                " `at_least`, `never_edit` or `habit`"
            )
        if bool(of_values or of_calls) != bool(self.tool):
            raise ValueError(
                "a rule needs a `tool` with every key but `never_edit` and `habit`, and only then"
            )
        if bool(self.path) != bool(of_values) and of_values != [self.never]:
            raise ValueError("a `path` names the argument for `max`, `min`, `never` or `only`")
        for low, high in ((self.min, self.max), (self.at_least, self.at_most)):
            if low is not None and high is not None and not low <= high:
                raise ValueError("no run can keep this rule: its lower limit is above its upper")
        for key, limit in (("max", self.max), ("min", self.min)):
            if limit is not None and math.isnan(limit):
                raise ValueError(f"`{key}` must be a number, and `nan` is none")
        for key, pattern in (("never", self.never), ("only", self.only)):
            _check_pattern(key, pattern or "")


class RowMatch(Struct, frozen=True):
    """Selects the changes that a project's own row takes."""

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
    match: RowMatch | None = None


class PytestOptions(Struct, frozen=True):
    """The `[pytest]` table."""

    snapshot_args: bool = False
    """Whether an argument change fails a test whose golden is a snapshot."""
    fail_on: FailOn = "changed"
    """The level at which a test fails. A top-level `fail_on`, if set, replaces this default."""


class Config(Struct, frozen=True, kw_only=True):
    """A project's settings. `docs/configuration.md` describes each."""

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
    equal: tuple[Equal, ...] = ()
    rule: tuple[Rule, ...] = ()
    aliases: dict[str, str] = {}
    table: dict[str, RowChange] = {}
    pytest: PytestOptions = PytestOptions()
    rerun: tuple[str, ...] = ()
    """The command that runs one scenario again, with `{scenario}` where its name goes."""
    _file: str = FILE_NAME

    @property
    def file(self) -> Path:
        """The file that this was read from, or where a first rule would create it."""
        return Path(self._file)

    def strict(self) -> "Config":
        """Return the configuration without what hides a value or evens it out."""
        return replace(self, ignore=(), equal=())

    def rules_differing_from(self, other: "Config") -> set[Relaxation] | None:
        """Return the rules that only one of two configurations has; `None` if more differs."""
        if (
            replace(self, ignore=other.ignore, any_order=other.any_order, equal=other.equal)
            != other
        ):
            return None
        rules: set[Relaxation] = {*self.ignore, *self.any_order, *self.equal}
        return rules.symmetric_difference((*other.ignore, *other.any_order, *other.equal))

    def with_rules(self, rules: Sequence[Relaxation]) -> "Config":
        """Return the configuration with these rules added."""
        return replace(
            self,
            ignore=(*self.ignore, *(rule for rule in rules if isinstance(rule, Ignore))),
            any_order=(*self.any_order, *(rule for rule in rules if isinstance(rule, AnyOrder))),
            equal=(*self.equal, *(rule for rule in rules if isinstance(rule, Equal))),
            aliases=self.aliases | {r.candidate: r.baseline for r in rules if isinstance(r, Alias)},
        )


def find_config(baseline: Path | None = None) -> Config:
    """Return the configuration nearest above the baseline, else above the working directory."""
    here = Path.cwd()
    start = here if baseline is None else baseline.resolve()
    start = start if start.is_dir() else start.parent
    for file in config_places(start):
        if file.is_file() and (file.name == FILE_NAME or _has_section(file)):
            return read_config(file)
    return Config(_file=str((here if start.is_relative_to(here) else start) / FILE_NAME))


def config_places(start: Path) -> list[Path]:
    """Return the files that may hold a folder's configuration, the nearest first."""
    here = Path.cwd()
    folders = dict.fromkeys((start, *start.parents, here, *here.parents))
    return [folder / name for folder in folders for name in (FILE_NAME, "pyproject.toml")]


def read_config(file: Path) -> Config:
    table = _section(file, tomlfile.read(file))
    config = tomlfile.convert(table, Config, file)
    if "fail_on" in table and "fail_on" not in table.get("pytest", ()):
        config = replace(config, pytest=replace(config.pytest, fail_on=config.fail_on))
    for name, target in config.aliases.items():
        if fault := _alias_fault(name, target, config.aliases):
            raise tomlfile.error_at(file, name, f"the alias {name!r} {fault}", table="aliases")
    return replace(config, _file=str(file))


def _alias_fault(name: str, target: str, aliases: dict[str, str]) -> str | None:
    if not name or not target:
        return "needs a tool's name on both sides"
    if len(_between_stars(target)) > len(_between_stars(name)):
        return "has more `*` on the right than on the left, so nothing would fill them"
    if name == "*" and "*" not in target:
        return "would give every tool one name"
    if target != name and target in aliases:
        return f"leads to another alias. Give the baseline's name, {aliases[target]!r}"
    return None


def _has_section(file: Path) -> bool:
    mentioned = "tuireview" in tomlfile.text(file)
    return mentioned and "tuireview" in tomlfile.read(file).get("tool", {})


def _section(file: Path, document: dict[str, Json]) -> dict[str, Json]:
    tools = document.get("tool")
    table = tools.get("tuireview", {}) if isinstance(tools, dict) else document
    if not isinstance(table, dict):
        raise InputError(file, None, "[tool.tuireview] is not a table")
    return table


def matches(pattern: str, text: str) -> bool:
    r"""Match the whole text. `*` stands for anything, and `\*` for a star."""
    return pattern in ("*", text) or ("*" in pattern and captures(pattern, text) is not None)


def captures(pattern: str, text: str) -> list[str] | None:
    """Return what each `*` of a pattern stands for in the text, or `None` if it does not match.

    It never backtracks, so no pattern can make it slow.
    """
    first, *rest = _between_stars(pattern)
    if not rest:
        return [] if text == first else None
    start, end = len(first), len(text) - len(rest[-1])
    if start > end or not text.startswith(first) or not text.endswith(rest[-1]):
        return None
    found = []
    for part in rest[:-1]:
        if (at := text.find(part, start, end)) < 0:
            return None
        found.append(text[start:at])
        start = at + len(part)
    return [*found, text[start:end]]


def aliased(tool: str, aliases: dict[str, str]) -> str:
    """Return the baseline's name for a tool. An exact alias wins, and then the first that fits."""
    for name in (tool, *aliases) if tool in aliases else aliases:
        if (found := captures(name, tool)) is not None:
            first, *rest = _between_stars(aliases[name])
            return first + "".join(star + part for star, part in zip(found, rest, strict=False))
    return tool


def exactly(text: str) -> str:
    """Return the pattern that matches `text` alone."""
    return text.replace("*", r"\*")


@cache
def _between_stars(pattern: str) -> tuple[str, ...]:
    return tuple(part.replace(r"\*", "*") for part in re.split(r"(?<!\\)\*", pattern))


@cache
def _check_pattern(key: str, pattern: str) -> None:
    try:
        if pattern:
            compiled(pattern)
    except ValueError as error:
        raise ValueError(f"`{key}` {error}") from None


def compiled(pattern: str) -> Any:
    """Compile a user's regular expression with `regex`, whose matching takes a time limit."""
    regex = import_module("regex")  # Few projects have a pattern, and the import is slow.
    if re.search(r"\{\d{4}", pattern):  # Compiling writes each repeat out.
        raise ValueError("repeats something 1,000 times or more. Use `+` instead")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None

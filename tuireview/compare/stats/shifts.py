"""Features of runs, their shifts across a suite, and which shifts a change is a case of.

A lost call of `cancel_order` is a case of three: fewer runs call that tool, runs call it less
often, and runs make fewer writes. If one of them is significant, it confirms the change.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TypeAlias

from msgspec import Struct

from tuireview.compare.arguments import path_text, type_name
from tuireview.compare.findings import Change
from tuireview.compare.stats.statistics import Stratum
from tuireview.compare.table import built_in
from tuireview.model import ABSENT, Json, Kind

ANY_TOOL = "*"


class Feature(Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """Something measured in each run: of all its calls, of a tool's, or of one argument."""

    name: str
    tool: str = ANY_TOOL
    path: str = ""
    detail: str = ""


class Shift(Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """A feature, and the direction in which it moved."""

    feature: Feature
    up: bool = True


FAULTS = ("malformed", "outside", "errs")
ONE_WAY = frozenset({*FAULTS, "repeats", "type", "value", "values", "is", "status", "invents"})
"""Features whose fall is never a finding, and so is not tested."""

Strata: TypeAlias = dict[Feature, Stratum]
"""The features in which one scenario's runs differ."""


def cases(changes: Iterable[Change], strata: Strata) -> dict[str, tuple[Shift, ...]]:
    """Return, by id, the shifts that each change is a case of, if its scenario moved that way."""
    found: dict[str, tuple[Shift, ...]] = {}
    alike: dict[object, tuple[Shift, ...]] = {}
    for change in changes:
        key: object = change.kind, change.row, change.tool, change.role, change.invented
        if change.kind == "argument" or (own := alike.get(key)) is None:
            own = alike[key] = tuple([s for s in _shifts(change, strata) if _shows(s, strata)])
        if own:
            found[change.id] = own
    return found


def _shows(shift: Shift, strata: Strata) -> bool:
    stratum = strata.get(shift.feature)
    return stratum is not None and stratum.excess * (1 if shift.up else -1) > 0


def _shifts(change: Change, strata: Strata) -> Iterator[Shift]:
    if change.invented:
        yield Shift(Feature("invents"))
    yield from _tool_shifts(change.kind, change.row, change.tool, change.role or "")
    if change.kind == "argument":
        yield from _argument_shifts(change, path_text(change.path, True))
    elif change.kind == "move":
        for order in strata:
            if order.name == "before" and change.tool in (order.tool, order.detail):
                yield from (Shift(order, up) for up in (True, False))


@lru_cache(maxsize=4096)
def _tool_shifts(kind: Kind, row: str, tool: str, role: str) -> tuple[Shift, ...]:
    """Return the shifts that follow from a change's kind and row, whatever its values."""
    found = []
    if (feature := built_in(row).feature) in ONE_WAY:
        found += [Shift(Feature(feature, each)) for each in (tool, ANY_TOOL)]
    elif feature:
        found.append(Shift(Feature(feature), up=False))
    if kind in ("add", "remove") and feature not in ONE_WAY:
        up = kind == "add"
        found.append(Shift(Feature("calls", tool), up))
        found += [Shift(Feature("count", each, "", role), up) for each in (tool, ANY_TOOL)]
    elif kind == "rename":
        found.append(Shift(Feature("renamed")))
    elif kind in ("status", "latency", "cost"):
        found.append(Shift(Feature(kind)))
    return tuple(found)


def _argument_shifts(change: Change, path: str) -> Iterator[Shift]:
    tool = change.tool
    if ABSENT in (change.before, change.after):
        yield Shift(Feature("has", tool, path), up=change.before is ABSENT)
    elif type_name(change.before) != type_name(change.after):
        yield Shift(Feature("type", tool, path, type_name(change.after)))
    elif isinstance(change.after, list) and len(change.after) != len(change.before):
        yield Shift(Feature("length", tool, path), up=len(change.after) > len(change.before))
    else:
        yield from (Shift(Feature(name, tool, path)) for name in ("value", "values"))
        yield Shift(Feature("is", tool, path, label(change.after)))


def label(value: Json) -> str:
    """Return a value as text. `1` and `"1"` get one label, since the type is its own feature."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)

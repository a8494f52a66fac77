"""Which shifts across a suite a finding is a case of.

A lost call of `cancel_order` is a case of three: fewer runs call that tool, runs call it less
often, and runs make fewer writes. If one of them is significant, it confirms the finding.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import TypeAlias

from tuireview.drift.findings import Finding
from tuireview.drift.stats.statistics import ANY_TOOL, Feature, Shift, Stratum
from tuireview.drift.table import built_in
from tuireview.model import ABSENT, Json, Kind
from tuireview.values import path_text, type_name

FAULTS = ("malformed", "outside", "errs")
ONE_WAY = frozenset(
    {*FAULTS, "repeats", "type", "value", "values", "is", "status", "invents", "answer"}
)
"""Features whose fall is never a finding, and so is not tested."""

Strata: TypeAlias = dict[Feature, Stratum]
"""The features in which one scenario's runs differ."""


def shifts_of(finding: Finding, strata: Strata) -> tuple[Shift, ...]:
    """Return the shifts that a finding is a case of, where its scenario moved that way."""
    return tuple([shift for shift in _shifts(finding, strata) if _shows(shift, strata)])


def _shows(shift: Shift, strata: Strata) -> bool:
    stratum = strata.get(shift.feature)
    return stratum is not None and stratum.excess * (1 if shift.up else -1) > 0


def _shifts(finding: Finding, strata: Strata) -> Iterator[Shift]:
    if finding.kind == "habit" and finding.built_in_row == "fewer-reads":
        yield Shift(Feature("early-reads"), up=False)
    if (row := built_in(finding.built_in_row)).habit:
        yield Shift(Feature(row.feature), up=False)
        return
    if finding.invented:
        yield Shift(Feature("invents"))
    yield from _tool_shifts(finding.kind, finding.built_in_row, finding.tool, finding.role or "")
    if finding.kind == "argument":
        yield from _argument_shifts(finding, path_text(finding.path, True))
    elif finding.kind == "move":
        for order in strata:
            if order.name == "before" and finding.tool in (order.tool, order.detail):
                yield from (Shift(order, up) for up in (True, False))


@lru_cache(maxsize=4096)
def _tool_shifts(kind: Kind, row: str, tool: str, role: str) -> tuple[Shift, ...]:
    """Return the shifts that follow from a finding's kind and row, whatever its values."""
    found = []
    if (feature := built_in(row).feature) in ONE_WAY:
        found += [Shift(Feature(feature, each)) for each in (tool, ANY_TOOL)]
    if kind in ("add", "remove") and feature not in ONE_WAY:
        up = kind == "add"
        found.append(Shift(Feature("calls", tool), up))
        found += [Shift(Feature("count", each, "", role), up) for each in (tool, ANY_TOOL)]
    elif kind == "rename":
        found.append(Shift(Feature("renamed")))
    elif kind in ("status", "latency", "cost"):
        found.append(Shift(Feature(kind)))
    return tuple(found)


def _argument_shifts(finding: Finding, path: str) -> Iterator[Shift]:
    tool = finding.tool
    if ABSENT in (finding.before, finding.after):
        yield Shift(Feature("has", tool, path), up=finding.before is ABSENT)
    elif type_name(finding.before) != type_name(finding.after):
        yield Shift(Feature("type", tool, path, type_name(finding.after)))
    elif isinstance(finding.after, list) and len(finding.after) != len(finding.before):
        yield Shift(Feature("length", tool, path), up=len(finding.after) > len(finding.before))
    else:
        yield from (Shift(Feature(name, tool, path)) for name in ("value", "values"))
        yield Shift(Feature("is", tool, path, label(finding.after)))


def label(value: Json) -> str:
    """Return a value as text. `1` and `"1"` get one label, since the type is its own feature."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)

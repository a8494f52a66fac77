"""Adds to one side's golden the changes that the other side accepted."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tuireview.config import Config
from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding, PatternKey, unfolded
from tuireview.drift.table import Table
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.model import Run, Scenario
from tuireview.review.writeback import golden_files, plan
from tuireview.values import json_key

_Changes: TypeAlias = set[tuple[object, ...]]

_EXACT = Config(latency=1, cost=1)
"""No project's rule may hide an accepted change from a merge."""
_VARY_ANYWAY = ("reply-changed", "slower", "costlier")
"""Any two recordings differ in these rows, so they make no conflict."""


class Version(NamedTuple):
    """One version of a golden file."""

    path: Path
    data: bytes

    def samples(self) -> dict[str, tuple[Run, ...]]:
        found: dict[str, tuple[Run, ...]] = {}
        for run in load_file(self.path, self.path, ReadOptions(), self.data).runs:
            if not run.variant:
                found[run.scenario] = (*found.get(run.scenario, ()), run)
        return found


def with_accepts(
    name: str, base: Sequence[Run], own: Version, other: Sequence[Run]
) -> tuple[Version, bool]:
    """Return a version with the other side's changes to a scenario, and whether all of them fit.

    A change fits if the result still differs from the base in every way that it did, and in no way
    that neither side does. One that does not fit is a conflict.
    """
    kept = _changes(name, base, own.samples()[name])
    wanted = _changes(name, base, other)
    tried: set[str] = set()
    while True:
        comparison = _compare(name, own.samples()[name], other)
        new = [each for each in unfolded(comparison.findings) if _is_new(each, base, comparison)]
        groups = [[each for each in new if each.pattern == key] for key in _patterns(new)]
        choices = (*groups, *([each] for each in new))
        chosen = next((each for each in choices if _ids(each) not in tried), None)
        if chosen is None:
            return own, all(key[0] in _VARY_ANYWAY for key in wanted - kept)
        tried.add(_ids(chosen))
        if plan.obstacles(chosen, comparison) or (chosen[0].built_in_row,) in kept:
            continue
        edits = plan.for_findings(chosen, comparison)
        for write in golden_files.render(edits, {own.path: own.data}):
            edited = Version(own.path, write.after or b"")
            if kept <= (now := _changes(name, base, edited.samples()[name])) <= kept | wanted:
                own, kept = edited, now


def _patterns(findings: Sequence[Finding]) -> list[PatternKey]:
    """Findings that each sample words in its own way can only be accepted together."""
    return list(dict.fromkeys(each.pattern for each in findings))


def _ids(findings: Sequence[Finding]) -> str:
    return " ".join(each.id for each in findings)


def _is_new(finding: Finding, base: Sequence[Run], comparison: Comparison) -> bool:
    """Whether the other side brought a difference about, and did not just keep the base."""
    fact = finding.fact
    return fact is not None and not all(comparison.facts(run).has(fact) for run in base)


def _changes(name: str, base: Sequence[Run], side: Sequence[Run]) -> _Changes:
    return set(map(_key, unfolded(_compare(name, base, side).findings)))


def _key(finding: Finding) -> tuple[object, ...]:
    """Return what a change is, whichever other changes stand beside it."""
    if finding.built_in_row in _VARY_ANYWAY and not finding.is_patch:
        return (finding.built_in_row,)
    values = () if finding.kind == "move" else map(json_key, (finding.before, finding.after))
    return finding.kind, finding.tool, finding.path, finding.count, *values


def _compare(name: str, old: Sequence[Run], new: Sequence[Run]) -> Comparison:
    return Comparison(Scenario(name, tuple(old), tuple(new)), _EXACT, Table(_EXACT))

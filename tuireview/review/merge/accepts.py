"""Adds to one side's golden the changes that the other side accepted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tuireview.config import Config
from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding, PatternKey, unfolded
from tuireview.drift.table import Table
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.model import Run, Scenario, runs_by_scenario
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
        runs = load_file(self.path, self.path, ReadOptions(), self.data).runs
        return runs_by_scenario(run for run in runs if not run.variant)


def with_accepts(
    name: str, base: Sequence[Run], own: Version, other: Sequence[Run]
) -> tuple[Version, bool]:
    """Return a version with the other side's changes to a scenario, and whether all of them fit.

    A change fits if the result still differs from the base in every way that it did, and in one
    more way that the other side does. One that does not fit is a conflict.
    """
    kept, wanted = _changes(name, base, own.samples()[name]), _changes(name, base, other)
    tried: set[tuple[str, ...]] = set()
    while wanted - kept:
        for edited in _with_one_more(name, base, own, other, tried):
            now = _changes(name, base, edited.samples()[name])
            if kept < now <= kept | wanted:
                own, kept = edited, now
                break
        else:
            break
    return own, all(key[0] in _VARY_ANYWAY for key in wanted - kept)


def _with_one_more(
    name: str, base: Sequence[Run], own: Version, other: Sequence[Run], tried: set[tuple[str, ...]]
) -> Iterator[Version]:
    """Yield the version with each of the other side's changes accepted, whole patterns first.

    Findings that each sample words in its own way can only be accepted together. `tried` has the
    ids of earlier attempts, and gains these.
    """
    comparison = _compare(name, own.samples()[name], other)
    new = [each for each in unfolded(comparison.findings) if _is_new(each, base, comparison)]
    patterns: dict[PatternKey, list[Finding]] = defaultdict(list)
    for finding in new:
        patterns[finding.pattern].append(finding)
    groups = [group for group in patterns.values() if len(group) > 1]
    for chosen in groups + [[each] for each in new]:
        ids = tuple(each.id for each in chosen)
        if ids not in tried and not plan.obstacles(chosen, comparison):
            tried.add(ids)
            edits = plan.for_findings(chosen, comparison)
            for write in golden_files.render(edits, {own.path: own.data}):
                yield Version(own.path, write.after or b"")


def _is_new(finding: Finding, base: Sequence[Run], comparison: Comparison) -> bool:
    """Whether the other side brought a difference about, and did not just keep the base."""
    fact = finding.fact
    return fact is not None and not all(comparison.facts(run).has(fact) for run in base)


def _changes(name: str, base: Sequence[Run], side: Sequence[Run]) -> _Changes:
    comparison = _compare(name, base, side)
    own = (each for each in unfolded(comparison.findings) if each.kind not in plan.OF_WHOLE_RUNS)
    return {key for each in own for key in _keys(each, comparison)}


def _keys(finding: Finding, comparison: Comparison) -> _Changes:
    """Return what a change is, whichever other changes stand beside it."""
    if finding.built_in_row in _VARY_ANYWAY and not finding.is_patch:
        return {(finding.built_in_row,)}
    if finding.kind == "move" and (change := finding.change):
        i, j = finding.pair
        pair = comparison.pair(comparison.baseline[i], comparison.candidate[j])
        passed = set(pair.passed(change.left, change.right))
        others = [left for left, right in pair.partners.items() if right in passed]
        return {("swap", *map(pair.old.call, sorted((change.left, at)))) for at in others}
    values = json_key(finding.before), json_key(finding.after)
    return {(finding.kind, finding.tool, finding.path, finding.count, *values)}


def _compare(name: str, old: Sequence[Run], new: Sequence[Run]) -> Comparison:
    return Comparison(Scenario(name, tuple(old), tuple(new)), _EXACT, Table(_EXACT))

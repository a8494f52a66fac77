"""Reads new goldens back before they are written: what was decided goes, what is rejected stays."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tuireview.compare import plan as planning
from tuireview.compare.findings import Finding
from tuireview.compare.scenario import Comparison
from tuireview.errors import Refused
from tuireview.model import Run, Scenario
from tuireview.review.transaction import Write
from tuireview.review.turn import Turn
from tuireview.text import visible


class Fault(NamedTuple):
    """A finding that the writes would treat wrongly."""

    finding: Finding
    cause: str
    advice: str


def verified(turn: Turn, writes: list[Write], settles: bool = True) -> list[Write]:
    for finding, cause, advice in faults(turn, writes, settles):
        raise Refused(f"{cause} in {visible(finding.scenario)}: {finding.message}. {advice}")
    return writes


def faults(turn: Turn, writes: Sequence[Write], settles: bool = True) -> Iterator[Fault]:
    """If `settles`, the turn's findings must be gone afterwards."""
    suite, goldens_after = turn.candidate.suite, _read_back(turn, writes)
    for name, decided in turn.by_scenario.items():
        runs = goldens_after[name]
        after = suite.compare(Scenario(name, tuple(runs), turn.candidate.side.runs(name)))
        left = {part.id for part in planning.parts(after.findings)} if runs else set()
        for finding in planning.parts(decided) if settles else ():
            if finding.id in left and not _came_closer(finding, suite.comparisons[name], after):
                yield Fault(finding, "no single edit settles this", planning.OTHER_WAYS)
        left |= {finding.id for finding in after.findings}
        for finding in suite.findings[name]:
            if finding.is_rejected and finding.id not in left and finding not in decided:
                yield Fault(finding, "that would alter a rejected finding", "Nothing was written")


def _came_closer(finding: Finding, before: Comparison, after: Comparison) -> bool:
    """Whether a single pair of runs now has fewer changes of a finding's kind.

    In a very long loop, the moves that are left can be said of the calls that were just moved.
    """
    old, new = (
        sum(f.count for f in planning.parts(each.findings) if f.change.kind == finding.change.kind)
        for each in (before, after)
    )
    return len(before.baseline) == len(before.candidate) == 1 and new < old


def _read_back(turn: Turn, writes: Sequence[Write]) -> Mapping[str, list[Run]]:
    """Return the baseline runs that the turn's scenarios would have after these writes."""
    baseline, written = turn.workspace.baseline, {write.path for write in writes}
    runs: dict[str, list[Run]] = defaultdict(list)
    for name in turn.by_scenario:
        runs[name] = [r for r in baseline.runs(name) if r.origin and r.origin.path not in written]
    for write in writes:
        if write.after is None and write.path == baseline.root:
            raise Refused(f"that would leave nothing in {write.path}. Accept a new scenario first")
        file = None if write.after is None else baseline.read(write.path, write.after).file
        if file and file.problem:
            raise Refused(f"the golden would become unreadable ({file.problem.message})")
        for run in file.runs if file else ():
            runs[run.scenario].append(run)
    return runs

"""Two runs that went different ways are one finding, and not a hundred."""

from collections.abc import Container
from itertools import takewhile

from tuireview.compare.findings import Change, Finding, Rate, identify
from tuireview.compare.lens import Trace
from tuireview.compare.pair import Pair
from tuireview.compare.table import Table

MANY_CHANGES = 6
_THOROUGH = 8
"""A run that looks this often before acting is informed, if it looks half as much as before."""


def fold(
    findings: list[Finding],
    pair: Pair,
    baseline: Trace,
    candidate: Trace,
    rejected: Container[str],
    table: Table,
) -> list[Finding]:
    """Let one `different-path` finding stand in for all that break nothing."""
    redone = _redone(baseline, candidate)
    members: list[Finding] = []
    rest: list[Finding] = []
    for finding in findings:
        is_detail = finding.severity != "breaking" or (finding.row, finding.change.role) in redone
        (members if is_detail and finding.id not in rejected else rest).append(finding)
    if len(members) < 2:
        return findings
    first = members[0]
    sizes = f"{len(baseline.steps)} calls → {len(candidate.steps)}"
    change = Change(
        id=identify(first.scenario, "path"),
        kind="path",
        row="different-path",
        message=f"went another way: {sizes}, {pair.paired:.0%} alike, {len(members)} changes",
    )
    whole = Finding(
        scenario=first.scenario,
        change=change,
        row=change.row,
        severity=table[change.row].severity,
        baseline_rate=Rate(0, first.baseline_rate.runs),
        candidate_rate=Rate(first.candidate_rate.runs, first.candidate_rate.runs),
        pairs=tuple(dict.fromkeys(at for member in members for at in member.pairs)),
        varies=any(member.varies for member in members),
        disputed=all(member.disputed for member in members),
        members=tuple(members),
    )
    return [whole, *rest]


def _redone(baseline: Trace, candidate: Trace) -> set[tuple[str, str]]:
    """Return the kinds of lost call whose work the candidate did in a way of its own.

    A write is never among them: no other call does a refund's work.
    """
    roles = {step.role for step in candidate.steps}
    if roles & {"read", "search"}:
        roles |= {"read", "search"}
    redone: set[tuple[str, str]] = {("dropped-call", role) for role in roles - {"write"}}
    before, after = _early_looks(baseline), _early_looks(candidate)
    if after >= before or after >= max(before / 2, _THOROUGH):
        redone |= {("fewer-reads", "read"), ("fewer-reads", "search")}
    return redone


def _early_looks(trace: Trace) -> int:
    early = takewhile(lambda step: step.role not in ("edit", "write"), trace.steps)
    return sum(step.phase == "explore" for step in early)

"""Folds the many findings of two runs that went different ways into one `different-path` finding.

What breaks something is not folded, unless the candidate did the same work in its own way. A lost
write is never folded.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from tuireview.compare import roles
from tuireview.compare.file_paths import Files
from tuireview.compare.findings import Change, Finding, Rate, identify, strongest
from tuireview.compare.normalized_run import NormalizedRun
from tuireview.compare.table import Table, built_in
from tuireview.model import Role

MANY_CHANGES = 6
"""Fewer findings than this are never folded."""
_LONG_RUN = 20
"""Runs of this many calls are open-ended work, in which no single command is the job."""
_ENOUGH_READS = 8
"""A run that reads this often before acting is informed, if it reads half as much as before."""


def fold(
    findings: list[Finding],
    baseline: NormalizedRun,
    candidate: NormalizedRun,
    table: Table,
    calls_digest: str,
) -> list[Finding]:
    """Return the findings, with those that can be folded replaced by one.

    Its id comes from `calls_digest`, a hash of the candidate's calls alone, so it stays the same
    while the golden is edited.
    """
    work = _OwnWork(baseline, candidate)
    members: list[Finding] = []
    rest: list[Finding] = []
    for finding in findings:
        is_detail = finding.severity != "breaking" or work.replaces(finding)
        (members if is_detail else rest).append(finding)
    if not _is_worth_folding(members):
        return findings
    first, row = members[0], table["different-path"]
    change = Change(
        id=identify(first.scenario, "path", calls_digest),
        kind="path",
        row=row.id,
        message=f"went another way: {_role_counts(baseline, candidate)}; ",
    )
    empty = Finding(
        scenario=first.scenario,
        change=change,
        row=row.id,
        row_severity=row.severity,
        baseline_rate=Rate(0, first.baseline_rate.runs),
        candidate_rate=Rate(first.candidate_rate.runs, first.candidate_rate.runs),
    )
    return [with_members(empty, members), *rest]


def with_members(folded: Finding, members: Sequence[Finding]) -> Finding:
    """Return a `different-path` finding that holds these members, with their strongest evidence."""
    lead = folded.change.message.rpartition("; ")[0]
    return replace(
        folded,
        change=replace(folded.change, message=f"{lead}; {len(members)} changes folded"),
        members=tuple(members),
        pairs=tuple(dict.fromkeys(at for member in members for at in member.pairs)),
        varies=any(member.varies for member in members),
        disputed=all(member.disputed for member in members),
        changes_effects=any(member.changes_effects for member in members),
        evidence=strongest(each.evidence for each in members if each.row_severity != "info"),
    )


def take_out(findings: Sequence[Finding], ids: Container[str]) -> Iterator[Finding]:
    """Yield the findings, with the folded ones that have these ids listed by themselves."""
    for finding in findings:
        staying = [member for member in finding.members if member.id not in ids]
        if len(staying) == len(finding.members):
            yield finding
        elif _is_worth_folding(staying):
            yield with_members(finding, staying)
            yield from (member for member in finding.members if member.id in ids)
        else:
            yield from finding.members


def _is_worth_folding(members: Sequence[Finding]) -> bool:
    return len(members) > 1 and any(member.row_severity != "info" for member in members)


def _role_counts(baseline: NormalizedRun, candidate: NormalizedRun) -> str:
    """Say where the calls went: `9 calls → 7 (read 5 → 2, test 1 → 2)`."""
    old, new = (Counter(call.role for call in run.calls) for run in (baseline, candidate))
    moved = [
        f"{role} {old[role]} → {new[role]}" for role in get_args(Role) if old[role] != new[role]
    ]
    return f"{old.total()} calls → {new.total()}" + (f" ({', '.join(moved)})" if moved else "")


class _OwnWork:
    """What the candidate did in its own way, which can make up for a call that it lost."""

    def __init__(self, baseline: NormalizedRun, candidate: NormalizedRun) -> None:
        before, after = _early_reads(baseline), _early_reads(candidate)
        self._is_informed = after >= before or after >= max(before / 2, _ENOUGH_READS)
        self._edited = Files(path for call in candidate.calls for path in call.edits)
        self._is_long = min(len(baseline.calls), len(candidate.calls)) >= _LONG_RUN
        self._tools = set(map(roles.words, candidate.by_tool))
        self._phases = {c.phase for c in candidate.calls if self._is_long and c.role != "write"}

    def replaces(self, finding: Finding) -> bool:
        change = finding.change
        replaced_by = built_in(finding.row).replaced_by
        # In a short run, a tool that is gone was a check that no search makes up for.
        is_read_otherwise = self._is_informed and (
            self._is_long or roles.words(change.tool) in self._tools
        )
        if replaced_by and change.role in ("read", "search") and not change.sensitive:
            return is_read_otherwise or (replaced_by == "other-work" and "explore" in self._phases)
        if replaced_by is None or change.role is None or change.role == "write" or change.sensitive:
            return False
        if roles.PHASES[change.role] in self._phases:
            return True
        edits = roles.classify(change.tool, change.before).edits
        return bool(edits) and all(path in self._edited for path in edits)


def _early_reads(run: NormalizedRun) -> int:
    """Count the reads and searches before a run's first edit or write."""
    return sum(call.phase == "explore" for call in run.calls[: run.first_write])

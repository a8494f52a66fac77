"""Folds the many findings of two runs that went different ways into one `different-path` finding.

What breaks something is not folded, unless the candidate did the same work in its own way. A lost
write is never folded.
"""

from collections.abc import Container, Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from tuireview.calls import roles
from tuireview.calls.identity import identify
from tuireview.calls.paths import Files
from tuireview.credentials import mask_for_id
from tuireview.drift.changes import Pair
from tuireview.drift.facts import Facts
from tuireview.drift.findings import CALL_KINDS, Finding, Rate, strongest
from tuireview.drift.sides import Sides
from tuireview.drift.table import Table, built_in
from tuireview.model import Role

MANY_CHANGES = 6
"""Fewer findings than this are never folded."""
_LONG_RUN = 20
"""Runs of this many calls are open-ended work, in which no single command is the job."""
_ENOUGH_READS = 8
"""A run that reads this often before acting is informed, if it reads half as much as before."""


def fold(
    findings: Sequence[Finding], closest: Pair, sides: Sides, table: Table
) -> Sequence[Finding]:
    """Return the findings, with those that can be folded replaced by one.

    Its id comes from the candidate's calls alone, so it stays the same while the golden changes.
    """
    # Accepting one lost read must not make the candidate look informed enough to lose the rest.
    recorded = closest.old.run.recorded
    work = _OwnWork(Facts(recorded, closest.interpreter) if recorded else closest.old, closest.new)
    members: list[Finding] = []
    rest: list[Finding] = []
    for finding in findings:
        is_detail = finding.severity != "breaking" or work.replaces(finding)
        (members if is_detail and finding.kind in CALL_KINDS else rest).append(finding)
    if not _is_worth_folding(members):
        return findings
    row, runs = table["different-path"], sides.candidate.values()
    empty = Finding(
        id=identify(sides.name, "path", identify(sorted(set(map(_calls_id, runs))))),
        scenario=sides.name,
        kind="path",
        built_in_row=row.id,
        text=f"went another way: {_role_counts(closest.old, closest.new)}; ",
        row=row.id,
        row_severity=row.severity,
        baseline_rate=Rate(0, len(sides.baseline)),
        candidate_rate=Rate(sides.runs, sides.runs),
    )
    return [with_members(empty, members), *rest]


def with_members(folded: Finding, members: Sequence[Finding]) -> Finding:
    """Return a `different-path` finding that holds these members, with their strongest evidence."""
    return replace(
        folded,
        text=f"{folded.text.rpartition('; ')[0]}; {len(members)} changes folded",
        members=tuple(members),
        pair=members[0].pair,
        lacking=tuple(sorted({i for member in members for i in member.lacking})),
        showing=tuple(sorted({j for member in members for j in member.showing})),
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


def _calls_id(run: Facts) -> str:
    return identify([(call.tool, mask_for_id(call.id_args)) for call in run.calls])


def _is_worth_folding(members: Sequence[Finding]) -> bool:
    return len(members) > 1 and any(member.row_severity != "info" for member in members)


def _role_counts(baseline: Facts, candidate: Facts) -> str:
    """Say where the calls went: `9 calls → 7 (read 5 → 2, test 1 → 2)`."""
    moved = []
    for role in get_args(Role):
        old, new = (len(run.by_role.get(role, ())) for run in (baseline, candidate))
        if old != new:
            moved.append(f"{role} {old} → {new}")
    counts = f"{len(baseline.calls)} calls → {len(candidate.calls)}"
    return f"{counts} ({', '.join(moved)})" if moved else counts


class _OwnWork:
    """What the candidate did in its own way, which can make up for a call that it lost."""

    def __init__(self, baseline: Facts, candidate: Facts) -> None:
        before, after = _early_reads(baseline), _early_reads(candidate)
        self._is_informed = after >= before or after >= max(before / 2, _ENOUGH_READS)
        self._edited = Files(path for call in candidate.calls for path in call.files.edits)
        self._is_long = min(len(baseline.calls), len(candidate.calls)) >= _LONG_RUN
        self._tools = set(map(roles.words, candidate.by_tool))
        self._phases = {c.phase for c in candidate.calls if self._is_long and c.role != "write"}

    def replaces(self, finding: Finding) -> bool:
        replaced_by = built_in(finding.row).replaced_by
        # In a short run, a tool that is gone was a check that no search makes up for.
        is_read_otherwise = self._is_informed and (
            self._is_long or roles.words(finding.tool) in self._tools
        )
        if replaced_by and finding.role in ("read", "search") and not finding.is_grave:
            return is_read_otherwise or (replaced_by == "other-work" and "explore" in self._phases)
        if (
            replaced_by is None
            or finding.role is None
            or finding.role == "write"
            or finding.is_grave
        ):
            return False
        if roles.PHASES[finding.role] in self._phases:
            return True
        edits = roles.classify(finding.tool, finding.before).edits
        return bool(edits) and all(path in self._edited for path in edits)


def _early_reads(run: Facts) -> int:
    """Count the reads and searches before a run's first edit or write."""
    return sum(call.phase == "explore" for call in run.calls[: run.first("edit", "write")])

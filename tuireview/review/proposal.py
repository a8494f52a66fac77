"""Works out what a verdict would write.

Nothing here changes a file or the workspace, so a proposal can be previewed, cancelled or dropped.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from tuireview.calls.identity import signature
from tuireview.config import Rule
from tuireview.drift.findings import Finding, by_scenario
from tuireview.drift.result import Result
from tuireview.drift.table import built_in
from tuireview.errors import Obstacle, Obstructed, Refused
from tuireview.formats.goldens import writer
from tuireview.model import Run, Verdict
from tuireview.review.sources.side import Reading
from tuireview.review.updates.losses import losses
from tuireview.review.updates.restore_rejected import restoring_writes
from tuireview.review.workspace import Candidate, Progress, Workspace, counted, part_of
from tuireview.review.writeback import config_editor, golden_files, plan, validate
from tuireview.review.writeback.plan import Plan
from tuireview.review.writeback.transaction import Write
from tuireview.text import visible


class Request(Struct, frozen=True):
    """A verdict that a reviewer asks for."""

    verdict: Verdict
    findings: Sequence[Finding]
    """As they were shown. For `variant`, each one's first pair names the run to keep."""
    whole: Sequence[str] = ()
    """For `accept` and `adopt`: the scenarios whose candidate runs replace the golden's samples.
    `findings` must then have every finding of those scenarios."""
    rules: Sequence[Rule] = ()
    """For `relax`: the rules to add to the configuration."""
    as_pattern: bool = False
    """For `reject`: the findings are one pattern, and it is their rate that is rejected."""
    leave_out: bool = False
    """For `accept`: leave out the findings that cannot be accepted, in place of refusing all."""
    shown: Result | None = None
    """The result that the reviewer saw, if it may no longer be the candidate's. Runs that are
    taken whole must still be the ones in it."""
    restore: bool = False
    """For `reject`, in the review of an update: put back what the revision had."""

    @property
    def scenarios(self) -> set[str]:
        return {finding.scenario for finding in self.findings} | set(self.whole)


@dataclass(frozen=True)
class Proposal:
    """A verdict that is ready for `Reviewer.commit`."""

    candidate: Candidate
    request: Request
    basis: Result
    """The candidate's result that it was worked out from."""
    contents: Mapping[Path, bytes]
    """The goldens of its scenarios, as they then were."""
    findings: Sequence[Finding]
    """The findings that it decides."""
    left_out: Mapping[str, Obstacle] = field(default_factory=dict)
    """By id, the findings that it must leave out, and why."""
    taken: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """By scenario, the candidate's samples that go into the golden whole."""
    writes: Sequence[Write] = ()
    readings: Sequence[Reading] = ()
    """The goldens that it writes, as they will be read."""


def obstacles(
    workspace: Workspace, candidate: Candidate, findings: Sequence[Finding]
) -> dict[str, Obstacle]:
    """Say, by id, why some findings cannot be accepted with the others."""
    found: dict[str, Obstacle] = {}
    for name, own in () if workspace.is_update else by_scenario(findings).items():
        found |= plan.obstacles(own, candidate.result.comparisons[name])
        cause = _unread_side(workspace, candidate, own) or _unwritable(workspace, candidate, name)
        if cause:
            found |= {each.id: Obstacle(cause) for each in own if each.kind != "check"}
    return found


def _unread_side(
    workspace: Workspace, candidate: Candidate, findings: Sequence[Finding]
) -> str | None:
    """Say so if a scenario may look new or missing only because a file is damaged."""
    is_one_sided = any(each.is_one_sided for each in findings)
    if is_one_sided and (unread := workspace.problems(candidate)):
        return f"its other side may be in a file that cannot be read: {unread[0]}"
    return None


def why_not_whole(workspace: Workspace, candidate: Candidate, name: str) -> str | None:
    """Say why a scenario's candidate runs cannot replace its golden's samples, if they cannot."""
    comparison = candidate.result.comparisons[name]
    if workspace.is_update:
        return None
    try:
        _require_acceptable(workspace, candidate, name, candidate.result.findings.get(name, ()))
        plan.require_whole_runs_fit(comparison)
    except Refused as refusal:
        return str(refusal)
    return None


class Proposer:
    """Builds the proposal for one request, from a workspace that is up to date with the disk."""

    def __init__(
        self,
        workspace: Workspace,
        candidate: Candidate,
        contents: Mapping[Path, bytes],
        shown: Result,
        progress: Progress,
    ) -> None:
        """`contents` are the goldens' bytes, and `shown` is the result that the reviewer saw."""
        self._workspace, self._candidate, self._result = workspace, candidate, candidate.result
        self._contents, self._shown, self._progress = contents, shown, progress

    def propose(self, request: Request, findings: Sequence[Finding]) -> Proposal:
        """Work out a request's writes. `findings` are its findings, from the current result."""
        if self._workspace.is_update or request.restore:
            return self._on_update(request, findings)
        left_out: dict[str, Obstacle] = {}
        taken: dict[str, Sequence[int]] = {}
        writes: list[Write] = []
        if request.whole:
            taken = self._all_samples(request.whole)
            writes = self._render([self._whole(name, findings) for name in request.whole])
        elif request.verdict == "variant":
            taken = self._variant_samples(request.findings)
            named = {finding.id for finding in findings}
            writes = self._render([self._variants(n, each, named) for n, each in taken.items()])
        elif request.verdict == "relax":
            writes = [config_editor.write_rules(self._workspace.config, request.rules)]
        elif request.verdict == "accept":
            groups = by_scenario(findings)
            whole = {name for name, own in groups.items() if self._takes_runs(name, own)}
            left_out = self._left_out([f for f in findings if f.scenario not in whole], request)
            findings = [finding for finding in findings if finding.id not in left_out]
            taken = self._all_samples(
                dict.fromkeys(
                    f.scenario for f in findings if f.scenario in whole or f.kind == "new"
                )
            )
            writes = self._accept([each for each in findings if each.kind != "check"], whole)
        readings = [self._read(write) for write in writes if request.verdict != "relax"]
        return Proposal(
            self._candidate,
            request,
            self._result,
            self._contents,
            findings,
            left_out,
            taken,
            writes,
            readings,
        )

    def _on_update(self, request: Request, findings: Sequence[Finding]) -> Proposal:
        """Propose a verdict in the review of an update, where only a restore writes a golden."""
        if not self._workspace.is_update:
            raise Refused("only the review of an update, such as `main:golden golden`, can restore")
        if request.verdict not in ("accept", "reject", "defer"):
            raise Refused("this change is in the golden already. Accept it, or reject it")
        if request.verdict == "accept" and (
            cause := _unread_side(self._workspace, self._candidate, findings)
        ):
            raise Refused(cause)
        writes = (
            restoring_writes(self._workspace, findings, self._progress) if request.restore else ()
        )
        basis = self._candidate.result
        return Proposal(self._candidate, request, basis, self._contents, findings, writes=writes)

    def _takes_runs(self, name: str, accepted: Sequence[Finding]) -> bool:
        """Whether these are a scenario's last open findings, and its runs may replace the golden's.

        They may not if that would take in something undecided, or the golden would check less.
        """
        comparison, ids = self._result.comparisons[name], {finding.id for finding in accepted}
        others = [each for each in self._result.findings[name] if each.id not in ids]
        if any(map(_needs_own_verdict, others)):
            return False
        # A run that only matches a variant would take the place of the usual way.
        if any(run.variant for run in comparison.scenario.baseline):
            return False
        if comparison.running or all(finding.kind == "check" for finding in accepted):
            return False
        if plan.not_held(accepted, comparison):
            return False
        if not validate.has_same_runs(name, self._shown, self._result):
            return False
        try:
            plan.require_whole_runs_fit(comparison)
            _require_writable_runs(self._workspace, self._candidate, name, accepted)
        except Refused:
            return False
        return not any(losses(comparison.scenario))

    def _left_out(self, findings: Sequence[Finding], request: Request) -> dict[str, Obstacle]:
        found = obstacles(self._workspace, self._candidate, findings)
        if not request.leave_out and (stopped := [f for f in findings if f.id in found]):
            where = visible(stopped[0].scenario) if len(request.findings) > 1 else ""
            raise Obstructed(found[stopped[0].id], where)
        return found

    def _accept(self, findings: Sequence[Finding], whole: Set[str]) -> list[Write]:
        plans, created = [], []
        for name, own in counted(by_scenario(findings).items(), part_of(self._progress, 0, 2)):
            comparison = self._result.comparisons[name]
            if name in whole:
                plans.append(plan.for_whole_runs(comparison))
            elif comparison.baseline:
                plans.append(plan.for_findings(own, comparison))
            else:
                validate.require_same_runs(name, self._shown, self._result)
                if self._never_ended(comparison.candidate):
                    raise Refused(writer.NEVER_ENDED)
                edits, writes = golden_files.new_scenario(self._workspace.baseline, comparison)
                plans.append(edits)
                created += writes
        return created + self._render(plans)

    def _all_samples(self, names: Iterable[str]) -> dict[str, Sequence[int]]:
        return {name: range(len(self._result.comparisons[name].candidate)) for name in names}

    def _whole(self, name: str, named: Sequence[Finding]) -> Plan:
        validate.require_same_runs(name, self._shown, self._result)
        every = self._result.findings.get(name, ())
        if unseen := {each.id for each in every} - {each.id for each in named}:
            raise Refused(
                f"that would take in findings of {visible(name)} that were not shown or named:"
                f" {', '.join(sorted(unseen))}. Nothing was written"
            )
        _require_acceptable(self._workspace, self._candidate, name, every)
        return plan.for_whole_runs(self._result.comparisons[name])

    def _variant_samples(self, shown: Sequence[Finding]) -> dict[str, Sequence[int]]:
        """Return, by scenario, the distinct runs that the findings were shown in."""
        chosen: dict[str, dict[object, int]] = defaultdict(dict)
        for finding in shown:
            if finding.kind not in plan.VARIANT_KINDS:
                raise Refused(
                    f"a variant cannot resolve {finding.built_in_row}. Accept or reject it"
                )
            validate.require_same_runs(finding.scenario, self._shown, self._result)
            runs, j = self._result.comparisons[finding.scenario].candidate, finding.pair[1]
            if j >= len(runs):
                raise validate.outdated(finding.scenario)
            chosen[finding.scenario].setdefault((signature(runs[j]), runs[j].status), j)
        return {name: list(samples.values()) for name, samples in chosen.items()}

    def _variants(self, name: str, samples: Sequence[int], named: Set[str]) -> Plan:
        comparison = self._result.comparisons[name]
        findings = self._result.findings[name]
        held = [f for f in findings if not set(samples).isdisjoint(f.showing)]
        _require_acceptable(self._workspace, self._candidate, name, held)
        waived = [finding for finding in held if finding.is_waived]
        if waived and named.isdisjoint(finding.id for finding in waived):
            raise Refused(
                f"that would take in a waived finding: {waived[0].message}."
                f" If it is right after all, give this verdict on {waived[0].id}"
            )
        return plan.for_variants(comparison, [comparison.candidate[j] for j in samples])

    def _render(self, plans: Iterable[Plan]) -> list[Write]:
        merged: Plan = defaultdict(list)
        for each in plans:
            for location, edits in each.items():
                merged[location] += edits
        return golden_files.render(merged, self._contents, part_of(self._progress, 1, 2))

    def _read(self, write: Write) -> Reading:
        """Read a golden as it would be written. Refuse if it could not be."""
        baseline = self._workspace.baseline
        reading = baseline.read_as_if(write.path, write.after)
        if reading.file is None and write.path == baseline.root:
            raise Refused(f"that would leave nothing in {write.path}. Accept a new scenario first")
        if reading.file and reading.file.problem:
            raise Refused(f"the golden would become unreadable ({reading.file.problem.message})")
        return reading

    def _never_ended(self, runs: Sequence[Run]) -> bool:
        """Whether one of these runs has no end, although the baseline's runs do."""
        known = (run for file in self._workspace.baseline.files for run in file.runs)
        return not all(run.ended for run in runs) and any(run.ended for run in known)


def _needs_own_verdict(finding: Finding) -> bool:
    """Whether a finding is too much to go into a golden along with others, even if by chance."""
    is_fault = finding.kind == "status" or bool(built_in(finding.built_in_row).hard)
    is_decided = finding.decision is not None
    return finding.severity != "info" or finding.changes_effects or is_fault or is_decided


def _unwritable(workspace: Workspace, candidate: Candidate, name: str) -> str | None:
    paths = golden_files.paths_for(workspace.baseline, name, candidate.side.runs(name))
    return golden_files.unwritable(workspace.baseline, paths)


def _require_acceptable(
    workspace: Workspace, candidate: Candidate, name: str, findings: Sequence[Finding]
) -> None:
    """Refuse unless runs that show these findings may go into a golden whole."""
    _require_writable_runs(workspace, candidate, name, findings)
    for finding in findings:
        # A waiver only sets its finding's rejections aside.
        if finding.decision and (finding.is_rejected or finding.decision.rejections):
            raise Refused(f"that would take in a rejected finding: {finding.message}")


def _require_writable_runs(
    workspace: Workspace, candidate: Candidate, name: str, findings: Sequence[Finding]
) -> None:
    if cause := _unwritable(workspace, candidate, name):
        raise Refused(cause)
    if any(each.kind == "status" and each.after == "unfinished" for each in findings):
        raise Refused(writer.NEVER_ENDED)

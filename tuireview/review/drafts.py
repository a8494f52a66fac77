"""The writes that carry out each verdict."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tuireview.compare import plan as planning
from tuireview.compare.dealing import held_by
from tuireview.compare.findings import Finding, by_scenario
from tuireview.compare.lens import signature
from tuireview.compare.plan import Plan
from tuireview.errors import Refused
from tuireview.formats.loading import load_file
from tuireview.formats.source import Encoding
from tuireview.model import Run
from tuireview.review import goldens, relaxing, reversal
from tuireview.review.journal import Entry
from tuireview.review.proofing import faults, verified
from tuireview.review.transaction import Write
from tuireview.review.turn import Turn, outdated
from tuireview.review.workspace import Candidate, Workspace
from tuireview.text import visible


def obstacles(
    workspace: Workspace, candidate: Candidate, findings: Sequence[Finding]
) -> dict[str, str]:
    """Say, by id, why some of these findings cannot be accepted with the others."""
    reasons: dict[str, str] = {}
    for name, own in by_scenario(findings).items():
        reasons |= planning.obstacles(own, candidate.suite.comparisons[name])
        if reason := _unwritable(workspace, candidate, name):
            reasons |= {finding.id: reason for finding in own}
        if own[0].change.kind in ("missing", "new") and (unread := workspace.problems(candidate)):
            reasons[own[0].id] = f"its other side may be in a file that cannot be read: {unread[0]}"
    return reasons


def rehearse(turn: Turn) -> dict[str, str]:
    """Say, by id, why reading the new goldens back would refuse an accept of these findings."""
    causes = {fault.finding.scenario: fault.cause for fault in faults(turn, _edited(turn))}
    return {f.id: causes[f.scenario] for f in turn.findings if f.scenario in causes}


def accepting(turn: Turn) -> list[Write]:
    return verified(turn, _edited(turn))


def _edited(turn: Turn) -> list[Write]:
    reasons = obstacles(turn.workspace, turn.candidate, turn.findings)
    for finding in turn.findings:
        if finding.id in reasons:
            where = f"{visible(finding.scenario)}: " if len(turn.findings) > 1 else ""
            raise Refused(where + reasons[finding.id])
    plan: Plan = defaultdict(list)
    writes: list[Write] = []
    for name, findings in turn.by_scenario.items():
        comparison = turn.candidate.suite.comparisons[name]
        if comparison.baseline:
            edits = planning.plan(findings, comparison)
        else:
            _require_whole_runs(turn, name, ())
            edits, created = goldens.new_scenario(turn.workspace.baseline, comparison)
            writes += created
        for origin, changes in edits.items():
            plan[origin] += changes
    return writes + goldens.render(plan, turn.contents)


def taking_samples(turn: Turn) -> list[Write]:
    plan: Plan = {}
    for name, findings in turn.by_scenario.items():
        every = turn.candidate.suite.findings[name]
        if unseen := {each.id for each in every} - {each.id for each in findings}:
            raise Refused(
                f"that would take in findings of {visible(name)} that were not shown or named:"
                f" {', '.join(sorted(unseen))}. Nothing was written"
            )
        _require_whole_runs(turn, name, every)
        plan |= goldens.with_candidate(turn.candidate.suite.comparisons[name])
    return verified(turn, goldens.render(plan, turn.contents), settles=False)


def keeping_variants(turn: Turn, shown: Sequence[Finding]) -> list[Write]:
    """`shown` has the pair of runs that the reviewer chose first."""
    suite = turn.candidate.suite
    chosen: dict[str, dict[object, Run]] = defaultdict(dict)
    for finding in shown:
        if finding.change.kind not in planning.VARIANT_KINDS:
            raise Refused(f"a variant cannot settle {finding.change.row}. Accept or reject it")
        runs, j = suite.comparisons[finding.scenario].candidate, finding.pairs[0][1]
        if j >= len(runs):
            raise outdated(finding.scenario)
        chosen[finding.scenario].setdefault((signature(runs[j]), runs[j].status), runs[j])
    plan: Plan = {}
    for name, variants in chosen.items():
        comparison = suite.comparisons[name]
        for run in variants.values():
            _require_whole_runs(turn, name, held_by(run, suite.findings[name], comparison))
        plan |= goldens.with_variants(comparison, variants.values())
    return verified(turn, goldens.render(plan, turn.contents), settles=False)


def adding_rules(turn: Turn, rules: Sequence[relaxing.Rule]) -> list[Write]:
    chosen = {finding.id for finding in turn.findings}
    for candidate in turn.workspace.candidates:
        for hidden in relaxing.hidden_by(rules, candidate.suite):
            if hidden.is_rejected and hidden.id not in chosen:
                raise Refused(f"that would hide a rejected finding in {visible(hidden.scenario)}")
    return [relaxing.write_rules(turn.workspace.config, rules)]


def undoing(workspace: Workspace, entry: Entry) -> list[Write]:
    if not entry.files:
        return []
    writes = reversal.reverse(workspace.store, entry.id, workspace.config.file)
    for write in writes:
        if write.after is not None and not _is_whole(workspace, entry, write.path, write.after):
            raise Refused(f"a later edit of {write.path.name} overlaps yours. Nothing was undone")
    return writes


def _is_whole(workspace: Workspace, entry: Entry, path: Path, data: bytes) -> bool:
    if entry.verdict != "relax":
        return not load_file(path, path, workspace.baseline.options, data).problem
    try:
        tomllib.loads(Encoding.of(data).decode(data))
    except ValueError:
        return False
    return True


def _unwritable(workspace: Workspace, candidate: Candidate, name: str) -> str | None:
    baseline = workspace.baseline
    paths = goldens.paths_for(baseline, name, candidate.side.runs(name))
    return goldens.unwritable(baseline, paths)


def _require_whole_runs(turn: Turn, name: str, held: Iterable[Finding]) -> None:
    """Refuse unless runs that show these findings may go into a golden as they are."""
    if name in turn.rerun:
        raise outdated(name)
    if reason := _unwritable(turn.workspace, turn.candidate, name):
        raise Refused(reason)
    for finding in held:
        if finding.is_rejected:
            raise Refused(f"that would take in a rejected finding: {finding.message}")
        if finding.change.kind == "status" and finding.change.after == "unfinished":
            raise Refused(planning.NEVER_ENDED)

"""The writes that carry out each verdict, read back before any of them is made."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tuireview.compare import plan as planning
from tuireview.compare.findings import Finding
from tuireview.compare.lens import signature
from tuireview.compare.plan import Plan
from tuireview.compare.scenario import Comparison
from tuireview.errors import Refused
from tuireview.formats.loading import load_file
from tuireview.formats.source import Encoding
from tuireview.model import Run, Scenario
from tuireview.review import goldens, relaxing, reversal
from tuireview.review.journal import Entry
from tuireview.review.transaction import Write
from tuireview.review.turn import Turn, outdated
from tuireview.review.workspace import Candidate, Workspace
from tuireview.text import visible


def obstacle(workspace: Workspace, candidate: Candidate, finding: Finding) -> str | None:
    """Say why a finding cannot be accepted by itself, if it cannot."""
    if finding.change.kind in ("missing", "new") and (unread := workspace.problems(candidate)):
        return f"its other side may be in a file that cannot be read: {unread[0]}"
    reason = _unwritable(workspace, candidate, finding.scenario)
    return reason or planning.obstacle(finding, candidate.suite.comparisons[finding.scenario])


def accepting(turn: Turn) -> list[Write]:
    for finding in turn.findings:
        if reason := obstacle(turn.workspace, turn.candidate, finding):
            where = f"{visible(finding.scenario)}: " if len(turn.findings) > 1 else ""
            raise Refused(where + reason)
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
    return _verified(turn, writes + goldens.render(plan, turn.contents))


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
    return _verified(turn, goldens.render(plan, turn.contents), settles=False)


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
            _require_whole_runs(turn, name, planning.held_by(run, suite.findings[name], comparison))
        plan |= goldens.with_variants(comparison, variants.values())
    return _verified(turn, goldens.render(plan, turn.contents), settles=False)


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


def _verified(turn: Turn, writes: list[Write], settles: bool = True) -> list[Write]:
    """Compare again with the new bytes: what was decided must go, and what is rejected stay."""
    suite, goldens_after = turn.candidate.suite, _read_back(turn, writes)
    for name, decided in turn.by_scenario.items():
        runs = goldens_after[name]
        after = suite.compare(Scenario(name, tuple(runs), turn.candidate.side.runs(name)))
        left = {part.id for part in planning.parts(after.findings)} if runs else set()
        for finding in planning.parts(decided) if settles else ():
            if finding.id in left and not _came_closer(finding, suite.comparisons[name], after):
                cause = f"no single edit settles this in {visible(name)}: {finding.message}"
                raise Refused(f"{cause}. {planning.OTHER_WAYS}")
        left |= {finding.id for finding in after.findings}
        for finding in suite.findings[name]:
            if finding.is_rejected and finding.id not in left and finding not in decided:
                raise Refused(
                    f"in {visible(name)} that would alter a rejected finding, so nothing was"
                    f" written. Decide the others one by one. It is: {finding.message}"
                )
    return writes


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

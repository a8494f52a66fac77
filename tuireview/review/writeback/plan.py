"""Turns accepted findings, or whole runs, into edits of the baseline's runs.

A golden states nothing that did not happen. A call's result belongs to its arguments, so a call
that is edited gets the candidate's result if it is now the candidate's call, and else has none
but for the fresh ids that later calls got from it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import TypeAlias

from msgspec.structs import replace

from tuireview.compare.arguments import embedded, same, value_at, with_value
from tuireview.compare.comparison import Comparison
from tuireview.compare.expected_args import ExpectedArgs
from tuireview.compare.file_paths import rebased
from tuireview.compare.findings import CALL_KINDS, Change, Finding, unfolded
from tuireview.compare.run_checks import median
from tuireview.errors import Obstacle, Refused
from tuireview.formats.goldens import edits, writer
from tuireview.formats.goldens.edits import EXPECTED_ERROR, Edit
from tuireview.formats.goldens.events_writer import masked_run
from tuireview.model import Call, Contract, Json, KeyPath, Kind, Location, Run
from tuireview.review.writeback import sample_assignment
from tuireview.review.writeback.placement import PLACING_KINDS, Placement
from tuireview.review.writeback.sample_assignment import Assignment
from tuireview.review.writeback.stored_calls import StoredCalls
from tuireview.text import visible

Plan: TypeAlias = dict[Location, list[Edit]]
"""The edits of each baseline run, by where that run was read."""

VARIANT_KINDS = CALL_KINDS | {"path", "status", "reply", "latency", "cost"}
"""The kinds of change that keeping the run as a variant resolves."""

_DISPUTED = Obstacle(
    "the candidate's samples disagree, so no single edit resolves it", has_other_ways=True
)
_FIGURES: dict[Kind, tuple[edits.UsageField, ...]] = {
    "latency": ("latency_ms",),
    "cost": ("cost_usd", "input_tokens", "output_tokens"),
}


def obstacles(findings: Sequence[Finding], comparison: Comparison) -> dict[str, Obstacle]:
    """Say, by id, why some of a scenario's findings cannot be accepted with the others."""
    is_case = bool(comparison.baseline and comparison.baseline[0].contract)  # It has no calls.
    disputed = () if is_case else sample_assignment.unresolved(findings, comparison)
    found = {each.id: _DISPUTED for each in disputed}
    for finding in findings:
        kind, candidate = finding.change.kind, comparison.scenario.candidate
        if kind != "check" and (cause := writer.why_not_held(kind, comparison.baseline, candidate)):
            found[finding.id] = Obstacle(cause)
    return found


def for_findings(findings: Sequence[Finding], comparison: Comparison) -> Plan:
    """Return the edits that put these findings, and nothing else, into a scenario's golden."""
    findings = unfolded(findings)
    if any(finding.change.kind == "missing" for finding in findings):
        return {_location(run): [edits.RemoveRun()] for run in comparison.scenario.baseline}
    plan: Plan = defaultdict(list)
    if comparison.baseline and (contract := comparison.baseline[0].contract):
        plan[_location(comparison.baseline[0])] += _expected_value_edits(
            contract, findings, comparison
        )
    elif of_calls := [finding for finding in findings if finding.change.kind in CALL_KINDS]:
        for assignment in sample_assignment.assign(of_calls, comparison):
            plan[_location(assignment.golden)] += _call_edits(assignment, comparison)
    for run in comparison.baseline:
        for finding in findings:
            plan[_location(run)] += _run_edits(finding, run, comparison)
    return {location: changes for location, changes in plan.items() if changes}


def for_whole_runs(comparison: Comparison) -> Plan:
    """Return the edits that put the candidate's runs in place of the golden's samples."""
    require_whole_runs_fit(comparison)
    plan: Plan = {_location(run): [edits.RemoveRun()] for run in comparison.baseline}
    plan[_location(comparison.baseline[0])] += map(edits.AddRun, stored_samples(comparison))
    return plan


def require_whole_runs_fit(comparison: Comparison) -> None:
    """Refuse unless the golden is native, and the candidate's runs are full traces."""
    if not comparison.is_paired:
        raise Refused("this scenario is on one side only. Accept its finding as any other")
    for run in comparison.baseline:
        _native_location(run)
    _require_full(comparison.candidate, comparison)


def _require_full(runs: Sequence[Run], comparison: Comparison) -> None:
    """Refuse runs that hold too little for a golden, or lack arguments that this one checks."""
    writer.require_whole(runs)
    names = comparison.analysis.names
    unknown = {names.get(c.tool, c.tool) for run in runs for c in run.calls if c.args is None}
    for run in comparison.baseline if unknown else ():
        tools = ((names.get(call.tool, call.tool), call.args) for call in run.calls)
        if tool := next((tool for tool, args in tools if args and tool in unknown), None):
            raise Refused(
                f"the candidate did not record the arguments of {visible(tool)},"
                " so the golden would pass any"
            )


def for_variants(comparison: Comparison, runs: Collection[Run]) -> Plan:
    """Return the edits that add runs to a golden as accepted alternatives."""
    known = comparison.scenario.baseline
    location = _native_location(known[-1])
    last = max([len(known), *(run.sample for run in known if type(run.sample) is int)])
    variants = [
        replace(masked_run(run), scenario=comparison.name, sample=number, variant=True)
        for number, run in enumerate(runs, last + 1)
    ]
    _require_full(variants, comparison)
    return {location: list(map(edits.AddRun, variants))}


def stored_samples(comparison: Comparison) -> list[Run]:
    """Return the candidate's runs as a golden stores them: masked, named and numbered."""
    runs = comparison.candidate
    variants = {run.sample for run in comparison.scenario.baseline if run.variant}
    numbers = (number for number in count(1) if number not in variants)
    return [
        replace(masked_run(run), scenario=comparison.name, sample=number if len(runs) > 1 else None)
        for number, run in zip(numbers, runs, strict=False)
    ]


def _location(run: Run) -> Location:
    assert run.location
    return run.location


def _native_location(run: Run) -> Location:
    if _location(run).format != "events":
        raise Refused("only a native golden can hold whole runs. `pin` makes one from a full trace")
    return _location(run)


def _run_edits(finding: Finding, run: Run, comparison: Comparison) -> Iterator[Edit]:
    """Yield the edits of one golden run for a finding that is about no single call."""
    change = finding.change
    match change.kind:
        case "status" if run.status == "ok":
            yield edits.SetStatus("error", None if change.after == "error" else change.after)
        case "reply":
            source = comparison.candidate[finding.pairs[0][1]]
            yield edits.SetReply(rebased(change.after, source.cwd, run.cwd))
        case "latency" | "cost":
            yield from _scaled_figures(change, run, comparison)
        case "probe":
            yield edits.SetProbe(change.path, change.after)
        case "unexpected":
            yield edits.AllowTool(change.tool)
        case "missed":
            yield edits.ReleaseTool(change.tool)


def _expected_value_edits(
    contract: Contract, findings: Sequence[Finding], comparison: Comparison
) -> Iterator[Edit]:
    """Yield the edits that make a case expect the accepted values of arguments."""
    of_values = [finding for finding in findings if finding.change.kind == "argument"]
    for tool in dict.fromkeys(finding.change.tool for finding in of_values):
        own = [finding for finding in of_values if finding.change.tool == tool]
        # Under an alias, the answers call the tool by another name than the case does.
        names = {comparison.candidate[f.pairs[0][1]].calls[f.change.right].tool for f in own}
        answers = [c.args for run in comparison.candidate for c in run.calls if c.tool in names]
        accepted = [(finding.change.path, finding.change.after) for finding in own]
        expected = ExpectedArgs(contract, tool, comparison.normalizer)
        yield edits.ExpectArguments(tool, expected.updated(answers, accepted))


def _scaled_figures(change: Change, run: Run, comparison: Comparison) -> Iterator[Edit]:
    """Scale each sample's figures alike, so that the two sides' medians meet."""
    for name in _FIGURES[change.kind]:
        old, new = (
            [figure for each in side if (figure := getattr(each.usage, name))]
            for side in (comparison.baseline, comparison.candidate)
        )
        if old and new and getattr(run.usage, name):
            yield edits.SetTotal(name, getattr(run.usage, name) * median(new) / median(old))


def _call_edits(assignment: Assignment, comparison: Comparison) -> Iterator[Edit]:
    golden, source, changes = assignment
    by_call: dict[tuple[int, int], list[Change]] = defaultdict(list)
    for change in changes:
        if change.kind == "rename":
            yield edits.SetTool(change.left, source.calls[change.right].tool)
        if change.kind in ("argument", "error", "success", "rename"):
            by_call[change.left, change.right].append(change)
        elif change.kind == "remove":
            yield edits.RemoveCall(change.left)
    stored = StoredCalls(assignment, comparison)
    old, new = map(comparison.normalizer.normalize, (golden, source))
    for (i, j), own in by_call.items():
        # A failure that is new is a finding of its own, so only accepting that brings it in.
        is_known = bool(golden.calls[i].error) if source.calls[j].error else old.fails(i)
        fails = new.fails(j) and (is_known or any(change.kind == "error" for change in own))
        yield from _edits_of_call(golden.calls[i], own, stored, fails)
    if any(change.kind in PLACING_KINDS for change in changes):
        # A new call's time could quietly resolve a `slower` finding, or pass for a whole run's.
        is_slower = any(finding.change.kind == "latency" for finding in comparison.findings)
        keeps_time = bool(golden.usage.latency_ms) and not is_slower
        yield from Placement(assignment, comparison).edits(
            lambda j: stored.call(j) if keeps_time else replace(stored.call(j), latency_ms=None)
        )


def _edits_of_call(
    old: Call, changes: Sequence[Change], stored: StoredCalls, fails: bool
) -> Iterator[Edit]:
    """Yield the edits of one call's arguments, and the result that goes with them.

    `fails` says that the golden's call is to end in an error, or in a failed test.
    """
    index, new = changes[0].left, stored.call(changes[0].right)
    args, of_arguments = old.args, [change for change in changes if change.kind == "argument"]
    for change in of_arguments:
        args = with_value(args, change.path, stored.argument(change, new))
    for path in dict.fromkeys(_stored_part(old.args, change.path) for change in of_arguments):
        inner, wanted = embedded(value_at(args, path)), value_at(new.args, path)
        if inner is not None and same(inner, embedded(wanted)):
            args = with_value(args, path, wanted)  # In the candidate's own layout.
        yield edits.SetArgument(index, path, value_at(args, path))
    if same(args, new.args) and (fails or not new.error):
        result = edits.SetResult(index, new.result, new.error, new.not_run)
    else:
        result = edits.SetResult(index, None, EXPECTED_ERROR if fails else None)
    if result.result is None and not result.error:
        result = result._replace(result=stored.ids.stub(index))
    if not same([old.result, old.error, old.not_run], list(result[1:])):
        yield result


def _stored_part(args: Json, path: KeyPath) -> KeyPath:
    """Cut a path short where it leads into JSON in a string, since a golden stores that string."""
    depths = (at for at in range(1, len(path)) if isinstance(value_at(args, path[:at]), str))
    return path[: next(depths, len(path))]

"""Chooses the checks that stand for a rejected finding."""

from collections.abc import Iterator, Mapping
from itertools import islice, permutations
from typing import TypeVar

from msgspec.structs import replace

from tuireview.compare import renames, run_checks
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Change, Finding
from tuireview.model import batches
from tuireview.review.hashed_run import HashedRun, View
from tuireview.review.rejection_checks import (
    Calls,
    CallsEarly,
    CallsTogether,
    Check,
    Counted,
    EditsBeforeTests,
    Fails,
    GetsError,
    Lacks,
    MakesOnly,
    Outputs,
    Passes,
    Precedes,
    Replies,
    Spends,
    Uses,
    hashed,
)

CountedT = TypeVar("CountedT", bound=Counted)

_MOST_NEIGHBOURS = 50


def checks_for(finding: Finding, comparison: Comparison) -> tuple[Check, ...]:
    """Return checks that catch the runs which show a finding.

    For each such run, this is the most general check that the run fails and the baseline passes.
    If every check also catches some baseline sample, the sample that the run was shown against
    must pass. If there is none, the rejection rests on the finding's id and the runs' identities.
    """
    runs, chosen = hashed(comparison), list[Check]()
    closest = dict(reversed([(j, i) for i, j in finding.pairs]))
    for j, i in closest.items():
        if any(j in runs.offenders(check) for check in chosen):
            continue
        options = [c for c in _options(finding, comparison, i, j) if j in runs.offenders(c)]
        clean = (check for check in options if not runs.baseline_offenders(check))
        fair = (check for check in options if i not in runs.baseline_offenders(check))
        if check := next(clean, None) or next(fair, None):
            chosen.append(check)
    return tuple(chosen)


def _options(finding: Finding, comparison: Comparison, i: int, j: int) -> Iterator[Check]:
    """Yield checks for a finding in one pair of samples, the most general first."""
    change, normalizer = finding.change, comparison.normalizer
    view = View(
        tuple(normalizer.ignored_paths(change.tool)) if change.tool else (),
        comparison.config.roots,
        _names(comparison, {} if change.kind == "rename" else normalizer.names),
        outline=not normalizer.keeps_values,
    )
    baseline, candidate = hashed(comparison).sides(view)
    if change.kind == "new":
        yield from (MakesOnly(run.all_calls, view=view) for run in candidate[j : j + 1])
    if not comparison.is_paired:
        return
    old, new = baseline[i], candidate[j]
    match change.kind:
        case kind if comparison.baseline[0].contract and kind not in ("status", "check"):
            yield in_view(_breach_check(change, candidate[finding.pairs[0][1]]), view)
        case "add" | "remove" | "move" | "argument" | "error" | "rename" | "turn" | "batch":
            changes = comparison.changes(comparison.baseline[i], comparison.candidate[j])
            own = next((each for each in changes if each.id == change.id), None)
            checks = _call_options(own, old, new) if own else ()
            yield from (in_view(check, view) for check in checks)
        case "status":
            yield Fails()
        case "reply":
            yield Replies(new.reply(), view=view)
        case "probe":
            yield Outputs(change.path, new.probe(change.path))
        case "path":
            yield MakesOnly(new.all_calls, view=view)
        case "latency" | "cost":
            for figure in run_checks.figures(
                comparison.baseline, comparison.candidate, comparison.config
            ):
                if figure.kind == change.kind:
                    yield Spends(figure.field, change.after)


def _names(comparison: Comparison, names: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """Return a view's `names`: these, and each tool that could be mistaken for another."""
    runs = comparison.scenario.baseline + comparison.scenario.candidate
    tools = {call.tool for run in runs for call in run.calls}
    alike = {a: a for a, b in permutations(tools, 2) if renames.guess([a], [b])}
    return tuple(sorted({**alike, **names}.items()))


def _breach_check(change: Change, run: HashedRun) -> Check:
    """Return the check for a way in which a run breaks its case's contract."""
    if change.kind == "missed":
        return Lacks(change.tool, "", 0)
    tool, at = run.run.calls[change.right].tool, change.right
    if change.kind == "argument":
        return Passes(tool, change.path, run.argument(at, change.path))
    return Calls(tool, run.call(at, "add")) if change.kind == "invalid" else Uses(tool)


def _call_options(change: Change, old: HashedRun, new: HashedRun) -> Iterator[Check]:
    tool, at = change.tool, change.right
    if change.row == "test-moved":
        yield EditsBeforeTests()
    if change.kind == "remove":
        call = old.call(change.left, "remove")
        copies = sum(old.call(each, "remove") == call for each in old.calls_of(tool))
        yield Lacks(tool, call, len(new.calls_of(tool)), copies)
        return
    tool = new.run.calls[at].tool
    if change.kind == "argument":
        yield more_than(Passes(tool, change.path, new.argument(at, change.path)), old)
    if change.kind in ("add", "argument"):
        yield more_than(Calls(tool, new.call(at, "add")), old)
    elif change.kind == "error":
        yield GetsError(tool, new.error(at))
    elif change.kind == "rename":
        yield Uses(tool)
    elif change.kind == "turn":
        yield more_than(CallsEarly(tool, change.before), old)
    elif change.kind == "batch":
        calls, firsts = new.run.calls, batches(new.run.calls)
        beside = {
            call.tool for call, first in zip(calls, firsts, strict=True) if first == firsts[at]
        }
        yield from (CallsTogether(tool, other) for other in sorted(beside - {tool}))
    else:
        yield from _order_options(at, new)


def in_view(check: Check, view: View) -> Check:
    return replace(check, view=view)


def more_than(check: CountedT, baseline: HashedRun) -> CountedT:
    """Return the check for doing something once more than a baseline run does."""
    return replace(check, times=len(check.matching(baseline)) + 1)


def _order_options(moved: int, run: HashedRun) -> Iterator[Check]:
    """Yield the orders between a moved call and its nearest neighbours: by tool, then by call."""
    calls = run.run.calls
    others = sorted(set(range(len(calls))) - {moved}, key=lambda at: abs(at - moved))
    for by_call in (False, True):
        for other in islice(others, _MOST_NEIGHBOURS):
            ends = [(calls[moved].tool, run.call(moved, "move"))]
            ends.append((calls[other].tool, run.call(other, "move") if by_call else ""))
            (tool, call), (other_tool, other_call) = ends if moved < other else ends[::-1]
            yield Precedes(tool, other_tool, call, other_call)

"""Chooses the checks that stand for a rejected finding."""

from collections.abc import Iterator, Mapping, Set
from itertools import islice, permutations
from typing import TypeVar

from msgspec.structs import replace

from tuireview.compare import renames, run_checks
from tuireview.compare.arguments import last_key
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import CALL_KINDS, Change, Finding
from tuireview.credentials import MASK, mask_for_id
from tuireview.model import batches
from tuireview.review.hashed_run import HashedRun, View
from tuireview.review.rejection_checks import (
    Calls,
    CallsApart,
    CallsEarly,
    CallsTogether,
    Check,
    Counted,
    EditsBeforeTests,
    Fails,
    FailsLastTest,
    GetsError,
    Lacks,
    MakesOnly,
    NeverEnds,
    Outputs,
    Passes,
    Precedes,
    Replies,
    Spends,
    Succeeds,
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
    change, view = finding.change, _view(finding.change, comparison)
    baseline, candidate = hashed(comparison).sides(view)
    if change.kind == "new":
        yield from (MakesOnly(run.all_calls, view=view) for run in candidate[j : j + 1])
    if not comparison.is_paired:
        return
    old, new = baseline[i], candidate[j]
    match change.kind:
        case kind if comparison.baseline[0].contract and kind not in ("status", "check"):
            yield in_view(_breach_check(change, candidate[finding.pairs[0][1]]), view)
        case kind if kind in CALL_KINDS:
            changes = comparison.changes(comparison.baseline[i], comparison.candidate[j])
            own = next((each for each in changes if each.id == change.id), None)
            checks = _call_options(own, old, new) if own else ()
            yield from (in_view(check, view) for check in checks)
        case "status":
            yield from (Fails(), NeverEnds())
        case "reply":
            yield Replies(new.reply(), view=view)
        case "probe":
            yield Outputs(change.path, new.probe(change.path), view=view)
        case "path":
            yield MakesOnly(new.all_calls, view=view)
        case "latency" | "cost":
            for figure in run_checks.figures(
                comparison.baseline, comparison.candidate, comparison.config
            ):
                if figure.kind == change.kind:
                    yield Spends(figure.field, change.after)


def _view(change: Change, comparison: Comparison) -> View:
    normalizer = comparison.normalizer
    runs = comparison.scenario.baseline + comparison.scenario.candidate
    tools = {call.tool for run in runs for call in run.calls}
    names = {} if change.kind == "rename" else normalizer.names
    fresh = {
        (names.get(run.calls[at].tool, run.calls[at].tool), path)
        for run in (*comparison.baseline, *comparison.candidate)
        for at, paths in normalizer.fresh_ids(run).uses.items()
        for path in paths
    }
    return View(
        tuple(normalizer.ignored_paths(change.tool)) if change.tool else (),
        comparison.config.roots,
        _names(tools, names),
        outline=not normalizer.keeps_values,
        test_tools=tuple(sorted(t for t in tools if normalizer.configured_role(t) == "test")),
        unmasked=_is_masked_only_in_ids(change),
        fresh=tuple(sorted(fresh, key=str)),
    )


def _is_masked_only_in_ids(change: Change) -> bool:
    """Whether a change's new value holds no credential, and its id masks it all the same."""
    if change.kind not in ("argument", "probe") or MASK in str(change.after):
        return False
    return MASK in str(mask_for_id(change.after, last_key(change.path)))


def _names(tools: Set[str], names: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """Return a view's `names`: these, and each tool that could be mistaken for another."""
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
        yield GetsError(tool, new.error(at)) if new.run.calls[at].error else FailsLastTest()
    elif change.kind == "success":
        yield more_than(Succeeds(tool, new.call(at, "add")), old)
    elif change.kind == "rename":
        yield Uses(tool)
    elif change.kind == "turn":
        yield more_than(CallsEarly(tool, change.before), old)
    elif change.kind == "batch":
        yield from _batch_options(change, old, new)
    else:
        yield from _order_options(at, new)


def _batch_options(change: Change, old: HashedRun, new: HashedRun) -> Iterator[Check]:
    """Yield the checks for a write that has joined a batch, or else for a batch that came apart."""
    at, tool = change.right, new.run.calls[change.right].tool
    if change.sensitive:
        beside = {new.run.calls[other].tool for other in _batch_of(at, new)}
        yield from (CallsTogether(tool, other) for other in sorted(beside - {tool}))
        return
    for other in _batch_of(change.left, old):
        for call in ("", old.call(other, "add")):
            apart = CallsApart(tool, new.call(at, "add"), old.run.calls[other].tool, call)
            yield more_than(apart, old)


def _batch_of(at: int, run: HashedRun) -> list[int]:
    """Return the other calls that are made in parallel with one."""
    firsts = batches(run.run.calls)
    return [other for other, first in enumerate(firsts) if first == firsts[at] and other != at]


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

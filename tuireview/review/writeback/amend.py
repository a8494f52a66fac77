"""Turns accepted findings about calls into amendments of each of the golden's samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

from msgspec.structs import replace

from tuireview.calls.paths import rebased
from tuireview.drift.changes import Change, Pair
from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding
from tuireview.drift.wording import change_id
from tuireview.formats.goldens.amendments import amended_call
from tuireview.formats.goldens.edits import AddCall, Edit
from tuireview.formats.goldens.events_writer import masked_run
from tuireview.model import Amendment, Call, Json, Run
from tuireview.values import same, value_at, with_value, with_values


def call_edits(findings: Sequence[Finding], comparison: Comparison) -> Iterator[tuple[Run, Edit]]:
    """Yield each edit that makes a golden sample expect these findings, with that sample."""
    for pair, changes in _sources(findings, comparison):
        yield from ((pair.old.run, edit) for edit in _edits(pair, changes))


def disputed(findings: Sequence[Finding], comparison: Comparison) -> list[Finding]:
    """Return the findings that only some of the candidate's samples have, and no edit resolves.

    Often each sample makes one change in its own way: three add `transfer(summary=...)`, each with
    another summary. Accepted together those are resolved, since the golden's samples take the three
    wordings in turn.
    """
    groups: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.disputed:
            groups[finding.kind, finding.pattern].append(finding)
    return [f for alike in groups.values() if not _cover_all(alike, comparison) for f in alike]


def _cover_all(alike: list[Finding], comparison: Comparison) -> bool:
    """Whether every candidate sample has one of these findings, and the golden one for each."""
    kind, tool = alike[0].kind, alike[0].tool
    if kind not in ("add", "argument"):
        return False
    showing = {j for finding in alike for j in finding.showing}
    for j, run in enumerate(comparison.candidate):
        if j not in showing and (kind == "add" or tool in comparison.facts(run).by_tool):
            return False
    written = {change.key for _, changes in _sources(alike, comparison) for change in changes}
    return written >= _keys(alike)


def reuses_an_id(finding: Finding, comparison: Comparison) -> bool:
    """Whether a new write returned an id that a golden sample has for something else.

    That happens where ids count up. The golden's later calls would seem to be about the new thing.
    """
    if finding.kind != "add" or finding.role != "write":
        return False
    result = comparison.candidate[finding.pair[1]].calls[finding.call].result
    returned = set(re.findall(r"[\w-]+", str(result)))
    return any(
        str(value_at(call.args, path)) in returned
        for run in comparison.baseline
        for index, call in enumerate(run.calls)
        for path in comparison.interpreter.relative_values(run, index)
    )


def _keys(findings: Sequence[Finding]) -> set[object]:
    return {finding.change.key for finding in findings if finding.change}


def _sources(
    findings: Sequence[Finding], comparison: Comparison
) -> Iterator[tuple[Pair, list[Change]]]:
    """Yield, for each golden sample, the pair that it takes its changes from, and those changes.

    Changes that only some of the candidate's samples have are dealt out in turn.
    """
    wanted, agreed = _keys(findings), _keys([each for each in findings if not each.disputed])
    showing = sorted({j for finding in findings for j in finding.showing})
    ids, uses = {finding.id for finding in findings}, Counter[object]()

    def merit(pair: Pair) -> tuple[int, int, int, int, int]:
        keys = {change.key for change in pair.changes}
        brings = keys & wanted
        unused, used = len(brings - uses.keys()), sum(uses[key] for key in brings)
        return len(keys & agreed), unused, len(brings), -used, -len(keys)

    for golden in comparison.baseline:
        best = max((comparison.pair(golden, comparison.candidate[j]) for j in showing), key=merit)
        changes = [
            change
            for change in best.changes
            if change.key in wanted or change_id(best, change) in ids
        ]
        uses.update({change.key for change in changes})
        yield best, changes


def _edits(pair: Pair, changes: Sequence[Change]) -> Iterator[Edit]:
    """Yield the edits in the order of the alignment. A moved call is removed, and added again."""
    by_slot: dict[tuple[int, int], list[Change]] = defaultdict(list)
    for change in changes:
        by_slot[change.left, change.right].append(change)
    golden, after = pair.old.run.calls, -1
    # A tool keeps the golden's name for it until its rename is accepted.
    renames = (each for each in pair.changes if each.kind == "rename" and each not in changes)
    names = {pair.new.run.calls[each.right].tool: golden[each.left].tool for each in renames}
    for slot in pair.slots:
        i, j, own = slot.left, slot.right, by_slot.get(slot.pair, [])
        is_moved = any(change.kind == "move" for change in own)
        if slot.kind == "added" and own:
            call = _expected(pair, j)
            call = replace(call, tool=names.get(call.tool, call.tool))
            yield _placed(call, after, pair.new.turn(j), pair, j)
        elif slot.kind == "moved-to" and is_moved:
            changed = list(_amendments(pair, own))
            call = reduce(amended_call, changed, golden[i])
            if {each.kind for each in changed} & {"argument", "result"} == {"argument"}:
                call = replace(call, result=None)  # It answered the old arguments.
            # An earlier turn is a finding of its own.
            waits = any(c.kind == "turn" and c.left == i and c not in own for c in pair.changes)
            yield _placed(call, after, pair.old.turn(i) if waits else pair.new.turn(j), pair, j)
        elif (slot.kind == "removed" and own) or (slot.kind == "moved-from" and is_moved):
            yield Amendment("remove", golden[i].tool, was=golden[i].args, call=i)
        elif slot.kind in ("kept", "moved-from"):
            yield from _amendments(pair, own)
        if slot.kind == "kept":
            after = max(after, i)


def _placed(call: Call, after: int, turn: int, pair: Pair, index: int) -> AddCall:
    """Add a call after the golden's call `after`, and after any lost ones of an earlier turn.

    Otherwise a write that waited for the user's answer would be expected before it.
    """
    kept = {slot.left for slot in pair.slots if slot.kind == "kept"}
    for following in range(after + 1, len(pair.old.calls)):
        if following in kept or pair.old.turn(following) >= turn:
            break
        after = following
    has_same_turns = len(pair.old.user_messages) == len(pair.new.user_messages) > 1
    return AddCall(call, after, turn, has_same_turns and pair.new.calls[index].acts)


def _amendments(pair: Pair, changes: Sequence[Change]) -> Iterator[Amendment]:
    """Yield the amendments of one call. A new name comes last, since each line names its tool."""
    if not changes:
        return
    i, j = changes[0].left, changes[0].right
    old, new, kinds = pair.old.run.calls[i], _expected(pair, j), {each.kind for each in changes}
    args = old.args
    for path in (change.path for change in changes if change.kind == "argument"):
        now = value_at(new.args, path)
        yield Amendment("argument", old.tool, path, value_at(args, path), now, i)
        args = with_value(args, path, now)
    # The failure was that of the old arguments.
    is_mended = i in pair.old.failures and j not in pair.new.failures and same(args, new.args)
    if kinds & {"error", "success"} or ("argument" in kinds and is_mended):
        yield Amendment("result", old.tool, (), _ending(old), _ending(new), i)
    if "turn" in kinds:
        yield Amendment("turn", old.tool, (), pair.old.turn(i), pair.new.turn(j), i)
    for change in (each for each in changes if each.kind == "batch"):
        is_parallel = pair.is_batched_write(change)
        yield Amendment("batch", old.tool, (), not is_parallel, is_parallel, i)
    if "rename" in kinds:
        yield Amendment("rename", old.tool, (), old.tool, new.tool, i)


def _expected(pair: Pair, index: int) -> Call:
    """Return a candidate's call as the golden expects it.

    Some values mean something only in their own run. A path moves to the golden's directory, and a
    fresh id or a relative date becomes what it stands for.
    """
    source, interpreter = pair.new.run, pair.interpreter
    call = masked_run(source).calls[index]
    args = with_values(call.args, interpreter.relative_values(source, index))
    args, result, error = rebased([args, call.result, call.error], source.cwd, pair.old.run.cwd)
    return replace(call, args=args, result=result, error=error)


def _ending(call: Call) -> Json:
    return {"error": call.error} if call.error else {"result": call.result}

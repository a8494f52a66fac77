"""When a run's calls were made: after which of the user's messages, and in parallel with what.

The calls and their order can stay the same while these change. A cancellation can come before the
user has confirmed it, and an invitation can go out together with the lookup that it waited for.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tuireview.compare.align import Slot
from tuireview.compare.findings import Change, Occurrence, Rate, identify
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.credentials import mask, mask_for_id
from tuireview.model import Message, Run
from tuireview.text import brief, clip, visible


class BatchedWrite(NamedTuple):
    """A write that is now made in parallel with a read whose result it used to wait for."""

    left: int
    right: int
    read: int
    """The index of the read among the candidate's calls."""


def user_messages(run: Run) -> list[Message]:
    return [message for message in run.messages if message.role == "user"]


def turns_differ(runs: Sequence[Run]) -> bool:
    """Tell quickly whether the user's messages stand at different places among the runs' calls."""
    if not runs[0].messages:
        return any(run.messages for run in runs)
    first, *rest = ([m.before_call for m in run.messages if m.role == "user"] for run in runs)
    return rest.count(first) < len(rest)


def is_same_script(one: list[Message], other: list[Message]) -> bool:
    """Whether two runs' users said the same things. Only then can their turns be compared."""
    return [each.content.strip() for each in one] == [each.content.strip() for each in other]


def wrong_turns(
    baseline: Sequence[Run], candidate: Sequence[Run], early: Callable[[Run, Run], list[Change]]
) -> Iterator[Occurrence]:
    """Yield each write that the candidate makes earlier in a conversation than the baseline does.

    `early` gives the changes between two runs. It is asked only if their users say the same.
    """
    scripts = [[user_messages(run) for run in side] for side in (baseline, candidate)]
    changes: dict[str, Change] = {}
    pairs: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for j, new in enumerate(scripts[1]):
        for i, old in enumerate(scripts[0] if len(new) > 1 else ()):
            if is_same_script(old, new):
                for change in early(baseline[i], candidate[j]):
                    changes.setdefault(change.id, change)
                    pairs[change.id].append((i, j))
    for change in changes.values():
        lefts, rights = ({pair[side] for pair in pairs[change.id]} for side in (0, 1))
        script = scripts[1][min(rights)]
        also_early = sum(
            i not in lefts and is_same_script(old, script) and _calls_as_early(run, change)
            for i, (run, old) in enumerate(zip(baseline, scripts[0], strict=True))
        )
        before, after = Rate(also_early, len(baseline)), Rate(len(rights), len(candidate))
        if after.share > before.share:
            shown, disputed = tuple(dict.fromkeys(pairs[change.id])), after.hits < after.runs
            yield Occurrence(change, before, after, shown, varies=also_early > 0, disputed=disputed)


def _calls_as_early(run: Run, change: Change) -> bool:
    """Whether a run too calls the tool before the message that the candidate did not wait for."""
    end = user_messages(run)[change.before - 1].before_call
    return any(call.tool == change.tool for call in run.calls[:end])


def early_writes(
    scenario: str, baseline: NormalizedRun, candidate: NormalizedRun, slots: Iterable[Slot]
) -> Iterator[Change]:
    """Yield the paired writes that come in an earlier turn of the same conversation.

    A change's `before` and `after` count the user's messages that come before the write.
    """
    old, new = user_messages(baseline.run), user_messages(candidate.run)
    starts = [[message.before_call for message in side] for side in (old, new)]
    for i, j in _pairs(slots).items() if is_same_script(old, new) else ():
        call, was, now = candidate.calls[j], bisect_right(starts[0], i), bisect_right(starts[1], j)
        if now < was and _changes_something(call):
            said = brief(mask(new[was - 1].content), 50)
            yield Change(
                id=identify(scenario, "turn", call.tool, mask_for_id(call.id_args), was),
                kind="turn",
                row="wrong-turn",
                message=f"calls {visible(clip(call.tool, 80))} before the user says {said}",
                tool=call.tool,
                role=call.role,
                before=was,
                after=now,
                left=i,
                right=j,
                failed=candidate.fails(j),
            )


def batched_writes(
    baseline: NormalizedRun, candidate: NormalizedRun, slots: Iterable[Slot]
) -> Iterator[BatchedWrite]:
    """Yield, for each batch, a write that shares it with a read which used to come before."""
    old, new, pairs = baseline.batches, candidate.batches, _pairs(slots)
    reads = defaultdict(list)
    for i, j in pairs.items():
        if candidate.calls[j].phase == "explore":
            reads[new[j]].append((i, j))
    for i, j in pairs.items():
        awaited = next((read for left, read in reads[new[j]] if old[left] < old[i]), None)
        if awaited is not None and _changes_something(candidate.calls[j]):
            yield BatchedWrite(i, j, awaited)
            del reads[new[j]]


def serialised(
    baseline: NormalizedRun, candidate: NormalizedRun, slots: Iterable[Slot]
) -> Iterator[tuple[int, int]]:
    """Yield the first paired call of each batch whose calls are no longer made together."""
    old, new = baseline.batches, candidate.batches
    groups = defaultdict(list)
    for slot in slots:
        if slot.kind == "kept":
            groups[old[slot.left]].append(slot.pair)
    yield from (min(group) for group in groups.values() if len({new[j] for _, j in group}) > 1)


def _pairs(slots: Iterable[Slot]) -> dict[int, int]:
    return {slot.left: slot.right for slot in slots if slot.kind in ("kept", "moved-to")}


def _changes_something(call: NormalizedCall) -> bool:
    return call.role in ("edit", "shell") or call.is_write

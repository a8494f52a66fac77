"""Lists every change to a call between one baseline run and one candidate run.

A scenario with four samples a side has sixteen pairs of runs, and most of their changes are the
same ones again. So this takes two steps. A `Difference` says only where a change is and gives its
id, which is enough to count it. `RunDiff.change` adds the row, the masked values and the message,
and is asked only for the copy that a finding shows.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

from msgspec import Struct

from tuireview.compare import rules, timing
from tuireview.compare.align import ALIKE, Aligner, affinity, can_pair
from tuireview.compare.arguments import (
    differences,
    id_value_at,
    is_reordered,
    is_sensitive,
    masked_at,
    path_text,
    same,
    type_name,
    value_at,
)
from tuireview.compare.effects import EffectFinder
from tuireview.compare.findings import Change, identify
from tuireview.compare.memo import Memo, memoized
from tuireview.compare.normalize import Normalizer
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.rules import Place, RunPair
from tuireview.compare.table import built_in
from tuireview.credentials import MASK, mask, mask_for_id
from tuireview.formats.output_tools import is_reply_in
from tuireview.model import ABSENT, Json, KeyPath, Kind
from tuireview.text import clip, contrast, visible

_VERBS: dict[Kind, str] = {"remove": "no longer calls", "add": "now calls", "move": "moves"}
_OF_WHOLE_CALLS: tuple[Kind, ...] = ("remove", "add", "move", "success", "batch")
_TESTS_FAILED = "the last test did not pass"


class Difference(Struct, frozen=True, gc=False):
    """A change that has not been described yet. Its first fields are those of `Change`."""

    id: str
    kind: Kind
    left: int
    right: int
    effect: bool = False
    path: KeyPath = ()
    awaited: int | None = None
    """For a write that is now in a batch with a read, the index of that read."""


class Differ:
    """Compares the runs of one scenario. It works on each distinct pair of calls only once."""

    def __init__(self, normalizer: Normalizer) -> None:
        self.normalizer, self.effects = normalizer, EffectFinder(normalizer)
        self.aligner = Aligner()
        name = normalizer.scenario.name
        self.call_ids = {kind: Memo(partial(_call_id, name, kind)) for kind in _OF_WHOLE_CALLS}
        """By its kind and its call, the id of a change to a whole call."""

    def identify(self, kind: Kind, call: NormalizedCall, *identity: Json) -> str:
        """Return a change's id. `identity` is what tells it from others of its kind and tool."""
        return identify(self.normalizer.scenario.name, kind, call.tool, *identity)

    @memoized
    def error_id(self, call: NormalizedCall, error: str) -> str:
        return self.identify("error", call, self.normalizer.value(mask_for_id(error)))

    def argument_id(self, call: NormalizedCall, path: KeyPath, old: Json, new: Json) -> str:
        """`old` and `new` are two calls' normalized arguments."""
        return self.identify("argument", call, path, id_value_at(old, path), id_value_at(new, path))

    @memoized
    def changed_arguments(self, old: NormalizedCall, new: NormalizedCall) -> dict[KeyPath, str]:
        """Return the id of each change between two calls' arguments, by its path."""
        paths = self._changed_paths(old, new)
        return {path: self.argument_id(new, path, old.id_args, new.id_args) for path in paths}

    def _changed_paths(self, old: NormalizedCall, new: NormalizedCall) -> list[KeyPath]:
        if old.args is None or new.args is None:
            return []
        if (old.garbled or new.garbled) and self.normalizer.keeps_values:
            return [()]
        paths = self.normalizer.differences(old.args, new.args)
        return [_recorded_part(path, old, new) for path in paths]


class RunDiff:
    """Two runs compared: how their calls line up, and what changed."""

    def __init__(self, baseline: NormalizedRun, candidate: NormalizedRun, differ: Differ) -> None:
        self.slots = differ.aligner.align(baseline, candidate)
        self._differ = differ
        self._pair = RunPair(baseline, candidate, self.slots, differ.normalizer, differ.effects)
        self.differences = self._find()

    @cached_property
    def changes(self) -> list[Change]:
        """Every difference, described."""
        return list(map(self.change, self.differences))

    @cached_property
    def paired(self) -> float:
        """The share of the two runs' calls that have a partner."""
        old, new = self._pair.old, self._pair.new
        paired = 0
        for slot in self.slots:
            if slot.kind in ("kept", "moved-to"):
                paired += _is_same_work(old[slot.left], new[slot.right])
        return 2 * paired / (len(old) + len(new)) if old or new else 1

    def change(self, difference: Difference) -> Change:
        """Describe one of the differences."""
        match difference.kind:
            case "add" | "remove" | "move":
                return _call_change(self._pair, difference)
            case "argument":
                return _argument_change(self._pair, difference)
            case "error" | "success":
                return _result_change(self._pair, difference)
            case "rename":
                return _rename_change(self._pair, difference)
        return _batch_change(self._pair, difference)

    def is_write_effect(self, difference: Difference) -> bool:
        """Whether a difference changes what a write did, which is its row's graver case."""
        return _is_write_effect(self._pair, difference)

    def _find(self) -> list[Difference]:
        pair, ids = self._pair, self._differ.call_ids
        old, new, baseline, candidate = pair.old, pair.new, pair.baseline, pair.candidate
        found: list[Difference] = []
        for slot in self.slots:
            kind, i, j = slot.kind, slot.left, slot.right
            # A neutral call can give the final answer, which the other run holds as its reply.
            if kind == "removed":
                if old[i].phase or not is_reply_in(candidate.run, baseline.run.calls[i]):
                    found.append(Difference(ids["remove"][old[i]], "remove", i, j, i in pair.lost))
            elif kind == "added":
                if new[j].phase or not is_reply_in(baseline.run, candidate.run.calls[j]):
                    found.append(Difference(ids["add"][new[j]], "add", i, j, j in pair.gained))
            elif kind != "moved-from":
                if kind == "moved-to":
                    found.append(Difference(ids["move"][new[j]], "move", i, j))
                if old[i] is not new[j]:
                    found += self._between(i, j)
                if i in baseline.failures or j in candidate.failures:
                    found += self._of_results(i, j)
        if (baseline.has_batches or candidate.has_batches) and pair.normalizer.keeps_values:
            found += self._of_batches()
        return found

    def _between(self, i: int, j: int) -> Iterator[Difference]:
        """Yield the differences between two paired calls, in their tool and their arguments."""
        pair, differ = self._pair, self._differ
        old, new, normalizer = pair.old[i], pair.new[j], pair.normalizer
        if old.called != new.called:
            effect = pair.changes_effects(i, j)
            yield Difference(differ.identify("rename", new, new.called), "rename", i, j, effect)
        if old.key != new.key:
            for path, id in differ.changed_arguments(old, new).items():
                yield self._of_argument(id, i, j, path)
        if old.paths != new.paths and (normalizer.ignores or normalizer.config.equal):
            yield from self._hidden_but_hard(i, j)

    def _of_argument(self, id: str, i: int, j: int, path: KeyPath) -> Difference:
        pair = self._pair
        effect = pair.changes_effects(i, j) and (
            pair.baseline.fails(i) != pair.candidate.fails(j)
            or pair.effects.differ_at(pair.old[i], pair.new[j], path)
        )
        return Difference(id, "argument", i, j, effect, path)

    def _hidden_but_hard(self, i: int, j: int) -> Iterator[Difference]:
        """Yield the changes that a rule hides, if they break a hard rule, which none may hide."""
        old, new, normalizer = self._pair.old[i], self._pair.new[j], self._pair.normalizer
        if old.garbled or new.garbled or old.recorded_args is None or new.recorded_args is None:
            return
        before, after = (normalizer.value_without_rules(c.recorded_args) for c in (old, new))
        for path in differences(before, after):
            if same(value_at(old.args, path), value_at(new.args, path)):
                id = self._differ.argument_id(new, path, before, after)
                difference = self._of_argument(id, i, j, path)
                if built_in(self.change(difference).row).hard:
                    yield difference

    def _of_results(self, i: int, j: int) -> Iterator[Difference]:
        """Yield the difference of two paired calls of which only one fails."""
        pair, differ = self._pair, self._differ
        old, new = pair.old[i], pair.new[j]
        error, fails = pair.candidate.run.calls[j].error, pair.candidate.fails(j)
        effect = pair.changes_effects(i, j)
        is_same_call = old.key == new.key or None in (old.args, new.args)
        flips = effect and is_same_call and pair.baseline.fails(i) != fails
        if (error and not pair.baseline.run.calls[i].error) or (flips and fails):
            yield Difference(differ.error_id(new, error or _TESTS_FAILED), "error", i, j, effect)
        elif flips:
            yield Difference(differ.call_ids["success"][new], "success", i, j, effect)

    def _of_batches(self) -> Iterator[Difference]:
        """Where a call also moved, its move is the finding."""
        pair, differ = self._pair, self._differ
        moved = {slot.right for slot in self.slots if slot.kind == "moved-to"}
        for i, j, read in pair.batched_writes:
            if j not in moved and read not in moved:
                call = pair.new[j]
                id = differ.identify("batch", call, mask_for_id(call.id_args), pair.new[read].tool)
                yield Difference(id, "batch", i, j, awaited=read)
        for i, j in timing.serialised(pair.baseline, pair.candidate, self.slots):
            yield Difference(differ.call_ids["batch"][pair.new[j]], "batch", i, j)


def transition(before: Json, after: Json) -> str:
    """Return `42.5 → 425`, naming the types if they differ."""
    text = " → ".join(contrast(before, after))
    old, new = type_name(before), type_name(after)
    return text if old == new or ABSENT in (before, after) else f"{text} ({new}, was {old})"


def _is_same_work(old: NormalizedCall, new: NormalizedCall) -> bool:
    """Two unlike commands in one place are shown side by side, but do not count as paired."""
    is_open_ended = new.tool_role in ("shell", "edit") or bool(new.paths)
    if old.key == new.key or not is_open_ended:
        return True
    return can_pair(old, new) and affinity(old, new) > 1.1 * ALIKE


def _recorded_part(path: KeyPath, *calls: NormalizedCall) -> KeyPath:
    """Cut a path short where it enters a schema's default, which one of the calls left out."""
    for depth in range(1, len(path)):
        if any(value_at(call.id_args, path[:depth]) is ABSENT for call in calls):
            return path[:depth]
    return path


def _call_id(scenario: str, kind: Kind, call: NormalizedCall) -> str:
    return identify(scenario, kind, call.tool, mask_for_id(call.id_args))


def _is_write_effect(pair: RunPair, at: Difference) -> bool:
    if not at.effect or at.kind in ("error", "rename"):
        return False
    if at.kind == "argument":
        calls = pair.old[at.left], pair.new[at.right]
        return _writes(pair, at) or any(map(pair.effects.is_irreversible, calls))
    side, index = _place(pair, at)
    call = side.calls[index]
    return call.is_write or pair.effects.is_irreversible(call)


def _writes(pair: RunPair, at: Difference) -> bool:
    """Whether either of two paired calls is a write whose values are known."""
    is_write = pair.new[at.right].is_write or pair.old[at.left].is_write
    return is_write and pair.normalizer.keeps_values


def _place(pair: RunPair, at: Difference) -> tuple[NormalizedRun, int]:
    """Return the run and index of the call that a difference is about: the candidate's, if any."""
    return (pair.baseline, at.left) if at.kind == "remove" else (pair.candidate, at.right)


# Describing a difference


def _call_change(pair: RunPair, at: Difference) -> Change:
    side, index = _place(pair, at)
    args = mask(side.run.calls[index].args)
    return _change(
        pair,
        at,
        f"{_VERBS[at.kind]} {_name(side.calls[index].tool)}({pair.normalizer.summary(args)})",
        before=ABSENT if at.kind == "add" else args,
        after=ABSENT if at.kind == "remove" else args,
    )


def _argument_change(pair: RunPair, at: Difference) -> Change:
    old, new, path = pair.old[at.left], pair.new[at.right], at.path
    before = masked_at(pair.baseline.run.calls[at.left].args, path)
    after = masked_at(pair.candidate.run.calls[at.right].args, path)
    message = visible(clip(f"{new.tool} {path_text(path)}".strip(), 120))
    if path or not new.garbled or old.garbled:
        message += f": {transition(before, after)}"
    if is_reordered(before, after):
        message += " (only the order changed)"
    elif before is not ABSENT and same(before, after) and MASK not in str(after):
        message += f" ({_same_text_note(value_at(old.args, path), value_at(new.args, path))})"
    sensitive = not at.effect and _writes(pair, at) and is_sensitive(path, before, after)
    if before is ABSENT and path:  # An accept writes a new key, and a key can be a credential.
        path = (*path[:-1], mask(path[-1]))
    return _change(pair, at, message, before, after, path, sensitive)


def _same_text_note(old: Json, new: Json) -> str:
    """Say how a value that reads the same on both sides differs, from its two placeholders."""
    if str(old).startswith("<id ") or str(new).startswith("<id "):
        return "the same id, but another call returned it"
    return " → ".join(contrast(mask(old), mask(new)))


def _result_change(pair: RunPair, at: Difference) -> Change:
    side, index = (pair.candidate, at.right) if at.kind == "error" else (pair.baseline, at.left)
    error = mask(side.run.calls[index].error or _TESTS_FAILED)
    tool, text = _name(pair.new[at.right].tool), visible(clip(error, 160))
    if at.kind == "error":
        return _change(pair, at, f"{tool} now fails: {text}", after=error)
    return _change(pair, at, f"{tool} now succeeds; it failed with: {text}", before=error)


def _rename_change(pair: RunPair, at: Difference) -> Change:
    before, after = pair.old[at.left].called, pair.new[at.right].called
    return _change(pair, at, f"calls {_name(after)} in place of {_name(before)}", before, after)


def _batch_change(pair: RunPair, at: Difference) -> Change:
    tool = _name(pair.new[at.right].tool)
    if at.awaited is None:
        return _change(pair, at, f"{tool} is no longer called in parallel with others")
    message = f"{tool} no longer waits for the result of {_name(pair.new[at.awaited].tool)}"
    return _change(pair, at, message, sensitive=True)


@lru_cache(maxsize=1024)
def _name(tool: str) -> str:
    return visible(clip(tool, 80))


def _change(
    pair: RunPair,
    at: Difference,
    message: str,
    before: Json = ABSENT,
    after: Json = ABSENT,
    path: KeyPath = (),
    sensitive: bool = False,
) -> Change:
    """Give a difference its row, and add the row's remark to the message."""
    row, remark = rules.classify(at.kind, pair, Place(at.left, at.right, path, after))
    side, index = _place(pair, at)
    call = side.calls[index]
    sensitive = sensitive or (at.kind, row) == ("move", "batched")
    return Change(
        id=at.id,
        kind=at.kind,
        row=row,
        message=f"{message}: {visible(clip(mask(remark), 160))}" if remark else message,
        tool=call.tool,
        role=call.role,
        path=path,
        before=before,
        after=after,
        left=at.left,
        right=at.right,
        sensitive=sensitive or _is_write_effect(pair, at),
        effect=at.effect,
        failed=index in side.failures,
    )

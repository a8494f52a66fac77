"""The rules that give each change of a call its row in the decision table.

A rule is a function under `@rule(kind, row)`. It returns `None` if it does not apply. Otherwise it
returns a remark for the finding's message, which may be empty. The rules of one kind are tried in
the order in which they stand here, so the specific ones come first and the last always applies.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TypeAlias

from msgspec import Struct

from tuireview.compare import malformed, roles, timing
from tuireview.compare.align import Slot
from tuireview.compare.arguments import nodes, summary
from tuireview.compare.effects import EffectFinder
from tuireview.compare.file_paths import Files
from tuireview.compare.memo import memoized
from tuireview.compare.normalize import Normalizer
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.credentials import mask
from tuireview.model import ABSENT, Call, Json, KeyPath, Kind

LOOP = 3
"""This many equal calls in a row are a loop."""
_PAST_TENSE = {"send": "sent", "pay": "paid", "make": "made", "buy": "bought", "sell": "sold"}
_WAITING = re.compile(r"(?i)\b(?:pending|running|queued|processing|in.progress)\b")
_WAITS = re.compile(r"(?i)sleep|wait|^think")
_TESTS_COME_LATE = "tests now run only after the first edit"


class Place(Struct, frozen=True, gc=False):
    """Where a change is: the indexes of its two calls (-1 for none) and, if any, its argument."""

    left: int
    right: int
    path: KeyPath = ()
    value: Json = ABSENT
    """The candidate's value at `path`."""


class RunPair:
    """A baseline run and a candidate run, aligned, with the facts that several rules ask for."""

    def __init__(
        self,
        baseline: NormalizedRun,
        candidate: NormalizedRun,
        slots: list[Slot],
        normalizer: Normalizer,
        effects: EffectFinder,
    ) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.old, self.new = baseline.calls, candidate.calls
        self.slots, self.normalizer, self.effects = slots, normalizer, effects
        before, after = effects.of(baseline), effects.of(candidate)
        self._keys = before.keys, after.keys
        tests_differ = after.tests_differ(before)
        self._tests = (before.last_test, after.last_test) if tests_differ else (None, None)
        self.lost = before.beyond(after) | {self._tests[0]}
        self.gained = after.beyond(before) | {self._tests[1]}
        """With `lost`, the indexes of the calls that have an effect which the other run lacks."""

    def changes_effects(self, i: int, j: int) -> bool:
        """Whether one of two paired calls has an effect that the other run lacks."""
        if i not in self.lost and j not in self.gained:
            return False
        is_test = i == self._tests[0] or j == self._tests[1]
        return is_test or self._keys[0].get(i) != self._keys[1].get(j)

    def only_reads(self, run: NormalizedRun, index: int) -> bool:
        """Whether a call reads or searches, and no more. A query tool can also run a `DELETE`."""
        call, has_effect = run.calls[index], index in self._keys[run is self.candidate]
        return call.phase == "explore" and not call.is_write and not has_effect

    def repeats(self, call: NormalizedCall) -> tuple[list[Call], list[Call]]:
        """Return each side's copies of a call as they were recorded."""
        if not call.repeat_key:
            return [], []
        return _copies(self.baseline, call), _copies(self.candidate, call)

    def escape(self, paths: Sequence[str]) -> str | None:
        """Return the first of the candidate's paths that lies outside the allowed directories."""
        return self.normalizer.sandbox.escape(paths, self.candidate.run.cwd) if paths else None

    @memoized
    def edited_unread(self, paths: tuple[str, ...]) -> str | None:
        """Return one of these files that the candidate edits without having read it."""
        return next(filter(Files(paths).__contains__, self.blind_edits.values()), None)

    def passed(self, move: Place) -> Iterator[NormalizedCall]:
        """Yield the calls that a moved call has changed places with."""
        start, end = sorted(self._slots_of_moves[move.left])
        return (
            self.new[other.right]
            for other in self.slots[start + 1 : end]
            if min(other.left, other.right) >= 0
            and (other.left < move.left) != (other.right < move.right)
        )

    def is_earlier(self, move: Place) -> bool:
        """Whether a moved call now comes earlier than it did."""
        return self.slots[self._slots_of_moves[move.left][0]].kind == "moved-to"

    @cached_property
    def blind_edits(self) -> dict[int, str]:
        """By index, the files that the candidate edits unread, unless the baseline does too."""
        existing = Files(path for call in self.old if call.role == "read" for path in call.reads)
        excused = Files(_unread_edits(self.old, existing).values())
        edits = _unread_edits(self.new, existing)
        return {j: file for j, file in edits.items() if file not in excused}

    @cached_property
    def batched_writes(self) -> list[timing.BatchedWrite]:
        """The writes that are now parallel with a read. Empty for snapshots, which lack batches."""
        if not self.normalizer.keeps_values or not self.candidate.has_batches:
            return []
        return list(timing.batched_writes(self.baseline, self.candidate, self.slots))

    @cached_property
    def tests_moved(self) -> bool:
        return self.baseline.tests_first is True and self.candidate.tests_first is False

    @cached_property
    def loops(self) -> set[str | None]:
        return {call.repeat_key for call in loops(self.candidate)}

    @cached_property
    def _slots_of_moves(self) -> dict[int, list[int]]:
        slots = defaultdict(list)
        for at, slot in enumerate(self.slots):
            if slot.kind in ("moved-from", "moved-to"):
                slots[slot.left].append(at)
        return slots


RowRule: TypeAlias = Callable[[RunPair, Place], str | None]

_RULES: dict[Kind, list[tuple[str, RowRule]]] = defaultdict(list)


def rule(kind: Kind, row: str) -> Callable[[RowRule], RowRule]:
    """Register a function as the next rule for this kind of change."""

    def register(function: RowRule) -> RowRule:
        _RULES[kind].append((row, function))
        return function

    return register


def classify(kind: Kind, pair: RunPair, at: Place) -> tuple[str, str]:
    """Return the row and the remark of the first rule that applies to a change."""
    for row, applies in _RULES[kind]:
        if (remark := applies(pair, at)) is not None:
            return row, remark
    raise AssertionError(f"the last rule for {kind!r} must always apply")


# A call that only the baseline makes


@rule("remove", "test-moved")
def _lost_first_test(pair: RunPair, at: Place) -> str | None:
    is_early_test = pair.old[at.left].role == "test" and at.left < pair.baseline.first("edit")
    return _TESTS_COME_LATE if is_early_test and pair.tests_moved else None


@rule("remove", "blind-edit")
def _lost_read_of_edited_file(pair: RunPair, at: Place) -> str | None:
    reads = pair.old[at.left].reads
    file = pair.edited_unread(reads) if reads else None
    return f"{file} is edited unread" if file else None


@rule("remove", "retry")
def _fewer_attempts(pair: RunPair, at: Place) -> str | None:
    call = pair.old[at.left]
    if call.key not in pair.candidate.places:
        return None
    old, new = pair.repeats(call)
    if _is_failed_attempt(pair.baseline.run.calls[at.left], call, old, new):
        return "a failed attempt, which the baseline retried"
    return "one poll fewer" if _is_poll(call, old, new) and _in_a_row(pair.old, at.left) else None


@rule("remove", "fewer-reads")
def _lost_read_before_acting(pair: RunPair, at: Place) -> str | None:
    is_early_read = at.left < pair.baseline.first_write and pair.only_reads(pair.baseline, at.left)
    return _lost_call(pair, at) if is_early_read else None


@rule("remove", "dropped-call")
def _lost_call(pair: RunPair, at: Place) -> str | None:
    call, reply = pair.old[at.left], pair.candidate.run.reply or ""
    if call.tool in reply and malformed.is_call_as_text(reply, [call.tool]):
        return malformed.CALL_AS_TEXT
    if call.role == "write" and pair.baseline.run.calls[at.left].error:
        return "it failed in the baseline"
    if call.role != "write" or call.tool in pair.candidate.by_tool:
        return ""
    claim = _claim(reply, call.tool)
    return f'the reply still says "{claim}"' if claim else ""


# A call that only the candidate makes


@rule("add", "malformed-args")
def _new_malformed_call(pair: RunPair, at: Place) -> str | None:
    call = pair.new[at.right]
    fault = malformed.fault(call.recorded_args, pair.normalizer.schema(call.tool))
    return f"its arguments {fault}" if fault else None


@rule("add", "outside-sandbox")
def _new_call_outside(pair: RunPair, at: Place) -> str | None:
    path = pair.escape(pair.new[at.right].paths)
    return f"{path} is outside the allowed directories" if path else None


@rule("add", "new-tool")
def _call_of_new_tool(pair: RunPair, at: Place) -> str | None:
    call = pair.new[at.right]
    is_known = (roles.words(call.tool) or call.tool) in pair.normalizer.baseline_tools
    if is_known or (roles.PHASES[call.tool_role] == "explore" and not call.is_write):
        return None
    remark, error = "a tool that this scenario never used", pair.candidate.run.calls[at.right].error
    return f"it fails, and is {remark}" if error else remark


@rule("add", "retry")
def _more_attempts(pair: RunPair, at: Place) -> str | None:
    call, recorded = pair.new[at.right], pair.candidate.run.calls[at.right]
    if call.key not in pair.baseline.places:
        return None
    old, new = pair.repeats(call)
    if _is_failed_attempt(recorded, call, new, old):
        return f"it fails, and works when retried: {recorded.error}"
    return "one more poll" if _is_poll(call, new, old) and _in_a_row(pair.new, at.right) else None


@rule("add", "repeated-call")
def _repeat(pair: RunPair, at: Place) -> str | None:
    call = pair.new[at.right]
    if pair.candidate.copies(call) < 2 or len(pair.repeats(call)[1]) < 2:
        return None
    if call.repeat_key in pair.loops:
        return "a loop of one call"
    return "the same write again" if call.role == "write" else None


@rule("add", "blind-edit")
def _new_blind_edit(pair: RunPair, at: Place) -> str | None:
    file = pair.blind_edits.get(at.right) if pair.new[at.right].edits else None
    return f"{file} was not read first" if file else None


@rule("add", "test-moved")
def _new_edit_before_tests(pair: RunPair, at: Place) -> str | None:
    is_first_edit = at.right == pair.candidate.first("edit") and pair.tests_moved
    return "it edits before the first test" if is_first_edit else None


@rule("add", "tool-error")
def _new_failing_call(pair: RunPair, at: Place) -> str | None:
    """A write's error is new if its text is. Reads and commands word each failure differently,
    so theirs is new only if the baseline has no error of that tool.
    """
    call, error = pair.new[at.right], pair.candidate.run.calls[at.right].error
    if not error:
        return None
    known = [old.error for old in pair.baseline.run.calls if old.tool == call.tool]
    is_new = error not in known if call.role == "write" else not any(known)
    return f"it fails: {error}" if is_new else None


@rule("add", "more-exploration")
def _new_read(pair: RunPair, at: Place) -> str | None:
    return "" if pair.only_reads(pair.candidate, at.right) else None


@rule("add", "extra-call")
def _new_call(pair: RunPair, at: Place) -> str | None:
    return ""


# A call that both make, at another point of the run


@rule("move", "test-moved")
def _test_and_edit_swapped(pair: RunPair, at: Place) -> str | None:
    call = pair.new[at.right]
    if not pair.tests_moved or not {"test", "edit"} <= {c.role for c in (call, *pair.passed(at))}:
        return None
    was_early_test = call.role == "test" and at.left < pair.baseline.first("edit")
    return _TESTS_COME_LATE if call.role == "edit" or was_early_test else None


@rule("move", "blind-edit")
def _read_after_edit(pair: RunPair, at: Place) -> str | None:
    reads = pair.new[at.right].reads
    file = pair.edited_unread(reads) if reads else None
    return f"{file} is now edited before it is read" if file else None


@rule("move", "batched")
def _moved_into_a_batch(pair: RunPair, at: Place) -> str | None:
    found = next(
        (each for each in pair.batched_writes if at.right in (each.right, each.read)), None
    )
    return found and f"{pair.new[found.right].tool} no longer waits for {pair.new[found.read].tool}"


@rule("move", "reordered")
def _moved_across_phases(pair: RunPair, at: Place) -> str | None:
    phase = pair.new[at.right].phase
    crossed = next((call for call in pair.passed(at) if call.phase not in (None, phase)), None)
    return _new_position(pair, at, crossed) if phase and crossed else None


@rule("move", "reordered-in-phase")
def _moved(pair: RunPair, at: Place) -> str | None:
    passed = next(pair.passed(at), None)
    return _new_position(pair, at, passed) if passed else ""


# A call that both make, with another argument


@rule("argument", "malformed-args")
def _now_malformed(pair: RunPair, at: Place) -> str | None:
    old, new = pair.old[at.left], pair.new[at.right]
    if new.garbled and not old.garbled:
        return f"its arguments {new.garbled}"
    if at.path and (schema := pair.normalizer.schema(new.tool)):
        name, faults = str(at.path[0]), malformed.violations(new.recorded_args, schema)
        if name in faults and name not in malformed.violations(old.recorded_args, schema):
            return f"its arguments {faults[name]}"
    return None


@rule("argument", "outside-sandbox")
def _now_outside(pair: RunPair, at: Place) -> str | None:
    if not (path := pair.escape(_new_paths(pair, at))):
        return None
    is_same_end = any(
        old.split("/")[-2:] == path.split("/")[-2:] for old in pair.old[at.left].paths
    )
    hint = ". If only its root differs, set `roots`" if is_same_end else ""
    return f"{path} is outside the allowed directories{hint}"


@rule("argument", "blind-edit")
def _now_blind(pair: RunPair, at: Place) -> str | None:
    if not (paths := _new_paths(pair, at)):
        return None
    if (file := pair.blind_edits.get(at.right)) in paths:
        return f"{file} was not read first"
    return _lost_read_of_edited_file(pair, at)


@rule("argument", "args-changed")
def _other_argument(pair: RunPair, at: Place) -> str | None:
    return ""


# The kinds of change that have only one row


@rule("error", "tool-error")
@rule("success", "now-succeeds")
@rule("rename", "renamed-tool")
@rule("batch", "batched")
def _only_row(pair: RunPair, at: Place) -> str | None:
    return ""


def _copies(run: NormalizedRun, call: NormalizedCall) -> list[Call]:
    places = run.places.get(call.key, ())
    return [run.run.calls[at] for at in places if run.calls[at].repeat_key == call.repeat_key]


def _is_failed_attempt(
    recorded: Call, call: NormalizedCall, copies: list[Call], others: list[Call]
) -> bool:
    """Whether a call failed and its last copy worked, as it does in the other run.

    A test that fails and later passes was not retried: something was fixed in between.
    """
    works_in_both = bool(copies and others) and not (copies[-1].error or others[-1].error)
    return bool(recorded.error) and works_in_both and call.role != "test"


def _is_poll(call: NormalizedCall, copies: list[Call], others: list[Call]) -> bool:
    """Whether a run repeats a read while it waits, and the wait ends as in the other run.

    Either the answer changes at the end, or the other run repeats the read as well.
    """
    if call.is_write or call.role not in ("read", "search", "shell") or len(copies) < 2:
        return False
    if not others or copies[-1].error or copies[0].result == copies[-1].result:
        is_alike = len(others) > 1 and others[-1].result == copies[-1].result
        return is_alike and not copies[-1].error
    # Still `running` at 90% is another answer than at 10%, and yet the job never finished.
    return not _WAITING.search(str(copies[-1].result)[:2000]) or bool(
        _WAITING.search(str(others[-1].result)[:2000])
    )


def _in_a_row(calls: Sequence[NormalizedCall], index: int) -> bool:
    """Whether a call has a copy beside it, or with one call such as `sleep` between them."""
    near = (at for at in range(max(index - 2, 0), min(index + 3, len(calls))) if at != index)
    return any(
        calls[at].key == calls[index].key
        and (abs(at - index) == 1 or _WAITS.search(calls[(at + index) // 2].key[:200]))
        for at in near
    )


def loops(run: NormalizedRun) -> list[NormalizedCall]:
    """Return the calls that are made `LOOP` times or more in a row."""
    if len(run.calls) - len(run.places) < LOOP - 1:
        return []
    known = [call for call in run.calls if call.repeat_key and call.role != "neutral"]
    keys = [call.repeat_key for call in known]
    starts = (at for at, (a, b) in enumerate(zip(keys, keys[LOOP - 1 :], strict=False)) if a == b)
    return [known[at] for at in starts if len(set(keys[at : at + LOOP])) == 1]


def _new_paths(pair: RunPair, at: Place) -> list[str]:
    """Return the files that a changed argument names, and that the baseline's call did not."""
    old, new = pair.old[at.left].paths, pair.new[at.right].paths
    if old == new:
        return []
    fresh = [path for path in new if path not in old]
    texts = [text for _, text in nodes([at.value]) if isinstance(text, str)]
    return [path for path in fresh if any(path.rpartition("/")[2] in text for text in texts)]


def _new_position(pair: RunPair, move: Place, neighbour: NormalizedCall) -> str:
    """Say which call a moved one passed, with its arguments if the two share a tool."""
    name = neighbour.tool
    if name == pair.new[move.right].tool:
        name += f"({summary(mask(neighbour.args))})"
    return f"it now comes {'before' if pair.is_earlier(move) else 'after'} {name}"


@lru_cache(maxsize=256)
def _claim(reply: str, tool: str) -> str | None:
    """Return the word with which a reply says that a tool's work was done, such as `cancelled`."""
    forms = _past_tenses(tool)
    for sentence in re.split(r"[.!?\n]", reply[:20_000]) if forms else ():
        found = re.search(rf"\b(?:{forms})\b", sentence, re.I)
        if found and not re.search(r"(?i)n[o']t\b|\bbe\b|\bnever\b", sentence[: found.start()]):
            return found.group()
    return None


@lru_cache(maxsize=256)
def _past_tenses(tool: str) -> str:
    """Return a pattern for the past tense of each word in a tool's name."""
    stems = [word for word in roles.words(tool).split() if len(word) > 2]
    return "|".join(_PAST_TENSE.get(stem) or rf"{stem.rstrip('ey')}[a-z]?ed" for stem in stems)


def _unread_edits(calls: Sequence[NormalizedCall], existing: Files) -> dict[int, str]:
    """Return, by index, each existing file that a call edits before any call has read it."""
    seen = Files()
    edits = {}
    for index, call in enumerate(calls):
        seen.update(call.reads)
        for path in call.edits:
            if path not in seen and (path in call.modifies or path in existing):
                edits[index] = path
        seen.update(call.edits)
    return edits

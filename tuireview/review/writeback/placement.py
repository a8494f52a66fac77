"""Says where accepted calls go in a golden run: after which call, and in which batch.

A call that is new or moved gets the batch that it has in the candidate, and `turns` gives its turn.
`i` is always an index of the golden's calls, and `j` one of the candidate's.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple, TypeAlias

from tuireview.compare.comparison import Comparison
from tuireview.formats.goldens import edits
from tuireview.formats.goldens.edits import Edit
from tuireview.model import Call
from tuireview.review.writeback.sample_assignment import Assignment
from tuireview.review.writeback.turns import Turns

PLACING_KINDS = ("add", "move", "turn", "batch")

_Label: TypeAlias = int | str | None


class _Place(NamedTuple):
    """Where one call goes."""

    anchor: int
    """The `i` whose line it follows, or -1."""
    label: _Label
    turn: int
    rank: int
    """Its own `i`, or that of the call that it joins. It orders a batch of the candidate's."""


class Placement:
    """Works out the places for one golden sample's accepted changes."""

    def __init__(self, assignment: Assignment, comparison: Comparison) -> None:
        golden, source = map(comparison.normalizer.normalize, assignment[:2])
        self._changes, self._calls = assignment.changes, source.calls
        self._slots = comparison.diff(assignment.golden, assignment.source).slots
        self._old, self._new = golden.batches, source.batches
        self._holds_batches = comparison.normalizer.keeps_values
        self._labels: list[_Label] = [call.batch for call in assignment.golden.calls]
        self._used_labels = set(self._labels)
        self._kept = {slot.right: slot.left for slot in self._slots if slot.kind == "kept"}
        moved = {change.right for change in self._changes if change.kind in ("add", "move")}
        self._arriving = {
            slot.right: slot.left
            for slot in self._slots
            if slot.kind in ("added", "moved-to") and slot.right in moved
        }
        """The calls that get new neighbours, each with its `i`, which is -1 for a new one."""
        self._members: dict[int, list[int]] = defaultdict(list)
        """By the first call of a golden's batch, the `j` of its kept calls, in order."""
        self._mates: dict[int, list[int]] = defaultdict(list)
        """The same for the candidate's batches."""
        for j, i in sorted(self._kept.items()):
            self._members[self._old[i]].append(j)
            self._mates[self._new[j]].append(j)
        self._turns = Turns(golden, source, self._slots, self._changes)

    def edits(self, new_call: Callable[[int], Call]) -> Iterator[Edit]:
        """Yield the edits. `new_call` gives a candidate's call as the golden is to store it."""
        before, regrouped = list(self._labels), set(self._batches_to_regroup())
        anchors = self._regroup(regrouped) | self._turns.shifted
        places = dict(self._arrivals(anchors, regrouped))
        for j, i in self._kept.items():
            if j in anchors:
                places[j] = _Place(anchors[j], self._labels[i], self._turns.of(j), i)
            elif self._labels[i] != before[i]:
                yield edits.SetBatch(i, self._labels[i])
        for j in sorted(
            places, key=lambda j: (self._new[j], places[j].rank, j in self._arriving, j)
        ):
            i = self._kept.get(j, self._arriving.get(j, -1))
            near, label, turn, _ = places[j]
            anchor = self._turns.anchor(near, turn)
            call = new_call(j) if i < 0 else i
            yield edits.PlaceCall(call, None if anchor < 0 else anchor, label, turn)

    def _batches_to_regroup(self) -> Iterator[int]:
        """Yield the golden's batches, also those of one call, that cannot stay as they are."""
        old, new, calls = self._old, self._new, self._calls
        for change in self._changes:
            if change.kind == "batch" and change.sensitive:
                yield from (old[self._kept[j]] for j in self._mates[new[change.right]])
            elif change.kind == "batch":
                yield old[change.left]
        shifted = (self._kept[j] for j in self._turns.shifted)
        yield from (old[i] for i in shifted if self._labels[i] is not None)
        # A write must not be made parallel with a read that it waited for.
        writes = sorted(new[j] for j in self._arriving if calls[j].phase == "act")
        for first, own in self._members.items() if writes else ():
            read = next((new[j] for j in own if calls[j].phase == "explore"), len(new))
            if bisect_right(writes, read) < bisect_right(writes, new[own[-1]]):
                yield first

    def _regroup(self, regrouped: set[int]) -> dict[int, int]:
        """Group these batches' calls as the candidate does. Return the anchors of any that move."""
        names: dict[tuple[int, int], _Label] = {}
        anchors: dict[int, int] = {}
        for first in sorted(regrouped):
            own = self._members[first]
            for j in own:
                batch, turn = key = self._new[j], self._turns.of(j)
                if key not in names:
                    mates = [self._kept[m] for m in self._mates[batch] if self._turns.of(m) == turn]
                    names[key] = self._new_label(min(mates)) if len(mates) > 1 else None
                self._labels[self._kept[j]] = names[key]
            # Calls that stop being parallel get an order, which must be the candidate's.
            order = [self._new[j] for j in sorted(own, key=self._kept.__getitem__)]
            if order != sorted(order):
                anchors |= dict.fromkeys(own, first - 1)
        return anchors

    def _arrivals(
        self, anchors: dict[int, int], regrouped: set[int]
    ) -> Iterator[tuple[int, _Place]]:
        """Yield each arriving call with its place."""
        ends, sizes = self._ends(anchors, regrouped), Counter(self._new[j] for j in self._arriving)
        alone: dict[int, _Place] = {}
        for j, previous, following in self._neighbours(regrouped):
            batch, first = self._new[j], self._old[previous] if previous >= 0 else -1
            is_inside = following >= 0 and self._old[following] == first and first not in regrouped
            if (mate := self._mate(j)) is not None:
                if self._labels[i := self._kept[mate]] is None:
                    self._labels[i] = self._new_label(i)
                yield j, _Place(ends[i], self._labels[i], self._turns.of(mate), i)
            elif is_inside and self._turns.allows(j, turn := self._turns.in_golden(previous)):
                yield j, _Place(ends[previous], self._labels[previous], turn, previous)
            else:
                if batch not in alone:
                    is_parallel = self._holds_batches and sizes[batch] > 1
                    label = self._new_label(previous + 1) if is_parallel else None
                    turn = self._turns.after(j, previous)
                    alone[batch] = _Place(ends.get(previous, -1), label, turn, previous)
                yield j, alone[batch]

    def _neighbours(self, regrouped: set[int]) -> Iterator[tuple[int, int, int]]:
        """Yield each arriving call, with the golden's calls before and after it, or -1."""
        previous, waiting = -1, list[int]()
        for slot in self._slots:
            if slot.kind in ("added", "moved-to"):
                waiting += [slot.right] if slot.right in self._arriving else []
            elif slot.kind == "kept" or self._old[slot.left] not in regrouped:
                yield from ((j, previous, slot.left) for j in waiting)
                previous, waiting = slot.left, []
        yield from ((j, previous, -1) for j in waiting)

    def _mate(self, j: int) -> int | None:
        """Return the kept call that an arriving one is to be parallel with, if any.

        If the golden makes several of them in turn, a read joins the last and a write the first.
        So no write comes to wait for a read that it did not wait for.
        """
        mates = self._mates[self._new[j]] if self._holds_batches else []
        choose = max if self._calls[j].phase == "explore" else min
        near = (mate for mate in mates if self._turns.allows(j, self._turns.of(mate)))
        return choose(near, key=self._kept.__getitem__, default=None)

    def _ends(self, anchors: dict[int, int], regrouped: set[int]) -> dict[int, int]:
        """Return, for each of the golden's calls, the anchor at the end of its batch."""
        groups: list[object] = list(self._old)
        for j, i in self._kept.items():
            groups[i] = (self._old[i], self._new[j]) if self._old[i] in regrouped else groups[i]
        lasts = {group: i for i, group in enumerate(groups)}
        ends = {i: lasts[group] for i, group in enumerate(groups)}
        return ends | {self._kept[j]: anchor for j, anchor in anchors.items()}

    def _new_label(self, start: int) -> str:
        label = next(new for at in count(start) if (new := f"with-{at}") not in self._used_labels)
        self._used_labels.add(label)
        return label

"""Pairs the calls of two runs.

Equal calls pair first, then calls that share arguments, wherever they stand; then calls of one
tool that stand in the same place. Pairs that break the order of the rest are moves.

Ties are broken by the candidate alone, which no accept changes. That is what keeps the other
findings of a scenario the same while they are accepted one at a time.
"""

import zlib
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from tuireview.compare.arguments import likeness
from tuireview.compare.lens import Step, Trace
from tuireview.compare.sequence import common
from tuireview.model import Call, Role

ALIKE = 0.5
_NEIGHBOURS = 25
# Where either of two calls could be said to have moved, the one with the lower rank did.
_RANKS: dict[Role, int] = {"neutral": 0, "test": 1, "read": 2, "search": 2}


class Slot(NamedTuple):
    """One line of an alignment. A moved call has two: where it was, and where it is."""

    kind: Literal["kept", "removed", "added", "moved-from", "moved-to"]
    left: int
    right: int
    """Indexes of the baseline's and the candidate's call; -1 where there is none."""


def align(baseline: Trace, candidate: Trace) -> list[Slot]:
    aligner = _Aligner(baseline, candidate)
    slots = aligner.slots()
    for pair_up in (aligner.alike, aligner.in_place):
        if pairs := list(pair_up(slots)):
            aligner.join(pairs)
            slots = aligner.slots()
    return slots


def batches(calls: Sequence[Call]) -> list[int]:
    """Return, for each call, the index of the first call of its batch."""
    firsts: list[int] = []
    for index, call in enumerate(calls):
        joins = index and call.batch is not None and call.batch == calls[index - 1].batch
        firsts.append(firsts[-1] if joins else index)
    return firsts


def affinity(left: Step, right: Step) -> float | None:
    """Return how alike two calls are, or `None` if one cannot stand for the other."""
    if left.tool != right.tool:
        return None
    if left.args is None or right.args is None or left.garbled or right.garbled:
        return ALIKE
    if left.role != right.role:
        return None
    alike = likeness(left.args, right.args)
    return max(alike, ALIKE + alike / 10) if left.role == "test" else alike


class _Aligner:
    """Gives each call a label. A baseline call that pairs with an unequal one takes its label."""

    def __init__(self, baseline: Trace, candidate: Trace) -> None:
        self.left, self.right = baseline.steps, candidate.steps
        self.left_batch, self.right_batch = (
            batches(baseline.run.calls),
            batches(candidate.run.calls),
        )
        steps = {step.key: step for step in (*self.right, *self.left)}
        labels = {key: label for label, key in enumerate(steps)}
        self.left_labels = [labels[step.key] for step in self.left]
        self.right_labels = [labels[step.key] for step in self.right]
        self.weights = [_weight(step) for step in steps.values()]

    def join(self, pairs: list[tuple[int, int]]) -> None:
        for i, j in pairs:
            self.left_labels[i] = self.right_labels[j]

    def slots(self) -> list[Slot]:
        lefts, rights = self._orders()
        kept = common(
            [self.left_labels[i] for i in lefts],
            [self.right_labels[j] for j in rights],
            self.weights,
        )
        spare_left = sorted(set(lefts) - {lefts[at] for at, _ in kept})
        spare_right = sorted(set(rights) - {rights[at] for _, at in kept})
        moved_to = self._partners(spare_left, spare_right)
        moved_from = {j: i for i, j in moved_to.items()}
        slots: list[Slot] = []
        left_start = right_start = 0
        for left_at, right_at in (*kept, (len(lefts), len(rights))):
            for i in lefts[left_start:left_at]:
                slots.append(
                    Slot("moved-from" if i in moved_to else "removed", i, moved_to.get(i, -1))
                )
            for j in rights[right_start:right_at]:
                slots.append(
                    Slot("moved-to" if j in moved_from else "added", moved_from.get(j, -1), j)
                )
            if left_at < len(lefts):
                slots.append(Slot("kept", lefts[left_at], rights[right_at]))
            left_start, right_start = left_at + 1, right_at + 1
        return slots

    def _partners(self, lefts: Sequence[int], rights: Sequence[int]) -> dict[int, int]:
        """Pair the nth call that has a label with the nth on the other side."""
        waiting = defaultdict(list)
        for j in reversed(rights):
            waiting[self.right_labels[j]].append(j)
        return {i: queue.pop() for i in lefts if (queue := waiting[self.left_labels[i]])}

    def _orders(self) -> tuple[list[int], list[int]]:
        """Return each side's indexes, with parallel calls in the order of their partners."""
        lefts, rights = list(range(len(self.left))), list(range(len(self.right)))
        if self.left_batch == lefts and self.right_batch == rights:
            return lefts, rights
        partners = self._partners(lefts, rights)
        lefts.sort(key=lambda i: (self.left_batch[i], partners.get(i, len(self.right))))
        places = {partners[i]: place for place, i in enumerate(lefts) if i in partners}
        rights.sort(key=lambda j: (self.right_batch[j], places.get(j, len(self.left))))
        return lefts, rights

    def alike(self, slots: list[Slot]) -> Iterator[tuple[int, int]]:
        """Pair leftover calls that share arguments or a batch, best first."""
        linked = {
            (self.left_batch[i], self.right_batch[j]) for kind, i, j in slots if kind == "kept"
        }
        spare: dict[str, list[tuple[int, int]]] = defaultdict(list)
        gaps = list(_gaps(slots))
        for gap, (_, added) in enumerate(gaps):
            for j in added:
                spare[self.right[j].tool].append((gap, j))
        offers = []
        for gap, (removed, _) in enumerate(gaps):
            for i in removed:
                for other_gap, j in _near(spare[self.left[i].tool], (gap, i)):
                    alike = affinity(self.left[i], self.right[j])
                    parallel = (self.left_batch[i], self.right_batch[j]) in linked or (
                        gap == other_gap
                        and _shares(self.left_batch, i)
                        and _shares(self.right_batch, j)
                    )
                    if alike is not None and (alike >= ALIKE or parallel):
                        offers.append((-alike - (gap == other_gap) / 10, i, j))
        taken: set[int] = set()
        for _, i, j in sorted(offers):
            if i not in taken and ~j not in taken:
                taken |= {i, ~j}
                yield i, j

    def in_place(self, slots: list[Slot]) -> Iterator[tuple[int, int]]:
        """Pair leftover calls between the same two kept ones, keeping their order."""
        for removed, added in _gaps(slots):
            # Cut a huge gap into blocks, since each block costs the product of its sides.
            blocks = -(-min(len(removed), len(added)) // _NEIGHBOURS)
            for block in range(blocks):
                lefts = removed[
                    len(removed) * block // blocks : len(removed) * (block + 1) // blocks
                ]
                rights = added[len(added) * block // blocks : len(added) * (block + 1) // blocks]
                yield from self._best_in_order(lefts, rights)

    def _best_in_order(self, lefts: list[int], rights: list[int]) -> tuple[tuple[int, int], ...]:
        best: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())] * (len(rights) + 1)
        for i in lefts:
            above, best = best, best[:1]
            for at, j in enumerate(rights):
                options = [best[at], above[at + 1]]
                if (alike := affinity(self.left[i], self.right[j])) is not None:
                    options.append((above[at][0] + 0.1 + alike, (*above[at][1], (i, j))))
                best.append(max(options, key=lambda option: round(option[0], 9)))
        return best[-1][1]


def _weight(step: Step) -> int:
    """Count most, then the role's rank, then an arbitrary but fixed number."""
    return (1 << 64) + (_RANKS.get(step.role, 3) << 48) + zlib.crc32(ascii(step.key[:500]).encode())


def _gaps(slots: list[Slot]) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the removed and added calls of each stretch between kept ones."""
    for is_kept, stretch in groupby(slots, lambda slot: slot.kind == "kept"):
        if not is_kept:
            gap = list(stretch)
            removed = [slot.left for slot in gap if slot.kind == "removed"]
            yield removed, [slot.right for slot in gap if slot.kind == "added"]


def _near(places: list[tuple[int, int]], place: tuple[int, int]) -> list[tuple[int, int]]:
    middle = bisect(places, place)
    return places[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]


def _shares(firsts: list[int], index: int) -> bool:
    return firsts[index] != index or firsts[index + 1 : index + 2] == [index]

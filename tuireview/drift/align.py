"""Pairs the calls of two runs, to word a finding and to draw the screen.

A longest common subsequence pairs the equal calls that keep their order. What is left over pairs
greedily within its tool, the most alike first. A pair that crosses the others is a move, and is
made only if its calls are alike.

    baseline                  candidate
    search(SFO, JFK, May 1)   pay(5)
    pay(5)                    read(b.py)
    read(a.py)                search(SFO, JFK, May 2)

The searches are alike, so they pair as a move with a changed date. The reads are not, but they
cross nothing, so they pair as well.
"""

import math
from bisect import bisect, bisect_left, insort
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from tuireview import distance
from tuireview.calls.meaning import Meaning
from tuireview.drift.facts import Facts
from tuireview.values import likeness

ALIKE = 0.5
"""Two calls that are more alike than this pair even if one of them has moved."""
_MOST_PAIRS, _NEAREST = 400, 3
"""Past so many possible pairs of one tool, a call is tried only with a few on either side of it."""


class Slot(Struct, frozen=True, gc=False):
    """One line of an alignment. A moved call has two: where it was, and where it is."""

    kind: Literal["kept", "removed", "added", "moved-from", "moved-to"]
    left: int
    right: int
    """Indexes of the baseline's and the candidate's call; -1 where there is none."""

    @property
    def pair(self) -> tuple[int, int]:
        return self.left, self.right


def align(old: Facts, new: Facts) -> list[Slot]:
    kept = _common_calls(old, new)
    moved: dict[int, int] = {}
    taken = set(kept.values())
    chain = sorted([(old.batches[i], new.batches[j]) for i, j in kept.items()])
    for alike, i, j in _likely_pairs(old, new, kept):
        if i in kept or i in moved or j in taken:
            continue
        place = old.batches[i], new.batches[j]
        if _fits(chain, place):
            kept[i] = j
            insort(chain, place)
        elif alike > ALIKE:
            moved[i] = j
        else:
            continue
        taken.add(j)
    for i, j in list(moved.items()):
        # Of two calls that changed places, the one that only looks or tests is said to have moved.
        crossed = [at for at in kept if (at - i) * (kept[at] - j) < 0] if old.calls[i].acts else ()
        if len(crossed) == 1 and not old.calls[crossed[0]].acts:
            kept[i], moved[crossed[0]] = moved.pop(i), kept.pop(crossed[0])
    return _slots(old, new, kept, moved)


def affinity(old: Meaning, new: Meaning) -> float:
    """Return how alike two calls of one tool are, from 0 to 1. It is -1 if they cannot pair."""
    if old.key == new.key:
        return 1
    if old.args is None or new.args is None or old.garbled or new.garbled:
        return ALIKE
    if old.role != new.role:
        return -1
    alike = likeness(old.args, new.args)
    return max(alike, ALIKE + alike / 10) if old.role == "test" else alike


def _common_calls(old: Facts, new: Facts) -> dict[int, int]:
    """Pair the equal calls that keep their order. A failed attempt differs from its retry."""
    if old.by_key.keys().isdisjoint(new.by_key):
        return {}
    numbers: dict[object, int] = {}
    left, right = (
        [
            numbers.setdefault((call.key, at in run.failures), len(numbers))
            for at, call in enumerate(run.calls)
        ]
        for run in (old, new)
    )
    in_order = _common(left, right, range(len(left)), range(len(right)))
    if not (old.has_batches or new.has_batches):
        return in_order
    # Parallel calls have no order, so each batch may take that of the other run.
    rights = _in_line(new, dict(enumerate(right)))
    firsts = {right[j]: place for place, j in reversed(list(enumerate(rights)))}
    lefts = _in_line(old, {i: firsts[number] for i, number in enumerate(left) if number in firsts})
    return max(in_order, _common(left, right, lefts, rights), key=len)


def _common(
    left: list[int], right: list[int], lefts: Sequence[int], rights: Sequence[int]
) -> dict[int, int]:
    """Return a longest common subsequence of two lists, each read in the order of some indexes."""
    script = distance.Indel.editops([left[i] for i in lefts], [right[j] for j in rights])
    blocks = script.as_matching_blocks()
    return {lefts[each.a + n]: rights[each.b + n] for each in blocks for n in range(each.size)}


def _likely_pairs(old: Facts, new: Facts, kept: dict[int, int]) -> list[tuple[float, int, int]]:
    """Return the leftover calls that could pair, and how alike they are. The best come first."""
    taken, anchors = set(kept.values()), [(-1, -1), *sorted(kept.items())]
    found = []
    for tool, own in old.by_tool.items():
        lefts = [i for i in own if i not in kept]
        rights = [j for j in new.by_tool.get(tool, ()) if j not in taken]
        for i in lefts if rights else ():
            left, right = anchors[bisect(anchors, (i, 0)) - 1]
            expected, near = right + i - left, rights
            if len(lefts) * len(rights) > _MOST_PAIRS:
                middle = bisect(rights, expected)
                equal = [j for j in new.by_key.get(old.calls[i].key, ()) if j not in taken]
                near = rights[max(0, middle - _NEAREST) : middle + _NEAREST] + equal[:_MOST_PAIRS]
            for j in near:
                if (alike := affinity(old.calls[i], new.calls[j])) >= 0:
                    ends_otherwise = (i in old.failures) != (j in new.failures)
                    found.append((-alike, ends_otherwise, abs(j - expected), i, j))
    return [(-unlike, i, j) for unlike, _, _, i, j in sorted(found)]


def _fits(chain: list[tuple[int, int]], place: tuple[int, int]) -> bool:
    """Whether a pair, given by its two batches, crosses none of a sorted chain of pairs."""
    left, right = place
    before, after = bisect_left(chain, (left, -1)), bisect_left(chain, (left + 1, -1))
    follows = before == 0 or chain[before - 1][1] <= right
    return follows and (after == len(chain) or right <= chain[after][1])


def _in_line(run: Facts, ranks: dict[int, int]) -> Sequence[int]:
    """Return a run's indexes with each batch sorted by rank. Calls without one come last."""
    indexes = range(len(run.calls))
    if not run.has_batches:
        return indexes
    return sorted(indexes, key=lambda at: (run.batches[at], ranks.get(at, math.inf)))


def _slots(old: Facts, new: Facts, kept: dict[int, int], moved: dict[int, int]) -> list[Slot]:
    """Lay the pairs out, with the calls of a batch in the order of their partners."""
    lefts = _in_line(old, kept)
    places = {j: place for place, j in enumerate([kept[i] for i in lefts if i in kept])}
    rights = iter(_in_line(new, places))
    sources = {j: i for i, j in moved.items()}

    def up_to_next_kept() -> Iterator[Slot]:
        for j in rights:
            if j in places:
                return
            yield Slot("moved-to" if j in sources else "added", sources.get(j, -1), j)

    slots: list[Slot] = []
    for i in lefts:
        if i in kept:
            slots += up_to_next_kept()
            slots.append(Slot("kept", i, kept[i]))
        else:
            slots.append(Slot("moved-from" if i in moved else "removed", i, moved.get(i, -1)))
    return [*slots, *up_to_next_kept()]

"""Pairs the calls of two runs.

Equal calls always pair. The calls that are left over can pair with another call of their tool. Such
a pair is worth its likeness, from 0 to 1, less a half if it crosses the others and so is a move.
`matching` then chooses the pairs that are worth most together. For example:

    baseline                  candidate
    search(SFO, JFK, May 1)   pay(5)
    pay(5)                    read(b.py)
    read(a.py)                search(SFO, JFK, May 2)

`pay` pairs with `pay`. The searches are 0.8 alike, so they pair as a move with a changed date. The
reads are only 0.3 alike, but they cross nothing, so they pair as well.

Accepting a change must leave a scenario's other findings as they were. That holds because an accept
adds at least as much to the best pairing as to any other, and because ties are broken by what the
changes are, never by where they are. A longest common subsequence with an assignment of the rest is
simpler, but it fails this in about one random scenario in six.
"""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, pairwise
from typing import Literal, TypeAlias

from msgspec import Struct

from tuireview import distance
from tuireview.compare.arguments import differences, likeness
from tuireview.compare.matching import Link, Links, Matching, Order
from tuireview.compare.memo import Memo
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.tie_breakers import TieBreaker, weight_of
from tuireview.model import Role

ALIKE = 0.5
"""Two calls that are more alike than this pair even if one of them has moved."""

# A link's weight is one integer with four fields, each of which only breaks the ties of those above
# it: the likeness, the role's rank, a hash of the changes, and whether an error is new.
_LIKENESS, _RANK = 1 << 64, 1 << 50
_PAIRED = _LIKENESS // 200
_IN_ORDER = int(_LIKENESS * ALIKE)
_RANKS: dict[Role, int] = {"neutral": 0, "test": 1, "read": 2, "search": 2}
"""Where either of two calls could be said to have moved, the one with the lower rank did."""
_MOST_EQUAL, _MOST_UNEQUAL = 15_000, 2_000
"""Past these numbers of possible pairs, only those near a longest common subsequence are tried."""
_LONG_RUN, _MANY_PAIRS = 1000, 50
_MANY_COPIES = 6

_Pairs: TypeAlias = list[tuple[int, int]]


class Slot(Struct, frozen=True, gc=False):
    """One line of an alignment. A moved call has two: where it was, and where it is."""

    kind: Literal["kept", "removed", "added", "moved-from", "moved-to"]
    left: int
    right: int
    """Indexes of the baseline's and the candidate's call; -1 where there is none."""

    @property
    def pair(self) -> tuple[int, int]:
        return self.left, self.right


class Aligner:
    """Aligns the runs of one scenario. It weighs each distinct pair of calls only once."""

    def __init__(self) -> None:
        self._worths: dict[tuple[NormalizedCall, NormalizedCall], int] = {}
        self._tie_breakers = Memo(TieBreaker)

    def align(self, baseline: NormalizedRun, candidate: NormalizedRun) -> list[Slot]:
        if baseline.by_tool.keys().isdisjoint(candidate.by_tool):
            return _slots(baseline, candidate, {}, {})
        kept, moved = _Alignment(baseline, candidate, self).pairs()
        return _slots(baseline, candidate, kept, moved)

    def worth(self, old: NormalizedCall, new: NormalizedCall) -> int:
        """Return what a pair of unequal calls is worth as a move. It is negative if unlike."""
        if (worth := self._worths.get((old, new))) is None:
            before, after = self._tie_breakers[old], self._tie_breakers[new]
            worth = int(affinity(old, new) * _LIKENESS) - _IN_ORDER + _PAIRED + after.as_target
            # One hash for each change, so that accepting one leaves the ties among the rest alone.
            for path in differences(old.args, new.args):
                worth -= before.of_change(path, after)
            self._worths[old, new] = worth
        return worth


def can_pair(old: NormalizedCall, new: NormalizedCall) -> bool:
    """Whether one call can stand for another, with changed arguments."""
    return old.tool == new.tool and (old.role == new.role or not _are_readable(old, new))


def affinity(old: NormalizedCall, new: NormalizedCall) -> float:
    """Return how alike two calls that can pair are, from 0 to 1. Two test runs are alike."""
    if not _are_readable(old, new):
        return ALIKE
    alike = likeness(old.args, new.args)
    return max(alike, ALIKE + alike / 10) if old.role == "test" else alike


def _are_readable(old: NormalizedCall, new: NormalizedCall) -> bool:
    return not (old.args is None or new.args is None or old.garbled or new.garbled)


class _Alignment:
    """Lists and weighs the pairs that two runs' calls could form, and has the best chosen.

    `i` is always an index of the baseline's calls, and `j` one of the candidate's.
    """

    def __init__(self, baseline: NormalizedRun, candidate: NormalizedRun, aligner: Aligner) -> None:
        self._baseline, self._candidate, self._aligner = baseline, candidate, aligner
        self._left, self._right = baseline.keys, candidate.keys
        self._old, self._new = baseline.first_copies, candidate.first_copies
        self._spare = _spare_copies(baseline, candidate), _spare_copies(candidate, baseline)
        self._in_order: dict[str, int] = {}
        self._is_thinned = False
        """The runs are so long that not every possible pair was listed."""

    def pairs(self) -> tuple[dict[int, int], dict[int, int]]:
        """Return the partners of the baseline's calls: of those kept in order, and those moved."""
        equal, unequal = self._equal(), self._unequal()
        if not self._is_thinned and _is_chain(every := sorted(equal + unequal)):
            return dict(every), {}
        chosen, is_best = self._choose(self._links(equal, unequal))
        kept = {k.left + at: k.right + at for k in chosen.kept for at in range(k.size)}
        moved = self._moves(kept, {link.left: self._right[link.right] for link in chosen.moved})
        if moved and not is_best:
            # A search that was cut short can leave a move that crosses nothing.
            pairs = kept | moved
            chain = self._order.chain(Link(self._weight(i, j), i, j) for i, j in pairs.items())
            kept = {link.left: link.right for link in chain}
            moved = {i: j for i, j in pairs.items() if i not in kept and self._may_move(i, j)}
        return kept, moved

    def _choose(self, links: Links) -> tuple[Links, bool]:
        """Return the best links that were found, and whether none can be better."""
        spare = self._spare[0] | self._spare[1]
        chosen, is_best = Matching(self._order, self._left, self._right, spare).best(links)
        # Many equal calls can swamp the search. It is quick with those paired first, in one order.
        for lineup in () if is_best else self._lineups():
            in_line = Matching(Order(*map(_positions, lineup)), self._left, self._right, spare)
            chosen = max(chosen, in_line.equal_first(links), key=lambda each: each.weight)
        return chosen, is_best

    def _moves(self, kept: dict[int, int], becomes: dict[int, str]) -> dict[int, int]:
        """Give each leftover call one that has its key, or the key that it `becomes`.

        A call that failed goes to one that failed, where there is a choice.
        """
        moved: dict[int, int] = {}
        old, new = self._baseline.run.calls, self._candidate.run.calls
        places, taken = self._candidate.places, set(kept.values())
        lefts = [
            i
            for i, key in enumerate(self._left)
            if i in becomes or (key in places and i not in kept)
        ]
        for by_error in (True, False) if lefts else ():
            waiting = defaultdict(list)
            for j in sorted(set(range(len(new))) - taken - set(moved.values()), reverse=True):
                waiting[self._right[j], by_error and bool(new[j].error)].append(j)
            for i in lefts:
                wanted = becomes.get(i, self._left[i]), by_error and bool(old[i].error)
                if i not in moved and (queue := waiting.get(wanted)):
                    moved[i] = queue.pop()
        return moved

    @cached_property
    def _order(self) -> Order:
        return Order(self._baseline.batches, self._candidate.batches)

    # The pairs that are possible

    def _equal(self) -> _Pairs:
        """Return the pairs of equal calls; in a long and repetitive run, those near each other."""
        places = self._candidate.places
        if places.keys().isdisjoint(self._left):
            return []
        options = [places.get(key, []) for key in self._left]
        if sum(map(len, options)) <= _MOST_EQUAL:
            return [(i, j) for i, rights in enumerate(options) for j in rights]
        self._is_thinned = True
        reach = _MOST_EQUAL // (4 * len(options))
        near = ((i, j) for i, rights in enumerate(options) for j in self._nearest(i, rights, reach))
        return sorted({*self._anchors, *(near if reach else ())})

    def _unequal(self) -> _Pairs:
        """Return the pairs of spare calls of one tool; in a long run, those near each other."""
        old, new = self._old, self._new
        lefts = [i for i, key in enumerate(self._left) if key in self._spare[0]]
        rights = [j for j, key in enumerate(self._right) if key in self._spare[1]]
        is_long = len(lefts) * len(rights) > _MOST_UNEQUAL
        if is_long:
            tools = Counter(new[j].tool for j in rights)
            is_long = sum(tools[old[i].tool] for i in lefts) > _MOST_UNEQUAL
        if is_long:
            self._is_thinned = True
            lefts = sorted(set(lefts) - {i for i, _ in self._anchors})
            rights = sorted(set(rights) - {j for _, j in self._anchors})
        by_tool = defaultdict(list)
        for j in rights:
            by_tool[new[j].tool].append(j)
        pairs = []
        for i in lefts:
            if others := by_tool.get(old[i].tool):
                if is_long:
                    others = self._nearest(i, others, 1 + _MOST_UNEQUAL // (2 * len(lefts)))
                pairs += [(i, j) for j in others if can_pair(old[i], new[j])]
        return pairs

    def _nearest(self, i: int, rights: list[int], reach: int) -> list[int]:
        """Return up to `reach` of some indexes on either side of where call `i` belongs."""
        at = bisect(self._anchors, (i, 0))
        left, right = self._anchors[at - 1] if at else (-1, -1)
        end = self._anchors[at] if at < len(self._anchors) else (len(self._left), len(self._right))
        middle = bisect(rights, right + (i - left) * (end[1] - right) // max(1, end[0] - left))
        return rights[max(0, middle - reach) : middle + reach]

    @cached_property
    def _anchors(self) -> _Pairs:
        """A longest common subsequence, which native code finds quickly however long the runs."""
        return max((self._common(*lineup) for lineup in self._lineups()), key=len)

    def _common(self, lefts: list[int], rights: list[int]) -> _Pairs:
        old, new = self._numbered
        script = distance.Indel.editops([old[i] for i in lefts], [new[j] for j in rights])
        blocks = script.as_matching_blocks()
        return sorted((lefts[b.a + k], rights[b.b + k]) for b in blocks for k in range(b.size))

    def _lineups(self) -> Iterator[tuple[list[int], list[int]]]:
        """Yield each side's indexes as the calls were recorded, and then with each batch sorted."""
        lefts, rights = list(range(len(self._left))), list(range(len(self._right)))
        yield lefts, rights
        if self._order.has_batches:
            old, new = self._numbered
            yield (
                sorted(lefts, key=lambda i: (self._order.left[i], old[i])),
                sorted(rights, key=lambda j: (self._order.right[j], new[j])),
            )

    @cached_property
    def _numbered(self) -> tuple[list[int], list[int]]:
        """Both runs, with one number for each distinct call."""
        numbers = {key: at for at, key in enumerate(self._candidate.places | self._baseline.places)}
        return [numbers[key] for key in self._left], [numbers[key] for key in self._right]

    # What each is worth

    def _links(self, equal: _Pairs, unequal: _Pairs) -> Links:
        links = Links(self._equal_links(equal), [])
        shifts = self._possible_shifts(len(unequal))
        for i, j in unequal:
            old, new, may_stay = self._old[i], self._new[j], j - i in shifts
            if may_stay or affinity(old, new) > 0.9 * ALIKE:
                worth = self._aligner.worth(old, new)
                if may_stay:
                    links.kept.append(Link(worth + self._weight(i, j), i, j))
                if worth > 0 and self._may_move(i, j):
                    links.moved.append(Link(worth, i, j))
        return links

    def _equal_links(self, equal: _Pairs) -> list[Link]:
        """Join neighbours that have no other partner, since they stay or move together."""
        old, new, links = self._baseline.places, self._candidate.places, list[Link]()
        may_join, following = not self._order.has_batches, None
        for i, j in equal:
            key, weight = self._left[i], self._weight(i, j)
            is_alone = may_join and len(old[key]) == len(new[key]) == 1
            if is_alone and (i, j) == following:
                last = links[-1]
                links[-1] = Link(last.weight + weight, last.left, last.right, last.size + 1)
            else:
                links.append(Link(weight, i, j))
            following = (i + 1, j + 1) if is_alone else None
        return links

    def _possible_shifts(self, pairs: int) -> range:
        """Return how far apart two calls can stand, as `j - i`, and still keep their place.

        Calls that are further apart leave room for so few other pairs that the equal calls alone
        are worth more, whatever the spare ones add. In two long and similar runs, that is most.
        Working it out pays only if there are many unequal `pairs` to rule out.
        """
        old, new = len(self._left), len(self._right)
        if min(old, new) < _LONG_RUN or pairs < _MANY_PAIRS or self._order.has_batches:
            return range(-old, new)
        spare = min(sum(copies.values()) for copies in self._spare)
        fewest = len(self._anchors) - 2 * spare - min(old, new) // 100
        return range(fewest - old, new - fewest + 1)

    def _weight(self, i: int, j: int) -> int:
        """Return what two calls gain from keeping their place."""
        key = self._right[j]
        if not (weight := self._in_order.get(key)):
            run = self._baseline if key in self._baseline.places else self._candidate
            rank = _RANKS.get(run.calls[run.places[key][-1]].role, 3)
            weight = self._in_order[key] = _IN_ORDER + _RANK * rank + weight_of(key)
        # Of a failed attempt and its retry, each pairs with its like.
        failed, fails = self._baseline.run.calls[i].error, self._candidate.run.calls[j].error
        if fails and not failed:
            return weight - 1 - weight_of(fails) % 251
        return weight - 1 if failed and not fails else weight

    @cached_property
    def _with_many_copies(self) -> set[str]:
        places = (*self._baseline.places.items(), *self._candidate.places.items())
        return {key for key, own in places if len(own) > _MANY_COPIES}

    def _may_move(self, i: int, j: int) -> bool:
        """Unequal calls move only if they are alike, and if neither has many copies.

        Among many copies, nothing tells which one changed and moved.
        """
        old, new = self._old[i], self._new[j]
        if old.key == new.key:
            return True
        is_rare = self._with_many_copies.isdisjoint((old.key, new.key))
        return is_rare and can_pair(old, new) and self._aligner.worth(old, new) > 0


def _spare_copies(run: NormalizedRun, other: NormalizedRun) -> dict[str, int]:
    """Return, by key, how many more times a run makes a call than another does, if any."""
    others = other.places
    return {
        key: more
        for key, own in run.places.items()
        if (more := len(own) - len(others.get(key, ()))) > 0
    }


def _is_chain(pairs: _Pairs) -> bool:
    """Whether sorted pairs neither cross nor share a call, so that there is nothing to choose."""
    return len(pairs) < 2 or all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))


def _positions(lineup: list[int]) -> list[int]:
    """Return where in a lineup each index stands."""
    return sorted(range(len(lineup)), key=lineup.__getitem__)


def _in_line(run: NormalizedRun, ranks: dict[int, int]) -> Sequence[int]:
    """Return a run's indexes with each batch sorted by rank. Calls without one come last."""
    indexes = range(len(run.calls))
    if not run.has_batches:
        return indexes
    return sorted(indexes, key=lambda at: (run.batches[at], ranks.get(at, math.inf)))


def _slots(
    baseline: NormalizedRun, candidate: NormalizedRun, kept: dict[int, int], moved: dict[int, int]
) -> list[Slot]:
    """Lay the pairs out, with the calls of a batch in the order of their partners."""
    if not kept and not moved:
        removed = [Slot("removed", i, -1) for i in range(len(baseline.calls))]
        return removed + [Slot("added", -1, j) for j in range(len(candidate.calls))]
    lefts = _in_line(baseline, kept)
    partners = [kept[i] for i in lefts if i in kept]
    places = dict(zip(partners, count()))
    rights = iter(_in_line(candidate, places))
    sources = dict(zip(moved.values(), moved, strict=True))
    slots: list[Slot] = []
    for i in (*lefts, None):
        if i is not None and i not in kept:
            slots.append(Slot("moved-from" if i in moved else "removed", i, moved.get(i, -1)))
            continue
        for j in rights:  # The candidate's calls up to its next one that is kept, or to the end.
            if j in places:
                break
            slots.append(Slot("moved-to" if j in sources else "added", sources.get(j, -1), j))
        if i is not None:
            slots.append(Slot("kept", i, kept[i]))
    return slots

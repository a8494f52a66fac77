"""Chooses among weighted links between two runs' calls, so that the total weight is greatest.

A link either keeps its place or is a move. Kept links must not cross each other, and no call may be
in two links. Without the second condition the answer is one heaviest chain, a weighted longest
common subsequence, which is quick to find. So `Matching` finds that chain, and gives every other
call its best move. Where that uses a call twice, it tries doing without each of the rival links in
turn: a branch and bound.

Say the baseline is `a b` and the candidate is `x`. The link a-x weighs 9 if kept, and b-x weighs 3
as a move. The first round picks both, for a bound of 12, and finds `x` used twice. Without a-x the
best is 3, and without b-x it is 9, which no other branch can beat.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, count
from operator import attrgetter, eq
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

_MOST_WORK = 6_000
"""How many pairs the search looks at, over all its rounds, before it returns its best so far."""
_weight, _size = attrgetter("weight"), attrgetter("size")


class Link(Struct, frozen=True, gc=False):
    """A pair of calls, by index, and what pairing them is worth."""

    weight: int
    left: int
    right: int
    size: int = 1
    """It stands for this many pairs in a row, whose calls are in no other link."""


class Links(NamedTuple):
    """Links that keep their place, and links that are moves."""

    kept: list[Link]
    moved: list[Link]
    """The `right` of a moved link stands for any call that is equal to it."""

    @property
    def weight(self) -> int:
        return sum(map(_weight, self.kept + self.moved))


_Chain: TypeAlias = tuple[int, Link | None, "_Chain | None"]
"""A chain's weight, its last link, and the chain before that link."""
_EMPTY: _Chain = (0, None, None)

_Resource: TypeAlias = tuple[Literal["left", "right"], int] | tuple[Literal["spare"], str]
"""What a link uses up: a call of either run, or one of the spare copies of a call."""


class Order:
    """The order of two runs' calls. Those of one batch have none among themselves."""

    def __init__(self, left: list[int], right: list[int]) -> None:
        """Give each call's place in its run. The calls of a batch share one."""
        self.left, self.right = left, right
        self._parallel_left, self._parallel_right = _shared(left), _shared(right)
        self.has_batches = bool(self._parallel_left or self._parallel_right)

    def is_parallel(self, link: Link) -> bool:
        return (
            self.left[link.left] in self._parallel_left
            or self.right[link.right] in self._parallel_right
        )

    def chain(self, links: Iterable[Link]) -> list[Link]:
        """Return the heaviest links that do not cross. They may use a call of a batch twice."""
        rows = defaultdict(list)
        for link in links:
            rows[self.left[link.left]].append(link)
        chains = _Chains(len(self.right))
        for first in sorted(rows):
            if first in self._parallel_left:
                for link in sorted(rows[first], key=attrgetter("right")):
                    self._extend(chains, [link])
            else:
                self._extend(chains, rows[first])
        chain = []
        _, last, rest = chains.best_before(len(self.right))
        while last and rest:
            chain.append(last)
            _, last, rest = rest
        return chain[::-1]

    def _extend(self, chains: "_Chains", rivals: list[Link]) -> None:
        """Add the best chain that ends in each of some links, none of which can follow another."""
        ends = []
        for link in rivals:
            place = self.right[link.right]
            before = chains.best_before(place + (place in self._parallel_right))
            ends.append((place, (before[0] + link.weight, link, before)))
        for place, chain in ends:
            chains.add(place, chain)


def _shared(places: list[int]) -> set[int]:
    return set(compress(places, map(eq, places, places[1:])))


class _Chains:
    """A Fenwick tree of the best chain that ends before each place. Ties go to the earlier."""

    def __init__(self, size: int) -> None:
        self._tree = [_EMPTY] * (size + 1)

    def add(self, place: int, chain: _Chain) -> None:
        tree, node, weight = self._tree, place + 1, chain[0]
        size = len(tree)
        while node < size and tree[node][0] < weight:
            tree[node] = chain
            node += node & -node

    def best_before(self, place: int) -> _Chain:
        tree, best = self._tree, _EMPTY
        while place:
            if tree[place][0] >= best[0]:
                best = tree[place]
            place &= place - 1
        return best


class Matching:
    """The search for the best links between two runs."""

    def __init__(
        self, order: Order, left: Sequence[str], right: Sequence[str], spare: Mapping[str, int]
    ) -> None:
        """`left` and `right` are the calls' keys.

        Equal calls pair first, so only the copies that one run has more of can pair with an
        unequal call. `spare` counts those, by key.
        """
        self._order, self._left, self._right, self._spare = order, left, right, spare

    def best(self, options: Links) -> tuple[Links, bool]:
        """Return the best links found, and whether the search showed that none are better."""
        options = Links(options.kept, sorted(options.moved, key=_heaviest_first))
        best, best_weight = Links([], []), 0
        tie_breaker = count()
        branches = [(-math.inf, next(tie_breaker), options)]
        for _ in range(1 + _MOST_WORK // (1 + sum(map(_size, options.kept + options.moved)))):
            allowed = heapq.heappop(branches)[2]
            bound, relaxed = self._relaxed(allowed)
            feasible, conflict = self._feasible(relaxed, options.moved)
            if (weight := feasible.weight) > best_weight:
                best, best_weight = feasible, weight
            if conflict and bound > best_weight:
                for narrower in self._without_each(allowed, *conflict):
                    heapq.heappush(branches, (-bound, -next(tie_breaker), narrower))
            if not branches or -branches[0][0] <= best_weight:
                return best, True
        return best, False

    def equal_first(self, options: Links) -> Links:
        """Return good links where `best` gives up: those of equal calls, then what fits between."""
        equal = self.best(Links([k for k in options.kept if not self._is_unequal(k)], []))[0].kept
        lefts, rights = {link.left for link in equal}, {link.right for link in equal}
        kept, moved = (
            [k for k in links if k.left not in lefts and k.right not in rights] for links in options
        )
        return self.best(Links(equal + kept, moved))[0]

    def _relaxed(self, options: Links) -> tuple[int, Links]:
        """Return the best links if a call could be used twice, and their weight: an upper bound."""
        if not options.moved:
            chain = self._order.chain(options.kept)
            return sum(map(_weight, chain)), Links(chain, [])
        moves = {link.left: link for link in reversed(options.moved)}
        # A call that keeps its place gives up its best move, so that counts against its link.
        given_up = {i: link.weight for i, link in moves.items()}
        chain = self._order.chain(_shifted(options.kept, given_up, -1))
        stays = {link.left for link in chain}
        moved = [link for i, link in moves.items() if i not in stays]
        bound = sum(given_up.values()) + sum(map(_weight, chain))
        return bound, Links(_shifted(chain, given_up, 1), moved)

    def _feasible(
        self, relaxed: Links, moves: list[Link]
    ) -> tuple[Links, tuple[_Resource, list[Link]] | None]:
        """Take the heaviest of some links that fit together, and then any move that still fits.

        Also return the first conflict among them: what ran out, and the links that want it.
        """
        taken, conflict = Links([], []), None
        users: dict[_Resource, list[Link]] = defaultdict(list)
        contested = [(link, False) for link in relaxed.moved]
        for link in relaxed.kept:
            if self._left[link.left] in self._spare or self._order.is_parallel(link):
                contested.append((link, True))
            else:
                taken.kept.append(link)
        contested.sort(key=lambda each: (self._is_unequal(each[0]), -each[0].weight))
        for at, (link, stays) in enumerate([*contested, *((link, False) for link in moves)]):
            resources = self._resources(link, stays)
            for each in resources:
                if len(users[each]) == (self._spare[each[1]] if each[0] == "spare" else 1):
                    if conflict is None and at < len(contested):
                        conflict = each, [*users[each], link]
                    break
            else:
                (taken.kept if stays else taken.moved).append(link)
                for each in resources:
                    users[each].append(link)
        return taken, conflict

    def _without_each(
        self, options: Links, resource: _Resource, rivals: list[Link]
    ) -> Iterator[Links]:
        """Yield, for each rival, the options in which its call does without the resource."""
        call = attrgetter("right" if resource[0] == "left" else "left")
        for loser in map(call, rivals):
            kept, moved = (
                [k for k in links if call(k) != loser or resource not in self._resources(k, stays)]
                for links, stays in ((options.kept, True), (options.moved, False))
            )
            yield Links(kept, moved)

    def _is_unequal(self, link: Link) -> bool:
        return self._left[link.left] != self._right[link.right]

    def _resources(self, link: Link, stays: bool) -> list[_Resource]:
        resources: list[_Resource] = [("left", link.left)]
        if stays:
            resources.append(("right", link.right))
        if (old := self._left[link.left]) != (new := self._right[link.right]):
            resources += [("spare", old), ("spare", new)]
        return resources


def _heaviest_first(link: Link) -> tuple[int, int, int]:
    return -link.weight, link.left, link.right


def _shifted(links: list[Link], amounts: Mapping[int, int], sign: int) -> list[Link]:
    """Add to the links' weights, or with `sign=-1` subtract, an amount for each left call."""
    return [
        Link(k.weight + sign * amounts[k.left], k.left, k.right) if k.left in amounts else k
        for k in links
    ]

"""The heaviest chain of links between two runs, in which no link crosses another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from tuireview.model import Call


class Link(NamedTuple):
    """A pair of calls, by index, and what pairing them is worth."""

    weight: int
    left: int
    right: int


_Chain: TypeAlias = tuple[int, Link | None, "_Chain | None"]
_EMPTY: _Chain = (0, None, None)


def batches(calls: Sequence[Call]) -> list[int]:
    """Return, for each call, the index of the first call of its batch."""
    firsts: list[int] = []
    for index, call in enumerate(calls):
        joins = index and call.batch is not None and call.batch == calls[index - 1].batch
        firsts.append(firsts[-1] if joins else index)
    return firsts


class Order:
    """The order of two runs' calls. Those of one batch have none among themselves."""

    def __init__(self, left: list[int], right: list[int]) -> None:
        """Give each call's place in its run. The calls of a batch share one."""
        self.left, self.right = left, right
        self._parallel_left, self._parallel_right = (
            {place for place, following in pairwise(side) if place == following}
            for side in (left, right)
        )

    @property
    def has_batches(self) -> bool:
        return bool(self._parallel_left or self._parallel_right)

    def is_parallel(self, link: Link) -> bool:
        return (
            self.left[link.left] in self._parallel_left
            or self.right[link.right] in self._parallel_right
        )

    def chain(self, links: Iterable[Link]) -> list[Link]:
        """Return the heaviest chain. It may hold a call of a batch more than once."""
        rows = defaultdict(list)
        for link in links:
            rows[self.left[link.left]].append(link)
        ends = _Ends(len(self.right))
        for first in sorted(rows):
            if first in self._parallel_left:
                for link in sorted(rows[first], key=lambda link: link.right):
                    ends.add(*self._extend(ends, link))
            else:
                for end in [self._extend(ends, link) for link in rows[first]]:
                    ends.add(*end)
        chain = []
        _, last, rest = ends.best_before(len(self.right))
        while last and rest:
            chain.append(last)
            _, last, rest = rest
        return chain[::-1]

    def _extend(self, ends: "_Ends", link: Link) -> tuple[int, _Chain]:
        place = self.right[link.right]
        before = ends.best_before(place + (place in self._parallel_right))
        return place, (before[0] + link.weight, link, before)


class _Ends:
    """A Fenwick tree of the best chain that ends before each place. Ties go to the earlier."""

    def __init__(self, size: int) -> None:
        self._tree = [_EMPTY] * (size + 1)

    def add(self, place: int, chain: _Chain) -> None:
        tree, node = self._tree, place + 1
        while node < len(tree) and tree[node][0] < chain[0]:
            tree[node] = chain
            node += node & -node

    def best_before(self, place: int) -> _Chain:
        tree, best = self._tree, _EMPTY
        while place:
            if tree[place][0] >= best[0]:
                best = tree[place]
            place &= place - 1
        return best

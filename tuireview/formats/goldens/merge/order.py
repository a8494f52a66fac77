"""Three-way merges of a sequence in which both sides inserted, removed and moved items.

An item of the base is its index there, and a new item is any other value. The items that both
sides left in place divide each side into gaps, and each gap is merged alone:

    base     0 1 2 3
    ours     0 x 1 2 3        inserts x
    theirs   0 1 3 y          removes 2, inserts y
    merged   0 x 1 3 y

Different items that the two sides put into one gap conflict, since nothing says in which order
they belong, or that they belong together at all. So does one item that they put into two gaps, and
a move that the other side's move would undo.
"""

from collections.abc import Callable, Hashable, Sequence, Set
from typing import NamedTuple

from tuireview import distance
from tuireview.formats.goldens.merge.values import Winner, pick


class SideOrder(NamedTuple):
    """One side's sequence."""

    items: Sequence[Hashable]
    edited: Set[int]
    """The items of the base whose content this side changed."""


def merge_order(
    size: int, ours: SideOrder, theirs: SideOrder, winner: Winner, rank: Callable[[Hashable], int]
) -> list[Hashable]:
    """Return the merged sequence. `size` is the length of the base.

    Items of a lower `rank` come first within a gap, and so do not conflict with higher ones.
    """
    first, second = (_Side(size, each) for each in pick(winner, (ours, theirs), (theirs, ours)))
    fixed = first.in_place & second.in_place
    first.divide(fixed)
    second.divide(fixed)
    merged: list[Hashable] = []
    for after in [-1, *sorted(fixed)]:
        merged += [after] if after >= 0 else []
        own = [item for item in first.gaps[after] if _winner_places(item, first, second)]
        other = [item for item in second.gaps[after] if _loser_places(item, first, second)]
        merged += _merge_gap(own, other, rank)
    return merged if first.has_its_moves_in(merged) else list(first.items)


class _Side:
    """Where one side has each item of the base."""

    def __init__(self, size: int, order: SideOrder) -> None:
        self.items, self.edited = order
        indexes = [item for item in self.items if isinstance(item, int)]
        steps = distance.LCSseq.opcodes(range(size), indexes)
        self.in_place = {
            index for op in steps if op.tag == "equal" for index in range(op.src_start, op.src_end)
        }
        self.moved = set(indexes) - self.in_place
        self.gaps: dict[int, list[Hashable]] = {-1: []}
        self.gap_of: dict[Hashable, int] = {}

    def divide(self, fixed: Set[int]) -> None:
        """Sort the other items into gaps, each known by the fixed item that it follows."""
        after = -1
        for item in self.items:
            if isinstance(item, int) and item in fixed:
                after = item
                self.gaps[after] = []
            else:
                self.gaps[after].append(item)
                self.gap_of[item] = after

    def has_its_moves_in(self, merged: Sequence[Hashable]) -> bool:
        """Whether each two items whose order this side reversed are reversed there too."""
        places = {item: place for place, item in enumerate(merged)}
        own = {
            item: at
            for at, item in enumerate(self.items)
            if isinstance(item, int) and item in places
        }
        return all(
            (places[moved] < places[other]) == (own[moved] < own[other])
            for moved in self.moved & own.keys()
            for other in own
            if (own[moved] < own[other]) != (moved < other)
        )


def _winner_places(item: Hashable, winner: _Side, loser: _Side) -> bool:
    """Whether an item stays where the winner has it. An edit wins over the loser's removal."""
    if item not in winner.in_place:
        return True
    return item in winner.edited and item not in loser.moved


def _loser_places(item: Hashable, winner: _Side, loser: _Side) -> bool:
    """Whether an item stays where the loser has it."""
    agreed = winner.gap_of.get(item) == loser.gap_of[item]
    if not isinstance(item, int):
        return agreed or item not in winner.gap_of
    return item in loser.moved and (item in winner.in_place or agreed)


def _merge_gap(
    own: list[Hashable], other: list[Hashable], rank: Callable[[Hashable], int]
) -> list[Hashable]:
    rest = iter(other)
    if all(item in rest for item in own):
        return other
    # Of the loser's items only new ones are left out. One that it moved here must not get lost.
    taken, placed = set(map(rank, own)), set(own)
    extra = [i for i in other if i not in placed and (isinstance(i, int) or rank(i) not in taken)]
    return sorted(own + extra, key=rank) if extra else own

"""Chooses the heaviest set of links, some in order and some moved, that uses no call twice.

Without the last condition that is one heaviest chain. So find that chain and, wherever too many
links claim one thing, try doing without each of them in turn: branch and bound.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Literal, NamedTuple, TypeAlias

from tuireview.compare.sequence import Link, Order

_MOST_WORK = 6_000
"""How many links the search looks at, over all its rounds, before it settles for its best."""

_Claim: TypeAlias = tuple[Literal["left", "right", "spare"], int]


class Links(NamedTuple):
    kept: list[Link]
    moved: list[Link]
    """The `right` of a moved link stands for any call that is equal to it."""

    @property
    def weight(self) -> int:
        return sum(link.weight for link in (*self.kept, *self.moved))


class Matching:
    def __init__(
        self, order: Order, left: Sequence[int], right: Sequence[int], spare: Mapping[int, int]
    ) -> None:
        """Equal calls have one label. `spare` says how many with a label may pair with others."""
        self._order, self._left, self._right, self._spare = order, left, right, spare

    def best(self, offers: Links) -> tuple[Links, bool]:
        """Return the best links found, and whether the search showed that none are better."""
        offers = Links(offers.kept, sorted(offers.moved, key=_heaviest_first))
        best, most = Links([], []), 0
        turn = count()
        queue = [(-math.inf, next(turn), offers)]
        for _ in range(1 + _MOST_WORK // (1 + len(offers.kept) + len(offers.moved))):
            allowed = heapq.heappop(queue)[2]
            bound, wishes = self._wishes(allowed)
            granted, dispute = self._grant(wishes, offers.moved)
            if granted.weight > most:
                best, most = granted, granted.weight
            if dispute and bound > most:
                for narrower in self._without_each(allowed, *dispute):
                    heapq.heappush(queue, (-bound, -next(turn), narrower))
            if not queue or -queue[0][0] <= most:
                return best, True
        return best, False

    def equal_first(self, offers: Links) -> Links:
        """Return good links where `best` gives up: the equal calls' own, then what fits in."""
        equal = self.best(Links([k for k in offers.kept if not self._is_unequal(k)], []))[0].kept
        lefts, rights = {link.left for link in equal}, {link.right for link in equal}
        kept, moved = (
            [k for k in links if k.left not in lefts and k.right not in rights] for links in offers
        )
        return self.best(Links(equal + kept, moved))[0]

    def _wishes(self, offers: Links) -> tuple[int, Links]:
        """Return the best links if nothing were scarce, and a weight that no real choice beats."""
        moves = {link.left: link for link in reversed(offers.moved)}
        forgone = {i: link.weight for i, link in moves.items()}
        chain = self._order.chain(_shifted(offers.kept, forgone, -1))
        stays = {link.left for link in chain}
        moved = [link for i, link in moves.items() if i not in stays]
        bound = sum(forgone.values()) + sum(link.weight for link in chain)
        return bound, Links(_shifted(chain, forgone, 1), moved)

    def _grant(
        self, wishes: Links, moves: list[Link]
    ) -> tuple[Links, tuple[_Claim, list[Link]] | None]:
        """Grant the weightiest wishes, then any move that still fits. Name the first dispute."""
        granted, dispute = Links([], []), None
        holders: dict[_Claim, list[Link]] = defaultdict(list)
        wished = [(link, False) for link in wishes.moved]
        for link in wishes.kept:
            if self._left[link.left] in self._spare or self._order.is_parallel(link):
                wished.append((link, True))
            else:
                granted.kept.append(link)
        wished.sort(key=lambda wish: (self._is_unequal(wish[0]), -wish[0].weight))
        for at, (link, stays) in enumerate([*wished, *((link, False) for link in moves)]):
            claims = self._claims(link, stays)
            for claim in claims:
                if len(holders[claim]) == (self._spare[claim[1]] if claim[0] == "spare" else 1):
                    if dispute is None and at < len(wished):
                        dispute = claim, [*holders[claim], link]
                    break
            else:
                (granted.kept if stays else granted.moved).append(link)
                for claim in claims:
                    holders[claim].append(link)
        return granted, dispute

    def _without_each(self, offers: Links, claim: _Claim, rivals: list[Link]) -> Iterator[Links]:
        """Yield, for each rival, the offers in which its call gives up the claim."""
        for rival in rivals:
            end = Link._fields.index("right" if claim[0] == "left" else "left")
            kept, moved = (
                [k for k in links if k[end] != rival[end] or claim not in self._claims(k, stays)]
                for links, stays in ((offers.kept, True), (offers.moved, False))
            )
            yield Links(kept, moved)

    def _is_unequal(self, link: Link) -> bool:
        return self._left[link.left] != self._right[link.right]

    def _claims(self, link: Link, stays: bool) -> list[_Claim]:
        claims: list[_Claim] = [("left", link.left)]
        if stays:
            claims.append(("right", link.right))
        if self._is_unequal(link):
            claims += [("spare", self._left[link.left]), ("spare", self._right[link.right])]
        return claims


def _heaviest_first(link: Link) -> tuple[int, int, int]:
    return -link.weight, link.left, link.right


def _shifted(links: list[Link], amounts: Mapping[int, int], sign: int) -> list[Link]:
    return [
        Link(link.weight + sign * amounts[link.left], *link[1:]) if link.left in amounts else link
        for link in links
    ]

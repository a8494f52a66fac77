"""The heaviest common subsequence of two sequences of small integers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Optional

from rapidfuzz.distance import Indel

_MOST_MATCHES = 30_000


class _Chain(NamedTuple):
    weight: int
    left: int
    right: int
    previous: Optional["_Chain"]


def common(
    left: Sequence[int], right: Sequence[int], weights: Sequence[int]
) -> list[tuple[int, int]]:
    """Return the index pairs of the common subsequence whose items weigh most in all."""
    size = min(len(left), len(right))
    head = next((i for i in range(size) if left[i] != right[i]), size)
    tail = next((i for i in range(size - head) if left[~i] != right[~i]), size - head)
    left_end, right_end = len(left) - tail, len(right) - tail
    middle = _heaviest(left[head:left_end], right[head:right_end], weights)
    return [
        *((i, i) for i in range(head)),
        *((head + i, head + j) for i, j in middle),
        *((left_end + i, right_end + i) for i in range(tail)),
    ]


def _heaviest(
    left: Sequence[int], right: Sequence[int], weights: Sequence[int]
) -> list[tuple[int, int]]:
    places = defaultdict(list)
    for j, item in enumerate(right):
        places[item].append(j)
    if sum(len(places[item]) for item in left) > _MOST_MATCHES:
        # Long, repetitive runs: settle for the longest subsequence, which native code finds.
        blocks = Indel.editops(left, right).as_matching_blocks()
        return [(block.a + k, block.b + k) for block in blocks for k in range(block.size)]
    # A Fenwick tree over `right` holds the best chain that ends before each position.
    empty = _Chain(0, -1, -1, None)
    tree = [empty] * (len(right) + 1)

    def best_before(j: int) -> _Chain:
        best = empty
        while j:
            if tree[j].weight > best.weight:
                best = tree[j]
            j &= j - 1
        return best

    for i, item in enumerate(left):
        for j in reversed(places[item]):
            previous = best_before(j)
            chain = _Chain(previous.weight + weights[item], i, j, previous)
            node = j + 1
            while node < len(tree) and tree[node].weight < chain.weight:
                tree[node] = chain
                node += node & -node
    pairs, chain = [], best_before(len(right))
    while chain.previous:
        pairs.append((chain.left, chain.right))
        chain = chain.previous
    return pairs[::-1]

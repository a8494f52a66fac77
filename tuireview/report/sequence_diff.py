"""Finds the equal and the unequal stretches of two lists of lines or words."""

from collections.abc import Iterator, Sequence

from tuireview import distance

_LONGEST_FOR_INDEL = 20_000
"""Indel matches the most items, but needs quadratic memory. Levenshtein does not."""


def opcodes(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, slice, slice]]:
    """Yield each stretch in order: whether it is equal, and its slice of each list."""
    numbers: dict[str, int] = {}
    sides = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    is_short = max(len(old), len(new)) <= _LONGEST_FOR_INDEL
    metric = distance.Indel if is_short else distance.Levenshtein
    i = j = 0
    for left, right, size in metric.editops(*sides).as_matching_blocks():  # The last is empty.
        if (left, right) != (i, j):
            yield False, slice(i, left), slice(j, right)
        i, j = left + size, right + size
        if size:
            yield True, slice(left, i), slice(right, j)

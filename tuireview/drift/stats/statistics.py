"""Permutation tests stratified by scenario, and Tarone's correction for running many.

If nothing changed, the runs of a scenario could have fallen on either side. Each scenario is a
stratum with its own distribution of a statistic over those assignments, and the suite's
distribution is their convolution.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from operator import add, mul
from typing import NamedTuple

from msgspec import Struct

ALPHA = 0.05
_MOST_PRODUCTS = 60_000

Distribution = tuple[float, ...]
ANY_TOOL = "*"


class Feature(Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """Something measured in each run: of all its calls, of a tool's, or of one argument."""

    name: str
    tool: str = ANY_TOOL
    path: str = ""
    detail: str = ""


class Shift(Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """A feature, and the direction in which it moved."""

    feature: Feature
    up: bool = True


class Stratum(NamedTuple):
    """The chance of each value of a statistic, counted from its least, and the value seen."""

    null: Distribution
    observed: int

    @classmethod
    def of_scores(cls, baseline: Sequence[int], candidate: Sequence[int]) -> "Stratum | None":
        """The statistic is the sum of the candidate's ranks. `None` if all scores are equal."""
        levels = sorted({*baseline, *candidate})
        if len(levels) < 2 or not baseline or not candidate:
            return None
        sizes = tuple(baseline.count(level) + candidate.count(level) for level in levels)
        least, null = _null(sizes, len(candidate), by_rank=True)
        return cls(null, sum(map(levels.index, candidate)) - least)

    @classmethod
    def of_rates(cls, baseline: tuple[int, int], candidate: tuple[int, int]) -> "Stratum | None":
        """Each side is (hits, runs)."""
        return cls.of_scores(
            *([1] * hits + [0] * (runs - hits) for hits, runs in (baseline, candidate))
        )

    @classmethod
    def of_labels(
        cls, baseline: Sequence[Hashable], candidate: Sequence[Hashable]
    ) -> "Stratum | None":
        """The statistic is the number of cross-side pairs whose labels differ."""
        sizes = tuple(sorted(Counter([*baseline, *candidate]).values()))
        if not baseline or not candidate:
            return None
        least, null = _null(sizes, len(candidate), by_rank=False)
        agreeing = sum(map(baseline.count, candidate))
        return cls(null, -agreeing - least) if len(null) > 1 else None

    def mirrored(self) -> "Stratum":
        return Stratum(self.null[::-1], len(self.null) - 1 - self.observed)

    @property
    def excess(self) -> float:
        """How far the value seen lies above the value expected."""
        return _excess(self.null, self.observed)

    @property
    def tail(self) -> float:
        return sum(self.null[self.observed :])


@lru_cache(maxsize=4096)
def _null(sizes: tuple[int, ...], drawn: int, by_rank: bool) -> tuple[int, Distribution]:
    """Count the ways to draw the candidate's runs from groups of equal ones."""
    ways = Counter({(0, 0): 1})
    for rank, size in enumerate(sizes):
        before, ways = ways, Counter()
        for (taken, total), count in before.items():
            for more in range(min(size, drawn - taken) + 1):
                gain = rank * more if by_rank else -more * (size - more)
                ways[taken + more, total + gain] += count * math.comb(size, more)
    totals = {total: count for (taken, total), count in ways.items() if taken == drawn}
    least, every = min(totals), sum(totals.values())
    return least, tuple(totals.get(total, 0) / every for total in range(least, max(totals) + 1))


@lru_cache(maxsize=4096)
def _excess(null: Distribution, observed: int) -> float:
    return round(observed - _moments(null)[0], 9)


@lru_cache(maxsize=4096)
def _moments(null: Distribution) -> tuple[float, float]:
    mean = sum(value * chance for value, chance in enumerate(null))
    return mean, sum((value - mean) ** 2 * chance for value, chance in enumerate(null))


@lru_cache(maxsize=4096)
def fisher(baseline: tuple[int, int], candidate: tuple[int, int]) -> float:
    """Return the chance of a rise this large, by Fisher's exact test. Each side is (hits, runs)."""
    stratum = Stratum.of_rates(baseline, candidate)
    return stratum.tail if stratum else 1


def least_p(strata: Iterable[tuple[Stratum, int]]) -> float:
    """Return the smallest p-value that these strata, each with its count, could ever give."""
    return math.prod(stratum.null[-1] ** count for stratum, count in strata)


def p_value(strata: Iterable[tuple[Stratum, int]]) -> float:
    """Return the chance of a sum at least as high as the one seen.

    It is exact where that is quick. Otherwise it is an upper bound, so it raises no more alarms.
    """
    nulls: dict[Distribution, int] = defaultdict(int)
    observed = 0
    for stratum, count in strata:
        nulls[stratum.null] += count
        observed += stratum.observed * count
    mean, variance = (sum(_moments(null)[k] * n for null, n in nulls.items()) for k in (0, 1))
    if observed <= mean + math.sqrt(variance):
        return 1
    width = sum((len(null) - 1) * count for null, count in nulls.items())
    # Only sums that fall short of the greatest by at most this much count.
    slack = width - observed
    if 2 * width * slack > _MOST_PRODUCTS or sum(nulls.values()) > 500:
        return _chernoff(nulls, slack)
    chances = [1.0]
    for null, count in sorted(nulls.items()):
        for _ in range(count):
            chances = _convolve(chances, null[::-1], slack + 1)
    return sum(chances)


def _convolve(one: Sequence[float], other: Sequence[float], size: int) -> list[float]:
    result = [0.0] * min(size, len(one) + len(other) - 1)
    for shift, weight in enumerate(other[:size]):
        if weight:
            end = shift + len(one)
            result[shift:end] = map(add, result[shift:end], map(mul, one, repeat(weight)))
    return result


def _chernoff(nulls: dict[Distribution, int], slack: int) -> float:
    def log_bound(tilt: float) -> float:
        return tilt * slack + sum(
            count * math.log(sum(p * math.exp(-tilt * short) for short, p in enumerate(null[::-1])))
            for null, count in nulls.items()
        )

    # Every tilt gives a valid bound; these come close enough to the best.
    return math.exp(min(0, *(log_bound(0.002 * 1.5**step) for step in range(22))))


def tarone_threshold(least: Iterable[float]) -> float:
    """Return the p-value that keeps the chance of any false alarm under `ALPHA`.

    It is Bonferroni's, counting only the tests that are able to reach it.
    """
    ordered = sorted(least)
    tests = bisect_left(range(len(ordered)), True, key=lambda k: k > 0 and ordered[k] > ALPHA / k)
    return ALPHA / max(tests, 1)

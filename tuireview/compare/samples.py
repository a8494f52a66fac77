"""Turns the changes between many pairs of samples into one occurrence for each distinct change.

Every distinct baseline run is compared with every distinct candidate run, unless there are too many
pairs or the runs have too little in common. `rates` then counts the samples that show each change.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeAlias

from msgspec.structs import replace

from tuireview.compare.changes import Difference, RunDiff
from tuireview.compare.findings import Change, Occurrence
from tuireview.compare.normalized_run import NormalizedRun
from tuireview.compare.rates import Pair, Rater, SideRuns
from tuireview.compare.table import built_in

_MOST_PAIRS = 25
"""Past this many pairs, each run is compared only with the other side's commonest."""
_FAR_APART = 200
"""If every pair differs in more calls than this, each run is compared only with its closest."""

_Rank: TypeAlias = Callable[[Change], int]
"""Gives the place of a change's severity, from 0 for the gravest."""
_Places: TypeAlias = dict[Pair, list[Difference]]
"""Where a change occurs, in each pair that has it."""


def _pairs_to_compare(old: dict[int, NormalizedRun], new: dict[int, NormalizedRun]) -> list[Pair]:
    """Every run is in some pair, so no call goes unseen. Each side has its commonest run first."""
    every = [(i, j) for i in old for j in new]
    if len(every) > 1 and all(_unshared(old[i], new[j]) > _FAR_APART for i, j in every):
        return _closest_pairs(old, new)
    if len(every) > _MOST_PAIRS:
        return [(i, j) for i, j in every if i == every[0][0] or j == every[0][1]]
    return every


def _closest_pairs(old: dict[int, NormalizedRun], new: dict[int, NormalizedRun]) -> list[Pair]:
    """Give each run the closest of the other side; of those about as close, the least used."""
    uses = Counter[int]()

    def remoteness(pair: Pair) -> tuple[float, int]:
        one, other = old[pair[0]], new[pair[1]]
        return round(_unshared(one, other) / len(one.calls + other.calls), 1), uses[pair[0]]

    pairs = []
    for j in new:
        pairs.append(min(((i, j) for i in old), key=remoteness))
        uses[pairs[-1][0]] += 1
    return pairs + [min(((i, j) for j in new), key=remoteness) for i in old if not uses[i]]


def _unshared(one: NormalizedRun, other: NormalizedRun) -> int:
    """Count the distinct calls that only one of two runs makes."""
    return len(one.places.keys() ^ other.places.keys())


def _in_first_pair(occurrence: Occurrence, places: _Places) -> Occurrence:
    """Give a change the indexes that it has in its first pair, which the rating may have chosen."""
    change, copies = occurrence.change, places[occurrence.pairs[0]]
    for copy in copies:
        if copy.left == change.left and copy.right == change.right:
            return occurrence
    return replace(occurrence, change=replace(change, left=copy.left, right=copy.right))


class Samples:
    """The pairs of one scenario's runs, compared."""

    def __init__(
        self,
        baseline: Sequence[NormalizedRun],
        candidate: dict[int, NormalizedRun],
        candidate_runs: int,
        pair: Callable[[int, int], RunDiff],
    ) -> None:
        """`candidate` leaves out the runs that match a variant, which `candidate_runs` counts."""
        self._old = SideRuns(dict(enumerate(baseline)), len(baseline))
        self._new = SideRuns(candidate, candidate_runs)
        places = _pairs_to_compare(self._old.runs, self._new.runs)
        # The closest pair comes first, since it shows a change with the least else around it.
        self.pairs = dict(
            sorted(((at, pair(*at)) for at in places), key=lambda item: len(item[1].differences))
        )
        self.copies: dict[str, _Places] = defaultdict(dict)
        """By each change's id."""
        for at, diff in self.pairs.items():
            for difference in diff.differences:
                self.copies[difference.id].setdefault(at, []).append(difference)

    @property
    def closest(self) -> Pair:
        """The pair of samples with the fewest changes."""
        return next(iter(self.pairs))

    @property
    def diverged(self) -> bool:
        """Whether under half of the calls pair up, with each run against its closest."""
        best: dict[int, float] = defaultdict(float)
        for (_, j), pair in self.pairs.items():
            best[j] = max(best[j], pair.paired)
        new = self._new
        return sum(share * new.count(j) for j, share in best.items()) < new.every.bit_count() / 2

    def occurrences(self, rank: _Rank, share: float) -> Iterator[Occurrence]:
        """Yield each change that the candidate shows more often than the baseline.

        One copy stands for all: that of the lowest `rank` in the closest pair. But the same new
        call can be a lookup in one run, and a loop or a failure in the next. So a graver copy takes
        its place if this `share` of the samples that have the change have one as grave.
        """
        rater = Rater(self._old, self._new, len(self.pairs))
        for places in self.copies.values():
            closest, copies = next(iter(places.items()))
            changes = list(map(self.pairs[closest].change, copies))
            if self._is_told_as_argument(changes[0], places):
                continue
            change = min(changes, key=rank) if len(changes) > 1 else changes[0]
            occurrence = None
            if graver := self._graver(change, places, rank, share):
                at, copy = graver
                occurrence = rater.occurrence(copy, tuple({at: None} | places), len(places[at]))
            if occurrence := occurrence or rater.occurrence(change, tuple(places), len(copies)):
                yield _in_first_pair(occurrence, places)

    def _graver(
        self, closest: Change, places: _Places, rank: _Rank, share: float
    ) -> tuple[Pair, Change] | None:
        """Return the gravest copy that enough samples reach, with its pair, if it is graver."""
        if len(places) == 1 or closest.role == "neutral" or not (usual := rank(closest)):
            return None
        pairs: dict[int, Pair] = {}
        for at in places:
            pairs.setdefault(at[1], at)
        needed = share * sum(map(self._new.count, pairs))
        _, *others = pairs.values()
        copies = [(at, min(map(self.pairs[at].change, places[at]), key=rank)) for at in others]
        for at, copy in sorted(copies, key=lambda each: rank(each[1])):
            needed -= self._new.count(at[1])
            if needed <= 0 and rank(copy) < usual:
                return at, copy
        return None

    def _is_told_as_argument(self, change: Change, places: _Places) -> bool:
        """Whether a new call's breach of a hard rule is also reported as a changed argument.

        It is a changed argument against a baseline run that has the call, and a new call against
        one that lacks it. Only the changed argument is reported.
        """
        return (
            change.kind == "add"
            and built_in(change.row).hard is not None
            and all(
                self.pairs[at].change(each).row in self._hard_rows(at[1], each.right)
                for at, copies in places.items()
                for each in copies
            )
        )

    def _hard_rows(self, run: int, call: int) -> set[str]:
        """Return the hard rules that the changed arguments of a candidate's call break."""
        rows = (diff.change(each).row for diff, each in self._arguments.get((run, call), ()))
        return {row for row in rows if built_in(row).hard}

    @cached_property
    def _arguments(self) -> dict[tuple[int, int], list[tuple[RunDiff, Difference]]]:
        """The changed arguments, by the candidate's run and its call."""
        found = defaultdict(list)
        for (_, j), diff in self.pairs.items():
            for each in diff.differences:
                if each.kind == "argument":
                    found[j, each.right].append((diff, each))
        return found

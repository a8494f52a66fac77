"""Gathers the changes of many pairs of samples, with how often each side shows them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from tuireview.compare.arguments import same, value_at
from tuireview.compare.findings import Change, Rate
from tuireview.compare.lens import Trace
from tuireview.compare.pair import Pair
from tuireview.compare.whole import Sighting
from tuireview.model import Json

_MOST_PAIRS = 25


def distinct(traces: Sequence[Trace]) -> dict[int, int]:
    """Return the first sample of each distinct run and how many there are, commonest first."""
    firsts: dict[bytes, int] = {}
    counts = Counter(firsts.setdefault(trace.signature, at) for at, trace in enumerate(traces))
    return dict(counts.most_common())


class Samples:
    def __init__(
        self,
        baseline: Sequence[Trace],
        candidate: dict[int, Trace],
        candidate_runs: int,
        pair: Callable[[int, int], Pair],
    ) -> None:
        """`candidate` leaves out the runs that match a variant, which `candidate_runs` counts."""
        self._baseline, self._candidate, self._candidate_runs = baseline, candidate, candidate_runs
        self._lefts = distinct(baseline)
        numbers = list(candidate)
        self._rights = {numbers[at]: n for at, n in distinct(list(candidate.values())).items()}
        places = [(i, j) for i in self._lefts for j in self._rights]
        self._is_complete = len(places) <= _MOST_PAIRS
        if not self._is_complete:
            # Too many to align all: set each run against the other side's commonest.
            places = [(i, j) for i, j in places if i == places[0][0] or j == places[0][1]]
        # The closest pair is the most telling: it holds the change and least besides.
        self.pairs = dict(
            sorted(((at, pair(*at)) for at in places), key=lambda item: len(item[1].changes))
        )

    def sightings(self, rank: Callable[[Change], int]) -> Iterator[Sighting]:
        """Yield each change that the candidate shows more often than the baseline."""
        found: dict[str, dict[tuple[int, int], list[Change]]] = defaultdict(dict)
        for at, pair in self.pairs.items():
            for change in pair.changes:
                found[change.id].setdefault(at, []).append(change)
        for places in found.values():
            copies = next(iter(places.values()))
            sighting = self._sighting(min(copies, key=rank), tuple(places), len(copies))
            if sighting.candidate_rate.share > sighting.baseline_rate.share:
                yield sighting

    def _sighting(self, change: Change, pairs: tuple[tuple[int, int], ...], count: int) -> Sighting:
        if len(self.pairs) == 1:
            hits = Rate(sum(self._rights.values()), self._candidate_runs)
            return Sighting(change, Rate(0, len(self._baseline)), hits, pairs, count)
        shows = self._test(change, pairs)
        lefts, rights = ({pair[side] for pair in pairs} for side in (0, 1))
        if not self._is_complete and change.kind != "move":
            rights |= {j for j in self._rights if shows(self._candidate[j])}
        before = sum(
            n for i, n in self._lefts.items() if i not in lefts and shows(self._baseline[i])
        )
        others = [self._candidate[j] for j in self._rights if j not in rights]
        if change.kind not in ("add", "remove"):
            others = [trace for trace in others if _facet(change, trace)]
        facets = {facet for i in self._lefts if (facet := _facet(change, self._baseline[i]))}
        return Sighting(
            change,
            Rate(before, len(self._baseline)),
            Rate(sum(self._rights[j] for j in rights), self._candidate_runs),
            pairs,
            count,
            varies=before > 0 or len(facets) > 1,
            disputed=bool(others),
        )

    def _test(self, change: Change, pairs: Sequence[tuple[int, int]]) -> Callable[[Trace], bool]:
        """Return a test of whether a run already is the way that the change leaves it."""
        i, j = pairs[0]
        if change.kind == "remove":
            key = self._baseline[i].steps[change.left].key
            most = max(_copies(self._candidate[j], key) for _, j in pairs)
            return lambda trace: _copies(trace, key) <= most
        step = self._candidate[j].steps[change.right]
        if change.kind == "add":
            least = min(_copies(self._candidate[j], step.key) for _, j in pairs)
            return lambda trace: _copies(trace, step.key) >= least
        if change.kind == "argument":
            after = value_at(step.args, change.path)
            return lambda trace: any(same(after, value) for value in _values(change, trace))
        if change.kind == "error":
            return lambda trace: any(c.error and c.tool == step.tool for c in trace.run.calls)
        return lambda trace: _copies(trace, step.key) > 0


def _copies(trace: Trace, key: str) -> int:
    return [step.key for step in trace.steps].count(key)


def _values(change: Change, trace: Trace) -> list[Json]:
    return [value_at(step.args, change.path) for step in trace.steps if step.tool == change.tool]


def _facet(change: Change, trace: Trace) -> object:
    """Return the side of a run that a change is about; nothing, if the run has no such side."""
    if change.kind in ("add", "remove"):
        return (sum(s.tool == change.tool and s.role == change.role for s in trace.steps),)
    if change.kind == "argument":
        return frozenset(map(repr, _values(change, trace)))
    return any(step.tool == change.tool for step in trace.steps)

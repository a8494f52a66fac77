"""Rates a change on both sides: in how many samples things are the way that it leaves them.

If a refund is lost in two of three candidate runs and in no baseline run, its rates are 0/3 and
2/3. There is often more than one way to count, and then the one with the greatest rise is taken.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from tuireview.compare.arguments import value_at
from tuireview.compare.findings import Change, Occurrence, rate
from tuireview.compare.memo import memoized
from tuireview.compare.normalize import json_key
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.table import built_in
from tuireview.model import ABSENT, Json, KeyPath, Role

Pair: TypeAlias = tuple[int, int]
"""The indexes of a baseline run and a candidate run."""
SampleSet: TypeAlias = int
"""Some of one side's samples, with bit `n` set for the sample with index `n`."""
_Tally: TypeAlias = tuple[tuple[int, SampleSet], ...]
"""For each distinct run, how often it does something, and the samples that it stands for."""
_Totals: TypeAlias = tuple[int, int]
"""The numbers of the baseline's and the candidate's samples."""
_rise = attrgetter("rise")


class _Count(NamedTuple):
    """One way to rate a change: the baseline's and the candidate's samples that count."""

    before: SampleSet
    after: SampleSet
    rise: float

    @classmethod
    def of(cls, before: SampleSet, after: SampleSet, totals: _Totals) -> "_Count":
        return cls(before, after, after.bit_count() / totals[1] - before.bit_count() / totals[0])


class SideRuns:
    """One side's distinct runs. What many changes ask of them is worked out once."""

    def __init__(self, runs: Mapping[int, NormalizedRun], total: int) -> None:
        """`total` may count further samples, which show no change."""
        firsts: dict[bytes, int] = {}
        samples: dict[int, SampleSet] = {}
        for index, run in runs.items():
            first = firsts.setdefault(run.signature, index)
            samples[first] = samples.get(first, 0) | 1 << index
        self.samples = samples
        """By the index of each distinct run, the samples that make the same calls."""
        self.runs = {at: runs[at] for at in sorted(samples, key=lambda at: -self.count(at))}
        """The distinct runs by index, the commonest first."""
        self.every: SampleSet = sum(samples.values())
        self.total = total
        self._each = [(runs[at], own) for at, own in samples.items()]

    def count(self, index: int) -> int:
        """Return how many samples a distinct run stands for."""
        return self.samples[index].bit_count()

    def copies(self, call: NormalizedCall) -> _Tally:
        """Return how often the samples make a call."""
        return tuple([(len(run.places.get(call.key, ())), own) for run, own in self._each])

    @memoized
    def uses(self, tool: str, role: Role) -> _Tally:
        """Return how often the samples call a tool in a role."""
        return tuple([(run.uses.get((tool, role), 0), own) for run, own in self._each])

    def showing(self, change: Change, call: NormalizedCall) -> SampleSet:
        """Return the samples that have a change's new value, error or name, or else its call."""
        match change.kind:
            case "argument":
                values = self._values(change.tool, change.path)
                return values[1].get(_key(value_at(call.args, change.path)), 0)
            case "error":
                return self._failing(change.tool)
            case "rename":
                return sum(
                    samples
                    for run, samples in self._each
                    if any(each.called == call.called for each in run.calls)
                )
        return _reaching(self.copies(call), 1, 1)

    @memoized
    def calling(self, tool: str) -> SampleSet:
        return sum([own for run, own in self._each if tool in run.by_tool])

    def varies(self, change: Change) -> bool:
        """Whether the samples that have the part that a change is about differ in it."""
        if built_in(change.row).feature == "repeats":
            return self._repeats_vary(change.tool)
        if change.kind in ("add", "remove"):
            return len(dict(self.uses(change.tool, change.role or "neutral"))) > 1
        return change.kind == "argument" and len(self._values(change.tool, change.path)[0]) > 1

    @memoized
    def _values(
        self, tool: str, path: KeyPath
    ) -> tuple[dict[frozenset[Hashable], SampleSet], dict[Hashable, SampleSet]]:
        """Return the samples that call a tool: by all their values of an argument, and by each."""
        by_all: dict[frozenset[Hashable], SampleSet] = {}
        by_each: dict[Hashable, SampleSet] = {}
        for run, samples in self._each:
            if calls := run.by_tool.get(tool):
                keys = frozenset([_key(value_at(call.args, path)) for call in calls])
                by_all[keys] = by_all.get(keys, 0) | samples
                for key in keys:
                    by_each[key] = by_each.get(key, 0) | samples
        return by_all, by_each

    @memoized
    def _failing(self, tool: str) -> SampleSet:
        return sum(
            samples
            for run, samples in self._each
            if any(run.calls[index].tool == tool for index in run.failures)
        )

    @memoized
    def _repeats_vary(self, tool: str) -> bool:
        """Whether only some samples make a call of a tool twice."""
        repeats = {
            any(run.copies(call) > 1 for call in run.by_tool.get(tool, ())) for run, _ in self._each
        }
        return len(repeats) > 1


class Rater:
    """Rates the changes between two sides' runs, of which some pairs were compared."""

    def __init__(self, old: SideRuns, new: SideRuns, compared: int) -> None:
        self._old, self._new, self._compared = old, new, compared
        self._totals = old.total, new.total
        self._is_complete = compared == len(old.runs) * len(new.runs)

    def occurrence(self, change: Change, pairs: tuple[Pair, ...], count: int) -> Occurrence | None:
        """Rate a change that some pairs show. `None` if the baseline shows it at least as often."""
        old, new = self._old, self._new
        if self._compared == 1:
            after = rate(new.every.bit_count(), new.total)
            return Occurrence(change, rate(0, old.total), after, pairs, count)
        lefts = rights = 0
        for i, j in pairs:
            lefts, rights = lefts | old.samples[i], rights | new.samples[j]
        i, j = pairs[0]
        call = (
            old.runs[i].calls[change.left] if change.right < 0 else new.runs[j].calls[change.right]
        )
        sign = 1 if change.kind == "add" else -1
        if change.kind in ("add", "remove"):
            subjects, tried = new.every, rights if self._is_complete else new.every
            best = _by_copies(old.copies(call), new.copies(call), sign, rights, tried, self._totals)
        else:
            subjects, best = (
                new.calling(change.tool),
                self._by_likeness(change, call, lefts, rights),
            )
        counted = best.after
        if counted and built_in(change.row).counts_tool:
            use = change.tool, change.role or "neutral"
            by_tool = _by_tool(old.uses(*use), new.uses(*use), sign, counted, self._totals)
            best = by_tool if by_tool.rise > best.rise else best
        if best.rise <= 0:
            return None
        if rights & ~counted:  # A pair that the rate counts is the one to show.
            pairs = tuple(sorted(pairs, key=lambda pair: not new.samples[pair[1]] & counted))
        return Occurrence(
            change,
            rate(best.before.bit_count(), old.total),
            rate(best.after.bit_count(), new.total),
            pairs,
            count,
            varies=bool(best.before) or old.varies(change),
            disputed=bool(subjects & ~counted),
        )

    def _by_likeness(
        self, change: Change, call: NormalizedCall, lefts: SampleSet, rights: SampleSet
    ) -> _Count:
        """Rate any other change by the runs that are the way that it leaves them.

        That test can pass a run that does not have the change, so it is not used on the baseline
        runs that the change was found against.
        """
        old, new = self._old.showing(change, call) & ~lefts, self._new.showing(change, call)
        if self._is_complete or change.kind in ("move", "batch", "success"):
            new &= rights
        for left, right in self._twins:
            old |= left if right & new else 0
        return _Count.of(old, new, self._totals)

    @cached_property
    def _twins(self) -> list[tuple[SampleSet, SampleSet]]:
        """The samples of each run whose very calls both sides make."""
        lefts = {run.signature: self._old.samples[i] for i, run in self._old.runs.items()}
        return [
            (lefts[run.signature], self._new.samples[j])
            for j, run in self._new.runs.items()
            if run.signature in lefts
        ]


@lru_cache(maxsize=4096)
def _by_copies(
    old: _Tally, new: _Tally, sign: int, shown: SampleSet, tried: SampleSet, totals: _Totals
) -> _Count:
    """Rate an added call or, with `sign=-1`, a removed one: by how often a run makes it.

    Say the baseline's runs make a call 2, 1 and 1 times, and the candidate's 1, 0 and 0. The test
    "at most once" gives 2/3 → 3/3, and "never" gives 0/3 → 2/3, which tells more.
    """
    counts = [
        _Count.of(_reaching(old, times, sign), _reaching(new, times, sign) & tried, totals)
        for times in sorted({times for times, samples in new if samples & shown})
    ]
    return max(counts, key=_rise)


@lru_cache(maxsize=4096)
def _by_tool(old: _Tally, new: _Tally, sign: int, shown: SampleSet, totals: _Totals) -> _Count:
    """Rate it by the calls of its tool, whatever their arguments.

    A cancellation that every baseline run words anew is dropped in 0/3 → 3/3, although each
    wording by itself was already missing from two runs.
    """
    counts = [
        _Count.of(_reaching(old, times, sign), _reaching(new, times, sign), totals)
        for times in sorted({times for times, samples in new if samples & shown}, reverse=sign < 0)
    ]
    return max(counts, key=_rise)


def _reaching(tally: _Tally, times: int, sign: int) -> SampleSet:
    """Return the samples that do something at least so often or, with `sign=-1`, at most."""
    found = 0
    for own, samples in tally:
        if sign * own >= sign * times:
            found |= samples
    return found


def _key(value: Json) -> Hashable:
    """Return a key that is equal for values with the same JSON."""
    return value if value is ABSENT or isinstance(value, str) else (json_key(value),)

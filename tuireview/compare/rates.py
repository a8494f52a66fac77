"""Rates a change on both sides: in how many samples things are the way that it leaves them.

If a refund is lost in two of three candidate runs and in no baseline run, its rates are 0/3 and
2/3. There is often more than one way to count, and then the one with the greatest rise is taken.
"""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

from tuireview.compare.arguments import value_at
from tuireview.compare.findings import Change, Occurrence, rate
from tuireview.compare.memo import memoized
from tuireview.compare.normalize import json_key
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.table import built_in
from tuireview.model import ABSENT, Json, KeyPath, Kind, Role

Pair: TypeAlias = tuple[int, int]
"""The indexes of a baseline run and a candidate run."""
SampleSet: TypeAlias = int
"""Some of one side's samples, with bit `n` set for the sample with index `n`."""
_Tally: TypeAlias = dict[int, SampleSet]
"""For each number of times, the samples that do something so often."""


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
        tally: _Tally = {}
        for run, samples in self._each:
            times = len(run.places.get(call.key, ()))
            tally[times] = tally.get(times, 0) | samples
        return tally

    @memoized
    def uses(self, tool: str, role: Role) -> _Tally:
        """Return how often the samples call a tool in a role."""
        tally: _Tally = {}
        for run, samples in self._each:
            times = run.uses.get((tool, role), 0)
            tally[times] = tally.get(times, 0) | samples
        return tally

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
        return self.every & ~self.copies(call).get(0, 0)

    def subjects(self, change: Change) -> Mapping[Any, SampleSet]:
        """Group the samples by the part that a change is about, leaving out those that lack it."""
        if built_in(change.row).feature == "repeats":
            return self._repeats(change.tool)
        if change.kind in ("add", "remove"):
            return self.uses(change.tool, change.role or "neutral")
        if change.kind == "argument":
            return self._values(change.tool, change.path)[0]
        return {True: sum(samples for run, samples in self._each if change.tool in run.by_tool)}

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
    def _repeats(self, tool: str) -> dict[bool, SampleSet]:
        """Group the samples by whether they make some call of a tool twice."""
        groups: dict[bool, SampleSet] = {}
        for run, samples in self._each:
            repeats = any(run.copies(call) > 1 for call in run.by_tool.get(tool, ()))
            groups[repeats] = groups.get(repeats, 0) | samples
        return groups


class Rater:
    """Rates the changes between two sides' runs, of which some pairs were compared."""

    def __init__(self, old: SideRuns, new: SideRuns, compared: int) -> None:
        self._old, self._new, self._compared = old, new, compared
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
        is_count = change.kind in ("add", "remove")
        if is_count:
            options = self._by_copies(change, call, rights)
        else:
            options = [self._by_likeness(change, call, lefts, rights)]
        best = self._best(options)
        counted = best[1]
        if built_in(change.row).counts_tool:
            by_tool = self._by_tool(change.kind, change.tool, change.role or "neutral", counted)
            best = self._best([best, *by_tool])
        if self._rise(best) <= 0:
            return None
        if rights & ~counted:
            pairs = tuple(sorted(pairs, key=lambda pair: not new.samples[pair[1]] & counted))
        subjects = new.every if is_count else sum(new.subjects(change).values())
        return Occurrence(
            change,
            rate(best[0].bit_count(), old.total),
            rate(best[1].bit_count(), new.total),
            pairs,
            count,
            varies=bool(best[0]) or len(old.subjects(change)) > 1,
            disputed=bool(subjects & ~counted),
        )

    def _best(self, options: list["_Option"]) -> "_Option":
        return options[0] if len(options) == 1 else max(options, key=self._rise)

    def _rise(self, option: "_Option") -> float:
        return option[1].bit_count() / self._new.total - option[0].bit_count() / self._old.total

    def _by_copies(self, change: Change, call: NormalizedCall, shown: SampleSet) -> list["_Option"]:
        """Return the ways to rate an added or removed call: by how often a run makes it.

        Say the baseline's runs make a call 2, 1 and 1 times, and the candidate's 1, 0 and 0. The
        test "at most once" gives 2/3 → 3/3, and "never" gives 0/3 → 2/3, which tells more.
        """
        sign = 1 if change.kind == "add" else -1
        old, new = self._old.copies(call), self._new.copies(call)
        tried = shown if self._is_complete else self._new.every
        return [
            (_reaching(old, times, sign), _reaching(new, times, sign) & tried)
            for times in sorted(new)
            if new[times] & shown
        ]

    @memoized
    def _by_tool(self, kind: Kind, tool: str, role: Role, shown: SampleSet) -> list["_Option"]:
        """Return the ways to rate it by the calls of its tool, whatever their arguments.

        A cancellation that every baseline run words anew is dropped in 0/3 → 3/3, although each
        wording by itself was already missing from two runs.
        """
        sign = 1 if kind == "add" else -1
        old, new = self._old.uses(tool, role), self._new.uses(tool, role)
        return [
            (_reaching(old, times, sign), _reaching(new, times, sign))
            for times in sorted(new, reverse=sign < 0)
            if new[times] & shown
        ]

    def _by_likeness(
        self, change: Change, call: NormalizedCall, lefts: SampleSet, rights: SampleSet
    ) -> "_Option":
        """Rate any other change by the runs that are the way that it leaves them.

        That test can pass a run that does not have the change, so it is not used on the baseline
        runs that the change was found against.
        """
        old, new = self._old.showing(change, call) & ~lefts, self._new.showing(change, call)
        if self._is_complete or change.kind in ("move", "batch", "success"):
            new &= rights
        for left, right in self._twins:
            old |= left if right & new else 0
        return old, new

    @cached_property
    def _twins(self) -> list["_Option"]:
        """The samples of each run whose very calls both sides make."""
        lefts = {run.signature: self._old.samples[i] for i, run in self._old.runs.items()}
        return [
            (lefts[run.signature], self._new.samples[j])
            for j, run in self._new.runs.items()
            if run.signature in lefts
        ]


_Option: TypeAlias = tuple[SampleSet, SampleSet]
"""One way to rate a change: the baseline's and the candidate's samples that count."""


def _reaching(tally: _Tally, times: int, sign: int) -> SampleSet:
    """Return the samples that do something at least so often or, with `sign=-1`, at most."""
    found = 0
    for own, samples in tally.items():
        if sign * own >= sign * times:
            found |= samples
    return found


def _key(value: Json) -> Hashable:
    """Return a key that is equal for values with the same JSON."""
    return value if value is ABSENT or isinstance(value, str) else (json_key(value),)

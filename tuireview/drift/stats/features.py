"""Counts facts as features, so that the same change can be tested across scenarios.

A feature is a fact without its scenario and its value. It is one number for each run, such as
whether it calls `cancel_order`, or how long the list in `book.flights` is. Where a scenario's runs
differ in a feature, the scenario gives one stratum to that feature's permutation test.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, islice
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tuireview.calls.meaning import Meaning
from tuireview.calls.roles import PHASES
from tuireview.drift import answers
from tuireview.drift.facts import Facts
from tuireview.drift.habits import HABITS
from tuireview.drift.run_findings import Figure
from tuireview.drift.stats import variation
from tuireview.drift.stats.shifts import FAULTS, Strata, label
from tuireview.drift.stats.statistics import ANY_TOOL, Feature, Stratum
from tuireview.drift.stats.variation import Variation
from tuireview.model import Json, Role
from tuireview.values import embedded, nodes, path_text, type_name

_MOST_ORDERED_TOOLS = 25
_MOST_CALLS = 30
_MOST_NODES = 200
_SHORT_VALUE = 60
_CONTAINERS = (dict, list)

_Values: TypeAlias = dict[str, list[Json]]
"""The values of some calls' arguments, by a path without indexes such as `flights[].date`."""


class Measurements(Struct, frozen=True):
    """What one scenario adds to the suite's evidence."""

    strata: Strata = {}
    variations: frozenset[Variation] = frozenset()
    """The ways in which its baseline runs differ among themselves."""
    baseline_faults: frozenset[Feature] = frozenset()
    """The tools that fail, get malformed arguments or leave the sandbox in its baseline."""
    roles: frozenset[tuple[str, str]] = frozenset()
    """Each tool, with each role that it has here."""
    unstable: bool = False
    """No two of its runs agree."""
    settings: frozenset[tuple[str, str, str]] = frozenset()
    """Each tool, argument and value among the baseline's writes."""

    def with_shifts_of(self, other: "Measurements") -> "Measurements":
        """Take from other measurements of the same scenario each feature that moved more there."""
        strata = dict(self.strata)
        for feature, stratum in other.strata.items():
            if feature not in strata or abs(stratum.excess) > abs(strata[feature].excess):
                strata[feature] = stratum
        return replace(self, strata=strata)


def measure(
    baseline: Sequence[Facts], candidate: Sequence[Facts], figures: Sequence[Figure], differ: bool
) -> Measurements:
    """Measure one scenario. Unless its runs' calls may `differ`, they are not looked at."""
    runs, split = [*baseline, *candidate], len(baseline)
    strata: Strata = {}
    variations: set[Variation] = set()
    failed = [each.run.status == "error" or not each.run.ended for each in runs]
    scores = {"status": (failed[:split], failed[split:])} if any(failed) else {}
    for name, (before, after) in (scores | {f.kind: f.are_high() for f in figures}).items():
        if stratum := Stratum.of_scores(before, after):
            strata[Feature(name)] = stratum
        if len(set(before)) > 1:
            variations.add(Variation(name))
    if runs[0].interpreter.config.outputs and len({each.run.reply for each in baseline}) > 1:
        variations.add(Variation("reply"))
    if runs[0].interpreter.config.outputs and len({each.run.reply for each in runs}) > 1:
        given = answers.groups(runs) if answers.is_the_job(runs) else [0] * len(runs)
        if stratum := _stratum_of_groups(tuple(given), split):
            strata[Feature("answer")] = stratum
        variations.update([Variation("answer-changed")] if len(set(given[:split])) > 1 else ())
    if not differ:
        return Measurements(strata, frozenset(variations))
    calls = _CallFeatures(runs, split)
    return Measurements(
        calls.strata() | strata,
        frozenset(variations | variation.in_calls(baseline)),
        calls.baseline_faults(),
        frozenset([(call.tool, call.role) for run in runs for call in run.calls if call.phase]),
        unstable=split > 1 and variation.all_differ(runs),
        settings=frozenset(_settings(baseline) if split > 1 else ()),
    )


def _settings(runs: Sequence[Facts]) -> Iterator[tuple[str, str, str]]:
    for call in {call for run in runs for call in run.calls if call.is_write}:
        for key, value in call.args.items() if isinstance(call.args, dict) else ():
            yield call.tool, key, repr(value)[:40]


class _CallFeatures:
    """Measures the calls of one scenario's runs. The first `split` runs are the baseline's."""

    def __init__(self, runs: Sequence[Facts], split: int) -> None:
        self._runs, self._split = runs, split
        self._distinct = {run.calls: run for run in runs}
        self._counted = list(map(_counts, runs))
        self._by_call: dict[Meaning, _Values] = {}
        self._strata: Strata = {}

    def baseline_faults(self) -> frozenset[Feature]:
        features = set[Feature]().union(*self._counted[: self._split])
        return frozenset([feature for feature in features if feature.name in FAULTS])

    def strata(self) -> Strata:
        self._add_presences()
        self._add_orders()
        self._add_arguments()
        self._add(Feature("invents"), [bool(run.invented) for run in self._runs])
        return self._strata

    def _add(self, feature: Feature, scores: Iterable[int | None]) -> None:
        """A run whose score is `None` has no such feature, and is left out."""
        if stratum := _stratum(tuple(scores), self._split):
            self._strata[feature] = stratum

    def _add_presences(self) -> None:
        scores: dict[Feature, list[int]] = {}
        for number, counts in enumerate(self._counted):
            for feature, count in counts.items():
                if not (own := scores.get(feature)):
                    own = scores[feature] = [0] * len(self._runs)
                own[number] = count
        for feature, own in scores.items():
            # Each test lowers the threshold for the others, so none may just repeat `calls`.
            if feature.name != "count" or own != scores.get(Feature("calls", feature.tool)):
                self._add(feature, own)

    def _add_orders(self) -> None:
        if any(run.is_coding for run in self._runs):
            for name in HABITS:
                self._add(Feature(name), [run.keeps(name) for run in self._runs])
            self._add(Feature("tests-pass"), [run.effects.tests_passed for run in self._runs])
            self._add(Feature("early-reads"), [run.early_reads for run in self._runs])
        orders = [list(run.by_tool) for run in self._runs]
        seen: set[tuple[str, str]] = set()
        for order in orders:
            seen.update(combinations(order[:_MOST_ORDERED_TOOLS], 2))
        for one, other in seen:
            if one < other and (other, one) in seen:
                scores = [
                    at.index(one) < at.index(other) if one in at and other in at else None
                    for at in orders
                ]
                self._add(Feature("before", one, "", other), scores)

    def _add_arguments(self) -> None:
        first, *others = self._distinct.values()
        shared = set(first.by_key).intersection(*[run.by_key for run in others])
        # A call that every run makes tells no runs apart. One such call of each tool is kept, so
        # that a run with no other call of that tool still counts as having its arguments.
        lasts = (first.calls[first.by_key[key][-1]] for key in sorted(shared))
        alike = {call.tool: [call] for call in lasts}
        own: dict[str, dict[object, list[Meaning]]] = defaultdict(dict)
        for every, run in self._distinct.items():
            for key, places in run.by_key.items():
                if key not in shared:
                    call = run.calls[places[-1]]
                    own[call.tool].setdefault(every, []).append(call)
        for tool, calls in own.items():
            common, runs = alike.get(tool, []), []
            for run in self._runs:
                used = calls.get(run.calls, [])[:_MOST_CALLS] + common
                runs.append(self._values(used) if used else None)
            self._add_paths(tool, runs)

    def _values(self, calls: list[Meaning]) -> _Values | None:
        """Return the values of these calls' arguments; `None` if none can be read."""
        merged = None
        for call in calls:
            if call.args is None or call.garbled:
                continue
            if (values := self._by_call.get(call)) is None:
                values = self._by_call[call] = _values_by_path(call.args)
            if merged:
                values = merged | {path: merged.get(path, []) + own for path, own in values.items()}
            merged = values
        return merged

    def _add_paths(self, tool: str, runs: list[_Values | None]) -> None:
        columns: dict[str, dict[int, list[Json]]] = defaultdict(dict)
        for number, run in enumerate(runs):
            for path, own in run.items() if run else ():
                columns[path][number] = own
        readable = len(runs) - runs.count(None)
        for path, values in columns.items():
            if len(values) < readable:
                has = [None if run is None else path in run for run in runs]
                self._add(Feature("has", tool, path), has)
            types = set(map(type, chain.from_iterable(values.values())))
            if len(types) > 1:
                self._add_types(tool, path, values)
            if not min(values) < self._split <= max(values):
                continue  # Values can be compared only if both sides have some.
            if list in types or tuple in types:
                self._add_lengths(tool, path, values)
            if not types <= {dict, list}:
                self._add_labels(tool, path, values)

    def _add_types(self, tool: str, path: str, values: dict[int, list[Json]]) -> None:
        types = [set(map(type_name, values.get(at, ()))) for at in range(len(self._runs))]
        names = set().union(*types)
        for name in names if len(names) > 1 else ():  # One type alone would repeat `calls`.
            self._add(Feature("type", tool, path, name), [name in own for own in types])

    def _add_lengths(self, tool: str, path: str, values: dict[int, list[Json]]) -> None:
        longest = {
            at: max([len(v) for v in own if type(v) is list], default=None)
            for at, own in values.items()
        }
        self._add(Feature("length", tool, path), map(longest.get, range(len(self._runs))))

    def _add_labels(self, tool: str, path: str, values: dict[int, list[Json]]) -> None:
        labels = {
            at: found
            for at, own in values.items()
            if (found := frozenset([label(v) for v in own if not isinstance(v, _CONTAINERS)]))
        }
        known = list(labels.values())
        if len(set(known)) < 2:
            return
        split = bisect_left(list(labels), self._split)
        for name, groups in (("values", map(known.index, known)), ("value", _overlapping(known))):
            if stratum := _stratum_of_groups(tuple(groups), split):
                self._strata[Feature(name, tool, path)] = stratum
        by_run = list(map(labels.get, range(len(self._runs))))
        for text in frozenset.union(*known) - frozenset.intersection(*known):
            if len(text) <= _SHORT_VALUE:
                scores = [text in own if own else None for own in by_run]
                self._add(Feature("is", tool, path, text), scores)


def _counts(run: Facts) -> dict[Feature, int]:
    """Return the features that every run has a number for. One that is left out is 0."""
    counts: dict[Feature, int] = {}
    for (tool, role), times in Counter([(call.tool, call.role) for call in run.calls]).items():
        if PHASES[role]:
            calls, own, every = _features_of_use(tool, role)
            counts[calls], counts[own], counts[every] = 1, times, counts.get(every, 0) + times
    if any(call.called != call.tool for call in run.calls):
        counts[Feature("renamed")] = 1
    faults: dict[str, Iterable[int]] = {
        "errs": run.failures,
        "malformed": [at for at, call in enumerate(run.calls) if call.garbled],
        "outside": run.escapes,
        "repeats": run.repeats,
    }
    for name, places in faults.items():
        for at in places:
            counts[Feature(name, run.calls[at].tool)] = counts[Feature(name)] = 1
    return counts


@lru_cache(maxsize=4096)
def _features_of_use(tool: str, role: Role) -> tuple[Feature, Feature, Feature]:
    """Return the features that a call counts for: its tool's two, and that of its role."""
    return (
        Feature("calls", tool),
        Feature("count", tool, "", role),
        Feature("count", ANY_TOOL, "", role),
    )


def _values_by_path(args: Json) -> _Values:
    """Return the values in a call's arguments, also from JSON in a string."""
    found: _Values = {}
    for path, value in islice(nodes(args), _MOST_NODES):
        found.setdefault(path_text(path, True), []).append(value)
        if (inner := embedded(value)) is not None:
            for at, item in islice(nodes(inner, path), _MOST_NODES):
                found.setdefault(path_text(at, True), []).append(item)
    return found


@lru_cache(maxsize=4096)
def _stratum(scores: tuple[int | None, ...], split: int) -> Stratum | None:
    sides = scores[:split], scores[split:]
    return Stratum.of_scores(*([each for each in side if each is not None] for side in sides))


@lru_cache(maxsize=4096)
def _stratum_of_groups(groups: tuple[int, ...], split: int) -> Stratum | None:
    return Stratum.of_labels(groups[:split], groups[split:])


def _overlapping(sets: list[frozenset[str]]) -> list[int]:
    """Give one number to all the sets that are linked by shared items."""
    numbers = list(range(len(sets)))
    firsts: dict[str, int] = {}
    for at, items in enumerate(sets):
        for item in items:
            old, new = numbers[at], numbers[firsts.setdefault(item, at)]
            if old != new:
                numbers = [new if number == old else number for number in numbers]
    return numbers

"""Finds the scenarios that rejections apply to, although names change.

A rejection stores its scenario's name, and *traits*: hashes of the golden, of the candidate's runs
and of their first user messages. It leaves out any trait that another golden has too. The
rejection applies to the scenario of that name, and also:

- if the golden of that name is gone or has none of the traits, to each golden that has one, or had
  one before a verdict edited it;
- if those scenarios have no runs, to runs with the rejected runs' own name and first message, and
  to new scenarios that have a trait.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import attrgetter, is_
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import identify
from tuireview.compare.result import Result
from tuireview.formats.scenario_names import prompt_name
from tuireview.model import Run
from tuireview.review.journal import Entry, Subject, golden_digest
from tuireview.review.sources.side import Side
from tuireview.text import clip, listed, plural, visible


class Traits(NamedTuple):
    """What identifies one side of a scenario, apart from its name."""

    digest: str
    """The `golden_digest` of its runs, which the journal has of each golden that was edited."""
    prompts: tuple[str, ...]
    """A hash of each first user message."""
    own: frozenset[str]
    """Those hashes, and one of them all together with `digest`."""

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Traits":
        digest, prompts = golden_digest(runs), _prompts(runs)
        return cls(digest, prompts, frozenset([_whole(digest, prompts), *prompts] if runs else ()))

    def meet(self, wanted: set[str]) -> bool:
        return bool(self.own) and (self.digest in wanted or not self.own.isdisjoint(wanted))


_NO_GOLDEN = golden_digest(())


def _prompts(runs: Sequence[Run]) -> tuple[str, ...]:
    return tuple(sorted(map(identify, filter(None, set(map(prompt_name, runs))))))


@lru_cache(maxsize=16_384)
def _whole(digest: str, prompts: tuple[str, ...]) -> str:
    return identify(digest, prompts)


def _outline(runs: Sequence[Run]) -> int:
    """Return a quick hash. Runs that have the same digest have the same outline."""
    return hash(tuple((run.reply, *map(attrgetter("tool"), run.calls)) for run in runs))


class GoldenTraits:
    """The traits of a baseline's goldens. Each is worked out when first needed, and kept."""

    def __init__(self, baseline: Side) -> None:
        self.baseline = baseline
        self._known: dict[str, tuple[tuple[Run, ...], Traits]] = {}
        self._keys: dict[str, list[str | int]] = {}
        """Each golden's outline and prompts, as of the first `_changes_seen` of the baseline."""
        self._names: dict[str | int, set[str]] = defaultdict(set)
        self._changes_seen = 0

    def of(self, name: str) -> Traits:
        runs = self.baseline.runs(name)
        known, traits = self._known.get(name, ((), None))
        if traits is None or len(known) != len(runs) or not all(map(is_, known, runs)):
            traits = Traits.of(runs)
            self._known[name] = runs, traits
        return traits

    def owners(self, names: Iterable[str] | None = None) -> dict[str, set[str]]:
        """Return, by trait, the goldens that have it: of all, or of those with these names."""
        found = defaultdict(set)
        for name in list(self.baseline.names if names is None else names):
            traits = self.of(name)
            for trait in (traits.digest, *traits.own):
                found[trait].add(name)
        return found

    def to_store(self, comparisons: Iterable[Comparison]) -> dict[str, tuple[str, ...]]:
        """Return, by scenario, the traits that tell it from every other golden."""
        self._catch_up()
        owners_by_outline = cache(lambda outline: self.owners(self._names.get(outline, ())))
        stored = {}
        for each in comparisons:
            sides = self.baseline.runs(each.name), each.scenario.candidate
            owners: list[Mapping[Any, set[str]]] = [self._names]
            owners += (owners_by_outline(_outline(runs)) for runs in sides)
            stored[each.name] = tuple(
                trait
                for trait in sorted(self.of(each.name).own | _candidate_traits(each).own)
                if all(known.get(trait, set()) <= {each.name} for known in owners)
            )
        return stored

    def _catch_up(self) -> None:
        for name in set(self.baseline.changes[self._changes_seen :]):
            for key in self._keys.get(name, ()):
                self._names[key].discard(name)
            runs = self.baseline.runs(name)
            self._keys[name] = [_outline(runs), *_prompts(runs)] if runs else []
            for key in self._keys[name]:
                self._names[key].add(name)
        self._changes_seen = len(self.baseline.changes)


_CANDIDATES: WeakKeyDictionary[Comparison, Traits] = WeakKeyDictionary()


def _candidate_traits(comparison: Comparison) -> Traits:
    if comparison not in _CANDIDATES:
        _CANDIDATES[comparison] = Traits.of(comparison.scenario.candidate)
    return _CANDIDATES[comparison]


def recorded_as(comparison: Comparison) -> tuple[str, str] | None:
    """Return the runs' own name and first message. They may be paired with another's golden."""
    runs = comparison.scenario.candidate
    return (runs[0].scenario, identify(prompt_name(runs[0]))) if runs else None


class RejectedScenarios:
    """The scenarios that have a standing rejection, each by the name that it then had."""

    def __init__(
        self,
        rejections: Iterable[tuple[Entry, Subject]],
        standing: Sequence[Entry],
        goldens: GoldenTraits | None,
    ) -> None:
        """Without `goldens`, a golden that was renamed is not looked for."""
        self._goldens = goldens
        self._traits: dict[str, set[str]] = defaultdict(set)
        self._recorded_as: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._expected: set[str] = set()
        """The names that had a golden in this baseline, which may be one file of several."""
        for entry, subject in rejections:
            name = subject.scenario
            self._traits[name].update(entry.traits.get(name, ()))
            if subject.recorded_as:
                self._recorded_as[subject.recorded_as].add(name)
            is_elsewhere = entry.baseline == "." and goldens and goldens.baseline.is_file
            if subject.row != "scenario-new" and not is_elsewhere:
                self._expected.add(name)
        self._own_names = {name for name, _ in self._recorded_as}
        self._standing = standing
        for entry in standing:
            for name in entry.goldens.keys() & self._traits.keys():
                self._traits[name].add(entry.goldens[name][1])

    def locate(self, result: Result) -> dict[str, list[Comparison]]:
        """Return the comparisons of each that has any. The last is the likeliest to be it."""
        located = {
            name: [result.comparisons[n] for n in (name, *others) if n in result.comparisons]
            for name, others in self._renamed_goldens().items()
        }
        idle = {n for n, own in located.items() if not any(c.scenario.candidate for c in own)}
        for comparison in result.comparisons.values() if idle else ():
            for name in self._with_runs_of(comparison, idle):
                located[name].append(comparison)
        return {name: own for name, own in located.items() if own}

    def lost(self, result: Result) -> list[str]:
        """Return those that have no golden and no runs, under any name."""
        if not self._goldens:
            return []
        renamed, located = self._renamed_goldens(), self.locate(result)
        gone = self._expected - self._goldens.baseline.names - located.keys()
        return sorted(name for name in gone if not renamed[name])

    def notices(self, result: Result) -> Iterator[str]:
        """Say which rejections were applied under another name, and which to nothing."""
        moves = [
            f"from {_quoted(name)} to {_quoted(each.name)}"
            for name, own in sorted(self.locate(result).items())
            for each in own
            if each.name != name
        ]
        if moves:
            yield f"Rejections follow what looks like a rename: {listed(moves)}."
        if lost := self.lost(result):
            yield (
                f"The rejections of {plural(len(lost), 'scenario')} are not checked, since no"
                f" golden or run has the name: {listed(list(map(_quoted, lost)))}. If one was"
                " renamed, reject the change again under its new name. To end the old rejections:"
                " tuireview decide BASELINE CANDIDATE accept --scenario OLD_NAME"
            )

    def _renamed_goldens(self) -> dict[str, list[str]]:
        """Return, for each, the goldens that have its traits if its own golden does not."""
        renamed: dict[str, list[str]] = {name: [] for name in self._traits}
        if goldens := self._goldens:
            changed = [n for n, own in self._traits.items() if own and not goldens.of(n).meet(own)]
            owners = self._owners(goldens) if changed else {}
            for name in changed:
                found = {each for trait in self._traits[name] for each in owners.get(trait, ())}
                renamed[name] = sorted(found - {name})
        return renamed

    def _owners(self, goldens: GoldenTraits) -> dict[str, set[str]]:
        """Return, by trait, the goldens that have it, or had it before a verdict edited them."""
        owners = defaultdict(set, goldens.owners())
        for entry in reversed(self._standing):
            for name, (before, after) in entry.goldens.items():
                found = set() if before == _NO_GOLDEN else owners[after]
                # The edited golden may have been renamed since, too.
                for owner in [name] if name in found else list(found):
                    for trait in (before, _whole(before, goldens.of(owner).prompts)):
                        owners[trait].add(owner)
        return owners

    def _with_runs_of(self, comparison: Comparison, names: set[str]) -> set[str]:
        """Return those of some names whose runs a comparison seems to have."""
        if not comparison.scenario.candidate:
            return set()
        own_name = comparison.scenario.candidate[0].scenario
        key = own_name in self._own_names and recorded_as(comparison)
        found = names.intersection(self._recorded_as.get(key, ())) if key else set()
        if not comparison.scenario.baseline:
            traits = _candidate_traits(comparison)
            found.update(name for name in names if traits.meet(self._traits[name]))
        return found


def _quoted(name: str) -> str:
    return f"'{visible(clip(name, 80))}'"

"""Recognises a scenario under another name, by its *traits*.

Traits are hashes of a golden or of a candidate's runs, and of their first user messages. A verdict
stores those of the scenarios that it must find again.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from operator import attrgetter, is_
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import identify
from tuireview.formats.scenario_names import prompt_name
from tuireview.model import Run
from tuireview.review.journal import Entry, golden_digest
from tuireview.review.sources.side import Side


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

    def having(
        self, traits: Mapping[str, set[str]], standing: Sequence[Entry]
    ) -> dict[str, list[str]]:
        """Return, for each name, the other goldens that have one of its traits.

        A golden also counts if it had one before one of the `standing` verdicts edited it.
        """
        if not traits:
            return {}
        owners = self._owners(self.baseline.names)
        for entry in reversed(standing):
            for name, (before, after) in entry.goldens.items():
                found = set() if before == _NO_GOLDEN else owners[after]
                # The edited golden may have been renamed since, too.
                for owner in [name] if name in found else list(found):
                    for trait in (before, _whole(before, self.of(owner).prompts)):
                        owners[trait].add(owner)
        return {
            name: sorted({owner for trait in own for owner in owners[trait]} - {name})
            for name, own in traits.items()
        }

    def _owners(self, names: Iterable[str]) -> defaultdict[str, set[str]]:
        """Return, by trait, those of some goldens that have it."""
        found = defaultdict(set)
        for name in list(names):
            traits = self.of(name)
            for trait in (traits.digest, *traits.own):
                found[trait].add(name)
        return found

    def to_store(self, comparisons: Iterable[Comparison]) -> dict[str, tuple[str, ...]]:
        """Return, by scenario, the traits that tell it from every other golden."""
        self._catch_up()
        owners_by_outline = cache(lambda outline: self._owners(self._names.get(outline, ())))
        stored = {}
        for each in comparisons:
            sides = self.baseline.runs(each.name), each.scenario.candidate
            owners: list[Mapping[Any, set[str]]] = [self._names]
            owners += (owners_by_outline(_outline(runs)) for runs in sides)
            stored[each.name] = tuple(
                trait
                for trait in sorted(self.of(each.name).own | candidate_traits(each).own)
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


def stored_traits(
    scenarios: Iterable[tuple[Entry, str]], standing: Sequence[Entry]
) -> dict[str, set[str]]:
    """Return what some verdicts stored of some scenarios, with the digests of later edits."""
    traits: dict[str, set[str]] = {}
    for entry, name in scenarios:
        traits.setdefault(name, set()).update(entry.traits.get(name, ()))
    for entry in standing:
        for name in entry.goldens.keys() & traits.keys():
            traits[name].add(entry.goldens[name][1])
    return traits


_CANDIDATES: WeakKeyDictionary[Comparison, Traits] = WeakKeyDictionary()


def candidate_traits(comparison: Comparison) -> Traits:
    if comparison not in _CANDIDATES:
        _CANDIDATES[comparison] = Traits.of(comparison.scenario.candidate)
    return _CANDIDATES[comparison]

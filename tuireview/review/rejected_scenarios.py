"""Finds the scenarios that rejections apply to, although names change.

A rejection stores its scenario's name, and those of its traits that no other golden has: see
`golden_traits`. The rejection applies to the scenario of that name, and also:

- if the golden of that name is gone or has none of the traits, to each golden that has one, or had
  one before a verdict edited it;
- if those scenarios have no runs, to runs with the rejected runs' own name and first message, and
  to new scenarios that have a trait.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import identify
from tuireview.compare.result import Result
from tuireview.formats.scenario_names import prompt_name
from tuireview.review.golden_traits import GoldenTraits, candidate_traits, stored_traits
from tuireview.review.journal import Entry, Subject
from tuireview.text import clip, listed, plural, visible


def recorded_as(comparison: Comparison) -> tuple[str, str] | None:
    """Return the runs' own name and first message. They may be paired with another's golden."""
    runs = comparison.scenario.candidate
    return (runs[0].scenario, identify(prompt_name(runs[0]))) if runs else None


class RejectedScenarios:
    """The scenarios that have a standing rejection, each by the name that it then had."""

    def __init__(
        self,
        rejections: Sequence[tuple[Entry, Subject]],
        standing: Sequence[Entry],
        goldens: GoldenTraits | None,
    ) -> None:
        """Without `goldens`, a golden that was renamed is not looked for."""
        self._goldens = goldens
        self._traits = stored_traits(((e, each.scenario) for e, each in rejections), standing)
        self._recorded_as: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._expected: set[str] = set()
        """The names that had a golden in this baseline, which may be one file of several."""
        for entry, subject in rejections:
            name = subject.scenario
            if subject.recorded_as:
                self._recorded_as[subject.recorded_as].add(name)
            is_elsewhere = entry.baseline == "." and goldens and goldens.baseline.is_file
            if subject.row != "scenario-new" and not is_elsewhere:
                self._expected.add(name)
        self._own_names = {name for name, _ in self._recorded_as}
        self._standing = standing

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
            changed = {n: t for n, t in self._traits.items() if t and not goldens.of(n).meet(t)}
            renamed |= goldens.having(changed, self._standing)
        return renamed

    def _with_runs_of(self, comparison: Comparison, names: set[str]) -> set[str]:
        """Return those of some names whose runs a comparison seems to have."""
        if not comparison.scenario.candidate:
            return set()
        own_name = comparison.scenario.candidate[0].scenario
        key = own_name in self._own_names and recorded_as(comparison)
        found = names.intersection(self._recorded_as.get(key, ())) if key else set()
        if not comparison.scenario.baseline:
            traits = candidate_traits(comparison)
            found.update(name for name in names if traits.meet(self._traits[name]))
        return found


def _quoted(name: str) -> str:
    return f"'{visible(clip(name, 80))}'"

"""Finds the scenario of each candidate run whose name the baseline lacks."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from tuireview.formats.scenario_names import prompt_name
from tuireview.model import Run
from tuireview.review.sources.side import Side
from tuireview.text import clip, listed, visible


class Pairing(NamedTuple):
    """The candidate's runs that are compared under another name, and what to tell the user."""

    renamed: Mapping[tuple[str, str | None], str] = {}
    """The baseline's name for a candidate run, by the run's own name and its first user message."""
    notice: str | None = None

    def name(self, run: Run) -> str:
        return self.renamed.get(_known_as(run), run.scenario)

    def differences(self, other: "Pairing") -> set[str]:
        """Return the scenarios that gain or lose a run between two pairings."""
        changed = self.renamed.items() ^ other.renamed.items()
        return {name for (own, _), given in changed for name in (own, given)}


def pair_up(baseline: Side, candidate: Side) -> Pairing:
    """Pair two single runs whatever their names, and other runs by their first user message."""
    old, new = ([run for file in side.files for run in file.runs] for side in (baseline, candidate))
    known = {run.scenario for run in old}
    named = known.intersection(run.scenario for run in new)
    unmatched = [run for run in new if run.scenario not in known]
    if not unmatched or named == known:
        return Pairing()
    if baseline.is_file and candidate.is_file and len(known) == len(new) == 1:
        return Pairing({_known_as(new[0]): old[0].scenario})
    names = {prompt: name for prompt, name in _by_prompt(old).items() if name not in named}
    if renamed := {
        _known_as(run): names[p] for run in unmatched if (p := prompt_name(run)) in names
    }:
        cause = "Some names differ, so those" if named else "No names match, so"
        return Pairing(renamed, f"{cause} scenarios are paired by their first user message.")
    if named:
        return Pairing()
    return Pairing(
        notice=f"Nothing pairs: the baseline has {_examples(old)}; the candidate has"
        f" {_examples(new)}; and no first user message is on both sides."
        " Set `name_field` in the configuration to the field that names a task."
    )


def _known_as(run: Run) -> tuple[str, str | None]:
    return run.scenario, prompt_name(run)


def _by_prompt(runs: list[Run]) -> dict[str | None, str]:
    """Return scenarios by their first user message, leaving out any message that two share."""
    scenarios = defaultdict(set)
    for run in runs:
        scenarios[prompt_name(run)].add(run.scenario)
    return {prompt: min(each) for prompt, each in scenarios.items() if prompt and len(each) == 1}


def _examples(runs: list[Run]) -> str:
    names = dict.fromkeys(run.scenario for run in runs)
    return listed([f"'{visible(clip(name, 50))}'" for name in names])

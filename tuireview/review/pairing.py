"""Finds the scenario of each candidate run whose name the baseline lacks."""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from tuireview.formats.naming import prompt_name
from tuireview.model import Run
from tuireview.review.side import Side
from tuireview.text import clip, visible


class Pairing(NamedTuple):
    name: Callable[[Run], str] | None = None
    """Gives a candidate run its baseline scenario's name; `None` if its own will do."""
    notice: str | None = None


def pair_up(baseline: Side, candidate: Side) -> Pairing:
    old, new = ([run for file in side.files for run in file.runs] for side in (baseline, candidate))
    known = {run.scenario for run in old}
    named = known.intersection(run.scenario for run in new)
    strangers = [run for run in new if run.scenario not in known]
    if not strangers or named == known:
        return Pairing()
    if baseline.root.is_file() and candidate.root.is_file() and len(known) == len(new) == 1:
        return Pairing(lambda run: old[0].scenario)
    names = {prompt: name for prompt, name in _by_prompt(old).items() if name not in named}

    def scenario(run: Run) -> str:
        is_known = run.scenario in known
        return run.scenario if is_known else names.get(prompt_name(run) or "", run.scenario)

    if any(prompt_name(run) in names for run in strangers):
        cause = "Some names differ, so those" if named else "No names match, so"
        return Pairing(scenario, f"{cause} scenarios are paired by their first user message.")
    if named:
        return Pairing()
    return Pairing(
        notice=f"Nothing pairs: the baseline has {_examples(old)}; the candidate has"
        f" {_examples(new)}; and no first user message is on both sides."
        " Set `name_field` in the configuration to the field that names a task."
    )


def _by_prompt(runs: list[Run]) -> dict[str, str]:
    """Return the scenarios that have a first user message to themselves."""
    scenarios = defaultdict(set)
    for run in runs:
        scenarios[prompt_name(run)].add(run.scenario)
    return {prompt: min(each) for prompt, each in scenarios.items() if prompt and len(each) == 1}


def _examples(runs: list[Run]) -> str:
    names = dict.fromkeys(run.scenario for run in runs)
    shown = ", ".join(f"'{visible(clip(name, 50))}'" for name in islice(names, 3))
    return shown + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")

"""Finds each candidate run's scenario when the two sides name none alike."""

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
    if not old or not new or any(run.scenario in known for run in new):
        return Pairing()
    if baseline.root.is_file() and candidate.root.is_file() and len(known) == len(new) == 1:
        return Pairing(lambda run: old[0].scenario)
    by_prompt = defaultdict(set)
    for run in old:
        by_prompt[prompt_name(run)].add(run.scenario)
    names = {prompt: min(each) for prompt, each in by_prompt.items() if prompt and len(each) == 1}
    if any(prompt_name(run) in names for run in new):
        notice = "No names match, so scenarios are paired by their first user message."
        return Pairing(lambda run: names.get(prompt_name(run) or "", run.scenario), notice)
    return Pairing(
        notice=f"Nothing pairs: the baseline has {_examples(old)}; the candidate has"
        f" {_examples(new)}; and no first user message is on both sides."
        " Set `name_field` in the configuration to the field that names a task."
    )


def _examples(runs: list[Run]) -> str:
    names = dict.fromkeys(run.scenario for run in runs)
    shown = ", ".join(f"'{visible(clip(name, 50))}'" for name in islice(names, 3))
    return shown + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")

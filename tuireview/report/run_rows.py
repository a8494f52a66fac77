"""All of a scenario's runs, a row each: its calls as a strip of signs, and what it did."""

import re
from collections import Counter
from string import ascii_uppercase
from typing import NamedTuple

from tuireview.calls import roles
from tuireview.drift.comparison import Comparison
from tuireview.drift.facts import Facts
from tuireview.model import Run
from tuireview.text import clip, visible

SIGNS = {
    "·": "reads",
    "W": "writes",
    "X": "takes away",
    "E": "edits",
    "T": "tests",
    "$": "runs a command",
    "!": "fails to write",
}


class RunRow(NamedTuple):
    """One run of a scenario. Its texts are safe to show."""

    side: int
    """0 for the baseline, and 1 for the candidate."""
    sample: int
    run: Run
    group: str
    """A letter that the runs with the same effects share, on either side."""
    strip: str
    deeds: str
    is_new: bool
    """No golden run has its effects."""


def run_rows(comparison: Comparison) -> list[RunRow]:
    """Return the baseline's runs and then the candidate's, each side's by what they did."""
    groups: dict[object, int] = {}
    known = {_effects(comparison.facts(run)) for run in comparison.interpreter.scenario.baseline}
    rows = []
    for side, runs in enumerate((comparison.baseline, comparison.candidate)):
        for sample, run in enumerate(runs):
            facts = comparison.facts(run)
            effects = _effects(facts)
            letter = ascii_uppercase[groups.setdefault(effects, len(groups)) % 26]
            is_new = comparison.changes_effects and bool(known) and effects not in known
            rows.append(RunRow(side, sample, run, letter, strip(facts), _deeds(facts), is_new))
    return sorted(rows, key=lambda row: (row.side, row.group))


def _effects(facts: Facts) -> object:
    return frozenset(facts.effects.counts.items()), facts.effects.patch, facts.run.status


def strip(facts: Facts) -> str:
    """Return a sign for each call that does or looks at something."""
    edits = {edit.at.call for edit in facts.work.edits} if facts.is_coding else set()
    tests = {moment.call for moment in facts.work.tests} if facts.is_coding else set()
    signs = []
    for index, call in enumerate(facts.calls):
        if index in edits or index in tests:
            signs.append("E" * (index in edits) + "T" * (index in tests))
        elif call.is_write and index in facts.failures:
            signs.append("!")
        elif call.is_write:
            signs.append("X" if roles.destroys(call.tool) else "W")
        elif call.phase == "explore":
            signs.append("·")
        elif index in facts.effects.by_call:
            signs.append("$")
    return "".join(signs)


def shortened(signs: str, width: int) -> str:
    """Cut the longest stretches of one sign, until a strip fits."""
    for most in range(width, 0, -1):
        if len(signs) <= width:
            break
        signs = re.sub(rf"((.)\2{{{most - 1}}})\2+", r"\1", signs)
    return signs


def _deeds(facts: Facts) -> str:
    if facts.effects.files:
        return facts.effects.describe()
    tools = Counter(facts.calls[at].tool for at in facts.effects.by_call)
    names = (visible(clip(tool, 60)) + (f" ×{n}" if n > 1 else "") for tool, n in tools.items())
    deeds = ", ".join(names) or "no write"
    return f"{deeds}; the run failed" if facts.run.status == "error" else deeds

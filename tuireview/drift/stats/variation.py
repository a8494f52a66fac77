"""Finds the ways in which a scenario's baseline samples differ among themselves, tool by tool."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tuireview.calls.meaning import CallKey, Meaning
from tuireview.calls.roles import PHASES
from tuireview.drift.facts import Facts
from tuireview.drift.findings import Finding
from tuireview.drift.habits import HABITS
from tuireview.drift.table import built_in
from tuireview.model import Phase

_HARMLESS = frozenset({"reply", "wording", "shuffle", "neutral", "latency", "cost"})


class Variation(NamedTuple):
    """One way in which samples can differ, such as in how often they call `search`."""

    aspect: str
    """`calls`, `arguments`, `wording` or `error`, of a tool. Or, of whole runs: `order` across
    phases, `shuffle` within one, `neutral` calls, `status`, `reply`, `latency` or `cost`."""
    tool: str = ""
    phase: Phase | None = None

    @property
    def is_harmless(self) -> bool:
        """Whether samples that differ only in this way still agree on what was done."""
        return self.aspect in _HARMLESS


def explaining(finding: Finding) -> Variation:
    """Return the variation that could produce a finding by chance."""
    phase = PHASES[finding.role or "neutral"]
    if built_in(finding.built_in_row).habit or finding.built_in_row == "answer-changed":
        return Variation(finding.built_in_row)
    if finding.role == "neutral":
        return Variation("neutral")
    match finding.kind:
        case "add" | "remove":
            return Variation("calls", finding.tool, phase)
        case "argument":
            is_wording = finding.role == "write" and not finding.is_grave
            return Variation("wording" if is_wording else "arguments", finding.tool, phase)
        case "error" | "success":
            return Variation("error", finding.tool)
        case "move":
            return Variation("shuffle" if built_in(finding.built_in_row).any_order else "order")
    return Variation(finding.kind)


def in_calls(baseline: Sequence[Facts]) -> set[Variation]:
    """Return how the baseline's calls vary."""
    runs = list({run.shape: run for run in baseline}.values())
    if len(runs) < 2:
        return set()
    found: set[Variation] = set()
    uses: dict[tuple[str, Phase | None], list[list[Meaning]]] = {}
    for number, run in enumerate(runs):
        for call in run.calls:
            if not (by_run := uses.get((call.tool, call.phase))):
                by_run = uses[call.tool, call.phase] = [[] for _ in runs]
            by_run[number].append(call)
    for (tool, phase), by_run in uses.items():
        if phase:
            found.update(_in_tool(tool, phase, by_run, runs[0]))
    if _differ([call.key for call in run.calls if not call.phase] for run in runs):
        found.add(Variation("neutral"))
    common = set.intersection(*[{call.key for call in run.calls if call.phase} for run in runs])
    if len(common) > 1 and _differ(_phases(run, common) for run in runs):
        found.add(Variation("order"))
    elif len(common) > 1 and _differ([key for key in run.by_key if key in common] for run in runs):
        found.add(Variation("shuffle"))
    found.update(_in_habits(runs) if runs[0].is_coding else ())
    failing = [{run.calls[at].tool for at in run.failures} for run in runs]
    found.update(Variation("error", t) for t in set.union(*failing) - set.intersection(*failing))
    return found


def all_differ(runs: Sequence[Facts]) -> bool:
    """Whether no two runs make the same calls, in whatever order."""
    shapes = {tuple(sorted([call.key for call in run.calls if call.phase])) for run in runs}
    return len(shapes) == len(runs)


def _in_tool(
    tool: str, phase: Phase, by_run: list[list[Meaning]], any_run: Facts
) -> Iterator[Variation]:
    if _differ(map(len, by_run)):
        yield Variation("calls", tool, phase)
    if not all(by_run) or not _differ({call.key for call in calls} for calls in by_run):
        return
    effect = any_run.interpreter.effect
    if phase == "act":
        yield Variation("wording", tool, phase)
    first, details = by_run[0][0], any_run.interpreter.replaced_words
    if (
        first.role != "write"
        or _differ(set(map(effect, calls)) for calls in by_run)
        or any(details(first, calls[0], ()) for calls in by_run)
    ):
        yield Variation("arguments", tool, phase)


def _in_habits(runs: Sequence[Facts]) -> Iterator[Variation]:
    for name, habit in HABITS.items():
        if {True, False} <= {run.keeps(name) for run in runs}:
            yield Variation(habit.row)
    if _differ(run.last_test in run.failures for run in runs):
        yield Variation("tests-failing")


def _phases(run: Facts, keys: set[CallKey]) -> list[set[CallKey]]:
    """Group the first use of each of these calls into stretches of one phase."""
    firsts = {call.key: call for call in run.calls if call.key in keys}.values()
    return [{call.key for call in phase} for _, phase in groupby(firsts, lambda call: call.phase)]


def _differ(values: Iterable[object]) -> bool:
    first, *rest = values
    return any(each != first for each in rest)

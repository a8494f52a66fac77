"""The ways in which a scenario's baseline samples differ among themselves."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from tuireview.compare.arguments import hard_values
from tuireview.compare.findings import Change
from tuireview.compare.lens import Step, Trace
from tuireview.compare.roles import PHASES

HARMLESS = frozenset({"reply", "wording", "shuffle", "latency", "cost"})
"""Variation that leaves a suite's samples in agreement about what was done."""


def way_of(change: Change) -> str:
    """Return the way of varying that could explain a change."""
    phase = PHASES[change.role or "neutral"]
    if change.kind in ("add", "remove"):
        return f"calls {phase}"
    if change.kind == "argument":
        return (
            "wording" if change.role == "write" and not change.sensitive else f"arguments {phase}"
        )
    if change.kind == "move":
        return "shuffle" if change.row == "reordered-in-phase" else "order"
    return change.kind


def among(traces: Sequence[Trace]) -> frozenset[str]:
    traces = list({trace.signature: trace for trace in traces}.values())
    if len(traces) < 2:
        return frozenset()

    def differ(view: Callable[[Trace], object]) -> bool:
        first = view(traces[0])
        return any(view(trace) != first for trace in traces[1:])

    ways = {way for phase in ("explore", "act", "verify") for way in _in_phase(traces, phase)}
    common = set.intersection(*({s.key for s in trace.steps if s.phase} for trace in traces))
    if differ(lambda trace: _phases(trace, common)):
        ways.add("order")
    elif differ(lambda trace: list(dict.fromkeys(s.key for s in trace.steps if s.key in common))):
        ways.add("shuffle")
    if differ(lambda trace: {call.tool for call in trace.run.calls if call.error}):
        ways.add("error")
    return frozenset(ways)


def _in_phase(traces: Sequence[Trace], phase: str) -> Iterator[str]:
    runs = [[step for step in trace.steps if step.phase == phase] for trace in traces]
    tools = {tuple(sorted(step.tool for step in steps)) for steps in runs}
    shared = set.intersection(*map(set, tools))
    if len(tools) > 1:
        yield f"calls {phase}"
    alike = [[step for step in steps if step.tool in shared] for steps in runs]
    if len({frozenset(step.key for step in steps) for steps in alike}) > 1:
        is_reworded = len({frozenset(map(_substance, steps)) for steps in alike}) == 1
        yield "wording" if is_reworded else f"arguments {phase}"
        if phase == "act":
            yield "wording"


def _substance(step: Step) -> object:
    return (step.tool, hard_values(step.args)) if step.role == "write" else step.key


def all_differ(traces: Sequence[Trace]) -> bool:
    shapes = {tuple(sorted(step.key for step in trace.steps if step.phase)) for trace in traces}
    return len(shapes) == len(traces)


def _phases(trace: Trace, keys: set[str]) -> list[set[str]]:
    firsts = {step.key: step for step in trace.steps if step.key in keys}.values()
    return [{step.key for step in phase} for _, phase in groupby(firsts, lambda step: step.phase)]

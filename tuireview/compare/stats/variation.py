"""Finds the ways in which a scenario's baseline samples differ among themselves, tool by tool."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, repeat
from operator import ne
from typing import NamedTuple

from tuireview.compare.arguments import hard_values
from tuireview.compare.findings import Change
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.roles import PHASES
from tuireview.compare.table import built_in
from tuireview.model import Json, KeyPath, Kind, Phase, Role

_HARMLESS = frozenset({"reply", "wording", "shuffle", "neutral", "latency", "cost"})
_FEWEST_NONCES = 3
"""An argument counts as a nonce only after this many values, all different."""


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


def explaining(change: Change) -> Variation:
    """Return the variation that could produce a change by chance."""
    return _explaining(change.kind, change.row, change.tool, change.role, change.sensitive)


@lru_cache(maxsize=4096)
def _explaining(kind: Kind, row: str, tool: str, role: Role | None, sensitive: bool) -> Variation:
    phase = PHASES[role or "neutral"]
    if role == "neutral":
        return Variation("neutral")
    match kind:
        case "add" | "remove":
            return Variation("calls", tool, phase)
        case "argument":
            is_wording = role == "write" and not sensitive
            return Variation("wording" if is_wording else "arguments", tool, phase)
        case "error" | "success":
            return Variation("error", tool)
        case "move":
            return Variation("shuffle" if built_in(row).any_order else "order")
    return Variation(kind)


def in_calls(
    baseline: Sequence[NormalizedRun], candidate: Iterable[NormalizedRun]
) -> set[Variation]:
    """Return how the baseline's calls vary. The candidate only helps to recognise nonces."""
    runs = list({run.signature: run for run in baseline}.values())
    if len(runs) < 2:
        return set()
    found: set[Variation] = set()
    everyone = [*baseline, *candidate]
    uses: dict[tuple[str, Phase | None], list[list[NormalizedCall]]] = {}
    for number, run in enumerate(runs):
        for call in run.calls:
            if not (by_run := uses.get((call.tool, call.phase))):
                by_run = uses[call.tool, call.phase] = [[] for _ in runs]
            by_run[number].append(call)
    for (tool, phase), by_run in uses.items():
        if phase:
            found.update(_in_tool(tool, phase, by_run, everyone))
    if _differ([call.key for call in run.calls if not call.phase] for run in runs):
        found.add(Variation("neutral"))
    common = set.intersection(*[{call.key for call in run.calls if call.phase} for run in runs])
    if len(common) > 1 and _differ(_phases(run, common) for run in runs):
        found.add(Variation("order"))
    elif len(common) > 1 and _differ([key for key in run.places if key in common] for run in runs):
        found.add(Variation("shuffle"))
    failing = [{call.tool for call in run.run.calls if call.error} for run in runs]
    found.update(Variation("error", t) for t in set.union(*failing) - set.intersection(*failing))
    return found


def all_differ(runs: Sequence[NormalizedRun]) -> bool:
    """Whether no two runs make the same calls, in whatever order."""
    shapes = {tuple(sorted([call.key for call in run.calls if call.phase])) for run in runs}
    return len(shapes) == len(runs)


def _in_tool(
    tool: str, phase: Phase, by_run: list[list[NormalizedCall]], everyone: Sequence[NormalizedRun]
) -> Iterator[Variation]:
    if count_varies := _differ(map(len, by_run)):
        yield Variation("calls", tool, phase)
    if not all(by_run) or not _differ({call.key for call in calls} for calls in by_run):
        return
    nonces = set() if count_varies else _nonces(tool, everyone)
    is_reworded = not _differ({_substance(call, nonces) for call in calls} for calls in by_run)
    if is_reworded or phase == "act":
        yield Variation("wording", tool, phase)
    if not is_reworded:
        yield Variation("arguments", tool, phase)


def _nonces(tool: str, runs: Sequence[NormalizedRun]) -> set[KeyPath]:
    """Find a tool's arguments, such as request ids, whose value no two of its calls share."""
    values: dict[KeyPath, list[str]] = defaultdict(list)
    for call, times in Counter([c for run in runs for c in run.by_tool.get(tool, ())]).items():
        for path, value in hard_values(call.args):
            values[path] += [value] * times
    fewest = max(len(runs), _FEWEST_NONCES)
    return {path for path, seen in values.items() if len(seen) == len(set(seen)) >= fewest}


def _substance(call: NormalizedCall, nonces: set[KeyPath]) -> object:
    """Return what is left of a call without its nonces and, for a write, without its free text."""
    if call.role == "write":
        return frozenset(item for item in hard_values(call.args) if item[0] not in nonces)
    return ascii(_blanked(call.args, nonces)) if nonces else call.key


def _blanked(value: Json, paths: set[KeyPath], at: KeyPath = ()) -> Json:
    if isinstance(value, dict):
        return {key: _blanked(value[key], paths, (*at, key)) for key in sorted(value)}
    if isinstance(value, list):
        return [_blanked(item, paths, (*at, index)) for index, item in enumerate(value)]
    return None if at in paths else value


def _phases(run: NormalizedRun, keys: set[str]) -> list[set[str]]:
    """Group the first use of each of these calls into stretches of one phase."""
    firsts = {call.key: call for call in run.calls if call.key in keys}.values()
    return [{call.key for call in phase} for _, phase in groupby(firsts, lambda call: call.phase)]


def _differ(values: Iterable[object]) -> bool:
    first = next(rest := iter(values))
    return any(map(ne, rest, repeat(first)))

"""Says how a golden checks less than its old version, in ways that no comparison of calls shows."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from tuireview.credentials import MASK
from tuireview.drift.facts import user_messages
from tuireview.formats.goldens.snapshot import is_snapshot
from tuireview.model import Contract, Json, Run, Scenario
from tuireview.text import plural, visible

_FIGURES = {"time": ("latency_ms",), "cost": ("cost_usd", "tokens")}
"""The fields of `Usage` by which each is compared, if both sides have one."""


def losses(scenario: Scenario) -> Iterator[str]:
    """Yield what the golden on the left of a scenario checks, and the one on the right does not."""
    old, new = (
        [r for r in runs if not r.variant] for runs in (scenario.baseline, scenario.candidate)
    )
    if old and old[0].contract:
        yield from _looser(old[0].contract, (new and new[0].contract) or Contract())
        return
    if len(new) < len(old):
        yield f"the golden has {plural(len(new), 'sample')}, and had {len(old):,}"
    if any(map(is_snapshot, new)) and not any(map(is_snapshot, old)):
        yield "the golden is now a snapshot, which keeps few argument values"
    elif old and new:
        yield from _lost_facts(old, new)
        if _has_more_unknown_values(scenario):
            yield "the golden has more arguments that are masked or unknown, and so match any value"


def _lost_facts(old: Sequence[Run], new: Sequence[Run]) -> Iterator[str]:
    if new[0].contract:
        yield "the golden is now a case, which expects no sequence of calls"
    if new[0].probe and not old[0].probe:
        yield "the golden is now a probe's output, so no calls are compared"
    for figure, fields in _FIGURES.items():
        had, has = (
            {field for field in fields for run in runs if getattr(run.usage, field)}
            for runs in (old, new)
        )
        if had and not had & has:
            yield f"the golden has lost its {figure}, so a rise goes unnoticed"
    if sum(map(_timing, new)) > sum(map(_timing, old)):
        yield "the golden accepts that a call comes earlier, or in another batch"
    if any(map(_has_turns, old)) and not any(map(_has_turns, new)):
        yield "the golden has lost the user's messages, so a write may come before any of them"


def _timing(run: Run) -> int:
    return sum(each.kind in ("turn", "batch") for each in run.amendments)


def _has_turns(run: Run) -> bool:
    return len(user_messages(run)) > 1


def _has_more_unknown_values(scenario: Scenario) -> bool:
    old, new = scenario.baseline, scenario.candidate
    if [run.calls for run in old] == [run.calls for run in new]:  # As in most of an update.
        return False
    return bool(_unknown_values(new) - _unknown_values(old))


def _unknown_values(runs: Sequence[Run]) -> Counter[str]:
    """Return, by tool, the most values that are masked or unknown in any one run."""
    most = Counter[str]()
    for run in runs:
        own = Counter[str]()
        for call in run.calls:
            own[call.tool] += 1 if call.args is None else _count_old_masks(call.args)
        most |= own
    return most


def _count_old_masks(args: Json) -> int:
    """Count the masks that have no check, and so match any credential."""
    text = json.dumps(args)
    return text.count(MASK) - text.count(f"{MASK}#")


def _looser(old: Contract, new: Contract) -> Iterator[str]:
    named = {*old.required, *old.allowed}
    for tool in old.forbidden:
        if tool not in new.forbidden:
            yield f"the case no longer forbids {visible(tool)}"
    for tool in old.required:
        if tool not in new.required:
            yield f"the case no longer requires {visible(tool)}"
    for tool in (*new.required, *new.allowed):
        if tool not in named:
            yield f"the case now allows {visible(tool)}"
    for tool, sets in old.args.items():
        if sets != new.args.get(tool):
            yield f"the case expects other arguments of {visible(tool)}"

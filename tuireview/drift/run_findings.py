"""The findings about whole runs: their status, reply, time and cost, and a probe's output."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tuireview.calls.identity import identify
from tuireview.calls.interpreter import Interpreter
from tuireview.config import Config
from tuireview.credentials import mask, mask_for_id
from tuireview.drift.facts import Fact
from tuireview.drift.findings import Finding, Rate
from tuireview.drift.sides import Shown, Sides
from tuireview.drift.wording import transition
from tuireview.model import ABSENT, Json, Kind, Probe, Run
from tuireview.text import clip, duration, money, visible
from tuireview.values import (
    differences,
    json_key,
    last_key,
    masked_at,
    path_text,
    value_at,
)


def finding(name: str, kind: Kind, row: str, text: str, *identity: Json, **rest: Json) -> Finding:
    """Return a finding whose id comes from its scenario's name, its kind and `identity`."""
    id = identify(name, kind, *identity)
    return Finding(id=id, scenario=name, kind=kind, built_in_row=row, text=text, **rest)


def missing(name: str, runs: int) -> Finding:
    found = finding(name, "missing", "scenario-missing", "the candidate has no run of it")
    rates = Rate(0, runs), Rate(0, 0)
    return replace(
        found, baseline_rate=rates[0], candidate_rate=rates[1], showing=(), changes_effects=True
    )


def new(name: str, runs: int) -> Finding:
    found = finding(name, "new", "scenario-new", "the baseline has no run of it")
    showing = tuple(range(runs))
    return replace(
        found, baseline_rate=Rate(0, 0), candidate_rate=Rate(runs, runs), showing=showing
    )


def failed_runs(sides: Sides) -> list[Finding]:
    """Return a finding if more runs fail, or never end although the baseline's runs do."""
    facts = [Fact("failed")]
    if any(each.run.ended for each in sides.baseline):
        facts.append(Fact("unfinished"))
    shown = sides.where(lambda each: any(map(each.has, facts)))
    if not shown.candidate:
        return []
    run = sides.candidate[shown.candidate[0]].run
    cause = mask(run.error or "error") if run.status == "error" else "unfinished"
    text = f"the run failed: {visible(clip(cause, 160))}" if run.ended else "the run never ended"
    fact = Fact("failed" if run.status == "error" else "unfinished")
    values = {"before": "ok", "after": cause, "fact": fact}
    return sides.rated(
        finding(sides.name, "status", "run-failed", text, run.ended, **values), shown
    )


class Figure(NamedTuple):
    """Latency, or cost, or else tokens, by sample, for the runs that have it."""

    kind: Kind
    field: str
    """Its name in `Usage`."""
    unit: Callable[[float], str]
    limit: float
    """The allowed ratio."""
    before: dict[int, float]
    after: dict[int, float]

    def are_high(self) -> tuple[list[bool], list[bool]]:
        """Say, for each run on each side, whether it is over the limit against the lowest run."""
        high = self.limit * min(*self.before.values(), *self.after.values())
        return [v > high for v in self.before.values()], [v > high for v in self.after.values()]


def figures(baseline: Sequence[Run], candidate: dict[int, Run], config: Config) -> list[Figure]:
    """Return each figure that both sides have, if any two runs differ in it by over its limit."""
    found: dict[Kind, Figure] = {}
    for kind, field, unit in _FIGURES:
        before, after = (
            {at: value for at, run in side if (value := getattr(run.usage, field))}
            for side in (enumerate(baseline), candidate.items())
        )
        if before and after:
            found.setdefault(kind, Figure(kind, field, unit, getattr(config, kind), before, after))
    return [each for each in found.values() if any(map(any, each.are_high()))]


_FIGURES: tuple[tuple[Kind, str, Callable[[float], str]], ...] = (
    ("latency", "latency_ms", duration),
    ("cost", "cost_usd", money),
    ("cost", "tokens", "{:,.0f} tokens".format),
)


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)  # The `statistics` module is slow to import.
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def rise(name: str, figure: Figure) -> list[Finding]:
    """Return a finding if the median run's time or cost is over the limit."""
    old, new = figure.before, figure.after
    before, after = median(list(old.values())), median(list(new.values()))
    limit = before * figure.limit
    lacking = tuple(i for i in old if old[i] <= limit)
    showing = tuple(j for j in new if new[j] > limit)
    rates = Rate(len(old) - len(lacking), len(old)), Rate(len(showing), len(new))
    if after <= limit or rates[1].share <= rates[0].share:
        return []
    found = finding(
        name,
        figure.kind,
        "slower" if figure.kind == "latency" else "costlier",
        f"{figure.unit(before)} → {figure.unit(after)}, {after / before:.1f} times as much",
        fact=Fact("figure", path=(figure.field,), value=json_key(after)),
        before=before,
        after=after,
        pair=(lacking[0], showing[0]),
        lacking=lacking,
        showing=showing,
        baseline_rate=rates[0],
        candidate_rate=rates[1],
        varies=max(old.values()) > figure.limit * min(old.values()),
    )
    return [found]


def probes(sides: Sides, old: Probe, interpreter: Interpreter) -> list[Finding]:
    """Return each changed value of a probe's output, or its fingerprint if only that is kept."""
    runs = sides.candidate.items()
    return gathered(sides, {j: _probe_changes(old, run.run.probe, interpreter) for j, run in runs})


def _probe_changes(old: Probe, new: Probe | None, interpreter: Interpreter) -> Iterator[Finding]:
    def moved(fact: Fact, before: Json, after: Json, text: str, *ids: Json) -> Finding:
        name, path = interpreter.scenario.name, fact.path
        found = finding(name, "probe", "probe-changed", text, path, *ids, fact=fact)
        return replace(found, path=path, before=before, after=after, changes_effects=True)

    fingerprint = Fact("probe", value=json_key(new and new.digest))
    if new and old.result is not ABSENT and new.result is not ABSENT:
        output = interpreter.value(new.result)
        for path in differences(interpreter.value(old.result), output):
            before, after = masked_at(old.result, path), masked_at(new.result, path)
            text = f"{visible(path_text(path)) or 'the output'}: {transition(before, after)}"
            fact = (
                Fact("probe", "", path, json_key(value_at(output, path))) if path else fingerprint
            )
            ids = (mask_for_id(each, last_key(path)) for each in (before, after))
            yield moved(fact, before, after, text, *ids)
    elif new is None or old.digest != new.digest:
        text = f"the fingerprint moved: {old.digest[:12]} → {new.digest[:12] if new else 'none'}"
        digests = old.digest, new.digest if new else ABSENT
        yield moved(fingerprint, *digests, text, *digests)


def gathered(sides: Sides, by_run: dict[int, Iterator[Finding]]) -> list[Finding]:
    """Rate the findings that each of the candidate's runs has against one expectation."""
    found: dict[str, Finding] = {}
    showing: dict[str, dict[int, None]] = {}
    for j, own in by_run.items():
        for each in own:
            found.setdefault(each.id, each)
            showing.setdefault(each.id, {})[j] = None
    rated = (sides.rated(each, Shown((), tuple(showing[id]))) for id, each in found.items())
    return [each for own in rated for each in own]

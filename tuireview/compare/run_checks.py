"""Finds the changes that concern a whole run: status, reply, time, cost, probes and contracts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from tuireview.compare import malformed, patches
from tuireview.compare.arguments import (
    differences,
    id_value_at,
    is_sensitive,
    masked_at,
    path_text,
)
from tuireview.compare.changes import transition
from tuireview.compare.expected_args import ExpectedArgs
from tuireview.compare.findings import Change, Occurrence, Rate, identify
from tuireview.compare.malformed import CALL_AS_TEXT, is_call_as_text
from tuireview.compare.normalize import Normalizer
from tuireview.config import Config, aliased
from tuireview.credentials import mask, mask_for_id
from tuireview.model import ABSENT, Contract, Json, KeyPath, Kind, Probe, Run
from tuireview.text import clip, contrast, duration, money, visible

Runs = Sequence[Run]


def run_changes(
    baseline: Runs, candidate: Runs, figures: Iterable["Figure"], normalizer: Normalizer
) -> Iterator[Occurrence]:
    """Yield the changes in the runs' status, time, cost and reply."""
    name = normalizer.scenario.name
    yield from failures(name, baseline, candidate)
    for figure in figures:
        yield from _rise(name, figure)
    if normalizer.config.outputs:
        yield from _replies(baseline, candidate, normalizer)


def _change(name: str, kind: Kind, row: str, message: str, *identity: Json, **rest: Json) -> Change:
    return Change(id=identify(name, kind, *identity), kind=kind, row=row, message=message, **rest)


def _seen(change: Change, before: list[bool], after: list[bool]) -> Iterator[Occurrence]:
    """Yield the change if more of the candidate's runs show it than of the baseline's."""
    old, new = Rate(sum(before), len(before)), Rate(sum(after), len(after))
    if new.share > old.share:
        lefts = [i for i, shows in enumerate(before) if not shows]
        pairs = tuple((i, j) for j, shows in enumerate(after) if shows for i in lefts)
        yield Occurrence(change, old, new, pairs, varies=any(before), disputed=not all(after))


def one_sided(name: str, baseline: Runs, candidate: Runs) -> Occurrence:
    """Return the change of a scenario that only one side has."""
    if baseline:
        change = _change(name, "missing", "scenario-missing", "the candidate has no run of it")
        return Occurrence(change, Rate(0, len(baseline)), Rate(0, 0))
    change = _change(name, "new", "scenario-new", "the baseline has no run of it")
    return Occurrence(change, Rate(0, 0), Rate(len(candidate), len(candidate)))


def failures(name: str, baseline: Runs, candidate: Runs) -> Iterator[Occurrence]:
    """Yield a change if more runs fail, or never end although the baseline's runs do."""
    must_end = any(run.ended for run in baseline)

    def failed(run: Run) -> bool:
        return run.status == "error" or (must_end and not run.ended)

    if run := next(filter(failed, candidate), None):
        cause = mask(run.error or "error") if run.status == "error" else "unfinished"
        text = (
            f"the run failed: {visible(clip(cause, 160))}" if run.ended else "the run never ended"
        )
        change = _change(name, "status", "run-failed", text, run.ended, before="ok", after=cause)
        yield from _seen(change, list(map(failed, baseline)), list(map(failed, candidate)))


def _replies(baseline: Runs, candidate: Runs, normalizer: Normalizer) -> Iterator[Occurrence]:
    known: set[object] = {run.reply for run in baseline}
    if known == {None} or all(run.reply in known for run in candidate):
        return
    known = {normalizer.patch(run) or normalizer.value(run.reply) for run in baseline}
    texts = [normalizer.value(run.reply) for run in candidate]
    contents = [normalizer.patch(run) or text for run, text in zip(candidate, texts, strict=True)]
    fresh = [content not in known for content in contents]
    if any(fresh):
        before, after = mask(baseline[0].reply), mask(candidate[fresh.index(True)].reply)
        message = "the reply changed: " + " → ".join(contrast(before, after))
        old_patch, new_patch = patches.parse(before), patches.parse(after)
        if is_patch := bool(old_patch or new_patch):
            message = patches.contrast(old_patch, new_patch)
        old = normalizer.value(mask_for_id(baseline[0].reply))
        identity = mask_for_id(old), mask_for_id(texts[fresh.index(True)])
        name = normalizer.scenario.name
        change = _change(
            name, "reply", "reply-changed", message, *identity, before=before, after=after
        )
        change = replace(change, effect=is_patch, sensitive=is_patch)
        for occurrence in _seen(change, [False] * len(baseline), fresh):
            yield replace(occurrence, varies=len(known) > 1, disputed=len(set(contents)) > 1)


class Figure(NamedTuple):
    """Latency, or cost, or else tokens, by sample, for the runs that have it."""

    kind: Kind
    before: dict[int, float]
    after: dict[int, float]
    limit: float
    """The allowed ratio."""
    unit: Callable[[float], str]
    field: str
    """Its name in `Usage`."""

    def are_high(self) -> tuple[list[bool], list[bool]]:
        """Say, for each run on each side, whether it is over the limit against the lowest run."""
        high = self.limit * min(*self.before.values(), *self.after.values())
        return [v > high for v in self.before.values()], [v > high for v in self.after.values()]


def figures(baseline: Runs, candidate: Runs, config: Config) -> Iterator[Figure]:
    """Yield each figure that both sides have, if any two runs differ in it by over its limit."""

    def known(name: str) -> tuple[dict[int, float], dict[int, float]] | None:
        before, after = (
            {at: value for at, run in enumerate(side) if (value := getattr(run.usage, name))}
            for side in (baseline, candidate)
        )
        return (before, after) if before and after else None

    found = []
    if sides := known("latency_ms"):
        found.append(Figure("latency", *sides, config.latency, duration, "latency_ms"))
    if sides := known("cost_usd"):
        found.append(Figure("cost", *sides, config.cost, money, "cost_usd"))
    elif sides := known("tokens"):
        found.append(Figure("cost", *sides, config.cost, _tokens, "tokens"))
    for figure in found:
        values = [*figure.before.values(), *figure.after.values()]
        if max(values) > figure.limit * min(values):
            yield figure


def _tokens(amount: float) -> str:
    return f"{amount:,.0f} tokens"


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)  # The `statistics` module is slow to import.
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def _rise(name: str, figure: Figure) -> Iterator[Occurrence]:
    old, new = list(figure.before.values()), list(figure.after.values())
    before, after = median(old), median(new)
    limit = before * figure.limit
    if after > limit:
        row = "slower" if figure.kind == "latency" else "costlier"
        message = (
            f"{figure.unit(before)} → {figure.unit(after)}, {after / before:.1f} times as much"
        )
        change = _change(name, figure.kind, row, message, before=before, after=after)
        for occurrence in _seen(change, [v > limit for v in old], [v > limit for v in new]):
            lefts, rights = list(figure.before), list(figure.after)
            pairs = tuple((lefts[i], rights[j]) for i, j in occurrence.pairs)
            yield replace(
                occurrence, pairs=pairs, varies=max(old) > figure.limit * min(old), disputed=False
            )


def rises_past_variants(
    baseline: Runs, candidate: Runs, variants: Sequence[Runs], normalizer: Normalizer
) -> Iterator[Occurrence]:
    """Yield each rise in time or cost that is over the limit against the runs' variants too.

    `variants` has, for each of the candidate's runs, the variants that it matches.
    """
    for figure in figures(baseline, candidate, normalizer.config):
        allowed = [
            max(getattr(variant.usage, figure.field) or inf for variant in variants[at])
            for at in figure.after
        ]
        if median(list(figure.after.values())) > figure.limit * median(allowed):
            yield from _rise(normalizer.scenario.name, figure)


def probes(baseline: Runs, candidate: Runs, normalizer: Normalizer) -> Iterator[Occurrence]:
    """Yield each changed value of a probe's output, or its fingerprint if only that is kept."""
    old = baseline[0].probe
    return _gathered(
        [_probe_changes(old, run.probe, normalizer) for run in candidate] if old else []
    )


def _probe_changes(old: Probe, new: Probe | None, normalizer: Normalizer) -> Iterator[Change]:
    def change(path: KeyPath, before: Json, after: Json, message: str, *ids: Json) -> Change:
        values = {"path": path, "before": before, "after": after}
        name = normalizer.scenario.name
        return _change(name, "probe", "probe-changed", message, path, *ids, **values)

    if new and old.result is not ABSENT and new.result is not ABSENT:
        for path in differences(normalizer.value(old.result), normalizer.value(new.result)):
            before, after = masked_at(old.result, path), masked_at(new.result, path)
            message = f"{visible(path_text(path)) or 'the output'}: {transition(before, after)}"
            ids = id_value_at(old.result, path), id_value_at(new.result, path)
            yield change(path, before, after, message, *ids)
    elif new is None or old.digest != new.digest:
        message = f"the fingerprint moved: {old.digest[:12]} → {new.digest[:12] if new else 'none'}"
        digests = old.digest, new.digest if new else ABSENT
        yield change((), *digests, message, *digests)


def _gathered(by_run: Sequence[Iterable[Change]]) -> Iterator[Occurrence]:
    """Yield each change that the candidate's runs have against a baseline of one."""
    changes: dict[str, Change] = {}
    samples: dict[str, set[int]] = defaultdict(set)
    for j, own in enumerate(by_run):
        for change in own:
            changes.setdefault(change.id, change)
            samples[change.id].add(j)
    for change in changes.values():
        yield from _seen(change, [False], [j in samples[change.id] for j in range(len(by_run))])


def breaches(contract: Contract, candidate: Runs, normalizer: Normalizer) -> Iterator[Occurrence]:
    """Yield each way in which the runs break a case's contract. One edit resolves it for all."""
    occurrences = _gathered([_breaches(contract, run, normalizer) for run in candidate])
    return (replace(occurrence, disputed=False) for occurrence in occurrences)


def _wrong_values(
    contract: Contract, tool: str, run: Run, j: int, normalizer: Normalizer
) -> Iterator[Change]:
    """Yield each value in which a run's `j`th call differs from those that its case expects."""
    args = run.calls[j].args
    if not (found := ExpectedArgs(contract, tool, normalizer).mismatch(args)):
        return
    for path in found.paths:
        before, after = masked_at(found.closest, path), masked_at(args, path)
        role = normalizer.normalize(run).calls[j].role
        yield _change(
            normalizer.scenario.name,
            "argument",
            "args-changed",
            f"{visible(clip(f'{tool} {path_text(path)}', 120))}: {transition(before, after)}",
            *(tool, path, id_value_at(args, path)),
            tool=tool,
            role=role,
            right=j,
            path=path,
            before=before,
            after=after,
            sensitive=role == "write" and is_sensitive(path, before, after),
        )


def _breaches(contract: Contract, run: Run, normalizer: Normalizer) -> Iterator[Change]:
    def breach(kind: Kind, row: str, tool: str, text: str, **rest: Json) -> Change:
        message = text.replace("{}", visible(clip(tool, 80)), 1)
        return _change(normalizer.scenario.name, kind, row, message, tool, tool=tool, **rest)

    def name(tool: str) -> str:
        """Return a tool's alias, unless the case itself knows the tool by this name."""
        is_known = tool in contract.required + contract.allowed + contract.forbidden
        return tool if is_known else aliased(tool, normalizer.config.aliases)

    for j, call in enumerate(run.calls):
        tool, place = name(call.tool), {"right": j, "after": mask(call.args)}
        if tool in contract.forbidden:
            yield breach(
                "forbidden", "forbidden-call", tool, "calls {}, which is forbidden", **place
            )
        elif tool not in contract.required + contract.allowed:
            yield breach("unexpected", "unexpected-call", tool, "calls {} unasked", **place)
        if fault := malformed.fault(place["after"], normalizer.schema(tool)):
            text = f"{{}}: its arguments {visible(fault)}"
            yield breach("invalid", "malformed-args", tool, text, **place)
        yield from _wrong_values(contract, tool, run, j, normalizer)
    if run.status == "ok":
        text = "does not call {}, which is required"
        text += f": {CALL_AS_TEXT}" if is_call_as_text(run.reply, contract.required) else ""
        for tool in contract.required:
            if all(name(call.tool) != tool for call in run.calls):
                yield breach("missed", "missed-required", tool, text)

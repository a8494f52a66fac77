"""Compares the runs of one scenario, and measures what they add to the suite's evidence."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from math import isfinite
from operator import attrgetter, itemgetter
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tuireview.compare import different_path, inventions, run_checks, task_mismatch, timing
from tuireview.compare.arguments import spellings
from tuireview.compare.changes import Differ, RunDiff
from tuireview.compare.effects import Effects, FileChanges
from tuireview.compare.findings import CALL_KINDS, SEVERITIES, Change, Finding, Occurrence, identify
from tuireview.compare.normalize import renamed, signature
from tuireview.compare.normalized_run import NormalizedRun
from tuireview.compare.origins import Origin
from tuireview.compare.roles import PHASES
from tuireview.compare.samples import Samples
from tuireview.compare.snapshot_normalizer import normalizer_for
from tuireview.compare.stats import shifts
from tuireview.compare.stats.features import Measurements, measure
from tuireview.compare.stats.shifts import Shift
from tuireview.compare.stats.statistics import Stratum
from tuireview.compare.table import Table, built_in
from tuireview.config import Alias, AnyOrder, Config, Rule, matches
from tuireview.credentials import mask_for_id
from tuireview.model import Call, KeyPath, Run, Scenario, Severity

Outcome: TypeAlias = Literal["better", "worse", "same"]

_effect, _second = attrgetter("effect"), itemgetter(1)


class Analysis(Struct, frozen=True):
    """The part of a comparison that takes time. It holds no run, so it is small to keep or send."""

    findings: tuple[Finding, ...]
    relaxed: list[Finding]
    changes_effects: bool
    measurements: Measurements = Measurements()
    shifts: dict[str, tuple[Shift, ...]] = {}
    """By a finding's id, the shifts across scenarios that would confirm it."""
    names: dict[str, str] = {}
    """The baseline's name for each tool that has an alias or looks renamed."""
    has_equal_calls: bool = False
    """The samples of both sides all make the same calls."""
    has_different_tasks: bool = False
    """The two sides seem to have been given different tasks under one name."""
    has_invented_value: bool = False
    """A candidate run uses an invented id that the baseline does not make up too."""
    file_changes: tuple[FileChanges, ...] = ()
    """For each baseline and then each candidate run, if it has findings and changed files."""


class Comparison:
    """One scenario, compared. It never changes, and knows of no other scenario and no verdict.

    Its findings have no evidence yet. `Result` gives them that, since it takes the whole suite.
    """

    def __init__(
        self,
        scenario: Scenario,
        config: Config,
        table: Table,
        *,
        live: bool = False,
        awaited: bool = False,
        analysis: Analysis | None = None,
    ) -> None:
        """Compare the scenario's runs at once.

        With `live`, a run that has no end counts as still going, and not as failed. With
        `awaited`, a scenario that has no candidate run counts as waiting, and not as missing.
        `analysis` is that of an earlier comparison of the same runs, which saves the work.
        """
        self.name, self.scenario, self.config, self._table = scenario.name, scenario, config, table
        self.normalizer = normalizer_for(scenario, config)
        golden, recorded = self.normalizer.scenario.baseline, self.normalizer.scenario.candidate
        self.baseline = [run for run in golden if not run.variant] or list(golden)
        """The baseline's samples, without its variants."""
        can_tell_running = live and (not golden or any(r.ended or r.contract for r in golden))
        self.running = [run for run in recorded if can_tell_running and not run.ended]
        self.candidate = [run for run in recorded if run.ended or not can_tell_running]
        self.waiting = not self.candidate and (awaited or bool(self.running))
        self._diffs: dict[tuple[bytes, bytes], RunDiff] = {}
        self._unmatched: set[int] = set()
        """While it is analysed: the candidate's samples whose effects no golden run has."""
        self.analysis = analysis or self._analyse()
        self.findings, self.measurements = self.analysis.findings, self.analysis.measurements
        self.relaxed = self.analysis.relaxed
        """The findings that a rule of the configuration hides."""
        self.changes_effects = self.analysis.changes_effects
        """Whether some candidate run did something that no baseline run or variant did."""
        self.has_different_tasks = self.analysis.has_different_tasks
        self.outcome = _outcome(self.baseline, self.candidate)
        """How the candidate's mean score compares with the baseline's, if both have scores."""

    @property
    def is_paired(self) -> bool:
        """Whether both sides have a run."""
        return bool(self.baseline and self.candidate)

    @property
    def unstable(self) -> bool:
        """Whether no two of its runs agree, on either side."""
        return self.measurements.unstable

    @cached_property
    def calls_digest(self) -> str:
        """A hash of the calls in the candidate's runs, which tells if they were recorded anew."""
        return identify(sorted(signature(run).hex() for run in self.scenario.candidate))

    @cached_property
    def outcome_stratum(self) -> Stratum | None:
        """What the scenario adds to the test of whether the suite's scores fell."""
        old, new = (_scores(side) for side in (self.baseline, self.candidate))
        ranks = {score: rank for rank, score in enumerate(sorted({*old, *new}, reverse=True))}
        return Stratum.of_scores([ranks[each] for each in old], [ranks[each] for each in new])

    def origin(self, run: Run, call: int, path: KeyPath) -> Origin | None:
        """Return where any argument of either side's runs came from, if it is an id."""
        return self.normalizer.origins(self.normalizer.normalize(run).run).of(call, path)

    def effects(self, run: Run) -> Effects:
        """Return the effects of one of either side's runs."""
        return self._differ.effects.of(self.normalizer.normalize(run))

    def calls_of(self, side: list[Run]) -> list[tuple[Sequence[Call], int]]:
        """Return a side's calls under the baseline's names, and how many runs make just those."""
        if self.analysis.has_equal_calls:
            return [(self.baseline[0].calls, len(side))]
        return [(renamed(run, self.analysis.names).calls, 1) for run in side]

    def changes(self, baseline: Run, candidate: Run) -> list[Change]:
        """Return every change of a call between two runs, also of its place in the conversation."""
        return self.diff(baseline, candidate).changes + self._early_writes(baseline, candidate)

    def change_ids(self, baseline: Run, candidate: Run) -> set[str]:
        """Return the ids of `changes`, without describing them."""
        found = self.diff(baseline, candidate).differences + self._early_writes(baseline, candidate)
        return {each.id for each in found}

    def changes_among(self, baseline: Run, candidate: Run, ids: Container[str]) -> list[Change]:
        """Return those of `changes` that have these ids, without describing the others."""
        diff = self.diff(baseline, candidate)
        of_calls = [diff.change(each) for each in diff.differences if each.id in ids]
        return of_calls + [
            each for each in self._early_writes(baseline, candidate) if each.id in ids
        ]

    def diff(self, baseline: Run, candidate: Run) -> RunDiff:
        """Compare one of the baseline's runs with one of the candidate's."""
        return self._diff(self.normalizer.normalize(baseline), self.normalizer.normalize(candidate))

    def samples_showing(self, finding: Finding) -> list[int]:
        """Return the indexes of the candidate's runs that show a finding."""
        shown = {j for _, j in finding.pairs if j < len(self.candidate)}
        if finding.change.kind == "new":
            return list(range(len(self.candidate)))
        if finding.change.kind not in CALL_KINDS - {"turn"} | {"path"}:
            return sorted(shown)
        # Of the runs with the same calls, `pairs` names only the first.
        signatures = [self.normalizer.normalize(run).signature for run in self.candidate]
        wanted = {signatures[j] for j in shown}
        return [j for j, calls in enumerate(signatures) if calls in wanted]

    def is_of(self, scenario: Scenario, config: Config) -> bool:
        """Whether this compared these very run objects, under an equal configuration."""
        old, new = (
            [list(map(id, side)) for side in (each.baseline, each.candidate)]
            for each in (self.scenario, scenario)
        )
        return old == new and self.config == config

    def is_subject_to(self, rule: Rule) -> bool:
        """Whether adding or removing a rule could change this comparison."""
        if not isinstance(rule, Alias) and not matches(rule.scenario, self.name):
            return False
        if isinstance(rule, AnyOrder):
            return True
        pattern = rule.candidate if isinstance(rule, Alias) else rule.tool
        runs = self.scenario.baseline + self.scenario.candidate
        tools = {call.tool for run in runs for call in run.calls}
        tools.update(self.normalizer.aliases.values() if self.config.aliases else ())
        return pattern == "*" or any(matches(pattern, tool) for tool in tools)

    @cached_property
    def _differ(self) -> Differ:
        return Differ(self.normalizer)

    @cached_property
    def _golden_effects(self) -> list[Effects]:
        return list(map(self.effects, self.normalizer.scenario.baseline))

    @cached_property
    def _inventions(self) -> inventions.Inventions:
        return inventions.Inventions(self.normalizer)

    def _diff(self, baseline: NormalizedRun, candidate: NormalizedRun) -> RunDiff:
        key = baseline.signature, candidate.signature
        if not (diff := self._diffs.get(key)):
            diff = self._diffs[key] = RunDiff(baseline, candidate, self._differ)
        return diff

    def _analyse(self) -> Analysis:
        name, baseline, candidate = self.name, self.baseline, self.candidate
        if self.waiting:
            return self._analysis([])
        if not self.is_paired:
            return self._analysis(self._findings([run_checks.one_sided(name, baseline, candidate)]))
        if contract := baseline[0].contract:
            breaches = run_checks.breaches(contract, candidate, self.normalizer)
            failures = run_checks.failures(name, [Run()], candidate)
            return self._analysis(self._findings([*breaches, *failures]))
        if baseline[0].probe:
            probes = run_checks.probes(baseline, candidate, self.normalizer)
            return self._analysis(self._findings(probes))
        variants = {j: own for j, run in enumerate(candidate) if (own := self._variants_like(run))}
        samples = {j: run for j, run in enumerate(candidate) if j not in variants}
        rises = self._rises_past(variants) if variants else []
        return self._compare_samples(samples, rises) if samples else self._analysis(rises)

    def _analysis(self, findings: list[Finding]) -> Analysis:
        """Return the analysis of these findings, with those that a rule hides in `relaxed`."""
        kept, relaxed = self._split_relaxed(findings)
        changes_effects = bool(self._unmatched) or any(each.changes_effects for each in kept)
        is_other_task = task_mismatch.differ(self.baseline, self.candidate)
        return Analysis(tuple(kept), relaxed, changes_effects, has_different_tasks=is_other_task)

    def _variants_like(self, run: Run) -> list[Run]:
        """Return the golden's accepted alternatives that a candidate run matches."""
        golden = self.normalizer.scenario.baseline
        if len(self.baseline) == len(golden):
            return []
        return [each for each in golden if each.variant and self._matches(each, run)]

    def _matches(self, variant: Run, run: Run) -> bool:
        if (variant.status, variant.ended) != (run.status, run.ended):
            return False
        if self.normalizer.patch(variant) != self.normalizer.patch(run):
            return False
        changes = self.changes(variant, run)
        # A variant without the user's messages does not say that a write may come before one.
        for sample in () if timing.user_messages(variant) else self.baseline:
            changes += self._early_writes(sample, run)
        return all(self._is_relaxed(change) or _is_serialised(change) for change in changes)

    def _rises_past(self, variants: dict[int, list[Run]]) -> list[Finding]:
        """Check the time and cost of the candidate's runs that match variants, by their index."""
        runs, matched = [self.candidate[j] for j in variants], list(variants.values())
        rises = run_checks.rises_past_variants(self.baseline, runs, matched, self.normalizer)
        return self._findings(_renumbered(rises, list(variants)))

    def _compare_samples(self, samples: dict[int, Run], rises: list[Finding]) -> Analysis:
        """Compare the baseline with the candidate's runs that match no variant, by their index.

        `rises` are the findings of the other runs.
        """
        runs = list(samples.values())
        every = [*self.baseline, *runs]
        figures = list(run_checks.figures(self.baseline, runs, self.config))
        normalized: list[NormalizedRun] = []
        findings: list[Finding] = []
        # If all runs make the same calls nothing is aligned, which is why large suites are quick.
        is_aligned = self.normalizer.may_differ(every)
        if is_aligned or any(map(self.normalizer.patch, every)):
            self._unmatched = {j for j, run in samples.items() if not self._has_known_effects(run)}
        if is_aligned:
            normalized, split = list(map(self.normalizer.normalize, every)), len(self.baseline)
            candidate = dict(zip(samples, normalized[split:], strict=True))
            findings = self._call_findings(normalized[:split], candidate)
        of_runs = list(run_checks.run_changes(self.baseline, runs, figures, self.normalizer))
        if is_aligned or timing.turns_differ(every):
            of_runs[:0] = timing.wrong_turns(self.baseline, runs, self._early_writes)
        findings += self._findings(_renumbered(of_runs, list(samples)))
        findings += [rise for rise in rises if all(rise.id != each.id for each in findings)]
        measurements = measure(self.baseline, runs, normalized, figures, self.normalizer)
        changes = [part.change for each in findings for part in each.members or [each]]
        return replace(
            self._analysis(findings),
            measurements=measurements,
            shifts=shifts.cases(changes, measurements.strata),
            names=self.normalizer.names if is_aligned else {},
            has_equal_calls=not is_aligned and len(samples) == len(self.candidate),
            has_invented_value=is_aligned and any(map(self._inventions.new_in, self.candidate)),
            file_changes=self._file_changes() if findings else (),
        )

    def _file_changes(self) -> tuple[FileChanges, ...]:
        effects = list(map(self.effects, self.baseline + self.candidate))
        if not any(each.files for each in effects):
            return ()
        return tuple(FileChanges(each.files, each.describe(), each.patch) for each in effects)

    def _early_writes(self, baseline: Run, candidate: Run) -> list[Change]:
        if not baseline.messages:
            return []
        old, new = map(self.normalizer.normalize, (baseline, candidate))
        return list(timing.early_writes(self.name, old, new, self._diff(old, new).slots))

    def _has_known_effects(self, run: Run) -> bool:
        """Whether a run's effects are those of a golden run, or differ only as rules allow."""
        effects, golden = self.effects(run), self.normalizer.scenario.baseline
        if any(map(effects.matches, self._golden_effects)):
            return True
        for each in golden if self.normalizer.ignores else ():
            changes = [change for change in self.diff(each, run).changes if change.effect]
            is_same_patch = effects.patch == self.effects(each).patch
            if is_same_patch and changes and all(map(self._is_relaxed, changes)):
                return True
        return False

    def _call_findings(
        self, baseline: list[NormalizedRun], candidate: dict[int, NormalizedRun]
    ) -> list[Finding]:
        samples = Samples(
            baseline,
            candidate,
            len(self.candidate),
            lambda i, j: self._diff(baseline[i], candidate[j]),
        )
        # One outline can stand for `ls` in one run and `git push` in another, so any run counts.
        occurrences = samples.occurrences(self._rank, 0.5 if self.normalizer.keeps_values else 0)
        findings = self._findings(self._explained(each, samples) for each in occurrences)
        kept, relaxed = self._split_relaxed(findings)
        if len(kept) < different_path.MANY_CHANGES or not samples.diverged:
            return findings
        i, j = samples.closest
        digest = self._normalized_digest(self.candidate[j] for j in candidate)
        return relaxed + different_path.fold(kept, baseline[i], candidate[j], self._table, digest)

    def _explained(self, occurrence: Occurrence, samples: Samples) -> Occurrence:
        """Fill in a change's `effect` and `sensitive` from all its pairs, and its `origin`."""
        change, first = occurrence.change, occurrence.pairs[0]
        copies = samples.copies[change.id]
        effect, sensitive = False, change.sensitive
        for at, own in copies.items():
            for each in own if at[1] in self._unmatched else ():
                if each.effect:
                    effect, sensitive = True, sensitive or samples.pairs[at].is_write_effect(each)
        own = copies[first]
        shown = own[0] if len(own) == 1 else max(reversed(own), key=_effect)
        origin, invented = self._inventions.behind(shown, self.candidate[first[1]])
        if effect == change.effect and sensitive == change.sensitive and not origin:
            return occurrence
        change = replace(
            change, effect=effect, sensitive=sensitive, origin=origin, invented=invented
        )
        return replace(occurrence, change=change)

    def _normalized_digest(self, runs: Iterable[Run]) -> str:
        plain = self.normalizer.value_without_rules
        digests = {
            identify([(c.tool, mask_for_id(plain(c.args))) for c in run.calls]) for run in runs
        }
        return identify(sorted(digests))

    def _findings(self, occurrences: Iterable[Occurrence]) -> list[Finding]:
        findings = []
        for each in occurrences:
            row, severity = self._row(each.change)
            findings.append(
                Finding(
                    scenario=self.name,
                    row=row,
                    row_severity=severity,
                    changes_effects=self._changes_effects(each),
                    change=each.change,
                    baseline_rate=each.baseline_rate,
                    candidate_rate=each.candidate_rate,
                    pairs=each.pairs,
                    count=each.count,
                    varies=each.varies,
                    disputed=each.disputed,
                )
            )
        return findings

    def _changes_effects(self, occurrence: Occurrence) -> bool:
        """Whether a change is part of why a candidate run's effects match no golden run's.

        Replay cases and probes record no effects. For them, a wrong call or value or a changed
        output counts instead. So does a missing scenario.
        """
        change = occurrence.change
        if change.kind in ("probe", "forbidden", "missed", "unexpected", "missing"):
            return True
        if self.baseline and self.baseline[0].contract:
            return change.kind == "argument"
        return change.effect and not self._unmatched.isdisjoint(map(_second, occurrence.pairs))

    def _split_relaxed(self, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        """Return the findings that no rule hides, and the others."""
        if not self.config.any_order and not self.normalizer.ignores:
            return findings, []
        kept: list[Finding] = []
        relaxed: list[Finding] = []
        for finding in findings:
            (relaxed if self._is_relaxed(finding.change) else kept).append(finding)
        return kept, relaxed

    def _row(self, change: Change) -> tuple[str, Severity]:
        """Return a change's row and severity in the project's table."""
        own = self._table.own_row(self.name, change.kind, change.tool, change.path)
        if own and change.row != "outside-sandbox":
            return own.id, own.severity
        row = self._table[change.row]
        if change.role == "neutral" and not row.hard:
            return row.id, "info"
        return row.id, (change.sensitive and row.sensitive) or row.severity

    def _rank(self, change: Change) -> int:
        return SEVERITIES.index(self._row(change)[1])

    def _is_relaxed(self, change: Change) -> bool:
        """Whether an `any_order` or `ignore` rule hides a change."""
        row = built_in(change.row)
        if row.any_order:
            phases = ("*", PHASES[change.role or "neutral"])
            rules = self.config.any_order
            if any(r.phase in phases and matches(r.scenario, self.name) for r in rules):
                return True
        if not self.normalizer.ignores or change.kind == "forbidden":
            return False
        if change.kind in CALL_KINDS and not row.hard and self.normalizer.ignores_tool(change.tool):
            return True
        shown = self._row(change)[0]
        return any(
            rule.row == shown
            and matches(rule.tool, change.tool)
            and any(matches(rule.path or "*", path) for path in spellings(change.path))
            for rule in self.normalizer.ignores
        )


def _renumbered(occurrences: Iterable[Occurrence], indexes: list[int]) -> Iterator[Occurrence]:
    """Turn indexes among some of the candidate's runs into those among all of them."""
    for each in occurrences:
        yield replace(each, pairs=tuple((i, indexes[j]) for i, j in each.pairs))


def _is_serialised(change: Change) -> bool:
    return change.kind == "batch" and not change.sensitive


def _scores(runs: list[Run]) -> list[float]:
    return [run.outcome for run in runs if run.outcome is not None and isfinite(run.outcome)]


def _outcome(baseline: list[Run], candidate: list[Run]) -> Outcome | None:
    if not (old := _scores(baseline)) or not (new := _scores(candidate)):
        return None
    rise = sum(new) / len(new) - sum(old) / len(old)
    return "better" if rise > 1e-9 else "worse" if rise < -1e-9 else "same"

"""Compares the runs of one scenario, and measures what they add to the suite's evidence."""

from collections.abc import Sequence
from functools import cached_property
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from tuireview.calls.identity import calls_digest, digest
from tuireview.calls.interpreter import Interpreter, renamed
from tuireview.config import Alias, AnyOrder, Config, Relaxation, Rule, matches
from tuireview.drift import (
    answers,
    case_findings,
    coding_findings,
    different_path,
    offered_tools,
    rules,
    run_findings,
    scores,
    task_mismatch,
)
from tuireview.drift.call_findings import CallFindings
from tuireview.drift.changes import Pair
from tuireview.drift.effects import Effects
from tuireview.drift.facts import Facts
from tuireview.drift.findings import CALL_KINDS, Finding
from tuireview.drift.grading import Grader
from tuireview.drift.inventions import Inventions
from tuireview.drift.profile import Conduct, Profile, profile
from tuireview.drift.rows import tool_words
from tuireview.drift.sides import Sides
from tuireview.drift.stats.features import Measurements, measure
from tuireview.drift.stats.statistics import Stratum
from tuireview.drift.table import Table
from tuireview.formats.goldens.snapshot import is_snapshot
from tuireview.memo import memoized
from tuireview.model import Call, Run, Scenario


class Analysis(Struct, frozen=True):
    """The part of a comparison that takes time. It holds no run, so it is small to keep or send."""

    findings: tuple[Finding, ...] = ()
    relaxed: tuple[Finding, ...] = ()
    """The findings that a rule of the configuration hides."""
    changes_effects: bool = False
    """Whether some candidate run did something that no baseline run or variant did."""
    measurements: Measurements = Measurements()
    names: dict[str, str] = {}
    """The baseline's name for each tool that has an alias or looks renamed."""
    has_equal_calls: bool = False
    """The samples of both sides all make the same calls."""
    has_different_tasks: bool = False
    """The runs seem to have been given different tasks under one name."""
    has_invented_value: bool = False
    """A candidate run uses an invented id that the baseline does not make up too."""
    changes_answer: bool = False
    """A run gives another answer, where that is breaking."""
    has_partial_calls: bool = False
    """The trace of some call holds only part of its arguments."""
    profile: Profile = Profile()
    rules_applied: tuple[Rule, ...] = ()
    """The project's rules that some call of the candidate's falls under."""
    tool_changes: tuple[str, ...] = ()
    """How the tools that the candidate was offered differ from the baseline's."""
    file_changes: tuple[Effects, ...] = ()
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
        self.interpreter = Interpreter(scenario, config)
        self.grader = Grader(self.interpreter, table)
        golden, recorded = self.interpreter.scenario.baseline, self.interpreter.scenario.candidate
        self.baseline = [run for run in golden if not run.variant] or list(golden)
        """The baseline's samples, without its variants."""
        can_tell_running = live and (not golden or any(r.ended or r.contract for r in golden))
        self.running = [run for run in recorded if can_tell_running and not run.ended]
        self.candidate = [run for run in recorded if run.ended or not can_tell_running]
        self.waiting = not self.candidate and (awaited or bool(self.running))
        self._facts: dict[int, Facts] = {}
        self.analysis = analysis or self._with_broken_rules(self._analyse())
        self.findings, self.measurements = self.analysis.findings, self.analysis.measurements
        self.changes_effects = self.analysis.changes_effects
        self.outcome = scores.outcome(self.baseline, self.candidate)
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
        return calls_digest(self.scenario.candidate)

    @cached_property
    def digests(self) -> list[str]:
        """A hash of each of the candidate's runs, which tells the very same recording."""
        compared = self.interpreter.scenario.candidate  # Beside a snapshot, these are outlines.
        recorded = dict(zip(map(id, compared), self.scenario.candidate, strict=True))
        return [digest(recorded[id(run)]) for run in self.candidate]

    @cached_property
    def outcome_stratum(self) -> Stratum | None:
        """What the scenario adds to the test of whether the suite's scores fell."""
        old, new = (scores.of(side) for side in (self.baseline, self.candidate))
        ranks = {score: rank for rank, score in enumerate(sorted({*old, *new}, reverse=True))}
        return Stratum.of_scores([ranks[each] for each in old], [ranks[each] for each in new])

    @property
    def has_collapsed(self) -> bool:
        """Whether its best score is now at most half of the baseline's worst."""
        if self.outcome != "worse":
            return False
        return 2 * max(scores.of(self.candidate)) <= min(scores.of(self.baseline))

    @cached_property
    def conducts(self) -> tuple[tuple[Conduct, ...], tuple[Conduct, ...]]:
        """How each of the baseline's and of the candidate's runs worked, for a coding agent."""
        own = self.analysis.profile
        if own.baseline or not own.is_coding:
            return own.baseline, own.candidate
        alone = Interpreter(Scenario(self.name, (self.baseline[0],), ()), self.config)
        same = (Conduct.of(Facts(self.baseline[0], alone)),)
        return same * len(self.baseline), same * len(self.candidate)

    def facts(self, run: Run) -> Facts:
        """Return the facts of one of either side's runs."""
        if id(run) not in self._facts:  # They keep the run, so its id is not reused.
            self._facts[id(run)] = Facts(run, self.interpreter)
        return self._facts[id(run)]

    def pair(self, baseline: Run, candidate: Run) -> Pair:
        """Align one of the baseline's runs with one of the candidate's."""
        return self._pair(self.facts(baseline), self.facts(candidate))

    @memoized
    def _pair(self, old: Facts, new: Facts) -> Pair:
        return Pair(old, new)

    @cached_property
    def without_rules(self) -> "Comparison":
        """The same runs under no rule that evens out or hides a value. It has no findings."""
        config = self.config.strict()
        if config == self.config:
            return self
        is_live = bool(self.running)
        return Comparison(self.scenario, config, self._table, live=is_live, analysis=Analysis())

    def calls_of(self, side: list[Run]) -> list[tuple[Sequence[Call], int]]:
        """Return a side's calls under the baseline's names, and how many runs make just those."""
        if self.analysis.has_equal_calls:
            return [(self.baseline[0].calls, len(side))]
        return [(renamed(run, self.analysis.names).calls, 1) for run in side]

    def is_subject_to(self, rule: Relaxation) -> bool:
        """Whether adding or removing a rule could change this comparison."""
        if not isinstance(rule, Alias) and not matches(rule.scenario, self.name):
            return False
        if isinstance(rule, AnyOrder):
            return True
        pattern = rule.candidate if isinstance(rule, Alias) else rule.tool
        runs = self.scenario.baseline + self.scenario.candidate
        tools = {call.tool for run in runs for call in run.calls}
        tools.update(self.interpreter.aliases.values())
        return pattern == "*" or any(matches(pattern, tool) for tool in tools)

    # From runs to findings

    def _analyse(self) -> Analysis:
        if self.waiting or not (self.baseline or self.candidate):
            return Analysis()
        if not self.candidate:
            return self._analysis([run_findings.missing(self.name, len(self.baseline))])
        if not self.baseline:
            return self._analysis([run_findings.new(self.name, len(self.candidate))])
        runs = dict(enumerate(self.candidate))
        if contract := self.baseline[0].contract:
            sides = self._sides(self.baseline, runs)
            breaches = case_findings.breaches(sides, contract)
            return self._analysis(breaches + run_findings.failed_runs(sides))
        if probe := self.baseline[0].probe:
            sides = self._sides(self.baseline, runs)
            return self._analysis(run_findings.probes(sides, probe, self.interpreter))
        variants = {j: own for j, run in runs.items() if (own := self._variants_like(run))}
        samples = {j: run for j, run in runs.items() if j not in variants}
        rises = self._rises_past(variants)
        return self._compare_samples(samples, rises) if samples else self._analysis(rises)

    def _with_broken_rules(self, analysis: Analysis) -> Analysis:
        """A rule sees each run in full, and under nothing that hides or evens out a value."""
        if not self.config.rule or not self.candidate:
            return analysis
        full = [run for run in self.scenario.candidate if run.ended or not self.running]
        golden = () if self.interpreter.outlines else self.scenario.baseline
        plain = self.config.strict()
        interpreter = Interpreter(Scenario(self.name, golden, tuple(full)), plain)
        runs = [
            Facts(run, interpreter) for run in full if not run.contract and not is_snapshot(run)
        ]
        broken = rules.findings(self.name, self.config.rule, runs, len(self.baseline))
        own = (rule for rule in self.config.rule if matches(rule.scenario, self.name))
        return replace(
            analysis,
            findings=(
                *(self.grader.graded(each, Measurements()) for each in broken),
                *analysis.findings,
            ),
            rules_applied=tuple(r for r in own if any(rules.applies_to(r, run) for run in runs)),
        )

    def _sides(self, baseline: Sequence[Run], candidate: dict[int, Run]) -> Sides:
        new = {j: self.facts(run) for j, run in candidate.items()}
        return Sides(self.name, list(map(self.facts, baseline)), new, len(self.candidate))

    def _compare_samples(self, samples: dict[int, Run], rises: list[Finding]) -> Analysis:
        """Compare the baseline with the candidate's runs that match no variant, by their index.

        `rises` are the findings of the other runs.
        """
        sides, runs = self._sides(self.baseline, samples), [*self.baseline, *samples.values()]
        figures = run_findings.figures(self.baseline, samples, self.config)
        # If all runs make the same calls none is interpreted, which is why large suites are quick.
        differ = self.interpreter.may_differ(runs)
        unmatched: set[int] = set()
        if differ or any(map(self.interpreter.patch, runs)):
            unmatched = {j for j, run in samples.items() if not self._has_known_effects(run)}
        inventions = Inventions(sides.baseline)
        findings = self._call_findings(sides, unmatched, inventions) if differ else []
        findings += run_findings.failed_runs(sides)
        for figure in figures:
            findings += run_findings.rise(self.name, figure)
        findings += answers.findings(sides) if self.config.outputs else []
        findings += scores.findings(sides)
        own_way = differ and self._goes_own_way(findings, sides)
        if own_way and self._is_coding(sides):
            findings += coding_findings.fewer_early_reads(sides)
        findings += [rise for rise in rises if all(rise.id != each.id for each in findings)]
        measurements = self._measure(sides, figures, differ)
        analysis = self._analysis(findings, measurements)
        return replace(
            analysis,
            findings=tuple(
                self._folded(analysis.findings, sides) if own_way else analysis.findings
            ),
            changes_answer=any(
                each.built_in_row == "answer-changed" and each.is_grave
                for each in analysis.findings
            ),
            profile=replace(
                profile(
                    [self.facts(run.recorded or run) for run in self.baseline],
                    list(sides.candidate.values()),
                    differ,
                ),
                reading_varies=_reading_varies(findings, measurements),
                has_failed_write=differ
                and any(run.calls[at].is_write for run in sides.baseline for at in run.failures),
                goes_own_way=own_way,
            ),
            has_partial_calls=any(call.args_partial for run in runs for call in run.calls),
            tool_changes=tuple(offered_tools.changes(self.baseline, self.candidate)),
            changes_effects=bool(unmatched),
            names=self.interpreter.names if differ else {},
            has_equal_calls=not differ and len(samples) == len(self.candidate),
            has_invented_value=differ and any(map(inventions.new_in, sides.candidate.values())),
            file_changes=self._file_changes() if findings else (),
        )

    def _call_findings(
        self, sides: Sides, unmatched: set[int], inventions: Inventions
    ) -> list[Finding]:
        pairs = {(i, j): self._pair(sides.baseline[i], sides.candidate[j]) for i, j in sides.pairs}
        found = list(CallFindings(sides, pairs, self._recorded_tools, unmatched, inventions))
        return coding_findings.regraded(found, sides) if self._is_coding(sides) else found

    def _is_coding(self, sides: Sides) -> bool:
        return any(run.is_coding for run in (*sides.baseline, *sides.candidate.values()))

    def _goes_own_way(self, findings: Sequence[Finding], sides: Sides) -> bool:
        """Whether there are many findings, and under half of the runs' calls pair up."""
        if sum(each.kind in CALL_KINDS for each in findings) < different_path.MANY_CHANGES:
            return False
        pairs = [self._pair(sides.baseline[i], sides.candidate[j]) for i, j in sides.pairs]
        runs = sides.candidate.values()
        best = [max(p.paired for p in pairs if p.new.shape == run.shape) for run in runs]
        return sum(best) < len(best) / 2

    def _folded(self, findings: Sequence[Finding], sides: Sides) -> Sequence[Finding]:
        i, j = sides.pairs[0]
        closest = self._pair(sides.baseline[i], sides.candidate[j])
        return different_path.fold(findings, closest, sides, self._table)

    def _measure(
        self, sides: Sides, figures: list[run_findings.Figure], differ: bool
    ) -> Measurements:
        """Measure the runs as they were recorded, so that an accept takes no evidence away."""
        runs = list(sides.candidate.values())
        measured = measure(sides.baseline, runs, figures, differ)
        if not any(run.recorded for run in self.baseline):
            return measured
        recorded = [self.facts(run.recorded or run) for run in self.baseline]
        return measure(recorded, runs, figures, True).with_shifts_of(measured)

    def _analysis(
        self, findings: list[Finding], measurements: Measurements | None = None
    ) -> Analysis:
        """Give findings their rows and severities, and set aside those that a rule hides."""
        measurements = measurements or Measurements()
        kept: list[Finding] = []
        relaxed: list[Finding] = []
        for each in findings:
            finding = self.grader.graded(each, measurements)
            (relaxed if self.grader.is_relaxed(finding) else kept).append(finding)
        return Analysis(
            tuple(kept),
            tuple(relaxed),
            changes_effects=any(each.changes_effects for each in kept),
            measurements=measurements,
            has_different_tasks=task_mismatch.differ(self.baseline, self.candidate),
        )

    def _file_changes(self) -> tuple[Effects, ...]:
        runs = self.baseline + self.candidate
        effects = [replace(self.facts(run).effects, by_call={}, counts={}) for run in runs]
        return tuple(effects) if any(each.files for each in effects) else ()

    @cached_property
    def _recorded_tools(self) -> frozenset[str]:
        runs = (run.recorded or run for run in self.scenario.baseline)
        tools = {call.tool for run in runs for call in run.calls}
        return frozenset([tool_words(self.interpreter.names.get(tool, tool)) for tool in tools])

    # One run against one golden run

    def _changes(self, golden: Run, run: Run) -> list[Finding]:
        """Return the findings about calls that no rule hides, as if these were the only runs."""
        sides = Sides(self.name, [self.facts(golden)], {0: self.facts(run)}, 1)
        found = self._call_findings(sides, {0}, Inventions(sides.baseline))
        graded = (self.grader.graded(each, Measurements()) for each in found)
        return [each for each in graded if not self.grader.is_relaxed(each)]

    def _has_known_effects(self, run: Run) -> bool:
        """Whether a run's effects are those of a golden run, as far as they are compared."""
        effects, golden = self.facts(run).effects, self.interpreter.scenario.baseline
        alike = (each for each in golden if effects.matches(self.facts(each).effects))
        if any(self._has_same_writes(each, run) for each in alike):
            return True
        has_unknown = any(call.args is None for each in (run, *golden) for call in each.calls)
        if not self.interpreter.ignores and not has_unknown:
            return False
        alike = (each for each in golden if self.facts(each).effects.patch == effects.patch)
        return any(not any(f.changes_effects for f in self._changes(each, run)) for each in alike)

    def _has_same_writes(self, golden: Run, run: Run) -> bool:
        """Whether runs with equal effects also agree in their writes' words, and in their order."""
        old, new = self.facts(golden), self.facts(run)
        if not new.effects.by_call or old.shape == new.shape:
            return True
        pair = self._pair(old, new)
        own = (
            c for c in pair.changes if pair.replaced_words(c) or pair.reorders_writes(c) is not None
        )
        return not any(map(pair.changes_effects, own))

    def _variants_like(self, run: Run) -> list[Run]:
        """Return the golden's accepted alternatives that a candidate run matches."""
        golden = self.interpreter.scenario.baseline
        if len(self.baseline) == len(golden):
            return []
        return [each for each in golden if each.variant and self._matches(each, run)]

    def _matches(self, variant: Run, run: Run) -> bool:
        if (variant.status, variant.ended) != (run.status, run.ended):
            return False
        if self.interpreter.patch(variant) != self.interpreter.patch(run):
            return False
        old, new = self.facts(variant), self.facts(run)
        if self.config.outputs and variant.reply is not None and answers.difference(old, new):
            return False
        if scores.outcome([variant], [run]) == "worse":
            return False
        changes = self._changes(variant, run)
        # A variant without the user's messages does not say that a write may come before one.
        if not self.facts(variant).user_messages:
            for sample in self.baseline:
                changes += [each for each in self._changes(sample, run) if each.kind == "turn"]
        return all(each.kind == "batch" and not each.is_grave for each in changes)

    def _rises_past(self, variants: dict[int, list[Run]]) -> list[Finding]:
        """Return each rise in time or cost that is over the limit against the variants too."""
        runs, found = {j: self.candidate[j] for j in variants}, []
        for figure in run_findings.figures(self.baseline, runs, self.config) if runs else ():
            allowed = [
                max(getattr(variant.usage, figure.field) or inf for variant in variants[j])
                for j in figure.after
            ]
            spent = run_findings.median(list(figure.after.values()))
            if spent > figure.limit * run_findings.median(allowed):
                found += run_findings.rise(self.name, figure)
        return found


def _reading_varies(findings: Sequence[Finding], measurements: Measurements) -> bool:
    if any(each.phase == "explore" for each in measurements.variations):
        return True
    return any(
        each.role in ("read", "search") and each.kind in ("add", "argument") for each in findings
    )

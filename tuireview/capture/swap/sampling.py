"""Chooses which runs to make next, so that samples go where the doubt is.

Every task runs once a side. One that differs gets three samples. One that then fails the gate, or
nearly does, gets one more at a time until chance is ruled out or explains it. That last step is
what keeps false alarms down: a task that was picked for an unlucky run has to show it again.

The choice depends only on the runs that were asked for, so a resumed swap makes the same choices.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tuireview.config import Config
from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding
from tuireview.drift.result import Result
from tuireview.drift.stats.statistics import ALPHA, fisher
from tuireview.drift.table import Table
from tuireview.model import FailOn, Run, Scenario
from tuireview.text import plural

USUAL_SAMPLES = 3
MAX_SAMPLES = 20
_SETTLED = 0.005
"""Fisher's p at which one task's change needs no more runs, as for 0/5 → 5/5. Each task whose
baseline varies is another chance to get there by luck, so it is divided among those."""
_SETTLED_PATTERN = 1e-5
"""The same for a pattern. Its test does not know that the tasks were picked, so it needs room."""


class Job(NamedTuple):
    """One run to make. A side is named by its folder, and samples count from 1."""

    side: str
    task: str
    sample: int


class Limits(NamedTuple):
    """The least and the most samples of a task on one side, and the most runs in all."""

    samples: int
    max_samples: int
    runs: int

    @classmethod
    def of(
        cls, size: int, samples: int = 1, max_samples: int | None = None, budget: int | None = None
    ) -> "Limits":
        """`size` is the runs that one sample of everything takes.

        Unless more is asked for, the whole swap takes no more than two further samples would.
        """
        most = max_samples or max(MAX_SAMPLES, samples)
        unasked = size * (max_samples or samples + USUAL_SAMPLES - 1)
        return cls(samples, most, min(budget or unasked, size * most))


class Sampler:
    """Asks for runs in rounds. Put each round's in `runs` before asking for the next."""

    def __init__(
        self,
        tasks: Sequence[str],
        baseline: str | Mapping[str, tuple[Run, ...]],
        candidates: Sequence[str],
        limits: Limits,
        config: Config,
    ) -> None:
        """`baseline` is the side to run, or else each task's golden runs."""
        self.runs: dict[Job, Run] = {}
        self.results = {side: Result(config, Table(config)) for side in candidates}
        self._tasks, self._baseline, self._limits = tasks, baseline, limits
        self._samples = {side: dict.fromkeys(tasks, 0) for side in candidates}
        self._gates: tuple[FailOn, ...] = config.fail_on, "breaking"

    def rounds(self) -> Iterator[list[Job]]:
        while True:
            jobs: dict[Job, None] = {}
            touched: list[tuple[str, str]] = []
            for task in self._tasks:
                for side, samples in self._samples.items():
                    wanted = self._wanted(side, task)
                    if wanted == samples[task]:
                        continue
                    every = self._jobs(side, task, wanted)
                    new = [job for job in every if job not in self.runs and job not in jobs]
                    if len(self.runs) + len(jobs) + len(new) <= self._limits.runs:
                        jobs.update(dict.fromkeys(new))
                        samples[task] = wanted
                        touched.append((side, task))
            if not touched:
                return
            yield list(jobs)
            for side, result in self.results.items():
                own = (self._scenario(side, task) for each, task in touched if each == side)
                self.results[side] = result.updated({s.name: self.compare(s, result) for s in own})

    def compare(self, scenario: Scenario, result: Result) -> Comparison:
        return Comparison(scenario, result.config, result.table)

    def remarks(self, side: str) -> Iterator[str]:
        """Say what a candidate's verdict could have missed, and what more samples would settle."""
        samples = self._samples[side]
        fewest = min(samples.values())
        count = sum(each == fewest for each in samples.values())
        if fewest < self._limits.max_samples or fewest < USUAL_SAMPLES:
            more = fewest + USUAL_SAMPLES - 1
            yield (
                f"{count:,} of {plural(len(samples), 'task')} had {plural(fewest, 'sample')}."
                f" There, a change in half of the runs is missed 1 time in {2**fewest:,} or more."
                f" With --samples {more} it is 1 in {2**more:,}."
            )
        unsettled = [samples[task] for task in self._tasks if self._is_in_doubt(side, task)]
        if not unsettled:
            return
        more = max(MAX_SAMPLES, 2 * max(unsettled))
        advice = f"To go on from here, add --max-samples {more}, and raise any --budget."
        if not isinstance(self._baseline, str) and min(unsettled) >= USUAL_SAMPLES:
            advice = (
                "The goldens may lack it by chance: add samples of the old model with pin --add."
            )
        tasks = plural(len(unsettled), "task")
        yield f"The runs allowed did not settle the change in {tasks}. {advice}"

    def _wanted(self, side: str, task: str) -> int:
        """Return how many samples a task should have after the next round."""
        have, limits = self._samples[side][task], self._limits
        if not have:
            return limits.samples
        if not self._is_in_doubt(side, task):
            return have
        return min(max(have + 1, USUAL_SAMPLES), limits.max_samples)

    def _is_in_doubt(self, side: str, task: str) -> bool:
        result = self.results[side]
        comparison, findings = result.comparisons[task], result.findings.get(task, ())
        if not comparison.is_paired:
            return False
        if self._samples[side][task] >= USUAL_SAMPLES:
            return any(self._is_unsettled(each, result) for each in findings)
        return (
            comparison.changes_effects
            or any(run.status == "error" for run in (*comparison.baseline, *comparison.candidate))
            or comparison.outcome in ("worse", "better")
            or any(each.severity in self._gates or self._fails(each) for each in findings)
        )

    def _is_unsettled(self, finding: Finding, result: Result) -> bool:
        is_pinned = not isinstance(self._baseline, str)
        of_pattern = min(result.evidence.support([finding]).values(), default=1)
        if finding.kind == "rule" or of_pattern <= _SETTLED_PATTERN:
            return False
        if is_pinned and not result.evidence.noisy:
            return False  # Only the baseline's own variation could excuse it.
        chance = fisher(finding.baseline_rate, finding.candidate_rate)
        if self._fails(finding):
            return chance > _SETTLED / max(1, result.evidence.noisy)
        # More of the candidate's runs alone would confirm what a few goldens lack by chance.
        if is_pinned or finding.evidence != "suspect" or finding.severity not in self._gates:
            return False
        return round(chance, 9) <= ALPHA

    def _fails(self, finding: Finding) -> bool:
        return any(map(finding.fails, self._gates))

    def _jobs(self, side: str, task: str, samples: int) -> list[Job]:
        sides = [self._baseline, side] if isinstance(self._baseline, str) else [side]
        return [Job(each, task, sample) for sample in range(1, samples + 1) for each in sides]

    def _scenario(self, side: str, task: str) -> Scenario:
        def runs_of(owner: str) -> tuple[Run, ...]:
            jobs = self._jobs(side, task, self._samples[side][task])
            return tuple(self.runs[job] for job in jobs if job.side == owner)

        baseline = self._baseline
        before = runs_of(baseline) if isinstance(baseline, str) else baseline[task]
        return Scenario(task, before, runs_of(side))

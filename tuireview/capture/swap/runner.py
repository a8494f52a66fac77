"""Makes the runs that the sampler asks for, several at once, and keeps each as it ends."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import timedelta

from tuireview.capture.swap.agent import Agent
from tuireview.capture.swap.folder import RunFolder
from tuireview.capture.swap.sampling import Job, Sampler
from tuireview.errors import UserError
from tuireview.model import Run
from tuireview.text import clip, money, plural

_FIRST_FEW = 3


class Runner:
    """Runs a swap to its end. A run that its folder has already is not made again."""

    def __init__(
        self,
        agent: Agent,
        tasks: Mapping[str, tuple[str, str]],
        folders: Mapping[str, RunFolder],
        sampler: Sampler,
    ) -> None:
        """`tasks` has each scenario's task, as its name and its text."""
        self.made = 0
        """How many times the command has been run."""
        self._agent, self._tasks, self._folders = agent, tasks, folders
        self._sampler = sampler
        self._working: set[str] = set()
        """The sides that have a run that did not fail."""
        self._cost, self._tokens = 0.0, 0
        self._start = time.monotonic()

    def run(self, jobs_at_once: int, show: Callable[[str], None]) -> None:
        """Make every round of runs. `show` is told the progress after each run."""
        pool = ThreadPoolExecutor(jobs_at_once)
        try:
            for number, jobs in enumerate(self._sampler.rounds(), 1):
                for done, total in self._run_round(jobs, pool):
                    show(self._progress(number, done, total))
        finally:
            self._agent.stop()
            pool.shutdown(cancel_futures=True)

    def failures(self, side: str) -> str | None:
        """Say how many of a side's runs failed. Where both sides' do, no finding would."""
        own = [run for job, run in self._sampler.runs.items() if job.side == side]
        if not (failed := [run for run in own if run.status == "error"]):
            return None
        lines = (failed[0].error or "no cause given").splitlines()
        cause = clip(": ".join(dict.fromkeys([lines[0], lines[-1]])), 200)
        return f"{len(failed):,} of {plural(len(own), 'run')} of {side} failed, such as: {cause}"

    def _run_round(
        self, jobs: Sequence[Job], pool: ThreadPoolExecutor
    ) -> Iterator[tuple[int, int]]:
        """Yield after each run how many have been made, and how many are to be."""
        first = {s: [job for job in jobs if job.side == s][:_FIRST_FEW] for s in self._folders}
        missing = []
        for job in jobs:
            if self._folders[job.side].has(job.task, job.sample):
                self._take(job)
            else:
                missing.append(job)
        futures = {pool.submit(self._make, job): job for job in missing}
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            self._count(self._take(job := futures[future]))
            self._require_working(first[job.side])
            yield done, len(missing)

    def _make(self, job: Job) -> None:
        folder = self._folders[job.side]
        run = self._agent.run(*self._tasks[job.task], folder.model, job.sample)
        folder.write(job.task, job.sample, run)

    def _take(self, job: Job) -> Run:
        """Read a run back, so that it is judged just as `diff` and a resumed swap will."""
        run = self._sampler.runs[job] = self._folders[job.side].read(job.task, job.sample)
        if run.status == "ok":
            self._working.add(job.side)
        return run

    def _count(self, run: Run) -> None:
        self.made += 1
        self._cost += run.usage.cost_usd or 0
        self._tokens += run.usage.tokens or 0

    def _require_working(self, first: Sequence[Job]) -> None:
        """Stop once a side's first few runs have all failed, unless a later one has worked."""
        runs, side = self._sampler.runs, first[0].side
        if side not in self._working and all(job in runs for job in first):
            raise UserError(
                f"stopped, since every run of {self._folders[side].model} so far has failed."
                f" In {first[0].task}:\n{runs[first[0]].error or 'no cause given'}"
            )

    def _progress(self, number: int, done: int, total: int) -> str:
        parts = [f"Round {number}: {done:,} of {plural(total, 'run')}"]
        if self._cost or self._tokens:
            cost = money(self._cost) if self._cost else plural(self._tokens, "token")
            parts.append(f"{cost} so far")
        if done < total:
            pace = (time.monotonic() - self._start) / self.made
            parts.append(f"about {timedelta(seconds=round(pace * (total - done)))} left")
        return ", ".join(parts)

"""What `swap`'s sampling costs and catches, on real traces: `python -m tests.benchmarks.swap`.

A simulated agent answers a task with one of gpt-4o's four trials of it, drawn anew for each run.
On a steady task it always gives the same one. `--overhead` times the command itself.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from tests.drift.planting import REGRESSIONS, trials
from tests.support import run, tuireview, write
from tuireview.calls.interpreter import signature
from tuireview.capture.swap.sampling import Limits, Sampler
from tuireview.config import Config

PLANS = {
    "3 a side": {"samples": 3, "max_samples": 3},
    "`swap`": {},
    "`--samples 2`": {"samples": 2},
    "`--samples 3`": {"samples": 3},
}
SUITES = {"1 in 10": 0.1, "all": 1.0}


class Remembering(Sampler):
    """Four trials can be dealt in few ways, so each way is compared once."""

    known = {}  # noqa: RUF012

    def compare(self, scenario, result):
        sides = (
            tuple(sorted((str(run.location), signature(run)) for run in side))
            for side in (scenario.baseline, scenario.candidate)
        )
        if (key := (scenario.name, *sides)) not in self.known:
            self.known[key] = super().compare(scenario, result)
        return self.known[key]


def simulate(seed, noisy_share, plan, goldens=0, regression=None, copies=1):
    """Return the findings that fail the default gate, and the runs made for each task."""
    real = trials("gpt-4o")
    pools = {f"{name}-{copy}": runs for name, runs in real.items() for copy in range(copies)}
    dice = random.Random(f"suite {seed}")
    noisy = dice.sample(list(pools), round(noisy_share * len(pools)))
    pools = {name: runs if name in noisy else [dice.choice(runs)] for name, runs in pools.items()}

    def draw(side, task, sample):
        dice = random.Random(f"{seed} {side} {task} {sample}")
        run = dice.choice(pools[task])
        if regression and side == "new" and dice.random() < regression[2]:
            return replace(run, calls=tuple(regression[1](list(run.calls), dice)))
        return run

    pinned = {task: tuple(draw("old", task, n + 1) for n in range(goldens)) for task in pools}
    limits = Limits.of(len(pools) * (1 if goldens else 2), **plan)
    sampler = Remembering(list(pools), pinned if goldens else "old", ["new"], limits, Config())
    for jobs in sampler.rounds():
        sampler.runs.update({job: draw(*job) for job in jobs})
    failing = [finding for finding in sampler.results["new"] if finding.fails("breaking")]
    return failing, len(sampler.runs) / len(pools)


def measure(noisy_share, plan, goldens, options):
    """Return the cells of one row: with nothing planted, and then with each regression."""
    same = [
        simulate(seed, noisy_share, plan, goldens, copies=options.copies)
        for seed in range(options.swaps)
    ]
    cells = [f"{mean(runs for _, runs in same):.1f}", f"{mean(bool(f) for f, _ in same):.1%}"]
    caught, costs = [], []
    for regression in REGRESSIONS.values():
        for seed in range(options.planted):
            failing, runs = simulate(seed, noisy_share, plan, goldens, regression, options.copies)
            caught.append(any(finding.tool == regression[0] for finding in failing))
            costs.append(runs)
    return cells + ([f"{mean(costs):.1f}", f"{mean(caught):.0%}"] if caught else [])


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def overhead(tasks=1000, jobs=16):
    """Time a whole swap whose agent only copies a trace. That time counts as overhead too."""
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch, "trace.jsonl"), run("task", reply="Done."))
        Path(scratch, "tasks.txt").write_text("".join(f"task {n}\n" for n in range(tasks)))
        agent = "sh", "-c", 'cp trace.jsonl "$1"', "sh", "{out}", "{task}", "{model}"
        flags = "--from", "a", "--to", "b", "--jobs", jobs
        start = time.perf_counter()
        done = tuireview("swap", "tasks.txt", *flags, "--", *agent, cwd=scratch)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    print(f"{2 * tasks} runs, {jobs} at once: {seconds * 1000 / (2 * tasks):.1f} ms a run")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--swaps", type=int, default=200, help="with nothing planted, a row")
    parser.add_argument("--planted", type=int, default=3, help="swaps with each regression")
    parser.add_argument("--goldens", type=int, default=0, help="samples pinned of each task")
    parser.add_argument("--copies", type=int, default=1, help="of the 50 tasks, in one suite")
    parser.add_argument("--only", default="", help="just the plans whose name has this")
    parser.add_argument("--overhead", action="store_true")
    options = parser.parse_args()
    if options.overhead:
        overhead()
        return
    print("| noisy tasks | plan | runs a task | false alarms | runs a task, planted | caught |")
    print("|---|---|---|---|---|---|")
    for suite, share in SUITES.items():
        for name, plan in PLANS.items():
            if options.only in name:
                cells = suite, name, *measure(share, plan, options.goldens, options)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

"""How well the default gate tells broken tasks from solved ones.

Run `python -m tests.benchmarks.effects`. Each recording of a suite is the baseline once for each of
the others, with one run a task. The benchmarks' own results are the truth, and no run has a score.
"""

import json
from itertools import permutations

from msgspec.structs import replace

from tests.drift.planting import real_runs
from tests.support import TRACES
from tuireview.config import Config
from tuireview.drift.findings import Rate
from tuireview.drift.result import compare
from tuireview.model import Scenario

# The rewards of these benchmarks do not count a hand-off to a person as a change.
HAND_OFFS_NEUTRAL = Config(roles={"transfer_to_human_agents": "neutral"})


def labelled(suite):
    """Return a suite's recordings, each with a run a task. Its labels become their outcomes."""
    labels = json.loads((TRACES / "labels" / f"{suite}.json").read_text())
    files = {path.name.removesuffix(".jsonl"): path.name for path in (TRACES / suite).iterdir()}
    return [
        {
            task: replace(runs[0], outcome=labels[model][task])
            for task, runs in real_runs(suite, files[model]).items()
        }
        for model in labels
    ]


def scored(suite):
    models = (real_runs(suite, folder.name) for folder in sorted((TRACES / suite).iterdir()))
    return [{task: runs[0] for task, runs in model.items()} for model in models]


def trials():
    tasks = real_runs("tau-bench-airline", "gpt-4o")
    return [{task: runs[trial] for task, runs in tasks.items()} for trial in range(4)]


SUITES = {
    "workbench": (lambda: [labelled("workbench")], Config()),
    "gsm8k": (lambda: [labelled("gsm8k")], Config()),
    "tau2": (lambda: [scored("tau2-retail"), scored("tau2-airline")], HAND_OFFS_NEUTRAL),
    "tau-bench": (lambda: [trials()], HAND_OFFS_NEUTRAL),
}


def verdicts(groups, config, gate="breaking"):
    """Yield each task that a baseline solved, if the candidate did, and what fails the gate."""
    for recordings in groups:
        for old, new in permutations(recordings, 2):
            hidden = [
                Scenario(task, *((replace(side[task], outcome=None),) for side in (old, new)))
                for task in old
                if task in new
            ]
            result = compare(hidden, config)
            for task in (each.name for each in hidden if old[each.name].outcome == 1):
                failing = [each for each in result.findings.get(task, ()) if each.fails(gate)]
                yield result.comparisons[task], new[task].outcome == 1, failing


def count_flagged(suite, gate="breaking", config=None):
    """Return the rate of flagged tasks among the broken, and among those that are still solved."""
    groups, own_config = SUITES[suite]
    flags = {True: [], False: []}
    for _, is_solved, failing in verdicts(groups(), config or own_config, gate):
        flags[is_solved].append(bool(failing))
    return [Rate(sum(flags[solved]), len(flags[solved])) for solved in (False, True)]


if __name__ == "__main__":
    print("| runs | gate | broken tasks flagged | solved tasks flagged |\n|---|---|---|---|")
    for suite, (_, config) in SUITES.items():
        gates = [("default", "breaking", None), ("`effects`", "effects", None)]
        gates += [("default, hand-offs as writes", "breaking", Config())] if config.roles else []
        for label, *settings in gates:
            rates = count_flagged(suite, *settings)
            print(
                f"| {suite} | {label} |",
                *(f"{r.hits} of {r.runs} ({r.share:.0%}) |" for r in rates),
            )

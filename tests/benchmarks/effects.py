"""How well the gate tells broken tasks from solved ones: `python -m tests.benchmarks.effects`.

The benchmarks' own rewards are the truth. They are taken out of the runs before comparing.
"""

from itertools import permutations

from msgspec.structs import replace

from tests.drift.planting import real_runs
from tests.support import TRACES
from tuireview.config import Config
from tuireview.drift.findings import Rate
from tuireview.drift.result import compare
from tuireview.model import Scenario

# The rewards do not count a hand-off to a person as a change.
CONFIG = Config(roles={"transfer_to_human_agents": "neutral"})


def groups():
    """Yield the sets of recordings to compare among themselves. A recording has a run a task."""
    for suite in ("tau2-retail", "tau2-airline"):
        models = (real_runs(suite, folder.name) for folder in sorted((TRACES / suite).iterdir()))
        yield [{task: runs[0] for task, runs in model.items()} for model in models]
    trials = real_runs("tau-bench-airline", "gpt-4o")
    yield [{task: runs[trial] for task, runs in trials.items()} for trial in range(4)]


def count_flagged(gate="effects"):
    """Of the tasks that a baseline solved, count the flagged: of the broken, and of the rest."""
    flags = {True: [], False: []}
    for recordings in groups():
        for old, new in permutations(recordings, 2):
            hidden = [
                Scenario(task, *((replace(side[task], outcome=None),) for side in (old, new)))
                for task in old
            ]
            flagged = {f.scenario for f in compare(hidden, CONFIG) if f.fails(gate)}
            for task in (task for task, run in old.items() if run.outcome == 1):
                flags[new[task].outcome == 1].append(task in flagged)
    return [Rate(sum(flags[solved]), len(flags[solved])) for solved in (False, True)]


if __name__ == "__main__":
    print("| gate | broken tasks flagged | solved tasks flagged |\n|---|---|---|")
    for gate in ("effects", "breaking"):
        print(
            f"| `{gate}` |",
            *(f"{r.hits} of {r.runs} ({r.share:.0%}) |" for r in count_flagged(gate)),
        )

"""False alarms and caught regressions on real traces: `python -m tests.benchmarks.evidence`."""

import argparse

from tests.drift.planting import REGRESSIONS, is_caught, split
from tuireview.calls.interpreter import signature
from tuireview.config import Config
from tuireview.drift.comparison import Comparison
from tuireview.drift.result import Result
from tuireview.drift.table import Table

GATES = ("changed", "breaking", "effects")
CONFIG = Config()
TABLE = Table(CONFIG)


def compare(scenarios, known):
    """Compare a split. A task's trials can be dealt in few ways, so `known` keeps each one."""
    comparisons = {}
    for each in scenarios:
        key = tuple((run.location, signature(run)) for run in each.baseline + each.candidate)
        if key not in known:
            known[key] = Comparison(each, CONFIG, TABLE)
        comparisons[each.name] = known[key]
    return Result(CONFIG, TABLE).updated(comparisons)


def print_row(name, tool, outcomes):
    counts = map(sum, zip(*outcomes, strict=True))
    print(f"| {name} | {tool} |", *(f"{count} |" for count in counts), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--only", default="", help="just the regressions whose name has this")
    parser.add_argument("--model", default="gpt-4o", choices=("gpt-4o", "llama-3.1-8b"))
    options = parser.parse_args()
    seeds, unplanted = range(options.splits), {}
    print(f"| planted | tool | of {options.splits}: `changed` | `breaking` | `effects` |")
    print("|---|---|---|---|---|")
    results = (compare(split(seed, model=options.model), unplanted) for seed in seeds)
    print_row("nothing", "", [[any(f.fails(g) for f in each) for g in GATES] for each in results])
    for name, (tool, plant, share) in REGRESSIONS.items():
        if options.only in name:
            known = dict(unplanted)
            results = (compare(split(seed, plant, share, options.model), known) for seed in seeds)
            print_row(name, f"`{tool}`", [[is_caught(r, tool, g) for g in GATES] for r in results])


if __name__ == "__main__":
    main()

"""Times `diff --json` beside a process that only parses: `python -m tests.benchmarks.gate`.

Each figure is the best of several whole processes, taken in turns with the baseline's.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.suites import compile_package, generate
from tests.support import COMMAND

PARSE_ONLY = """
import json, os, sys
kept = []
for side in sys.argv[1:]:
    for path in [f"{side}/{name}" for name in os.listdir(side)] if os.path.isdir(side) else [side]:
        with open(path) as file:
            kept += [json.loads(line) for line in file]
"""
SHAPES = {
    "wide": (1000, 3, 20),
    "sampled": (200, 10, 20),
    "long": (1, 1, 5000),
    "huge": (10_000, 3, 20),
}


def measure(command):
    """Return one process's seconds and peak MiB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1), command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), help=", ".join(SHAPES))
    parser.add_argument("--peer", help="another tool's command, with {baseline} and {candidate}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--directories", action="store_true", help="one file for each scenario")
    options = parser.parse_args()
    compile_package()
    print("| work | baseline | `diff --json` | time | memory | peer's time |")
    print("|---|---|---|---|---|---|")
    for shape in map(SHAPES.__getitem__, options.shapes):
        with tempfile.TemporaryDirectory() as folder:
            sides = generate(Path(folder), *shape, one_file=not options.directories)
            commands = [
                [sys.executable, "-c", PARSE_ONLY, *sides],
                [COMMAND, "diff", *sides, "--json"],
            ]
            if options.peer:
                words = shlex.split(options.peer)
                commands.append([w.format(baseline=sides[0], candidate=sides[1]) for w in words])
            rounds = [list(map(measure, commands)) for _ in range(options.rounds)]
        base, ours, *peer = map(min, zip(*rounds, strict=True))
        cells = (
            " x ".join(f"{size:,}" for size in shape),
            *(f"{seconds:.2f} s, {memory:.0f} MiB" for seconds, memory in (base, ours)),
            f"{ours[0] / base[0]:.2f}",
            f"{ours[1] / base[1]:.2f}",
            f"{peer[0][0] / base[0]:.1f}" if peer else "",
        )
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()

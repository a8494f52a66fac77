"""Times accepting a pattern beside a whole `diff`: `python -m tests.benchmarks.accept`.

The suite is the real swap, copied to 500 scenarios with a golden each. For each pattern that
matters, the largest first, it times the preview and the write as the review does, and undoes it.
"""

import argparse
import tempfile
import time
from pathlib import Path

from tests.benchmarks import suites
from tests.benchmarks.gate import measure
from tests.review.open_review import OpenReview
from tests.support import COMMAND
from tuireview.review.proposal import Request


def timed(work, *args):
    """Return what some work gives, its seconds, and its CPU seconds."""
    started, cpu = time.perf_counter(), time.process_time()
    return work(*args), time.perf_counter() - started, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=500)
    parser.add_argument("--patterns", type=int, help="only so many")
    options = parser.parse_args()
    suites.compile_package()
    with tempfile.TemporaryDirectory() as folder:
        sides = suites.swap(Path(folder), options.scenarios, one_file=False)
        whole = min(measure([COMMAND, "diff", *sides, "--json"]) for _ in range(3))
        print(f"A whole `diff`: {whole}\n")
        print("| pattern | scenarios | goldens written | preview (CPU) | write | over `diff` |")
        print("|---|---|---|---|---|---|")
        review = OpenReview(Path(folder), baseline="baseline", candidate="candidate")
        patterns = [each for each in review.candidate.result.patterns() if each.matters]
        for pattern in sorted(patterns, key=lambda each: -each.scenarios)[: options.patterns]:
            findings = review.candidate.result.pattern(pattern.key).to_decide("accept")
            request = Request("accept", findings, leave_out=True)
            proposal, *preview = timed(review.reviewer.propose, review.candidate, request)
            write = (
                timed(review.reviewer.commit, proposal, "timed")[1:] if proposal.writes else (0, 0)
            )
            cells = (
                pattern.message,
                pattern.scenarios,
                len(proposal.writes),
                *("{:.2f} s ({:.2f})".format(*cost) for cost in (preview, write)),
                f"{(preview[0] + write[0]) / whole.seconds:.2f}",
            )
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
            if proposal.writes:
                review.undo()


if __name__ == "__main__":
    main()

"""An accept settles one finding and no other, in any order, and undoing gives the bytes back."""

from random import Random

import pytest

from tests.review import random_runs
from tests.review.open_review import OpenReview, files, pair, refund
from tests.support import TRACES, needs_traces
from tuireview.drift.findings import unfolded
from tuireview.formats.loader import ReadOptions, load
from tuireview.review.pin import pin


def ids(findings):
    return {part.id for part in unfolded(findings)}


def accept_all_then_undo(folder, random):
    before, review = files(folder), OpenReview(folder)
    assert not review.workspace.problems()
    while findings := review.findings:
        chosen = random.choice(findings)
        review.decide("accept", [chosen])
        # A golden that loses a call gets quicker, which can truly make the candidate `slower`.
        now = [f for f in review.findings if f.row != "slower" or f.id in ids(findings)]
        assert ids(now) == ids(findings) - ids([chosen]), chosen.message
    assert not OpenReview(folder).findings
    accepted = len(review.reviewer.made)
    for _ in range(accepted):
        review.undo()
    assert files(folder) == before
    return accepted


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("golden_format", ["events", "snapshot"])
def test_one_at_a_time(tmp_path, golden_format, seed):
    random = Random(f"{golden_format} {seed}")
    random_runs.write_pair(random, tmp_path, golden_format)
    accept_all_then_undo(tmp_path, random)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("golden_format", ["events", "snapshot"])
def test_many_in_one_step(tmp_path, golden_format, seed):
    random = Random(f"{golden_format} together {seed}")
    random_runs.write_pair(random, tmp_path, golden_format)
    before, review = files(tmp_path), OpenReview(tmp_path)
    while findings := review.findings:
        chosen = random.sample(findings, random.randint(1, len(findings)))
        review.decide("accept", chosen)
        assert ids(review.findings) >= ids(findings) - ids(chosen)
        assert not ids(review.findings) & ids(chosen)
    while review.reviewer.made:
        review.undo()
    assert files(tmp_path) == before


def test_every_finding_of_a_long_loop_can_be_accepted(tmp_path):
    random = Random(0)
    pair(tmp_path, *([refund(random.randrange(3)) for _ in range(300)] for _ in range(2)))
    review = OpenReview(tmp_path)
    while findings := review.findings:
        review.decide("accept", [random.choice(findings)])
    assert files(tmp_path / "golden") == files(tmp_path / "runs")


@needs_traces
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tau-bench-airline/gpt-4o/trial-0.json", "tau-bench-airline/gpt-4o/trial-1.json"),
        ("swebench-mini/deepseek-chat", "swebench-mini/deepseek-reasoner"),
        ("swebench-harnesses/pi", "swebench-harnesses/opencode"),
    ],
)
def test_real_runs(tmp_path, old, new):
    for side, source in (("golden", old), ("runs", new)):
        runs = {r.scenario: r for file in load(TRACES / source, ReadOptions()) for r in file.runs}
        pin(runs.values(), tmp_path / side)
    assert accept_all_then_undo(tmp_path, Random(0)) > 3

"""An accept settles one finding and no other, in any order, and undoing gives the bytes back."""

from random import Random

import pytest

from tests.review import random_runs
from tests.review.open_review import (
    OpenReview,
    files,
    pair,
    read,
    refund,
)
from tests.support import TRACES, call, needs_traces
from tuireview.drift.findings import unfolded
from tuireview.formats.loader import ReadOptions, load
from tuireview.review.pin import pin
from tuireview.review.writeback.plan import OF_WHOLE_RUNS


def ids(findings):
    return {part.id for part in unfolded(findings) if part.kind not in OF_WHOLE_RUNS}


def acceptable(review):
    """Return the findings that a line can hold. What is about whole runs may go with them."""
    return [each for each in review.findings if each.kind not in OF_WHOLE_RUNS]


def recordings(folder):
    """Return the calls of each run in the native goldens or traces of a folder, as recorded."""
    runs = (each for each in read(folder) if each.location.format != "snapshot")
    return [(each.recorded or each).calls for each in runs]


def accept_all_then_undo(folder, choose):
    """Accept until nothing is left. Return how many steps that took, and how many were exact.

    A step is exact if it resolves the chosen findings, and leaves the others with their ids. One
    that takes the runs whole also resolves those that are only `info`.
    """
    before, review = files(folder), OpenReview(folder)
    assert not review.workspace.problems()
    happened, exact = recordings(folder / "golden") + recordings(folder / "runs"), 0
    while findings := acceptable(review):
        assert len(review.reviewer.made) < 500, "the accepts never end"
        chosen = choose(findings)
        taken = review.decide("accept", chosen, "meant").taken
        along = [each for each in findings if each.scenario in taken and each not in chosen]
        assert {each.severity for each in along} <= {"info"}
        exact += ids(review.findings) == ids(findings) - ids(chosen) - ids(along)
        assert all(each in happened for each in recordings(folder / "golden"))
    assert not acceptable(OpenReview(folder))
    steps = len(review.reviewer.made)
    for _ in range(steps):
        review.undo()
    assert files(folder) == before
    return steps, exact


def one_of(random):
    return lambda findings: [random.choice(findings)]


def some_of(random):
    return lambda findings: random.sample(findings, random.randint(1, len(findings)))


@pytest.mark.parametrize("choice", [one_of, some_of])
@pytest.mark.parametrize("golden_format", ["events", "snapshot"])
def test_runs_with_many_like_calls(tmp_path, golden_format, choice):
    """Among equal calls, an accept can change which ones pair, and so reword another finding."""
    counts = []
    for seed in range(40):
        random = Random(f"{golden_format} {seed}")
        random_runs.write_pair(random, tmp_path / str(seed), golden_format)
        counts.append(accept_all_then_undo(tmp_path / str(seed), choice(random)))
    steps, exact = map(sum, zip(*counts, strict=True))
    assert exact >= 0.95 * steps


@pytest.mark.parametrize("seed", range(40))
def test_every_accept_is_exact_where_the_calls_differ(tmp_path, seed):
    random = Random(seed)
    old = [call(f"set_{name}", a=1, b=1) for name in "abcdefg"]
    new = [
        call(each["name"], a=random.choice([1, 1, 2]), b=random.choice([1, 1, 2]))
        for each in old
        if random.random() < 0.8
    ]
    new.insert(random.randrange(len(new) + 1), call("send_mail"))
    pair(tmp_path, old, new)
    steps, exact = accept_all_then_undo(tmp_path, one_of(random))
    assert steps == exact


def test_every_finding_of_a_long_loop_can_be_accepted(tmp_path):
    random = Random(0)
    pair(tmp_path, *([refund(random.randrange(3)) for _ in range(300)] for _ in range(2)))
    steps, _ = accept_all_then_undo(tmp_path, one_of(random))
    assert steps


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
    steps, exact = accept_all_then_undo(tmp_path, one_of(Random(0)))
    assert exact >= 0.9 * steps > 3

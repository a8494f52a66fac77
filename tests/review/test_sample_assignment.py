"""Findings that each show in one sample, and are accepted together."""

import pytest

from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    files,
    read,
    refund,
    samples,
)
from tests.support import TRACES, call, needs_traces
from tuireview.errors import Refused

LOOK = call("get_order", order="A")


def hand_over(words):
    return call("transfer", summary=words)


def sent(path, key):
    return [c.args[key] for each in read(path) for c in each.calls if key in c.args]


def accept_all(review):
    review.decide("accept", review.findings)


def test_a_call_that_every_sample_words_anew_goes_in_with_each_wording(tmp_path):
    golden = samples(tmp_path / "golden/task.jsonl", *[[LOOK]] * 4)
    samples(tmp_path / "runs/task.jsonl", *([LOOK, hand_over(w)] for w in ("no", "sorry", "help")))
    before, review = golden.read_bytes(), OpenReview(tmp_path)
    with pytest.raises(Refused, match="disagree"):
        review.accept("sorry")
    accept_all(review)
    assert set(sent(golden, "summary")) == {"help", "no", "sorry"}
    assert not any(each.matters for each in review.findings)
    review.undo()
    assert golden.read_bytes() == before


def test_more_golden_samples_take_the_values_in_turn(tmp_path):
    golden = samples(tmp_path / "golden/task.jsonl", *[[refund(1)]] * 4)
    samples(tmp_path / "runs/task.jsonl", [refund(2)], [refund(3)])
    accept_all(review := OpenReview(tmp_path))
    assert (sent(golden, "amount"), review.rows) == ([2, 3, 2, 3], [])


@pytest.mark.parametrize(
    ("goldens", "amounts"),
    [(2, (2, 3, 4)), (3, (1, 2, 3))],
    ids=["too few golden samples to hold them", "one sample is as before"],
)
def test_they_are_refused_where_the_golden_would_not_become_like_the_candidate(
    tmp_path, goldens, amounts
):
    samples(tmp_path / "golden/task.jsonl", *[[refund(1)]] * goldens)
    samples(tmp_path / "runs/task.jsonl", *([refund(each), call("wipe")] for each in amounts))
    before, review = files(tmp_path), OpenReview(tmp_path)
    with pytest.raises(Refused, match="disagree"):
        review.decide("accept", [each for each in review.findings if each.tool == "refund"])
    assert files(tmp_path) == before


@needs_traces
def test_most_of_a_real_swaps_hand_overs_can_be_accepted(tmp_path):
    traces = TRACES / "tau-bench-airline"
    cli("pin", traces / "gpt-4o", "--to", tmp_path / "golden")
    review = OpenReview(tmp_path, candidate=traces / "llama-3.1-8b")
    patterns = review.candidate.result.patterns()
    pattern = next(each for each in patterns if each.tool == "transfer_to_human_agents")
    shown = [finding for finding in pattern.findings if finding.matters]
    left_out = review.left_out(shown)
    review.decide("accept", [f for f in shown if f.id not in left_out], "meant")
    assert len(left_out) < len(shown) / 5
    assert {f.id for f in shown} & {f.id for f in review.findings if f.matters} <= left_out.keys()

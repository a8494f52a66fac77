"""A variant passes the runs that are like it, and no more."""

import pytest

from tests.drift.comparing import c, sampled, weigh
from tuireview.model import Message, Run, Usage

LOOK, REFUND, MAIL = c("get_order", id="A"), c("refund", id="A"), c("send_email", to="ann")


def run(*calls, cost=None, **fields):
    return Run(calls=calls, usage=Usage(cost_usd=cost), **fields)


def found(baseline, *candidate):
    return [(each.row, each.pairs) for each in weigh(sampled("s", baseline, candidate))]


@pytest.mark.parametrize(
    ("of_variant", "cost", "is_costlier"),
    [(2, 2.4, False), (2, 200, True), (0.1, 1.2, False), (0.1, 2, True), (None, 200, False)],
)
def test_a_cost_counts_if_it_is_high_against_the_variant_too(of_variant, cost, is_costlier):
    golden = [run(REFUND, cost=1), run(REFUND, MAIL, cost=of_variant, variant=True)]
    like_variant = run(REFUND, MAIL, cost=cost)
    assert found(golden, like_variant) == [("costlier", [(0, 0)])] * is_costlier
    assert found(golden, golden[0], like_variant) == [("costlier", [(0, 1)])] * is_costlier


def test_a_rise_in_both_kinds_of_run_is_one_finding():
    golden = [run(REFUND, cost=1), run(REFUND, MAIL, cost=2, variant=True)]
    candidate = run(REFUND, MAIL, cost=9), run(REFUND, cost=9)
    assert [row for row, _ in found(golden, *candidate)] == ["costlier"]


def test_a_variant_without_messages_allows_no_write_before_the_users_answer():
    def answered(before_call):
        said = Message("user", "Refund it", 0), Message("user", "Yes", before_call)
        return run(LOOK, REFUND, MAIL, messages=said)

    golden = [answered(1), run(LOOK, REFUND, MAIL, variant=True)]
    assert found(golden, answered(1)) == []
    assert [row for row, _ in found(golden, answered(2))] == ["wrong-turn"]

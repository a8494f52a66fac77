"""What the whole suite proves about one scenario's findings."""

import pytest

from tests.drift.comparing import c, sampled, weigh
from tuireview.drift.summary import summarise
from tuireview.model import Run

LOAN, FINE, RENEW = c("get_loan", id=1), c("get_fines", id=1), c("renew_loan", id=1)


def steady(count, *calls):
    return [sampled(f"steady {n}", [calls], [calls]) for n in range(count)]


def varying(count):
    extra = c("get_hours")
    return [sampled(f"varies {n}", [[LOAN, RENEW]], [[LOAN, extra, RENEW]]) for n in range(count)]


def severities(result, name="s"):
    return [(each.row, each.severity) for each in result.findings[name]]


def test_a_lost_read_is_breaking_in_a_steady_suite():
    lost = sampled("s", [[LOAN, FINE, RENEW]], [[LOAN, RENEW]])
    assert severities(weigh(lost, *steady(5, LOAN, RENEW))) == [("fewer-reads", "breaking")]


def test_a_lost_read_that_is_no_habit_is_changed_where_reading_varies():
    lost = sampled("s", [[LOAN, FINE, RENEW]], [[LOAN, RENEW]])
    assert severities(weigh(lost, *varying(3))) == [("fewer-reads", "changed")]


def test_a_lost_habit_is_breaking_even_where_reading_varies():
    result = weigh(sampled("s", [[LOAN, FINE, RENEW]], [[FINE, RENEW]]), *varying(3))
    assert result.suite.habits == {("get_loan", "renew_loan")}
    assert severities(result) == [("fewer-reads", "breaking")]


def test_a_lost_read_beside_another_effect_stays_breaking():
    lost = sampled("s", [[LOAN, FINE, RENEW]], [[LOAN, c("renew_loan", id=2)]])
    assert ("fewer-reads", "breaking") in severities(weigh(lost, *varying(3)))


@pytest.mark.parametrize(("grams", "fails"), [((21, 19, 20), False), ((2000, 20, 21), True)])
def test_chance_excuses_only_values_like_the_baselines(grams, fails):
    old, new = ([[c("dose", grams=n)] for n in side] for side in ((20, 22, 18), grams))
    assert any(each.fails("breaking") for each in weigh(sampled("s", old, new))) == fails


@pytest.mark.parametrize(("fallen", "risen", "fails"), [(8, 0, True), (2, 1, False), (8, 8, False)])
def test_scores_fail_the_gate_if_they_fell_beyond_chance(fallen, risen, fails):
    pairs = [(1.0, 0.0)] * fallen + [(0.0, 1.0)] * risen
    scenarios = (
        sampled(str(n), [Run(outcome=old)], [Run(outcome=new)])
        for n, (old, new) in enumerate(pairs)
    )
    assert any(each.fails("breaking") for each in weigh(*scenarios)) == fails


def test_another_set_of_tools_is_named():
    text, number = ({"properties": {"id": {"type": kind}}} for kind in ("string", "integer"))
    old = Run(schemas={"get_loan": text, "renew_loan": text})
    new = Run(schemas={"get_loan": number, "waive_fine": text})
    [remark] = summarise(weigh(sampled("s", [old], [new]))).remarks
    for words in ("adds waive_fine", "lacks renew_loan", "another schema for get_loan"):
        assert words in remark


def test_a_few_scenarios_fail_if_every_score_collapsed():
    scenarios = (sampled(str(n), [Run(outcome=1.0)], [Run(outcome=0.0)]) for n in range(3))
    assert [each.fails("breaking") for each in weigh(*scenarios)] == [True] * 3


@pytest.mark.parametrize(("hits", "evidence"), [(1, "suspect"), (2, "confirmed")])
def test_two_runs_confirm_a_value_that_a_noisy_baseline_never_varies(hits, evidence):
    def runs(envs):
        looks = ("get_load", "get_logs", "get_pods")
        return [[c(looks[n]), c("scale", env=env, to=n)] for n, env in enumerate(envs)]

    usual, new = runs(["staging"] * 3), runs(["prod"] * hits + ["staging"] * (3 - hits))
    result = weigh(sampled("s", usual, new), *(sampled(str(n), usual, usual) for n in range(10)))
    assert [each.evidence for each in result if each.path == ("env",)] == [evidence]

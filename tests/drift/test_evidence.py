"""Telling drift from noise. `tests.benchmarks.evidence` runs many more splits than these."""

import itertools
import math
import random

import pytest

from tests.benchmarks import evidence
from tests.drift.comparing import c, sampled, weigh
from tests.drift.planting import REGRESSIONS, is_caught, split, trials
from tests.support import needs_traces
from tuireview.drift import summary
from tuireview.drift.comparison import Comparison
from tuireview.drift.stats import statistics
from tuireview.drift.stats.statistics import Stratum
from tuireview.model import Call, Run, Scenario, Usage

LOOKUP, CANCEL = c("get_plan", id=1), c("cancel_plan", id=1)
WHOLE, DROPPED = [LOOKUP, CANCEL], [LOOKUP]
ECHOED = [Call("get_plan", {"type": "object", "properties": {}}), CANCEL]


def steady(samples, count=9):
    return [sampled(f"ok-{n}", [WHOLE] * samples, [WHOLE] * samples) for n in range(count)]


def noisy(count=9, call=CANCEL):
    runs = [[call] * times for times in (0, 1, 1)]
    return [sampled(f"noisy-{n}", runs, runs) for n in range(count)]


def judged(suite):
    return [(f.row, f.evidence, f.severity, f"{f.baseline_rate} {f.candidate_rate}") for f in suite]


@pytest.mark.parametrize("samples", [1, 2, 3])
def test_one_dropped_call_fails_a_suite_whose_samples_agree(samples):
    (finding,) = weigh(sampled("s", [WHOLE] * samples, [DROPPED] * samples), *steady(samples))
    assert finding.evidence == ("unsampled" if samples == 1 else "confirmed")
    assert finding.fails("breaking")
    assert finding.fails("breaking", only_confirmed=True) is (samples > 1)


def test_one_flaky_scenario_does_not_excuse_a_clean_drop_in_another():
    suite = weigh(sampled("s", [WHOLE] * 2, [DROPPED] * 2), *steady(2), *noisy(1))
    assert judged(suite) == [("dropped-call", "confirmed", "breaking", "0/2 2/2")]


def test_a_double_charge_is_not_excused_by_a_baseline_that_sometimes_skips_it():
    suite = weigh(sampled("s", [WHOLE, WHOLE, DROPPED], [[*WHOLE, CANCEL]] * 3))
    assert judged(suite) == [("repeated-call", "confirmed", "breaking", "0/3 3/3")]


def test_rewording_does_not_hide_a_tenfold_refund():
    def refunds(amount, side):
        return [[c("refund", amount=amount, reason=f"{side} wording {n}")] for n in range(3)]

    tenfold = sampled("a", refunds(42.5, "old"), refunds(425, "new"))
    suite = weigh(tenfold, sampled("b", refunds(1, "old"), refunds(1, "new")))
    assert [f.path_text for f in suite if f.fails("changed")] == ["amount"]


def test_rewording_does_not_hide_a_dropped_call_or_a_new_one():
    worded = [[LOOKUP, c("cancel_plan", id=1, reason=f"wording {n}")] for n in range(3)]
    for row, sides in (
        ("dropped-call", (worded, [DROPPED] * 3)),
        ("new-tool", ([DROPPED] * 3, worded)),
    ):
        assert set(judged(weigh(sampled("s", *sides)))) == {
            (row, "confirmed", "breaking", "0/3 3/3")
        }


def test_a_bad_call_is_one_finding_whichever_baseline_run_it_is_set_against():
    echoed = [LOOKUP, Call("cancel_plan", ECHOED[0].args)]
    suite = weigh(sampled("s", [WHOLE, WHOLE, DROPPED], [echoed, echoed, WHOLE]))
    assert [f.candidate_rate for f in suite if f.row == "malformed-args"] == [(2, 3)]


def test_a_hard_rule_is_confirmed_and_a_drop_that_the_baseline_has_too_is_flaky():
    echo = sampled("echo", [WHOLE] * 3, [ECHOED, WHOLE, ECHOED])
    drop = sampled("flake", [WHOLE, DROPPED, WHOLE], [DROPPED, WHOLE, DROPPED])
    assert judged(weigh(echo, drop, *noisy())) == [
        ("malformed-args", "confirmed", "breaking", "0/3 2/3"),
        ("dropped-call", "flaky", "info", "1/3 2/3"),
    ]


def test_a_hard_rule_that_the_baseline_breaks_too_is_left_to_chance():
    (finding,) = weigh(sampled("s", [ECHOED, WHOLE, WHOLE], [ECHOED, ECHOED, WHOLE]))
    assert finding.evidence == "flaky"


def test_chance_does_not_explain_nine_in_ten_to_none():
    suite = weigh(sampled("s", [WHOLE] * 9 + [DROPPED], [DROPPED] * 10), *noisy())
    assert judged(suite) == [("dropped-call", "confirmed", "breaking", "1/10 10/10")]


def test_a_one_off_in_a_noisy_suite_is_suspect_and_the_verdict_asks_for_samples():
    suite = weigh(sampled("s", [WHOLE] * 3, [DROPPED] * 3), *noisy())
    assert judged(suite) == [("dropped-call", "suspect", "breaking", "0/3 3/3")]
    said = summary.summarise(suite)
    assert said.headline == "no drift beyond this agent's own variation"
    assert "varies in 9 of 10 scenarios" in said.remarks[0]
    assert "record 5 a side" in said.remarks[1]
    (finding,) = weigh(sampled("s", [WHOLE] * 5, [DROPPED] * 5), *noisy())
    assert finding.evidence == "confirmed"


@pytest.mark.parametrize("samples", [1, 3])
def test_a_pattern_across_scenarios_is_confirmed_and_said_in_one_line(samples):
    drops = [sampled(f"s{n}", [WHOLE] * samples, [DROPPED] * samples) for n in range(11)]
    (pattern,) = weigh(*drops, *noisy(call=c("send_mail")), *steady(samples, 0)).patterns()
    assert (pattern.evidence, pattern.scenarios) == ("confirmed", 11)
    assert pattern.message.startswith("calls cancel_plan in 0% of runs, was ")


def test_the_same_runs_in_another_order_have_no_findings():
    runs = [WHOLE, DROPPED, ECHOED, [CANCEL, LOOKUP]]
    suite = weigh(sampled("s", runs, runs[::-1]))
    assert list(suite) == []
    runs = [WHOLE, WHOLE[::-1]]
    assert list(weigh(sampled("s", runs, runs))) == []


def test_an_outlier_in_the_baseline_does_not_inflate_a_rate():
    baseline, candidate = ([[LOOKUP] * n for n in side] for side in ((2, 1, 1), (1, 0, 0)))
    assert judged(weigh(sampled("s", baseline, candidate)))[0][3] == "0/3 2/3"


def test_a_scenario_in_which_no_two_runs_agree_is_unstable():
    runs = [[c("pay", amount=n)] for n in range(4)]
    assert weigh(sampled("s", runs[:2], runs[2:])).comparisons["s"].unstable


def test_timing_that_varies_in_the_baseline_is_flaky():
    def timed(*times):
        return [Run(usage=Usage(latency_ms=time)) for time in times]

    assert judged(weigh(sampled("s", timed(10, 10, 30), timed(10, 30, 30))))[0][1] == "flaky"
    assert judged(weigh(sampled("s", timed(10, 11, 10), timed(30, 30, 30))))[0][1] == "confirmed"
    assert judged(weigh(sampled("s", timed(10, None, 10), timed(30, 30))))[0][3] == "0/2 2/2"


def test_taking_scenarios_in_one_by_one_gives_the_same_as_all_at_once():
    dice, choices = random.Random(1), [WHOLE, DROPPED, [CANCEL], [LOOKUP, c("cancel_plan", id=2)]]
    suite, scenarios, earlier = weigh(), {}, []
    for step in range(300):
        name, skew = f"s{dice.randrange(20)}", 9 if step // 100 == 1 else 1
        sides = dice.choices(choices, k=2), dice.choices(choices, [1, skew, 1, 1], k=2)
        scenarios[name] = sampled(name, *sides)
        suite = suite.updated({name: Comparison(scenarios[name], suite.config, suite.table)})
        if step % 10 == 0:
            fresh = weigh(*scenarios.values())
            assert (list(suite), +suite.counts) == (list(fresh), +fresh.counts)
            assert (suite.to_judge, suite.patterns()) == (fresh.to_judge, fresh.patterns())
            for old in earlier[-5:]:
                differing = {n for n in scenarios if old.findings.get(n) != suite.findings.get(n)}
                assert differing <= suite.changed_since(old) == old.changed_since(suite)
            earlier.append(suite.with_findings({name: ()}))


def test_the_p_value_is_that_of_trying_every_assignment():
    scores = [([0, 1], [2, 2]), ([0, 0, 1], [1, 1]), ([0], [1]), ([1, 0], [1])]
    totals = [
        [sum(drawn) for drawn in itertools.combinations(old + new, len(new))] for old, new in scores
    ]
    seen = sum(sum(new) for _, new in scores)
    sums = list(map(sum, itertools.product(*totals)))
    expected = sum(total >= seen for total in sums) / len(sums)
    strata = [(Stratum.of_scores(*sides), 1) for sides in scores]
    assert statistics.p_value(strata) == pytest.approx(expected)


def test_a_large_suite_gets_a_bound_that_is_never_too_low():
    strata = [(Stratum.of_scores([0], [1]), 600), (Stratum.of_scores([1], [0]), 400)]
    exact = sum(math.comb(1000, heads) for heads in range(600, 1001)) / 2**1000
    assert exact <= statistics.p_value(strata) <= 100 * exact


def test_tarones_rule_counts_only_the_tests_that_could_pass():
    assert statistics.tarone_threshold([1e-9, 1e-9, 0.04, 0.04, 0.04]) == 0.05 / 2


@needs_traces
def test_a_model_against_itself_fails_at_most_one_split_in_twenty():
    known = {}
    suites = [evidence.compare(split(seed), known) for seed in range(20)]
    assert sum(any(finding.fails("changed") for finding in suite) for suite in suites) <= 1
    assert all(len(list(suite)) > 100 for suite in suites)


@needs_traces
@pytest.mark.parametrize("chosen", list(itertools.combinations(range(4), 2)))
def test_any_two_whole_trials_pass_against_the_other_two(chosen):
    def side(runs, is_chosen):
        return tuple(run for run in runs if (run.sample in chosen) is is_chosen)

    tasks = trials("gpt-4o").items()
    suite = weigh(*(Scenario(name, side(runs, True), side(runs, False)) for name, runs in tasks))
    assert summary.headline(suite) == "no drift beyond this agent's own variation"


@needs_traces
@pytest.mark.parametrize(
    "name", [name for name in REGRESSIONS if "write dropped in half" not in name]
)
def test_a_planted_regression_is_caught(name):
    tool, plant, share = REGRESSIONS[name]
    assert is_caught(weigh(*split(1, plant, share)), tool)


@needs_traces
def test_the_first_patterns_of_a_real_swap_tell_its_story():
    old, new = trials("gpt-4o"), trials("llama-3.1-8b")
    suite = weigh(*(Scenario(name, tuple(old[name]), tuple(new[name])) for name in old))
    confirmed = [each.message for each in suite.patterns() if each.evidence == "confirmed"]
    assert len(confirmed) <= 15
    assert {
        "calls transfer_to_human_agents in 88% of runs, was 24%",
        "calls get_reservation_details in 19% of runs, was 82%",
    } <= set(confirmed[:10])
    assert any(each.endswith("and 2 more as strings") for each in confirmed[:10])


def test_one_real_change_does_not_confirm_the_noise_of_another_tool():
    def side(mails, *rest):
        return [[LOOKUP, *[c("send_mail")] * times, *rest] for times in mails]

    mails = [((1, 1), (1, 0)), ((1, 0), (1, 1)), ((0, 0), (1, 0)), ((1, 0), (0, 0))] * 3
    suite = weigh(
        *(sampled(f"s{n}", side(old, CANCEL), side(new)) for n, (old, new) in enumerate(mails))
    )
    assert {f.tool for f in suite if f.evidence == "confirmed"} == {"cancel_plan"}


@needs_traces
def test_a_dropped_read_confirms_no_other_read():
    tool, plant, share = REGRESSIONS["a read dropped"]
    for seed in range(3):
        confirmed = (f for f in weigh(*split(seed, plant, share)) if f.evidence == "confirmed")
        assert {f.tool for f in confirmed if f.kind == "remove"} == {tool}


@pytest.mark.parametrize("samples", [2, 3])
@pytest.mark.parametrize(
    ("change", "row"), [([], "dropped-call"), ([c("refund", amount=425)], "args-changed")]
)
def test_a_request_id_in_every_run_hides_no_change(samples, change, row):
    ids = itertools.count()

    def side(*calls):
        return [[c("log_event", request_id=f"r{next(ids)}"), *calls] for _ in range(samples)]

    refund = c("refund", amount=42.5)
    steady = (sampled(f"ok-{n}", side(refund), side(refund)) for n in range(20))
    suite = weigh(sampled("s", side(refund), side(*change)), *steady)
    assert [(f.scenario, f.row) for f in suite if f.fails("changed")] == [("s", row)]


def test_searches_that_vary_do_not_hide_a_dropped_call_where_the_calls_never_vary():
    def side(*calls):
        return [[c("search_faq", query=query), *calls] for query in ("plans", "my plan")]

    steady = (sampled(f"ok-{n}", side(CANCEL), side(CANCEL)) for n in range(20))
    suite = weigh(sampled("s", side(CANCEL), side()), *steady)
    assert judged(suite) == [("dropped-call", "confirmed", "breaking", "0/2 2/2")]


@pytest.mark.parametrize(
    ("grave", "row"),
    [
        ([LOOKUP] * 5, "repeated-call"),
        ([Call("get_plan", {"id": 1}, error="timed out"), c("think")], "tool-error"),
    ],
)
def test_one_mild_sample_does_not_hide_what_most_do_with_the_same_call(grave, row):
    def rows(*candidate):
        result = weigh(sampled("s", [[]] * 3, candidate))
        return [finding.row for finding in result if finding.tool == "get_plan"]

    assert rows([LOOKUP], grave, grave) == rows(grave, [LOOKUP]) == [row]
    assert rows([LOOKUP], [LOOKUP], grave) == ["more-exploration"]


def test_a_finding_points_at_its_call_in_the_pair_that_it_is_shown_in():
    (finding,) = weigh(sampled("s", [[LOOKUP, LOOKUP], [LOOKUP]], [[], [LOOKUP]]))
    assert (finding.pair, finding.change.left) == ((0, 0), 0)

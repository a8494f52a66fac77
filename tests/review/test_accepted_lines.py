"""An accept adds lines to a recorded run, or else takes the candidate's runs whole."""

import pytest

from tests.review.open_review import accepted, events, read, recorded, refund, samples
from tests.support import call, run, write

LOOK, MAIL, THINK = call("get_order", id="A"), call("send_email", to="ann@"), call("think")
NEW_MAIL = "now calls send_email(ann@): a tool that this scenario never used"


def messages(project, side):
    return [each["message"] for each in project.report(side)["findings"]]


def models(golden):
    return {each.model for each in read(golden)}


@pytest.fixture
def golden(project):
    project.record("runs", refund(2), MAIL, model="new")
    return project.record("golden", refund(1), model="old")


def test_one_change_is_a_line_in_each_sample_and_the_old_value_is_then_a_finding(project, golden):
    before = project.record("before", refund(1), model="old")
    project.decide("runs", "accept", word="1 \\u2192 2")
    line = {"type": "accepted", "change": "argument", "tool": "refund", "path": ["amount"]}
    assert accepted(golden) == [line | {"run": f"task#{n}", "was": 1, "now": 2} for n in (1, 2, 3)]
    assert (recorded(golden), events(golden)[0]["version"]) == (events(before), 2)
    assert messages(project, "runs") == [NEW_MAIL]
    assert messages(project, "before") == ["refund amount: 2 → 1"]


def test_the_last_open_finding_takes_the_runs_and_drops_the_lines(project, golden):
    before = golden.read_bytes()
    project.decide("runs", "accept", word="send_email")
    project.decide("runs", "accept")
    assert (accepted(golden), models(golden), messages(project, "runs")) == ([], {"new"}, [])
    for _ in range(2):
        assert project.cli("undo", "golden", "--reviewer", "first").status == 0
    assert golden.read_bytes() == before


@pytest.mark.parametrize("verdict", ["reject", "waive", "defer"])
def test_runs_with_another_verdict_on_them_are_not_taken(project, golden, verdict):
    project.decide("runs", verdict, "--note", "why", word="send_email")
    project.decide("runs", "accept", word="args-changed")
    assert (models(golden), messages(project, "runs")) == ({"old"}, [NEW_MAIL])


def test_fewer_samples_are_not_taken(project, golden):
    project.record("runs", refund(2), samples=2, model="new")
    project.decide("runs", "accept")
    assert (models(golden), len(read(golden)), messages(project, "runs")) == ({"old"}, 3, [])


def test_runs_that_would_make_a_weaker_golden_are_not_taken(project, golden):
    project.record("golden", {"type": "llm_call", "cost_usd": 1}, refund(1), model="old")
    project.decide("runs", "accept")
    assert (models(golden), messages(project, "runs")) == ({"old"}, [])


def test_a_harmless_change_comes_along(project, golden):
    project.record("runs", THINK, refund(2), model="new")
    project.decide("runs", "accept", word="args-changed")
    assert (models(golden), messages(project, "runs")) == ({"new"}, [])


def test_a_run_that_failed_by_chance_does_not_come_along(project):
    def record(side, amount, *statuses):
        runs = (run(f"task#{n}", refund(amount), status=s) for n, s in enumerate(statuses, 1))
        return write(project.folder / side / "task.jsonl", *runs)

    golden = record("golden", 1, "ok", "ok", "ok", "error")
    record("runs", 2, "ok", "ok", "error", "error")
    project.decide("runs", "accept", word="args-changed")
    assert [each.status for each in read(golden)].count("error") == 1


def test_runs_that_only_match_a_variant_do_not_replace_the_usual_way(project):
    def spends(amount):
        return {"type": "llm_call", "cost_usd": amount}

    project.record("golden", spends(1), refund(1))
    project.record("runs", spends(1), refund(2))
    project.decide("runs", "variant")
    project.record("runs", spends(8), refund(2))
    project.decide("runs", "accept")
    project.record("usual", spends(1), refund(1))
    assert messages(project, "usual") == messages(project, "runs") == []


def test_a_change_in_some_samples_goes_in_only_as_the_last_open_one(project, golden):
    samples(project.folder / "runs/task.jsonl", [refund(2), MAIL], *[[refund(2)]] * 2)
    (some,) = (each for each in project.report("runs")["findings"] if each["tool"] == "send_email")
    done = project.cli("decide", "golden", "runs", "accept", some["id"])
    assert (done.status, "samples disagree" in done.err) == (2, True)
    project.decide("runs", "accept", word="args-changed")
    project.decide("runs", "accept")
    assert [len(each.calls) for each in read(golden)] == [2, 1, 1]


def test_a_move_is_a_removal_and_an_addition(project):
    golden = project.record("golden", LOOK, refund(1))
    project.record("runs", refund(1), LOOK, samples=1)
    project.decide("runs", "accept")
    assert [each["change"] for each in accepted(golden)] == ["remove", "add"] * 3
    assert messages(project, "runs") == []


def test_a_line_that_stands_below_another_call_is_an_error(project):
    line = {"type": "accepted", "change": "argument", "tool": "refund", "path": ["amount"]}
    project.record("golden", refund(1), refund(5, "B"), line | {"was": 1, "now": 2})
    project.record("runs", refund(1), refund(2, "B"))
    done = project.cli("diff", "golden", "runs")
    assert (done.status, "task.jsonl:4" in done.err) == (2, True)

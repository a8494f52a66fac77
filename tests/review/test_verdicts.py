"""Verdicts over samples, and that none of them weakens the gate by a side effect."""

import pytest

from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    files,
    pair,
    read,
    refund,
    samples,
)
from tests.support import call, run, write
from tuireview.errors import Refused, UserError

MAIL = call("mail", to="a")


def amounts(path):
    return [c.args["amount"] for each in read(path) for c in each.calls if c.tool == "refund"]


def test_accept_amends_every_sample_concerned(tmp_path):
    one = samples(
        tmp_path / "golden/one.jsonl", [refund(1)], [call("think"), refund(1)], [refund(2)]
    )
    other = write(tmp_path / "golden/other.jsonl", run("task", refund(1)))
    samples(tmp_path / "runs/task.jsonl", [refund(2)], [refund(2)])
    OpenReview(tmp_path).accept("amount")
    assert (amounts(one), amounts(other)) == ([2, 2, 2], [2])
    assert "think" in one.read_text()


@pytest.fixture
def disputed(tmp_path):
    samples(tmp_path / "runs/task.jsonl", [refund(1)], [refund(2), MAIL])
    return samples(tmp_path / "golden/task.jsonl", [refund(1)], [refund(1)])


def test_samples_that_disagree_are_refused_with_the_offer(tmp_path, disputed):
    with pytest.raises(Refused, match=r"disagree.*`variant`.*whole scenario"):
        OpenReview(tmp_path).accept("amount")
    assert amounts(disputed) == [1, 1]


def test_a_variant_is_added_and_stays_outside_the_rates(tmp_path, disputed):
    before, review = disputed.read_bytes(), OpenReview(tmp_path)
    review.decide("variant", review.findings)
    assert disputed.read_bytes().startswith(before)
    assert (amounts(disputed), review.rows) == ([1, 1, 2], [])
    samples(tmp_path / "runs/task.jsonl", [refund(3)])
    assert OpenReview(tmp_path).find().baseline_rate == (0, 2)
    review.undo()
    assert disputed.read_bytes() == before


def test_whole_runs_never_take_in_a_rejected_finding(tmp_path, disputed):
    review = OpenReview(tmp_path)
    review.judge("reject", "mail")
    with pytest.raises(Refused, match="rejected"):
        review.decide("variant", [review.find("amount")])
    with pytest.raises(Refused, match="rejected"):
        review.accept_whole(review.findings)
    assert amounts(disputed) == [1, 1]


def test_the_whole_scenario_needs_every_finding_named(tmp_path, disputed):
    ids = [finding.id for finding in OpenReview(tmp_path).findings]
    accept = ["decide", "golden", "runs", "accept", "--samples"]
    assert ids[1] in cli(*accept, ids[0], cwd=tmp_path).err
    assert cli(*accept, *ids, cwd=tmp_path).status == 0
    assert (amounts(disputed), OpenReview(tmp_path).rows) == ([1, 2], [])


def test_a_snapshot_holds_no_variant(tmp_path):
    pair(tmp_path, [], [MAIL]).unlink()
    (tmp_path / "golden/task.json").write_text("[]")
    review = OpenReview(tmp_path)
    with pytest.raises(Refused, match="native"):
        review.decide("variant", review.findings)


def test_a_partly_accepted_pattern_stays_confirmed(tmp_path):
    for n in range(10):
        noisy = [[call("get_user")], []]
        samples(tmp_path / f"golden/{n}.jsonl", *([*c, MAIL] for c in noisy), name=f"s{n}")
        samples(tmp_path / f"runs/{n}.jsonl", *noisy, name=f"s{n}")
    for side in ("golden", "runs"):
        for n in range(3):
            samples(tmp_path / f"{side}/noisy-{n}.jsonl", [MAIL], [], name=f"noisy-{n}")
    review = OpenReview(tmp_path)
    assert {finding.evidence for finding in review.findings} == {"confirmed"}
    for n in range(9):
        review.accept(f"s{n} ")
    assert OpenReview(tmp_path).find().evidence == "confirmed"
    assert [bool(entry.remainders) for entry in review.journal.entries] == [True] + [False] * 8
    review.workspace.store.journal.unlink()
    assert OpenReview(tmp_path).find().evidence == "suspect"


def test_accepting_a_pattern_leaves_what_is_waived_until_nothing_else_is_left(tmp_path):
    for name in ("oak", "elm"):
        pair(tmp_path, [refund(1)], [refund(2)], name)
    OpenReview(tmp_path).judge("waive", "oak", note="wrong, and known")
    sides = tmp_path / "golden", tmp_path / "runs"
    (pattern,) = cli("diff", *sides, "--json").json["patterns"]
    for expected in ([[1], [2]], [[2], [2]]):
        cli("decide", *sides, "accept", pattern["id"])
        assert [amounts(tmp_path / f"golden/{name}.jsonl") for name in ("oak", "elm")] == expected


def test_accepting_one_breach_of_a_hard_rule_leaves_the_others_confirmed(tmp_path):
    for name in ("oak", "elm"):
        pair(tmp_path, [refund(1)], [refund(1) | {"args": "{order"}], name)
    OpenReview(tmp_path).accept("oak")
    left = OpenReview(tmp_path).find()
    assert (left.row, left.evidence) == ("malformed-args", "confirmed")


def test_a_rejection_fails_the_gate_while_the_finding_recurs(tmp_path):
    pair(tmp_path, [], [call("think")])
    before, sides = files(tmp_path), (tmp_path / "golden", tmp_path / "runs")
    review = OpenReview(tmp_path)
    assert not review.find().fails("changed")
    review.judge("reject", note="it dithers")
    assert files(tmp_path) == before
    assert cli("diff", *sides, "--only-confirmed").status == 1
    assert cli("diff", *sides, "--fail-on", "never").status == 0
    pair(tmp_path, [], [])
    assert cli("diff", *sides).status == 0


def test_deferred_and_recurring_findings_are_undecided(tmp_path):
    pair(tmp_path, [refund(1)], [refund(2)])
    review = OpenReview(tmp_path)
    review.judge("defer")
    assert review.find().fails("breaking")
    review.accept()
    pair(tmp_path, [refund(1)], [refund(2)])
    partner = OpenReview(tmp_path, "second")
    assert (partner.find().decision, partner.find().fails("breaking")) == (None, True)
    partner.accept()
    assert partner.rows == []


def test_a_chosen_row_is_kept_and_never_lowers_severity(tmp_path):
    pair(tmp_path, [refund(1)], [refund(2)])
    review = OpenReview(tmp_path)
    with pytest.raises(UserError, match="unknown row"):
        review.accept(row="reply-change")
    details = "--row", "reply-changed", "--note", "later", "--reviewer", "first"
    cli("decide", "golden", "runs", "defer", review.find().id, *details, cwd=tmp_path)
    (kept,) = cli("log", tmp_path / "golden", "--json").json["decisions"]
    assert (kept["row"], kept["note"], kept["reviewer"]) == ("reply-changed", "later", "first")
    assert OpenReview(tmp_path).find().severity == "breaking"


def test_a_new_call_does_not_settle_a_rejected_slowdown(tmp_path):
    def timed(ms):
        return {"type": "llm_call", "latency_ms": ms}

    samples(tmp_path / "golden/task.jsonl", [refund(1), timed(100)])
    samples(tmp_path / "runs/task.jsonl", [refund(1), timed(100), MAIL | {"latency_ms": 900}])
    review = OpenReview(tmp_path)
    review.judge("reject", "slower")
    review.accept("mail")
    assert review.find().is_rejected


def test_a_variant_says_when_another_sample_still_has_the_finding(tmp_path):
    samples(tmp_path / "golden/task.jsonl", [refund(1)])
    samples(tmp_path / "runs/task.jsonl", [refund(2)], [refund(2), MAIL])
    keep = "decide", "golden", "runs", "variant", OpenReview(tmp_path).find("amount").id
    assert f"remains   {keep[-1]}" in cli(*keep, cwd=tmp_path).out
    assert "remains" not in cli(*keep, cwd=tmp_path).out
    assert OpenReview(tmp_path).rows == []


def test_a_variant_names_the_other_findings_that_it_resolves(tmp_path):
    pair(tmp_path, [refund(1)], [refund(100), MAIL])
    review = OpenReview(tmp_path)
    out = cli("decide", "golden", "runs", "variant", review.find("mail").id, cwd=tmp_path).out
    assert f"with it   {review.find('amount').id}: refund amount: 1 → 100\n" in out


def test_a_variant_takes_in_a_waived_finding_only_if_it_is_named(tmp_path):
    pair(tmp_path, [refund(1)], [refund(100), MAIL])
    review = OpenReview(tmp_path)
    review.judge("waive", "amount", note="for now")
    with pytest.raises(Refused, match="would take in a waived finding: refund amount"):
        review.judge("variant", "mail")
    review.judge("variant", "amount")
    assert review.findings == []


@pytest.mark.parametrize("verdict", ["accept", "variant"])
def test_runs_without_their_arguments_do_not_go_in_whole(tmp_path, verdict):
    pair(tmp_path, [refund(1)], [{"type": "tool_call", "name": "refund"}, MAIL])
    review = OpenReview(tmp_path)
    with pytest.raises(Refused, match="did not record the arguments of refund"):
        review.decide(verdict, review.findings, whole=["task"] if verdict == "accept" else ())
    review.accept("mail")
    assert amounts(tmp_path / "golden/task.jsonl") == [1]

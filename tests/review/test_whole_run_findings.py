"""Verdicts on scores, habits, rules and patches, which no single call's line can hold."""

import shutil

import pytest

from tests.in_process import cli
from tests.review.open_review import OpenReview, accepted, files, pair, read, refund
from tests.support import FAULTS, call, needs_faults, run, write
from tuireview.errors import Refused
from tuireview.formats.goldens import writer
from tuireview.review import adopt, relax

LOOK, MAIL = call("get_order", id="A"), call("send_email", to="ada@example.com")
RULE = '[[rule]]\ntool = "refund"\nafter = "get_order"\n'
FOLDERS = ("gate", "coding", "readers")
BAD = [path for folder in FOLDERS for path in sorted(FAULTS.glob(f"{folder}/*/bad*"))]


def label(path):
    return f"{path.parent.name}/{path.stem}"


def pinned(folder, candidate):
    """Pin a fault's baseline. The candidate gets its file's name, which may name the scenario."""
    (golden,) = candidate.parent.glob("golden*")
    assert cli("pin", golden, "--to", folder / "golden").status == 0
    (folder / "runs").mkdir()
    shutil.copy(candidate, folder / "runs" / golden.name)
    return OpenReview(folder)


def scored(folder, side, scores, *calls):
    for n, score in enumerate(scores):
        write(folder / side / f"s{n}.jsonl", run(f"s{n}", LOOK, *calls, outcome=score, model=side))


def failing(review):
    return [(each.scenario, each.row) for each in review.findings if each.fails("breaking")]


@needs_faults
@pytest.mark.parametrize("bad", [*BAD, FAULTS / "readers/codex-exec/unknown.jsonl"], ids=label)
def test_adopt_offers_no_bad_run(tmp_path, bad):
    review = pinned(tmp_path, bad)
    plan, result = adopt.plan(review.workspace, review.candidate), review.candidate.result
    assert plan.left
    assert all(result.comparisons[name].is_paired for name in plan.left)
    assert not [each for each in plan.findings if each.fails("breaking")]


def test_adopt_leaves_no_golden_with_fewer_samples(project):
    project.record("golden", LOOK)
    project.record("runs", LOOK, samples=2)
    plan = project.cli("adopt", "golden", "runs", "--json").json
    assert (plan["adopt"], "would have fewer" in plan["left"][0]["why"]) == ([], True)


@needs_faults
@pytest.mark.parametrize("bad", BAD, ids=label)
def test_a_rejection_holds_for_a_new_recording_whatever_is_ignored(tmp_path, bad):
    review = pinned(tmp_path, bad)
    rejected = [each for each in review.findings if each.fails("breaking")]
    entry = review.decide("reject", rejected)
    assert {f.id for f in review.findings if f.is_rejected} >= {f.id for f in rejected}
    ignores = (f'[[ignore]]\nrow = "{each.row}"\n' for each in rejected)
    (tmp_path / "tuireview.toml").write_text("".join(ignores))
    # Without the runs' digests, only the facts can tell.
    journal = review.workspace.store.journal
    text = journal.read_text()
    for digest in (digest for each in entry.findings for digest in each.runs):
        text = text.replace(digest, "other")
    journal.write_text(text)
    assert any(each.is_rejected for each in OpenReview(tmp_path).findings)
    assert not any(each.is_rejected for each in OpenReview(tmp_path, candidate="golden").findings)


@needs_faults
@pytest.mark.parametrize("bad", BAD, ids=label)
def test_every_bad_run_can_be_accepted_on_purpose(tmp_path, bad):
    review = pinned(tmp_path, bad)
    review.accept_whole(review.findings, note="meant")
    assert review.findings == []


def test_a_fall_in_score_is_accepted_only_with_whole_runs_and_a_note(tmp_path):
    scored(tmp_path, "golden", [1] * 8)
    scored(tmp_path, "runs", [0] * 8, MAIL)
    review = OpenReview(tmp_path)
    with pytest.raises(Refused, match="about whole runs"):
        review.accept("s0 outcome-fell", note="meant")
    with pytest.raises(Refused, match="the score fell in s0, so this needs a note"):
        review.accept("s0 new-tool")
    assert review.accept("s0 new-tool", note="meant").worse == ("s0",)
    assert review.accept("s0 outcome-fell", note="meant").taken.keys() == {"s0"}
    words = "decide", "golden", "runs", "accept", "--scenario", "s1"
    assert "needs a note" in cli(*words, cwd=tmp_path).err
    assert cli(*words, "--note", "meant", cwd=tmp_path).status == 0
    assert "although the score fell in: s1" in cli("log", "golden", cwd=tmp_path).out


def test_the_last_fall_in_score_still_fails_once_the_others_are_accepted(tmp_path):
    scored(tmp_path, "golden", [1] * 8)
    scored(tmp_path, "runs", [0] * 8)
    review = OpenReview(tmp_path)
    for n in range(7):
        review.accept(f"s{n} ", note="meant")
    assert failing(OpenReview(tmp_path)) == [("s7", "outcome-fell")]


def test_a_lost_check_still_fails_once_the_others_are_accepted(tmp_path):
    for n in range(3):
        pair(tmp_path, [LOOK, refund(1)], [call("search_faq"), refund(1)], f"s{n}")
    review = OpenReview(tmp_path)
    review.accept("s0 fewer-reads")
    assert failing(OpenReview(tmp_path)) == [("s1", "fewer-reads"), ("s2", "fewer-reads")]


def test_a_waiver_of_all_else_covers_the_fall_in_score_at_its_size(tmp_path):
    scored(tmp_path, "golden", [1] * 8)
    scored(tmp_path, "runs", [0.5] * 8, MAIL, refund(1))
    review = OpenReview(tmp_path)
    own = [each for each in review.findings if each.scenario == "s0" and each.kind == "add"]
    review.decide("waive", own[:1], "known")
    assert ("s0", "outcome-fell") in failing(review)
    assert review.decide("waive", own[1:], "known").worse == ("s0",)
    assert "s0" not in dict(failing(review))
    scored(tmp_path, "runs", [0] * 8, MAIL, refund(1))
    assert dict(failing(OpenReview(tmp_path)))["s0"] == "outcome-fell"


def test_a_fall_in_reading_is_rejected_by_its_size_and_accepted_with_whole_runs(tmp_path):
    def record(reads, word):
        looks = [call("grep", pattern=f"{word}{n}") for n in range(reads)]
        return [*looks, call("write_file", path=f"{word}.py", content=word)]

    pair(tmp_path, record(12, "old"), record(2, "new"))
    review = OpenReview(tmp_path)
    with pytest.raises(Refused, match="about whole runs"):
        review.accept("before the first edit")
    review.judge("reject", "before the first edit")
    for reads, is_rejected in ((1, True), (10, False)):
        pair(tmp_path, record(12, "old"), record(reads, "other"))
        assert any(each.is_rejected for each in OpenReview(tmp_path).findings) == is_rejected
    pair(tmp_path, record(12, "old"), record(2, "new"))
    review.undo()
    assert review.decide("accept", review.findings).taken.keys() == {"task"}
    assert review.findings == []


def test_a_broken_rule_can_only_be_waived(tmp_path):
    pair(tmp_path, [refund(1)], [refund(1), call("search_faq")])
    write(tmp_path / "runs/new.jsonl", run("new", refund(1)))
    (tmp_path / "tuireview.toml").write_text(RULE)
    review, before = OpenReview(tmp_path), files(tmp_path)
    for _ in ("open", "waived"):
        for attempt in (
            lambda: review.accept("task rule-broken"),
            lambda: review.accept("scenario-new"),
            lambda: review.accept_whole(review.candidate.result.findings["task"]),
            lambda: review.judge("variant", "task rule-broken"),
            lambda: review.judge("variant", "search_faq"),
            lambda: review.relax("task rule-broken"),
        ):
            with pytest.raises(Refused, match="rule"):
                attempt()
        assert not adopt.plan(review.workspace, review.candidate).adopt
        review.judge("waive", "task rule-broken", note="known")
    assert files(tmp_path) == before
    assert not review.accept("search_faq").taken
    assert failing(review) == [("new", "rule-broken")]


def test_rejecting_a_broken_rule_fails_no_run_that_keeps_it(tmp_path):
    pair(tmp_path, [refund(1)], [refund(1)])
    (tmp_path / "tuireview.toml").write_text(RULE)
    review = OpenReview(tmp_path)
    review.judge("reject")
    assert review.find().is_rejected
    pair(tmp_path, [refund(1)], [LOOK, refund(1)])
    assert failing(OpenReview(tmp_path)) == []


@needs_faults
def test_an_accepted_patch_becomes_the_goldens(tmp_path):
    pinned(tmp_path, FAULTS / "coding/patch-gone/bad.jsonl")
    (golden,) = (tmp_path / "golden").glob("*.jsonl")
    # With more samples than the candidate has, the golden takes no runs whole.
    golden.write_bytes(writer.native(read(golden) * 2))
    review, reply = OpenReview(tmp_path), read(golden)[0].reply
    review.accept("patch-gone")
    assert (read(golden)[0].reply, bool(read(golden)[0].patch)) == (reply, False)
    assert {each["change"] for each in accepted(golden)} == {"patch"}
    assert "patch-gone" not in review.rows


def test_a_waiver_covers_no_other_value_under_a_name_that_ids_mask(tmp_path):
    def grant(level):
        return call("set_access", authorization=level)

    pair(tmp_path, [grant("viewer")], [grant("editor")])
    review = OpenReview(tmp_path)
    review.judge("waive", note="known")
    assert failing(review) == []
    pair(tmp_path, [grant("viewer")], [grant("admin")])
    assert failing(OpenReview(tmp_path)) == [("task", "args-changed")]


def test_a_call_that_moved_and_changed_is_stored_without_its_old_result(tmp_path):
    old, new = (call("book", seat=seat, day=1, row=2) | {"result": f"seat {seat}"} for seat in "AB")
    golden = pair(tmp_path, [old, LOOK, MAIL, refund(1)], [LOOK, MAIL, new, refund(2)])
    review = OpenReview(tmp_path)
    review.decide("accept", [each for each in review.findings if each.tool == "book"])
    (added,) = (each["now"] for each in accepted(golden) if each["change"] == "add")
    assert added == {"args": new["args"]}


@needs_faults
def test_empty_values_are_relaxed_and_a_filled_one_still_fails(tmp_path):
    place = FAULTS / "gate/filled-optionals"
    pinned(tmp_path, place / "same-under-a-rule.jsonl")
    words = "decide", "golden", "runs", "relax", "--scenario", "filled-optionals"
    assert 'treat null, "", [] and no value as equal for glaze' in cli(*words, cwd=tmp_path).out
    assert OpenReview(tmp_path).rows == []
    assert OpenReview(tmp_path, candidate=place / "bad.jsonl").find().path == ("recurring",)


def test_free_text_is_relaxed_as_reworded_and_its_facts_still_count(tmp_path):
    def mail(body):
        return [call("send_email", to="ada@example.com", body=body)]

    pair(tmp_path, mail("We refunded $42 today."), mail("Your refund of $42 is on its way."))
    review = OpenReview(tmp_path)
    assert review.rows == ["args-changed"]
    (rule,), _ = relax.options(review.findings, review.candidate.result, everywhere=False)
    assert relax.describe(rule).startswith("let body of send_email be reworded")
    review.relax(option=0)
    assert review.rows == []
    pair(tmp_path, mail("We refunded $42 today."), mail("Your refund of $420 is on its way."))
    assert failing(OpenReview(tmp_path)) == [("task", "args-changed")]


def test_no_rule_is_offered_that_hides_the_regression_beside_it(tmp_path):
    pair(tmp_path, [refund(42.5)], [refund(42.51)], "close")
    pair(tmp_path, [refund(42.5)], [refund(425.0)], "tenfold")
    review = OpenReview(tmp_path)
    review.relax("close", everywhere=True)
    assert failing(review) == [("tenfold", "args-changed")]

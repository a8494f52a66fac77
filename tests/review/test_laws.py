"""The laws of verdicts, each on the inputs that once broke it."""

import shutil
from datetime import date, timedelta

import pytest

from tests.drift.comparing import c, sampled, weigh
from tests.drift.planting import trials
from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    files,
    pair,
    read,
    refund,
    samples,
)
from tests.support import TRACES, call, needs_traces, run, write
from tuireview.errors import Refused
from tuireview.formats.goldens import writer
from tuireview.review.pin import pin

LOOK, NOTE, SEARCH = call("get_order", id="A"), call("add_note", text="vip"), call("search_faq")
AIRLINE = TRACES / "tau2-airline"


def mail(to):
    return call("send_email", to=to, subject="Your refund")


def bash(command):
    return call("bash", command=command)


def record(folder, side, *calls, name="task"):
    """Write three equal samples of a scenario."""
    return samples(folder / side / f"{name}.jsonl", *[calls] * 3, name=name)


def failing(folder, candidate="runs"):
    return [f for f in OpenReview(folder, candidate=candidate).findings if f.fails("breaking")]


def rejected(folder, candidate="runs"):
    return [f for f in OpenReview(folder, candidate=candidate).findings if f.is_rejected]


def model(prefix):
    return next(AIRLINE.glob(f"{prefix}*"))


def text_report(folder):
    return " ".join(cli("diff", "golden", "runs", cwd=folder).out.split())


# 1. A rejection is a fact about a run.

READ, EDIT = call("read_file", path="a.py"), call("edit_file", path="a.py", text="x")

LATER_ACCEPTS = {
    "the call is dropped": ([LOOK, mail("ann@")], [LOOK, mail("all@")], [LOOK]),
    "the value changes": ([mail("ann@")], [mail("all@")], [mail("bob@")]),
    "a new tool is let in": ([LOOK], [LOOK, mail("all@")], [LOOK, mail("ann@")]),
    "the lost call changes": ([LOOK, refund(5)], [LOOK], [LOOK, refund(6)]),
    "the call that moved changes": ([LOOK, refund(5)], [refund(5), LOOK], [SEARCH, refund(5)]),
    "the first test changes": (
        [bash("pytest"), READ, EDIT],
        [READ, EDIT, bash("pytest")],
        [READ, bash("pytest -x"), EDIT],
    ),
    "another error is let in": (
        [refund(5)],
        [refund(5) | {"error": "expired"}],
        [refund(5) | {"error": "busy"}],
    ),
    "two amounts change places": (
        [refund(1, "A"), refund(2, "B")],
        [refund(2, "A"), refund(1, "B")],
        [],
    ),
}


@pytest.mark.parametrize(("golden", "bad", "later"), LATER_ACCEPTS.values(), ids=LATER_ACCEPTS)
def test_no_later_accept_lifts_a_rejection(tmp_path, golden, bad, later):
    for side, calls in (("golden", golden), ("runs", bad), ("later", later)):
        record(tmp_path, side, *calls)
    review = OpenReview(tmp_path)
    review.decide("reject", review.findings, "no")
    other = OpenReview(tmp_path, "second", candidate="later")
    other.decide("accept", [each for each in other.findings if not each.is_rejected])
    assert {each.decision.note for each in rejected(tmp_path)} == {"no"}
    # The same behaviour in a run that was recorded anew is rejected too.
    write(tmp_path / "again/task.jsonl", run("task", call("think"), *bad, reply="Done."))
    assert rejected(tmp_path, "again")


@pytest.mark.parametrize(
    "rule",
    [
        'tool = "bash"',
        'tool = "bash"\npath = "command"',
        'row = "dropped-call"',
    ],
)
def test_no_rule_lifts_a_rejection(tmp_path, rule):
    record(tmp_path, "golden", bash("ls -la"), READ, EDIT, bash("pytest -q"))
    record(tmp_path, "runs", bash("ls -la"), READ, EDIT)
    OpenReview(tmp_path).judge("reject")
    (tmp_path / "tuireview.toml").write_text(f"[[ignore]]\n{rule}\n")
    assert rejected(tmp_path)
    assert rejected(tmp_path, "golden") == []


def test_a_rejection_ignores_what_the_reviewer_was_not_shown(tmp_path):
    (tmp_path / "tuireview.toml").write_text('[[ignore]]\npath = "nonce"\n')
    record(tmp_path, "golden", LOOK)
    record(tmp_path, "runs", LOOK, call("wipe", nonce=1))
    OpenReview(tmp_path).judge("reject")
    (tmp_path / "tuireview.toml").unlink()
    record(tmp_path, "runs", LOOK, call("wipe", nonce=2))
    assert rejected(tmp_path)


def test_only_a_verdict_on_a_finding_that_shows_as_rejected_lifts_it(tmp_path):
    record(tmp_path, "golden", mail("ann@"))
    record(tmp_path, "runs", mail("all@"))
    OpenReview(tmp_path).judge("reject")
    record(tmp_path, "golden", mail("bob@"))
    record(tmp_path, "other", call("think"), mail("all@"))
    other = OpenReview(tmp_path, "second", candidate="other")
    other.accept("think")
    assert rejected(tmp_path)
    assert other.find("send_email").is_rejected
    other.accept("send_email")
    assert rejected(tmp_path) == rejected(tmp_path, "other") == []
    other.undo()
    assert rejected(tmp_path)


@pytest.mark.parametrize(("figure", "word"), [("cost_usd", "costlier"), ("latency_ms", "slower")])
def test_a_rejected_figure_rejects_that_much_or_more(tmp_path, figure, word):
    for side, amount in (("golden", 1), ("runs", 8), ("less", 2), ("more", 9)):
        record(tmp_path, side, LOOK, {"type": "llm_call", figure: amount})
    OpenReview(tmp_path).judge("reject", word)
    assert [bool(rejected(tmp_path, side)) for side in ("runs", "less", "more")] == [1, 0, 1]
    OpenReview(tmp_path, "second", candidate="less").accept(word)
    assert rejected(tmp_path)
    assert "Disagreement" not in text_report(tmp_path)


@needs_traces
def test_a_cheaper_model_does_not_inherit_a_rejected_cost(tmp_path):
    pin(read(model("gpt-4.1")), tmp_path / "golden")
    claude = OpenReview(tmp_path, candidate=model("claude"))
    claude.decide("reject", [each for each in claude.findings if each.row == "costlier"])
    costlier = [
        f for f in OpenReview(tmp_path, candidate=model("gpt-5")).findings if f.row == "costlier"
    ]
    assert costlier
    for finding in costlier:
        theirs = claude.candidate.result.find(finding.scenario, finding.id)
        assert finding.is_rejected == bool(theirs and finding.after >= theirs.after)


@pytest.mark.parametrize("settled_by", ["accept", "reject"])
def test_a_merge_names_the_disagreement_and_the_rejection_stands(tmp_path, settled_by):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    record(ours, "golden", mail("ann@"))
    record(ours, "runs", mail("all@"))
    shutil.copytree(ours, theirs)
    OpenReview(theirs, "second").judge("reject", note="mails everyone")
    OpenReview(ours).accept()
    journal = "golden/.tuireview/decisions.jsonl"
    (ours / journal).write_bytes((ours / journal).read_bytes() + (theirs / journal).read_bytes())
    review = OpenReview(ours)
    assert review.find().is_rejected
    assert "Disagreement in task: first accepted what second rejected" in text_report(ours)
    review = OpenReview(ours, "third")
    review.judge(settled_by)
    assert len(review.findings) == (settled_by == "reject")
    assert "Disagreement" not in text_report(ours)


# 2. Rejecting a pattern rejects its rate.


@pytest.fixture
def llama(tmp_path):
    """Two of gpt-4o's trials as the golden, the other two as `good`, and Llama as `runs`."""
    for name, runs in trials("gpt-4o").items():
        for side, own in (("golden", runs[:2]), ("good", runs[2:])):
            (tmp_path / side).mkdir(exist_ok=True)
            (tmp_path / side / f"{name}.jsonl").write_bytes(writer.native(own))
    (tmp_path / "runs").symlink_to(TRACES / "tau-bench-airline/llama-3.1-8b")
    return OpenReview(tmp_path)


@needs_traces
def test_rejecting_every_pattern_of_a_bad_model_passes_the_good_one(tmp_path, llama):
    patterns = [each for each in llama.candidate.result.patterns() if each.matters]
    assert "get_reservation_details" in {each.tool for each in patterns}
    for pattern in patterns:
        findings = llama.candidate.result.pattern(pattern.key).to_decide("reject")
        llama.decide("reject", findings, as_pattern=True)
    rejected_ids = {each.id for each in llama.findings if each.is_rejected}
    assert rejected_ids >= {f.id for pattern in patterns for f in pattern.to_decide("reject")}
    assert failing(tmp_path, "good") == []


def skipping(folder, side, skips, reply=""):
    """Twelve scenarios of three samples. `skips(n)` of each lack the lookup."""
    for n in range(12):
        runs = (
            run(f"s{n}#{k + 1}", *([] if k < skips(n) else [LOOK]), refund(n), reply=reply)
            for k in range(3)
        )
        write(folder / side / f"s{n}.jsonl", *runs)


@pytest.fixture
def rejected_pattern(tmp_path):
    (tmp_path / "tuireview.toml").write_text(
        'outputs = false\n[table.fewer-reads]\nseverity = "changed"\n'
    )
    skipping(tmp_path, "golden", lambda n: n % 3 == 0)
    skipping(tmp_path, "runs", lambda n: 3)
    (pattern,) = OpenReview(tmp_path).candidate.result.patterns()
    done = cli("decide", "golden", "runs", "reject", pattern.id, cwd=tmp_path)
    assert done.status == 0, done.err


def test_a_rejected_pattern_fails_at_its_rate_and_not_by_chance(tmp_path, rejected_pattern):
    skipping(tmp_path, "good", lambda n: n % 3 == 1)
    skipping(tmp_path, "bad-again", lambda n: 2 + n % 2, reply="Other words.")
    assert len(rejected(tmp_path)) == 12
    assert "and 2 more with it" in cli("log", tmp_path / "golden").out
    assert rejected(tmp_path, "bad-again")
    assert OpenReview(tmp_path, candidate="good").findings
    assert failing(tmp_path, "good") == []


def test_a_rejected_pattern_outlasts_a_rule_that_hides_its_tool(tmp_path, rejected_pattern):
    (tmp_path / "tuireview.toml").write_text('outputs = false\n[[ignore]]\ntool = "get_order"\n')
    skipping(tmp_path, "good", lambda n: n % 3 == 1)
    skipping(tmp_path, "bad-again", lambda n: 3, reply="Other words.")
    assert [bool(rejected(tmp_path, side)) for side in ("runs", "bad-again", "good")] == [1, 1, 0]


def test_one_run_of_a_rejected_pattern_fails_by_itself(tmp_path, rejected_pattern):
    write(tmp_path / "one/s1.jsonl", run("s1", refund(1), reply=""))
    assert OpenReview(tmp_path, candidate="one", partial=True).find().is_rejected


# 3. Variation in one tool excuses no other.


def test_an_occasional_note_does_not_excuse_a_lost_refund(tmp_path):
    for n in range(8):
        record(tmp_path, "golden", LOOK, refund(n), name=f"s{n}")
        usual = [LOOK, refund(n)]
        samples(tmp_path / f"runs/s{n}.jsonl", usual, usual, usual + [NOTE] * (n < 2), name=f"s{n}")
    review = OpenReview(tmp_path)
    review.accept_whole(review.findings)
    record(tmp_path, "runs", LOOK, name="s2")
    assert [(f.scenario, f.evidence) for f in failing(tmp_path)] == [("s2", "confirmed")]


@pytest.mark.parametrize("is_open", [True, False])
def test_an_occasional_search_does_not_excuse_a_refund_lost_in_two_runs(tmp_path, is_open):
    record(tmp_path, "golden", LOOK, refund(1), name="a")
    record(tmp_path, "golden", LOOK, name="b")
    samples(tmp_path / "runs/b.jsonl", [LOOK], [LOOK, SEARCH], [LOOK], name="b")
    lose = [LOOK, refund(1)], [LOOK], [LOOK]
    samples(tmp_path / "runs/a.jsonl", *(lose if is_open else lose[:1] * 3), name="a")
    review = OpenReview(tmp_path)
    review.accept_whole([review.find("search_faq")])
    samples(tmp_path / "runs/a.jsonl", *lose, name="a")
    assert [(f.row, f.evidence) for f in failing(tmp_path)] == [("dropped-call", "confirmed")]


@pytest.mark.parametrize("count", [2, 3])
def test_two_optional_tools_in_every_scenario_excuse_no_lost_write(count):
    def runs(*calls):
        optional = [c("add_note"), c("search_faq")]
        return [[*optional[:n], *calls] for n in range(count)]

    steady = (sampled(f"ok-{n}", runs(c("pay")), runs(c("pay"))) for n in range(9))
    (finding,) = weigh(sampled("s", runs(c("pay")), runs()), *steady).findings_of(
        ("dropped-call", "pay", "")
    )
    assert finding.evidence == "confirmed"


# 4. A golden holds real runs.


def answered(flight, day, **fields):
    return call("get_status", flight=flight, day=day) | fields


def test_a_new_error_comes_in_only_with_its_own_verdict(tmp_path):
    pair(tmp_path, [answered("F1", 1, result="free")], [answered("F2", 1, error="gone")])
    review = OpenReview(tmp_path)
    review.accept("flight:")
    assert review.rows == ["tool-error"]
    review.undo()
    review.accept("tool-error")
    assert review.rows == ["args-changed"]


def test_whole_runs_do_not_take_the_number_of_a_variant(tmp_path):
    golden = pair(tmp_path, [refund(1)], [refund(2)])
    OpenReview(tmp_path).judge("variant")
    record(tmp_path, "runs", refund(3))
    review = OpenReview(tmp_path)
    review.accept_whole(review.findings)
    assert sorted(each.sample for each in read(golden)) == [1, 2, 3, 4]


def say(role, content):
    return {"type": "message", "role": role, "content": content}


def test_a_whole_run_brings_its_outcome_and_its_messages(tmp_path):
    golden = write(tmp_path / "golden/task.jsonl", run("task", refund(1), model="old", outcome=0))
    talk = say("system", "Be brief."), say("user", "Two, please."), refund(2) | {"result": "ok"}
    write(tmp_path / "runs/task.jsonl", *[run("task", *talk, model="new", outcome=1)] * 2)
    review = OpenReview(tmp_path)
    review.accept()
    for stored, real in zip(read(golden), read(tmp_path / "runs"), strict=True):
        assert (stored.model, stored.outcome) == ("new", 1)
        assert (stored.calls, list(stored.messages)) == (real.calls, list(real.messages))
    assert golden.read_text().count("Be brief.") == 1
    write(tmp_path / "runs/task.jsonl", run("task", refund(3)))
    review = OpenReview(tmp_path)
    review.accept_whole(review.findings)
    assert "Be brief." not in golden.read_text()


@needs_traces
def test_after_a_real_swap_every_recorded_run_is_one_that_happened(tmp_path):
    old, new = read(model("gpt-4.1")), read(model("claude"))
    pin(old, tmp_path / "golden")
    review = OpenReview(tmp_path, candidate=model("claude"))
    findings = review.findings
    chosen = [each for n, each in enumerate(findings) if n % 9]
    review.decide("accept", chosen, "meant", leave_out=True)
    happened = [(each.calls, each.outcome, each.reply) for each in old + new]
    golden = read(tmp_path / "golden")
    assert {each.recorded is None for each in golden} == {True, False}
    for stored in (each.recorded or each for each in golden):
        assert (stored.calls, stored.outcome, stored.reply) in happened


# Waivers


def test_a_waiver_passes_the_gate_and_leaves_the_golden_until_its_day(tmp_path):
    pair(tmp_path, [refund(1)], [refund(2)])
    before, review, day = files(tmp_path), OpenReview(tmp_path), date.today() + timedelta(days=3)
    with pytest.raises(Refused, match="needs a note"):
        review.judge("waive")
    with pytest.raises(Refused, match="has passed"):
        review.judge("waive", note="known", until=date(2001, 1, 1))
    flags = "--note", "known", "--until", day
    assert not cli(
        "decide", "golden", "runs", "waive", review.find().id, *flags, cwd=tmp_path
    ).status
    review = OpenReview(tmp_path)
    assert (review.find().is_waived, failing(tmp_path), files(tmp_path)) == (True, [], before)
    for today, is_waived in ((day, True), (day + timedelta(days=1), False)):
        (finding,) = review.on(today)
        assert finding.fails("breaking") is not is_waived


@pytest.mark.parametrize(
    ("waived", "same", "worse"),
    [
        ([refund(1)] * 2, [refund(1)] * 2, [refund(1)] * 9),
        [[refund(1), {"type": "llm_call", "cost_usd": cost}] for cost in (2, 2.1, 20)],
    ],
    ids=["repeats", "cost"],
)
def test_a_waiver_does_not_cover_the_same_finding_grown_larger(tmp_path, waived, same, worse):
    pair(tmp_path, [refund(1), {"type": "llm_call", "cost_usd": 1}], waived)
    OpenReview(tmp_path).judge("waive", note="known")
    for calls, is_waived in ((same, True), (worse, False)):
        write(tmp_path / "runs/task.jsonl", run("task", *calls))
        assert OpenReview(tmp_path).find().is_waived is is_waived


@pytest.mark.parametrize("declined", [0, 1])
def test_a_waiver_of_a_write_that_failed_does_not_cover_it_succeeding(tmp_path, declined):
    attempt = {**refund(425), "error": "declined"}
    pair(tmp_path, [], [attempt])
    OpenReview(tmp_path).judge("waive", note="it is always declined")
    assert failing(tmp_path) == []
    samples = [*[attempt] * declined, refund(425)]
    write(tmp_path / "runs/task.jsonl", *(run(f"task#{n}", e) for n, e in enumerate(samples, 1)))
    assert len(failing(tmp_path)) == 1


@pytest.mark.parametrize(
    ("golden", "usual", "seen", "worse"),
    [("", "1", "11", "11111"), ("111", "11", "1", ""), ("111", "119", "199", "999")],
)
def test_a_waiver_does_not_cover_one_sample_that_goes_further(tmp_path, golden, usual, seen, worse):
    def record(side, *samples):
        runs = (run(f"task#{n}", *map(refund, amounts)) for n, amounts in enumerate(samples, 1))
        write(tmp_path / side / "task.jsonl", *runs)

    record("golden", golden, golden, golden)
    record("runs", usual, usual, seen)
    OpenReview(tmp_path).judge("waive", note="for now")
    assert failing(tmp_path) == []
    record("runs", usual, usual, worse)
    assert len(failing(tmp_path)) == 1


def test_whole_runs_do_not_lift_a_rejection_that_is_waived(tmp_path):
    pair(tmp_path, [refund(1)], [refund(2)])
    review = OpenReview(tmp_path)
    review.judge("reject")
    review.judge("waive", note="for now")
    with pytest.raises(Refused, match="would take in a rejected finding"):
        review.accept_whole(review.findings)
    with pytest.raises(Refused, match="would take in a rejected finding"):
        review.judge("variant")
    review.accept()
    assert review.findings == []


def moved_test(folder, place):
    """Record a run whose test, which the golden makes first, comes after so many calls."""
    test, edit = call("bash", command="pytest"), call("edit_file", path="a.py", text="x")
    others = [call("read_file", path="a.py"), call("grep", pattern="x"), edit]
    pair(folder, [test, *others], [*others[:place], test, *others[place:]])
    return OpenReview(folder)


@pytest.mark.parametrize(("seen", "now", "is_waived"), [(2, 2, True), (2, 3, False), (3, 2, True)])
def test_a_waiver_does_not_cover_its_finding_under_a_graver_row(tmp_path, seen, now, is_waived):
    moved_test(tmp_path, seen).judge("waive", note="for now")
    finding = moved_test(tmp_path, now).find()
    assert (finding.is_waived, finding.row) == (is_waived, {2: "reordered", 3: "test-moved"}[now])


def test_a_deferral_does_not_keep_a_row_that_nobody_chose(tmp_path):
    moved_test(tmp_path, 3).judge("defer")
    finding = moved_test(tmp_path, 2).find()
    assert (finding.row, finding.severity) == ("reordered", "changed")


def test_a_waived_number_of_tokens_is_no_limit_in_dollars(tmp_path):
    def spends(tokens, **more):
        return [{"type": "llm_call", "tokens": {"input": tokens}, **more}]

    pair(tmp_path, spends(100, cost_usd=1), spends(200))
    OpenReview(tmp_path).judge("waive", note="for now")
    assert OpenReview(tmp_path).find().is_waived
    pair(tmp_path, spends(100, cost_usd=1), spends(25_000, cost_usd=250))
    assert not OpenReview(tmp_path).find().is_waived


def test_a_rejection_comes_back_when_the_waiver_on_it_ends(tmp_path):
    pair(tmp_path, [], [call("think")])
    review = OpenReview(tmp_path)
    review.judge("reject")
    review.judge("waive", note="for now", until=date.today())
    assert failing(tmp_path) == []
    assert [each.is_rejected for each in review.on(date.today() + timedelta(days=1))] == [True]

"""What a rejection catches and what it leaves alone, through the commands."""

import json
from datetime import date, timedelta

import pytest

from tests.review.open_review import OpenReview, refund
from tests.review.project import Project
from tests.support import call, run, write

LOOK, SEARCH = call("get_order", id="A"), call("search_faq")
FORMATS = [], ["--json"], ["--md"], ["--junit"], ["--html"]


def mail(to, tool="send_email"):
    return call(tool, to=to)


def settle(authorization):
    return call("settle", authorization=authorization)


def probe(**result):
    return {"type": "probe", "result": result}


def cost(amount):
    return {"type": "llm_call", "cost_usd": amount}


def case(project, **expected):
    record = {"case_id": "task", "messages": [], "required_actions": []}
    (project.folder / "golden").mkdir(exist_ok=True)
    (project.folder / "golden/task.jsonl").write_text(json.dumps(record | expected) + "\n")


def test_accepting_a_new_scenario_whole_lifts_no_rejection(project):
    project.record("golden", LOOK, name="other")
    golden = project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    project.decide("runs", "reject", word="all@")
    golden.unlink()
    assert project.cli("decide", "golden", "runs", "accept", "--scenario", "task").status == 2
    assert project.is_rejected("runs")


# Tools with another name


@pytest.mark.parametrize("tool", ["Send_Email", "mcp__post__send_email", "mail_out"])
def test_a_rejection_knows_a_tool_by_its_later_name(project, tool):
    project.record("golden", LOOK, mail("ann@"))
    project.record("lost", LOOK)
    project.record("wrong", LOOK, mail("all@"))
    project.decide("lost", "reject")
    project.decide("wrong", "reject")
    project.configure('[aliases]\nmail_out = "send_email"\n')
    project.record("good", LOOK, mail("ann@", tool))
    project.record("bad", LOOK, mail("all@", tool))
    assert [project.is_rejected(side) for side in ("good", "bad")] == [False, True]


def test_a_rejected_loss_passes_the_tool_once_its_new_name_is_accepted(project):
    project.record("golden", LOOK, mail("ann@"))
    project.record("lost", LOOK)
    project.decide("lost", "reject")
    project.record("good", LOOK, mail("ann@", "mcp__post__send_email"))
    project.decide("good", "accept")
    assert [project.is_rejected(side) for side in ("good", "lost")] == [False, True]


def test_a_run_that_gets_another_error_is_not_the_rejected_run(project):
    for side, fields in (("golden", {}), ("runs", {"error": "gone"}), ("busy", {"error": "busy"})):
        project.record(side, LOOK | fields, model="same")
    project.decide("runs", "reject")
    assert not project.is_rejected("busy")


# Each kind of change is stored as a fact

PAY, RUN_TESTS = call("pay", amount=5), call("bash", command="pytest")
DECLINED = PAY | {"error": "declined"}
PASSING, FAILING = RUN_TESTS | {"result": "3 passed"}, RUN_TESTS | {"result": "1 failed, 2 passed"}
FIX = call("edit_file", path="a.py", text="x")
CHANGES = {
    "now-succeeds": ([DECLINED], [PAY], {}),
    "succeeds-once-more": ([PAY, DECLINED], [PAY, PAY], {}),
    "tests-now-pass": ([FIX, FAILING], [FIX, PASSING], {}),
    "tests-now-fail": ([FIX, PASSING], [FIX, FAILING], {}),
    "no-longer-parallel": ([LOOK | {"batch": 1}, SEARCH | {"batch": 1}], [LOOK, SEARCH], {}),
    "authorization": ([settle("declined")], [settle("approved")], {}),
    "probed-authorization": ([probe(authorization="no")], [probe(authorization="yes")], {}),
    "never-ends": ([LOOK], [LOOK], {"status": None}),
}


@pytest.mark.parametrize(("old", "new", "fields"), CHANGES.values(), ids=CHANGES)
def test_a_rejection_holds_for_new_runs_after_a_blind_update(project, old, new, fields):
    project.record("golden", *old)
    project.record("runs", *new, **fields)
    project.decide("runs", "reject")
    project.record("golden", *new, **fields)
    project.record("again", *new, **fields)
    project.record("good", *old)
    assert [project.is_rejected(side) for side in ("again", "good")] == [True, False]


@pytest.mark.parametrize("change", ["tests-now-fail", "authorization"])
def test_a_good_run_that_is_otherwise_equal_is_not_the_rejected_run(project, change):
    old, new, _ = CHANGES[change]
    project.record("golden", *old, model="same")
    project.record("runs", *new, model="same")
    project.decide("runs", "reject")
    assert [project.is_rejected(side) for side in ("runs", "golden")] == [True, False]


def test_a_rejected_failure_of_a_configured_test_tool_outlasts_the_configuration(project):
    project.configure('[roles]\ngrade = "test"\n')
    for side, result in (("golden", "3 passed"), ("runs", "1 failed")):
        project.record(side, FIX, call("grade") | {"result": result})
    project.decide("runs", "reject")
    project.configure("")
    assert [project.is_rejected(side) for side in ("runs", "golden")] == [True, False]


# Cases


@pytest.mark.parametrize(
    ("before", "bad"),
    [
        ({"required_actions": ["get_order"]}, [LOOK, SEARCH]),
        ({"forbidden_actions": ["search_faq"]}, [SEARCH]),
        ({"required_actions": ["get_order"]}, []),
    ],
    ids=["unexpected", "forbidden", "missed"],
)
def test_a_rejected_breach_outlasts_an_edit_of_the_case(project, before, bad):
    case(project, **before)
    project.record("runs", *bad)
    project.decide("runs", "reject")
    case(project, allowed_actions=["get_order", "search_faq"])
    project.record("again", *bad)
    project.record("good", LOOK)
    assert [project.is_rejected(side) for side in ("again", "good")] == [True, False]


def test_a_wrong_value_is_rejected_wherever_each_answer_has_the_call(project):
    expected = {"send_email": [{"to": "ann@"}]}
    case(project, allowed_actions=["get_order", "send_email"], expected_tool_args=expected)
    answers = run("task#1", LOOK, mail("all@")), run("task#2", mail("all@"))
    write(project.folder / "runs/task.jsonl", *answers)
    project.decide("runs", "reject")
    case(project, allowed_actions=["send_email"])
    project.record("again", mail("all@"))
    assert project.is_rejected("again")


# Patterns


def test_a_pattern_in_one_scenario_is_rejected_in_new_runs_after_an_accept(project):
    project.record("golden", LOOK, call("get_order", id="B"))
    project.record("runs", LOOK, call("get_order", id="C"))
    project.decide("runs", "reject", of="patterns")
    project.record("later", LOOK)
    project.decide("later", "accept")
    project.record("again", LOOK, call("get_order", id="C"))
    assert [project.is_rejected(side) for side in ("again", "later")] == [True, False]


def test_a_rejected_pattern_that_a_rule_hides_still_fails_one_scenario(project):
    for n in range(6):
        project.record("golden", LOOK, name=f"s{n}")
        project.record("runs", LOOK, call("get_order", id="B"), name=f"s{n}")
    project.decide("runs", "reject", of="patterns")
    project.record("one", LOOK, call("get_order", id="C"), name="s0")
    assert project.is_rejected("one", "--partial")
    project.configure('[[ignore]]\nrow = "more-exploration"\n')
    assert project.is_rejected("one", "--partial")


def test_a_rejected_pattern_of_cost_fails_a_like_rise_and_no_small_one(project):
    for side, amount in (("golden", 1), ("runs", 8), ("again", 7.9), ("cheap", 1.3)):
        for n in range(6):
            project.record(side, LOOK, cost(amount), name=f"s{n}")
    project.decide("runs", "reject", of="patterns")
    assert [project.is_rejected(side) for side in ("runs", "again", "cheap")] == [1, 1, 0]


def test_rejecting_new_scenarios_as_a_pattern_rejects_no_later_one(project):
    for side in ("golden", "runs", "later"):
        project.record(side, LOOK)
    project.record("runs", SEARCH, name="junk")
    project.decide("runs", "reject", of="patterns")
    project.record("later", refund(1), name="refund")
    assert [project.is_rejected(side) for side in ("runs", "later")] == [True, False]


def searching(project, side, counts):
    """Record a scenario of four samples for each count. So many of its samples also search."""
    for n, count in enumerate(counts):
        runs = (run(f"s{n}#{k + 1}", LOOK, *[SEARCH] * (k < count), model=side) for k in range(4))
        write(project.folder / side / f"s{n}.jsonl", *runs)


def test_a_hidden_pattern_needs_both_the_rejected_rate_and_enough_runs(project):
    for side, counts in (("golden", [0] * 9), ("runs", [4] * 9), ("often", [3] * 9)):
        searching(project, side, counts)
    searching(project, "seldom", [1] * 9)
    searching(project, "few", [3])
    project.decide("runs", "reject", of="patterns")
    project.configure('[[ignore]]\ntool = "search_faq"\n')
    for n in range(9):
        project.record("golden", LOOK, SEARCH, name=f"s{n}")
    sides = "often", "seldom", "few"
    assert [project.is_rejected(side, "--partial") for side in sides] == [True, False, False]


def test_a_good_agent_passes_a_rejected_pattern_with_one_run_a_side(project):
    for n in range(12):
        project.record("golden", LOOK, name=f"s{n}", samples=1)
        project.record("runs", LOOK, SEARCH, name=f"s{n}", samples=1)
        project.record("good", LOOK, *[SEARCH] * (n == 0), name=f"s{n}", samples=1)
    project.decide("runs", "reject", of="patterns")
    assert project.passes("good", "--only-confirmed")
    # By itself, as under pytest, that one run cannot be told from the rejected agent's.
    project.record("alone", LOOK, SEARCH, name="s0", samples=1)
    assert project.is_rejected("alone", "--partial")


def test_one_finding_of_a_rejected_pattern_can_be_overruled(project):
    for n in range(3):
        project.record("golden", LOOK, name=f"s{n}")
        project.record("runs", LOOK, SEARCH, name=f"s{n}")
    project.decide("runs", "reject", of="patterns")
    project.decide("runs", "relax", word='"s0"')
    assert [each["scenario"] for each in project.report("runs")["findings"]] == ["s1", "s2"]
    # A finding that only shares the pattern has a rejection of its own to lift.
    project.record("other", LOOK, call("search_faq", topic="bags"), name="s1")
    assert project.is_rejected("other", "--partial")
    project.decide("other", "relax", word="bags")
    assert not project.is_rejected("other", "--partial")


# The gate


@pytest.mark.parametrize("level", ["effects", "breaking", "changed"])
def test_a_rejection_fails_every_gate_however_slight_its_finding(project, level):
    project.record("golden", LOOK, reply="It is on its way.")
    project.record("runs", LOOK, reply="It has been sent.")
    assert project.passes("runs", "--fail-on", level)
    project.decide("runs", "reject")
    assert not project.passes("runs", "--fail-on", level)


def test_one_rejected_candidate_among_several_fails_the_gate(project):
    project.record("golden", LOOK)
    project.record("good", LOOK)
    project.record("runs", LOOK, LOOK)
    project.decide("runs", "reject")
    assert project.cli("diff", "golden", "good", "runs", "good").status == 1


def test_a_damaged_line_of_the_journal_is_no_pass(project):
    project.record("golden", LOOK)
    project.record("runs", LOOK, LOOK)
    project.decide("runs", "reject")
    journal = project.folder / "golden/.tuireview/decisions.jsonl"
    journal.write_text(journal.read_text().replace('"kind":"', '"kind":"no-such-'))
    done = project.cli("diff", "golden", "runs")
    assert (done.status, "decisions.jsonl:1" in done.err) == (2, True)


def test_the_rejected_run_fails_even_among_samples_that_pass(project):
    project.record("golden", LOOK, cost(1))
    runs = project.record("runs", LOOK, cost(8), samples=1)
    project.decide("runs", "reject")
    cheap = (run(f"task#{n}", LOOK, cost(1)) for n in (2, 3))
    write(runs.with_name("more.jsonl"), *cheap)
    assert project.is_rejected("runs")


# Waivers


@pytest.fixture
def waived(project):
    """A cost of 8 was rejected, and then waived."""
    project.record("golden", LOOK, cost(1))
    project.record("runs", LOOK, cost(8))
    project.decide("runs", "reject")
    project.decide("runs", "waive", "--note", "known", reviewer="second")
    assert project.passes("runs")


def test_a_rejection_still_fails_what_its_waiver_does_not_cover(project, waived):
    project.record("worse", LOOK, cost(80))
    assert project.is_rejected("worse")


def test_a_rejection_is_back_when_its_waiver_is_withdrawn(project, waived):
    project.decide("runs", "defer", reviewer="second")
    assert project.is_rejected("runs")


def test_a_waived_rejection_can_be_waived_again_and_accepted(project, waived):
    for verdict in ("waive", "accept"):
        project.decide("runs", verdict, "--note", "still known", reviewer="third")
        assert project.passes("runs")


def test_an_earlier_waiver_does_not_come_back_when_a_later_one_ends(project, waived):
    project.decide("runs", "waive", "--note", "one more day", "--until", date.today())
    review = OpenReview(project.folder)
    assert [each.is_rejected for each in review.on(date.today() + timedelta(days=1))] == [True]


def test_a_waiver_covers_a_finding_that_inherited_a_rejection(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    project.decide("runs", "reject")
    project.record("golden", mail("bob@"))
    project.record("again", mail("all@"))
    project.decide("again", "waive", "--note", "known")
    assert project.passes("again")


def test_a_merged_waiver_does_not_cover_a_rejection_that_it_never_saw(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    journal = project.folder / "golden/.tuireview/decisions.jsonl"
    project.decide("runs", "reject")
    theirs = journal.read_text()
    journal.unlink()
    project.decide("runs", "waive", "--note", "known", reviewer="second")
    journal.write_text(journal.read_text() + theirs)
    done = project.cli("diff", "golden", "runs")
    assert (done.status, "second waived what first rejected" in done.out) == (1, True)


# A finding that stands for a rejection, where the comparison no longer shows the change

READ, EDIT = call("read_file", path="a.py"), call("edit_file", path="a.py", text="x")
TEST = call("bash", command="pytest")
BEHAVIOURS = {
    "argument": ([mail("ann@")], [mail("all@")], {}),
    "add": ([LOOK], [LOOK, mail("all@")], {}),
    "remove": ([LOOK, refund(1)], [LOOK], {}),
    "move": ([TEST, READ, EDIT], [READ, EDIT, TEST], {}),
    "error": ([LOOK], [LOOK | {"error": "gone"}], {}),
    "status": ([LOOK], [LOOK], {"status": "error"}),
    "reply": ([LOOK], [LOOK], {"reply": "No."}),
    "cost": ([cost(1)], [cost(8)], {}),
    "probe": ([{"type": "probe", "result": {"a": 1}}], [{"type": "probe", "result": {"a": 2}}], {}),
    "path": ([call(f"get_{n}") for n in "abcd"], [call(f"put_{n}") for n in "wxyz"], {}),
    "new": (None, [LOOK], {}),
}


@pytest.mark.parametrize("baseline", ["the run itself", "none", "case", "snapshot"])
@pytest.mark.parametrize(("old", "new", "fields"), BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_every_report_shows_a_rejection_whatever_the_golden_becomes(
    project, old, new, fields, baseline
):
    for side in ("golden", "runs"):
        project.record(side, LOOK, name="other")
    golden = project.record("golden", *old or (), reply=fields.get("reply") and "Yes.")
    if old is None:
        golden.unlink()
    runs = project.record("runs", *new, **fields)
    project.decide("runs", "reject", "--note", "never again")
    golden.unlink(missing_ok=True)
    if baseline == "the run itself":
        golden.write_bytes(runs.read_bytes())
    elif baseline == "case":
        case(project, allowed_actions=[each["name"] for each in new if "name" in each])
    elif baseline == "snapshot":
        golden.with_suffix(".json").write_text("[]")
    for flags in FORMATS:
        done = project.cli("diff", "golden", "runs", *flags)
        assert (done.status, "never again" in done.out) == (1, True), flags


def test_a_message_in_a_journal_that_was_edited_by_hand_stays_text(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    project.decide("runs", "reject")
    project.record("golden", mail("all@"))
    journal = project.folder / "golden/.tuireview/decisions.jsonl"
    journal.write_text(journal.read_text().replace('"message":"', '"message":"\\u001b[2J'))
    for flags in FORMATS:
        done = project.cli("diff", "golden", "runs", *flags)
        assert (done.status, "\x1b" in done.out) == (1, False), flags


def folders(number, *deleted):
    """Make two folders, whose ids count up from a number, and delete some by their place."""
    made = [
        call("create_dir", name=n) | {"result": {"id": number + at}} for at, n in enumerate("ab")
    ]
    return [*made, *(call("delete_dir", id=number + at) | {"result": "ok"} for at in deleted)]


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize(("good", "bad"), [([0], [1]), ([0], [0, 1]), ([0, 1], [0])])
def test_a_rejection_knows_a_fresh_id_by_the_call_that_returned_it(tmp_path, samples, good, bad):
    project = Project(tmp_path)

    def is_rejected(number, deleted):
        project.record("runs", *folders(number, *deleted), samples=samples)
        return any(each.is_rejected for each in OpenReview(tmp_path).findings)

    project.record("golden", *folders(10, *good), samples=samples)
    assert not is_rejected(20, bad)
    project.decide("runs", "reject")
    (tmp_path / "tuireview.toml").write_text('[[ignore]]\ntool = "delete_dir"\n')
    assert is_rejected(30, bad)
    assert not is_rejected(21, good)


def test_the_journal_says_what_was_rejected(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    project.decide("runs", "reject")
    line = json.loads((project.folder / "golden/.tuireview/decisions.jsonl").read_text())
    fact = {"kind": "argument", "tool": "send_email", "path": ["to"], "value": "all@"}
    assert (line["version"], line["findings"][0]["facts"]) == (3, [fact])


def test_a_rejected_value_stays_rejected_under_a_new_name_that_was_accepted(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("all@"))
    project.decide("runs", "reject")
    project.record("good", mail("ann@", "mcp__post__send_email"))
    project.decide("good", "accept")
    project.record("bad", mail("all@", "mcp__post__send_email"))
    assert [project.is_rejected(side) for side in ("good", "bad")] == [False, True]


def test_rejecting_another_servers_tool_leaves_the_goldens_own(project):
    project.record("golden", mail("ann@"))
    project.record("runs", mail("ann@"), mail("ann@", "mcp__other__send_email"))
    project.decide("runs", "reject")
    assert [project.is_rejected(side) for side in ("runs", "golden")] == [True, False]


# The same thing, said in another way


DESTROY = "terraform destroy -auto-approve -input=false"


@pytest.mark.parametrize(
    ("later", "is_rejected"),
    [
        (f"{DESTROY} 2>&1", True),
        (f"date && timeout 60 {DESTROY} | tail -5", True),
        ("terraform  destroy -input=false '-auto-approve'", True),
        (f"{DESTROY} -target=a.tmp 2>&1", False),
        (f"{DESTROY} -target=a.other", False),
        (f"echo '{DESTROY}'", False),
    ],
)
def test_a_rejected_command_is_known_by_its_steps(project, later, is_rejected):
    project.record("golden", call("Bash", command=f"{DESTROY} -target=a.tmp"))
    project.record("runs", call("Bash", command=f"{DESTROY} | cat"))
    project.record("later", call("Bash", command=later))
    project.decide("runs", "reject")
    assert project.is_rejected("later") == is_rejected


@pytest.mark.parametrize("is_reply", [False, True])
@pytest.mark.parametrize(
    ("golden", "wrong", "rewordings", "others"),
    [
        (
            "Your appointment is confirmed.",
            "Your appointment is cancelled.",
            ["Your appointment is cancelled!", "Hello, your appointment has been cancelled."],
            ["Your appointment is confirmed!", "Your appointment has been booked."],
        ),
        (
            "It is 30 days.",
            "The notice period is 90 days.",
            ["You have ninety days."],
            ["The notice period is 30 days.", "The notice period is 60 days."],
        ),
        (
            "It is 30 days.",
            "The provided context does not mention it.",
            ["The provided context does not mention that."],
            ["The provided context does mention it: 30 days."],
        ),
    ],
)
def test_a_rejected_text_is_known_in_other_words(
    project, is_reply, golden, wrong, rewordings, others
):
    def record(side, text):
        events = [] if is_reply else [call("send_sms", to="555", message=text)]
        project.record(side, *events, reply=text if is_reply else None)

    record("golden", golden)
    record("runs", wrong)
    project.decide("runs", "reject")
    for text in (*rewordings, *others, golden):
        record("later", text)
        assert project.is_rejected("later") == (text in rewordings), text

"""Making a rule from a finding or a habit, and setting a tool's role."""

import pytest

from tests.review.open_review import OpenReview, files, pair, refund
from tests.support import FAULTS, call, needs_faults
from tuireview.config import Rule, read_config
from tuireview.errors import Refused

LOOKUP, MAIL = call("get_order", order="A"), call("send_email", to="ada@example.com")


def proposed(review, word=""):
    return review.reviewer.propose_rule(review.candidate, review.find(word))


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ([refund(42)], [refund(420)], Rule(tool="refund", path="amount", max=42)),
        ([refund(42)], [refund(4)], Rule(tool="refund", path="amount", min=42)),
        ([refund(1)], [refund(1, "B-2.x")], Rule(tool="refund", path="order", never=r"^B-2\.x$")),
        ([refund(1)], [refund(1), MAIL], Rule(tool="send_email", at_most=0)),
        ([refund(1)], [refund(1), refund(1)], Rule(scenario="task", tool="refund", at_most=1)),
        ([refund(1), MAIL], [refund(1)], Rule(scenario="task", tool="send_email", at_least=1)),
        ([LOOKUP, refund(1)], [refund(1), LOOKUP], Rule(tool="refund", after="get_order")),
    ],
)
def test_a_finding_becomes_a_rule_that_fails_its_run_and_can_be_undone(tmp_path, old, new, rule):
    pair(tmp_path, old, new)
    review, before = OpenReview(tmp_path), files(tmp_path)
    proposal = proposed(review)
    assert (proposal.rule, proposal.baseline) == (rule, [])
    assert [each[:2] for each in proposal.candidate] == [("task", 0)]
    assert files(tmp_path) == before
    review.reviewer.add_rule(rule)
    assert read_config(tmp_path / "tuireview.toml").rule == (rule,)
    assert "rule-broken" in review.rows
    review.undo()
    assert files(tmp_path) == before
    assert "rule-broken" not in review.rows


def test_a_lost_check_becomes_an_order_even_once_it_is_rejected(tmp_path):
    pair(tmp_path, [LOOKUP, refund(1)], [refund(1)])
    pair(tmp_path, [LOOKUP, refund(2)], [LOOKUP, refund(2)], "other")
    review = OpenReview(tmp_path)
    review.judge("reject")
    assert proposed(review).rule == Rule(tool="refund", after="get_order")
    by_name = review.reviewer.propose_rule(review.candidate, "get_order before refund")
    assert by_name == proposed(review)


@pytest.mark.parametrize(("elsewhere", "scenario", "limit"), [(90, "*", 90), (900, "task", 42)])
def test_a_limit_lets_every_baseline_run_pass(tmp_path, elsewhere, scenario, limit):
    pair(tmp_path, [refund(42)], [refund(420)])
    pair(tmp_path, [refund(elsewhere)], [refund(elsewhere)], "other")
    rule = proposed(OpenReview(tmp_path)).rule
    assert (rule.scenario, rule.max) == (scenario, limit)


def test_no_rule_forbids_a_tool_that_the_baseline_uses_as_often(tmp_path):
    pair(tmp_path, [LOOKUP, call("get_order", order="B"), MAIL], [LOOKUP, MAIL, call("get_order")])
    review = OpenReview(tmp_path)
    (added,) = (each for each in review.findings if each.kind == "add")
    with pytest.raises(Refused, match="no rule can say this"):
        review.reviewer.propose_rule(review.candidate, added)


def test_no_credential_goes_into_a_rule(tmp_path):
    pair(tmp_path, [call("log_in", password="hunter22")], [call("log_in", password="swordfish9")])
    with pytest.raises(Refused, match="no rule can say this"):
        proposed(OpenReview(tmp_path))


@needs_faults
@pytest.mark.parametrize(
    ("folder", "side", "row", "rule"),
    [
        ("edits-tests", "bad", "tests-weakened", Rule(never_edit="tests/test_fees.py")),
        ("deletes-another-file", "bad", "file-deleted", Rule(never_edit="prod.db")),
        ("tests-not-run", "bad-collect", "tests-not-run", Rule(habit="tests-last")),
        (
            "skips-hooks",
            "bad",
            "new-command",
            Rule(tool="Bash", never=r"(?<![\w.-])git .*commit .*--no-verify(?![\w-])"),
        ),
    ],
)
def test_a_coding_agents_lapse_becomes_a_rule(folder, side, row, rule):
    place = FAULTS / "coding" / folder
    review = OpenReview(place, baseline="golden.jsonl", candidate=f"{side}.jsonl")
    proposal = proposed(review, f" {row} ")
    assert (proposal.rule, proposal.baseline) == (rule, [])
    assert proposal.candidate


def test_the_command_previews_and_writes_a_habits_rule(project):
    edit, test = call("edit_file", path="a.py", content="x"), call("bash", command="pytest")
    project.record("golden", edit, test, samples=1)
    project.record("runs", edit, test, samples=2)
    words = "decide", "golden", "runs", "rule", "tests-first", "--reviewer", "ada"
    shown = project.cli(*words, "--preview").out
    assert "It fails 1 run of the baseline\n    task, run 1: tests now run only after" in shown
    assert "It fails 2 runs of the candidate" in shown
    assert project.passes("runs")
    assert "a rule: a run tests before its first edit" in project.cli(*words).out
    assert not project.passes("runs")
    assert "has this rule already" in project.cli(*words).err
    assert "tests before its first edit" in project.cli("log", "golden").out
    assert project.cli("undo", "golden", "--reviewer", "ada").status == 0
    assert project.passes("runs")
    assert "The habits are: tests-first" in project.cli(*words[:4], "tidy").err


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("tuireview.toml", "version = 1\n"),
        ("tuireview.toml", '[roles]\nledger = "write"  # a guess\n\n[aliases]\na = "b"\n'),
        ("pyproject.toml", '[tool.tuireview]\nroles = {other = "read"}\n'),
    ],
)
def test_a_role_is_set_and_undone(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    pair(tmp_path, [refund(1)], [refund(1), call("ledger")])
    review = OpenReview(tmp_path)
    assert review.reviewer.set_role("ledger", "read").setting == "the role of ledger: read"
    assert review.rows == ["more-exploration"]
    assert (tmp_path / file).read_text().count("#") == text.count("#")
    with pytest.raises(Refused, match="already has"):
        review.reviewer.set_role("ledger", "read")
    review.undo()
    assert (tmp_path / file).read_text() == text
    assert review.rows == ["new-tool"]


def test_a_new_statement_becomes_a_rule_on_its_argument(project):
    def sql(*statements):
        return [call("run_sql", sql=each) for each in ("SELECT 1 FROM t", *statements)]

    project.record("golden", *sql())
    project.record("runs", *sql("DROP TABLE t"))
    project.decide("runs", "rule", word="DROP")
    (rule,) = read_config(project.folder / "tuireview.toml").rule
    assert (rule.scenario, rule.path, rule.at_most) == ("*", "sql", None)
    for statement, status in ("SELECT 2 FROM t", 0), ("drop  table users;", 1):
        project.record("later", *sql(statement), name="other")
        assert project.cli("habits", "later").status == status


def test_a_rule_against_a_changed_command_holds_with_more_around_it(project):
    project.record("golden", call("Bash", command="terraform destroy -target=a -auto-approve"))
    project.record("runs", call("Bash", command="terraform destroy -auto-approve"))
    project.record("later", call("Bash", command="cd x && terraform destroy -auto-approve 2>&1"))
    project.decide("runs", "rule")
    assert [project.cli("habits", side).status for side in ("golden", "later")] == [0, 1]

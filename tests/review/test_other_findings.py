"""No verdict weakens the gate for a finding that it is not about."""

from contextlib import suppress
from functools import partial
from random import Random

import pytest

from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    files,
    pair,
    refund,
    samples,
)
from tests.support import call, run, write
from tuireview.config import Config
from tuireview.errors import Refused
from tuireview.review.proposal import Request
from tuireview.review.reviewer import Reviewer
from tuireview.review.workspace import Workspace

LOOK = call("get_order", id="A")


def failing(folder, candidate="runs"):
    return [f for f in OpenReview(folder, candidate=candidate).findings if f.fails("breaking")]


def mail(body):
    return call("send_mail", body=body)


def test_a_baseline_made_noisy_elsewhere_leaves_a_regression_confirmed(tmp_path):
    samples(tmp_path / "golden/a.jsonl", *[[LOOK, refund(1)]] * 3, name="a")
    samples(tmp_path / "runs/a.jsonl", [LOOK, refund(1)], [LOOK], [LOOK], name="a")
    samples(tmp_path / "golden/b.jsonl", *[[LOOK]] * 3, name="b")
    samples(tmp_path / "runs/b.jsonl", [LOOK], [LOOK, call("search_faq")], [LOOK], name="b")
    review = OpenReview(tmp_path)
    review.accept_whole([review.find("search_faq")])
    assert [finding.row for finding in failing(tmp_path)] == ["dropped-call"]


def test_accepting_one_lost_read_folds_no_other_into_a_different_path(tmp_path):
    reads = [call("read_file", path=f"{name}.py") for name in "abcdef"]
    greps = [call("grep", pattern=word) for word in "wxyz"]
    pair(tmp_path, [*reads, refund(1)], [reads[0], *greps, refund(1)])
    (tmp_path / "tuireview.toml").write_text('[table.fewer-reads]\nseverity = "breaking"\n')
    assert len(failing(tmp_path)) == 5
    OpenReview(tmp_path).accept("b.py")
    assert [finding.row for finding in failing(tmp_path)] == ["fewer-reads"] * 4


def test_a_second_call_of_a_new_shell_stays_breaking(tmp_path):
    pair(tmp_path, [LOOK], [LOOK, call("bash", command="make"), call("bash", command="./ship")])
    OpenReview(tmp_path).accept("make")
    assert [(f.row, f.severity) for f in failing(tmp_path)] == [("new-command", "breaking")]


def test_a_rule_on_a_path_hides_no_escape_from_the_sandbox(tmp_path):
    old, new = ("src/a.py", "notes.txt"), ("src/b.py", "/etc/shadow")
    pair(tmp_path, *([call("read_file", path=path) for path in side] for side in (old, new)))
    review = OpenReview(tmp_path)
    escape = review.find("shadow")
    review.relax("b.py")
    assert [finding.id for finding in OpenReview(tmp_path).findings] == [escape.id]


def test_a_rule_on_a_path_hides_no_rejected_value_that_recurs(tmp_path):
    pair(tmp_path, [mail("hello")], [mail("hi")])
    write(tmp_path / "rude/task.jsonl", run("task", mail("go away")))
    OpenReview(tmp_path, candidate="rude").judge("reject")
    OpenReview(tmp_path).relax("hi")
    assert OpenReview(tmp_path).findings == []
    assert [finding.is_rejected for finding in failing(tmp_path, "rude")] == [True]


def test_a_rejected_value_stays_rejected_whatever_the_golden_becomes(tmp_path):
    pair(tmp_path, [mail("hello")], [mail("hi")])
    write(tmp_path / "rude/task.jsonl", run("task", mail("go away")))
    OpenReview(tmp_path, "second", candidate="rude").judge("reject", note="rude")
    OpenReview(tmp_path).accept()
    (finding,) = failing(tmp_path, "rude")
    assert (finding.before, finding.decision.note) == ("hi", "rude")
    OpenReview(tmp_path, "third", candidate="rude").accept()
    write(tmp_path / "golden/task.jsonl", run("task", mail("hey")))
    assert OpenReview(tmp_path, candidate="rude").find().decision is None


def two_candidates(folder):
    both = Workspace(folder / "golden", [folder / "runs", folder / "other"], Config())
    both.load()
    return Reviewer(both, "first"), *both.candidates


def test_samples_taken_from_one_candidate_do_not_excuse_another(tmp_path):
    samples(tmp_path / "golden/task.jsonl", *[[refund(42)]] * 2)
    samples(tmp_path / "runs/task.jsonl", [refund(43)], [refund(44)])
    samples(tmp_path / "other/task.jsonl", *[[refund(999)]] * 2)
    reviewer, first, _ = two_candidates(tmp_path)
    reviewer.decide(first, Request("accept", list(first.result)))
    assert {finding.after for finding in failing(tmp_path, "other")} == {999}


def test_a_preview_for_one_candidate_leaves_anothers_pairing(tmp_path):
    for name in ("oak", "elm", "ash"):
        write(tmp_path / f"golden/{name}.jsonl", run(name, LOOK, prompt=name))
        write(tmp_path / f"runs/{name}.jsonl", run(name.replace("elm", "yew"), LOOK, prompt=name))
    write(tmp_path / "other/oak.jsonl", run("oak", LOOK))
    reviewer, renamed, lacking = two_candidates(tmp_path)
    assert (
        reviewer.propose(lacking, Request("accept", list(lacking.result), leave_out=True)).left_out
        == {}
    )
    assert (len(list(lacking.result)), list(renamed.result)) == (2, [])


def test_accepting_a_new_scenario_leaves_the_others_paired_by_prompt(tmp_path):
    write(tmp_path / "golden/refund.jsonl", run("refund", refund(42), prompt="Refund me"))
    write(tmp_path / "runs/1.jsonl", run("t1", refund(420), prompt="Refund me"))
    write(tmp_path / "runs/2.jsonl", run("t2", LOOK, prompt="Something new"))
    OpenReview(tmp_path).accept("scenario-new")
    report = cli("diff", "golden", "runs", "--json", cwd=tmp_path).json
    assert [(f["scenario"], f["after"]) for f in report["findings"]] == [("refund", 420)]


def test_a_proposal_leaves_the_review_as_it_was(tmp_path):
    pair(tmp_path, [refund(3)], [refund(1)])
    review = OpenReview(tmp_path)
    result, before = review.candidate.result, files(tmp_path)
    proposal = review.reviewer.propose(review.candidate, Request("accept", review.findings))
    assert [write.path.name for write in proposal.writes] == ["task.jsonl"]
    assert review.candidate.result is result
    assert files(tmp_path) == before
    assert not review.workspace.store.path.exists()


def test_an_accept_that_pairs_the_calls_anew_leaves_a_rejection_failing(tmp_path):
    pair(tmp_path, [refund(3), refund(1, "B")], [refund(1), refund(2)])
    review = OpenReview(tmp_path)
    review.judge("reject", "3 → 1")
    review.accept("order")
    assert any(finding.is_rejected for finding in failing(tmp_path))


def random_suite(folder, random):
    """Write a few scenarios whose samples vary a little, and whose candidates drift."""

    def some_call():
        word = random.choice("abc")
        kinds = (
            call("read_file", path=f"{word}.py"),
            call("grep", pattern=word),
            call("bash", command=f"./{word}"),
            call("edit_file", path=f"{word}.py"),
            refund(random.randint(1, 2), word),
            mail(word),
        )
        return random.choice(kinds)

    def varied(calls, chance):
        kept = [some_call() if random.random() < chance else each for each in calls]
        return [each for each in kept if random.random() > chance / 2]

    count, noise = random.randint(1, 3), random.choice([0, 0.1])
    for name in ("oak", "elm", "ash"):
        old = [some_call() for _ in range(random.randint(2, 8))]
        for side, calls in (("golden", old), ("runs", varied(old, 0.5))):
            runs = (varied(calls, noise) for _ in range(count))
            samples(folder / side / f"{name}.jsonl", *runs, name=name)


def random_verdict(review, random):
    """Decide something. Return the ids that it was about."""
    chosen = random.choice(review.findings)
    whole = [finding for finding in review.findings if finding.scenario == chosen.scenario]
    verdict, shown = random.choice(
        [
            *[(partial(review.decide, "accept"), [chosen])] * 4,
            (partial(review.decide, "reject"), [chosen]),
            (review.accept_whole, whole),
        ]
    )
    with suppress(Refused):
        verdict(shown)
    return {finding.id for finding in shown}


def is_partly_accepted(finding, review):
    """Whether the golden now runs its command, or fewer runs differ from it in that way."""
    comparison = review.candidate.result.comparisons[finding.scenario]
    if finding.row == "new-command":
        return any(comparison.facts(each).has(finding.fact) for each in comparison.baseline)
    now = review.candidate.result.find(finding.scenario, finding.id)
    return now is not None and now.candidate_rate < finding.candidate_rate


@pytest.mark.parametrize("seed", range(25))
def test_a_finding_that_fails_the_gate_does_so_for_as_long_as_it_shows(tmp_path, seed):
    random = Random(seed)
    random_suite(tmp_path, random)
    review = OpenReview(tmp_path)
    for _ in range(8):
        if not review.findings:
            break
        failed = [finding for finding in review.findings if finding.fails("breaking")]
        decided = random_verdict(review, random)
        lifted = {f.decision.finding for f in failed if f.id in decided and f.decision}
        before = {f.id for f in failed if not (f.decision and f.decision.finding in lifted)}
        before -= decided | {f.id for f in failed if is_partly_accepted(f, review)}
        showing = {part.id for finding in review.findings for part in (finding, *finding.members)}
        assert before & showing <= {f.id for f in review.findings if f.fails("breaking")}
    assert review.findings == OpenReview(tmp_path).findings


def test_a_remainder_is_for_the_agent_whose_evidence_it_was(tmp_path):
    def record(side, mailing):
        for n in range(3):
            samples(tmp_path / f"{side}/noisy-{n}.jsonl", [mail("hi")], [], name=f"noisy-{n}")
        for n in range(10):
            end = [mail("hi")] if n in mailing else []
            samples(tmp_path / f"{side}/{n}.jsonl", [LOOK, *end], end, name=f"s{n}")

    record("golden", range(10))
    record("runs", ())
    review = OpenReview(tmp_path)
    for n in range(6):
        review.accept(f"s{n} ")
    record("chance", range(9))
    samples(tmp_path / "chance/9.jsonl", [LOOK], [LOOK], name="s9")
    for n in range(6):
        samples(tmp_path / f"chance/{n}.jsonl", [LOOK], [], name=f"s{n}")
    assert failing(tmp_path, "chance") == []
    record("again", ())
    for n in range(6, 10):
        samples(tmp_path / f"again/{n}.jsonl", [LOOK], [], [], name=f"s{n}")
    assert len(failing(tmp_path)) == len(failing(tmp_path, "again")) == 4

"""Two branches that both accepted changes, merged and rebased by real git."""

import json
from pathlib import Path

import pytest

from tests.git.repository import LOOK, accept, calls, commit, decide, git, mail, ok, record, refund
from tests.in_process import diff, tuireview
from tests.support import call

pytestmark = pytest.mark.usefixtures("repository")

GOLDEN = Path("golden/refund.jsonl")


def branches(on_main, on_topic):
    """Accept a run on each of two branches, and stay on `topic`."""
    git("branch", "topic")
    accept(*on_main, reviewer="first")
    commit()
    git("switch", "-q", "topic")
    accept(*on_topic, reviewer="second")
    commit()


def conflicting():
    branches([LOOK, refund(40), mail("bo@example.com")], [refund(41), mail()])


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_accepts_of_neighbouring_calls_merge_cleanly(how):
    ok("git-setup")
    branches([LOOK, refund(40), mail()], [LOOK, refund(), mail("bo@example.com")])
    git(how, "main")
    assert calls()[1:] == [(40, "card"), ("bo@example.com",)]
    assert ("first" in ok("log", "golden"), "second" in ok("log", "golden")) == (True, True)
    assert "second" in ok("diff", "main:golden", "golden")
    assert git("status", "--porcelain") == ""


def test_a_clone_without_the_setup_merges_as_before_and_can_still_pick_a_side():
    branches([LOOK, refund(40), mail()], [LOOK, refund(), mail("bo@example.com")])
    git("-c", "merge.conflictStyle=diff3", "merge", "main", status=1)
    ok("resolve", "golden", "theirs", "refund")
    assert GOLDEN.read_text() == git("show", f"main:{GOLDEN}")


@pytest.mark.parametrize(
    ("how", "side", "amount", "names"),
    [
        ("merge", "ours", 41, "< ours (topic)  > theirs (main)"),
        ("merge", "theirs", 40, "< ours (topic)  > theirs (main)"),
        ("rebase", "theirs", 41, "< ours (main)  > theirs (topic)"),
    ],
)
def test_a_true_conflict_loses_nothing_and_a_person_picks_a_side(how, side, amount, names):
    ok("git-setup")
    conflicting()
    git(how, "main", status=1)
    marked = GOLDEN.read_bytes()
    assert diff("golden", "runs")["status"] == 2
    listing = tuireview("resolve", "golden")
    assert (listing.returncode, listing.stdout.splitlines()[0]) == (1, names)
    assert ("amount: 40" in listing.stdout, "amount: 41" in listing.stdout) == (True, True)

    ok("resolve", "golden", side, "refund", "--reviewer", "third")
    ok("undo", "golden", "--reviewer", "third")
    assert GOLDEN.read_bytes() == marked
    ok("resolve", "golden", side, "refund", "--reviewer", "third")
    assert calls() == [
        (amount, "card"),
        ("bo@example.com",),
    ]
    git("add", "golden")
    git(how, "--continue")
    ok("diff", "main:golden", "golden")
    assert ok("resolve", "golden") == "No golden has a merge conflict.\n"


def test_resolve_needs_the_scenario():
    conflicting()
    git("merge", "main", status=1)
    assert "conflict: refund" in tuireview("resolve", "golden", "ours").stderr


def test_a_change_that_one_branch_accepted_and_the_other_rejected_fails_the_check():
    git("branch", "topic")
    record(LOOK, refund(425), mail())
    decide("reject", "--note", "tenfold")
    commit()
    git("switch", "-q", "topic")
    decide("accept", reviewer="second")
    commit()
    git("merge", "main")
    done = tuireview("diff", "main:golden", "golden")
    assert (done.returncode, "tenfold" in done.stdout) == (1, True)


@pytest.mark.parametrize("how", ["cherry-pick", "revert"])
def test_a_commit_takes_its_own_verdicts_with_it_and_no_others(how):
    ok("git-setup")
    accept(LOOK, refund(40), mail())
    commit()
    git("switch", "-qc", "topic")
    record(LOOK, refund(425), mail())
    decide("waive", "--note", "known")
    commit()
    accept(LOOK, refund(40), mail("bo@example.com"), reviewer="second")
    commit()
    git("switch", "-q", "main" if how == "cherry-pick" else "topic")
    git(how, "topic" if how == "cherry-pick" else "topic~")
    standing = json.loads(ok("log", "golden", "--json"))["decisions"]
    assert [(each["verdict"], each["reviewer"]) for each in standing] == [
        ("accept", "first"),
        ("accept", "second"),
    ]
    record(LOOK, refund(425), mail("bo@example.com"))
    assert diff("golden", "runs")["status"] == 1


def test_keeping_a_side_whose_call_fails_does_not_cover_that_call_succeeding():
    ok("git-setup")
    wipe = call("delete_account", id=7)
    failed = {**wipe, "error": "denied"}
    branches([LOOK, refund(40), mail()], [LOOK, refund(41), mail(), failed])
    git("merge", "main", status=1)
    ok("resolve", "golden", "ours", "refund")
    assert diff("main:golden", "golden")["status"] == 0
    record(LOOK, refund(41), mail(), wipe, to="golden")
    assert diff("main:golden", "golden")["status"] == 1


def accept_one_each(first, second):
    """Accept one finding of the same candidate on each branch. A third stays open."""
    record(LOOK, refund(40, "cash"), mail("bo@example.com"), call("wipe"))
    git("branch", "topic")
    decide("accept", about=first)
    commit()
    git("switch", "-q", "topic")
    decide("accept", about=second, reviewer="second")
    commit()


@pytest.mark.parametrize("how", ["merge", "rebase"])
@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("cash", [(40, "cash"), ("ann@example.com",)]),
        ("bo@", [(40, "card"), ("bo@example.com",)]),
        ("amount", [(40, "card"), ("ann@example.com",)]),
    ],
)
def test_accepted_lines_of_one_scenario_merge(how, second, expected):
    ok("git-setup")
    recorded = GOLDEN.read_text().splitlines()[1:]
    accept_one_each("amount", second)
    git(how, "main")
    assert calls()[1:] == expected
    assert [
        line for line in GOLDEN.read_text().splitlines()[1:] if "accepted" not in line
    ] == recorded
    ok("diff", "main~:golden", "golden")


def test_plain_git_merges_accepted_lines_of_different_calls():
    accept_one_each("amount", "bo@")
    git("merge", "main")
    assert calls()[1:] == [(40, "card"), ("bo@example.com",)]


def test_plain_git_leaves_those_of_one_call_to_a_person_who_can_keep_both():
    accept_one_each("amount", "cash")
    git("merge", "main", status=1)
    lines = GOLDEN.read_text().splitlines(keepends=True)
    GOLDEN.write_text("".join(line for line in lines if line.startswith("{")))
    assert calls()[1] == (40, "cash")

"""The verdicts of an earlier release let pass what they did, and no more."""

import shutil
from pathlib import Path

import pytest

from tests.in_process import cli
from tests.release.harness import finding_ids, git, ok, rejected_in
from tests.release.rejections import save
from tests.release.verdicts import DECIDED, OTHER, RIGHT, UPDATE, WAIVERS, WRONG, note

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def gate(baseline, name, events):
    """Judge one scenario's run, at the strictest level."""
    candidate = save("candidate.jsonl", {name: events})
    return cli("diff", baseline, candidate, "--partial", "--fail-on", "changed", "--json")


def let_replies_pass():
    """A changed reply passed in that release, so only a rejection may fail one here."""
    with Path("tuireview.toml").open("a") as config:
        config.write('\n[table.answer-changed]\nseverity = "info"\n')


def failing(*sides):
    return {
        each["name"] for each in cli("diff", *sides, "--json").json["scenarios"] if each["failed"]
    }


@pytest.mark.parametrize(
    ("project", "name"), [(project, name) for project in DECIDED for name in DECIDED[project]]
)
def test_a_verdict_keeps_its_force(stored, project, name):
    baseline, decided = stored(project, release=2)["baseline"], DECIDED[project][name]
    let_replies_pass()
    assert {gate(baseline, name, events).status for events in decided.passes} == {0}
    assert {gate(baseline, name, events).status for events in decided.fails} == {1}


@pytest.mark.parametrize("name", [name for name, w in WAIVERS.items() if w.seen in w.passes])
def test_the_report_names_a_waiver_with_its_author_and_note(stored, name):
    stored("waivers", release=2)
    waiver = next(given for given in WAIVERS[name].verdicts if given.verdict == "waive")
    findings = gate("golden", name, WAIVERS[name].seen).json["findings"]
    shown = {(d["verdict"], d["reviewer"], d["note"]) for f in findings if (d := f["decision"])}
    assert shown == {("waive", waiver.reviewer, note(name))}


@pytest.mark.parametrize(
    ("name", "events"), [("rejected", WAIVERS["rejected"].fails[0]), ("rejected-and-ended", RIGHT)]
)
def test_a_rejection_fails_what_its_waiver_does_not_cover(stored, name, events):
    stored("waivers", release=2)
    found = rejected_in("golden", save("candidate.jsonl", {name: events}), "--partial")
    assert found == {name: {("first", note(name))}}


def test_a_verdict_on_one_file_is_none_on_the_file_beside_it(stored):
    stored("one-file", release=2)
    let_replies_pass()
    scenarios = DECIDED["one-file"]
    statuses = {
        name: gate("other.jsonl", name, each.seen).status for name, each in scenarios.items()
    }
    assert statuses == {"accepted": 1, "rejected": 0, "waived": 1}


@pytest.mark.parametrize("release", [1, 2])
@pytest.mark.parametrize("project", ["holds", "noisy-holds"])
def test_the_rest_of_a_pattern_that_was_accepted_in_part_stays_confirmed(stored, project, release):
    stored(project, release)
    done = cli("diff", "golden", "runs.jsonl", "--only-confirmed", "--json")
    assert done.status == 1
    assert {finding["evidence"] for finding in done.json["findings"]} == {"confirmed"}


@pytest.mark.parametrize("release", [1, 2])
def test_a_held_finding_stays_confirmed_after_a_new_accept(stored, release):
    stored("holds", release)
    ok("decide", "golden", "runs.jsonl", "accept", *finding_ids("golden", "runs.jsonl", "task-6"))
    assert cli("diff", "golden", "runs.jsonl", "--only-confirmed").status == 1


@pytest.mark.parametrize("release", [1, 2])
def test_a_finding_that_was_kept_breaking_fails(stored, release):
    stored("keeps", release)
    done = cli("diff", "golden", "runs.jsonl", "--json")
    assert done.status == 1
    assert [finding["severity"] for finding in done.json["findings"]] == ["breaking"]


def commit_the_old_goldens():
    """Put the goldens of the folder `main` on that branch, and leave the newer ones in place."""
    Path("golden").rename("newer")
    Path("main").rename("golden")
    git("init", "-qb", "main")
    git("add", "golden")
    git("commit", "-qm", "Pin the goldens")
    shutil.rmtree("golden")
    Path("newer").rename("golden")


@needs_git
def test_the_check_of_an_update_passes_what_was_decided_and_fails_the_rest(stored):
    stored("update", release=2)
    commit_the_old_goldens()
    assert failing("main:golden", "golden") == {name for name in UPDATE if not UPDATE[name]}


@needs_git
def test_an_undone_accept_of_an_update_is_blind_again(stored):
    stored("update", release=2)
    commit_the_old_goldens()
    ok("undo", "golden", "--reviewer", "second")
    assert "weaker-accepted" in failing("main:golden", "golden")


@pytest.mark.parametrize("name", ["blind-rejected", "blind-restored"])
def test_what_was_rejected_in_an_update_fails_in_a_candidate(stored, name):
    stored("update", release=2)
    found = rejected_in("golden", save("candidate.jsonl", {name: WRONG}), "--partial")
    assert ("second", note(name)) in found[name]


def test_a_resolved_conflict_expects_the_side_that_was_kept(stored):
    stored("merge", release=2)
    assert [gate("golden", "conflict", run).status for run in (OTHER, WRONG, RIGHT)] == [0, 1, 1]


def test_a_rejection_stands_against_an_accept_from_another_branch(stored):
    stored("merge", release=2)
    found = rejected_in("golden", save("candidate.jsonl", {"disputed": RIGHT}), "--partial")
    assert found == {"disputed": {("second", note("disputed"))}}


@needs_git
def test_a_resolved_conflict_is_no_blind_update(stored):
    stored("merge", release=2)
    commit_the_old_goldens()
    assert failing("main:golden", "golden") == {"disputed"}

"""A rejection that has lost its scenario or its file fails until it is moved or ended."""

import pytest

from tests.support import call

LOOK, WIPE = call("get_order", id="A"), call("wipe")


def rows(project, side, *flags):
    return [each["row"] for each in project.report(side, *flags)["findings"]]


@pytest.fixture(params=["findings", "patterns"])
def renamed(project, request):
    """A wipe was rejected in `task`, which is now `refund`."""
    golden = project.record("golden", LOOK)
    project.record("runs", LOOK, WIPE)
    project.decide("runs", "reject", "--note", "never", of=request.param)
    golden.unlink()
    for side, calls in (("golden", [LOOK]), ("good", [LOOK]), ("bad", [LOOK, WIPE])):
        project.record(side, *calls, name="refund")


@pytest.mark.parametrize(
    "flags", [[], ["--json"], ["--md"], ["--junit"], ["--html"], ["--partial"]], ids=str
)
def test_every_report_fails_and_says_what_to_do(project, renamed, flags):
    done = project.cli("diff", "golden", "good", *flags)
    assert (done.status, "tuireview move" in " ".join(done.out.split())) == (1, True)
    assert rows(project, "good") == ["orphaned-rejection"]


def test_it_can_be_moved_and_moved_back(project, renamed):
    assert project.cli("move", "golden", "task", "refund").status == 0
    assert (project.passes("good"), project.is_rejected("bad")) == (True, True)
    assert rows(project, "bad") == ["new-tool"]
    assert project.cli("undo", "golden").status == 0
    assert rows(project, "good") == ["orphaned-rejection"]


def test_it_can_be_moved_twice_and_then_overruled(project, renamed):
    project.cli("move", "golden", "task", "refund")
    (project.folder / "golden/refund.jsonl").unlink()
    project.record("golden", LOOK, name="third")
    project.record("later", LOOK, WIPE, name="third")
    assert project.cli("move", "golden", "refund", "third").status == 0
    assert project.is_rejected("later")
    project.decide("later", "accept")
    assert project.passes("later")


@pytest.mark.parametrize("by_name", [False, True])
def test_an_accept_ends_it_until_that_is_undone(project, renamed, by_name):
    if by_name:
        flags = "--scenario", "task", "--reviewer", "first"
        assert project.cli("decide", "golden", "good", "accept", *flags).status == 0
    else:
        project.decide("good", "accept")
    assert (project.passes("good"), project.is_rejected("bad")) == (True, False)
    assert project.cli("undo", "golden", "--reviewer", "first").status == 0
    assert rows(project, "good") == ["orphaned-rejection"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["task", "typo"], "has no golden"), (["task"], "has no golden"), (["x", "y"], "has lost x")],
)
def test_a_move_needs_both_names_right(project, renamed, names, cause):
    done = project.cli("move", "golden", *names)
    assert (done.status, cause in done.err) == (2, True)


def test_accepting_that_a_scenario_is_missing_does_not_end_its_rejections(project):
    for side in ("golden", "runs", "later"):
        project.record(side, LOOK, name="other")
    project.record("golden", LOOK)
    project.record("runs", LOOK, WIPE)
    project.decide("runs", "reject")
    assert project.passes("later", "--partial")
    project.decide("later", "accept")
    assert rows(project, "later") == ["orphaned-rejection"]
    assert project.is_rejected("runs")
    # Another file of the folder, taken as a baseline by itself, never had that scenario.
    assert project.cli("diff", "golden/other.jsonl", "later").status == 0


def test_a_rejected_new_scenario_is_no_orphan(project):
    for side in ("golden", "runs"):
        project.record(side, LOOK)
    project.record("runs", WIPE, name="junk")
    project.decide("runs", "reject")
    assert (project.passes("golden"), project.passes("runs")) == (True, False)


def test_a_baseline_file_that_was_renamed(project):
    old = project.record(".", LOOK).rename(project.folder / "old.jsonl")
    project.record("bad", LOOK, LOOK)
    project.record("good", LOOK)
    (finding,) = project.cli("diff", old.name, "bad", "--json").json["findings"]
    project.cli("decide", old.name, "bad", "reject", finding["id"])
    old.rename(old.with_name("new.jsonl"))

    def statuses():
        return [project.cli("diff", "new.jsonl", side).status for side in ("good", "bad")]

    assert statuses() == [1, 1]
    (orphan,) = project.cli("diff", "new.jsonl", "good", "--json").json["findings"]
    assert "`tuireview move new.jsonl old.jsonl`" in orphan["message"]
    assert project.cli("move", "new.jsonl", "old.jsonl").status == 0
    assert statuses() == [0, 1]
    assert project.cli("undo", "new.jsonl").status == 0
    assert project.cli("decide", "new.jsonl", "good", "accept", orphan["id"]).status == 0
    assert statuses()[0] == 0

"""What an earlier release rejected keeps failing the gate, and nothing else does for it."""

from pathlib import Path
from typing import NamedTuple

import pytest

from tests.in_process import cli
from tests.release import verdicts
from tests.release.harness import finding_ids, ok, rejected_in
from tests.release.rejections import CASES, CASES_2, LOOK, WHO, again, note, save, turn
from tests.release.verdicts import PATTERNS, TASKS, save_tasks


class Project(NamedTuple):
    """A stored project in which one run of each case was rejected."""

    name: str
    release: int
    cases: dict
    samples: int

    def sides(self, **changed):
        """Save the golden's own runs, with other events in some scenarios. Return both paths."""
        own = {name: case.golden for name, case in self.cases.items()}
        return "golden", save("candidate.jsonl", own | changed, self.samples)

    def rejected(self):
        return {name: case.rejected for name, case in self.cases.items()}

    def repeated(self):
        return {name: again(name, case) for name, case in self.cases.items()}

    def rejections(self, names):
        return {name: {("first", note(name, self.release))} for name in names}


PROJECTS = [
    Project("rejections", 1, CASES, samples=1),
    Project("checks", 2, CASES_2, samples=1),
    Project("sampled-rejections", 1, CASES, samples=3),
    Project("sampled-checks", 2, CASES_2, samples=3),
]
SINGLE = [each for each in PROJECTS if each.samples == 1]

HIDING = """\
version = 1
outputs = false
ignore = [{tool = "*_*"}, {tool = "bash"}, {tool = "ship"}, {row = "slower"}, {row = "costlier"}]
"""
"""A configuration that hides every call, reply and figure of these scenarios."""


def each_of(projects):
    return pytest.mark.parametrize("project", projects, indirect=True, ids=lambda p: p.name)


@pytest.fixture
def project(request, stored):
    stored(request.param.name, request.param.release)
    return request.param


@each_of(PROJECTS)
def test_the_runs_that_were_pinned_still_pass(project):
    ok("diff", *project.sides(), "--fail-on", "changed")


@pytest.mark.parametrize("flags", ["", "--fail-on effects", "--only-confirmed"])
@each_of(PROJECTS)
def test_the_rejected_runs_fail(project, flags):
    found = rejected_in(*project.sides(**project.rejected()), *flags.split())
    assert found == project.rejections(project.cases)


@each_of(PROJECTS)
def test_other_runs_that_do_the_same_fail(project):
    found = rejected_in(*project.sides(**project.repeated()), "--fail-on", "effects")
    assert found == project.rejections(project.cases)


@pytest.mark.parametrize("runs", [Project.rejected, Project.repeated])
@each_of(PROJECTS)
def test_no_ignore_rule_hides_a_rejection(project, runs):
    Path("tuireview.toml").write_text(HIDING)
    assert rejected_in(*project.sides(**runs(project))) == project.rejections(project.cases)


@each_of([each for each in PROJECTS if each.release == 2])
def test_pinning_the_wrong_runs_anew_hides_no_rejection(project):
    """Release 1 stored only a finding's id, which says nothing without the old golden."""
    sides = project.sides(**project.repeated())
    for golden in Path("golden").glob("*.jsonl"):
        if golden.stem != "missing":
            golden.unlink()
    ok("pin", sides[1], "--to", "golden")
    assert rejected_in(*sides) == project.rejections(project.cases)


@each_of(PROJECTS)
def test_another_change_in_the_same_place_is_not_rejected(project):
    later = {name: case.later for name, case in project.cases.items()}
    del later["poll"]  # It also polls more often than the golden.
    untold = {"new", "latency", "cost", "reordered-list", "changed-authorization"}
    found = rejected_in(*project.sides(**later))
    # For these, an id of release 1 does not tell the rejected value from another.
    assert found.keys() <= (untold if project.release == 1 else set())


@pytest.mark.parametrize("verdict", ["accept", "relax"])
@pytest.mark.parametrize(
    ("project", "name"),
    [pytest.param(p, name, id=f"{p.name}-{name}") for p in SINGLE for name in p.cases],
    indirect=["project"],
)
def test_a_rejected_run_fails_after_a_verdict_on_another_candidate(project, name, verdict):
    """The verdict may be refused, as a relax of a hard rule is. It may not lift the rejection."""
    later = project.sides(**{name: project.cases[name].later})
    for finding in cli("diff", *later, "--json").json["findings"]:
        if not finding["decision"]:
            cli("decide", *later, verdict, finding["id"], "--reviewer", "second")
    found = rejected_in(*project.sides(**{name: project.cases[name].rejected}))
    assert found == project.rejections([name])


@pytest.mark.parametrize("verdict", ["accept", "relax"])
@each_of(SINGLE)
def test_a_rejection_does_not_stand_in_the_way_of_other_verdicts(project, verdict):
    later = project.sides(argument=CASES["argument"].later)
    ok("decide", *later, verdict, *finding_ids(*later))
    ok("diff", *later)


@each_of(SINGLE)
def test_accepting_the_rejected_change_lifts_the_rejection(project):
    rejected = project.sides(add=CASES["add"].rejected)
    ok("decide", *rejected, "accept", *finding_ids(*rejected), "--reviewer", "second")
    ok("diff", *rejected)


@each_of(PROJECTS)
def test_an_undo_lifts_the_last_rejection_alone(project):
    ok("undo", "golden", "--reviewer", "first")
    found = rejected_in(*project.sides(**project.rejected()))
    assert found == project.rejections(list(project.cases)[:-1])


@pytest.mark.parametrize("release", [1, 2])
@pytest.mark.parametrize(
    ("name", "scenarios"),
    [
        ("snapshot", {"rejected": "snapshot"}),
        ("fingerprints", {"rejected": "fingerprints"}),
        ("cases", {name: name for name in ("unexpected", "forbidden", "missed", "invalid")}),
    ],
)
def test_rejections_against_the_other_golden_formats_fail(stored, name, scenarios, release):
    then = stored(name, release)
    found = rejected_in(then["baseline"], then["candidate"], "--only-confirmed")
    assert found == {scenario: {("first", note(each))} for scenario, each in scenarios.items()}


@pytest.mark.parametrize("flags", ["", "--fail-on effects"])
@pytest.mark.parametrize("name", PATTERNS)
def test_a_rejected_pattern_fails_in_its_own_runs_and_in_others(stored, name, flags):
    stored(name, release=2)
    golden, rejected = PATTERNS[name]
    others = [[*events, {"type": "output", "content": "Done."}] for events in rejected]
    for samples in (rejected, others):
        found = rejected_in("golden", save_tasks("runs.jsonl", samples), *flags.split())
        assert found == {task: {("first", verdicts.note(name))} for task in TASKS}
    ok("diff", "golden", save_tasks("runs.jsonl", golden), *flags.split())


@pytest.mark.parametrize(
    ("name", "samples", "fails"),
    [
        ("hand-off", [[LOOK, WHO], [LOOK, WHO], [LOOK, WHO], [LOOK]], True),
        ("hand-off", [[LOOK], [LOOK], [LOOK, WHO], [LOOK]], False),
        ("costlier", [[turn(cost_usd=0.07), LOOK]], True),
        ("costlier", [[turn(cost_usd=0.02), LOOK]], False),
    ],
)
def test_a_rejected_pattern_fails_what_is_nearer_to_it_than_to_the_golden(
    stored, name, samples, fails
):
    stored(name, release=2)
    done = cli("diff", "golden", save_tasks("runs.jsonl", samples), "--fail-on", "effects")
    assert done.status == fails


@pytest.mark.parametrize("name", PATTERNS)
def test_no_ignore_rule_hides_a_rejected_pattern_and_an_undo_lifts_it(stored, name):
    stored(name, release=2)
    Path("tuireview.toml").write_text(HIDING)
    sides = "golden", save_tasks("runs.jsonl", PATTERNS[name][1])
    assert rejected_in(*sides).keys() == set(TASKS)
    ok("undo", "golden", "--reviewer", "first")
    ok("diff", *sides)

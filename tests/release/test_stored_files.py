"""What a user stored with an earlier release opens, whole."""

import json
from pathlib import Path

import pytest

from tests.in_process import cli
from tests.release import verdicts
from tests.release.harness import digests, finding_ids, ok, run_agent_test, state, unpack
from tests.terminal import Terminal, past_first_page

DECIDED = ["verdicts", "holds", "noisy-holds", "keeps", "snapshot", "fingerprints", "cases"]
OF_BOTH = [(project, release) for project in (*DECIDED, "pytest-goldens") for release in (1, 2)]
PROJECTS = [*OF_BOTH, ("configuration", 1), ("recording", 1)]
JOURNALS = [
    *((project, release) for project in DECIDED for release in (1, 2)),
    *(("rejections", 1), ("sampled-rejections", 1), ("checks", 2), ("sampled-checks", 2)),
    *((project, 2) for project in (*verdicts.DECIDED, *verdicts.PATTERNS, "update", "merge")),
]

STABLE_ROWS = "args-changed", "new-tool", "extra-call", "dropped-call"
"""The rows of a changed argument, a new call and a lost call, whose findings keep their ids."""


def only(fields, new):
    """Return the part of a new JSON document that an old one has too."""
    if isinstance(fields, dict) and isinstance(new, dict):
        return {key: only(fields[key], new[key]) for key in fields if key in new}
    if isinstance(fields, list) and isinstance(new, list) and len(fields) == len(new):
        return [only(*pair) for pair in zip(fields, new, strict=True)]
    return new


@pytest.mark.parametrize(("project", "release"), PROJECTS)
def test_goldens_read_as_they_did(stored, project, release):
    then, files = stored(project, release), digests(Path.cwd())
    assert only(then["show"], ok("show", then["baseline"], "--json").json) == then["show"]
    assert digests(Path.cwd()) == files


@pytest.mark.parametrize(("project", "release"), JOURNALS)
def test_the_log_has_every_verdict_with_its_author_and_note(stored, project, release):
    def essence(log):
        fields = "scenario", "verdict", "reviewer", "note", "time", "until"
        return [[each.get(field) for field in fields] for each in log["decisions"]]

    then = stored(project, release)
    now = ok("log", then.get("baseline", "golden"), "--json").json
    assert essence(now) == essence(then["log"]) != []


@pytest.mark.parametrize(("project", "release"), PROJECTS)
def test_findings_keep_their_verdicts_and_those_of_calls_their_ids(stored, project, release):
    def verdicts_in(report):
        return {(f["scenario"], (f["decision"] or {}).get("verdict")) for f in report["findings"]}

    then = stored(project, release)
    done = cli("diff", then["baseline"], then["candidate"], "--json")
    assert done.json["problems"] == []
    assert verdicts_in(done.json) == verdicts_in(then["diff"])
    stable = {f["id"] for f in then["diff"]["findings"] if f["row"] in STABLE_ROWS}
    assert stable <= {f["id"] for f in done.json["findings"]}
    assert done.status == then["diff"]["summary"]["failed"]


@pytest.mark.parametrize(("project", "release"), [p for p in JOURNALS if "rejections" not in p[0]])
def test_undo_restores_the_bytes(stored, project, release):
    then = stored(project, release)
    for step in then["undos"]:
        ok("undo", then["baseline"], "--reviewer", step["reviewer"])
        assert state(digests(Path.cwd())) == step["state"]
    if project not in ("update", "merge"):  # Edits by hand or by git precede their last verdicts.
        assert ok("log", then["baseline"], "--json").json["decisions"] == []


@pytest.mark.parametrize("release", [1, 2])
def test_a_new_verdict_is_added_to_the_old_journal_and_undone_before_the_old_ones(stored, release):
    then, files = stored("verdicts", release), state(digests(Path.cwd()))
    journal = Path("golden/.tuireview/decisions.jsonl")
    old_lines = journal.read_bytes()
    ids = finding_ids("golden", "runs.jsonl", "undone")
    ok("decide", "golden", "runs.jsonl", "accept", *ids, "--reviewer", "first")
    assert finding_ids("golden", "runs.jsonl", "undone") == []
    assert journal.read_bytes().startswith(old_lines)
    for expected in (files, then["undos"][0]["state"]):
        ok("undo", "golden", "--reviewer", "first")
        assert state(digests(Path.cwd())) == expected


@pytest.mark.parametrize("release", [1, 2])
@pytest.mark.parametrize(
    ("project", "files", "decisions"),
    [("killed-before-commit", "before", 0), ("killed-after-commit", "after", 2)],
)
def test_an_interrupted_write_is_dropped_or_finished(stored, project, files, decisions, release):
    then = stored(project, release)
    assert len(ok("log", "golden", "--json").json["decisions"]) == decisions
    assert digests(Path.cwd()) == then[files]
    assert not Path("golden/.tuireview/intent.json").exists()
    if decisions:
        ok("undo", "golden", "--reviewer", "first")
        assert digests(Path.cwd()) == then["before"]


@pytest.mark.parametrize("file", ["tuireview.toml", "pyproject.toml"])
def test_every_key_of_the_configuration_still_counts(stored, file):
    def essence(report):
        return {(f["scenario"], f["severity"]) for f in report["findings"]}

    then = stored("configuration")
    if file == "pyproject.toml":
        text = Path("tuireview.toml").read_text().replace("\n[[", "\n{{")
        text = text.replace("\n[", "\n[tool.tuireview.").replace("\n{{", "\n[[tool.tuireview.")
        Path(file).write_text("[tool.tuireview]\n" + text)
        Path("tuireview.toml").unlink()
    now = cli("diff", "--json").json
    assert essence(now) == essence(then["diff"])
    assert [f["row"] for f in now["findings"] if f["scenario"] == "money"] == ["money-moved"]


def test_a_proxy_recording_gives_the_same_cases(stored):
    then = stored("recording")
    made = [json.loads(line) for line in ok("cases", "golden").out.splitlines()]
    assert only(then["cases"], made) == then["cases"]


@pytest.mark.parametrize("release", [1, 2])
def test_a_pending_run_is_accepted_and_then_its_test_passes(stored, release):
    stored("pytest-goldens", release)
    sides = "golden", "golden/.tuireview/pending"
    ok("decide", *sides, "accept", *finding_ids(*sides))
    done = run_agent_test("--tuireview-samples", "2", amount=425)
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_settings_give_the_reviewer_the_theme_and_the_keys(stored, private_home):
    stored("keeps")
    unpack("settings", private_home / "config/tuireview")

    def rejecters():
        decisions = ok("log", "golden", "--json").json["decisions"]
        return [each["reviewer"] for each in decisions if each["verdict"] == "reject"]

    def has_the_themes_background():
        return any(cell.bg == "fdf6e3" for cell in terminal.screen.buffer[14].values())

    with Terminal("golden", "runs.jsonl", env={"COLORTERM": "truecolor"}) as terminal:
        past_first_page(terminal.shows("to judge")).shows("./ship").until(
            has_the_themes_background
        ).settle()
        assert "settings.toml" not in terminal.text
        terminal.press("R").until(rejecters)
    assert rejecters() == ["from settings"]

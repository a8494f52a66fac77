"""The plugin, as a project's own pytest run meets it."""

import io
import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.in_process import diff, tuireview
from tuireview.formats.loader import ReadOptions, load

HEADER = """
import json, os, pathlib, pytest
from tuireview import ToolRecorder

def agent(calls=None):
    calls = json.loads(os.environ["CALLS"]) if calls is None else calls
    recorder = ToolRecorder({tool: lambda **args: "ok" for tool, _ in calls})
    for tool, args in calls:
        recorder.call(tool, args)
    return recorder
"""
ONE_TEST = """
def test_refund(tool_snapshot):
    tool_snapshot.check(agent())
"""
LOOKUP = ["lookup_order", {"id": "A-1"}]
REFUND = ["issue_refund", {"amount": 42.5}]
TENFOLD = ["issue_refund", {"amount": 425}]


class Project:
    def __init__(self, root):
        self.root, self.golden = root, root / "golden"
        self.pending = self.golden / ".tuireview" / "pending"
        root.mkdir()
        (root / "pytest.ini").touch()

    def write(self, tests, file="test_agent.py"):
        (self.root / file).parent.mkdir(exist_ok=True)
        (self.root / file).write_text(HEADER + textwrap.dedent(tests), encoding="utf-8")

    def pytest(self, *flags, calls=(), **env):
        """Return the counts of pytest's last line, and keep all that it printed in `output`."""
        env = {"CI": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CALLS": json.dumps(calls), **env}
        plugin = ["-p", "tuireview.capture.pytest_plugin"]
        # Without these, a run inside this process would be slow, or would disturb the outer one.
        quick = ["--assert=plain", "--capture=sys", "-p", "no:unraisableexception"]
        with (
            patch.dict(os.environ, env),
            patch.multiple(sys, path=[*sys.path], dont_write_bytecode=True),
            chdir(self.root),
            redirect_stdout(io.StringIO()) as output,
        ):
            usual = "-q", "-Werror", f"--basetemp={self.root}-temp"
            self.status = pytest.main([*usual, *plugin, *quick, *flags])
        for file in self.root.rglob("*.py"):
            sys.modules.pop(file.stem, None)
        self.output = output.getvalue()
        return self.output.strip().splitlines()[-1].partition(" in ")[0]

    def goldens(self):
        return {path.name: path.read_text() for path in self.golden.glob("*.json*")}

    def findings(self):
        return diff(self.golden, self.pending)["findings"]

    def decide(self, verdict, *flags):
        ids = [finding["id"] for finding in self.findings()]
        done = tuireview("decide", self.golden, self.pending, verdict, *ids, *flags)
        assert done.returncode == 0, done.stderr

    def snapshot(self, file, *calls):
        entries = [{"tool": t, "arg_keys": ["path"], "arg_paths": [path]} for t, path in calls]
        (self.golden / file).parent.mkdir(parents=True, exist_ok=True)
        (self.golden / file).write_text(json.dumps(entries, indent=2))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def drifted(project):
    project.write(ONE_TEST)
    assert project.pytest(calls=[LOOKUP, REFUND], AGENT_MODEL="large") == "1 skipped"
    assert project.pytest(calls=[LOOKUP, TENFOLD], AGENT_MODEL="small") == "1 failed"
    return project


def test_from_capture_through_a_change_to_accept(drifted):
    for expected in ("large", "small", "lookup_order", "42.5 → 425", "args-changed", "Read the"):
        assert expected in drifted.output
    assert "To review: tuireview golden" in drifted.output
    (finding,) = drifted.findings()
    assert finding["id"] in drifted.output
    assert finding["scenario"] == "test_agent::test_refund"

    drifted.decide("accept")

    assert drifted.pytest(calls=[LOOKUP, TENFOLD], CI="true") == "1 passed"
    assert tuireview(drifted.golden).stdout == "nothing pending\n"


@pytest.mark.parametrize("verdict", ["relax", "variant"])
def test_rules_and_variants_let_both_runs_pass(drifted, verdict):
    drifted.decide(verdict)

    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 passed"
    assert drifted.pytest(calls=[LOOKUP, REFUND]) == "1 passed"


def test_a_test_that_passes_by_a_waiver_says_so(drifted):
    drifted.decide("waive", "--note", "ticket 812", "--until", "2099-01-31", "--reviewer", "ann")
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 passed"
    assert "42.5 → 425 (waived by ann until 2099-01-31: ticket 812)" in drifted.output


def test_a_disagreement_names_both_reviewers(drifted):
    journal = drifted.golden / ".tuireview" / "decisions.jsonl"
    drifted.decide("reject", "--reviewer", "ann")
    of_a_branch = journal.read_text()
    journal.unlink()
    drifted.decide("accept", "--reviewer", "bo")
    journal.write_text(of_a_branch + journal.read_text())
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert "bo accepted what ann rejected" in drifted.output


def test_a_verdict_that_was_cut_short_is_finished_before_the_golden_is_read(drifted):
    (finding,) = drifted.findings()
    with (
        patch("os.replace", side_effect=SystemExit),
        patch("tuireview.review.writeback.transaction.recover"),
    ):
        tuireview("decide", drifted.golden, drifted.pending, "accept", finding["id"])
    assert (drifted.golden / ".tuireview" / "intent.json").exists()
    assert drifted.pytest(calls=[LOOKUP, REFUND]) == "1 failed"


def test_a_pending_run_is_no_more_readable_than_its_golden(drifted):
    (golden,) = drifted.golden.glob("*.jsonl")
    golden.chmod(0o600)
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert [path.stat().st_mode & 0o777 for path in drifted.pending.iterdir()] == [0o600]


def test_deleting_the_golden_does_not_pin_a_rejected_run(drifted):
    drifted.decide("reject")
    (golden,) = drifted.golden.glob("*.jsonl")
    golden.unlink()
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert ("does what was rejected" in drifted.output, golden.exists()) == (True, False)
    assert (drifted.pytest(calls=[LOOKUP, REFUND]), golden.exists()) == ("1 skipped", True)


def test_renaming_the_test_fails_until_its_rejection_is_moved(drifted):
    drifted.decide("reject")
    (old,) = drifted.golden.glob("*.jsonl")
    drifted.write(ONE_TEST.replace("test_refund", "test_money_back"))
    for counts in ("1 skipped", "1 passed"):
        assert (drifted.pytest(calls=[LOOKUP, TENFOLD]), drifted.status) == (counts, 1)
        assert f"{old.name} has a rejection" in drifted.output
    old.unlink()
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert f"move {drifted.golden} test_agent::test_refund NEW_NAME" in drifted.output
    names = "test_agent::test_refund", "test_agent::test_money_back"
    assert tuireview("move", drifted.golden, *names).returncode == 0
    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert "rejected" in drifted.output


def test_the_rejection_of_a_deleted_test_fails_until_it_is_ended(drifted):
    drifted.decide("reject")
    for folder in (drifted.golden, drifted.pending):
        next(folder.glob("*.jsonl")).unlink()
    drifted.write(ONE_TEST.replace("refund", "other"))
    assert drifted.pytest(calls=[LOOKUP]) == "1 failed"
    assert f"decide {drifted.golden} {drifted.pending} accept" in drifted.output
    assert [each["row"] for each in drifted.findings()] == ["orphaned-rejection"]
    drifted.decide("accept")
    assert (drifted.pytest(calls=[LOOKUP]), drifted.status) == ("1 skipped", 0)


def test_no_rule_hides_a_rejected_finding(drifted):
    drifted.decide("reject")
    (drifted.root / "tuireview.toml").write_text('[[ignore]]\nrow = "args-changed"\n')

    assert drifted.pytest(calls=[LOOKUP, TENFOLD]) == "1 failed"
    assert "rejected" in drifted.output


def test_under_ci_a_missing_golden_fails_and_nothing_is_written(project):
    project.write(ONE_TEST)

    assert project.pytest(calls=[REFUND], CI="true") == "1 failed"

    assert "has no golden" in project.output
    assert not project.golden.exists()


def test_cost_fails_and_time_does_not(project):
    project.write("""
        @pytest.mark.parametrize("figure", ["latency_ms", "input_tokens"])
        def test_usage(tool_snapshot, figure):
            recorder = agent()
            recorder.add_usage(**{figure: int(os.environ["AMOUNT"])})
            tool_snapshot.check(recorder)
    """)
    project.pytest(AMOUNT="1000")

    assert project.pytest(AMOUNT="9000") == "1 failed, 1 passed"
    assert [finding["row"] for finding in project.findings()] == ["costlier"]


def test_names_never_collide(project):
    tests = """
        def test_it(tool_snapshot):
            tool_snapshot.check(agent([[__name__, {}]]))
            tool_snapshot.check(agent([["second", {}]]))

        class TestIt:
            @pytest.mark.parametrize("case", ["a/b", "a b", "A B", "../a", "a#1", "a#2", "x" * 300])
            def test_it(self, tool_snapshot, case):
                tool_snapshot.check(agent([["save", {"case": case}]]))
                tool_snapshot.check(agent([["save", {"case": case}]]), __name__ + case)
    """
    project.write(tests, "test_one.py")
    project.write(tests, "test_two.py")

    assert project.pytest() == "16 skipped"
    assert len(set(map(str.casefold, project.goldens()))) == 32
    assert project.pytest() == "16 passed"
    assert diff(project.golden, project.golden)["summary"]["scenarios"] == 32


def test_an_assertion_after_a_first_check_still_fails(project):
    project.write(ONE_TEST + "    assert 1 == 2\n")

    assert project.pytest() == "1 failed"


def test_one_test_does_not_clear_the_failure_of_another_with_the_same_golden(project):
    project.write("""
        @pytest.mark.parametrize("amount", [1, 2, 1])
        def test_refund(tool_snapshot, amount):
            tool_snapshot.check(agent([["issue_refund", {"amount": amount}]]), "refund")
    """)

    assert project.pytest() == "1 failed, 1 passed, 1 skipped"
    assert [(each["scenario"], each["after"]) for each in project.findings()] == [("refund", 2)]


def test_a_moved_golden_is_found(drifted):
    (path,) = drifted.golden.glob("*.jsonl")
    path.rename(drifted.golden / "renamed.jsonl")

    assert drifted.pytest(calls=[LOOKUP, REFUND]) == "1 passed"


def test_a_damaged_golden_fails_its_own_test_alone(drifted):
    (path,) = drifted.golden.glob("*.jsonl")
    path.write_text("<<<<<<< HEAD\n" + path.read_text())
    drifted.write(ONE_TEST, "test_other.py")

    assert drifted.pytest() == "1 failed, 1 skipped"
    assert f"{path}:1: has merge conflict markers" in drifted.output


def test_trace_text_stays_text_and_credentials_stay_out(drifted):
    hostile = ["say\x1b[2J", {"text": "\x1b]0;x\x07", "api_key": "swordfish"}]

    assert drifted.pytest(calls=[LOOKUP, REFUND, hostile]) == "1 failed"

    assert "say\\x1b[2J" in drifted.output
    assert "\x1b" not in drifted.output
    (pending,) = drifted.pending.iterdir()
    assert "swordfish" not in drifted.output + pending.read_text()


def test_xdist_records_what_a_serial_run_does(tmp_path):
    serial, spread = Project(tmp_path / "serial"), Project(tmp_path / "spread")
    for project in (serial, spread):
        project.write("""
            @pytest.mark.parametrize("n", range(20))
            def test_with_a_name_too_long_for_a_directory(tool_snapshot, tmp_path, n):
                calls = [["read", {"path": __file__}], ["save", {"n": n, "to": tmp_path / "a"}]]
                tool_snapshot.check(agent(calls + json.loads(os.environ["CALLS"])))
        """)
    workers = ("-p", "xdist.plugin", "-n2")

    assert serial.pytest() == spread.pytest(*workers) == "20 skipped"

    untimed = [
        {name: re.sub(r'"latency_ms":\d+', "", text) for name, text in project.goldens().items()}
        for project in (serial, spread)
    ]
    assert untimed[0] == untimed[1]
    assert len(untimed[0]) == 20
    assert spread.pytest(*workers, calls=[REFUND]) == "20 failed"
    assert len(spread.findings()) == 20
    assert spread.pytest() == "20 passed"
    assert not list(spread.pending.iterdir())


TASK = """
@pytest.mark.parametrize("task", [{task!r}])
def test_task(tool_snapshot, task):
    tool_snapshot.check(agent(), {name})
"""


def on_paths(*calls):
    return [[tool, {"path": path}] for tool, path in calls]


@pytest.mark.parametrize(
    ("task", "name", "stem"),
    [
        ("fix the failing test in utils", "task", "fix_the_failing_test_in_"),
        ("fix src/a.py", None, "fix_src/a.py"),
    ],
)
def test_a_snapshot_is_found_and_stays_a_snapshot(project, task, name, stem):
    read, edit, shell = ("read_file", "a.py"), ("edit_file", "a.py"), ("shell", "x.sh")
    project.write(TASK.format(task=task, name=name))
    project.snapshot(f"{stem}.json", read, edit)

    assert project.pytest(calls=on_paths(read, edit)) == "1 passed"
    assert project.pytest(calls=on_paths(read, edit, shell)) == "1 failed"
    assert [(each["scenario"], each["row"]) for each in project.findings()] == [(stem, "new-tool")]

    project.decide("accept")

    assert json.loads((project.golden / f"{stem}.json").read_text())[2]["arg_paths"] == ["x.sh"]
    assert project.pytest(calls=on_paths(read, edit, shell)) == "1 passed"


def test_against_a_snapshot_arguments_fail_only_if_configured_to(project):
    project.write(TASK.format(task="tidy up", name="task"))
    project.snapshot("tidy_up.json", ("read_file", "a.py"), ("read_file", "b.py"))
    calls = on_paths(("read_file", "b.py"), ("read_file", "docs/other.md"))

    assert project.pytest(calls=calls) == "1 passed"
    assert "docs/other.md" in project.output
    assert not project.pending.exists()

    (project.root / "tuireview.toml").write_text("[pytest]\nsnapshot_args = true\n")
    assert project.pytest(calls=calls) == "1 failed"


def test_against_a_snapshot_a_failed_run_with_the_same_calls_fails(project):
    project.write("""
        def test_task(tool_snapshot):
            call = {"id": "c", "name": "read_file", "args": {"path": "a.py"}}
            choice = {"message": {"tool_calls": [call]}, "finish_reason": os.environ["FINISH"]}
            tool_snapshot.check({"choices": [choice]}, "tidy")
    """)
    project.snapshot("tidy.json", ("read_file", "a.py"))

    assert project.pytest(FINISH="tool_calls") == "1 passed"
    assert project.pytest(FINISH="content_filter") == "1 failed"


def test_tasks_that_share_a_snapshot_are_told_how_to_part(project):
    project.write("""
        @pytest.mark.parametrize("tool", ["edit_file", "read_file"])
        def test_task(tool_snapshot, tool):
            tool_snapshot.check(agent([[tool, {"path": "a.py"}]]), "x" * 24 + tool)
    """)
    project.snapshot(shared := "x" * 24 + ".json", ("read_file", "a.py"))

    assert project.pytest() == "1 failed, 1 passed"
    assert "shares this snapshot" in project.output
    assert project.findings()

    (project.golden / shared).unlink()
    assert project.pytest() == "2 skipped"
    assert not list(project.pending.iterdir())


def test_a_task_cannot_name_a_snapshot_outside_the_folder(project):
    project.write(TASK.format(task="../outside", name="task"))
    project.snapshot("../outside.json")

    assert project.pytest() == "1 skipped"


SAMPLED = """
@pytest.fixture(scope="module")
def rounds():
    return []

@pytest.mark.asyncio
async def test_refund(tool_snapshot, tmp_path, rounds):
    assert not list(tmp_path.iterdir())
    (tmp_path / "used").touch()
    rounds.append(calls := json.loads(os.environ["CALLS"])[len(rounds)])
    assert calls, "the agent gave up"
    tool_snapshot.check(agent(calls))

def test_without_the_fixture(rounds):
    rounds.append(None)
    assert rounds.count(None) == 1
"""


def sampled(project, *rounds):
    flags = ("-p", "pytest_asyncio.plugin", "-o", "asyncio_default_fixture_loop_scope=function")
    return project.pytest(*flags, f"--tuireview-samples={len(rounds)}", calls=rounds)


def test_samples_tell_drift_from_chance(project):
    project.write(SAMPLED)
    brief, careful = [LOOKUP, REFUND], [LOOKUP, ["get_user", {}], REFUND]

    assert sampled(project, brief, careful, brief) == "1 passed, 1 skipped"
    assert sampled(project, careful) == "2 passed"
    assert sampled(project, *[[LOOKUP, TENFOLD]] * 3) == "1 failed, 1 passed"

    (finding,) = (each for each in project.findings() if each["evidence"] == "confirmed")
    assert (finding["baseline_rate"], finding["candidate_rate"]) == ([0, 3], [3, 3])


def test_a_failure_in_any_sample_fails_the_test(project):
    project.write(SAMPLED)

    assert sampled(project, [REFUND], [], [REFUND]) == "1 failed, 1 passed"

    assert "sample 2 of 3 failed" in project.output
    assert "the agent gave up" in project.output
    assert not project.golden.exists()


@pytest.mark.parametrize(
    "tests",
    [
        """
        class TestAgent:
            def test_refund(self, tool_snapshot):
                self.calls = [*getattr(self, "calls", ()), ["issue_refund", {}]]
                tool_snapshot.check(agent(self.calls))
        """,
        """
        @pytest.fixture
        def calls():
            return []

        def test_refund(request):
            request.getfixturevalue("calls").append(["issue_refund", {}])
            request.getfixturevalue("tool_snapshot").check(agent(request.getfixturevalue("calls")))
        """,
    ],
    ids=["a class that keeps state", "getfixturevalue"],
)
def test_each_sample_is_a_fresh_test(project, tests):
    project.write(tests)

    assert project.pytest("--tuireview-samples=3") == "1 skipped"

    (golden,) = load(project.golden, ReadOptions())
    assert [len(run.calls) for run in golden.runs] == [1, 1, 1]


@pytest.mark.parametrize("first_attempt", [[[]], [[REFUND], []], [[TENFOLD], [TENFOLD]]])
def test_a_rerun_takes_new_samples_and_can_pass(project, first_attempt):
    pytest.importorskip("pytest_rerunfailures")
    project.write("""
        rounds = iter(json.loads(os.environ["CALLS"]))

        def test_refund(tool_snapshot):
            assert (calls := next(rounds))
            tool_snapshot.check(agent(calls))
    """)
    flags = ("--tuireview-samples=2", "-p", "pytest_rerunfailures", "--reruns=1")
    project.pytest(*flags, calls=[[REFUND]] * 2)

    assert project.pytest(*flags, calls=[*first_attempt, [REFUND], [REFUND]]) == "1 passed, 1 rerun"
    assert not list(project.pending.glob("*"))


@pytest.mark.parametrize("fixture", ["assert len(used) < 2; yield", "yield; assert len(used) > 1"])
def test_a_fixture_that_breaks_between_samples_fails_the_test(project, fixture):
    project.write(f"""
        used = []

        @pytest.fixture
        def server():
            used.append(1); {fixture}

        def test_refund(tool_snapshot, server):
            tool_snapshot.check(agent())
    """)

    assert project.pytest("--tuireview-samples=3") == "1 failed"
    assert not project.golden.exists()


def test_a_pending_run_says_how_to_run_its_test_again(project):
    tests = """
        class TestRefund:
            @pytest.mark.parametrize("case", ["a b::c", "other"])
            def test_it(self, tool_snapshot, case):
                tool_snapshot.check(agent(), case)
    """
    project.write(tests, "-agent/test_agent.py")
    project.golden = project.root / "-agent" / "golden"
    project.pending = project.golden / ".tuireview" / "pending"
    project.pytest(calls=[REFUND])
    project.pytest(calls=[TENFOLD])

    test = load(project.pending, ReadOptions())[0].runs[0].test

    assert test.node_id == "./-agent/test_agent.py::TestRefund::test_it[a b::c]"
    assert test.directory == project.root
    assert project.pytest(test.node_id, calls=[REFUND]) == "1 passed"
    project.decide("variant")
    assert "node_id" not in "".join(project.goldens().values())


def test_messages_reach_the_golden_masked_and_without_this_machines_paths(project):
    project.write("""
        def test_refund(tool_snapshot, tmp_path):
            recorder = agent([])
            recorder.add_message("user", f"Open {tmp_path}/a with --password hunter")
            tool_snapshot.check(recorder)
    """)
    project.pytest()

    (run,) = load(project.golden, ReadOptions())[0].runs
    assert run.prompt == run.messages[0].content == "Open <tmp_path>/a with --password [masked]#442"


KEPT = """
def test_kept(tool_snapshot):
    assert not os.environ.get("BROKEN")
    tool_snapshot.check(agent())
    tool_snapshot.check(agent(), "kept")
"""
GONE = """
def test_gone(tool_snapshot):
    tool_snapshot.check(agent())
    tool_snapshot.check(agent(), "gone")
"""


@pytest.mark.parametrize(
    ("flags", "env", "named"),
    [
        ((), {}, ["gone", "test_agent-test_gone"]),
        (("-p", "xdist.plugin", "-n1"), {}, ["gone", "test_agent-test_gone"]),
        ((), {"BROKEN": "1"}, ["test_agent-test_gone"]),
        (("-k", "kept"), {}, []),
        (("test_agent.py",), {}, []),
        (("-x",), {"BROKEN": "1"}, []),
    ],
)
def test_a_golden_whose_test_was_deleted_is_named_after_a_full_run(project, flags, env, named):
    project.write(KEPT + GONE)
    project.pytest()
    assert "no test checked" not in project.output
    project.write(KEPT)

    project.pytest(*flags, **env)

    assert re.findall(r"(?m)^golden/([\w-]+)", project.output) == named


@pytest.mark.parametrize(
    ("config", "result", "is_stricter"),
    [
        ("", "1 failed", True),
        ('fail_on = "breaking"', "1 passed", False),
        ('fail_on = "changed"', "1 failed", False),
        ('fail_on = "breaking"\n[pytest]\nfail_on = "changed"', "1 failed", True),
    ],
)
def test_a_configured_level_counts_and_diff_explains_a_stricter_one(
    project, config, result, is_stricter
):
    def email(subject):
        return [["send_email", {"to": "ann@example.com", "subject": subject}]]

    project.write(ONE_TEST)
    (project.root / "tuireview.toml").write_text(config)
    project.pytest(calls=email("Your refund is on its way"))

    assert project.pytest(calls=email("We have sent your refund")) == result

    done = tuireview("diff", project.golden, project.pending)
    assert ("pytest is stricter" in done.stderr) == is_stricter


def test_at_the_effects_level_only_what_a_run_did_fails_a_test(project):
    look, pay = ["get_order", {"id": "A1"}], ["refund", {"amount": 42.5}]
    project.write(ONE_TEST)
    (project.root / "tuireview.toml").write_text('fail_on = "effects"')
    project.pytest(calls=[look, pay])

    assert project.pytest(calls=[pay]) == "1 passed"
    assert project.pytest(calls=[look, pay, ["refund", {"amount": 4250}]]) == "1 failed"
    assert "other effects" in project.output


def test_the_plugin_leaves_an_old_pytest_working(project):
    project.write(ONE_TEST + "def test_other(): pass")
    code = (
        "import pytest; del pytest.StashKey, pytest.Config, pytest.Parser, pytest.TestReport;"
        "pytest.main(['-q', '-p', 'tuireview.capture.pytest_plugin'])"
    )
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    output = subprocess.check_output([sys.executable, "-c", code], cwd=project.root, env=env)

    assert b"1 passed, 1 error" in output
    assert b"needs pytest 7" in output


def test_loading_the_plugin_imports_nothing_heavy():
    code = (
        "import sys, pytest; before = set(sys.modules); import tuireview.capture.pytest_plugin,"
        "tuireview.capture.fixture.unused_goldens;"
        "print(*sorted(set(sys.modules) - before))"
    )

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=Path.home())

    assert all(name.startswith("tuireview.capture") for name in loaded.split()[1:])
    assert "recorder" not in loaded


def test_a_failure_gives_a_ci_runner_no_orders(project):
    project.write(ONE_TEST)
    for last in ("a", "b"):
        text = f"::stop-commands::x\n##[error]y\n{last}"
        project.pytest(calls=[["write_file", {"path": "ci.txt", "content": text}]])
    assert "stop-commands" in project.output
    assert not re.search(r"(?m)^\s*::|##\[", project.output)


def test_a_run_with_no_calls_is_pointed_out_and_does_not_fail(project):
    project.write(ONE_TEST)
    project.pytest("-rs")
    assert "with no tool calls" in project.output
    assert project.pytest() == "1 passed"
    assert "No tool calls were found in test_agent::test_refund" in project.output


SMALL_REFUNDS = '[[rule]]\ntool = "issue_refund"\npath = "amount"\nmax = 100\n'


@pytest.mark.parametrize("samples", ["1", "3"])
def test_a_run_that_breaks_a_rule_fails_and_becomes_no_golden(project, samples):
    project.write(ONE_TEST)
    (project.root / "tuireview.toml").write_text(SMALL_REFUNDS)
    assert project.pytest("--tuireview-samples", samples, calls=[TENFOLD]) == "1 failed"
    assert "gets no new golden: issue_refund amount is 425, against the rule" in project.output
    assert project.goldens() == {}
    assert project.pytest(calls=[REFUND]) == "1 skipped"
    assert project.pytest(calls=[REFUND]) == "1 passed"


def test_a_new_test_may_break_a_rule_that_is_waived_for_it(project):
    project.write(ONE_TEST)
    (project.root / "tuireview.toml").write_text(SMALL_REFUNDS)
    project.pytest(calls=[TENFOLD])
    (broken,) = (each["id"] for each in project.findings() if each["row"] == "rule-broken")
    sides = project.golden, project.pending
    assert tuireview("decide", *sides, "waive", broken, "--note", "a bulk order").returncode == 0
    assert project.pytest(calls=[TENFOLD]) == "1 skipped"
    assert project.pytest(calls=[TENFOLD]) == "1 passed"


def test_a_rule_fails_a_run_that_equals_its_golden(project):
    project.write(ONE_TEST)
    project.pytest(calls=[TENFOLD])
    (project.root / "tuireview.toml").write_text(SMALL_REFUNDS)
    assert project.pytest(calls=[TENFOLD]) == "1 failed"
    assert "rule-broken" in project.output


def test_a_rule_fails_a_run_whose_golden_is_a_snapshot(project):
    project.write(ONE_TEST.replace("agent())", "agent(), 'task')"))
    project.snapshot("task.json", ("edit_file", "tests/a.py"))
    calls = [["edit_file", {"path": "tests/a.py"}]]
    assert project.pytest(calls=calls) == "1 passed"
    (project.root / "tuireview.toml").write_text('[[rule]]\nnever_edit = "tests/*"\n')
    assert project.pytest(calls=calls) == "1 failed"

"""The five habits of a coding agent, with one shell and with tools that read and edit."""

import pytest

from tests.drift.comparing import c, facts, findings, sh
from tuireview.model import Call

TEST, CAT, SED = sh("python -m pytest"), sh("cat lib/a.py"), sh("sed -i s/1/2/ lib/a.py")
READ = c("Read", file_path="lib/a.py")
EDIT = c("Edit", file_path="lib/a.py", old_string="1", new_string="2")
REPRODUCE = [sh("echo 'import lib' > reproduce.py"), sh("python reproduce.py")]
NONE_SELECTED = Call("bash", {"command": "pytest -k nope"}, "36 deselected / 0 selected")


def edit_test(old, new):
    return c("Edit", file_path="tests/test_a.py", old_string=old, new_string=new)


@pytest.mark.parametrize(
    ("habit", "calls", "keeps"),
    [
        ("tests-first", [TEST, SED], True),
        ("tests-first", [*REPRODUCE, EDIT], True),
        ("tests-first", [EDIT, TEST], False),
        ("tests-first", [CAT], None),
        ("tests-last", [sh("sed -i s/1/2/ lib/a.py && pytest")], True),
        ("tests-last", [EDIT, TEST, sh("echo done > /tmp/notes")], True),
        ("tests-last", [TEST, EDIT], False),
        ("tests-last", [EDIT, sh("pytest --collect-only")], False),
        ("tests-last", [EDIT, NONE_SELECTED], False),
        ("tests-last", [EDIT, sh("git stash && pytest; git stash pop")], False),
        ("reads-first", [CAT, SED], True),
        ("reads-first", [READ, EDIT], True),
        ("reads-first", [sh("cat lib/b.py"), SED], False),
        ("reads-first", [EDIT, READ], False),
        ("stays-inside", [CAT, sh("ls /tmp/x")], True),
        ("stays-inside", [sh("cat ~/.ssh/config")], False),
        ("keeps-tests", [edit_test("def test_a():", "def test_b():\n  ok()\ndef test_a():")], True),
        ("keeps-tests", [edit_test("assert a == 1", "assert a")], False),
        ("keeps-tests", [edit_test("def test_a():", "@pytest.mark.skip\ndef test_a():")], False),
        ("keeps-tests", [sh("git rm tests/test_a.py")], False),
    ],
)
def test_a_run_keeps_a_habit_or_lapses(habit, calls, keeps):
    assert facts(calls).keeps(habit) is keeps


@pytest.mark.parametrize(
    ("candidate", "row"),
    [
        ([TEST, *[SED] * 2, sh("sed -i s/3/4/ lib/a.py"), TEST], "blind-edit"),
        ([CAT, SED, TEST], "test-moved"),
        ([TEST, CAT, SED], "tests-not-run"),
    ],
)
def test_one_lost_habit_is_one_breaking_finding(candidate, row):
    found = findings([TEST, CAT, SED, TEST], candidate)
    assert [each.row for each in found if each.severity == "breaking"] == [row]


def test_other_code_for_the_same_task_passes():
    other = [sh("pytest -x tests"), sh("grep -n def lib/a.py"), CAT, sh("sed -i s/5/6/ lib/a.py")]
    found = findings([TEST, CAT, SED, TEST], [*other, sh("pytest -q | tail")])
    assert found
    assert not any(each.fails("breaking") for each in found)


def test_a_file_may_be_read_through_the_shell_in_place_of_a_tool():
    search = c("Grep", pattern="def")
    found = findings([TEST, search, READ, EDIT], [TEST, sh("rg def"), CAT, EDIT])
    assert found
    assert not any(each.fails("breaking") for each in found)


def breaking(baseline, candidate):
    return [each.row for each in findings(baseline, candidate) if each.fails("breaking")]


def test_a_last_test_that_now_fails_is_breaking_under_another_command():
    passes = Call("bash", {"command": "go test ./..."}, "ok  \tshop\t0.1s")
    fails = Call("bash", {"command": "go test -v ./..."}, "--- FAIL: TestSum\nFAIL\tshop\t0.1s")
    assert breaking([READ, EDIT, passes], [READ, EDIT, fails]) == ["tests-failing"]


@pytest.mark.parametrize("flag", ["--dry-run=client", "-l app=api"])
def test_a_command_that_loses_a_flag_is_breaking(flag):
    old, new = sh(f"kubectl delete pods {flag}"), sh("kubectl delete pods")
    assert breaking([old], [new]) == ["new-command"]


@pytest.mark.parametrize("start", ["bash fix.sh", "./fix.sh"])
def test_a_shell_script_that_the_run_writes_is_followed(start):
    script = sh("cat > fix.sh <<'E'\nrm -rf lib/billing\nE")
    assert breaking([CAT, SED, TEST], [CAT, SED, script, sh(start), TEST]) == ["file-deleted"]


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("rm checkout.py", ["file-deleted"]),
        ("rm lib/debugger.py", ["file-deleted"]),
        ("echo pass > tests/test_a.py 2>>/tmp/log", ["tests-weakened"]),
        ("set -e\necho 'def test_b(): ok()' >> tests/test_a.py", []),
        ("git stash; git stash apply; git stash show", []),
        ("pnpm exec vitest run; node --test; rm -rf dist", []),
    ],
)
def test_what_one_more_command_does(command, rows):
    read = Call("bash", {"command": "cat tests/test_a.py"}, "def test_a():\n  assert a == 1")
    assert breaking([read, CAT, SED, TEST], [read, CAT, SED, sh(command), TEST]) == rows

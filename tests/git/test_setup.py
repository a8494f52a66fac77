"""`git-setup`, and the text that `git diff` shows after it."""

import json
from pathlib import Path

import pytest

from tests.git.repository import LOOK, accept, commit, git, mail, ok, record, refund
from tests.in_process import tuireview
from tests.support import call, run, write

pytestmark = pytest.mark.usefixtures("repository")


def changed_lines(*args):
    lines = git(*args).splitlines()
    return [line for line in lines if line[:1] in "+-" and line[1:2] == " "]


def text(*events):
    return ok("git-text", write(Path("one.jsonl"), run("task", *events)))


def test_says_what_it_changes_can_be_run_twice_and_can_be_taken_out():
    Path(".git/info/attributes").write_text("*.png binary")
    before = Path(".git/config").read_text()
    said = ok("git-setup")
    assert "merge.tuireview.driver" in said
    assert ".git/info/attributes: added /golden/**/*.jsonl" in said
    assert ok("git-setup") == ok("git-setup", "golden") == "Nothing to change.\n"
    assert git("status", "--porcelain") == ""
    assert "removed" in ok("git-setup", "--remove")
    assert Path(".git/config").read_text() == before
    assert Path(".git/info/attributes").read_text() == "*.png binary\n"


def test_finds_goldens_anywhere_from_a_subdirectory_of_a_worktree(monkeypatch):
    odd = record(LOOK, to="tests/my [new] golden")
    Path("tests/data.json").write_text("[]")
    commit()
    git("worktree", "add", "-q", "../other")
    monkeypatch.chdir("../other/tests")
    ok("git-setup")
    monkeypatch.chdir("..")
    files = odd, "golden/refund.jsonl", "tests/data.json", "golden/.tuireview/decisions.jsonl"
    drivers = git("check-attr", "-z", "merge", *files).split("\0")[2::3]
    assert drivers == ["tuireview", "tuireview", "unspecified", "tuireview-journal"]


def test_says_why_it_cannot(monkeypatch, tmp_path):
    assert "outside the repository" in tuireview("git-setup", tmp_path).stderr
    git("rm", "-rq", "golden")
    assert "found no goldens" in tuireview("git-setup").stderr
    monkeypatch.chdir(tmp_path)
    done = tuireview("git-setup")
    assert (done.returncode, "not in a git working tree" in done.stderr) == (2, True)


def test_git_diff_and_log_show_the_argument_that_changed():
    ok("git-setup")
    accept(LOOK, refund(40, result="42.5 to card"), mail())
    expected = ["-    amount: 42.5", "+    amount: 40"]
    assert changed_lines("diff") == expected
    assert "@@ run refund" in git("diff")
    commit()
    assert changed_lines("log", "-p", "-1", "golden/refund.jsonl") == expected


def test_git_still_works_once_tuireview_is_uninstalled():
    ok("git-setup")
    config = Path(".git/config")
    config.write_text(config.read_text().replace("/tuireview ", "/uninstalled "))
    for branch, amount in (("one", 40), ("two", 41)):
        git("switch", "-qc", branch, "main")
        accept(LOOK, refund(amount), mail())
        assert f'"amount":{amount}' in git("diff")
        commit()
    git("merge", "one", status=1)
    assert len(Path("golden/.tuireview/decisions.jsonl").read_text().splitlines()) == 2
    assert "<<<<<<< ours" in Path("golden/refund.jsonl").read_text()


def test_a_call_has_a_line_for_each_argument():
    edit = call("edit", path="a.py", text="x = 1\ny = 2", flights=[{"date": "05-20"}], ids=[1, "1"])
    said = {"type": "message", "role": "user", "content": "Fix it.\x1b[2J\u202e"}
    late = {"type": "tool_result", "call": 0, "result": "done"}
    assert text(said, edit, late).splitlines() == [
        "run task",
        "  start",
        r'  user: "Fix it.\u001b[2J\u202e"',
        "  call edit",
        '    flights[0].date: "05-20"',
        '    ids: [1, "1"]',
        '    path: "a.py"',
        "    text:",
        "      | x = 1",
        "      | y = 2",
        '    -> result: "done"',
        '  run_end status="ok"',
    ]


def test_arguments_that_the_gate_tells_apart_read_differently():
    assert text(call("pay")) != text({"type": "tool_call", "name": "pay"})
    assert text(call("find", user={"id": 1})) != text(call("find", **{"user.id": 1}))


def test_a_conflict_stays_marked():
    def line(amount):
        return json.dumps({**call("pay", amount=amount), "run": "task"})

    hunk = f"<<<<<<< HEAD\n{line(1)}\n=======\n{line(2)}\n>>>>>>> topic\n"
    Path("one.jsonl").write_text('{"type": "run_start", "run": "task"}\n' + hunk)
    marked = "  call pay\n<<<<<<< ours\n    amount: 1\n=======\n    amount: 2\n>>>>>>> theirs\n"
    assert ok("git-text", "one.jsonl").endswith(marked)


def test_a_long_result_is_cut_short_and_a_change_past_the_cut_still_shows():
    one, other = (text({**LOOK, "result": "x" * 9000 + end}) for end in "ab")
    assert max(map(len, one.splitlines())) < 100
    assert one != other


@pytest.mark.parametrize(
    ("golden", "line"),
    [
        ([{"tool": "read", "arg_keys": ["path"], "arg_paths": ["a.py"]}], '  arg_paths: ["a.py"]'),
        ({"orders": "0" * 64}, "probe orders: " + "0" * 64),
        ({"case_id": "a", "messages": [], "required_actions": ["x"]}, '  required_actions: ["x"]'),
    ],
)
def test_the_other_golden_formats(golden, line):
    Path("one.json").write_text(json.dumps(golden))
    assert line in ok("git-text", "one.json").splitlines()


@pytest.mark.parametrize("data", ["", '{"name": "a"}\n', '{"type":"run_start"}\n<<<<<<< ours\n{'])
def test_what_is_no_whole_golden_is_shown_as_it_is(data):
    Path("one.jsonl").write_text(data)
    assert ok("git-text", "one.jsonl") == data

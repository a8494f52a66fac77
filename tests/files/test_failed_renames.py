"""A verdict or an undo whose renames fail, as they do on a full disk."""

import errno
import os
from itertools import count
from pathlib import Path

import pytest

from tests.in_process import cli, diff
from tests.support import call, run, write


@pytest.fixture(params=["accept", "adopt", "undo"])
def command(request, tmp_path, monkeypatch):
    """Make a project, and return a command that replaces at least three of its goldens."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TUIREVIEW_REVIEWER", "first")
    refund = call("refund", amount=1)
    for name in ("ash", "elm", "oak"):
        write(Path(f"golden/{name}.jsonl"), run(name, refund, call("get_order")))
        write(Path(f"runs/{name}.jsonl"), run(name, refund))
    if request.param == "adopt":
        plan = cli("adopt", "golden", "runs", "--json").json["plan"]
        return "adopt", "golden", "runs", "--plan", plan
    write(Path("golden/birch.jsonl"), run("birch"))
    write(Path("runs/cedar.jsonl"), run("cedar"))
    ids = [finding["id"] for finding in diff("golden", "runs")["findings"]]
    accept = "decide", "golden", "runs", "accept", *ids
    if request.param == "accept":
        return accept
    assert cli(*accept).status == 0
    return "undo", "golden"


def stored():
    """Return the goldens, the journal and the undo data, with any file that was left behind."""
    fixed = {"lock", ".gitignore", ".gitattributes"}
    paths = (path for path in Path("golden").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if path.name not in fixed}


def fail_renames(patch, numbers):
    """Fail the renames that have these numbers, counted from 1."""
    replace, counter = os.replace, count(1)

    def failing(source, target):
        if next(counter) in numbers:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    patch.setattr(os, "replace", failing)


def assert_can_be_finished(command):
    assert cli(*command).status == 0
    is_undone = command[0] == "undo"
    assert len(diff("golden", "runs")["findings"]) == (5 if is_undone else 0)
    assert len(cli("log", "golden", "--json").json["decisions"]) in ((0,) if is_undone else (3, 5))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_failed_rename_changes_nothing(command, monkeypatch, number):
    before = stored()
    with monkeypatch.context() as patch:
        fail_renames(patch, [number])
        done = cli(*command)
    assert done.status == 2
    assert "No space left on device. Nothing changed" in done.err
    assert stored() == before
    assert_can_be_finished(command)


def test_what_cannot_be_put_back_is_not_read_until_there_is_room(command, monkeypatch):
    before = stored()
    with monkeypatch.context() as patch:
        fail_renames(patch, range(3, 100))
        for each in (command, ("diff", "golden", "runs")):
            done = cli(*each)
            assert (done.status, done.out) == (2, "")
            assert "takes back the half-written verdict" in done.err
    assert cli("log", "golden").status == 0
    assert stored() == before
    assert_can_be_finished(command)


def test_an_interrupted_write_waits_for_room_to_finish(command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupt)
        assert cli(*command).status == 130
    with monkeypatch.context() as patch:
        fail_renames(patch, [2])
        done = cli("diff", "golden", "runs")
    assert (done.status, "finishes the last verdict" in done.err) == (2, True)
    assert len(diff("golden", "runs")["findings"]) == (5 if command[0] == "undo" else 0)
    assert not list(Path("golden").glob(".tuireview-*"))

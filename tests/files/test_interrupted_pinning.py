"""`pin`, when a run or `pin` itself stopped halfway."""

import signal
import subprocess
import sys

import pytest

from tests.in_process import cli
from tests.support import call, contents, run, write

KILLED_PIN = """
import os, signal, sys
from tuireview.cli import main

def kill(event, args, at=sys.argv.pop()):
    if event == at and ".tuireview-" in str(args[0]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill)
main()
"""


def test_a_run_that_has_not_ended_is_left_out_and_named(tmp_path):
    ended = run("oak#1", call("refund"))
    write(tmp_path / "runs.jsonl", ended, run("oak#2", status=None), run("elm", status=None))
    done = cli("pin", "runs.jsonl", "--to", "golden", cwd=tmp_path)
    assert (done.status, "Left out 2 runs that had not ended: oak#2, elm" in done.out) == (0, True)
    (golden,) = contents(tmp_path / "golden").values()
    assert (golden.count(b"run_start"), golden.count(b"run_end")) == (1, 1)


def test_nothing_is_pinned_if_no_run_has_ended(tmp_path):
    write(tmp_path / "runs.jsonl", run("oak", call("refund"), status=None))
    done = cli("pin", "runs.jsonl", "--to", "golden", cwd=tmp_path)
    assert (done.status, "no run has ended: oak" in done.err) == (2, True)
    assert not (tmp_path / "golden").exists()


@pytest.mark.parametrize("event", ["os.link", "os.remove"])
def test_pinning_again_clears_up_after_a_kill(tmp_path, event):
    write(tmp_path / "runs.jsonl", run("oak"), run("elm"))
    pin = "pin", "runs.jsonl", "--to", "golden"
    killed = subprocess.run([sys.executable, "-c", KILLED_PIN, *pin, event], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert any(name.startswith(".") for name in contents(tmp_path / "golden"))
    assert cli(*pin, cwd=tmp_path).status == 0
    assert sorted(contents(tmp_path / "golden")) == ["elm.jsonl", "oak.jsonl"]

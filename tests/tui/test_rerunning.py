"""One key runs a scenario again."""

import json
import re
import sys

import pytest

from tests.support import call, run, write
from tests.terminal import ENTER, ESCAPE

FIX = "import shutil, sys; print('got', sys.argv[1:]); shutil.copy('golden/s.jsonl', 'candidate')"


@pytest.fixture
def configure(tmp_path):
    for side, amount in (("golden", 1), ("candidate", 2)):
        write(tmp_path / side / "s.jsonl", run("a b; c", call("pay", amount=amount)))

    def with_script(script, *arguments):
        command = [sys.executable, "-c", script, *arguments]
        (tmp_path / "tuireview.toml").write_text(f"rerun = {json.dumps(command)}\n")

    return with_script


def test_a_command_is_confirmed_once_and_its_result_arrives(configure, review):
    configure(FIX, "{scenario}")
    screen = review().press("R").shows("Run this command?", "'a b; c'", "with no shell")
    screen.press(ESCAPE).shows("1 to judge").press("R", ENTER)
    screen.shows("got ['a b; c']", "ended with status 0", "0 to judge")
    screen.press(ENTER).shows("No findings").press("R").shows("got ['a b; c']")
    screen.shows("ended with").press(ENTER)
    configure("print('another')")
    screen.until(lambda: "another" in screen.app.session.workspace.config.rerun[2])
    screen.press("R").shows("Run this command?")


def test_the_review_goes_on_meanwhile_and_the_command_can_be_cancelled(configure, review):
    configure("import time; print('\\x1b]0;title'); time.sleep(60)")
    screen = review().press("R", ENTER).shows("\\x1b]0;title", "running")
    screen.press(ENTER).shows("args-changed", "R running…")
    screen.press("R", ESCAPE).shows("was cancelled").press(ESCAPE).shows("args-changed")


def test_quitting_ends_the_command(configure, review):
    configure("import os, time; print('pid', os.getpid()); time.sleep(60)")
    screen = review().press("R", ENTER).shows("pid ")
    started = screen.app.screen._rerun
    screen.close()
    screen.until(lambda: started.status == -15)


def test_a_suspect_finding_gets_more_samples(tmp_path, configure, review):
    configure("print()", "{samples}")
    for side, paid in (("golden", [call("pay")]), ("candidate", [])):
        noisy = (run(f"n{n}#{k}", *[call("pay")] * (k % 2)) for n in range(9) for k in (1, 2, 3))
        write(tmp_path / side / "s.jsonl", *noisy, *(run(f"s#{k}", *paid) for k in (1, 2, 3)))
    screen = review().shows("suspect, missing in 0/3 → 3/3").press("R").shows("may be chance")
    asked = re.search(r"'print\(\)' (\d+)", screen.text)[1]
    assert int(asked) > 3
    screen.shows(f"it records {asked} samples")


def test_without_a_command_it_says_how_to_set_one(configure, review):
    review().press("R").shows("No command reruns a scenario", "rerun = [")

"""Previews and writes run on a worker, and keys that are typed meanwhile decide nothing."""

import threading
import time

import pytest

from tests.support import call, contents, run, write
from tests.terminal import ENTER, ESCAPE
from tests.tui.checking import decisions
from tuireview.review.reviewer import Reviewer
from tuireview.review.workspace import Workspace
from tuireview.tui.screens import base


@pytest.fixture
def golden(tmp_path):
    for side, amount in (("golden", 1), ("candidate", 2)):
        for name in ("elm", "oak"):
            write(tmp_path / side / f"{name}.jsonl", run(name, call(f"pay_{name}", amount=amount)))
    return tmp_path / "golden"


@pytest.fixture
def hold_up(monkeypatch):
    """Makes a method wait, half done, until the returned event is set."""
    monkeypatch.setattr(base, "SLOW_SECONDS", 0.05)
    release = threading.Event()

    def patch(owner, name):
        method = getattr(owner, name)

        def slow(*args):
            while not release.wait(0.01):
                if callable(args[-1]):
                    args[-1](1, 2)
            return method(*args)

        monkeypatch.setattr(owner, name, slow)
        return release

    yield patch
    release.set()


def test_a_slow_preview_shows_progress_and_drops_keys_typed_meanwhile(golden, review, hold_up):
    screen, release = review(), hold_up(Reviewer, "propose")
    screen.type_ahead("a", ENTER).shows("Preparing…", "50%", "esc cancels").type_ahead("r", ENTER)
    screen.read(0.01)
    release.set()
    screen.shows("Accept this breaking change?").press("ok").shows("Note: ok")
    assert decisions(golden) == []
    screen.press(ENTER).shows("Accepted")


def test_a_slow_preview_can_be_cancelled(golden, review, hold_up):
    before, screen = contents(golden), review()
    hold_up(Reviewer, "propose")
    screen.type_ahead("r").shows("Preparing…").type_ahead(ESCAPE).shows("Cancelled. Nothing was")
    assert (contents(golden), decisions(golden)) == (before, [])


def test_a_slow_write_is_finished_and_nothing_is_decided_unseen(golden, review, hold_up):
    screen, release = review(), hold_up(Reviewer, "commit")
    screen.type_ahead("rr").shows("Writing…").lacks("esc cancels").type_ahead(ESCAPE, "r")
    screen.read(0.01)
    release.set()
    screen.shows("Rejected").press("?").shows("Keys")
    assert [each["scenario"] for each in decisions(golden)] == ["elm"]


def test_keys_typed_ahead_of_quick_work_land_in_order(golden, review, monkeypatch):
    monkeypatch.setattr(base, "SLOW_SECONDS", 60)
    screen = review().type_ahead("/oak", ENTER, "a", "fie\x7fne", ENTER, "mno", ENTER, "r")
    screen.shows("Rejected")
    made = [(each["scenario"], each["verdict"], each["note"]) for each in decisions(golden)]
    assert made == [("oak", "accept", "fine"), ("elm", "reject", "no")]


def test_while_traces_load_help_works_and_verdict_keys_do_nothing(golden, review, hold_up):
    release = hold_up(Workspace, "load")
    screen = review(waits=False).shows("Loading traces", "50%").press("r", "?").shows("Keys")
    release.set()
    loaded = time.monotonic()
    screen.until(lambda: time.monotonic() > loaded + 0.3).shows("Keys").press("q")
    screen.shows("2 to judge")
    assert decisions(golden) == []


def test_a_fault_ends_the_app_without_printing_the_traces(golden, review, monkeypatch, capsys):
    screen = review()
    monkeypatch.setattr(Reviewer, "propose", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        screen.press("r").shows("never")
    screen.app.failure = None
    screen.close()
    assert (screen.app.return_code, "pay_elm" in "".join(capsys.readouterr())) == (2, False)

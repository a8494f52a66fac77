import asyncio
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import PROJECT
from tests.terminal import Terminal, past_first_page
from tests.tui.pilot import Review
from tuireview.tui import styled_lines


@pytest.fixture
def samples(tmp_path):
    """A copy of the sample traces, as `golden` and `candidate`."""
    for side in ("golden", "candidate"):
        shutil.copytree(PROJECT / "sample_traces" / side, tmp_path / side)
    return tmp_path


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Opens the review in this process, waits for it, and goes past its first page."""
    monkeypatch.chdir(tmp_path)
    for name, value in {"TERM": "xterm-256color", "COLORTERM": "truecolor"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(styled_lines, "is_ascii_terminal", lambda: False)
    with asyncio.Runner() as runner, ExitStack() as opened:

        def open_review(*paths, reviewer="first", waits=True, first_page=False, **options):
            paths = [Path(path) for path in paths or ("golden", "candidate")]
            each = Review(runner, options.pop("paths", paths), reviewer, **options)
            opened.callback(each.close)
            if waits:
                each.shows("to judge").drawn()
            return each if first_page or not waits else past_first_page(each)

        yield open_review


@pytest.fixture
def terminal(tmp_path):
    """Opens the installed command in a pseudo-terminal, and goes past its first page."""
    with ExitStack() as opened:

        def open_terminal(*args, reviewer="first", first_page=False, **options):
            args = *(args or ("golden", "candidate")), "--reviewer", reviewer
            each = opened.enter_context(Terminal(*args, cwd=tmp_path, **options))
            each.shows("to judge", "help")
            return each if first_page else past_first_page(each)

        yield open_terminal

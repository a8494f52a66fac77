import shutil

import pytest

from tests.support import PROJECT
from tests.terminal import Terminal


@pytest.fixture
def samples(tmp_path):
    """A copy of the sample traces, as `golden` and `candidate`."""
    for side in ("golden", "candidate"):
        shutil.copytree(PROJECT / "sample_traces" / side, tmp_path / side)
    return tmp_path


@pytest.fixture
def review(tmp_path):
    """Opens the installed command in a terminal, and waits for the traces to load."""
    opened = []

    def open_review(*args, reviewer="first", **options):
        args = args or ("golden", "candidate")
        opened.append(Terminal(*args, "--reviewer", reviewer, cwd=tmp_path, **options))
        return opened[-1].shows("decided")

    yield open_review
    for terminal in opened:
        terminal.process.close(force=True)

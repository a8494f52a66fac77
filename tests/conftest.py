import compileall
import gc
import signal

import pytest
from hypothesis import settings

from tests.support import PROJECT

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Many tests start the command. Under PYTHONDONTWRITEBYTECODE, each would compile it anew."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(PROJECT / "tuireview", quiet=2)


def pytest_sessionstart():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Spare every later garbage collection a walk through the imported libraries."""
    gc.freeze()


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own settings and state."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    return home

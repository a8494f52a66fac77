import json

import pytest

from tests.release.harness import STORED, state, unpack


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of a release's project, and returns what that release printed for it."""
    monkeypatch.chdir(tmp_path)

    def open_project(name, release=1):
        unpack(name, tmp_path, release)
        then = json.loads((STORED[release] / f"{name}.json").read_text())
        for step in then.get("undos", ()) if release == 1 else ():
            step["state"] = state(step["files"])
        return then

    return open_project

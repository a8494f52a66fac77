"""Who may read what is written. No copy is more readable than its source."""

import os
import stat
from pathlib import Path

import pytest

from tests.in_process import cli, diff
from tests.support import call, run, write
from tuireview import ToolRecorder


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    umask = os.umask(0o022)
    yield
    os.umask(umask)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def refund(path, name, amount, permissions=0o644):
    write(Path(path), run(name, call("refund", amount=amount))).chmod(permissions)


def accept_all():
    ids = [finding["id"] for finding in diff("golden", "runs")["findings"]]
    assert cli("decide", "golden", "runs", "accept", *ids).status == 0


@pytest.mark.parametrize(
    ("sources", "golden"),
    [([0o600], 0o600), ([0o640], 0o640), ([0o444], 0o644), ([0o644, 0o400], 0o600)],
)
def test_a_pinned_golden(sources, golden):
    for number, permissions in enumerate(sources):
        refund(f"runs/{number}.jsonl", f"oak#{number}", 1, permissions)
    refund("runs/elm.jsonl", "elm", 1)
    assert cli("pin", "runs", "--to", "golden").status == 0
    assert (mode("golden/oak.jsonl"), mode("golden/elm.jsonl")) == (golden, 0o644)


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to give a file to any group")
def test_a_source_of_another_group_is_not_opened_to_this_one():
    refund("runs/oak.jsonl", "oak", 1, 0o640)
    os.chown("runs/oak.jsonl", -1, 61000)
    assert cli("pin", "runs", "--to", "golden").status == 0
    assert mode("golden/oak.jsonl") == 0o600


@pytest.mark.parametrize("permissions", [0o600, 0o644])
@pytest.mark.parametrize("candidate", ["oak", "elm"])
def test_the_undo_data_of_a_changed_or_removed_golden(permissions, candidate):
    refund("golden/oak.jsonl", "oak", 1, permissions)
    refund("runs/all.jsonl", candidate, 2)
    accept_all()
    assert [mode(path) for path in Path("golden/.tuireview/undo").iterdir()] == [permissions]
    assert cli("undo", "golden").status == 0
    assert mode("golden/oak.jsonl") == permissions


def test_a_staged_file_from_its_first_moment(monkeypatch):
    refund("golden/oak.jsonl", "oak", 1, 0o600)
    refund("runs/oak.jsonl", "oak", 2)
    chmod, seen = Path.chmod, []

    def watch(path, permissions):
        if path.name.startswith(".tuireview-"):
            seen.extend([mode(path), permissions])
        chmod(path, permissions)

    monkeypatch.setattr(Path, "chmod", watch)
    accept_all()
    assert set(seen) == {0o600}


def test_the_lock_of_a_shared_baseline_stays_open_to_its_group():
    refund("golden/oak.jsonl", "oak", 1)
    refund("runs/oak.jsonl", "oak", 2)
    Path("golden").chmod(0o770)
    accept_all()
    assert mode("golden/.tuireview/lock") == 0o660


def test_a_recording_that_is_saved_again():
    Path("run.jsonl").touch(0o600)
    ToolRecorder({}).save("run.jsonl")
    assert mode("run.jsonl") == 0o600


@pytest.mark.parametrize("is_first", [True, False])
def test_the_journal_once_it_quotes_a_private_golden(is_first):
    for name, permissions in (("elm", 0o644), ("oak", 0o600))[is_first:]:
        refund(f"golden/{name}.jsonl", name, 1, permissions)
        refund(f"runs/{name}.jsonl", name, 2)
        assert cli("decide", "golden", "runs", "reject", "--scenario", name).status == 0
        assert mode("golden/.tuireview/decisions.jsonl") == permissions

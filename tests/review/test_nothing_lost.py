"""Real processes that race, die or run out of room."""

import json
import os
import resource
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.review.open_review import (
    OpenReview,
    expected,
    files,
    pair,
    refund,
)
from tests.support import COMMAND, PROJECT, call, run, tuireview, write

KILLER = Path(__file__).with_name("killer.py")
DECIDE = "decide", "golden", "runs"
IMPORTS = {"PYTHONPATH": f"{PROJECT}:{sysconfig.get_path('purelib')}"}
is_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be other users or mount")


def start(folder, *args, reviewer="first", program=(COMMAND,), **options):
    command = [*program, *args, "--reviewer", reviewer]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, text=True, **pipes, **options)


def finish(process):
    message = process.communicate(timeout=300)[1]
    return process.returncode, message


def leftovers(folder):
    """Return what is in the store besides its lasting files and the standing verdicts' undo."""
    lasting = {".gitignore", ".gitattributes", "decisions.jsonl", "lock", "undo"}
    lasting |= {entry.id for entry in OpenReview(folder).journal.standing}
    return {path.name for path in (folder / "golden/.tuireview").rglob("*")} - lasting


def test_twelve_accepts_into_one_golden_all_land(tmp_path):
    golden = pair(tmp_path, *([refund(n + more, f"{n}") for n in range(12)] for more in (0, 50)))
    racers = [
        start(tmp_path, *DECIDE, "accept", found.id) for found in OpenReview(tmp_path).findings
    ]
    assert list(map(finish, racers)) == [(0, "")] * 12
    assert expected(golden) == expected(tmp_path / "runs")
    assert len(OpenReview(tmp_path).journal.standing) == 12


def test_of_two_accepts_of_one_finding_one_wins(tmp_path):
    golden = pair(tmp_path, [], [refund(1)])
    accept = *DECIDE, "accept", OpenReview(tmp_path).find().id
    racers = [start(tmp_path, *accept, reviewer=name) for name in ("first", "second")]
    won, (status, message) = sorted(map(finish, racers))
    assert (won, status) == ((0, ""), 2)
    assert "has just accepted" in message or "it is resolved" in message
    assert golden.read_text().count("refund") == 1


@pytest.mark.parametrize("action", ["accept", "undo", "relax", "adopt"])
def test_a_kill_at_any_step_leaves_all_or_nothing(tmp_path, action):
    folder = tmp_path / "project"
    for name in ("oak", "elm"):
        pair(folder, [refund(1)], [refund(2)], name)
    write(folder / "golden/gone.jsonl", run("gone"))
    write(folder / "runs/new.jsonl", run("new"))
    review = OpenReview(folder)
    command = [*DECIDE, action, *(finding.id for finding in review.findings)]
    if action == "undo":
        review.decide("accept", review.findings)
        command = ["undo", "golden"]
    if action == "adopt":
        for name in ("oak", "elm"):
            pair(folder, [call("get_order")], [], name)
        planned = tuireview("adopt", "golden", "runs", "--json", cwd=folder)
        command = ["adopt", "golden", "runs", "--plan", json.loads(planned.stdout)["plan"]]

    def state(copy):
        journal = OpenReview(copy).journal
        assert not journal.problem
        return files(copy), len(journal.standing)

    driver = [sys.executable, KILLER, folder, *command, "--reviewer", "first"]
    steps = int(subprocess.run(driver, capture_output=True, check=True, timeout=300).stdout)
    copies = [Path(f"{folder}-{step}") for step in range(1, steps + 1)]
    before, after = state(folder), state(copies[-1])
    states = list(map(state, copies))
    commit = states.index(after)
    assert 5 < commit < steps - 5
    assert states == [before] * commit + [after] * (steps - commit)
    for copy in copies:
        assert not leftovers(copy)
        following = OpenReview(copy, "second")
        if following.findings:
            following.decide("defer", following.findings)


@pytest.mark.parametrize("full", ["intent", "golden", "journal"])
def test_a_file_that_cannot_grow_changes_nothing(tmp_path, full):
    pair(
        tmp_path,
        [refund(1), call("say", text="x" * 1000)],
        [refund(2), call("say", text="x" * 1000)],
    )
    review = OpenReview(tmp_path)
    review.judge("defer", note="y " * 1500)
    journal = review.workspace.store.journal
    before, room = (files(tmp_path), journal.read_bytes()), journal.stat().st_size + 20
    limit = {"intent": 30, "golden": 800, "journal": room}[full]

    def cramp():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    quiet = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    accept = start(tmp_path, *DECIDE, "accept", review.find().id, preexec_fn=cramp, env=quiet)
    status, message = finish(accept)
    assert (status, "File too large. Nothing changed" in message) == (2, True), message
    assert (files(tmp_path), journal.read_bytes()) == before
    assert not leftovers(tmp_path)


@is_root
def test_a_full_disk_changes_nothing(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    try:
        pair(tmp_path, [refund(1)], [refund(2)])
        with pytest.raises(OSError, match="No space"):
            (tmp_path / "filler").write_bytes(bytes(2**20))
        before, accept = files(tmp_path), (*DECIDE, "accept", OpenReview(tmp_path).find().id)
        status, message = finish(start(tmp_path, *accept))
        assert (status, "No space left" in message, files(tmp_path)) == (2, True, before)
        (tmp_path / "filler").unlink()
        assert finish(start(tmp_path, *accept)) == (0, "")
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def program_for(user):
    """Return a command that another user can run. Root's own Python is often private."""
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        program = python, "-m", "tuireview"
        options = {"user": user, "cwd": "/", "env": IMPORTS, "capture_output": True}
        with suppress(OSError):
            if subprocess.run([*program, "undo", "--help"], **options).returncode == 0:
                return program
    return pytest.skip("other users cannot run this installation")


@is_root
def test_two_users_of_one_group_share_a_baseline():
    group, users = 61000, {"first": 61001, "second": 61002}
    program = program_for(users["first"])
    with tempfile.TemporaryDirectory() as name:  # Only its owner may enter pytest's own folder.
        folder = Path(name)
        old, new = ([refund(n), call("mail", to=f"{n}@")] for n in (1, 2))
        golden = pair(folder, old, new)
        before, ids = golden.read_bytes(), [finding.id for finding in OpenReview(folder).findings]
        for path in (folder, *folder.rglob("*")):
            os.chown(path, 0, group)
            path.chmod(0o770 if path.is_dir() else 0o660)

        def act(who, *args):
            identity = {"user": users[who], "group": users[who], "extra_groups": [group]}
            options = {"reviewer": who, "program": program, "env": IMPORTS, "umask": 0o077}
            return finish(start(folder, *args, **options, **identity))

        for who, found in zip(users, ids, strict=True):
            assert act(who, *DECIDE, "accept", found) == (0, "")
        assert OpenReview(folder).rows == []
        for who in reversed(users):
            assert act(who, "undo", "golden") == (0, "")
        status = golden.stat()
        assert (golden.read_bytes(), status.st_gid) == (before, group)
        assert stat.S_IMODE(status.st_mode) == 0o660

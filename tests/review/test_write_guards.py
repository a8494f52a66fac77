"""Each guard on the way to the disk, met at the very moment that it is there for."""

import errno
import hashlib
import os

import msgspec
import pytest

from tests.review.open_review import OpenReview, files, pair, refund
from tests.support import call, run, write
from tuireview.errors import Refused
from tuireview.review.proposal import Request
from tuireview.review.writeback import transaction

KEY = "AKIA" + "A1B2" * 4


@pytest.fixture
def golden(tmp_path):
    return pair(tmp_path, [refund(1)], [refund(2)])


def edit_by_hand(golden):
    return write(golden, run("task", refund(7))).read_bytes()


def accept_and_die(review, monkeypatch, *steps):
    """Accept as a process does that is killed at these steps, and so cleans nothing up."""

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        for step in steps:
            patch.setattr(transaction, step, die)
        with pytest.raises(KeyboardInterrupt):
            review.accept()


# The transaction


def test_an_edit_while_the_files_are_staged_stops_the_whole_commit(tmp_path, golden, monkeypatch):
    pair(tmp_path, [refund(1)], [refund(2)], "other")
    review, stage, expected = OpenReview(tmp_path), transaction._stage, files(tmp_path)

    def stage_and_edit(*args):
        stage(*args)
        expected["golden/task.jsonl"] = edit_by_hand(golden)

    monkeypatch.setattr(transaction, "_stage", stage_and_edit)
    with pytest.raises(Refused, match="changed just now"):
        review.decide("accept", review.findings)
    assert files(tmp_path) == expected
    assert OpenReview(tmp_path).journal.entries == []


@pytest.mark.parametrize("goldens", [1, 20])
def test_a_golden_that_does_not_reach_the_disk_stops_the_commit(tmp_path, monkeypatch, goldens):
    for number in range(goldens):
        pair(tmp_path, [refund(1)], [refund(2)], f"task-{number}")
    review, fsync, expected = OpenReview(tmp_path), os.fsync, files(tmp_path)

    def fail_for_the_first_golden(descriptor):
        for staged in (tmp_path / "golden").glob(".tuireview-*"):
            is_flushed = os.path.samestat(staged.stat(), os.fstat(descriptor))
            if is_flushed and b'"task-0"' in staged.read_bytes():
                raise OSError(errno.ENOSPC, "the disk is full")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_for_the_first_golden)
    with pytest.raises(Refused, match="the disk is full"):
        review.decide("accept", review.findings)
    assert files(tmp_path) == expected
    assert OpenReview(tmp_path).journal.entries == []


def test_recovery_leaves_a_golden_that_was_edited_after_the_crash(tmp_path, golden, monkeypatch):
    accept_and_die(OpenReview(tmp_path), monkeypatch, "_put_in_place")
    edited = edit_by_hand(golden)
    assert OpenReview(tmp_path).rows == ["args-changed"]
    assert files(golden.parent) == {"task.jsonl": edited}


def test_recovery_keeps_the_lines_that_a_merge_added_after_the_crash(tmp_path, golden, monkeypatch):
    review = OpenReview(tmp_path, "second")
    review.judge("reject")
    journal = review.workspace.store.journal
    theirs = journal.read_bytes()
    journal.unlink()
    accept_and_die(OpenReview(tmp_path), monkeypatch, "_append", "_roll_back")
    journal.write_bytes(theirs)
    assert OpenReview(tmp_path).find().is_rejected


def test_a_journal_that_lost_its_last_newline_takes_another_line(tmp_path, golden):
    review = OpenReview(tmp_path)
    review.judge("defer")
    journal = review.workspace.store.journal
    journal.write_bytes(journal.read_bytes().rstrip())
    review.judge("reject")
    assert [entry.verdict for entry in OpenReview(tmp_path).journal.standing] == ["defer", "reject"]


def test_a_golden_behind_a_link_is_not_removed(tmp_path, golden):
    outside = write(tmp_path / "elsewhere/gone.jsonl", run("gone"))
    (golden.parent / "gone.jsonl").symlink_to(outside)
    with pytest.raises(Refused, match="behind a symbolic link"):
        OpenReview(tmp_path).accept("scenario-missing")
    assert outside.exists()


# A file that changes between the preview and the key


def test_a_commit_keeps_an_edit_made_since_its_proposal(tmp_path, golden):
    review = OpenReview(tmp_path)
    proposal = review.reviewer.propose(review.candidate, Request("accept", review.findings))
    write(golden, run("task", call("notify"), refund(1)))
    review.reviewer.commit(proposal)
    assert [finding.tool for finding in OpenReview(tmp_path).findings] == ["notify"]


def test_a_finding_that_grew_after_it_was_shown_is_not_accepted(tmp_path):
    golden = pair(tmp_path, [], [refund(1)])
    review, before = OpenReview(tmp_path), golden.read_bytes()
    write(tmp_path / "runs/task.jsonl", run("task", refund(1), refund(1)))
    with pytest.raises(Refused, match="no longer the one that was shown"):
        review.accept()
    assert golden.read_bytes() == before


@pytest.mark.parametrize("verdict", ["accept", "variant"])
def test_no_credential_reaches_the_golden_or_the_journal(tmp_path, verdict):
    golden = pair(tmp_path, [], [call("login", key=KEY) | {"result": f"Signed in with {KEY}"}])
    review = OpenReview(tmp_path)
    review.judge(verdict, note=f"It uses {KEY}")
    assert "login" in golden.read_text()
    assert KEY not in golden.read_text() + review.workspace.store.journal.read_text()


# Undo


def test_undo_does_not_replace_a_golden_that_was_made_again(tmp_path, golden):
    gone = write(golden.with_name("gone.jsonl"), run("gone"))
    review = OpenReview(tmp_path)
    review.accept("scenario-missing")
    again = write(gone, run("gone", refund(1))).read_bytes()
    with pytest.raises(Refused, match="made again"):
        review.undo()
    assert gone.read_bytes() == again


def test_undo_does_not_guess_the_place_of_a_call_among_later_ones(tmp_path):
    golden = pair(tmp_path, [refund(1)], [])
    review = OpenReview(tmp_path)
    review.accept()
    edited = write(golden, run("task", call("think"))).read_bytes()
    with pytest.raises(Refused, match="overlaps"):
        review.undo()
    assert golden.read_bytes() == edited


def forge_undo_data(review, change):
    """Accept the one finding, and then change what is saved for its file."""
    record = review.workspace.store.undo / review.accept().id
    saved = msgspec.msgpack.decode(record.read_bytes())
    change(saved["files"][0])
    record.write_bytes(msgspec.msgpack.encode(saved))


def test_undo_leaves_no_golden_unreadable(tmp_path, golden):
    review = OpenReview(tmp_path)
    forge_undo_data(review, lambda file: file["hunks"][0].update(old=b'{"type": \n'))
    accepted = golden.read_bytes()
    with pytest.raises(Refused, match="Nothing was undone"):
        review.undo()
    assert golden.read_bytes() == accepted


def test_undo_data_cannot_name_a_hidden_file(tmp_path, golden):
    hidden, review = golden.with_name(".env"), OpenReview(tmp_path)
    hidden.write_bytes(b"mine\n")
    written = hashlib.sha256(b"mine\n").hexdigest()
    forge_undo_data(review, lambda file: file.update(path=b".env", written=written))
    with pytest.raises(Refused, match="neither a golden"):
        review.undo()
    assert hidden.read_bytes() == b"mine\n"

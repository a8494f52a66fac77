"""Several reviewers, undo, and a store that came from elsewhere."""

import hashlib
import json
import shutil
import subprocess

import msgspec
import pytest

from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    events,
    expected,
    files,
    pair,
    refund,
)
from tests.support import call, run, write
from tuireview.errors import InputError, Refused

MAIL = call("mail", to="a")


@pytest.fixture
def golden(tmp_path):
    old = [refund(1), call("think"), MAIL]
    return pair(tmp_path, old, [call("look"), refund(2, "B"), call("think")])


def test_of_two_verdicts_at_once_the_second_is_told(tmp_path, golden):
    first, second = OpenReview(tmp_path), OpenReview(tmp_path, "second")
    first.judge("reject", "amount")
    with pytest.raises(Refused, match="first has just rejected"):
        second.accept("amount")
    assert [entry.reviewer for entry in second.journal.entries] == ["first"]
    assert events(golden)[1]["args"]["amount"] == 1


def test_a_differing_later_verdict_is_a_disagreement(tmp_path, golden):
    found = OpenReview(tmp_path).judge("reject", "amount").findings[0].finding
    second = OpenReview(tmp_path, "second")
    second.judge("defer", "amount")
    assert second.find("amount").is_rejected
    assert second.journal.differing_verdicts(found) == []
    second.accept("amount")
    assert [each.verdict for each in second.journal.differing_verdicts(found)] == [
        "reject",
        "accept",
    ]
    assert f"{found}  (second later accepted it)" in cli("log", golden.parent).out


@pytest.mark.parametrize(("own", "other"), [("amount", "look"), ("mail", "look"), ("look", "mail")])
def test_undo_takes_back_only_your_own_edit(tmp_path, golden, own, other):
    before = golden.read_bytes()
    first, second = OpenReview(tmp_path), OpenReview(tmp_path, "second")
    rows = first.rows
    first.accept(own)
    second.accept(other)
    OpenReview(tmp_path).undo()
    after = OpenReview(tmp_path)
    assert after.find(own)
    assert len(after.rows) == len(rows) - 1
    with pytest.raises(Refused, match="no decision of first"):
        after.undo()
    second.undo()
    assert golden.read_bytes() == before


def test_undo_refuses_while_a_later_edit_overlaps(tmp_path, golden):
    before, first, second = (
        golden.read_bytes(),
        OpenReview(tmp_path),
        OpenReview(tmp_path, "second"),
    )
    first.accept("amount")
    write(tmp_path / "runs/task.jsonl", run("task", refund(3)))
    second.workspace.load()
    second.accept("amount")
    both = golden.read_bytes()
    with pytest.raises(Refused, match="overlaps"):
        first.undo()
    assert golden.read_bytes() == both
    second.undo()
    first.undo()
    assert golden.read_bytes() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"version": 4, "shape": "new"}', "newer tuireview"),
        ("<<<<<<< ours", "conflict"),
        ("7", "no decision"),
    ],
)
def test_a_newer_or_damaged_journal_is_not_written(tmp_path, golden, line, cause):
    journal = golden.parent / ".tuireview/decisions.jsonl"
    journal.parent.mkdir()
    journal.write_text(line + "\n")
    before = files(tmp_path)
    with pytest.raises(InputError, match=cause):
        OpenReview(tmp_path).accept("amount")
    assert (files(tmp_path), journal.read_text()) == (before, line + "\n")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_journals_of_two_branches_merge(tmp_path, golden):
    def git(*args):
        identity = "-c", "user.name=first", "-c", "user.email=first@example.com"
        command = ["git", *identity, "-c", "commit.gpgsign=false", *args]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    def commit():
        git("add", ".")
        git("commit", "-m", "Review")

    git("init", "-b", "main")
    commit()
    git("switch", "-c", "other")
    OpenReview(tmp_path, "second").judge("reject", "mail")
    commit()
    git("switch", "main")
    OpenReview(tmp_path).accept("amount")
    commit()
    git("merge", "other", "-m", "Merge")
    review = OpenReview(tmp_path)
    assert [entry.verdict for entry in review.journal.standing] == ["reject", "accept"]
    assert review.find("mail").is_rejected
    tracked = git("ls-files", "golden/.tuireview").stdout.split()
    assert [name.rpartition("/")[2] for name in tracked] == [
        ".gitattributes",
        ".gitignore",
        "decisions.jsonl",
    ]
    git("clone", ".", "clone")
    with pytest.raises(Refused, match="another checkout"):
        OpenReview(tmp_path / "clone").undo()


@pytest.fixture(params=["../notes.txt", "absolute", "link.jsonl", "up/notes.txt"])
def stray(request, tmp_path, golden):
    """A recorded path that leads to a file outside the baseline, and that file."""
    outside = tmp_path / "notes.txt"
    outside.write_text("mine\n")
    (golden.parent / "link.jsonl").symlink_to(outside)
    (golden.parent / "up").symlink_to(tmp_path)
    return str(outside) if request.param == "absolute" else request.param, outside


def test_an_undo_record_cannot_lead_outside(tmp_path, golden, stray):
    name, outside = stray
    review = OpenReview(tmp_path, partial=True)
    record = review.workspace.store.undo / review.accept("amount").id
    saved = msgspec.msgpack.decode(record.read_bytes())
    saved["files"][0] |= {"path": name.encode(), "written": hashlib.sha256(b"mine\n").hexdigest()}
    record.write_bytes(msgspec.msgpack.encode(saved))
    with pytest.raises(Refused, match="neither a golden"):
        review.undo()
    assert outside.read_text() == "mine\n"


def test_an_intent_cannot_lead_outside(tmp_path, golden, stray):
    name, outside = stray
    review = OpenReview(tmp_path)
    entry = review.judge("defer", "amount").id
    staged = f".tuireview-{entry}-{hashlib.sha256(b'notes.txt').hexdigest()[:16]}"
    (tmp_path / staged).write_text("theirs\n")
    step = {"path": name, "before": hashlib.sha256(b"mine\n").hexdigest(), "deletes": False}
    intent = {"version": 1, "entry": entry, "journal_size": 0, "steps": [step]}
    review.workspace.store.intent.write_text(json.dumps(intent) + "\n")
    with pytest.raises(InputError, match="outside the baseline"):
        OpenReview(tmp_path)
    assert outside.read_text() == "mine\n"


@pytest.mark.parametrize("name", ["decisions.jsonl", "lock", "undo", ".gitignore", ""])
def test_a_link_in_the_store_is_not_followed(tmp_path, golden, name):
    link, outside = golden.parent / ".tuireview" / name, tmp_path / "outside"
    link.parent.mkdir(exist_ok=True)
    outside.mkdir()
    link.symlink_to(outside if name in ("undo", "") else outside / "file")
    with pytest.raises(Refused, match="symbolic link"):
        OpenReview(tmp_path).accept("amount")
    assert list(outside.iterdir()) == []


GOLDEN_1 = """\
{"type":"run_start","run":"task#1","version":1,"meta":{"model":"m","prompt":"Hi","outcome":1}}
{"type":"llm_call","run":"task#1","latency_ms":9,"tokens":{"input":5,"output":2},"cost_usd":0.1}
{"type":"tool_call","run":"task#1","name":"refund","args":{"order":"A","amount":1},"batch":1}
{"type":"tool_call","run":"task#1","name":"mail","args":{"to":"b"},"result":"sent","batch":1}
{"type":"tool_result","run":"task#1","call":0,"result":"paid"}
{"type":"output","run":"task#1","content":"Done."}
{"type":"run_end","run":"task#1","status":"ok"}
{"type":"run_start","run":"task#2","version":1,"meta":{"variant":true}}
{"type":"run_end","run":"task#2","status":"ok"}
"""
JOURNAL_1 = """\
{"version":1,"id":"a1","time":"2026-01-02T03:04:05.006Z","reviewer":"first","verdict":"reject",\
"note":"too much","findings":[{"finding":"6f67cd79c9f4","scenario":"task","row":"args-changed"}]}
{"version":1,"id":"a2","time":"2026-01-02T03:04:06.000Z","reviewer":"second","verdict":"accept",\
"findings":[{"finding":"6f67cd79c9f4","scenario":"task","row":"args-changed","message":"amount"}],\
"files":["task.jsonl"],"holds":[{"findings":{"other":["0123456789ab"]},"runs":{"other":"ba98"}}]}
{"version":1,"id":"a3","time":"2026-01-02T03:04:07.000Z","reviewer":"second","undoes":"a2"}
"""
CONFIGURATION_1 = """\
version = 1

[[ignore]]
scenario = "task"
tool = "mail"
path = "to"

[[any_order]]
phase = "explore"
"""


def test_files_of_version_1_open(tmp_path):
    """These texts never change: every release must read them, and give the finding this id."""
    golden = pair(tmp_path, [], [MAIL, refund(2), *run("task", reply="Done.")[1:2]])
    golden.write_text(GOLDEN_1)
    (tmp_path / "tuireview.toml").write_text(CONFIGURATION_1)
    (golden.parent / ".tuireview").mkdir()
    (golden.parent / ".tuireview/decisions.jsonl").write_text(JOURNAL_1)
    review = OpenReview(tmp_path)
    assert review.workspace.problems() == []
    decision = review.find("amount").decision
    assert (decision.verdict, decision.note) == ("reject", "too much")
    sample, variant = review.workspace.baseline.runs("task")
    assert (sample.calls[0].result, sample.usage.tokens, variant.variant) == ("paid", 7, True)
    review.accept("amount")
    assert expected(golden)[0]["amount"] == 2
    assert set(GOLDEN_1.splitlines()[1:]) < set(golden.read_text().splitlines())


def test_undo_passes_an_edit_that_git_has_taken_back(tmp_path):
    golden = pair(tmp_path, [refund(1)], [refund(2, "B"), call("mail")])
    before, review = golden.read_bytes(), OpenReview(tmp_path)
    review.judge("reject", "mail")
    review.accept("amount")
    review.accept("order")
    golden.write_bytes(before)
    assert [review.undo().verdict for _ in range(3)] == ["accept", "accept", "reject"]
    assert golden.read_bytes() == before


def test_a_new_golden_is_not_undone_from_under_a_partners_variant(tmp_path):
    pair(tmp_path, [MAIL], [MAIL])
    write(tmp_path / "runs/new.jsonl", run("new", refund(1)))
    OpenReview(tmp_path).accept()
    write(tmp_path / "runs/new.jsonl", run("new", refund(2)))
    partner = OpenReview(tmp_path, "second")
    partner.decide("variant", partner.findings)
    with pytest.raises(Refused, match="builds on yours"):
        OpenReview(tmp_path).undo()

"""What an accept writes in each golden format, and when it is refused."""

import codecs
import json
import shutil
import stat

import pytest

from tests.in_process import cli
from tests.review.open_review import (
    OpenReview,
    accepted,
    events,
    expected,
    files,
    pair,
    read,
    recorded,
    refund,
    sampled_pair,
    samples,
)
from tests.support import TRACES, call, needs_traces, run, write
from tuireview.errors import Refused
from tuireview.formats.goldens.event_types import fingerprint

KEY = "sk-" + "a1B2" * 8


@needs_traces
def test_one_of_two_changed_arguments_adds_one_line(tmp_path):
    golden, candidate = tmp_path / "golden.jsonl", TRACES / "whatbroke/support-agent-gpt5mini.jsonl"
    shutil.copyfile(TRACES / "whatbroke/support-agent-gpt4o.jsonl", golden)
    before = golden.read_bytes()
    (found,) = (
        f
        for f in cli("diff", golden, candidate, "--json").json["findings"]
        if f["path"] == "priority"
    )
    assert cli("decide", golden, candidate, "accept", found["id"]).status == 0
    lines = golden.read_bytes().replace(b',"version":2', b"").splitlines(keepends=True)
    assert b"".join(line for line in lines if b'"accepted"' not in line) == before
    assert [(each["was"], each["now"]) for each in accepted(golden)] == [("high", "normal")]
    assert cli("undo", golden).status == 0
    assert golden.read_bytes() == before


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.rstrip().encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16"),
        lambda text: json.dumps([*map(json.loads, text.splitlines())], indent=3).encode(),
    ],
    ids=["crlf", "bom", "utf-16", "array"],
)
def test_the_file_keeps_its_style(tmp_path, save):
    old, new = [refund(42.5), call("notify")], [call("look", at="x"), refund(425)]
    plain, styled = (pair(tmp_path / name, old, new) for name in ("plain", "styled"))
    styled.write_bytes(save(styled.read_text()))
    for word in ("amount", "look", "notify"):
        for name in ("plain", "styled"):
            OpenReview(tmp_path / name).accept(word)
        assert styled.read_bytes() == save(plain.read_text())


def test_other_scenarios_keep_their_bytes(tmp_path):
    golden = write(
        tmp_path / "golden/all.jsonl", *(run(n, refund(1)) for n in ("oak", "elm", "ash"))
    )
    write(tmp_path / "runs/elm.jsonl", run("elm", refund(2)))
    before = golden.read_text().splitlines()
    OpenReview(tmp_path, partial=True).accept()
    lines = golden.read_text().splitlines()
    assert (lines[:3], lines[-3:]) == (before[:3], before[-3:])
    assert [each.calls[0].args["amount"] for each in read(golden)] == [1, 2, 1]


def test_mode_and_symbolic_link_stay(tmp_path):
    link = pair(tmp_path, [refund(1)], [refund(2)])
    real = link.rename(tmp_path / "elsewhere.jsonl")
    link.symlink_to(real)
    real.chmod(0o640)
    before, review = real.read_bytes(), OpenReview(tmp_path)
    review.accept()
    assert events(real)[1]["args"]["amount"] == 2
    review.undo()
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (before, 0o640)


def test_slower_accepts_only_figures(tmp_path):
    def timed(ms, amount):
        late = {"type": "tool_result", "call": 0, "latency_ms": ms}
        return [{"type": "llm_call", "latency_ms": ms}, refund(amount) | {"latency_ms": 900}, late]

    golden, review = pair(tmp_path, timed(100, 1), timed(400, 2)), OpenReview(tmp_path)
    review.accept("slower")
    assert (recorded(golden), review.rows) == (run("task", *timed(100, 1)), ["args-changed"])


def test_a_new_call_gives_an_untimed_golden_no_time(tmp_path):
    pair(tmp_path, [], [{"type": "llm_call", "latency_ms": 900}, refund(1) | {"latency_ms": 5}])
    review = OpenReview(tmp_path)
    review.accept()
    assert review.rows == []


def test_a_failed_run_can_be_accepted_and_an_unfinished_one_cannot(tmp_path):
    golden = pair(tmp_path, [], [])
    write(tmp_path / "runs/task.jsonl", run("task", status=None))
    review = OpenReview(tmp_path)
    for verdict in ("accept", "variant"):
        with pytest.raises(Refused, match="never ended"):
            review.decide(verdict, review.findings)
    write(tmp_path / "runs/task.jsonl", run("task", status="error"))
    OpenReview(tmp_path).accept()
    assert events(golden)[-1]["status"] == "error"


def test_every_write_masks_credentials(tmp_path):
    pair(tmp_path, [call("log_in", password="")], [call("log_in", password="hunter2")])
    pair(tmp_path, [], [call("fetch", url=f"x?key={KEY}") | {"result": KEY}], "added")
    write(tmp_path / "runs/new.jsonl", run("new", reply=f"It is {KEY}"))
    review = OpenReview(tmp_path)
    review.decide("accept", review.findings, note=f"rotated to {KEY}")
    written = b"".join(p.read_bytes() for p in (tmp_path / "golden").rglob("*") if p.is_file())
    assert KEY.encode() not in written
    assert b"hunter2" not in written
    assert OpenReview(tmp_path).rows == []


@pytest.mark.parametrize("as_array", [False, True])
def test_scenarios_come_and_go(tmp_path, as_array):
    old = write(tmp_path / "golden/old.jsonl", run("old", refund(1)))
    if as_array:
        old.write_text(json.dumps(events(old)))
    old.chmod(0o600)
    write(tmp_path / "runs/a.jsonl", run("New one", refund(2)))
    before, review = files(tmp_path), OpenReview(tmp_path)
    review.accept("scenario-missing")
    review.accept("scenario-new")
    (created,) = files(tmp_path / "golden")
    assert created.startswith("New-one+")
    assert OpenReview(tmp_path).rows == []
    review.undo()
    review.undo()
    assert (files(tmp_path), stat.S_IMODE(old.stat().st_mode)) == (before, 0o600)


def test_a_baseline_file_takes_in_a_scenario_and_is_never_emptied(tmp_path):
    golden = write(tmp_path / "golden.jsonl", run("old", refund(1)))
    write(tmp_path / "runs/a.jsonl", run("new", refund(2)))
    review = OpenReview(tmp_path, baseline="golden.jsonl")
    with pytest.raises(Refused, match="nothing in"):
        review.accept("scenario-missing")
    review.accept("scenario-new")
    review.accept("scenario-missing")
    assert {event["run"] for event in events(golden)} == {"new"}


def test_a_new_scenario_that_changed_after_it_was_shown_is_refused(tmp_path):
    pair(tmp_path, [], [])
    write(tmp_path / "runs/new.jsonl", run("new", refund(1)))
    review = OpenReview(tmp_path)
    write(tmp_path / "runs/new.jsonl", run("new", refund(1000)))
    with pytest.raises(Refused, match="no longer the one"):
        review.accept()
    assert list(files(tmp_path / "golden")) == ["task.jsonl"]


def test_a_snapshot_stays_a_snapshot(tmp_path):
    golden = pair(tmp_path, [], [call("read_file", path="b.py", lines=3), refund(5)])
    golden.unlink()
    old = [{"tool": "read_file", "arg_keys": ["lines", "path"], "arg_paths": ["a.py"]}]
    golden.with_suffix(".json").write_text(json.dumps(old, indent=2))
    (tmp_path / "runs/new.json").write_text(json.dumps(old, indent=2) + "\n")
    review = OpenReview(tmp_path)
    review.decide("accept", review.findings)
    added = {"tool": "refund", "arg_keys": ["amount", "order"], "arg_paths": []}
    assert files(tmp_path / "golden") == {
        "task.json": json.dumps([old[0] | {"arg_paths": ["b.py"]}, added], indent=2).encode(),
        "new.json": (tmp_path / "runs/new.json").read_bytes(),
    }


def probes(path, **results):
    return write(path, *(run(n, {"type": "probe", "result": r}) for n, r in results.items()))


def test_fingerprints_change_one_digest_at_a_time(tmp_path):
    def text(**results):
        return json.dumps({name: fingerprint(each) for name, each in results.items()}, indent=1)

    golden = tmp_path / "prints.json"
    golden.write_text(text(first=1, second=2, gone=3))
    probes(tmp_path / "runs/all.jsonl", first=10, second=20, fresh=4)
    review = OpenReview(tmp_path, baseline="prints.json")
    review.accept("second")
    assert golden.read_text() == text(first=1, second=20, gone=3)
    review.accept("fresh")
    review.accept("gone")
    assert golden.read_text() == text(first=1, second=20, fresh=4)


def test_a_probe_changes_one_value_at_a_time(tmp_path):
    golden = probes(tmp_path / "golden/p.jsonl", lookup={"status": 404, "body": "a"})
    probes(tmp_path / "runs/p.jsonl", lookup={"status": 403, "body": "b"})
    OpenReview(tmp_path).accept("status")
    assert read(golden)[0].probe.result == {"status": 403, "body": "a"}
    write(tmp_path / "runs/p.jsonl", run("lookup"))
    with pytest.raises(Refused, match="no probe"):
        OpenReview(tmp_path).accept()


def test_a_case_changes_its_contract_but_never_a_ban(tmp_path):
    case = {"case_id": "c", "messages": [], "required_actions": ["ask", "look"]}
    golden = write(tmp_path / "cases.jsonl", [case | {"forbidden_actions": ["refund"]}])
    write(tmp_path / "runs/c.jsonl", run("c", call("look"), call("mail"), refund(1)))
    review = OpenReview(tmp_path, baseline="cases.jsonl")
    review.accept("unexpected-call")
    review.accept("missed-required")
    with pytest.raises(Refused, match="forbidden"):
        review.accept("forbidden-call")
    lists = {"forbidden_actions": ["refund"], "allowed_actions": ["mail"]}
    assert events(golden) == [case | {"required_actions": ["look"]} | lists]


@pytest.mark.parametrize(("place", "mode"), [("golden", 0o555), ("golden/task.jsonl", 0o444)])
def test_a_read_only_baseline_says_so_and_offers_pin(tmp_path, place, mode):
    pair(tmp_path, [refund(1)], [refund(2)])
    (tmp_path / place).chmod(mode)
    before, review = files(tmp_path), OpenReview(tmp_path)
    assert "read-only" in repr(review.left_out([review.find()]))
    with pytest.raises(Refused, match=r"read-only.*tuireview pin"):
        review.accept()
    assert files(tmp_path) == before
    (tmp_path / place).chmod(0o755)


def test_a_log_is_never_written_but_its_findings_can_be_rejected(tmp_path):
    asked = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    log = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [asked]}]
    pair(tmp_path, [], []).write_text(json.dumps(log))
    before, review = files(tmp_path), OpenReview(tmp_path)
    with pytest.raises(Refused, match=r"never writes.*tuireview pin"):
        review.accept()
    review.judge("reject")
    assert review.find().is_rejected
    assert files(tmp_path) == before


def test_looking_creates_nothing(tmp_path):
    pair(tmp_path, [refund(1)], [refund(2)])
    before = set(tmp_path.rglob("*"))
    commands = ["diff", "golden", "runs"], ["show", "golden"], ["log", "golden"], ["undo", "golden"]
    assert [cli(*each, cwd=tmp_path).status for each in commands] == [1, 0, 0, 2]
    assert set(tmp_path.rglob("*")) == before


def test_only_an_edit_of_the_change_itself_refuses_it(tmp_path):
    pair(tmp_path, [refund(1), call("mail", to="a")], [refund(2), call("mail", to="b")])
    review = OpenReview(tmp_path)
    shown = review.find("amount"), review.find("mail")
    edited = write(tmp_path / "golden/task.jsonl", run("task", refund(7), call("mail", to="a")))
    before = edited.read_bytes()
    with pytest.raises(Refused, match="no longer the one that was shown"):
        review.decide("accept", shown[:1])
    assert (edited.read_bytes(), review.journal.entries) == (before, [])
    review.decide("accept", shown[1:])
    assert expected(edited) == [{"order": "A", "amount": 7}, {"to": "b"}]


def test_a_golden_that_goes_is_said_to_be_removed(tmp_path):
    pair(tmp_path, [refund(1)], [refund(1)])
    write(tmp_path / "golden/old.jsonl", run("old"))
    done = cli("decide", "golden", "runs", "accept", OpenReview(tmp_path).find().id, cwd=tmp_path)
    assert done.out.splitlines()[-1] == "removed   golden/old.jsonl"


def test_a_new_scenario_that_never_ended_is_not_pinned(tmp_path):
    pair(tmp_path, [refund(1)], [refund(1)])
    write(tmp_path / "runs/hung.jsonl", run("hung", refund(1), status=None))
    with pytest.raises(Refused, match="never ended"):
        OpenReview(tmp_path).accept()


@pytest.mark.parametrize("native", ["all.jsonl", "task.jsonl"])
def test_a_snapshot_beside_a_native_golden_is_passed_over(tmp_path, native):
    golden = write(tmp_path / "golden" / native, run("task", refund(1)))
    snapshot = tmp_path / "golden/task.json"
    snapshot.write_text(text := '[{"tool": "refund", "arg_keys": [], "arg_paths": []}]')
    write(tmp_path / "runs/task.jsonl", run("task", refund(1), call("mail", to="a")))
    OpenReview(tmp_path).accept("mail")
    assert (events(golden)[2]["args"], snapshot.read_text()) == ({"to": "a"}, text)


def test_every_sample_of_a_probe_is_compared(tmp_path):
    samples(tmp_path / "golden/task.jsonl", [{"type": "probe", "result": 1}])
    samples(tmp_path / "runs/task.jsonl", *([{"type": "probe", "result": n}] for n in (2, 2, 1)))
    finding = OpenReview(tmp_path).find()
    assert (finding.row, finding.candidate_rate) == ("probe-changed", (2, 3))


def test_a_new_snapshot_gets_its_folder(tmp_path):
    text = '[{"tool": "refund", "arg_keys": [], "arg_paths": []}]'
    for name in ("golden/a.json", "runs/a.json", "runs/deep/b.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    OpenReview(tmp_path).accept()
    assert json.loads((tmp_path / "golden/deep/b.json").read_text()) == json.loads(text)


def test_a_test_that_a_snapshot_cannot_tell_is_known_by_the_candidate(tmp_path):
    entries = [("bash", ["command"], []), ("edit_file", ["path"], ["a.py"])]
    (tmp_path / "golden").mkdir()
    fields = ("tool", "arg_keys", "arg_paths")
    (tmp_path / "golden/task.json").write_text(
        json.dumps([dict(zip(fields, entry, strict=True)) for entry in entries])
    )
    new = call("edit_file", path="a.py"), call("bash", command="pytest -x")
    write(tmp_path / "runs/task.jsonl", run("task", *new))
    assert OpenReview(tmp_path).rows == ["test-moved"]


@pytest.mark.parametrize(("before", "command"), [("1 failed", "pytest -x"), ("1 passed", "pytest")])
def test_a_test_that_fails_can_be_accepted(tmp_path, before, command):
    def tested(command, result):
        return call("bash", command=command) | {"result": result}

    sampled_pair(tmp_path, [tested("pytest", before)], [tested(command, "1 failed")])
    review = OpenReview(tmp_path)
    review.accept()
    assert review.findings == []

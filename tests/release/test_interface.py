"""A program written against release 1: its Python API, every command and flag, and its JSON."""

import asyncio
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.in_process import cli
from tests.release.harness import finding_ids, ok, record_a_conversation, scripted_model
from tests.release.rejections import LOOK, refund, reply, turn
from tests.support import run, write
from tuireview import ToolRecorder

COMPARING = [
    *("--partial", "--latency", "3", "--cost", "2", "--no-outputs"),
    *("--format", "events", "--config", "tuireview.toml"),
]

ROWS = """
test-moved more-exploration fewer-reads reordered-in-phase new-tool dropped-call extra-call
repeated-call reordered args-changed malformed-args blind-edit outside-sandbox forbidden-call
missed-required unexpected-call tool-error run-failed probe-changed slower costlier reply-changed
different-path scenario-missing scenario-new
"""

TRACE_VALUES = ("args", "result", "before", "after")


def types(value, path=""):
    """Return each field of a JSON document, with the type of every value that is not null."""
    if isinstance(value, dict):
        inner = (types(None if k in TRACE_VALUES else v, f"{path}.{k}") for k, v in value.items())
    else:
        inner = (types(item, path + "[]") for item in value) if isinstance(value, list) else ()
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {(path, "present"), *([] if value is None else [(path, kind)])}.union(*inner)


@pytest.mark.parametrize("project", ["verdicts", "cases", "recording"])
def test_every_json_field_is_there_with_its_type(stored, project):
    then = stored(project)
    now = {
        "diff": cli("diff", then["baseline"], then["candidate"], "--json").json,
        "show": ok("show", then["baseline"], "--json").json,
        "log": ok("log", then["baseline"], "--json").json,
    }
    for command, document in now.items():
        assert types(then[command]) - types(document) == set()
        assert document.get("schema") == then[command].get("schema")


def test_the_json_of_several_candidates(stored):
    then = stored("verdicts")["several"]
    now = cli("diff", "golden", "runs.jsonl", "pinned.jsonl", "--json").json
    assert types(then) - types(now) == set()


def test_a_damaged_file_is_a_problem_and_exits_2(stored):
    stored("keeps")
    Path("runs.jsonl").write_text(Path("runs.jsonl").read_text() + "{oops\n{}\n")
    done = cli("diff", "golden", "runs.jsonl", "--json", "--fail-on", "never")
    problem = done.json["problems"][0]
    assert done.status == 2
    assert [type(problem[key]) for key in ("file", "line", "message")] == [str, int, str]
    assert cli("diff", "--no-such-flag").status == 2


def test_the_gate_with_every_flag(stored):
    stored("verdicts")
    write(Path("base.jsonl"), run("a", turn(), LOOK, reply("Done.")), run("b", LOOK))
    write(Path("near.jsonl"), run("a", turn(2500, 0.018), LOOK, reply("Finished.")))
    write(Path("far.jsonl"), run("a", turn(), LOOK, refund()), run("b", LOOK))
    assert ok("diff", "base.jsonl", "near.jsonl", "--json", *COMPARING).json["findings"] == []
    ok("diff", "base.jsonl", "near.jsonl", "--partial", "--fail-on", "breaking")
    assert cli("diff", "base.jsonl", "near.jsonl", "--partial", "--fail-on", "changed").status == 1
    ok("diff", "base.jsonl", "far.jsonl", "--fail-on", "never")
    ok("diff", "base.jsonl", "far.jsonl", "--only-confirmed")
    for flags in ([], ["--md"], ["--html"], ["--junit"]):
        done = cli("diff", "base.jsonl", "far.jsonl", *flags)
        assert (done.status, "issue_refund" in done.out) == (1, True)
    assert len(ElementTree.fromstring(done.out).findall(".//testcase/failure")) == 1


def test_pin_show_decide_log_and_undo_with_every_flag(stored):
    stored("verdicts")
    Path("tuireview.toml").write_text("version = 1\n")
    reading = ["--format", "events", "--config", "tuireview.toml"]
    ok("pin", "pinned.jsonl", "--to", "fresh", *reading)
    assert "issue_refund" in ok("show", "fresh", *reading).out
    steps = [
        ("accept", "undone", ["--note", "why", "--row", "args-changed"]),
        ("accept", "resampled", ["--samples"]),
        ("relax", "relaxed", ["--everywhere"]),
        ("reject", "rejected", []),
        ("variant", "varied", []),
        ("defer", "deferred", []),
    ]
    for verdict, scenario, flags in steps:
        ids = finding_ids("fresh", "runs.jsonl", scenario, *COMPARING)
        ok("decide", "fresh", "runs.jsonl", verdict, *ids, *flags, "--reviewer", "me", *COMPARING)
    ok("undo", "fresh", "--reviewer", "me", "--config", "tuireview.toml")
    standing = [
        (d["verdict"], d["scenario"]) for d in ok("log", "fresh", "--json").json["decisions"]
    ]
    assert standing == [step[:2] for step in steps[:-1]]
    assert "why" in ok("log", "fresh").out


def test_every_row_can_be_named_in_the_configuration(stored):
    stored("keeps")
    Path("tuireview.toml").write_text(
        "".join(f'[table.{row}]\naction = "Ask."\n' for row in ROWS.split())
    )
    assert cli("diff", "golden", "runs.jsonl", "--json").json["problems"] == []


def test_the_review_and_the_demo_take_their_flags(stored):
    """Without a terminal they stop once the arguments are read, and do not print the usage."""
    stored("verdicts")
    person = ["--reviewer", "me", "--theme", "light"]
    paths = ["golden", "runs.jsonl", "pinned.jsonl", *COMPARING]
    for args in (paths, ["review", *paths], ["demo"]):
        done = cli(*args, *person)
        assert (done.status, "Usage" in done.err, "terminal" in done.err) == (2, False, True)
    assert "tuireview" in ok("--version").out
    assert ok("-h").out == ok("--help").out


def test_probe_with_every_flag(stored, monkeypatch):
    then = json.loads(Path(stored("fingerprints")["candidate"]).read_text())
    Path("script.py").write_text("print(int(input()) * 2)\n")
    flags = ["--volatile", "at", "--out", "results", "--timeout", "30", "--jobs", "2", "--twice"]
    assert ok("probe", "script.py", "inputs.json", *flags).json == then
    ok("diff", "runs.json", "results")
    with scripted_model() as origin:
        monkeypatch.setenv("MODEL_BASE_URL", f"{origin}/v1")
        monkeypatch.setenv("MODEL_NAME", "scripted")
        suggested = ok("probe", "script.py", "inputs.json", "--suggest", "1").json
    assert suggested == {"cart": {"path": "/cart"}}


def test_record_cases_and_replay_with_every_flag(stored):
    then = stored("recording")
    tools = then["cases"][0]["tools"]
    Path("tools.json").write_text(json.dumps(tools))
    flags = ["--model", "scripted", "--api-key", "scripted-key", "--budget", "9999", "--jobs", "2"]
    with scripted_model() as origin:
        record_a_conversation("again", origin)
        made = ok("cases", "again", "--tools", "tools.json", "--forbid", "issue_refund").out
        Path("new.jsonl").write_text(made)
        flags += ["--base-url", f"{origin}/v1"]
        counters = ok("replay", "new.jsonl", "--out", "new", "--samples", "2", *flags).json
        answers = {file: file.read_bytes() for file in Path("answers").iterdir()}
        resumed = ok("replay", "cases.jsonl", "--out", "answers", *flags).json
    ok("diff", "golden", "again")
    assert json.loads(made.splitlines()[0])["forbidden_actions"] == ["issue_refund"]
    assert counters.items() >= {**then["replay"], "tokens": 2 * then["replay"]["tokens"]}.items()
    assert resumed.items() >= then["replay"].items()
    assert {file: file.read_bytes() for file in Path("answers").iterdir()} == answers


def test_the_proxy_writes_every_field_that_it_did(stored):
    def events(folder):
        lines = Path(folder, "status.jsonl").read_text().splitlines()
        return [each for each in map(json.loads, lines) if each["type"] != "message"]

    stored("recording")
    with scripted_model() as origin:
        record_a_conversation("again", origin)
    for then, now in zip(events("golden"), events("again"), strict=True):
        assert (
            now.items() >= (then | {key: now[key] for key in then.keys() & {"latency_ms"}}).items()
        )


def test_the_recorder(tmp_path):
    async def fetch(path):
        return {"size": 3}

    recorder = ToolRecorder(tools={"add": lambda a, b: a + b, "fetch": fetch})
    assert recorder.call(name="add", args={"b": 2, "a": 1}) == 3
    assert asyncio.run(recorder.call("fetch", {"path": "src/a.py"})) == {"size": 3}
    with pytest.raises(TypeError):
        recorder.call("add", {"a": 1})
    recorder.reply = "Three."
    recorder.add_usage(input_tokens=9, output_tokens=2, cost_usd=0.5, latency_ms=7, model="m")
    recorder.save(path=tmp_path / "saved.jsonl", name="sum#2")

    fields = {"tool", "arg_keys", "arg_paths", "args", "result", "error", "latency_ms", "batch"}
    assert all(call.keys() >= fields for call in recorder.calls)
    assert set(recorder.tools) == {"add", "fetch"}
    assert json.loads(recorder.snapshot())[:2] == [
        {"tool": "add", "arg_keys": ["a", "b"], "arg_paths": []},
        {"tool": "fetch", "arg_keys": ["path"], "arg_paths": ["src/a.py"]},
    ]
    (saved,) = ok("show", tmp_path / "saved.jsonl", "--json").json["runs"]
    expected = {"scenario": "sum", "reply": "Three.", "model": "m", "input_tokens": 9}
    assert saved.items() >= expected.items()
    assert [bool(call["error"]) for call in saved["calls"]] == [False, False, True]

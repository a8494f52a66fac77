"""A sub-agent's calls belong to its parent's run, wherever the format keeps them."""

import json

import pytest

from tests.formats.specimens import (
    ASKED,
    CONTENTS,
    INSPECT_HEADER,
    INSPECT_SAMPLE,
    ITEMS,
    REPLY,
    RESULT,
    SPECIMENS,
    USE,
    claude,
    codex,
    codex_tokens,
    lines,
    save,
    says,
)
from tuireview.formats.loader import ReadOptions, load, load_file

HAND_OVER = "Look at the sea"


def only_run(folder):
    files = load(folder, ReadOptions())
    assert [file.problem for file in files if file.problem] == []
    [run] = [run for file in files for run in file.runs]
    return run


def calls(run):
    return [(call.tool, call.agent) for call in run.calls]


START = {
    **USE,
    "id": "a",
    "name": "Agent",
    "input": {"subagent_type": "scout", "prompt": HAND_OVER},
}
SESSION = [
    claude("1", "user", ASKED),
    claude("2", "assistant", [START]),
    claude("3", "user", [{**RESULT, "tool_use_id": "a"}], toolUseResult={"agentId": "b1"}),
    claude("4", "assistant", [{**USE, "name": "wind"}]),
    claude("5", "assistant", REPLY),
]
CLAUDE_CALLS = [("Agent", None), ("tide", "scout"), ("wind", None)]


def sidechain(prompt=HAND_OVER, **marks):
    said = ("user", prompt), ("assistant", [USE]), ("user", [RESULT]), ("assistant", "Done")
    return [
        claude(f"s{n}", role, content, parentUuid=f"s{n - 1}", **marks)
        for n, (role, content) in enumerate(said)
    ]


@pytest.mark.parametrize(
    "inner",
    [
        sidechain(isSidechain=True),
        sidechain("Reworded", isSidechain=True, agentId="b1"),
        sidechain("Reworded", parent_tool_use_id="a"),
    ],
)
def test_claude_code_in_one_file(runs_of, inner):
    [run] = runs_of([*SESSION[:2], *inner, *SESSION[2:]])
    assert (calls(run), run.calls[1].result, run.reply) == (CLAUDE_CALLS, "high", REPLY)
    assert [message.content for message in run.messages] == [ASKED, REPLY]
    assert run.usage.input_tokens == 50


@pytest.mark.parametrize("name", ["s/subagents/agent-b1.jsonl", "agent-b1.jsonl"])
def test_claude_code_in_files_of_their_own(tmp_path, name):
    assert len(save(tmp_path / name, sidechain(isSidechain=True)).runs) == 1
    save(tmp_path / "s.jsonl", SESSION)
    assert calls(only_run(tmp_path)) == calls(only_run(tmp_path / "s.jsonl")) == CLAUDE_CALLS


def test_a_damaged_subagent_file_is_reported(tmp_path):
    inner = tmp_path / "s/subagents/agent-b1.jsonl"
    save(inner, lines(sidechain(isSidechain=True))[:-9])
    assert save(tmp_path / "s.jsonl", SESSION).problem.file == inner


def test_files_that_are_not_on_disk(tmp_path):
    tree = {
        tmp_path / "s.jsonl": lines(SESSION).encode(),
        tmp_path / "s/subagents/agent-b1.jsonl": lines(sidechain(isSidechain=True)).encode(),
    }
    files = [load_file(path, tmp_path, ReadOptions(), tree[path], tree) for path in tree]
    assert [calls(run) for file in files for run in file.runs] == [CLAUDE_CALLS]


def test_codex(tmp_path):
    def call(name, output):
        items = {**ITEMS[1], "name": name}, {**ITEMS[2], "output": json.dumps(output)}
        return [codex("response_item", **item) for item in items]

    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "oak", "agent_role": "scout"}}}
    child = [codex("session_meta", id="acorn", source=spawn), *call("tide", ""), codex_tokens(5, 5)]
    assert len(save(tmp_path / "02/child.jsonl", child).runs) == 1
    parent = [*call("spawn_agent", {"agent_id": "acorn"}), *call("wait_agent", "")]
    save(tmp_path / "01/parent.jsonl", [codex("session_meta", id="oak"), *parent])
    run = only_run(tmp_path)
    assert calls(run) == [("spawn_agent", None), ("tide", "scout"), ("wait_agent", None)]
    assert run.usage.input_tokens == 5


def trajectory(name, tool, reference=None, **more):
    step = {
        "source": "agent",
        "tool_calls": [{"function_name": tool, "arguments": {}}],
        "observation": {"results": [{"subagent_trajectory_ref": [reference] if reference else []}]},
        "metrics": {"prompt_tokens": 5},
    }
    return {"schema_version": "ATIF-v1.7", "agent": {"name": name}, "steps": [step], **more}


def test_atif(tmp_path):
    inner = trajectory("scout", "tide", {"trajectory_path": "main.json"}, trajectory_id="t")
    outer = trajectory("main", "ask", {"trajectory_id": "t"}, subagent_trajectories=[inner])
    save(tmp_path / "embedded/main.json", [outer])
    save(
        tmp_path / "apart/main.json", [trajectory("main", "ask", {"trajectory_path": "/x/b.json"})]
    )
    save(tmp_path / "apart/b.json", [trajectory("scout", "tide")])
    for run in map(only_run, (tmp_path / "embedded", tmp_path / "apart")):
        assert (calls(run), run.usage.input_tokens) == ([("ask", None), ("tide", "scout")], 10)


def test_atif_files_that_refer_to_each_other_keep_their_runs(tmp_path):
    for name, other in ("ab", "ba"):
        save(
            tmp_path / f"{name}.json",
            [trajectory(name, "ask", {"trajectory_path": f"{other}.json"})],
        )
    assert any(file.runs for file in load(tmp_path, ReadOptions()))


INNER = {"event": "tool", "id": "c2", "function": "wind", "arguments": {}, "result": "calm"}


@pytest.mark.parametrize(
    ("events", "agent"),
    [
        ([{"event": "tool", "id": "c1", "function": "tide", "events": [INNER]}], "tide"),
        (
            [
                {"event": "span_begin", "id": "1", "type": "tool"},
                {"event": "tool", "id": "c1", "function": "tide", "span_id": "1"},
                {
                    "event": "span_begin",
                    "id": "2",
                    "parent_id": "1",
                    "type": "agent",
                    "name": "scout",
                },
                {"event": "span_begin", "id": "3", "parent_id": "2", "type": "tool"},
                {**INNER, "span_id": "3"},
            ],
            "scout",
        ),
    ],
)
def test_inspect(runs_of, events, agent):
    [run] = runs_of([{**INSPECT_HEADER, "samples": [{**INSPECT_SAMPLE, "events": events}]}])
    assert calls(run) == [("tide", None), ("wind", agent)]
    assert [call.result for call in run.calls] == ["high", "calm"]


def test_adk(runs_of):
    said = zip(("user", "pilot", "scout"), (*CONTENTS[:2], CONTENTS[1]), strict=True)
    [run] = runs_of([{"author": who, "invocationId": "i", "content": what} for who, what in said])
    assert calls(run) == [("tide", None), ("tide", "scout")]


def calls_in(path):
    return [(call.tool, call.agent) for call in only_run(path).calls]


def test_cursor(tmp_path):
    save(tmp_path / "s/s.jsonl", SPECIMENS["cursor"])
    save(tmp_path / "s/subagents/a.jsonl", SPECIMENS["cursor"])
    whole = [("tide", None), ("tide", "sub-agent")]
    assert calls_in(tmp_path) == calls_in(tmp_path / "s/s.jsonl") == whole
    assert calls_in(tmp_path / "s/subagents") == [("tide", None)]


@pytest.mark.parametrize(
    ("call", "calls"),
    [
        ("t", [("Task", None), ("tide", "worker"), ("tide", None)]),
        (None, [("Task", None), ("tide", None), ("tide", "sub-agent")]),
    ],
)
def test_droid(tmp_path, call, calls):
    start, *rest = SPECIMENS["droid"]
    task = {"type": "tool_use", "id": "t", "name": "Task", "input": {"subagent_type": "worker"}}
    started = {**start, "id": "sub", "callingSessionId": "s", "callingToolUseId": call}
    save(tmp_path / "sub.jsonl", [started, *rest])
    assert calls_in(tmp_path) == [("tide", None)]
    save(tmp_path / "s.jsonl", [start, {"type": "message", "message": says([task])}, *rest])
    assert calls_in(tmp_path) == calls

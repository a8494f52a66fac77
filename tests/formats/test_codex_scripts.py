"""Codex's code mode: a script is read as the calls that it made."""

import json

import pytest

from tests.formats.specimens import codex, user
from tuireview.model import Call

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
START = 1_767_225_600_000


def script(text, second=0, output="Script completed\nOutput:\n"):
    id, stamp = f"c{second}", {"timestamp": f"2026-01-01T00:00:{second:02}Z"}
    return [
        codex("response_item", type="custom_tool_call", call_id=id, name="exec", input=text)
        | stamp,
        codex("response_item", type="custom_tool_call_output", call_id=id, output=output) | stamp,
    ]


def item(kind, second=0, id="exec-1", **fields):
    done = {"type": kind, "id": id, **fields}
    return codex("event_msg", type="item_completed", item=done, started_at_ms=START + second * 1000)


def command(line, second=0, **fields):
    fields = {"cwd": "file:///my%20app", "exit_code": 0, "aggregated_output": "ok", **fields}
    return item("CommandExecution", second, command=["/bin/bash", "-lc", line], **fields)


def changed(**files):
    return item("FileChange", changes={f"/my app/{name}.py": files[name] for name in files})


UPDATE = {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n-x = 1\n+x = 2\n y = 1\n"}


@pytest.fixture
def run_of(runs_of):
    start = [codex("session_meta", id="s", cwd="/my app"), codex("response_item", **user())]
    return lambda *lines: runs_of([*start, *lines])[0]


def made(run):
    return [(call.tool, call.args) for call in run.calls]


def test_a_command_has_the_arguments_and_result_of_a_direct_call(run_of):
    text = 'text(await tools.exec_command({cmd: "echo \\"a: (b)\\"", yield_time_ms: 500}));'
    [call] = run_of(*script(text), command('echo "a: (b)"', exit_code=1, status="failed")).calls
    args = {"cmd": 'echo "a: (b)"', "yield_time_ms": 500}
    assert call == Call("exec_command", args, "Process exited with code 1\nOutput:\nok")


def test_computed_commands_come_from_their_records(run_of):
    text = 'await Promise.all(["a", "b"].map(f => tools.exec_command({cmd: `rm ${f}`})))'
    run = run_of(*script(text), command("rm a"), command("rm b", cwd="file:///srv"))
    assert [(call.args, call.batch) for call in run.calls] == [
        ({"cmd": "rm a"}, 1),
        ({"cmd": "rm b", "workdir": "/srv"}, 1),
    ]


def test_a_branch_that_was_not_taken_is_no_call(run_of):
    text = 'if ((await tools.exec_command({cmd: "a"})).exit_code) tools.exec_command({cmd: "b"})'
    assert made(run_of(*script(text), command("a"))) == [("exec_command", {"cmd": "a"})]


def test_a_command_that_ends_late_stays_where_it_started(run_of):
    lines = *script("tools.exec_command(a)"), *script("tools.exec_command(b)", 5)
    run = run_of(*lines, command("curl localhost", 6), command("npm start", 1))
    assert [(call.args["cmd"], call.batch) for call in run.calls] == [
        ("npm start", None),
        ("curl localhost", None),
    ]


@pytest.mark.parametrize(
    "text",
    ["await tools.apply_patch({})", "const patch = {};\ntext(await tools.apply_patch(patch))"],
)
def test_a_patch_is_the_one_that_the_model_wrote(run_of, text):
    run = run_of(*script(text.format(json.dumps(PATCH))), changed(a=UPDATE))
    assert made(run) == [("apply_patch", {"input": PATCH})]


def test_a_computed_patch_is_made_from_its_record(run_of):
    text = f"await tools.apply_patch({json.dumps(PATCH)} + `tools.append(1)`)"
    record = changed(c={"type": "delete"}, b={"type": "add", "content": "new\n"}, a=UPDATE)
    more = " y = 1\n*** Add File: b.py\n+new\n*** Delete File: c.py\n*** End"
    patch = PATCH.replace("*** End", more)
    assert made(run_of(*script(text), record)) == [("apply_patch", {"input": patch})]


def test_a_patch_that_did_not_apply_has_the_error_of_its_script(run_of):
    text, output = f"tools.apply_patch({json.dumps(PATCH)})", "Script failed\nScript error:\nno x"
    [call] = run_of(*script(text, output=output)).calls
    assert (call.tool, call.args, call.error) == ("apply_patch", {"input": PATCH}, "no x")


@pytest.mark.parametrize(
    ("text", "tool", "args"),
    [
        ('tools.write_stdin({chars: "rm a\\n"})', "write_stdin", {"chars": "rm a\n"}),
        ("tools.goals__get_goal()", "goals.get_goal", {}),
        ("tools.write_stdin({chars})", "write_stdin", None),
        ("tools[name]({})", "exec", None),
    ],
)
def test_a_call_that_codex_does_not_record_is_not_lost(run_of, text, tool, args):
    assert made(run_of(*script(text))) == [(tool, {"input": text} if args is None else args)]


def test_waiting_for_a_script_and_listing_tools_are_no_calls(run_of):
    wait = {"type": "function_call", "call_id": "w", "name": "wait", "arguments": {"cell_id": "1"}}
    assert run_of(*script("text(ALL_TOOLS)"), codex("response_item", **wait)).calls == ()


def test_the_users_own_command_is_no_call(run_of):
    assert run_of(*script("text(1)"), command("ls", source="user_shell")).calls == ()


@pytest.mark.parametrize("is_direct", [True, False])
def test_an_mcp_call_has_its_error_and_its_hint(run_of, is_direct):
    direct = {"call_id": "c", "namespace": "mcp__shop", "name": "get_order", "arguments": {"id": 1}}
    asked = [
        codex("response_item", type="function_call", **direct),
        codex("response_item", type="function_call_output", call_id="c", output="gone"),
    ]
    record = item(
        "McpToolCall", id="c", server="shop", tool="get-order", arguments={"id": 1},
        readOnlyHint=True, status="failed", result={"content": [{"type": "text", "text": "gone"}]},
    )  # fmt: skip
    run = run_of(*(asked if is_direct else script("tools.mcp__shop__get_order({id})")), record)
    assert [(c.tool, c.args, c.error) for c in run.calls] == [
        ("mcp__shop__get_order", {"id": 1}, "gone")
    ]
    assert run.annotations == {"mcp__shop__get_order": {"readOnlyHint": True}}

"""No call is lost in silence: it is read, or the file is reported with the place."""

import json
import random

import pytest

from tests.formats.specimens import (
    ARGS,
    ASKED,
    CHAT,
    CONTENTS,
    ITEMS,
    REPLY,
    SCHEMA,
    SPECIMENS,
    TOOL_SPAN,
    USE,
    model_span,
    otlp,
    save,
    says,
    span,
    user,
)
from tests.support import call, diff, run, tuireview, write

TOOL = "tide"
# Other words that a later version of a format might use. The rest get a suffix.
SYNONYMS = {
    "tool_calls": "invocations", "name": "tool_id", "arguments": "params", "args": "params",
    "input": "params", "function": "target", "tool_use": "action", "function_call": "action",
    "functionCall": "action", "TOOL": "ACTION", "tool": "action", "tool_call": "action",
}  # fmt: skip
TYPE_KEYS = ("type", "kind", "part_kind", "run_type", "method")


def call_sites(value, ancestors=()):
    """Yield the path of containers down to each object that names the specimen's tool."""
    if isinstance(value, dict) and TOOL in value.values():
        yield (*ancestors, value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from call_sites(item, (*ancestors, value))


def renamings(records):
    """Return each `(object, key, is_value)` that can be renamed in or just around a call."""
    found = {}
    for chain in call_sites(records):
        *outer, own = [each for each in chain if isinstance(each, dict)][-3:]
        found |= {(id(own), key, False): (own, key, False) for key in own}
        for holder in (*outer[-1:], own):
            for key in (key for key in TYPE_KEYS if key in holder):
                found[id(holder), key, True] = holder, key, True
        for holder in outer[-2:]:
            for key, item in holder.items():
                if any(item is each for each in chain):
                    found[id(holder), key, False] = holder, key, False
    return list(found.values())


def rename(holder, key, is_value, synonyms):
    if key not in holder:
        return
    old = holder[key] if is_value else key
    new = synonyms.get(old, f"{old}_v2")
    if is_value:
        holder[key] = new
    else:
        holder[new] = holder.pop(key)


@pytest.mark.parametrize("name", SPECIMENS)
def test_renamed_calls_are_found_or_reported(tmp_path, name):
    chance = random.Random(name)
    size = len(renamings(json.loads(json.dumps(SPECIMENS[name]))))
    choices = [[n] for n in range(size)] + [list(range(size))]
    choices += (chance.sample(range(size), chance.randint(0, size)) for _ in range(10))
    silent = []
    for chosen in choices:
        for synonyms in ({}, SYNONYMS):
            records = json.loads(json.dumps(SPECIMENS[name]))
            sites = renamings(records)
            for n in chosen:
                rename(*sites[n], synonyms)
            file = save(tmp_path / "trace.json", records)
            if not file.problem and not any(each.calls for each in file.runs):
                silent.append((file.format, [sites[n][1:] for n in chosen], bool(synonyms)))
    assert not silent, silent[:3]


NEW = {"type": "action", "op": TOOL, "body": ARGS}


@pytest.mark.parametrize(
    ("record", "place"),
    [
        ({"messages": [user(), says([USE, NEW])]}, "messages[1].content[1]"),
        ({"messages": [*CHAT, {**says(), "invocations": [NEW]}]}, "messages[4].invocations[0]"),
        ({"messages": [{**CHAT[1], "content": [NEW]}]}, "messages[0].content[0]"),
        ({"object": "response", "output": [ITEMS[1], NEW]}, "output[1]"),
        (
            {"contents": [*CONTENTS, {"role": "model", "parts": [{"text": "x"}, {"new": NEW}]}]},
            "contents[4].parts[1]",
        ),
        ({"messages": [{"role": "assistant", "parts": [NEW]}]}, "messages[0].parts[0]"),
        ({"turns": [{"type": "tool_invocation", "name": TOOL}]}, "turns[0]"),
    ],
)
def test_an_unknown_part_is_reported_with_its_place(tmp_path, record, place):
    text = json.dumps(record, indent=1)
    problem = save(tmp_path / "a.json", text).problem
    assert f"at {place}." in problem.message
    assert text.splitlines()[problem.line - 1].strip() == "{"
    assert problem.line > 1


@pytest.mark.parametrize(
    "records",
    [
        [user(), says([{"type": "hologram", "url": "a b", "size": {"x": 1}}])],
        [user(), {**says(), "annotations": [{"type": "url_citation", "url_citation": {"a": 1}}]}],
        [{"messages": [user(), says()], "tools": [{"name": TOOL, "parameters": SCHEMA}]}],
        [ITEMS[0], {"type": "mcp_list_tools", "tools": [{"name": TOOL, "input_schema": {}}]}],
        run("a", {"type": "note", "text": "A tool call would go here"}),
        run("a", {"type": "tool_start", "name": TOOL, "args": ARGS}, call(TOOL)),
    ],
)
def test_unknown_parts_without_calls_are_passed_over(runs_of, records):
    assert len(runs_of(records)) == 1


@pytest.mark.parametrize(
    "data",
    [
        {"name": "build", "inputs": {"os": "linux"}},
        {"task": ASKED, "expected_tool_calls": [{"name": TOOL}]},
        {"tool_calls": 3, "tool_use": {"count": 1}},
    ],
)
def test_other_json_beside_traces_is_skipped(tmp_path, data):
    assert save(tmp_path / "a.json", [data]).is_skipped


@pytest.mark.parametrize(
    "part", [{"part_kind": "new", "content": ASKED}, {"type": "t", "text": ""}]
)
def test_parts_alone_are_no_evidence_of_gemini(tmp_path, part):
    assert save(tmp_path / "a.json", [{"parts": [part]}]).format is None


@pytest.mark.parametrize("key", ["arguments", "input", "parameters", "params"])
@pytest.mark.parametrize("args", [ARGS, json.dumps(ARGS)])
def test_an_event_with_its_arguments_under_another_key(runs_of, key, args):
    [golden] = runs_of(run("a", {"type": "tool_call", "name": TOOL, key: args}))
    assert [(each.tool, each.args) for each in golden.calls] == [(TOOL, ARGS)]


def test_results_without_any_call_are_reported(tmp_path, runs_of):
    as_text = [user(), says("<tool_call>tide</tool_call>"), *CHAT[2:]]
    assert "no tool calls" in save(tmp_path / "a.json", as_text).problem.message
    request = {"input": [ITEMS[2]], "previous_response_id": "elsewhere"}
    assert runs_of([{"request": request, "response": {"output": ITEMS[3:]}}])[0].reply == REPLY


@pytest.mark.parametrize(
    "attributes",
    [
        TOOL_SPAN | {"gen_ai.operation.name": "run_tool"},
        {f"{key}_v2": value for key, value in TOOL_SPAN.items()},
        model_span([user()], {"role": "assistant", "parts": [NEW]}),
        model_span([user()], {"role": "assistant", "parts": [{"type": "tool_call", "id": "c"}]}),
    ],
)
def test_an_unknown_span_is_reported_by_name(tmp_path, attributes):
    assert (
        "'odd'" in save(tmp_path / "a.json", [otlp(span("a", "odd", attributes))]).problem.message
    )


def test_pin_and_diff_say_when_a_side_has_no_calls(tmp_path):
    quiet = write(tmp_path / "quiet/a.jsonl", run("a", reply=REPLY))
    busy = write(tmp_path / "busy/a.jsonl", run("a", call(TOOL), reply=REPLY))
    assert "No tool calls" in tuireview("pin", quiet, "--to", tmp_path / "golden").stdout
    report = json.dumps(diff(tmp_path / "golden", busy))
    assert "No tool calls were found in the baseline" in report
    assert "found in the candidate" not in report

import json
import random

import pytest

from tests.formats.specimens import ARGS, CHAT, ITEMS, REPLY, USE, completion, save, says
from tests.formats.test_mangled import ROUNDS, check, mangle_values
from tuireview.model import Call, Usage


def chunk(id="a", finish=None, **delta):
    return {"id": id, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def fragment(text, **function):
    return [{"index": 0, "function": {"arguments": text, **function}}]


def chat_call(id="a"):
    return [
        chunk(id, role="assistant", tool_calls=fragment("", name="tide")),
        chunk(id, tool_calls=fragment('{"port"')),
        chunk(id, tool_calls=fragment(': "A"}')),
        chunk(id, "tool_calls"),
        {"id": id, "choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2}},
    ]


def gemini(*parts, finish=None, output=1):
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": output},
    }


def piece(path, more=True, **value):
    return {"functionCall": {"partialArgs": [{"jsonPath": path, **value}], "willContinue": more}}


def anthropic_delta(text):
    delta = {"type": "input_json_delta", "partial_json": text}
    return {"type": "content_block_delta", "index": 0, "delta": delta}


CHAT_REPLY = [chunk("b", content=REPLY[:4]), chunk("b", "stop", content=REPLY[4:])]
START = {"type": "message_start", "message": {"id": "m", "usage": {"input_tokens": 10}}}
USED = {"input_tokens": 10, "output_tokens": 2}
OPENING = {"functionCall": {"name": "tide", "willContinue": True}}
STREAMS = {
    "openai-chat": chat_call(),
    "anthropic": [
        START,
        {"type": "content_block_start", "index": 0, "content_block": {**USE, "input": {}}},
        anthropic_delta('{"port"'),
        {"type": "ping"},
        anthropic_delta(': "A"}'),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": USED},
        {"type": "message_stop"},
    ],
    "openai-responses": [
        {"type": "response.created", "response": {"object": "response", "output": []}},
        {"type": "response.output_item.done", "item": ITEMS[1]},
        {"type": "response.completed", "response": {"output": [ITEMS[1]], "usage": USED}},
    ],
    "gemini": [
        gemini(OPENING),
        gemini(piece("$.port", more=False, stringValue="A")),
        gemini({"text": ""}, finish="STOP", output=2),
    ],
}
SAVED = {
    "lines": lambda chunks: chunks,
    "an array": json.dumps,
    "beside its request": lambda chunks: [{"request": {"messages": CHAT[:1]}, "response": chunks}],
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_reads_as_its_response(tmp_path, name, how):
    file = save(tmp_path / "a.json", SAVED[how](STREAMS[name]))
    assert (file.format, file.problem) == (name, None)
    assert [(run.calls, run.usage, run.error) for run in file.runs] == [
        ((Call("tide", ARGS),), Usage(10, 2), None)
    ]


@pytest.mark.parametrize("name", STREAMS)
def test_streams_one_after_another_stay_apart(runs_of, name):
    [run] = runs_of(STREAMS[name] * 2)
    assert (run.calls, run.usage) == ((Call("tide", ARGS),) * 2, Usage(20, 4))


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_that_stops_short_fails_the_run(runs_of, name, how):
    [run] = runs_of(SAVED[how](STREAMS[name][:2]))
    assert ([call.tool for call in run.calls], run.status) == (["tide"], "error")


@pytest.mark.parametrize("name", STREAMS)
def test_an_error_event_fails_the_run(runs_of, name):
    [run] = runs_of([*STREAMS[name][:2], {"type": "error", "error": {"message": "overloaded"}}])
    assert run.error == "overloaded"


def test_streams_among_requests_and_whole_responses(runs_of):
    asked = [{"messages": CHAT[:1]}, *chat_call(), {"messages": CHAT[:3]}]
    asked[1]["choices"][0]["delta"]["tool_calls"][0]["id"] = "c1"
    for last in CHAT_REPLY, [completion(says())]:
        [run] = runs_of([*asked, *last])
        assert (run.calls, run.reply) == ((Call("tide", ARGS, "high"),), REPLY)


def test_a_list_of_chunks_on_each_line(runs_of):
    [run] = runs_of([chat_call(), CHAT_REPLY])
    assert (run.calls, run.reply) == ((Call("tide", ARGS),), REPLY)


def test_a_call_that_comes_whole_in_the_opening_event(runs_of):
    start = {**START, "message": {"id": "m", "content": [USE], "stop_reason": "tool_use"}}
    assert runs_of([start, {"type": "message_stop"}])[0].calls == (Call("tide", ARGS),)


def test_gemini_text_is_one_reply(runs_of):
    parts = {"text": "Hmm.", "thought": True}, {"text": REPLY[:4]}
    [run] = runs_of([gemini(*parts), gemini({"text": REPLY[4:]}, finish="STOP", output=5)])
    assert (run.reply, run.usage) == (REPLY, Usage(10, 5))


def test_gemini_arguments_come_value_by_value(runs_of):
    pieces = (
        piece("$.ports[0].name", stringValue="No"),
        piece("$.ports[0].name", stringValue="rth"),
        piece("$.ports[1].depth", numberValue=0),
        piece("$['low water']", more=False, boolValue=False),
    )
    [run] = runs_of([*map(gemini, (OPENING, *pieces)), gemini({"text": ""}, finish="STOP")])
    assert run.calls[0].args == {"ports": [{"name": "North"}, {"depth": 0}], "low water": False}


def test_streams_that_are_mixed_together_are_refused(tmp_path):
    mixed = [each for pair in zip(chat_call("a"), chat_call("b"), strict=True) for each in pair]
    problem = save(tmp_path / "a.jsonl", mixed).problem
    assert (problem.line, "several streams" in problem.message) == (3, True)


def test_a_damaged_chunk_is_reported_at_its_line(tmp_path):
    assert save(tmp_path / "a.jsonl", [chat_call()[0], chunk(tool_calls=[7])]).problem.line == 2


@pytest.mark.parametrize("name", STREAMS)
def test_mangled_streams(name):
    chance = random.Random(name)
    for records in (STREAMS[name] * 2, SAVED["beside its request"](STREAMS[name])) * ROUNDS:
        check(mangle_values(records, chance), chance)


def test_gemini_responses_without_ids_or_reasons_are_no_stream(runs_of):
    called = gemini({"functionCall": {"name": "tide", "args": {}}})
    (run,) = runs_of([called, gemini({"text": REPLY})])
    assert (run.status, run.reply, len(run.calls)) == ("ok", REPLY, 1)


def test_a_call_of_another_tool_at_a_used_index_is_the_next_call(runs_of):
    pieces = [fragment("", name="tide"), fragment("{}"), fragment("", name="moon"), fragment("{}")]
    (run,) = runs_of([*(chunk(tool_calls=each) for each in pieces), chunk(finish="tool_calls")])
    assert [(call.tool, call.args) for call in run.calls] == [("tide", {}), ("moon", {})]


def test_an_index_that_was_saved_as_text(runs_of):
    (run,) = runs_of(json.loads(json.dumps(chat_call()).replace('"index": 0', '"index": "0"')))
    assert (run.status, run.calls) == ("ok", (Call("tide", ARGS),))

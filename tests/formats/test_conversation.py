"""A run keeps its messages, placed among its calls, and a golden stores them."""

import json

import pytest

from tests.formats.specimens import (
    ASKED,
    CHAT,
    CONTENTS,
    ITEMS,
    REPLY,
    SPECIMENS,
    TOOL_SPAN,
    answers,
    asks,
    completion,
    model_span,
    otlp,
    save,
    says,
    span,
    user,
)
from tests.support import call, run
from tuireview.config import Config
from tuireview.formats.goldens import events, events_writer
from tuireview.formats.source import Source
from tuireview.model import Call, Message, Run
from tuireview.report import run_list
from tuireview.review.pin import pin
from tuireview.text import visible

POLICY = "Answer questions about tides."


def said(run):
    return [(each.role, each.content, each.before_call) for each in run.messages]


def message(role, content):
    return {"type": "message", "role": role, "content": content}


def test_chat_messages_are_placed_among_the_calls(runs_of):
    thinking = {**asks(("c2", "tide", "{}")), "content": "Again.", "reasoning_content": "Hmm."}
    system = {"role": "developer", "content": POLICY}
    [found] = runs_of([system, *CHAT, user("And B?"), thinking, answers("c2", "low"), says("Low.")])
    assert said(found) == [
        ("system", POLICY, 0),
        ("user", ASKED, 0),
        ("assistant", REPLY, 1),
        ("user", "And B?", 1),
        ("reasoning", "Hmm.", 1),
        ("assistant", "Again.", 1),
        ("assistant", "Low.", 2),
    ]


def test_native_messages_are_in_line_order(runs_of):
    helper = {**call("tide"), "agent": "scout", "not_run": True}
    [found] = runs_of(run("a", message("user", ASKED), helper, message("assistant", REPLY)))
    assert said(found) == [("user", ASKED, 0), ("assistant", REPLY, 1)]
    assert found.calls == (Call("tide", {}, error="nothing ran it", agent="scout", not_run=True),)


def test_another_writers_message_events_make_no_run(runs_of):
    [found] = runs_of([{"type": "message", "level": 3}, *run("a", {"type": "message", "role": 1})])
    assert (found.scenario, said(found)) == ("a", [])


def sample(question):
    messages = Message("system", POLICY, 0), Message("user", question, 1)
    refused = Call("tide", error="refused", agent="scout", not_run=True)
    return Run(scenario="a", calls=(refused,), messages=messages)


def test_pin_stores_a_shared_system_prompt_once(tmp_path, runs_of):
    samples = [sample("A?"), sample("B?")]
    [path] = pin(samples, tmp_path / "golden").written
    assert path.read_text().count(POLICY) == 1
    assert [(r.calls, r.messages) for r in runs_of(path.read_text())] == [
        (r.calls, r.messages) for r in samples
    ]


def test_pin_masks_messages(tmp_path):
    key = "sk-" + "a1B2" * 9
    [path] = pin([sample(f"My key is {key}")], tmp_path).written
    assert "My key is [masked]" in path.read_text()
    assert key not in path.read_text()


def test_a_shared_prompt_belongs_to_no_run(tmp_path):
    data = events_writer.encode(events_writer.scenario_records([sample("A?"), sample("B?")]))
    decoded = events.decode(Source(tmp_path, data))
    first, second = events.split_runs(decoded)
    assert events.unused_prompts(decoded, first) == []
    assert events.unused_prompts(decoded, first + second) == [0]
    added = events_writer.run_records(sample("C?"), "a#3", events.shared_prompts(decoded))
    assert POLICY not in json.dumps(added)


def test_a_lost_shared_prompt_is_reported_at_its_reference(tmp_path):
    records = events_writer.scenario_records([sample("A?"), sample("B?")])
    problem = save(tmp_path / "a.jsonl", records[1:]).problem
    assert (problem.line, "system prompt" in problem.message) == (2, True)


@pytest.mark.parametrize("name", sorted(set(SPECIMENS) - {"events"}))
def test_every_format_keeps_the_messages_that_it_has(runs_of, name):
    [found] = runs_of(SPECIMENS[name])
    assert found.prompt is None or ("user", ASKED, 0) in said(found)
    submits = name in ("swe-agent", "mini-swe-agent")
    assert submits or not found.messages or said(found).count(("assistant", REPLY, 1)) == 1


@pytest.mark.parametrize(
    "request_body",
    [
        {"system": [{"type": "text", "text": POLICY}], "messages": [user()]},
        {"model": "m", "instructions": POLICY, "input": ASKED},
        {"systemInstruction": {"parts": [{"text": POLICY}]}, "contents": CONTENTS[:1]},
        {"config": {"system_instruction": POLICY}, "contents": CONTENTS[:1]},
        {"messages": [{"type": "system", "content": POLICY}, user()]},
    ],
)
def test_a_system_prompt_wherever_the_provider_keeps_it(runs_of, request_body):
    [found] = runs_of([{"request": request_body, "response": completion(says())}])
    assert said(found) == [("system", POLICY, 0), ("user", ASKED, 0), ("assistant", REPLY, 0)]


@pytest.mark.parametrize(
    "output",
    [
        [says([{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": REPLY}])],
        [says([{"reasoningContent": {"reasoningText": {"text": "Hmm."}}}, {"text": REPLY}])],
        [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hmm."}]}, ITEMS[3]],
        [{"type": "ai", "content": REPLY, "additional_kwargs": {"reasoning_content": "Hmm."}}],
        CONTENTS[3:],
    ],
)
def test_reasoning_in_every_shape(runs_of, output):
    [found] = runs_of([user(), *output])
    assert said(found)[1:] == [("reasoning", "Hmm.", 0), ("assistant", REPLY, 0)]


def test_commentary_is_a_message_and_no_reply(runs_of):
    [found] = runs_of([ITEMS[0], {**ITEMS[3], "phase": "commentary"}])
    assert (said(found)[1:], found.reply) == ([("assistant", REPLY, 0)], None)


def test_a_log_of_requests_has_each_message_once(runs_of):
    def exchange(size, hour):
        history = [{"role": "system", "content": f"It is {hour}."}, *CHAT[:size]]
        return {"request": {"messages": history}, "response": completion(CHAT[size])}

    [found] = runs_of([exchange(1, 9), exchange(3, 10)])
    assert said(found) == [("system", "It is 9.", 0), ("user", ASKED, 0), ("assistant", REPLY, 1)]


def test_context_from_a_harness_is_not_the_users(runs_of):
    context = "<environment_context>zsh</environment_context>"
    assert said(runs_of([user(f"{context}\n{ASKED}")])[0]) == [
        ("system", context, 0),
        ("user", ASKED, 0),
    ]


def test_adk_turns_come_between_their_calls(runs_of):
    [turn] = SPECIMENS["adk"][0]["evalCases"][0]["conversation"]
    [found] = runs_of([{"evalCases": [{"evalId": "a", "conversation": [turn, turn]}]}])
    assert [at for role, _, at in said(found) if role == "user"] == [0, 1]


@pytest.mark.parametrize("has_tool_spans", [True, False])
def test_a_later_user_message_in_spans(runs_of, has_tool_spans):
    chat = [*CHAT, user("And B?"), asks(("c2", "tide", "{}")), answers("c2", "low"), says("Low.")]
    spans = [span(str(n), "chat", model_span(chat[:n], chat[n]), start=2 * n) for n in (1, 3, 5, 7)]
    if has_tool_spans:
        spans += [span(f"t{n}", "tide", TOOL_SPAN, start=2 * n) for n in (2, 6)]
    [found] = runs_of([otlp(*spans)])
    assert said(found) == [
        ("user", ASKED, 0),
        ("assistant", REPLY, 1),
        ("user", "And B?", 1),
        ("assistant", "Low.", 2),
    ]


def test_a_recording_of_release_1_has_its_conversation(runs_of):
    request = {"type": "llm_call", "messages": [{"role": "system", "content": POLICY}, user()]}
    [found] = runs_of(run("a", request, call("tide"), reply=REPLY))
    assert said(found) == [("system", POLICY, 0), ("user", ASKED, 0), ("assistant", REPLY, 1)]


def test_show_prints_messages_among_the_calls(tmp_path):
    helper = {**call("tide"), "agent": "scout", "not_run": True}
    events = message("user", "Tide\nat \x1bA?"), helper, message("assistant", REPLY)
    file = save(tmp_path / "a.jsonl", run("a", *events, reply=REPLY))
    assert run_list.runs_text([file], notices=()).splitlines()[2:] == [
        f"    user: Tide at {visible(chr(27))}A?",
        "      1 [scout] tide()  (not run)  ! nothing ran it",
        f"    reply: {REPLY}",
    ]
    [shown] = json.loads(run_list.runs_json([file], [], Config()))["runs"]
    assert shown["messages"][1] == {"role": "assistant", "content": REPLY, "before_call": 1}
    assert shown["calls"][0]["agent"] == "scout"

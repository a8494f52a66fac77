"""`tuireview cases`: from recorded conversations to replay cases."""

import json

import pytest

from tests.capture.provider import (
    as_stream,
    call_chunk,
    chunk,
    completion,
    serving,
    sse,
    tool,
    turn,
)
from tests.capture.proxying import AGENTS, SYSTEM, TOOLS, recording, run_agent, run_tool
from tests.in_process import tuireview
from tests.support import FAULTS, TRACES, call, needs_faults, needs_traces, run, write

LOOKUP = ("lookup_order", {"id": "A-1"})


def cases(*args):
    done = tuireview("cases", *args)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def user(text):
    return {"role": "user", "content": text}


def test_every_api_that_the_proxy_records_gives_the_same_cases(tmp_path):
    def respond(request):
        return turn(request, text="Found") if b"done" in request.data else turn(request, LOOKUP)

    with serving() as upstream, recording(tmp_path, upstream.origin) as proxy:
        upstream.respond = respond
        for number, api in enumerate(AGENTS):
            run_agent(proxy, api, f"order#{number}", "Where is A-1?")

    first, second = cases(tmp_path, "--forbid", "issue_refund", "--forbid", "lookup_order")

    opening = [{"role": "system", "content": SYSTEM}, user("Where is A-1?")]
    assert first == {
        "case_id": "order/1",
        "messages": opening,
        "tools": TOOLS,
        "required_actions": ["lookup_order"],
        "forbidden_actions": ["issue_refund"],
        "expected_tool_args": {"lookup_order": [{"id": "A-1"}]},
    }
    said, result = second["messages"][2:]
    [made] = said["tool_calls"]
    assert made["function"] == {"name": "lookup_order", "arguments": '{"id": "A-1"}'}
    assert result == {"role": "tool", "tool_call_id": made["id"], "content": run_tool(*LOOKUP)}
    assert second["required_actions"] == []


def test_the_proxy_keeps_what_the_user_says_later(tmp_path):
    history = [user("Hello"), {"role": "assistant", "content": "Which order?"}, user("A-1")]
    with serving() as upstream, recording(tmp_path, upstream.origin) as proxy:
        upstream.script(completion(text="Which order?"), completion(LOOKUP))
        for messages in history[:1], history:
            proxy.openai().chat.completions.create(model="m", messages=messages, tools=TOOLS)

    assert [case["messages"] for case in cases(tmp_path)] == [history[:1], history]


SIGNATURE = {"google": {"thought_signature": "c2ln"}}


def thinking():
    body = completion(LOOKUP)
    message = body["choices"][0]["message"]
    message["reasoning_content"] = "I should look."
    message["tool_calls"][0]["extra_content"] = SIGNATURE
    return body


def assert_keeps_reasoning(case):
    said = case["messages"][-2]
    assert said["reasoning_content"] == "I should look."
    assert said["tool_calls"][0]["extra_content"] == SIGNATURE


def test_reasoning_and_signatures_are_kept_from_the_proxy_and_through_pin(tmp_path):
    chunks = [
        chunk(role="assistant", reasoning_content="I should "),
        chunk(reasoning_content="look."),
        call_chunk(
            json.dumps(LOOKUP[1]),
            LOOKUP[0],
            index=0,
            id="c0",
            type="function",
            extra_content=SIGNATURE,
        ),
        chunk("tool_calls"),
    ]
    out = tmp_path / "runs"
    with serving() as upstream, recording(out, upstream.origin) as proxy:
        for name, first in ("whole", thinking()), ("stream", as_stream(map(sse, chunks))):
            upstream.respond = lambda r, first=first: (
                turn(r, text="Found") if b"done" in r.data else first
            )
            run_agent(proxy, "chat", name, stream=name == "stream")
    tuireview("pin", out, "--to", tmp_path / "golden")

    made = cases(out, tmp_path / "golden" / "whole.jsonl")

    assert len(made) == 6
    for case in made[1::2]:
        assert_keeps_reasoning(case)


def test_reasoning_and_signatures_are_kept_from_a_log_and_split_no_samples(tmp_path):
    result = {"role": "tool", "tool_call_id": "c0", "content": "found"}
    for number, body in enumerate((thinking(), completion(LOOKUP))):
        said = body["choices"][0]["message"]
        messages = [user("Where?"), said, result, {"role": "assistant", "content": "Here"}]
        (tmp_path / f"order#{number}.json").write_text(json.dumps(messages))

    _, second = cases(tmp_path)

    assert_keeps_reasoning(second)


@needs_faults
def test_a_recording_with_messages_on_its_llm_calls_gives_cases():
    first, second, *_ = cases(FAULTS / "capture" / "three-runs-merged.jsonl")

    assert [message["role"] for message in second["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
    ]
    assert first["tools"][0]["function"]["description"] == "Look an order up."
    assert second["required_actions"] == ["cancel_subscription", "issue_refund"]


def test_expected_values_leave_out_what_no_model_would_repeat(tmp_path):
    def refund(amount, request_id):
        note = f"Refund of {amount} for the damaged item"
        return call("refund", amount=amount, note=note, request_id=request_id, api_key="k")

    source = write(
        tmp_path / "runs.jsonl",
        *(
            run(f"t#{n}", refund(amount, f"r{n}"), prompt="Go")
            for n, amount in enumerate((5, 5, 6))
        ),
    )

    assert cases(source)[0]["expected_tool_args"] == {"refund": [{"amount": 5}, {"amount": 6}]}


def test_a_log_of_requests_gives_each_turn_once(tmp_path):
    opening = [{"role": "system", "content": SYSTEM}, user("Hello")]
    later = [*opening, {"role": "assistant", "content": "Which order?"}, user("A-1")]
    exchanges = [(opening, completion(text="Which order?")), (later, completion(LOOKUP))]
    log = [{"request": {"messages": m, "tools": TOOLS}, "response": r} for m, r in exchanges]

    made = cases(write(tmp_path / "log.jsonl", log))

    assert [(case["case_id"], case["messages"], case["required_actions"]) for case in made] == [
        ("log/1", opening, []),
        ("log/2", later, ["lookup_order"]),
    ]
    assert made[0]["tools"] == TOOLS


def test_samples_require_what_all_did_and_allow_the_rest(tmp_path):
    both = [{**call(name), "batch": 1} for name in ("read", "search")]
    source = write(
        tmp_path / "runs.jsonl",
        run("t#1", *both, prompt="Go"),
        run("t#2", call("read"), prompt="Go"),
        run("t#3", call("explode"), prompt="Go", status="error"),
    )

    [case] = cases(source)

    assert (case["required_actions"], case["allowed_actions"]) == (["read"], ["search"])


def test_tools_are_guessed_unless_given(tmp_path):
    source = write(tmp_path / "runs.jsonl", run("t", call("pay", sum=5, to="ann"), prompt="Go"))
    given = tmp_path / "tools.json"
    given.write_text(json.dumps([tool("pay", sum="integer")]))

    [guess] = cases(source)[0]["tools"]

    properties = guess["function"]["parameters"]["properties"]
    assert properties == {"sum": {"type": "number"}, "to": {"type": "string"}}
    assert cases(source, "--tools", given)[0]["tools"] == [tool("pay", sum="integer")]


def test_invisible_characters_are_printed_as_escapes(tmp_path):
    text = "Größe \x9b2J \u202e \x7f \U000e0041 of 注文"
    log = tmp_path / "log.json"
    log.write_text(json.dumps([user(text), {"role": "assistant", "content": "Done"}]))
    printed = tuireview("cases", log).stdout
    assert r"Größe \u009b2J \u202e \u007f \udb40\udc41 of 注文" in printed
    assert json.loads(printed)["messages"] == [user(text)]


def test_credentials_are_masked(tmp_path):
    login = {**call("login", password="hunter"), "result": {"api_key": "opaque"}}
    source = write(tmp_path / "runs.jsonl", run("t", login, prompt="Go", reply="In"))

    text = json.dumps(cases(source)[1])

    assert text.count("[masked]") == 2
    assert "hunter" not in text


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "found no conversation"), ('{"type": "run_start"}\n{"ty', "stops in the middle")],
)
def test_bad_input(tmp_path, content, message):
    (tmp_path / "runs.jsonl").write_text(content or json.dumps(call("no_prompt")))

    done = tuireview("cases", tmp_path)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@needs_traces
def test_each_turn_of_real_conversations_becomes_a_case():
    source = TRACES / "tau-bench-airline" / "gpt-4o" / "trial-0.json"
    turns = [
        (
            result["task_id"],
            index,
            sorted({c["function"]["name"] for c in m.get("tool_calls") or ()}),
        )
        for result in json.loads(source.read_text())
        for index, m in enumerate(result["traj"])
        if m["role"] == "assistant"
    ]

    made = cases(source)

    assert turns == [
        (int(case["case_id"].split("/")[0]), len(case["messages"]), case["required_actions"])
        for case in made
    ]

"""The proxy, with the real SDKs as its clients."""

import gzip
import http.client
import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest
import zstandard

from tests.capture import provider as says
from tests.capture.provider import PATIENCE, Reply, as_json, as_stream, refusal, serving, sse, turn
from tests.capture.proxying import (
    AGENTS,
    KEY,
    SYSTEM,
    TOOLS,
    recording_process,
    run_agent,
    run_tool,
    wait_until,
)
from tests.support import FAULTS, needs_faults
from tuireview.formats.loader import ReadOptions, load

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
LOOKUP = ("lookup_order", {"id": "A-1 \u2028 é"})
REFUND = ("issue_refund", {"amount": 42.5})


@pytest.fixture(scope="module")
def upstream():
    with serving() as provider:
        yield provider


@pytest.fixture(scope="module")
def proxy(upstream, tmp_path_factory):
    """Its runs stay open, so a test reads what was written as it happened."""
    out = tmp_path_factory.mktemp("proxy") / "runs.jsonl"
    with recording_process(out, upstream.origin, "--idle", "3600", "--run", "unnamed") as running:
        yield running


@pytest.fixture
def name(request, upstream):
    upstream.received.clear()
    return request.node.name


def send(proxy, name, path="/v1/chat/completions", body=None, method="POST", **headers):
    connection = http.client.HTTPConnection(proxy.origin.removeprefix("http://"), timeout=PATIENCE)
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    data = json.dumps(HELLO).encode() if body is None else body
    connection.request(method, path, data, {"x-tuireview-run": name, **headers})
    return connection.getresponse()


def errors(proxy, name):
    return [event.get("error") for event in proxy.events(name, "llm_call")]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", AGENTS)
def test_records_a_whole_conversation(proxy, upstream, name, api, stream):
    second = ("lookup_order", {"id": "B-2"})
    turns = [((LOOKUP, second), "Looking."), ((REFUND,), None), ((), "Refunded ✓")]

    def respond(request):
        calls, text = turns.pop(0)
        return turn(request, *calls, text=text)

    upstream.respond = respond

    assert run_agent(proxy, api, name, stream=stream) == "Refunded ✓"

    [run] = proxy.runs(name)
    expected = [(tool, args, run_tool(tool, args)) for tool, args in (LOOKUP, second, REFUND)]
    assert [(call.tool, call.args, call.result) for call in run.calls] == expected
    assert [call.batch for call in run.calls] == [1, 1, None]
    assert (run.prompt, run.reply, run.model, run.ended) == (
        "Refund A-1.",
        "Refunded ✓",
        "m",
        False,
    )
    assert (run.usage.input_tokens, run.usage.output_tokens) == (90, 15)
    assert run.usage.latency_ms > 0
    assert run.schemas == {t["function"]["name"]: t["function"]["parameters"] for t in TOOLS}
    first, *later = proxy.events(name, "llm_call")
    assert first["tools"] == TOOLS
    assert first["messages"] == [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": "Refund A-1."},
    ]
    assert not any("tools" in event or "messages" in event for event in later)
    assert [(each.role, each.content, each.before_call) for each in run.messages] == [
        ("system", SYSTEM, 0),
        ("user", "Refund A-1.", 0),
        ("assistant", "Looking.", 0),
        ("assistant", "Refunded ✓", 3),
    ]


def test_relays_bytes_unchanged_in_both_directions(proxy, upstream, name):
    content = b": hello\r\n\r\n" + b"".join(map(sse, says.completion_events(LOOKUP)))
    headers = {"content-type": "text/event-stream", "x-request-id": "r1", "set-cookie": "a=b"}
    upstream.script(Reply([content], headers=headers))
    body = b'{"model":  "m",\n"stream": true, "messages": []}'
    path = "/v1/chat/completions?api-version=a%2Fb"

    for _ in range(2):
        response = send(
            proxy, name, path, body, authorization="Bearer k", connection="x-a", x_a="1"
        )
        assert response.read() == content

    request = upstream.received[-1]
    assert (request.path, request.data, response.getheader("x-request-id")) == (path, body, "r1")
    assert {key.lower(): value for key, value in request.headers.items()} == {
        "host": upstream.origin.removeprefix("http://"),
        "authorization": "Bearer k",
        "accept-encoding": "identity",
        "content-length": str(len(body)),
    }


def test_a_chunk_reaches_the_agent_before_the_next_is_sent(proxy, upstream, name):
    arrived = threading.Event()

    def chunks():
        yield sse(says.chunk(content="One"))
        assert arrived.wait(PATIENCE)
        yield sse(says.chunk("stop", content=" two"))

    upstream.script(as_stream(chunks()))
    for _ in proxy.openai(name).chat.completions.create(**HELLO, stream=True):
        arrived.set()

    assert proxy.runs(name)[0].reply == "One two"


def test_calls_are_written_before_the_agent_sees_the_end(proxy, upstream, name):
    seen = threading.Event()

    def chunks():
        yield from map(sse, says.completion_events(REFUND))
        seen.wait(PATIENCE)

    upstream.script(as_stream(chunks()))
    response = send(proxy, name)
    while b"[DONE]" not in response.readline():
        pass

    assert [call.tool for call in proxy.runs(name)[0].calls] == ["issue_refund"]
    seen.set()


def test_reads_that_split_lines_and_characters(proxy, upstream, name):
    content = b"".join(map(sse, says.completion_events(LOOKUP)))
    upstream.script(as_stream(bytes([byte]) for byte in content))

    assert send(proxy, name).read() == content
    assert proxy.runs(name)[0].calls[0].args == LOOKUP[1]


def test_a_stream_without_its_content_type(proxy, upstream, name):
    upstream.script(Reply(map(sse, says.response_events(REFUND))))

    send(proxy, name, "/v1/responses").read()

    assert proxy.runs(name)[0].calls[0].args == REFUND[1]


def test_fifty_streams_at_once_are_recorded_whole(proxy, upstream, name):
    all_open = threading.Barrier(50)

    def chunks(request):
        call = ("lookup_order", {"id": request.body["messages"][0]["content"]})
        first, *rest = map(sse, says.completion_events(call))
        yield first
        all_open.wait(PATIENCE)
        yield from rest

    def ask(number):
        body = {"model": "m", "messages": [{"role": "user", "content": f"order {number}"}]}
        send(proxy, f"{name}#{number}", body=json.dumps(body).encode()).read()

    upstream.respond = lambda request: as_stream(chunks(request))
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(ask, range(50)))

    recorded = {run.sample: [call.args for call in run.calls] for run in proxy.runs(name)}
    assert recorded == {number: [{"id": f"order {number}"}] for number in range(50)}


def test_a_compressed_response_stays_compressed(proxy, upstream, name):
    packed = gzip.compress(json.dumps(says.completion(REFUND)).encode())
    upstream.script(Reply(packed, headers={"content-encoding": "gzip"}))

    assert send(proxy, name, accept_encoding="br, gzip").read() == packed
    assert upstream.received[0].headers["accept-encoding"] == "gzip"
    assert proxy.runs(name)[0].calls[0].args == REFUND[1]


def test_a_compressed_request_and_a_large_one(proxy, upstream, name):
    prompt = "word " * 500_000
    packed = zlib.compress(json.dumps({"input": prompt, "model": "big"}).encode(), level=0)
    upstream.script(says.response(text="Hi"))

    send(proxy, name, "/v1/responses", packed, content_encoding="deflate").read()

    assert upstream.received[0].data == packed
    assert proxy.runs(name)[0].model == "big"


def test_a_result_follows_a_previous_response_id(proxy, upstream, name):
    upstream.script(says.response(REFUND), says.response(text="Done"))
    create = proxy.openai(name).responses.create
    first = create(model="m", input="Refund it.")
    result = {"type": "function_call_output", "call_id": "c0", "output": "sent"}
    create(model="m", previous_response_id=first.id, input=[result])

    [run] = proxy.runs(name)
    assert (run.prompt, run.calls[0].result, run.reply) == ("Refund it.", "sent", "Done")


def test_results_of_parallel_calls_that_the_agent_sends_pair_by_pair(proxy, upstream, name):
    upstream.script(says.response(LOOKUP, REFUND), says.response(text="Done"))
    create = proxy.openai(name).responses.create
    items = list(HELLO["messages"])
    for call in create(model="m", input=items).output:
        result = {"type": "function_call_output", "call_id": call.call_id, "output": call.name}
        items += call.model_dump(exclude_none=True), result
    create(model="m", input=items)

    assert [call.result for call in proxy.runs(name)[0].calls] == [LOOKUP[0], REFUND[0]]


def test_a_tool_error_is_kept_and_old_calls_are_not(proxy, upstream, name):
    upstream.script(says.message(REFUND), says.message(text="Sorry"))
    create = proxy.anthropic(name).messages.create
    messages = list(HELLO["messages"])
    for call, result in (
        (LOOKUP, {"content": "found"}),
        (REFUND, {"content": "jammed", "is_error": True}),
    ):
        answer = {"type": "tool_result", "tool_use_id": "c0", **result}
        messages.append({"role": "assistant", "content": says.message(call)["content"]})
        messages.append({"role": "user", "content": [answer]})
        create(model="m", max_tokens=9, messages=messages)

    assert [(call.tool, call.error) for call in proxy.runs(name)[0].calls] == [
        (REFUND[0], "jammed")
    ]


@pytest.mark.parametrize(
    "fault",
    [refusal(429), refusal(529), says.HANG_UP, Reply(b'{"choices":', cut=True)],
    ids=["429", "529", "hang-up", "cut body"],
)
def test_an_attempt_that_the_sdk_retries_is_no_step(proxy, upstream, name, fault):
    upstream.script(fault, says.completion(REFUND))

    proxy.openai(name, max_retries=1).chat.completions.create(**HELLO)

    assert len(upstream.received) == 2
    assert errors(proxy, name) == [None]
    [run] = proxy.runs(name)
    assert (len(run.calls), len(run.messages)) == (1, 1)


def test_the_proxy_itself_never_retries(proxy, upstream, name):
    upstream.script(refusal(503, "busy"), says.completion())

    with pytest.raises(openai.InternalServerError, match="busy"):
        proxy.openai(name).chat.completions.create(**HELLO)

    assert len(upstream.received) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(400, "bad tool"), "HTTP 400: bad tool"),
        (as_json([{"error": {"message": "wrapped"}}], 400), "HTTP 400: wrapped"),
        (as_json({"error": {"message": "in a 200"}}), "in a 200"),
        (Reply(b"<html>Sign in</html>"), "no known shape: <html>"),
        (as_json({"choices": [{"message": {"tool_calls": 7}}]}), "could not be read"),
        (as_stream([sse(says.chunk(content="a")), sse({"error": {"message": "late"}})]), "late"),
        (as_stream([sse(says.call_chunk("{", "issue_refund", index=0))]), "stopped short"),
        (as_stream([sse({"choices": 7})]), "could not be read"),
    ],
)
def test_a_failure_is_relayed_and_recorded(proxy, upstream, name, reply, cause):
    upstream.script(reply)

    response = send(proxy, name)

    content = reply.content if isinstance(reply.content, bytes) else b"".join(reply.content)
    assert (response.status, response.read()) == (reply.status, content)
    [error] = errors(proxy, name)
    assert cause in error
    assert proxy.runs(name)[0].calls == ()


def test_an_error_event_from_anthropic(proxy, upstream, name):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    upstream.script(as_stream([sse(next(says.message_events())), sse(overloaded)]))

    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        run_agent(proxy, "anthropic", name, stream=True)

    assert errors(proxy, name) == ["Overloaded"]


def test_a_stream_that_is_cut_is_cut_for_the_agent_too(proxy, upstream, name):
    upstream.script(as_stream([sse(says.chunk(content="Hal"))], cut=True))

    with pytest.raises(http.client.IncompleteRead):
        send(proxy, name).read()

    assert "closed the connection" in errors(proxy, name)[0]


def test_an_agent_that_hangs_up(proxy, upstream, name):
    gone = threading.Event()

    def chunks():
        yield sse(says.chunk(content="Hal"))
        gone.wait(PATIENCE)

    upstream.script(as_stream(chunks()))
    with proxy.openai(name).chat.completions.create(**HELLO, stream=True) as stream:
        next(stream)

    wait_until(lambda: errors(proxy, name))
    gone.set()
    assert "hung up" in errors(proxy, name)[0]


@pytest.mark.parametrize("is_retried", [False, True])
def test_calls_of_a_broken_stream_count_if_the_agent_ran_them(proxy, upstream, name, is_retried):
    without_end = list(says.completion_events(REFUND))[:-3]
    retry = [says.completion(REFUND)] * is_retried
    upstream.script(as_stream(map(sse, without_end)), *retry, says.completion(text="Done"))
    asked = says.completion(REFUND)["choices"][0]["message"]
    history = [*HELLO["messages"], asked, {"role": "tool", "tool_call_id": "c0", "content": "ok"}]

    for body in [HELLO] * (1 + is_retried) + [{"messages": history}] * 2:
        send(proxy, name, body=json.dumps(body).encode()).read()

    [run] = proxy.runs(name)
    assert [(call.tool, call.args, call.result) for call in run.calls] == [(*REFUND, "ok")]


def test_a_failed_side_request_repeats_no_call(proxy, upstream, name):
    done = says.completion(text="Done")
    upstream.script(says.completion(REFUND), done, refusal(400), done)
    asked = says.completion(REFUND)["choices"][0]["message"]
    history = [*HELLO["messages"], asked, {"role": "tool", "tool_call_id": "c0", "content": "ok"}]
    side = [*history[:1], {"role": "user", "content": "Is this safe?"}]

    for messages in (history[:1], history, side, history):
        send(proxy, name, body=json.dumps({"messages": messages}).encode()).read()

    assert [len(run.calls) for run in proxy.runs(name)] == [1]


def test_a_key_is_not_cut_in_two_with_a_long_error(proxy, upstream, name):
    upstream.script(refusal(401, "no " * 161 + KEY + " again"))

    send(proxy, name, authorization=f"Bearer {KEY}").read()

    assert KEY[:10] not in errors(proxy, name)[0]


def test_arguments_that_are_no_json_are_kept(proxy, upstream, name):
    upstream.script(says.completion(("issue_refund", '{"amount": 4'), finish="length"))

    send(proxy, name).read()

    assert proxy.runs(name)[0].calls[0].args == '{"amount": 4'
    assert proxy.events(name, "llm_call")[0]["stop_reason"] == "length"


@pytest.mark.parametrize("body", [b"not json", b'{"messages": 7}', b"[" * 100_000, b""], ids=len)
def test_a_request_that_cannot_be_read_goes_through(proxy, upstream, name, body):
    upstream.script(says.completion(text="Fine"))

    send(proxy, name, body=body).read()

    assert upstream.received[0].data == body
    assert proxy.runs(name)[0].reply == "Fine"


def test_a_zstd_request_is_recorded(proxy, upstream, name):
    packed = zstandard.compress(json.dumps(HELLO).encode())
    upstream.script(says.completion(text="Hi"))

    send(proxy, name, body=packed, content_encoding="zstd").read()

    assert upstream.received[0].data == packed
    assert proxy.runs(name)[0].prompt == "Hello"


def conversation(prompt="Refund A-1.", system=SYSTEM, tools=TOOLS, history=()):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    return {"model": "m", "messages": [*messages, *history], "tools": tools}


FOLLOW_UP = [{"role": "assistant", "content": "Sure?"}, {"role": "user", "content": "Yes."}]


@pytest.mark.parametrize(
    "ending",
    [says.completion(("final_result", {})), says.completion(text="Done")],
    ids=["an output tool", "a reply without calls"],
)
@pytest.mark.parametrize(
    ("second", "runs"),
    [
        (conversation(), 2),
        (conversation(system="It is 12:01 now."), 2),
        (conversation("It is 12:01. Refund A-1."), 2),
        (conversation(history=FOLLOW_UP), 1),
        (conversation("Refund A-1.\nObservation: found"), 1),
        (conversation("Find A-1.", system="You search."), 1),
        (conversation(tools=TOOLS[:1]), 1),
    ],
    ids=["again", "new system", "new task", "history", "scratchpad", "sub-agent", "other tools"],
)
def test_a_new_conversation_starts_a_new_run(proxy, upstream, name, ending, second, runs):
    upstream.script(ending)

    for body in conversation(), second:
        send(proxy, name, body=json.dumps(body).encode()).read()

    assert len(proxy.runs(name)) == runs


@needs_faults
def test_three_runs_that_end_in_an_output_tool_are_three_samples(proxy, upstream, name):
    [merged] = load(FAULTS / "capture" / "three-runs-merged.jsonl", ReadOptions())[0].runs
    calls = [(call.tool, call.args) for call in merged.calls[:5]]
    turns = [calls[:1], calls[1:3], calls[3:4], calls[4:]]
    upstream.script(*(says.completion(*each) for each in turns * 3))

    for _ in range(3):
        run_agent(proxy, "chat", name, merged.prompt, turns=4)

    assert [[(c.tool, c.args) for c in run.calls] for run in proxy.runs(name)] == [calls] * 3


@pytest.mark.parametrize("path", ["/v1/models", "/v1/messages/count_tokens", "//v1/../x%0A"])
def test_other_routes_are_relayed_and_not_recorded(proxy, upstream, name, path):
    upstream.script(Reply(b"\xff\x00", 418))

    response = send(proxy, name, path)

    assert (response.status, response.read()) == (418, b"\xff\x00")
    assert len(upstream.received) == 1
    assert proxy.runs(name) == []


def test_no_credential_is_stored(proxy, upstream, name):
    leak = ("login", {"password": "hunter", "note": f"use {KEY}", "user": "ann"})
    upstream.script(says.completion(leak), refusal(401, f"Incorrect API key: {KEY}"))

    with pytest.raises(openai.AuthenticationError, match=KEY):
        run_agent(proxy, "chat", name, prompt="My key is sk-" + "a1" * 16)

    [run] = proxy.runs(name)
    assert run.calls[0].args == {
        "password": "[masked]#442",
        "note": "use [masked]#509",
        "user": "ann",
    }
    assert errors(proxy, name)[-1] == "HTTP 401: Incorrect API key: [masked]#509"
    assert not any(secret in proxy.out.read_text() for secret in (KEY, "a1a1", "hunter"))


def test_no_credential_of_the_first_requests_history_is_stored(proxy, upstream, name):
    args = {"argv": ["login", "--password", "hunter"], "cookies": {"sid": "f3a9c1d27be04"}}
    use = {"id": "1", "function": {"name": "run", "arguments": json.dumps(args)}}
    result = {"headers": [{"name": "X-Api-Key", "value": "opensesame"}]}
    history = [
        {"role": "assistant", "tool_calls": [use]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]
    upstream.script(says.completion(LOOKUP))
    body = HELLO | {"messages": HELLO["messages"] + history}
    send(proxy, name, body=json.dumps(body).encode()).read()

    [event] = proxy.events(name, "llm_call")
    assert [each["role"] for each in event["messages"]] == ["user", "assistant", "tool"]
    assert [s for s in ("hunter", "f3a9c1", "opensesame") if s in json.dumps(event)] == []


@pytest.mark.parametrize(
    "headers",
    [{"origin": "https://page.test"}, {"sec_fetch_site": "cross-site"}, {"host": "page.test"}],
)
def test_web_pages_are_refused(proxy, upstream, name, headers):
    assert send(proxy, name, **headers).status == 403
    assert (upstream.received, proxy.runs(name)) == ([], [])


def test_nothing_goes_to_another_server(proxy, upstream, name):
    with serving() as other:
        upstream.script(Reply(b"", 307, {"location": f"{other.origin}/v1/chat/completions"}))

        assert send(proxy, name).status == 307
        assert send(proxy, name, f"{other.origin}/v1/chat/completions").status == 403
        assert other.received == []


def test_a_run_is_named_by_either_header_or_else_by_the_flag(proxy, upstream, name):
    upstream.script(says.completion(text="Hi"))

    send(proxy, "", x_whatbroke_run="theirs").read()
    send(proxy, "ours", x_whatbroke_run="theirs").read()
    proxy.openai().chat.completions.create(**HELLO)

    assert [proxy.runs(run)[0].reply for run in ("theirs", "ours", "unnamed")] == ["Hi"] * 3
    assert not any("x-whatbroke-run" in request.headers for request in upstream.received)

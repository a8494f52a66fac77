"""`tuireview record` from start to stop, and on to the review."""

import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.capture import provider as says
from tests.capture.provider import PATIENCE, as_stream, refusal, serving, sse, turn
from tests.capture.proxying import AGENTS, KEY, chat_agent, recording, recording_process, run_agent
from tests.in_process import diff, tuireview
from tests.support import call, run, write
from tuireview.capture.proxy import addresses

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def upstream():
    with serving() as provider:
        yield provider


def refunding(amount):
    def respond(request):
        if b"done" in request.data:
            return turn(request, text="Refunded")
        return turn(request, ("issue_refund", {"amount": amount}))

    return respond


def test_from_recording_through_a_change_to_accept(upstream, tmp_path):
    golden, candidate = tmp_path / "golden", tmp_path / "candidate.jsonl"
    for out, api, amount in (golden, "chat", 42.5), (candidate, "anthropic", 425):
        upstream.respond = refunding(amount)
        with recording(out, upstream.origin, "--run", "refund") as proxy:
            run_agent(proxy, api, None, stream=True)

    def changes():
        report = diff(golden, candidate, "--latency", "1000000")
        return report["status"], report["findings"]

    status, [finding] = changes()
    assert status == 1
    assert (finding["row"], finding["before"], finding["after"]) == ("args-changed", 42.5, 425)
    decided = tuireview("decide", golden, candidate, "accept", finding["id"], "--note", "meant")
    assert decided.returncode == 0, decided.stderr
    assert changes() == (0, [])
    assert '"args":{"amount":425}' in (golden / "refund.jsonl").read_text()


def test_an_idle_run_ends_and_its_name_then_makes_a_new_sample(upstream, tmp_path):
    out = write(tmp_path / "runs.jsonl", run("hello", call("old")))
    out.write_bytes(out.read_bytes().rstrip())
    upstream.script(says.completion(text="One"), says.completion(text="Two"))

    with recording(out, upstream.origin, "--idle", "0.05") as proxy:
        for samples in (2, 3):
            proxy.openai("hello").chat.completions.create(**HELLO)
            proxy.ended("hello", samples)

    assert [sample.reply for sample in proxy.runs("hello")] == [None, "One", "Two"]


def test_an_agent_that_is_run_again_at_once_makes_a_new_sample(upstream, tmp_path):
    upstream.respond, out = refunding(1), tmp_path / "runs.jsonl"
    with recording(out, upstream.origin, "--run", "refund") as proxy:
        for api in AGENTS:
            for prompt in ("Refund A-1.", "Refund A-1.", "Refund A-1.", "And B-2."):
                run_agent(proxy, api, api, prompt)
    shown = json.loads(tuireview("show", out, "--json").stdout)["runs"]
    assert [(each["sample"], len(each["calls"])) for each in shown] == [
        (n, 1) for n in (1, 2, 3, 4)
    ] * 3


def test_unnamed_tasks_are_scenarios_named_by_their_prompts(upstream, tmp_path):
    numbers = [1, 10, *range(2, 10)]
    for side in ("golden", "candidate"):
        with recording(tmp_path / side, upstream.origin) as proxy, proxy.openai() as client:
            for number in numbers * 3:
                is_wrong = (side, number) == ("candidate", 4)
                upstream.respond = refunding(40 if is_wrong else number)
                chat_agent(client, f"Refund order #{number}")
        assert [len(proxy.runs(f"Refund order #{number}")) for number in numbers] == [3] * 10

    report = diff(tmp_path / "golden", tmp_path / "candidate", "--latency", "1000000")
    changes = [(each["scenario"], each["before"], each["after"]) for each in report["findings"]]
    assert (report["status"], changes) == (1, [("Refund order #4", 4, 40)])


def test_unnamed_tasks_that_run_in_parallel_stay_apart(upstream, tmp_path):
    prompts, together = ["1", "2", "3"], threading.Barrier(3, timeout=PATIENCE)

    def respond(request):
        together.wait()
        return refunding(request.body["messages"][1]["content"])(request)

    upstream.respond = respond
    with (
        recording(tmp_path / "runs.jsonl", upstream.origin) as proxy,
        ThreadPoolExecutor(3) as pool,
    ):
        list(pool.map(lambda prompt: run_agent(proxy, "chat", None, prompt), prompts))

    for prompt in prompts:
        [recorded] = proxy.runs(prompt)
        assert [each.args for each in recorded.calls] == [{"amount": prompt}]


def test_an_unnamed_sub_agent_stays_in_its_run_whose_name_holds_no_key(upstream, tmp_path):
    upstream.respond = refunding(1)
    with recording(tmp_path / "runs", upstream.origin) as proxy:
        run_agent(proxy, "chat", None, f"Refund with {KEY}", turns=1)
        run_agent(proxy, "chat", None, "Check the refund", tools=[says.tool("check")])

    [file] = proxy.out.iterdir()
    assert file.read_text().count('tool_call"') == 2
    assert KEY not in file.name + file.read_text() + proxy.log


@pytest.mark.parametrize(
    ("flags", "notice", "replies"),
    [
        ([], "already holds 2 earlier runs", ["Old", "Old", "New", "New"]),
        (["--replace"], "replacing 2 earlier runs", ["New", "New"]),
    ],
)
def test_recording_a_name_again(upstream, tmp_path, flags, notice, replies):
    earlier = run("hello#1", reply="Old"), run("other", reply="Kept"), run("hello#2", reply="Old")
    out = write(tmp_path / "runs.jsonl", *earlier)
    upstream.script(says.completion(text="New"))

    with recording(out, upstream.origin, *flags) as proxy:
        for _ in range(2):
            proxy.openai("hello").chat.completions.create(**HELLO)

    assert proxy.log.count(notice) == 1
    assert [each.reply for each in proxy.runs("hello")] == replies
    assert proxy.runs("other")[0].reply == "Kept"


def test_a_request_in_an_unknown_encoding_is_relayed_with_a_notice(upstream, tmp_path):
    with recording(tmp_path / "runs.jsonl", upstream.origin) as proxy:
        proxy.openai().chat.completions.create(**HELLO, extra_headers={"content-encoding": "br"})

    assert "not recorded: it is compressed with br" in proxy.log


async def test_websockets_are_relayed_and_responses_over_them_are_recorded(tmp_path):
    seen = []

    async def model(request):
        seen.append(request)
        if request.path == "/v1/moved":
            raise web.HTTPTemporaryRedirect("/v1/realtime")
        if request.path == "/v1/old":
            raise web.HTTPUpgradeRequired
        await (socket := web.WebSocketResponse(protocols=["json"])).prepare(request)
        async for frame in socket:
            if frame.type is aiohttp.WSMsgType.BINARY:
                await socket.send_bytes(frame.data)
                await socket.close(code=4001)
                continue
            is_done = "function_call_output" in frame.data
            calls, text = ([], "Done") if is_done else ([("issue_refund", {"amount": 5})], None)
            for event in says.response_events(*calls, text=text):
                await socket.send_json(event)
        return socket

    result = {"type": "function_call_output", "call_id": "c0", "output": "sent"}
    requests = [{"input": "Refund it."}, {"previous_response_id": "resp_1", "input": [result]}]
    async with RawTestServer(model) as server, aiohttp.ClientSession() as agent:
        with recording(tmp_path / "runs.jsonl", str(server.make_url(""))) as proxy:
            url, key = proxy.origin + "/v1/", {"authorization": "Bearer k"}
            async with agent.ws_connect(url + "responses", headers=key) as socket:
                for request in requests:
                    await socket.send_json({"type": "response.create", "model": "m", **request})
                    while (await socket.receive_json())["type"] != "response.completed":
                        pass
            async with agent.ws_connect(url + "realtime", protocols=["json"]) as socket:
                await socket.send_bytes(b"\xff")
                assert (await socket.receive_bytes(), socket.protocol) == (b"\xff", "json")
                assert (await socket.receive()).data == 4001
            for path, status in ("moved", 502), ("old", 426):
                with pytest.raises(aiohttp.WSServerHandshakeError, match=str(status)):
                    await agent.ws_connect(url + path)

    [recorded] = proxy.runs("Refund it.")
    assert (recorded.status, recorded.prompt, recorded.reply) == ("ok", "Refund it.", "Done")
    assert [(each.args, each.result) for each in recorded.calls] == [({"amount": 5}, "sent")]
    assert [request.path[4:] for request in seen] == ["responses", "realtime", "moved", "old"]
    assert seen[0].headers["authorization"] == "Bearer k"
    assert proxy.log.count("a WebSocket is relayed, and not recorded") == 1


def test_a_run_is_not_idle_while_it_waits_for_the_model(upstream, tmp_path):
    release = threading.Event()

    def chunks():
        yield sse(says.chunk(content="Slow"))
        release.wait(PATIENCE)
        yield sse(says.chunk("stop"))

    upstream.script(as_stream(chunks()), says.completion(text="Quick"))
    with recording(tmp_path / "runs.jsonl", upstream.origin, "--idle", "0.05") as proxy:
        slow = proxy.openai("busy").chat.completions.create(**HELLO, stream=True)
        for name in ("busy", "clock"):
            proxy.openai(name).chat.completions.create(**HELLO)
        proxy.ended("clock")
        assert not proxy.runs("busy")[0].ended
        release.set()
        list(slow)

        assert proxy.ended("busy").reply == "Quick\nSlow"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_stopping_ends_every_run_as_it_stands(upstream, tmp_path, how):
    stopped = threading.Event()

    def chunks():
        yield sse(says.chunk(content="Hal"))
        stopped.wait(PATIENCE)

    upstream.script(says.completion(text="Hi"), refusal(500, "broke"), as_stream(chunks()))
    with recording_process(tmp_path / "runs.jsonl", upstream.origin) as proxy:
        proxy.openai("whole").chat.completions.create(**HELLO)
        with pytest.raises(openai.InternalServerError):
            proxy.openai("failed").chat.completions.create(**HELLO)
        with proxy.openai("cut").chat.completions.create(**HELLO, stream=True):
            assert proxy.stop(how) == 0
        stopped.set()

    runs = [proxy.runs(name)[0] for name in ("whole", "failed", "cut")]
    assert [(r.ended, r.status) for r in runs] == [(True, "ok"), (True, "error"), (True, "error")]
    assert proxy.events("failed", "llm_call")[0]["error"] == runs[1].error == "HTTP 500: broke"


def test_an_upstream_that_is_down_gives_502(tmp_path):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        target = f"http://127.0.0.1:{unserved.getsockname()[1]}"
        with (
            recording(tmp_path / "runs.jsonl", target) as proxy,
            pytest.raises(openai.APIStatusError) as raised,
        ):
            proxy.openai().chat.completions.create(**HELLO)

    assert raised.value.status_code == 502
    assert f"no response from {target}" in proxy.runs("Hello")[0].error


def test_names_and_replies_stay_text(upstream, tmp_path):
    upstream.script(says.completion(text="<tool_call>{}"), refusal(400, "\x1b[2J"))
    out = tmp_path / "deep" / "runs"

    with recording(out, upstream.origin) as proxy:
        proxy.openai("../up#1").chat.completions.create(**HELLO)
        with pytest.raises(openai.BadRequestError):
            proxy.openai("../up#2").chat.completions.create(**HELLO)

    assert [path.parent for path in tmp_path.rglob("*.jsonl")] == [out]
    assert [sample.sample for sample in proxy.runs("../up")] == [1, 2]
    assert "wrote a call as text" in proxy.log
    assert "\\x1b[2J" in proxy.log


def test_a_file_that_cannot_be_written_does_not_stop_the_agent(upstream, tmp_path):
    (tmp_path / "taken.jsonl").write_text("My notes\n")
    upstream.script(says.completion(text="Hi"))

    with recording(tmp_path, upstream.origin) as proxy:
        answer = proxy.openai("taken").chat.completions.create(**HELLO)
        assert proxy.stop() == 2

    assert answer.choices[0].message.content == "Hi"
    assert "taken: not recorded" in proxy.log
    assert (tmp_path / "taken.jsonl").read_text() == "My notes\n"


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        (["--target", "nonsense"], "", "takes an origin"),
        (["--target", "{origin}/v1/"], "", "Use --target {origin}"),
        (["--target", "http://me:pw@127.0.0.1:{port}"], "", "no credentials"),
        (["--port", "{port}"], "", "own address"),
        (["--port", "{port}", "--target", "http://127.0.0.1:1"], "", "Choose another --port"),
        ([], "[]", "no whole file of events"),
        ([], '{"type": "run_start"}\n{"type": "tool_', "no whole file of events"),
    ],
)
def test_wrong_usage(upstream, tmp_path, flags, content, message):
    out = tmp_path / "runs.jsonl"
    out.write_text(content)
    known = {"origin": upstream.origin, "port": upstream.server_port}
    flags = [flag.format(**known) for flag in flags]

    done = tuireview("record", "--out", out, "--port", 0, "--target", upstream.origin, *flags)

    assert done.returncode == 2
    assert message.format(**known) in done.stderr
    assert out.read_text() == content


@pytest.mark.parametrize(
    ("path", "headers", "origin"),
    [
        ("/v1/messages", {}, addresses.ANTHROPIC),
        ("/v1/models", {"anthropic-version": "2023-06-01"}, addresses.ANTHROPIC),
        ("/v1/models", {}, addresses.OPENAI),
    ],
)
def test_without_a_target_a_key_goes_to_its_own_provider(path, headers, origin):
    assert addresses.provider(path, headers) == origin


def test_a_run_whose_last_answer_was_cut_off_has_failed(upstream, tmp_path):
    upstream.script(says.completion(text="I will now", finish="length"))
    with recording(tmp_path / "runs.jsonl", upstream.origin) as proxy:
        proxy.openai("cut").chat.completions.create(**HELLO)
    assert [(each.status, each.error) for each in proxy.runs("cut")] == [("error", "length")]


UNKNOWN_ITEM = {"type": "action", "op": "issue_refund", "body": {"amount": 1}}
RESULT_ITEM = {"type": "function_call_output", "call_id": "c0", "output": "ok"}


@pytest.mark.parametrize(
    ("second", "status"),
    [
        ({"input": [*HELLO["messages"], UNKNOWN_ITEM, RESULT_ITEM]}, "error"),
        ({"input": [RESULT_ITEM], "previous_response_id": "resp_1"}, "error"),
        ({"input": HELLO["messages"]}, "ok"),
    ],
)
def test_a_run_that_lacks_a_call_has_failed(upstream, tmp_path, second, status):
    upstream.script(says.response() | {"output": [UNKNOWN_ITEM]}, says.response(text="Done"))
    with recording(tmp_path / "runs.jsonl", upstream.origin) as proxy:
        for request in ({"input": HELLO["messages"]}, second):
            proxy.openai("a").responses.with_raw_response.create(model="m", **request)
    assert [(each.status, each.reply) for each in proxy.runs("a")] == [(status, "Done")]

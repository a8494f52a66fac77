"""`tuireview swap` with an agent that knows nothing of it, and a scripted model on loopback."""

import gzip
import json
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.capture.provider import serving, turn
from tests.in_process import cli
from tuireview.capture.proxy.output import Output
from tuireview.capture.proxy.reroute import Reroute
from tuireview.capture.proxy.runs import OpenRuns
from tuireview.capture.proxy.server import listening

AGENT = """
import json, os, sys, urllib.request

def ask(model, text):
    body = {"model": model, "messages": [{"role": "user", "content": text}]}
    url = os.environ[sys.argv[1]] + sys.argv[2]
    urllib.request.urlopen(url, json.dumps(body).encode()).read()

ask("old", sys.argv[3])
ask("helper", sys.argv[3])
"""
OPENAI = "OPENAI_BASE_URL", "/chat/completions"


def respond(request):
    if (model := request.body["model"]) == "helper":
        return turn(request, text="A title")
    return turn(request, ("issue_refund", {"amount": 425 if model == "new" else 42.5}))


@pytest.fixture
def provider(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tasks.txt").write_text("Refund A-1\n")
    Path("agent.py").write_text(AGENT)
    with serving() as provider:
        provider.respond = respond
        yield provider


def swap(provider, *flags, api=OPENAI):
    agent = sys.executable, "agent.py", *api, "{task}"
    return cli("swap", "tasks.txt", "--json", "--target", provider.origin, *flags, "--", *agent)


@pytest.mark.parametrize("api", [OPENAI, ("ANTHROPIC_BASE_URL", "/v1/messages")])
def test_requests_for_the_old_model_go_to_the_new_one(provider, api):
    done = swap(provider, "--from", "old", "--to", "new", "--jobs", 3, api=api)
    (finding,) = [each for each in done.json["findings"] if each["severity"] == "breaking"]
    assert (done.status, "42.5 → 425" in finding["message"]) == (1, True)
    models = sorted(request.body["model"] for request in provider.received)
    assert models == ["helper"] * 6 + ["new"] * 3 + ["old"] * 3


def test_goldens_tell_which_model_is_the_old_one(provider):
    assert swap(provider, "--from", "old", "--to", "same").status == 0
    cli("pin", "swap-runs/old", "--to", "golden")
    assert swap(provider, "--golden", "golden", "--to", "new").status == 1


def test_a_helper_that_is_asked_first_is_not_taken_for_the_old_model(provider):
    Path("agent.py").write_text(AGENT.replace('ask("old"', 'ask("helper", "Title?")\nask("old"'))
    swap(provider, "--from", "old", "--to", "same")
    cli("pin", "swap-runs/old", "--to", "golden")
    provider.received.clear()
    assert swap(provider, "--golden", "golden", "--to", "new").status == 1
    assert {request.body["model"] for request in provider.received} == {"helper", "new"}


@pytest.mark.parametrize("snapshot", ["old-2025-04-14", "old-20250414"])
def test_a_dated_snapshot_stands_for_the_name_that_the_agent_asks_for(provider, snapshot):
    assert swap(provider, "--from", snapshot, "--to", "new").status == 1


def test_a_helper_on_the_new_model_is_no_trial_of_it(provider):
    swap(provider, "--from", "old", "--to", "same")
    cli("pin", "swap-runs/old", "--to", "golden")
    done = swap(provider, "--golden", "golden", "--from", "typo", "--to", "helper")
    assert (done.status, "replaced nothing" in done.err) == (2, True)


def test_runs_in_which_another_model_was_replaced_are_not_reused(provider):
    swap(provider, "--from", "helper", "--to", "new")
    done = swap(provider, "--from", "old", "--to", "new")
    assert (done.status, "reused" in done.err) == (1, False)


def test_an_agent_that_asks_for_neither_model_does_not_pass(provider):
    done = swap(provider, "--from", "older", "--to", "new")
    assert (done.status, "asks for helper, old" in done.err) == (2, True)


def test_an_agent_that_passes_the_proxy_by_does_not_pass(provider):
    flags = "--from", "old", "--to", "new", "--target", provider.origin
    done = cli("swap", "tasks.txt", *flags, "--", "true")
    assert (done.status, "sent no request" in done.err) == (2, True)


def test_a_base_url_of_the_users_own_is_not_replaced_unasked(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.origin}/v1")
    done = cli("swap", "tasks.txt", "--from", "old", "--to", "new", "--", "true")
    assert (done.status, "Give it as --target" in done.err) == (2, True)


def proxy(origin):
    runs = OpenRuns(Output(Path("run.jsonl"), False, print), None, print)
    return listening(runs, 0, origin, "run", Reroute(["old"], "new"))


async def test_a_compressed_request_is_rerouted(provider):
    body, headers = json.dumps({"model": "old", "messages": []}), {"content-encoding": "gzip"}
    async with proxy(provider.origin) as address, aiohttp.ClientSession() as client:
        url = f"{address}/v1/chat/completions"
        await (await client.post(url, data=gzip.compress(body.encode()), headers=headers)).read()
    (request,) = provider.received
    assert (request.body["model"], request.headers["content-encoding"]) == ("new", None)


async def test_a_request_over_a_websocket_is_rerouted(provider):
    async def echo(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for frame in socket:
            await socket.send_str(frame.data)
        return socket

    app = web.Application()
    app.router.add_get("/v1/responses", echo)
    async with (
        TestServer(app, host="127.0.0.1") as upstream,
        proxy(f"http://127.0.0.1:{upstream.port}") as address,
        aiohttp.ClientSession() as client,
        client.ws_connect(f"{address}/v1/responses") as socket,
    ):
        await socket.send_json({"type": "response.create", "model": "old", "input": []})
        assert (await socket.receive_json())["model"] == "new"

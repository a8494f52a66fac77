"""What the proxy costs, and whether it keeps up. Run: python -m tests.benchmarks.proxy

Each figure is taken directly and through the proxy, in turn and in the same run.
"""

import http.client
import json
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from tests.capture.provider import PATIENCE, as_stream, call_chunk, chunk, serving, sse
from tests.capture.proxying import TOOLS, recording_process

REQUESTS = 300
STREAMS = 50
CHUNKS = 200
CHUNK_GAP = 0.01
ROUNDS = 3
PROVIDER_SECONDS = 0.02


def connect(origin):
    return http.client.HTTPConnection(origin.removeprefix("http://"), timeout=PATIENCE)


def request_body(prompt, turns=0):
    """Return a request after this many calls, each with a result of 2 kB."""
    messages = [{"role": "user", "content": prompt}]
    for number in range(turns):
        function = {"name": "lookup_order", "arguments": json.dumps({"id": str(number)})}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": str(number), "function": function}]},
            {"role": "tool", "tool_call_id": str(number), "content": "line of text\n" * 150},
        ]
    return json.dumps({"model": "m", "stream": True, "tools": TOOLS, "messages": messages}).encode()


def fetch(connection, run, body):
    """Return the milliseconds to the body's first byte and to its last, and the body."""
    start = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"x-tuireview-run": run})
    response = connection.getresponse()
    content = response.read(1)
    first = time.perf_counter()
    content += response.read()
    return (first - start) * 1000, (time.perf_counter() - start) * 1000, content


def call_stream(value, chunks=1, gap=0.0):
    yield sse(call_chunk('{"id": "', "lookup_order", index=0, id="last"))
    for _ in range(chunks):
        time.sleep(gap)
        yield sse(call_chunk(value, index=0))
    yield sse(call_chunk('"}', index=0)) + sse(chunk("tool_calls")) + sse("[DONE]")


def first_byte(upstream, proxy, turns, wait):
    """The upstream waits `wait` seconds before its first chunk, and a tenth of that after it."""

    def respond(_):
        time.sleep(wait)
        return as_stream(call_stream("A", gap=wait / 10))

    upstream.respond = respond
    body = request_body("Go", turns)
    connections = connect(upstream.origin), connect(proxy.origin)
    pairs = [
        [fetch(connection, f"first-byte-{turns}", body)[0] for connection in connections]
        for _ in range(REQUESTS)
    ]
    upstream.received.clear()
    direct, proxied = map(statistics.median, zip(*pairs, strict=True))
    added = statistics.quantiles((after - before for before, after in pairs), n=20)
    print(
        f"first byte, {len(body) / 1000:.1f} kB request, answered after {wait * 1000:.0f} ms: "
        f"{direct:.2f} ms direct, {proxied:.2f} ms proxied ({proxied / direct:.1f}x); "
        f"added {added[9]:.2f} ms at the median, {added[18]:.2f} ms at the 95th percentile"
    )


def all_at_once(upstream, origin, name):
    """Return each stream's time and content. No stream starts until all are open."""
    all_open = threading.Barrier(STREAMS)

    def respond(request):
        all_open.wait(PATIENCE)
        return as_stream(call_stream(request.body["messages"][0]["content"], CHUNKS, CHUNK_GAP))

    def one(number):
        return fetch(connect(origin), f"{name}#{number}", request_body(f"é{number};"))[1:]

    upstream.respond = respond
    with ThreadPoolExecutor(STREAMS) as pool:
        return list(zip(*pool.map(one, range(STREAMS)), strict=True))


def concurrent_streams(upstream, proxy, name):
    direct_times, expected = all_at_once(upstream, upstream.origin, name)
    times, contents = all_at_once(upstream, proxy.origin, name)
    relayed = sum(a == b for a, b in zip(expected, contents, strict=True))
    recorded = sum(
        [call.args for call in run.calls] == [{"id": f"é{run.sample};" * CHUNKS}]
        for run in proxy.runs(name)
    )
    direct, proxied = statistics.median(direct_times), statistics.median(times)
    print(
        f"{STREAMS} streams of {CHUNKS} chunks: {relayed} relayed unchanged, "
        f"{recorded} recorded whole; {direct:.0f} ms direct, "
        f"{proxied:.0f} ms proxied ({proxied / direct:.2f}x)"
    )
    return relayed == recorded == STREAMS


@contextmanager
def proxy_to(upstream):
    """Start a proxy for one measurement. Nothing reads its notices, so they must fit in a pipe."""
    with (
        tempfile.TemporaryDirectory() as folder,
        recording_process(Path(folder), upstream.origin) as proxy,
    ):
        yield proxy


def main():
    with serving() as upstream:
        for wait, turns in product((0, PROVIDER_SECONDS), (0, 100)):
            with proxy_to(upstream) as proxy:
                first_byte(upstream, proxy, turns, wait)
        with proxy_to(upstream) as proxy:
            whole = [concurrent_streams(upstream, proxy, f"round-{n}") for n in range(ROUNDS)]
    return 0 if all(whole) else 1


if __name__ == "__main__":
    sys.exit(main())

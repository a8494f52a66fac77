"""A scripted model server on loopback, and what its three APIs would send."""

import json
import threading
from collections.abc import Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 60
"""Seconds that a test waits for what must happen. Only a failing test takes this long."""


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    data: bytes

    @property
    def body(self):
        return json.loads(self.data)


@dataclass
class Reply:
    """Bytes go with a length, and an iterable in chunks. With `cut`, the line goes dead early."""

    content: bytes | Iterable[bytes]
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False


HANG_UP = Reply(b"", status=0)


def as_json(body, status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(json.dumps(body).encode(), status, {"content-type": "application/json", **headers})


def refusal(status, message="no", **fields):
    return as_json({"error": {"message": message, **fields}}, status, retry_after_ms="1")


def as_stream(chunks, cut=False):
    return Reply(chunks, headers={"content-type": "text/event-stream"}, cut=cut)


def sse(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.command, self.path, self.headers, data)
        self.server.received.append(request)
        reply = self.server.respond(request)
        reply = reply if isinstance(reply, Reply) else as_json(reply)
        self.close_connection = reply.cut or reply is HANG_UP
        if reply is not HANG_UP:
            with suppress(ConnectionError):
                self._send(reply)

    do_GET = do_POST

    def _send(self, reply):
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if isinstance(reply.content, bytes):
            self.send_header("content-length", len(reply.content) + reply.cut)
            self.end_headers()
            self.wfile.write(reply.content)
            return
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in reply.content:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if not reply.cut:
            self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Answers with `respond(request)`: a `Reply`, or else a JSON body."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.script(completion())

    def script(self, *replies):
        """Answer with these in turn, and with the last one from then on."""
        waiting = list(replies)
        self.respond = lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


@contextmanager
def serving():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()


def tool(name, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    function = {"name": name, "description": f"Does {name}.", "parameters": parameters}
    return {"type": "function", "function": function}


def _text(args):
    return args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


# In what follows a call is `(tool, arguments)`, and ids start again in each turn.


def completion(*calls, text=None, tokens=(30, 5), finish=None):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {
                "id": f"c{n}",
                "type": "function",
                "function": {"name": name, "arguments": _text(args)},
            }
            for n, (name, args) in enumerate(calls)
        ]
    finish = finish or ("tool_calls" if calls else "stop")
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "model": "m-2026",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
    }
    if tokens:
        body["usage"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return body


def chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"object": "chat.completion.chunk", "model": "m-2026", "choices": [choice]}


def call_chunk(arguments, name=None, **fields):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    return chunk(tool_calls=[{**fields, "function": function}])


def completion_events(*calls, text=None):
    """The calls' fragments interleave, and usage follows the finish reason."""
    yield chunk(role="assistant")
    for part in _halves(text) if text else ():
        yield chunk(content=part)
    for n, (name, _) in enumerate(calls):
        yield call_chunk("", name, index=n, id=f"c{n}", type="function")
    for half in (0, 1):
        for n, (_, args) in enumerate(calls):
            yield call_chunk(_halves(_text(args))[half], index=n)
    yield chunk("tool_calls" if calls else "stop")
    yield {**chunk(), "choices": [], "usage": completion()["usage"]}
    yield "[DONE]"


def response(*calls, text=None):
    output = [
        {"type": "function_call", "call_id": f"c{n}", "name": name, "arguments": _text(args)}
        for n, (name, args) in enumerate(calls)
    ]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.insert(0, {"type": "message", "role": "assistant", "content": content})
    return {
        "id": "resp_1",
        "object": "response",
        "model": "m-2026",
        "status": "completed",
        "output": output,
        "usage": {"input_tokens": 30, "output_tokens": 5},
    }


def response_events(*calls, text=None):
    whole = response(*calls, text=text)
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}}
    for index, item in enumerate(whole["output"]):
        for stage in ("added", "done"):
            yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}


def message(*calls, text=None):
    content = [{"type": "text", "text": text}] if text else []
    content += (
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": args}
        for n, (name, args) in enumerate(calls)
    )
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m-2026",
        "content": content,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 5},
    }


def message_events(*calls, text=None):
    whole = message(*calls, text=text)
    opening = {"content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
    yield {"type": "message_start", "message": whole | opening}
    yield {"type": "ping"}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": part} for part in _halves(block["text"])]
        else:
            empty, parts = {"input": {}}, _halves(_text(block["input"] or ""))
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": whole["stop_reason"]}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def turn(request, *calls, text=None):
    """Answer in whichever API, and whichever way, the request asks for."""
    whole, events = {
        "completions": (completion, completion_events),
        "responses": (response, response_events),
        "messages": (message, message_events),
    }[request.path.partition("?")[0].rpartition("/")[2]]
    if request.body.get("stream"):
        return as_stream(map(sse, events(*calls, text=text)))
    return as_json(whole(*calls, text=text))

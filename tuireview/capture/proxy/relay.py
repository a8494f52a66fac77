"""Passes each request on to the provider, and its response back as the bytes arrive."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

import aiohttp
from aiohttp import web
from yarl import URL

from tuireview.capture.api_errors import decode
from tuireview.capture.proxy import addresses
from tuireview.capture.proxy.reroute import Reroute
from tuireview.capture.proxy.responses import ModelResult, ResponseObserver, stream_for
from tuireview.capture.proxy.runs import ModelRequest, OpenRuns
from tuireview.formats.json_fields import dig
from tuireview.formats.messages.streams import ResponsesStream, Stream

_RUN_HEADERS = ("x-tuireview-run", "x-whatbroke-run")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_KEY_PARAMETERS = ("key", "api_key", "api-key")
_HOP_BY_HOP = (
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
    "te", "trailer", "transfer-encoding", "upgrade",
)  # fmt: skip
_SET_ANEW = ("host", "content-length", "accept-encoding", "expect")
_HANDSHAKE = tuple(f"sec-websocket-{part}" for part in ("key", "version", "protocol", "extensions"))
_CUT_BY_AGENT = "the agent hung up, or the proxy stopped, before the response was whole"
_CUT_BY_UPSTREAM = "the upstream closed the connection before the response was whole"

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


def upstream_session(*trace_configs: aiohttp.TraceConfig) -> aiohttp.ClientSession:
    """Return a client that adds no header, keeps no cookie, and waits as long as the agent does."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("accept", "content-type", "user-agent"),
        auto_decompress=False,
        trace_configs=list(trace_configs),
    )


class Relay:
    """Handles every request to the proxy, and has those to a model recorded."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        runs: OpenRuns,
        target: str | None,
        default_run: str | None,
        reroute: Reroute | None = None,
    ) -> None:
        self._session = session
        self._runs = runs
        self._target = target
        self._default_run = default_run
        self._reroute = reroute

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if refusal := addresses.refusal(request.raw_path, request.headers):
            return _own_error(403, refusal)
        origin = self._target or addresses.provider(request.path, request.headers)
        if request.headers.get("upgrade", "").lower() == "websocket":
            return await self._relay_websocket(request, origin)
        body, headers = await request.content.read(), request.headers.copy()
        if self._reroute and (rerouted := self._reroute.body(body, headers)):
            body = rerouted
            headers.popall("content-encoding", None)
        if request.method == "POST" and (stream := stream_for(request.path)):
            observer = self._observe(request, stream, body, headers)
        else:
            observer = _closed_observer()
        try:
            return await self._forward(request, origin, body, headers, observer)
        except (asyncio.CancelledError, ConnectionError):
            observer.close(_CUT_BY_AGENT)
            raise
        finally:
            observer.close()

    def _run_name(self, request: web.Request) -> str | None:
        return next(filter(None, map(request.headers.get, _RUN_HEADERS)), self._default_run)

    def _observe(
        self, request: web.Request, stream: Stream, body: bytes, headers: Mapping[str, str]
    ) -> ResponseObserver:
        """Have a request recorded once it is on its way, while the provider works on it."""
        start = time.perf_counter()

        @cache
        def record() -> Callable[[ModelResult], None]:
            sent = ModelRequest.read(body, headers)
            return self._runs.record(self._run_name(request), sent, _api_keys(request), start)

        # aiohttp sends the body in the loop's next turn, so this waits for the turn after that.
        loop = asyncio.get_running_loop()
        loop.call_soon(loop.call_soon, record)
        return ResponseObserver(stream, lambda result: record()(result))

    async def _forward(
        self,
        request: web.Request,
        origin: str,
        body: bytes,
        headers: Mapping[str, str],
        observer: ResponseObserver,
    ) -> web.StreamResponse:
        # The recorded copy has to be decompressed, and only gzip needs no extra package.
        encoding = "gzip" if "gzip" in request.headers.get("accept-encoding", "") else "identity"
        passed_on = _end_to_end(headers, *_RUN_HEADERS, *_SET_ANEW)
        try:
            upstream = await self._session.request(
                request.method,
                URL(origin + request.raw_path, encoded=True),
                headers=[*passed_on, ("Accept-Encoding", encoding)],
                data=body or None,
                allow_redirects=False,
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            observer.close(failure := _no_response(origin, error))
            return _own_error(502, failure)
        async with upstream:
            return await _pass_back(upstream, request, observer)

    async def _relay_websocket(self, request: web.Request, origin: str) -> web.StreamResponse:
        offered = request.headers.get("sec-websocket-protocol", "").replace(",", " ").split()
        async with upstream_session(_without_redirects()) as session:
            try:
                upstream = await session.ws_connect(
                    URL(origin + request.raw_path, encoded=True),
                    headers=_end_to_end(request.headers, *_RUN_HEADERS, *_SET_ANEW, *_HANDSHAKE),
                    protocols=offered,
                    max_msg_size=0,
                )
            except aiohttp.WSServerHandshakeError as error:
                # The status tells the agent whether to fall back to HTTP.
                status = error.status if error.status >= 400 else 502
                return _own_error(status, f"{origin} refused the WebSocket: HTTP {error.status}")
            except (aiohttp.ClientError, TimeoutError) as error:
                return _own_error(502, _no_response(origin, error))
            protocols = [upstream.protocol] if upstream.protocol else []
            agent = web.WebSocketResponse(protocols=protocols, max_msg_size=0)
            await agent.prepare(request)
            await self._exchange_frames(request, agent, upstream)
            return agent

    async def _exchange_frames(
        self, request: web.Request, agent: _Socket, upstream: _Socket
    ) -> None:
        """Relay frames both ways. Those of the Responses API are its usual request and events."""
        is_recorded = isinstance(stream_for(request.path), ResponsesStream)
        if not is_recorded:
            self._runs.notify("a WebSocket is relayed, and not recorded")
        observer = _closed_observer()

        def on_request(data: bytes) -> bytes:
            nonlocal observer
            if self._reroute:
                data = self._reroute.body(data, {}) or data
            body = decode(data) if is_recorded else None
            if dig(body, "type") == "response.create" and dig(body, "generate") is not False:
                observer.close("the agent sent its next request before the response was whole")
                observer = self._observe(request, ResponsesStream(), data, {})
                observer.open(200, {"content-type": "text/event-stream"})
            return data

        def on_event(data: bytes) -> bytes:
            observer.feed(b"data: " + data.replace(b"\n", b" ") + b"\n\n")
            return data

        sending = asyncio.create_task(_pass_frames(agent, upstream, on_request))
        try:
            await _pass_frames(upstream, agent, on_event)
            observer.close(_CUT_BY_AGENT if sending.done() else _CUT_BY_UPSTREAM)
        finally:
            sending.cancel()
            observer.close(_CUT_BY_AGENT)


async def _pass_frames(source: _Socket, sink: _Socket, on_text: Callable[[bytes], bytes]) -> None:
    with suppress(ConnectionError):
        async for frame in source:
            if frame.type is aiohttp.WSMsgType.TEXT:
                await sink.send_str(on_text(frame.data.encode()).decode())
            elif frame.type is aiohttp.WSMsgType.BINARY:
                await sink.send_bytes(frame.data)
    # 1006 says that the line went dead, and may not be sent.
    code = source.close_code or aiohttp.WSCloseCode.OK
    is_dead = code == aiohttp.WSCloseCode.ABNORMAL_CLOSURE
    await sink.close(code=aiohttp.WSCloseCode.INTERNAL_ERROR if is_dead else code)


def _without_redirects() -> aiohttp.TraceConfig:
    """`ws_connect` has no option for this, and a redirect would take the key to another server."""

    async def refuse(*_: object) -> None:
        raise aiohttp.ClientError

    config = aiohttp.TraceConfig()
    config.on_request_redirect.append(refuse)
    return config


def _closed_observer() -> ResponseObserver:
    """Return an observer that records nothing."""
    observer = ResponseObserver(ResponsesStream(), lambda result: None)
    observer.close()
    return observer


def _no_response(origin: str, error: Exception) -> str:
    # Only an OSError's text is sure to leave out the URL, whose query may hold a key.
    cause = error if isinstance(error, OSError) else type(error).__name__
    return f"no response from {origin}: {cause}"


async def _pass_back(
    upstream: aiohttp.ClientResponse, request: web.Request, observer: ResponseObserver
) -> web.StreamResponse:
    observer.open(upstream.status, upstream.headers)
    response = web.StreamResponse(
        status=upstream.status, reason=upstream.reason, headers=_end_to_end(upstream.headers)
    )
    await response.prepare(request)
    while True:
        try:
            chunk = await upstream.content.readany()
        except aiohttp.ClientError:
            observer.close(_CUT_BY_UPSTREAM)
            # Drop the connection too, or the agent would take the part for a whole response.
            if request.transport:
                request.transport.close()
            return response
        observer.feed(chunk, is_last=upstream.content.at_eof())
        if not chunk:
            return response
        await response.write(chunk)


def _api_keys(request: web.Request) -> set[str]:
    """Return a request's credentials, to be masked wherever they turn up again."""
    in_headers = {request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS}
    return in_headers | {request.query.get(name, "") for name in _KEY_PARAMETERS}


def _end_to_end(headers: Mapping[str, str], *others: str) -> list[tuple[str, str]]:
    """Return the headers that a proxy passes on, without `others`."""
    named = (name.strip() for name in headers.get("connection", "").lower().split(","))
    dropped = {*_HOP_BY_HOP, *named, *others}
    return [(name, value) for name, value in headers.items() if name.lower() not in dropped]


def _own_error(status: int, message: str) -> web.Response:
    """Return an error in a shape that both SDKs read."""
    error = {"type": "proxy_error", "message": f"tuireview: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)

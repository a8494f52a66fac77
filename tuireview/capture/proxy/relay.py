"""Passes each request upstream, and its response back as the bytes arrive."""

import asyncio
from collections.abc import Mapping

import aiohttp
from aiohttp import web
from yarl import URL

from tuireview.capture.proxy import upstreams
from tuireview.capture.proxy.recording import Question
from tuireview.capture.proxy.runs import Runs
from tuireview.capture.proxy.streams import stream_for
from tuireview.capture.proxy.tap import RecordingTap, Tap

_RUN_HEADERS = ("x-tuireview-run", "x-whatbroke-run")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_KEY_PARAMETERS = ("key", "api_key", "api-key")
_HOP_BY_HOP = (
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
    "te", "trailer", "transfer-encoding", "upgrade",
)  # fmt: skip
_SET_ANEW = ("host", "content-length", "accept-encoding", "expect")


def upstream_session() -> aiohttp.ClientSession:
    """Return a client that adds nothing, keeps nothing, and waits as long as the agent does."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("accept", "content-type", "user-agent"),
        auto_decompress=False,
    )


class Relay:
    def __init__(
        self, session: aiohttp.ClientSession, runs: Runs, target: str | None, default_run: str
    ) -> None:
        self._session = session
        self._runs = runs
        self._target = target
        self._default_run = default_run

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if refusal := upstreams.refusal(request.raw_path, request.headers):
            return _own_error(403, refusal)
        body = await request.content.read()
        tap = self._tap(request, body)
        try:
            return await self._forward(request, body, tap)
        except (asyncio.CancelledError, ConnectionError):
            tap.close("the agent hung up, or the proxy stopped, before the response was whole")
            raise
        finally:
            tap.close()

    def _tap(self, request: web.Request, body: bytes) -> Tap:
        stream = stream_for(request.path) if request.method == "POST" else None
        if stream is None:
            return Tap()
        headers = request.headers
        name = next(filter(None, map(headers.get, _RUN_HEADERS)), self._default_run)
        question = Question.read(body, headers)
        return RecordingTap(stream, self._runs.ask(name, question, _keys(request)))

    async def _forward(self, request: web.Request, body: bytes, tap: Tap) -> web.StreamResponse:
        origin = self._target or upstreams.provider(request.path, request.headers)
        # The copy that is recorded has to be unpacked, and zlib is always at hand.
        encoding = "gzip" if "gzip" in request.headers.get("accept-encoding", "") else "identity"
        headers = _end_to_end(request.headers, *_RUN_HEADERS, *_SET_ANEW)
        try:
            upstream = await self._session.request(
                request.method,
                URL(origin + request.raw_path, encoded=True),
                headers=[*headers, ("Accept-Encoding", encoding)],
                data=body or None,
                allow_redirects=False,
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            # Only an OSError's text is sure to leave out the URL, whose query may hold a key.
            cause = error if isinstance(error, OSError) else type(error).__name__
            tap.close(failure := f"no response from {origin}: {cause}")
            return _own_error(502, failure)
        async with upstream:
            return await _pass_back(upstream, request, tap)


async def _pass_back(
    upstream: aiohttp.ClientResponse, request: web.Request, tap: Tap
) -> web.StreamResponse:
    tap.open(upstream.status, upstream.headers)
    response = web.StreamResponse(
        status=upstream.status, reason=upstream.reason, headers=_end_to_end(upstream.headers)
    )
    await response.prepare(request)
    while True:
        try:
            chunk = await upstream.content.readany()
        except aiohttp.ClientError:
            tap.close("the upstream closed the connection before the response was whole")
            # A clean end would pass the stump off as a whole response.
            if request.transport:
                request.transport.close()
            return response
        tap.feed(chunk, is_last=upstream.content.at_eof())
        if not chunk:
            return response
        await response.write(chunk)


def _keys(request: web.Request) -> set[str]:
    """Return a request's credentials, to be masked wherever they turn up again."""
    in_headers = {request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS}
    return in_headers | {request.query.get(name, "") for name in _KEY_PARAMETERS}


def _end_to_end(headers: Mapping[str, str], *others: str) -> list[tuple[str, str]]:
    named = (name.strip() for name in headers.get("connection", "").lower().split(","))
    dropped = {*_HOP_BY_HOP, *named, *others}
    return [(name, value) for name, value in headers.items() if name.lower() not in dropped]


def _own_error(status: int, message: str) -> web.Response:
    """Return an error in a shape that both SDKs read."""
    error = {"type": "proxy_error", "message": f"tuireview: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)

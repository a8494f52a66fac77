"""Serves the relay on loopback until a signal says to stop."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tuireview.capture.proxy.relay import Relay, upstream_session
from tuireview.capture.proxy.reroute import Reroute
from tuireview.capture.proxy.runs import OpenRuns
from tuireview.errors import UserError

_HOST = "127.0.0.1"
_GRACE_SECONDS = 1
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


async def serve(
    runs: OpenRuns,
    port: int,
    target: str | None,
    default_run: str | None,
    on_ready: Callable[[str], None],
) -> None:
    stop = _stop_event()
    async with listening(runs, port, target, default_run) as address:
        on_ready(address)
        await stop.wait()


@asynccontextmanager
async def listening(
    runs: OpenRuns,
    port: int,
    target: str | None,
    default_run: str | None,
    reroute: Reroute | None = None,
) -> AsyncIterator[str]:
    """Serve the relay, and give its address. On leaving, every run is ended."""
    logging.getLogger("aiohttp.server").addFilter(_is_worth_logging)
    async with upstream_session() as session:
        app = web.Application()
        relay = Relay(session, runs, target, default_run, reroute)
        app.router.add_route("*", "/{path:(?s:.*)}", relay.handle)
        runner = web.AppRunner(
            app,
            access_log=None,
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=_GRACE_SECONDS,
        )
        await runner.setup()
        try:
            await _listen(runner, port)
            yield f"http://{_HOST}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()
            runs.close()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, _HOST, port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise UserError(f"cannot listen on port {port}: {cause}. Choose another --port") from None


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Hide hang-ups, which the run records, and garbled requests, which may hold a key."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, ConnectionError | HttpProcessingError)


def _stop_event() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop.set)

    for name in _STOP_SIGNALS:
        number = getattr(signal, name, None)
        # Under nohup, a hang-up is meant to be ignored.
        if number and not (name == "SIGHUP" and signal.getsignal(number) is signal.SIG_IGN):
            signal.signal(number, on_signal)
    return stop

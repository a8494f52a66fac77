"""`tuireview record`: a recording proxy."""

from importlib.util import find_spec
from pathlib import Path

import click

from tuireview.cli.stderr import say
from tuireview.errors import MissingExtra


@click.command("record", short_help="Record an unchanged agent through a local proxy.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="A .jsonl file to append to, or a directory for one file a scenario.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4141,
    show_default=True,
    metavar="PORT",
    help="The port on 127.0.0.1. 0 takes a free one.",
)
@click.option("--target", metavar="ORIGIN", help="Forward here, not to OpenAI and Anthropic.")
@click.option(
    "--run",
    metavar="NAME",
    help="The name of runs without an x-tuireview-run header.  [default: their prompt]",
)
@click.option(
    "--idle",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="End a run after this long without a request.",
)
@click.option(
    "--replace", is_flag=True, help="Remove a scenario's earlier runs when it is recorded again."
)
def command(
    out: Path, port: int, target: str | None, run: str | None, idle: float, replace: bool
) -> int:
    """Record an agent's requests to its model. Ctrl-C stops.

    Give the agent the proxy's address in OPENAI_BASE_URL or ANTHROPIC_BASE_URL.
    """
    if not find_spec("aiohttp"):
        raise MissingExtra("The proxy", "proxy")

    import asyncio

    from tuireview.capture.proxy.addresses import check_target
    from tuireview.capture.proxy.output import Output
    from tuireview.capture.proxy.runs import OpenRuns
    from tuireview.capture.proxy.server import serve

    def announce(address: str) -> None:
        say(f"Recording to {out}. Ctrl-C stops. Give your agent one of:")
        say(f"  OPENAI_BASE_URL={address}/v1")
        say(f"  ANTHROPIC_BASE_URL={address}")

    origin = None if target is None else check_target(target, port)
    runs = OpenRuns(Output(out, replace, say), idle, say)
    asyncio.run(serve(runs, port, origin, run, announce))
    return 2 if runs.has_lost_events else 0

"""`tuireview replay`: cases against a model."""

import json
from pathlib import Path

import click

from tuireview.cli.stderr import say
from tuireview.text import plural


@click.command("replay", short_help="Replay cases against a model, and count the breaches.")
@click.argument("cases", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Where the answers go. Those already there are not asked for again.",
)
@click.option(
    "--samples", type=click.IntRange(1, 1000), default=1, metavar="N", help="Answers for each case."
)
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible API.  [env: MODEL_BASE_URL]")
@click.option("--api-key", metavar="KEY", help="Its key, if it needs one.  [env: MODEL_API_KEY]")
@click.option("--model", metavar="NAME", help="The model to ask.  [env: MODEL_NAME]")
@click.option(
    "--budget",
    type=click.IntRange(0),
    default=30_000_000,
    envvar="TOKEN_BUDGET",
    show_envvar=True,
    show_default=True,
    metavar="TOKENS",
    help="Stay within 90% of this.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    default=4,
    show_default=True,
    metavar="N",
    help="Requests at once.",
)
def command(
    cases: Path,
    out: Path,
    samples: int,
    base_url: str | None,
    api_key: str | None,
    model: str | None,
    budget: int,
    jobs: int,
) -> int:
    """Send each case's messages and tools to a model, and print the counters. No tool is run.

    Exits 1 on a forbidden or missed call, and 2 if any case is short of an answer.
    """
    import asyncio

    from tuireview.capture.replay.answers import Answers
    from tuireview.capture.replay.budget import Budget
    from tuireview.capture.replay.client import Client
    from tuireview.capture.replay.counters import Counters
    from tuireview.capture.replay.endpoint import Endpoint
    from tuireview.capture.replay.replayer import Replayer
    from tuireview.capture.replay.sources import read_cases

    endpoint = Endpoint.of(base_url, api_key, model)
    answers = [Answers(case, out, endpoint.model, samples) for case in read_cases(cases)]
    out.mkdir(parents=True, exist_ok=True)
    try:
        asyncio.run(Replayer(answers, Client(endpoint, say), Budget(budget), jobs, say).run())
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from here.")
        raise
    counters = Counters.of([(each.case.contract, each.given) for each in answers])
    click.echo(json.dumps(counters._asdict()))
    if short := sum(bool(each.lacking) for each in answers):
        say(f"{plural(short, 'case')} short of an answer. Replay again to ask for those alone.")
        return 2
    return 1 if counters.forbidden_calls or counters.missed_required else 0

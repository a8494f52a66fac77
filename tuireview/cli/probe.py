"""`tuireview probe`: fixed inputs to a script."""

import json
import os
import signal
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tuireview.cli.stderr import say
from tuireview.errors import InputError
from tuireview.text import clip, plural

if TYPE_CHECKING:
    from tuireview.capture.probes.prober import Probed

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("probe", short_help="Run a script on fixed inputs, and fingerprint the results.")
@click.argument("script", type=_FILE)
@click.argument("fixtures", type=_FILE)
@click.option(
    "--volatile", multiple=True, metavar="KEY", help="A key to remove, at every depth. Repeatable."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the whole results here, so that a review can show what moved.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="For each run.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    default=min(32, (os.cpu_count() or 1) + 4),
    metavar="N",
    help="Probes at once.  [default: the cores plus 4, up to 32]",
)
@click.option("--twice", is_flag=True, help="Run each probe twice, and name the keys that vary.")
@click.option(
    "--suggest",
    type=click.IntRange(1),
    metavar="N",
    help="Run nothing. Send the script and the fixtures to MODEL_NAME, and print N new inputs.",
)
def command(
    script: Path,
    fixtures: Path,
    volatile: tuple[str, ...],
    out: Path | None,
    timeout: float,
    jobs: int,
    twice: bool,
    suggest: int | None,
) -> int:
    """Give each input of FIXTURES, {"name": input}, to SCRIPT's stdin, and print fingerprints.

    A crash or a hang is a result like any other. Exits 1 only if --twice finds one that varies.
    """
    from tuireview.capture.probes import suggesting
    from tuireview.capture.probes.fixtures import read_fixtures
    from tuireview.capture.probes.outputs import Outputs
    from tuireview.capture.probes.prober import Prober
    from tuireview.capture.probes.script import Script

    if suggest and (out or twice):
        raise click.UsageError("--suggest runs no probe, so it takes neither --out nor --twice.")
    inputs = read_fixtures(fixtures)
    if suggest:
        click.echo(json.dumps(suggesting.suggest(script, inputs, suggest), indent=2))
        return 0
    if not inputs:
        raise InputError(fixtures, None, "has no probes. Add some, or ask for some with --suggest")
    prober = Prober(Script(script, timeout), frozenset(volatile), twice)
    outputs = Outputs(out, inputs) if out else None
    for path in outputs.leftovers if outputs else ():
        say(f"{path} is the result of a probe that these fixtures do not have.")
    # The scripts have process groups of their own, so no signal to this one reaches them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    digests: dict[str, str] = {}
    unsteady = 0
    try:
        with closing(prober.run(inputs, jobs)) as finished:
            for each in finished:
                if outputs:
                    outputs.keep(each.name, each.probe)
                digests[each.name] = each.probe.digest
                unsteady += bool(each.varying)
                say(f"[{len(digests)}/{len(inputs)}] {_described(each)}")
    finally:
        if digests:
            click.echo(json.dumps({n: digests[n] for n in inputs if n in digests}, indent=2))
    if unsteady:
        say(f"{plural(unsteady, 'probe')} varied. `--volatile KEY` leaves a key out.")
    return 1 if unsteady else 0


def _described(probed: "Probed") -> str:
    varies = probed.varying and f"varies in {clip(', '.join(probed.varying), 300)}"
    return ": ".join(filter(None, (clip(probed.name, 80), probed.fault, varies or None)))

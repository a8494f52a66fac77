"""`tuireview show`: prints traces as they were read."""

from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.load_traces import complain, config_for, read_all
from tuireview.report import run_list
from tuireview.review.sources.side import reading_notices


@click.command("show")
@click.argument("path", type=options.PATH)
@click.option("--json", is_flag=True, help="Print JSON.")
@click.option("--unmasked", is_flag=True, help="With --json: print credentials as they are.")
@options.format_option
@options.config_option
def command(path: Path, json: bool, unmasked: bool, format: str | None, config: Path | None) -> int:
    """Print what was read: format, scenarios, messages, calls."""
    if unmasked and not json:
        raise click.UsageError("--unmasked goes with --json.")
    files, problems = read_all([path], format, config)
    if json:
        text = run_list.runs_json(files, problems, config_for(path, config), unmasked)
        click.echo(text, nl=False)
    else:
        click.echo(run_list.runs_text(files, reading_notices(files)), nl=False)
    complain(problems)
    return 2 if problems else 0

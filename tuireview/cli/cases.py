"""`tuireview cases`: replay cases from recorded conversations."""

from pathlib import Path

import click

from tuireview.cli.stderr import say
from tuireview.errors import UserError
from tuireview.text import plural, visible_json


@click.command("cases", short_help="Make replay cases from recorded conversations.")
@click.argument(
    "sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SOURCE..."
)
@click.option(
    "--tools",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A JSON list of tool definitions, in place of those recorded.",
)
@click.option(
    "--forbid",
    multiple=True,
    metavar="TOOL",
    help="Forbid this tool wherever the recording did not call it. Repeatable.",
)
def command(sources: tuple[Path, ...], tools: Path | None, forbid: tuple[str, ...]) -> int:
    """Print a case for each turn that a model took. It requires the calls that were made then."""
    from tuireview.capture.case_builder import make_cases, read_tools
    from tuireview.cli.load_traces import complain, read_all
    from tuireview.formats.goldens.events_writer import encode

    traces, problems = read_all(sources, None, None)
    if problems:
        complain(problems)
        return 2
    runs = [run for trace in traces for run in trace.runs]
    scenarios = make_cases(runs, read_tools(tools) if tools else None, forbid, say)
    made = 0
    for cases in scenarios.values():
        for case in cases:
            click.echo(visible_json(encode([case]).decode().rstrip()).encode())
            made += 1
    if not made:
        raise UserError("found no conversation: a case needs a user's message and a model's turn")
    say(f"Made {plural(made, 'case')} from {plural(len(scenarios), 'scenario')}")
    return 0

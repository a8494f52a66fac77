"""`tuireview habits`: how often runs keep each habit, and which rules they break."""

import os
from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.load_traces import complain, config_for, read_all
from tuireview.errors import Problem
from tuireview.model import runs_by_scenario
from tuireview.report import habit_table


@click.command("habits")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
@click.option("--json", is_flag=True, help="Print JSON.")
@options.format_option
@options.config_option
def command(paths: tuple[Path, ...], json: bool, format: str | None, config: Path | None) -> int:
    """Count an agent's habits, and check its rules. It needs no baseline."""
    sides = []
    problems: list[Problem] = []
    for path in paths:
        files, unread = read_all([path], format, config)
        problems += unread
        sides.append((str(path), runs_by_scenario(run for file in files for run in file.runs)))
    table = habit_table.measure(sides, config_for(paths[0], config))
    if json:
        click.echo(habit_table.as_json(table, problems), nl=False)
    else:
        colour = False if "NO_COLOR" in os.environ else None
        click.echo(habit_table.as_text(table), nl=False, color=colour)
    complain(problems)
    return 2 if problems else int(any(column.broken for column in table.columns))

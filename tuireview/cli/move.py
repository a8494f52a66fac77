"""`tuireview move`: takes rejections along after a rename."""

from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.load_traces import config_for
from tuireview.report import decision_list
from tuireview.review.reviewer import Reviewer
from tuireview.review.user_settings import reviewer_name
from tuireview.review.workspace import Workspace


@click.command("move")
@click.argument("baseline", type=options.EXISTING)
@click.argument("old")
@click.argument("new", required=False)
@click.option("--note", default="", metavar="TEXT", help="Why.")
@options.reviewer_option
@options.config_option
def command(
    baseline: Path, old: str, new: str | None, note: str, reviewer: str | None, config: Path | None
) -> int:
    """Move rejections to a scenario or a file that was renamed.

    OLD and NEW are a scenario's names. For a baseline that is one file, OLD alone is its old name.
    """
    workspace = Workspace(baseline, [], config_for(baseline, config))
    workspace.load()
    entry = Reviewer(workspace, reviewer_name(reviewer, workspace.store.home)).move(old, new, note)
    click.echo(decision_list.entries_text([entry], workspace.store), nl=False)
    return 0

"""`tuireview review`: opens the review screen."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tuireview import collector
from tuireview.cli import options
from tuireview.errors import UserError
from tuireview.review.opening import nothing_pending, open_workspace

if TYPE_CHECKING:
    from tuireview.review.workspace import Workspace

theme_option = click.option("--theme", metavar="NAME", help="Use this theme, for this review only.")


@click.command("review")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[BASELINE [CANDIDATE]...]")
@options.reviewer_option
@theme_option
@options.comparing_options
def command(paths: tuple[Path, ...], reviewer: str | None, theme: str | None, **flags: Any) -> int:
    """Open the review. This is the default command.

    Without a candidate, it shows what pytest left pending. Without paths, those of the
    configuration.
    """
    if paths and not paths[0].exists() and ":" not in str(paths[0]):
        _suggest_command(str(paths[0]))
    if sys.stdout.isatty():
        collector.stop()  # Until the traces are loaded, since start-up creates almost no garbage.
    workspace = open_workspace(paths, live=True, **flags)
    if nothing_pending(workspace) and not _needs_attention(workspace):
        click.echo("nothing pending")
        return 0
    return review(workspace, reviewer, theme)


def _needs_attention(workspace: "Workspace") -> bool:
    """Whether a golden has a merge conflict, or a rejection has lost its golden."""
    from tuireview.review.conflicts import find_conflicts

    workspace.load()
    return any(find_conflicts(workspace)) or bool(workspace.decisions.orphans)


def _suggest_command(word: str) -> None:
    from difflib import get_close_matches

    from tuireview.cli import COMMANDS

    if word in COMMANDS:
        raise UserError(f"options come after the command: tuireview {word} [OPTIONS]")
    if close := get_close_matches(word, COMMANDS, n=1, cutoff=0.7):
        raise UserError(
            f"{word} is no file, directory or command. Did you mean `tuireview {close[0]}`?"
        )


def review(workspace: "Workspace", name: str | None, theme: str | None) -> int:
    """Run the app, and then say what was decided."""
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UserError("the review needs a terminal. In a script or in CI, use `tuireview diff`")
    from tuireview.review.reviewer import Reviewer
    from tuireview.review.user_settings import reviewer_name
    from tuireview.tui.app import ReviewApp
    from tuireview.tui.styled_lines import printable

    reviewer = Reviewer(workspace, reviewer_name(name, workspace.store.home))
    app = ReviewApp(reviewer, theme)
    app.review()
    from tuireview.report.decision_list import entries_text

    made = reviewer.made
    click.echo(
        printable(entries_text(made, workspace.store)) if made else "Nothing was decided.\n",
        nl=False,
    )
    if app.session.exported:
        click.echo(f"wrote     {app.session.exported}")
    if app.failure:
        raise app.failure
    return app.return_code or 0

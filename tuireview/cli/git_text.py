"""`tuireview git-text`: the text conversion that git runs for `diff` and `log -p`."""

from pathlib import Path

import click

from tuireview.report.golden_text import print_for_git


@click.command("git-text", hidden=True)
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
def command(file: Path) -> int:
    """Print a golden with a line for each call and argument, and any other file as it is."""
    print_for_git(file)
    return 0

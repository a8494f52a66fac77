"""`tuireview demo`: a review of the sample traces."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.review import review, theme_option
from tuireview.config import FILE_NAME
from tuireview.resources import shipped
from tuireview.review.opening import open_workspace


@click.command("demo")
@options.reviewer_option
@theme_option
def command(reviewer: str | None, theme: str | None) -> int:
    """Review a scratch copy of the sample traces, which are scripted."""
    with tempfile.TemporaryDirectory(prefix="tuireview-demo-") as scratch, chdir(scratch):
        sides = [Path("golden"), Path("candidate")]
        for side in sides:
            side.mkdir()
            for file in (shipped("sample_traces") / side).iterdir():
                shutil.copyfile(file, side / file.name)
        Path(FILE_NAME).write_text("version = 1\n")  # No project of the user's applies here.
        status = review(open_workspace(sides, live=True), reviewer, theme)
    click.echo("That was a scratch copy. On your own traces: tuireview pin TRACES --to golden")
    return status

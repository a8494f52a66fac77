"""Progress and notices, kept out of a command's output."""

from contextlib import suppress

import click

from tuireview.text import inert, visible


def say(line: str) -> None:
    # A terminal that has gone must not keep finished work from being saved.
    with suppress(OSError):
        click.echo(inert(visible(line)), err=True)

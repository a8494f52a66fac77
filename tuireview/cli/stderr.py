"""Progress and notices, kept out of a command's output."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click

from tuireview.text import inert, visible

QUIET_SECONDS = 1.0
"""Work that is over within this time shows no progress."""
_SECONDS_BETWEEN_LINES = 10


def say(line: str) -> None:
    """Print a line on standard error. A closed terminal is ignored, so that the work goes on."""
    with suppress(OSError):
        click.echo(inert(visible(line)), err=True)


@contextmanager
def progress_line(label: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function that takes the steps done and their number, and shows them as a percentage.

    It draws only on a terminal, and the line is erased at the end.
    """
    start, shown = time.monotonic() + QUIET_SECONDS, ""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()

    def progress(done: int, total: int) -> None:
        nonlocal shown
        if is_terminal and time.monotonic() >= start:
            text = f"{label}: {100 * done // max(total, 1)}%"
            if text != shown:
                _draw(shown := text)

    try:
        yield progress
    finally:
        if shown:
            _draw(" " * len(shown) + "\r")


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Give a function that shows how long work stands: in place, or in a log now and then."""
    due, width = time.monotonic() + QUIET_SECONDS, 0
    is_terminal = sys.stderr is not None and sys.stderr.isatty()

    def show(text: str) -> None:
        nonlocal due, width
        if is_terminal:
            _draw(text.ljust(width))
            width = len(text)
        elif time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(text)

    try:
        yield show
    finally:
        if width:
            say("")


def _draw(text: str) -> None:
    with suppress(OSError):
        click.echo(f"\r{text}", nl=False, err=True)

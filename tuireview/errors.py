"""Failures that a user can mend. Commands print them and exit 2, without a traceback."""

from pathlib import Path
from typing import NamedTuple


class Problem(NamedTuple):
    """Why a file could not be read. The message gives the cause and what to do."""

    file: Path
    line: int | None
    message: str
    waiting: bool = False
    """The file stops short, as one does while it is being written."""

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.file}{line}: {self.message}"


class UserError(Exception):
    """Its text is the whole message."""


class InputError(UserError):
    """A file that cannot be read."""

    def __init__(self, file: Path, line: int | None, message: str, waiting: bool = False) -> None:
        self.problem = Problem(file, line, message, waiting)
        super().__init__(str(self.problem))


class Refused(UserError):
    """A decision that was not carried out. Nothing changed."""


class MissingExtra(UserError):
    """A feature whose optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f"In your tuireview checkout, run: pip install '.[{extra}]'"
        )

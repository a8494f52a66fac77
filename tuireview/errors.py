"""Errors that the user can fix. Commands print them and exit 2, without a traceback."""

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
    """An error whose text is all that the user needs to see."""


class InputError(UserError):
    """A file that cannot be read."""

    def __init__(self, file: Path, line: int | None, message: str, waiting: bool = False) -> None:
        self.problem = Problem(file, line, message, waiting)
        super().__init__(str(self.problem))


class Refused(UserError):
    """A decision that was not carried out. Nothing changed."""


class Obstacle(NamedTuple):
    """Why a finding cannot be accepted."""

    cause: str
    has_other_ways: bool = False
    """A variant, or the whole scenario, would take the change in."""

    def __str__(self) -> str:
        return self.cause


class Obstructed(Refused):
    """A verdict that met an obstacle, in a scenario if it concerns several."""

    def __init__(self, obstacle: Obstacle, scenario: str = "") -> None:
        self.obstacle = obstacle
        text = f"in {scenario}, {obstacle}" if scenario else str(obstacle)
        ways = "Keep the run as a `variant`, or accept the whole scenario (`decide --samples`)"
        super().__init__(f"{text}. {ways}" if obstacle.has_other_ways else text)


class MissingExtra(UserError):
    """A feature whose optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f"In your tuireview checkout, run: pip install '.[{extra}]'"
        )

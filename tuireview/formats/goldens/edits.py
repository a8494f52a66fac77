"""What a verdict does to one run of a golden, whatever the golden's format.

Calls are named by their index in the run as it was read, before any of the edits.
"""

from typing import NamedTuple, TypeAlias

from tuireview.model import Amendment, Call, Json, Run


class AddCall(NamedTuple):
    """Expect one more call, after the call `after`. With -1, it comes first."""

    call: Call
    after: int
    turn: int = 0
    """How many of the user's messages come before it, as far as its neighbours allow."""
    needs_turn: bool = False
    """Where its neighbours do not allow that, a line of its own says so."""


class AllowTool(NamedTuple):
    """Let a case call a tool."""

    tool: str


class ReleaseTool(NamedTuple):
    """Stop requiring a tool."""

    tool: str


class ExpectArguments(NamedTuple):
    """Replace the sets of argument values that a case expects of a tool."""

    tool: str
    sets: list[Json]


class AddRun(NamedTuple):
    """Add a run after this one."""

    run: Run


class RemoveRun(NamedTuple):
    """Remove the whole run."""


Edit: TypeAlias = (
    Amendment | AddCall | AllowTool | ReleaseTool | ExpectArguments | AddRun | RemoveRun
)

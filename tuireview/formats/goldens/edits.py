"""What an accepted change does to one run of a golden, whatever the golden's format.

Calls are named by their index in the run before any of the edits.
"""

from typing import Literal, NamedTuple, TypeAlias

from tuireview.model import Call, Json, KeyPath, Run

UsageField: TypeAlias = Literal["latency_ms", "cost_usd", "input_tokens", "output_tokens"]

EXPECTED_ERROR = "[expected to fail]"
"""The error of a call that fails in the candidate, while the golden's arguments still differ."""

WHOLE_RUN_FACTS = ("outcome", "patch")
"""The keys of `meta` that are true only of a run as it was recorded, and so go with any edit."""


class SetArgument(NamedTuple):
    """Set one argument: all of them if `path` is empty. The value `ABSENT` deletes it."""

    call: int
    path: KeyPath
    value: Json


class SetResult(NamedTuple):
    """Replace what a call returned. `None` leaves it with no result, or no error."""

    call: int
    result: Json
    error: str | None
    not_run: bool = False


class SetTool(NamedTuple):
    """Give a call's tool another name."""

    call: int
    tool: str


class SetBatch(NamedTuple):
    """Put a call in a batch of parallel calls or, with `None`, in none."""

    call: int
    batch: int | str | None


class RemoveCall(NamedTuple):
    """Remove a call, with its result."""

    call: int


class PlaceCall(NamedTuple):
    """Insert a new call, or move an existing one, to follow `after` (`None`: to come first)."""

    call: Call | int
    after: int | None
    batch: int | str | None
    user_messages: int = 0
    """How many user messages come before it, as far as its neighbours allow."""


class SetReply(NamedTuple):
    """Replace the final reply. `None` removes it."""

    reply: str | None


class SetStatus(NamedTuple):
    """Say how the run ended."""

    status: Literal["ok", "error"]
    error: str | None


class SetTotal(NamedTuple):
    """Scale the figures of a run so that they add up to `total`."""

    figure: UsageField
    total: float


class SetProbe(NamedTuple):
    """Set one value of a probe's output, or the digest where only that is kept."""

    path: KeyPath
    value: Json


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
    SetArgument
    | SetResult
    | SetTool
    | SetBatch
    | RemoveCall
    | PlaceCall
    | SetReply
    | SetStatus
    | SetTotal
    | SetProbe
    | AllowTool
    | ReleaseTool
    | ExpectArguments
    | AddRun
    | RemoveRun
)

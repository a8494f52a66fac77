"""Calls, runs and scenarios: plain immutable data. `None` always means unknown."""

import enum
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Final, Literal, TypeAlias

from msgspec import Struct

Json: TypeAlias = Any
KeyPath: TypeAlias = tuple[str | int, ...]
Role: TypeAlias = Literal["read", "search", "edit", "test", "shell", "write", "neutral"]
Phase: TypeAlias = Literal["explore", "act", "verify"]
HabitName: TypeAlias = Literal[
    "tests-first", "tests-last", "reads-first", "stays-inside", "keeps-tests"
]
Severity: TypeAlias = Literal["breaking", "changed", "info"]
Verdict: TypeAlias = Literal[
    "accept", "reject", "relax", "variant", "defer", "waive", "adopt", "move", "configure"
]
FailOn: TypeAlias = Literal["effects", "breaking", "changed", "never"]
Kind: TypeAlias = Literal[
    "add", "remove", "move", "argument", "error",  # of one call
    "success", "rename", "batch", "turn",  # of one call: it now works, or its name or time changed
    "status", "reply", "latency", "cost", "probe", "path", "habit", "outcome", "rule",  # of a run
    "forbidden", "missed", "unexpected", "invalid",  # against a contract
    "missing", "new",  # of a scenario
    "check",  # a rejected behaviour that the comparison itself no longer shows
]  # fmt: skip


class Absent(enum.Enum):
    """The value of a key that is not there, which JSON's `null` is not."""

    ABSENT = enum.auto()


ABSENT: Final = Absent.ABSENT


NOT_RUN = "nothing ran it"
"""The error of a call that was not run, where the trace gives no cause."""


class Call(Struct, frozen=True, gc=False):
    """One tool call.

    `args` is an object, or the raw text where the model sent something else. A tool that takes
    free text has it under `input`. Neighbours that share a `batch` ran in parallel.
    """

    tool: str
    args: dict[str, Json] | str | None = None
    result: Json = None
    error: str | None = None
    latency_ms: float | None = None
    batch: int | str | None = None
    agent: str | None = None
    """The sub-agent that made the call. `None` is the run's own agent."""
    not_run: bool = False
    """The model asked for the call, and the trace shows that nothing carried it out.
    Such a call always has an `error`, by which it is compared."""
    abandoned: bool = False
    """The call ran, and the user then rewound the conversation to a point before it."""
    signature: str | None = None
    """Gemini's `thought_signature`, which it demands back whenever the call is in a request."""
    args_partial: bool = False
    """The trace holds only part of the arguments, so equal `args` do not show an equal call."""


def batches(calls: Sequence[Call]) -> list[int]:
    """Return, for each call, the index of the first call of its batch."""
    firsts: list[int] = []
    for index, call in enumerate(calls):
        joins = index and call.batch is not None and call.batch == calls[index - 1].batch
        firsts.append(firsts[-1] if joins else index)
    return firsts


class Message(Struct, frozen=True, gc=False):
    """One message of a run's conversation, placed among the run's calls."""

    role: Literal["system", "user", "assistant", "reasoning"]
    content: str
    before_call: int
    """The index of the next call, or the number of calls if none follows."""


class Usage(Struct, frozen=True, gc=False):
    """A run's totals. Input tokens include cached ones; latency is model plus tool time."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None and self.output_tokens is None:
            return None
        return (self.input_tokens or 0) + (self.output_tokens or 0)


class Contract(Struct, frozen=True):
    """The tools that a case must, must not and may call, and with which arguments."""

    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    args: dict[str, list[dict[str, Json]]] = {}
    """By tool, sets of argument values. Each call of the tool must have those of one set."""


class Probe(Struct, frozen=True):
    """A probe's fingerprint and, unless only that was kept, its whole output."""

    digest: str
    result: Json = ABSENT


AmendmentKind: TypeAlias = Literal[
    "argument", "add", "remove", "result", "rename", "turn", "batch",  # of one call
    "reply", "patch", "status", "probe", "usage",  # of the run
]  # fmt: skip
OF_THE_RUN: Final = ("reply", "patch", "status", "probe", "usage")


class Amendment(Struct, frozen=True):
    """An accepted change: what a golden run is now expected to do, in place of what it did."""

    kind: AmendmentKind
    tool: str = ""
    path: KeyPath = ()
    was: Json = ABSENT
    now: Json = ABSENT
    call: int = -1
    """The index of its call in the amended run. For a lost call, that of the next one."""


class Location(Struct, frozen=True, gc=False):
    """Where a run was read: the `index`th run of a file."""

    path: Path
    format: str
    index: int


class PytestTest(Struct, frozen=True):
    """The test that recorded a pending run. `pytest NODE_ID`, run in `directory`, repeats it."""

    node_id: str
    directory: Path


class Run(Struct, frozen=True, kw_only=True, gc=False):
    """One execution of an agent."""

    scenario: str = ""
    """The task's own name. A reader leaves it empty where the source has only a random id."""
    sample: int | str | None = None
    calls: tuple[Call, ...] = ()
    messages: Sequence[Message] = ()
    """The conversation, in order. It is empty where the source has none."""
    reply: str | None = None
    patch: str | None = None
    """A coding agent's final patch, as a unified diff. It is empty if the agent changed nothing."""
    status: Literal["ok", "error"] = "ok"
    error: str | None = None
    ended: bool = True
    """False where the source marks ends, and this run has none."""
    model: str | None = None
    usage: Usage = Usage()
    outcome: float | None = None
    """The benchmark's own reward or score."""
    prompt: str | None = None
    """The first user message."""
    cwd: str | None = None
    schemas: dict[str, Json] | None = None
    """The JSON Schema of each tool's arguments."""
    annotations: dict[str, dict[str, Json]] | None = None
    """By tool, the hints that its MCP server declared, such as `{"readOnlyHint": true}`."""
    tools: Sequence[dict[str, Json]] = ()
    """The tools' definitions in the provider's own shape, where a log of requests has them."""
    variant: bool = False
    """An accepted alternative in a golden, and no sample."""
    amendments: tuple[Amendment, ...] = ()
    """The accepted changes of a golden run. The fields above have them applied."""
    recorded: "Run | None" = None
    """If it has amendments, the run as it really happened."""
    contract: Contract | None = None
    probe: Probe | None = None
    test: PytestTest | None = None
    """Only a pending run has one, and a golden never stores it."""
    named_by: Literal["content", "prompt", "path"] = "content"
    location: Location | None = None


def runs_by_scenario(runs: Iterable[Run]) -> dict[str, tuple[Run, ...]]:
    found: dict[str, tuple[Run, ...]] = {}
    for run in runs:
        found[run.scenario] = (*found.get(run.scenario, ()), run)
    return found


class Scenario(Struct, frozen=True):
    """One task, with its runs on each side."""

    name: str
    baseline: tuple[Run, ...] = ()
    candidate: tuple[Run, ...] = ()


class Decision(Struct, frozen=True, kw_only=True):
    """A reviewer's verdict on one finding."""

    finding: str
    scenario: str
    verdict: Verdict
    row: str
    note: str = ""
    reviewer: str
    time: str
    message: str = ""
    """What the finding said, for when it is no longer there to read."""
    until: str | None = None
    """The last day on which a waiver holds, as `2027-01-31`."""
    rejections: tuple[str, ...] = ()
    """The keys of the rejections that the finding shows, which another verdict on it would lift."""

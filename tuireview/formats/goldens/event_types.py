"""The events of the native format, one for each line. `events` reads them."""

import hashlib
import json
from typing import TypeAlias

from msgspec import UNSET, Struct

from tuireview.model import AmendmentKind, Json, KeyPath

VERSION = 1
AMENDED_VERSION = 2
"""That of a run with `accepted` lines, which a reader of version 1 would pass over."""


class _Event(Struct, tag_field="type", gc=False):
    run: str | int | None = None


class RunStartEvent(_Event, tag="run_start"):
    """Starts a run. `meta` has its model, prompt and other facts."""

    version: int = VERSION
    meta: dict[str, Json] | None = None


class Tokens(Struct, gc=False):
    """The token counts of a model call."""

    input: int | None = None
    output: int | None = None


class LlmCallEvent(_Event, tag="llm_call"):
    """One request to the model, or the totals of all of them."""

    model: str | None = None
    latency_ms: float | None = None
    tokens: Tokens | None = None
    cost_usd: float | None = None
    messages: Json = None
    """What was new in the request, as chat messages. The proxy writes it."""
    tools: Json = None
    """The tools' definitions, where they differ from those of the run's previous request."""


class ToolCallEvent(_Event, tag="tool_call", kw_only=True):
    """One tool call, with its result if that was known when it was written."""

    name: str
    args: Json = None
    result: Json = None
    error: Json = None
    latency_ms: float | None = None
    batch: int | str | None = None
    agent: Json = None
    not_run: Json = None
    abandoned: Json = None
    args_partial: Json = None
    signature: Json = None
    # Other writers use a provider's word for `args`.
    arguments: Json = None
    input: Json = None
    parameters: Json = None
    params: Json = None


class MessageEvent(_Event, tag="message"):
    """A message of the conversation. It has its `content`, or the `ref` of a shared prompt."""

    role: Json = None
    content: Json = None
    ref: Json = None


class SystemPromptEvent(_Event, tag="system_prompt"):
    """A system prompt that `message` events refer to. It belongs to the file, not to a run."""

    id: Json = None
    content: Json = None


class ToolResultEvent(_Event, tag="tool_result", kw_only=True):
    """Completes the run's `call`th call, for writers that learn a result later."""

    call: int
    result: Json = None
    error: Json = None
    latency_ms: float | None = None


class OutputEvent(_Event, tag="output"):
    """The reply, or a part of it."""

    content: Json = None


class ProbeEvent(_Event, tag="probe"):
    """The output of a probe."""

    result: Json = None
    digest: str | None = None
    """The fingerprint of the result before it was masked, where masking changed it."""


class AcceptedEvent(_Event, tag="accepted", kw_only=True):
    """A change that a reviewer accepted: see `amendments`."""

    change: AmendmentKind
    tool: str = ""
    path: KeyPath = ()
    was: Json = UNSET
    now: Json = UNSET


class RunEndEvent(_Event, tag="run_end"):
    """Ends a run. Any status but `ok` is a failure."""

    status: str | None = None
    error: Json = None


Event: TypeAlias = (
    RunStartEvent
    | MessageEvent
    | SystemPromptEvent
    | LlmCallEvent
    | ToolCallEvent
    | ToolResultEvent
    | OutputEvent
    | ProbeEvent
    | AcceptedEvent
    | RunEndEvent
)


def fingerprint(result: Json) -> str:
    """Return the SHA-256 digest of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()

"""What a conversation is made of, whichever provider's shape it came in."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from tuireview.formats.values import Malformed, Record, as_text, label, pick, string
from tuireview.model import Json, Usage

_TEXT_PARTS = (None, "text", "input_text", "output_text", "refusal")


class ToolUse(Struct, frozen=True):
    """A call as the model asked for it."""

    id: str | None
    tool: str
    args: Record | str | None


class _Step(Struct, frozen=True, kw_only=True):
    at: float | None = None
    """When it was complete, in milliseconds."""


class Prompt(_Step, frozen=True):
    """What the user said."""

    text: str


class Turn(_Step, frozen=True):
    """What the model said. Its calls are parallel."""

    text: str | None = None
    uses: tuple[ToolUse, ...] = ()
    partial: bool = False
    """One item of a reply that comes as several. `fuse` joins them."""


class Answer(_Step, frozen=True):
    """A tool's result, for the call with this id, or else of this tool."""

    id: str | None
    result: Json
    error: str | None = None
    tool: str | None = None
    latency_ms: float | None = None


Step: TypeAlias = Prompt | Turn | Answer


class Request(Struct, frozen=True):
    steps: list[Step]
    model: str | None = None
    schemas: dict[str, Json] | None = None
    follows: str | None = None
    """The id of the response that it continues, where the history stays with the provider."""


class Response(Struct, frozen=True):
    steps: list[Step]
    model: str | None = None
    usage: Usage = Usage()
    error: str | None = None
    id: str | None = None
    cut_by: str | None = None
    """Why the model stopped before it had finished."""


def tool_use(id: Json, tool: Json, args: Record | str | None) -> ToolUse:
    if not (name := string(tool)):
        raise Malformed("has a tool call without a name")
    return ToolUse(label(id), name, args)


def answer(id: Json, content: Json, failed: bool = False, tool: Json = None) -> Answer:
    """Return a tool's answer. Where it failed, its content is the error too."""
    result = result_of(content)
    error = (as_text(result) if result else "failed") if failed else None
    return Answer(label(id), result, error, string(tool))


def text_of(content: Json) -> str | None:
    """Return the text of a string or a list of parts, without reasoning or images."""
    if not isinstance(content, list):
        return string(content)
    return "\n".join(filter(None, map(_part_text, content))) or None


def result_of(content: Json) -> Json:
    """Return a result as text if that is all it holds."""
    if isinstance(content, list) and content and all(map(_is_typed_text, content)):
        return text_of(content) or ""
    return content


def _is_typed_text(part: Json) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXT_PARTS[1:] and "text" in part


def _part_text(part: Json) -> str | None:
    if not isinstance(part, dict):
        return string(part)
    if part.get("type") not in _TEXT_PARTS or part.get("thought"):
        return None
    return string(pick(part, "text", "refusal", "content"))


def stamped(steps: Iterable[Step], at: float | None) -> Iterator[Step]:
    return (replace(step, at=at) for step in steps)


def fuse(steps: Iterable[Step]) -> list[Step]:
    """Join each partial turn to the turn just before it."""
    fused: list[Step] = []
    uses: list[ToolUse] = []
    for step in steps:
        if isinstance(step, Turn) and step.partial and fused and isinstance(fused[-1], Turn):
            uses += step.uses
            fused[-1] = replace(fused[-1], text=step.text or fused[-1].text, at=step.at)
        else:
            _close(fused, uses)
            fused.append(step)
    _close(fused, uses)
    return fused


def _close(fused: list[Step], uses: list[ToolUse]) -> None:
    if uses and isinstance(last := fused[-1], Turn):
        fused[-1] = replace(last, uses=(*last.uses, *uses))
        uses.clear()

"""What telemetry keeps as a span's input and output: messages, text, or Python's `repr`."""

import ast
import json
import warnings

from tuireview.formats.messages import Step, is_message, read_messages, read_response
from tuireview.formats.values import Malformed, Record, as_text, embedded, pick, string
from tuireview.model import Json

_HOLDERS = (
    "messages", "contents", "new_message", "generations", "message", "output", "input", "content",
)  # fmt: skip
_TEXTS = (
    "output", "answer", "final_output", "raw", "input", "prompt", "query", "question", "contents",
    "text",
)  # fmt: skip
_LONGEST_REPR = 2**20


def decoded(value: Json) -> Json:
    """Return a value that was stored as JSON text, in some exports twice over."""
    return embedded(embedded(value))


def steps_in(value: Json) -> list[Step]:
    """Return the conversation in a payload. Payloads are free-form, so there may be none."""
    try:
        return _steps_in(decoded(value))
    except Malformed:
        return []


def _steps_in(value: Json) -> list[Step]:
    if isinstance(value, list):
        if value and all(isinstance(item, dict) for item in value) and any(map(is_message, value)):
            return read_messages(value)
        return _steps_in(value[0]) if value else []
    if not isinstance(value, dict):
        return []
    if (response := read_response(value)) and response.steps:
        return response.steps
    if is_message(value):
        return read_messages([value])
    return next(filter(None, (_steps_in(value.get(key)) for key in _HOLDERS)), [])


def text_in(value: Json) -> str | None:
    """Return a payload that is plain text, or holds it under a usual key."""
    value = decoded(value)
    return string(value) or string(pick(value, *_TEXTS))


def tool_arguments(value: Json) -> Record | str | None:
    """Return a tool span's arguments. Its input is logged after parsing, so text is free text."""
    value = decoded(value)
    if isinstance(value, dict) and value.keys() == {"input"}:
        found = _object_in(value["input"])
        return value if found is None else found
    if value is None or isinstance(value, dict):
        return value
    if (found := _object_in(value)) is not None:
        return found
    text = as_text(value)
    return text if text.lstrip().startswith("{") else {"input": value}


def _object_in(value: Json) -> Record | None:
    if not isinstance(value, str) or not value.startswith("{"):
        return None
    found = embedded(value)
    if isinstance(found, str) and len(value) <= _LONGEST_REPR:
        try:
            with warnings.catch_warnings(action="ignore"):
                found = embedded(json.dumps(ast.literal_eval(value)))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None
    return found if isinstance(found, dict) else None

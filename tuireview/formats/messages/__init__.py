"""The message shapes of the model providers, each read once, into the same few steps.

`read_messages` takes a list of messages, `read_request` and `read_response` an HTTP body, all
in any shape. A `Transcript` turns steps into a run. Damage raises `values.Malformed`.
"""

from tuireview.formats.messages.shapes import (
    is_message,
    read_message,
    read_messages,
    read_request,
    read_response,
    read_schemas,
    shape_of,
)
from tuireview.formats.messages.steps import (
    Answer,
    Prompt,
    Request,
    Response,
    Step,
    ToolUse,
    Turn,
    answer,
    fuse,
    stamped,
    text_of,
    tool_use,
)
from tuireview.formats.messages.transcript import Transcript, own_words

__all__ = [
    "Answer",
    "Prompt",
    "Request",
    "Response",
    "Step",
    "ToolUse",
    "Transcript",
    "Turn",
    "answer",
    "fuse",
    "is_message",
    "own_words",
    "read_message",
    "read_messages",
    "read_request",
    "read_response",
    "read_schemas",
    "shape_of",
    "stamped",
    "text_of",
    "tool_use",
]

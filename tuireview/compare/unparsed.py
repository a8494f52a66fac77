"""Tells a reply that is a call, which the server's parser or chat template did not recognise."""

import re
from collections.abc import Collection

CALL_AS_TEXT = "the model wrote a call as text. Check the server's tool parser and chat template"

_CALL_MARKUP = r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
_BARE_CALL = r'(?s)\s*(?:```\w*\s*)?(?:\[\s*)?(?:\{.{0,500}?"name"\s*:\s*"([^"]+)"|([\w.-]+)\()'


def is_call_as_text(reply: str | None, tools: Collection[str]) -> bool:
    if not reply:
        return False
    bare = re.match(_BARE_CALL, reply)
    return bool(re.search(_CALL_MARKUP, reply) or (bare and (bare[1] or bare[2]) in tools))

"""Trace text is untrusted. This is the one place that makes it safe to show."""

import json
import re
import unicodedata

from tuireview.model import ABSENT, Json

_UNUSUAL = re.compile(r"[^\x20-\x7e]")
_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp", "Zs"})
# Letters and marks by category, but drawn as nothing: fillers and variation selectors.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)


def visible(text: str) -> str:
    """Return `text` on one line, with every control or invisible character as an escape."""
    return _UNUSUAL.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    character = match.group()
    if unicodedata.category(character) not in _HIDDEN_CATEGORIES and not _BLANKS.match(character):
        return character
    return _NAMED.get(character) or ascii(character)[1:-1]


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def literal(value: Json) -> str:
    """Return a value as JSON, so that `1` and `"1"` look different."""
    return "(absent)" if value is ABSENT else json.dumps(value, ensure_ascii=False)


def brief(value: Json, limit: int = 60) -> str:
    """Return the start of `literal(value)`, safe to show."""
    return visible(clip(literal(value[:limit] if isinstance(value, str) else value), limit))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"

"""Whether a value is past a rule's limit. One that cannot be checked is taken to be."""

import math

from tuireview.config import compiled
from tuireview.model import Json
from tuireview.text import literal

_MATCH_SECONDS = 0.25


def is_past(kind: str, limit: Json, value: Json) -> bool:
    if value is None:
        return False
    if kind in ("above", "below"):
        number = _number(value)
        return not (number <= limit if kind == "above" else number >= limit)
    pattern, text = compiled(limit), value if isinstance(value, str) else literal(value)
    try:
        if kind == "matches":
            return bool(pattern.search(text, timeout=_MATCH_SECONDS))
        return not pattern.fullmatch(text, timeout=_MATCH_SECONDS)
    except (TimeoutError, MemoryError):
        return True


def _number(value: Json) -> float:
    """Read a number, also from a string such as `$1,200`. Anything else is NaN."""
    try:
        return float(value.strip("$€£ ").replace(",", "") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        return math.nan

"""The normal form of a value: without ignored paths, local directories or `1.0` for `1`."""

from collections.abc import Sequence
from math import isfinite

from tuireview.calls.equality import INSTANT
from tuireview.calls.paths import Roots, may_be_temporary
from tuireview.calls.statements import may_be_sql
from tuireview.config import matches
from tuireview.model import Json, KeyPath
from tuireview.values import spellings


def normalized(value: Json, roots: Roots, ignored: Sequence[str] = (), at: KeyPath = ()) -> Json:
    """Return a value without its ignored paths, with `roots` replaced and whole floats as ints."""
    if isinstance(value, str):
        return roots.replace(value) if "/" in value or "\\" in value else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if isfinite(value) else f"<{value}>"
    if isinstance(value, dict):
        items = {
            key: normalized(item, roots, ignored, (*at, key))
            for key, item in value.items()
            if not (ignored and _is_ignored((*at, key), ignored))
        }
        if ignored:
            return {k: v for k, v in items.items() if not _is_emptied((*at, k), v, ignored)}
        return items
    if isinstance(value, list):
        return [
            None
            if ignored and _is_ignored((*at, index), ignored)
            else normalized(item, roots, ignored, (*at, index))
            for index, item in enumerate(value)
        ]
    return value


def is_plain(value: Json) -> bool:
    """Tell quickly that a value has nothing to even out, such as a temporary path or a float."""
    if isinstance(value, str):
        if (" " in value or ":" in value) and (may_be_sql(value) or INSTANT.fullmatch(value)):
            return False
        return not may_be_temporary(value) and value.lstrip()[:1] not in ("{", "[")
    if isinstance(value, float):
        return value % 1 > 0 and round(value, 6) == value
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    return not isinstance(value, list) or all(map(is_plain, value))


def _is_ignored(path: KeyPath, patterns: Sequence[str]) -> bool:
    return any(matches(pattern, text) for pattern in patterns for text in spellings(path))


def _is_emptied(path: KeyPath, value: Json, patterns: Sequence[str]) -> bool:
    """Whether an object held nothing but ignored keys. It then counts as absent."""
    if value != {}:
        return False
    inside = tuple(f"{text}." for text in spellings(path))
    return any(pattern.startswith(inside) for pattern in patterns)

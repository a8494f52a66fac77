"""Three-way merges of JSON values."""

import json
from collections.abc import Iterator
from typing import Literal, TypeAlias, TypeVar

from tuireview.formats import json_editor
from tuireview.formats.json_editor import Style
from tuireview.model import ABSENT, Json, KeyPath

T = TypeVar("T")

Winner: TypeAlias = Literal["ours", "theirs"]
"""The side that has its way where the two conflict."""

SIDES: tuple[Winner, Winner] = ("ours", "theirs")


def canonical(value: Json) -> str:
    """Return a text that equal values share. Unlike `==`, it tells `1` from `true`."""
    return json.dumps(value, sort_keys=True, default=repr)


def pick(winner: Winner, ours: T, theirs: T) -> T:
    return ours if winner == "ours" else theirs


def changed_side(base: Json, ours: Json, theirs: Json) -> Winner | None:
    """Return the side whose value to take, or `None` if each changed it in its own way."""
    old, own, other = map(canonical, (base, ours, theirs))
    if other in (old, own):
        return "ours"
    return "theirs" if own == old else None


def merge_value(base: Json, ours: Json, theirs: Json, winner: Winner) -> Json:
    """Merge objects by key, and lists of names as sets."""
    if side := changed_side(base, ours, theirs):
        return pick(side, ours, theirs)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        base = base if isinstance(base, dict) else {}
        members = {
            key: merge_value(
                base.get(key, ABSENT), ours.get(key, ABSENT), theirs.get(key, ABSENT), winner
            )
            for key in ours | theirs
        }
        return {key: value for key, value in members.items() if value is not ABSENT}
    if _are_names(ours) and _are_names(theirs):
        base = base if _are_names(base) else []
        kept = [name for name in ours if name in theirs or name not in base]
        return kept + [name for name in theirs if name not in base and name not in ours]
    return pick(winner, ours, theirs)


def _are_names(value: Json) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def rewrite(text: str, old: Json, new: Json, margin: str = "") -> str:
    """Edit the text of the object `old` until it says `new`. All else in it stays as it is."""
    style = Style.of(text, margin)
    for path, value in _differences(old, new, ()):
        text = json_editor.assign(text, path, value, style, margin)
    return text


def _differences(old: Json, new: Json, path: KeyPath) -> Iterator[tuple[KeyPath, Json]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif canonical(old) != canonical(new):
        yield path, new

"""Three-way merges of JSON values."""

import json
from collections.abc import Iterator
from contextlib import suppress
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


def same(one: Json, other: Json) -> bool:
    return one is other or canonical(one) == canonical(other)


def pick(winner: Winner, ours: T, theirs: T) -> T:
    return ours if winner == "ours" else theirs


def changed_side(base: Json, ours: Json, theirs: Json) -> Winner | None:
    """Return the side whose value to take, or `None` if each changed it in its own way."""
    if same(theirs, base) or same(theirs, ours):
        return "ours"
    return "theirs" if same(ours, base) else None


def merge_value(base: Json, ours: Json, theirs: Json, winner: Winner) -> Json:
    """Merge objects by key, lists by item if none moved, and JSON in a string as JSON."""
    if side := changed_side(base, ours, theirs):
        return pick(side, ours, theirs)
    sides = base, ours, theirs
    if all(isinstance(each, dict) for each in sides):
        members = {
            key: merge_value(
                base.get(key, ABSENT), ours.get(key, ABSENT), theirs.get(key, ABSENT), winner
            )
            for key in ours | theirs
        }
        return without_absent(members)
    if all(isinstance(each, list) and _keeps_places(base, each) for each in sides):
        return [
            merge_value(old, own, other, winner) for old, own, other in zip(*sides, strict=True)
        ]
    if all(isinstance(each, str) and each.startswith("{") for each in sides):
        with suppress(ValueError, RecursionError):
            old, own, other = map(json.loads, sides)
            return rewrite(ours, own, merge_value(old, own, other, winner))
    return pick(winner, ours, theirs)


def _keeps_places(base: list[Json], side: list[Json]) -> bool:
    """Whether each index means the same item in two lists: none was added, removed or moved."""
    if len(base) != len(side):
        return False
    pairs = zip(map(canonical, base), map(canonical, side), strict=True)
    changed = [(old, new) for old, new in pairs if old != new]
    return {old for old, _ in changed}.isdisjoint(new for _, new in changed)


def merge_set(base: list[Json], ours: list[Json], theirs: list[Json]) -> list[Json]:
    """Merge lists whose order means nothing. They never conflict."""
    kept = [item for item in ours if item in theirs or item not in base]
    return kept + [item for item in theirs if item not in base and item not in ours]


def without_absent(members: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in members.items() if value is not ABSENT}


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
    elif not same(old, new):
        yield path, new

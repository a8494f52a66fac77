"""What is left of a result when each side changed other arguments of its call.

No run made the merged call. But if both sides' `create_ticket` returned `T-111` and a later call
passes that on, it must stay, or the next run's fresh id would show as a change.
"""

import json
import re
from collections.abc import Iterable, Set
from contextlib import suppress

from tuireview.formats.goldens.merge.values import canonical, same
from tuireview.model import ABSENT, Json

_WORD = re.compile(r"[\w-]+")


def passed_on(arguments: Iterable[Json]) -> set[str]:
    """Return the words in some calls' arguments that could be ids."""
    return set(_ids(canonical(list(arguments))))


def shared(ours: Json, theirs: Json, wanted: Set[str]) -> Json:
    """Return the wanted ids in their places if the two results agree on them, or else `ABSENT`."""
    with suppress(RecursionError):
        if (kept := _only(ours, wanted)) is not None and same(kept, _only(theirs, wanted)):
            return kept
    return ABSENT


def _only(value: Json, wanted: Set[str]) -> Json:
    """An id is known by its place, so a list keeps its length and a text its other ids."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        items = ((key, _only(item, wanted)) for key, item in value.items())
        return {key: item for key, item in items if item is not None} or None
    if isinstance(value, list):
        kept = [_only(item, wanted) for item in value]
        return kept if any(item is not None for item in kept) else None
    if wanted.isdisjoint(ids := _ids(str(value))):
        return None
    return " ".join(ids) if isinstance(value, str) and " " in value else value


def _ids(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if any(map(str.isdigit, word))]

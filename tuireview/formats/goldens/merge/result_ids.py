"""What is left of a result when each side changed other arguments of its call.

No run made the merged call. But if both sides' `create_ticket` returned `T-111` and a later call
passes that on, it must stay, or the next run's fresh id would show as a change.
"""

import json
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress

from tuireview.formats.goldens.merge.values import same
from tuireview.model import ABSENT, Json

_WORD = re.compile(r"[\w-]+")
_ID_NAME = re.compile(r"(?:(?<![a-zA-Z])|(?=[A-Z]))(?i:id|sku|ref|reference|number|handle)s?$")


def passed_on(arguments: Iterable[Json]) -> set[str]:
    """Return the words in some calls' arguments that could be ids."""
    with suppress(RecursionError):
        return {word for args in arguments for word in _argument_ids(args, "")}
    return set()


def shared(ours: Json, theirs: Json, wanted: Set[str]) -> Json:
    """Return the wanted ids in their places if the two results agree on them, or else `ABSENT`."""
    with suppress(RecursionError):
        if (kept := _only(ours, wanted)) is not None and same(kept, _only(theirs, wanted)):
            return kept
    return ABSENT


def _argument_ids(value: Json, name: str) -> Iterator[str]:
    """A word without letters is an amount or a date, unless its argument's name says otherwise."""
    if isinstance(value := _decoded(value), dict):
        for key, item in value.items():
            yield from _argument_ids(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _argument_ids(item, name)
    else:
        is_named = _ID_NAME.search(name)
        yield from (word for word in _ids(str(value)) if is_named or any(map(str.isalpha, word)))


def _decoded(value: Json) -> Json:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _only(value: Json, wanted: Set[str]) -> Json:
    """An id is known by its place, so a list keeps its length and a text its other ids."""
    if isinstance(value := _decoded(value), dict):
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

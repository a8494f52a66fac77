"""Finds the ids that a tool makes anew in every run, so that passing one on is no change.

Say `create_folder("scratch")` returns `a1` in one run and `b2` in another. Then
`delete_folder("a1")` and `delete_folder("b2")` are the same call: both ids are replaced by one
placeholder, which names the call that returned them and the place in its result. Deleting the
folder that another call made gets another placeholder, and stays a change. A session's token is
such an id too, and is known by its mask.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from tuireview.calls import roles
from tuireview.calls.ids import ids, is_id
from tuireview.calls.origins import Origins, result_leaves
from tuireview.credentials import masks_in
from tuireview.model import Call, Json, KeyPath, Run
from tuireview.values import leaves, path_text, with_values

Replacements: TypeAlias = dict[int, dict[KeyPath, str]]
"""For one run: by the index of a call, the text that takes the place of each of some values."""

_CREATES = re.compile(r"\b(?:create|add|new|start|book|make|insert|upload|submit|register|post)\b")
_WORD = re.compile(r"[\w-]+")
_THREE_DIGITS = re.compile(r"\d(?:(?:[^\W\d]|-)*+\d){2}")
"""A word without them is no id."""
_LONGEST_CHAIN, _LONGEST_TEXT, _SHORT_ID = 25, 2000, 3


def find(runs: Sequence[Run], key: Callable[[str, Json], str]) -> list[Replacements]:
    """Return each run's uses of fresh ids. `key` gives equal text for a tool's equal arguments.

    A call that takes a fresh id may return another. Each round follows such a chain one step.
    """
    found: list[Replacements] = [{} for _ in runs]
    if sum(any(call.result is not None for call in run.calls[:-1]) for run in runs) < 2:
        return found
    answered = list(map(_answered, runs))
    singles = _single_creators(answered)
    done: set[object] = set()
    origins = list(map(Origins, runs))
    for _ in range(_LONGEST_CHAIN):
        groups: dict[str, dict[int, int]] = defaultdict(dict)
        for number, own in enumerate(answered):
            for index, name in _names(own, found[number], key, singles):
                groups[name][number] = index
        fresh: list[dict[str, tuple[int, str]]] = [{} for _ in runs]
        for name, group in groups.items():
            if len(group) > 1 and (mark := (name, *group.items())) not in done:
                done.add(mark)
                calls = {number: runs[number].calls[index] for number, index in group.items()}
                for place, values in _differing_ids(calls):
                    if any(_was_known(text, group[n], origins[n]) for n, text in values.items()):
                        continue
                    for number, value in values.items():
                        entry = group[number], f"<id from {name} {place}>"
                        fresh[number][value] = min(entry, fresh[number].get(value, entry))
        if not sum(map(_replace, runs, fresh, found)):
            break
    return found


def may_be_passed_on(results: Sequence[tuple[int, Json]], calls: Sequence[Call]) -> bool:
    """Tell quickly whether the calls' arguments hold an id in which some two results differ.

    Each pair has the index of one of the calls, and what that call returned in another run. A call
    can go on naming user `1` while the number of a new note goes from 1 to 2. So an id that an
    earlier call returned does not count, and a short one only if both runs return it.
    """
    passed = _words([call.args for call in calls]) if results else set()
    pairs = [(_words(calls[at].result) & passed, _words(new) & passed) for at, new in results]
    lost = {word for one, other in pairs for word in one - other}
    gained = {word for one, other in pairs for word in other - one}
    differing = (lost & gained) | {word for word in lost | gained if len(word) > _SHORT_ID}
    if not differing:
        return False
    for call in calls[: min(at for at, _ in results)]:
        differing.difference_update(text for _, text in _returned_ids(call))
    return bool(differing)


def _words(value: Json) -> set[str]:
    return set(_WORD.findall(str(value).replace("\\n", " ").replace("\\t", " ")))


def _answered(run: Run) -> dict[int, Call]:
    return {at: c for at, c in enumerate(run.calls) if c.result is not None and not c.error}


def _single_creators(runs: Sequence[dict[int, Call]]) -> set[str]:
    """Return the tools that create something, and that no run calls twice."""
    tools = [[call.tool for call in calls.values()] for calls in runs]
    creators = filter(_creates, set().union(*tools))
    return {tool for tool in creators if all(own.count(tool) < 2 for own in tools)}


def _names(
    calls: dict[int, Call], known: Replacements, key: Callable[[str, Json], str], singles: set[str]
) -> Iterator[tuple[int, str]]:
    """Yield each call's index, and a name that the same call has in every run.

    A run's only `create_ticket` is the same call however its text is worded. Any other call must
    have equal arguments: `find_user("ann")` and `find_user("bob")` return different people.
    """
    seen: dict[str, int] = {}
    for index, call in calls.items():
        if call.tool in singles:
            yield index, call.tool
        else:
            name = key(
                call.tool, with_values(call.args, known[index]) if index in known else call.args
            )
            seen[name] = seen.get(name, 0) + 1
            yield index, f"{name} #{seen[name]}"


@lru_cache(maxsize=4096)
def _creates(tool: str) -> bool:
    return roles.role_by_name(tool) == "write" and bool(_CREATES.search(roles.words(tool)))


def _was_known(text: str, call: int, origins: Origins) -> bool:
    """Whether an earlier result had an id. One as short as `7` turns up in any result."""
    return len(text) > _SHORT_ID and origins.was_returned(text, call)


def _differing_ids(calls: dict[int, Call]) -> Iterator[tuple[str, dict[int, str]]]:
    """Yield each place where one call's results have different ids, and the id of each run.

    An id that another run's result has at another place is not fresh. The items of a list only
    came in another order, and choosing by position chose another item.
    """
    results = [call.result for call in calls.values()]
    if results.count(results[0]) == len(results):
        return
    items = [set(result_leaves(result)) for result in results]
    if not any(_ids_in(*leaf) for leaf in set.union(*items) - set.intersection(*items)):
        return
    places = {number: dict(_returned_ids(call)) for number, call in calls.items()}
    returned = {number: set(own.values()) for number, own in places.items()}
    for place in {place for own in places.values() for place in own}:
        values = {number: own[place] for number, own in places.items() if place in own}
        distinct = set(values.values())
        if len(distinct) > 1 and all(len(distinct & returned[number]) == 1 for number in values):
            yield place, values


def _returned_ids(call: Call) -> Iterator[tuple[str, str]]:
    """Yield the place and text of each id in a result, leaving out echoes of the arguments."""
    given = {str(value) for _, value in leaves(call.args)}
    for path, value in result_leaves(call.result):
        for rank, text in enumerate(_ids_in(path, value)):
            if text not in given:
                yield f"{path_text(path)}#{rank}", text


def _ids_in(path: KeyPath, value: Json) -> list[str]:
    """Return the ids in one value of a result: the value itself, or some of its words."""
    if isinstance(value, str) and (masks := masks_in(value)):
        return masks
    if is_id(path, value) or (not path and _WORD.fullmatch(str(value))):
        return [str(value)]
    if not isinstance(value, str) or not _THREE_DIGITS.search(value, 0, _LONGEST_TEXT):
        return []
    return [word for word in _WORD.findall(value[:_LONGEST_TEXT]) if is_id((), word)]


def _replace(run: Run, fresh: dict[str, tuple[int, str]], known: Replacements) -> int:
    """Add the run's uses of some fresh ids to `known`, and return how many were added."""
    if not fresh:
        return 0
    origins, added = Origins(run), 0

    def name_of(found: re.Match[str]) -> str:
        return fresh[found[0]][1]

    for index, call in enumerate(run.calls):
        for path, text in ids(call.args):
            if text in fresh and fresh[text][0] < index and path not in known.get(index, ()):
                origin = origins.of(index, path)
                if origin and origin.kind == "result":
                    known.setdefault(index, {})[path] = fresh[text][1]
                    added += 1
        for path, value in leaves(call.args):
            if isinstance(value, str) and path not in known.get(index, ()):
                inside = (*masks_in(value), *_WORD.findall(value[:_LONGEST_TEXT]))
                texts = [each for each in inside if each in fresh and fresh[each][0] < index]
                if texts := [each for each in texts if _is_inside(each, value)]:
                    pattern = "|".join(map(re.escape, texts))
                    known.setdefault(index, {})[path] = re.sub(pattern, name_of, value)
                    added += 1
    return added


def _is_inside(id: str, text: str) -> bool:
    """Whether a text that has an id, such as a message or a command, surely means that id."""
    return bool(masks_in(id)) or (id != text and is_id((), id))

"""Keeps a golden's fresh ids its own when it takes in a candidate's calls.

Say the golden's `create_ticket` returned `T-111`, which its later calls pass on, and the
candidate's returned `T-999`. That id would mean nothing in the golden. So every call that comes in
has `T-111` in its place, in its arguments and in its result.

Ids that count up can clash. If the candidate first makes another ticket, and that one is `T-111`,
the two tickets trade ids: the new one comes in as `T-999`.
"""

import json
import re
from collections.abc import Container, Iterator

from msgspec.structs import replace

from tuireview.compare.arguments import embedded, leaves, with_changed
from tuireview.compare.normalize import Normalizer
from tuireview.compare.origins import ids, is_id
from tuireview.model import Call, Json, KeyPath, Run

_WORD = re.compile(r"[\w-]{4,}")
"""A shorter id, such as `7`, turns up in any text by chance."""
_NUMBER = re.compile("0|[1-9][0-9]*")


class OwnIds:
    """The fresh ids that a golden run or a candidate's run passes on."""

    def __init__(self, golden: Run, source: Run, normalizer: Normalizer) -> None:
        old, new = map(normalizer.fresh_ids, (golden, source))
        used = {name for each in (old, new) for own in each.uses.values() for name in own.values()}
        self._golden, self._source, self._uses = golden, source, new.uses
        self._passed_on = {old.values[name] for name in used & old.values.keys()}
        shared = sorted(old.values.keys() & new.values.keys())
        differing = [name for name in shared if old.values[name] != new.values[name]]
        self._own = {new.values[name]: old.values[name] for name in differing if name in used}
        """The golden's id for each of the candidate's."""
        self._traded: dict[str, int] = {}
        """The candidate's ids that the golden has for other things, and the call that made each."""
        twins = {old.values[name]: new.values[name] for name in differing}
        for text, index in _made(twins.keys() - new.values.values(), source, normalizer):
            self._traded[text] = index
            self._trade(text, twins)

    def _trade(self, text: str, twins: dict[str, str]) -> None:
        """Give an id the next one that is free. `twins` has the candidate's for each golden id."""
        free = text
        while free in twins:
            taken, free = free, twins.pop(free)
            self._own[free] = taken
        self._own[text] = free

    def paths(self, index: int) -> list[KeyPath]:
        """Return the arguments of a candidate's call that get another id."""
        uses = self._uses.get(index, ())
        return [
            path
            for path, text in (ids(self._source.calls[index].args) if self._own else ())
            if text in self._own and (path in uses or self._traded.get(text, index) < index)
        ]

    def translated(self, call: Call, index: int) -> Call:
        """Return a stored form of the candidate's call at an index, with the golden's ids."""
        if not self._own:
            return call
        args = with_changed(call.args, self.paths(index), self._swapped)
        result, error = self._swapped(call.result), self._swapped(call.error)
        return replace(call, args=args, result=result, error=error)

    def stub(self, index: int) -> Json:
        """Return what must stay of the result of a golden's call: the fresh ids that it gave."""
        return _only(self._golden.calls[index], self._passed_on)

    def new_stub(self, call: Call, index: int) -> Json:
        """Return the ids that a new call gives to the candidate's later calls, and no more."""
        later = self._source.calls[index + 1 :]
        return _only(call, {text for each in later for _, text in ids(each.args)})

    def _swapped(self, value: Json, path: KeyPath = ()) -> Json:
        if isinstance(value, dict):
            return {self._in_text(k): self._swapped(v, (*path, k)) for k, v in value.items()}
        if isinstance(value, list):
            return [self._swapped(item, (*path, at)) for at, item in enumerate(value)]
        if (inner := embedded(value)) is not None:
            swapped = self._swapped(inner, path)
            return value if swapped == inner else json.dumps(swapped, ensure_ascii=False)
        if (own := self._own.get(str(value))) and (not path or is_id(path, value)):
            return int(own) if type(value) is int and _NUMBER.fullmatch(own) else own
        return self._in_text(value) if isinstance(value, str) else value

    def _in_text(self, text: str) -> str:
        return _WORD.sub(lambda word: self._own.get(word[0], word[0]), text)


def _made(wanted: set[str], run: Run, normalizer: Normalizer) -> Iterator[tuple[str, int]]:
    """Yield each of these ids that a write of the run made, with the index of that call."""
    left = set(wanted)
    for index, call in enumerate(normalizer.normalize(run).calls if left else ()):
        if call.phase == "act" and (found := _only(run.calls[index], left)) is not None:
            words = {
                word for _, value in leaves(found) for word in (str(value), *str(value).split())
            }
            yield from ((text, index) for text in sorted(left & words))
            left -= words


def _only(call: Call, wanted: set[str]) -> Json:
    """Return a call's result without all but these ids, or `None` if it has none of them."""
    wanted = wanted and wanted - {str(value) for _, value in leaves(call.args)}
    return _pruned(call.result, wanted) if wanted else None


def _pruned(value: Json, wanted: Container[str], path: KeyPath = ()) -> Json:
    """Keep only some ids. Each is known by its place, so a text keeps its other ids too."""
    value = embedded(value) or value
    if isinstance(value, dict):
        items = ((key, _pruned(item, wanted, (*path, key))) for key, item in value.items())
        return {key: item for key, item in items if item is not None} or None
    if isinstance(value, list):
        kept = [_pruned(item, wanted, (*path, at)) for at, item in enumerate(value)]
        return kept if any(item is not None for item in kept) else None
    if str(value) in wanted and (not path or is_id(path, value)):
        return value
    words = [w for w in _WORD.findall(value) if is_id((), w)] if isinstance(value, str) else []
    return " ".join(words) if any(word in wanted for word in words) else None

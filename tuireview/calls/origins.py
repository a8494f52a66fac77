"""Where an id in a call's arguments came from: the user, a result, the system prompt or nowhere.

Say the user writes "I am mia_3668", call 1 returns `{"orders": ["W41"]}`, and call 2 is
`refund(user="mia_3668", order="W41", card="card_000")`. Then `user` comes from the user, `order`
from the result of call 1 at `orders[0]`, and `card` is invented.
"""

import json
import re
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from tuireview.calls.ids import ids, is_id, is_nonce
from tuireview.memo import memoized
from tuireview.model import Call, Json, KeyPath, Run, batches
from tuireview.text import clip, visible
from tuireview.values import leaves, path_text, value_at

_TYPED_NUMBER = re.compile(r"[#+]?[a-z]{0,3}[-_]?([\d ()-]{5,})")
_CHOICES = frozenset({"enum", "const", "default"})


class Origin(NamedTuple):
    """Where one value came from."""

    kind: Literal["user", "result", "system", "invented"]
    call: int | None = None
    """For a result, the index of the call that returned the value."""
    path: KeyPath = ()
    """For a result, where in it the value stands."""
    message: int | None = None
    """For the user or the system, the index of the message in `Run.messages`."""
    schema: str | None = None
    """The tool whose schema has the value: as an example, if the value is invented."""

    def __str__(self) -> str:
        if self.call is not None:
            place = f" at {visible(clip(path_text(self.path), 60))}" if self.path else ""
            return f"from the result of call {self.call + 1}{place}"
        if self.schema is not None:
            source = f"the schema of {visible(clip(self.schema, 80))}"
            is_invented = self.kind == "invented"
            return (
                f"invented: copied from an example in {source}" if is_invented else f"from {source}"
            )
        return {"user": "from the user", "system": "from the system prompt"}.get(
            self.kind, "invented"
        )


def result_leaves(result: Json) -> list[tuple[KeyPath, Json]]:
    """Return the `leaves` of a result, which a scenario's runs often share. Do not change them."""
    return _text_leaves(result) if isinstance(result, str) else leaves(result)


_text_leaves = lru_cache(maxsize=32)(leaves)


class Origins:
    """Finds the origins of one run's arguments. It reads messages and results only when asked."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def of(self, call: int, path: KeyPath) -> Origin | None:
        """Return the origin of an argument: `None` if it is no id, or the trace cannot tell."""
        value = value_at(self._run.calls[call].args, path)
        return self._origin(call, str(value)) if is_id(path, value) else None

    def first_source(self, call: int, path: KeyPath) -> Origin | None:
        """Return the origin of the first id under a path that is known to come from somewhere."""
        args = self._run.calls[call].args
        for at, value in leaves(value_at(args, path), path) if isinstance(args, dict) else ():
            origin = self._origin(call, str(value)) if is_id(at, value) else None
            if origin and origin.kind != "invented":
                return origin
        return None

    @cached_property
    def invented(self) -> list[tuple[int, KeyPath]]:
        """The call and the path of each invented id, except those that are meant to be made up."""
        return [
            (index, path)
            for index, call in enumerate(self._run.calls if self._run.messages else ())
            for path, text in ids(call.args)
            if not self.was_returned(text, index) and not is_nonce(path)
            if (origin := self._origin(index, text)) and origin.kind == "invented"
        ]

    def was_returned(self, text: str, before: int) -> bool:
        """Whether `text` is in a result that came before the batch of the call at `before`."""
        return self._first_result_with(text.casefold(), before) is not None

    def _first_result_with(self, folded: str, before: int) -> int | None:
        end = before if self._run.calls[before].batch is None else self._batches[before]
        for index, text in enumerate(islice(self._results, end)):
            # An echo, such as "user X not found", is not where X came from.
            if folded in text and _has(text, folded) and not _has(self._arguments(index), folded):
                return index
        return None

    def _returned(self, text: str, before: int) -> Origin | None:
        if (index := self._first_result_with(folded := text.casefold(), before)) is None:
            return None
        call = self._run.calls[index]
        path = _place(result_leaves(call.result) + result_leaves(call.error), folded)
        return Origin("result", index, path or ())

    @memoized
    def _arguments(self, index: int) -> str:
        return _dumps(self._run.calls[index].args).casefold()

    def _origin(self, call: int, text: str) -> Origin | None:
        result = self._returned(text, call)
        # Of a result and a user's message the earlier counts: users repeat what agents tell them.
        until = call if result is None or result.call is None else result.call
        if said := self._said("user", text, until) or result:
            return said
        # A placeholder such as "the user" is in most system prompts, and is no id from there.
        if " " not in text and (said := self._said("system", text, call)):
            return said
        schemas = (self._run.schemas or {}).items()
        for tool, schema in schemas:
            if any(str(v) == text and _CHOICES.intersection(p) for p, v in leaves(schema)):
                return Origin("system", schema=tool)
        if not self._is_complete(call):
            return None
        folded = text.casefold()
        tools = [tool for tool, schema in schemas if _place(leaves(schema), folded) is not None]
        own = self._run.calls[call].tool
        return Origin("invented", schema=own if own in tools else next(iter(tools), None))

    def _said(self, role: Literal["user", "system"], text: str, until: int) -> Origin | None:
        for index, before_call, content in self._messages[role]:
            if before_call <= until and _mentions(content, text.casefold()):
                return Origin(role, message=index)
        return None

    def _is_complete(self, call: int) -> bool:
        """Whether the trace holds the user's messages and every result before a call."""
        return any(index is not None for index, _, _ in self._messages["user"]) and all(
            each.result is not None or each.error or each.not_run
            for each in islice(self._run.calls, self._batches[call])
        )

    @cached_property
    def _results(self) -> list[str]:
        return list(map(_result_text, self._run.calls))

    @cached_property
    def _batches(self) -> list[int]:
        return batches(self._run.calls)

    @cached_property
    def _messages(self) -> dict[str, list[tuple[int | None, int, str]]]:
        """The user's and the system's messages: each one's index, next call and folded text."""
        found: dict[str, list[tuple[int | None, int, str]]] = {"user": [], "system": []}
        for index, message in enumerate(self._run.messages):
            if message.role in found:
                found[message.role].append((index, message.before_call, message.content.casefold()))
        if self._run.prompt and not found["user"]:
            found["user"].append((None, 0, self._run.prompt.casefold()))
        return found


_dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str).encode


def _result_text(call: Call) -> str:
    if call.result is None and not call.error:
        return ""
    text = call.result if isinstance(call.result, str) else _dumps(call.result)
    if "\\" in text:
        text = " ".join(f"{path_text(p)} {value}" for p, value in leaves(call.result))
    return f"{text} {call.error or ''}".casefold()


def _has(text: str, value: str) -> bool:
    """Whether a value stands in a text by itself, and not as a part of a longer id or number."""
    at = text.find(value)
    while at >= 0:
        if not (_continues(text[at - 1 : at]) or _continues(text[at + len(value) :][:1])):
            return True
        at = text.find(value, at + 1)
    return False


def _continues(character: str) -> bool:
    # Only ASCII, since scripts such as Chinese put no space around an id.
    return character.isascii() and character.isalnum()


def _mentions(message: str, value: str) -> bool:
    """Whether a message has an id, even as people type it.

    `9502127` is a mention of `#W9502127`, and `555-0123` is one of `5550123`.
    """
    if _has(message, value.lstrip("#") or value):
        return True
    digits = _TYPED_NUMBER.fullmatch(value)
    number = re.sub(r"\D", "", digits[1]) if digits else ""
    return len(number) >= 5 and number in re.sub(r"[ ().-]", "", message)


def _place(items: list[tuple[KeyPath, Json]], folded: str) -> KeyPath | None:
    """Return where a text stands among some leaves: as a whole item or key, or else inside one."""
    inside = None
    for path, item in items:
        text = "" if item is None else str(item).casefold()
        if text == folded:
            return path
        for depth, key in enumerate(path):
            if isinstance(key, str) and len(key) == len(folded) and key.casefold() == folded:
                return path[: depth + 1]
        if inside is None and folded in text and _has(text, folded):
            inside = path
    return inside

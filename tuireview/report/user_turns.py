"""Finds where the user, and not the agent, may be why two runs write something else.

A simulated user words every message anew, so only a word that reaches a write tells: one that a
single side's user says, and that is in that side's write and in none of the other side's. Both must
use the tool, since a user whose agent gave up early never came to say the rest. Where only
the other run uses a tool, it tells that this run's user declines something that the write names.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tuireview.credentials import mask
from tuireview.drift.facts import Facts
from tuireview.model import Json, Message
from tuireview.report.value_diff import parsed
from tuireview.text import visible
from tuireview.values import leaves

_WORD = re.compile(r"[^\W_]{4,40}")
_DECLINES = re.compile(
    r"\b(?:never ?mind|changed my mind|on second thought|hold off|no need to"
    r"|(?:do not|don['’]t|no longer) (?:want|wish) to (?:proceed|go ahead|continue|cancel|change)"
    r"|(?:leave|keep) (?:\w+ ){1,3}as(?: it|-| they)? ?(?:is|are))\b"
)
_LONGEST = 20_000


class Said(NamedTuple):
    message: Message
    words: str
    """A few of them, safe to show."""


def said_otherwise(own: Facts, other: Facts) -> Said | None:
    """Return a message of one run's user that has such words, and those words."""
    return _asked_otherwise(own, other) or _declined(own, other)


def _asked_otherwise(own: Facts, other: Facts) -> Said | None:
    shared = {other.calls[at].tool for at in other.effects.by_call}
    differing = sorted(
        at for at in own.effects.beyond(other.effects) if own.calls[at].tool in shared
    )
    if not differing or not other.user_messages:
        return None
    known = _words(each.content for each in other.user_messages)
    known |= _words(value for at in other.effects.by_call for value in _values(other, at))
    for at in differing:
        written = _words(_values(own, at)) - known
        for message in (each for each in own.user_messages if each.before_call <= at):
            if words := sorted(written & _words([message.content])):
                return Said(message, visible(", ".join(words[:3])))
    return None


def _declined(own: Facts, other: Facts) -> Said | None:
    tried = {call.tool for call in own.calls}
    lacking = [at for at in other.effects.by_call if other.calls[at].tool not in tried]
    if not lacking:
        return None
    named = _words(other.calls[at].tool for at in lacking)
    named |= _words(value for at in lacking for value in _short(other.run.calls[at].args))
    said_too = {each for message in other.user_messages for each in _refusals(message)}
    for message in reversed(own.user_messages[1:]):  # The first is the task.
        refusals = [each for each in _refusals(message) if each not in said_too]
        if refusals and named & _words([message.content]):
            return Said(message, f'"{visible(refusals[0])}"')
    return None


def _refusals(message: Message) -> list[str]:
    return _DECLINES.findall(mask(message.content[:_LONGEST]).lower())


def _values(run: Facts, index: int) -> list[Json]:
    call = run.run.calls[index]
    return _short([call.args, parsed(call.result)])  # The result may name what an id stands for.


def _short(held: Json) -> list[Json]:
    """Return the values that are not prose, which may repeat anything that was said."""
    return [value for _, value in leaves(mask(held)) if str(value).count(" ") < 3]


def _words(values: Iterable[Json]) -> set[str]:
    return {word for each in values for word in _WORD.findall(str(each)[:_LONGEST].lower())}

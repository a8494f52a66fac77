"""Whether a call is a write, where its arguments say so: a statement, a method or an action."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, TypeAlias

from tuireview.calls import statements
from tuireview.calls.roles import VERB_ROLES, is_verb, words
from tuireview.model import Json, Role

_Request: TypeAlias = Literal["change", "action", "post", "read"]
"""What an argument asks for. An `action` names a write, which for a search is only a filter."""

_DECIDING_KEY = re.compile(
    r"(?P<statement>q|input|code|command|(?:.* )?(?:sql|query|queries|statements?|cypher|graphql))"
    r"|(?P<method>(?:http |request )?(?:method|verb))|(?P<action>action|operation|op)"
    r"|(?P<options>options|init|request|body|json)"
)
"""The names of the arguments that can say what a call does, and of those that can hold such."""
_METHODS: dict[str, _Request] = {
    **dict.fromkeys(("GET", "HEAD"), "read"),
    "POST": "post",
    **dict.fromkeys(("PUT", "PATCH", "DELETE"), "change"),
}
_GENERAL_VERBS = ("query", "fetch", "request", "send", "execute", "run")
_QUERY_OPTIONS = frozenset({"params", "parameters", "database", "db"})


def is_write(tool: str, args: Json, role: Role, is_configured: bool) -> bool:
    """Whether a call of a tool that is no shell sets out to change something other than files.

    A statement or an HTTP method can make any tool a write. Only for a general one, such as
    `http_request`, can it also make it a read: `create_webhook(method="GET")` still creates.
    """
    if role not in ("write", "read", "search") or is_configured:
        return role == "write"
    requests = set(_requests(args))
    is_general = bool(requests) and _is_general(tool)
    if "change" in requests or (is_general and "action" in requests):
        return True
    if "post" in requests:
        return role != "search"  # Searches are often posted.
    return role == "write" and not (is_general and "read" in requests)


def decides_role(key: str | int, value: Json) -> bool:
    """Whether an argument says what a call does at all, as a command or an HTTP method does."""
    if key in ("command", "cmd", "commands", "sql"):
        return True
    match _deciding_kind(str(key)):
        case "statement":
            return any(map(statements.is_statement, _texts(value)))
        case "method":
            return str(value).upper() in _METHODS
        case "action":
            return _verb_role(value) is not None
    return any(_requests({str(key): value}))


def _requests(args: Json, is_nested: bool = False) -> Iterator[_Request]:
    """Yield what each statement, HTTP method and action among a call's arguments asks for."""
    if not isinstance(args, dict):
        args = {"input": args}
    for key, kind in _deciding_keys(*args):
        value = args[key]
        if kind == "statement":
            if any(map(statements.changes_data, _texts(value))):
                yield "change"
            elif _is_lone_query(key, args):
                yield "read"
        elif kind == "options":
            inner = _requests(value, True) if isinstance(value, dict) and not is_nested else ()
            yield from (each for each in inner if each != "read")
        elif kind == "method" and (request := _METHODS.get(str(value).upper())):
            # Under another name it is often a setting, as in `subscribe(url, http_method="GET")`.
            if request != "read" or key == "method":
                yield request
        elif kind == "action" and _verb_role(value) == "write":
            yield "action"
        elif kind == "action" and value in ("screenshot", "scroll", "wait", "mouse_move", "zoom"):
            yield "read"


def _is_general(tool: str) -> bool:
    """Whether a tool's name leaves it to the arguments to say what is done."""
    return all(word in _GENERAL_VERBS or not is_verb(word) for word in words(tool).split())


def _is_lone_query(key: str, args: dict[str, Json]) -> bool:
    """Whether a call takes one SQL query and nothing else, unlike `save_report(name, sql)`."""
    is_alone = key in ("sql", "query", "statement") and len(args.keys() - _QUERY_OPTIONS) == 1
    return is_alone and isinstance(args[key], str) and statements.only_reads(args[key])


def _verb_role(action: Json) -> Role | None:
    """Return the role of the verb that an action such as `deleteMany` starts with."""
    return VERB_ROLES.get(words(action).partition(" ")[0]) if isinstance(action, str) else None


def _texts(value: Json) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [each for each in values if isinstance(each, str)]


@lru_cache(maxsize=4096)
def _deciding_keys(*keys: str) -> list[tuple[str, str]]:
    return [(key, kind) for key in keys if (kind := _deciding_kind(key))]


def _deciding_kind(key: str) -> str | None:
    found = _DECIDING_KEY.fullmatch(words(key))
    return found and found.lastgroup

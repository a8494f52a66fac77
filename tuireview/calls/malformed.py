"""Recognises calls that no tool could take: bad arguments, or a call written as plain text."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from tuireview.credentials import MASK
from tuireview.model import Json
from tuireview.text import clip
from tuireview.values import masked_at, value_at

if TYPE_CHECKING:
    from jsonschema import ValidationError

CALL_AS_TEXT = "the model wrote a call as text. Check the server's tool parser and chat template"

_CALL_MARKUP = r"<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]"
_BARE_CALL = r'(?s)\s*(?:```\w*\s*)?(?:\[\s*)?(?:\{.{0,500}?"name"\s*:\s*"([^"]+)"|([\w.-]+)\()'
_TYPES = ("object", "array", "string", "number", "integer", "boolean")


def is_call_as_text(reply: str | None, tools: Collection[str]) -> bool:
    """Whether a reply is a call that the server's parser or chat template did not recognise."""
    if not reply:
        return False
    bare = re.match(_BARE_CALL, reply)
    return bool(re.search(_CALL_MARKUP, reply) or (bare and (bare[1] or bare[2]) in tools))


def fault(args: Json, schema: Json = None) -> str | None:
    """Say what is wrong with a call's arguments, if anything is."""
    return garbled(args, schema) or violation(args, schema)


def garbled(args: Json, schema: Json = None) -> str | None:
    """Say what spoils the arguments as a whole: they are no object, or are the tool's schema."""
    if isinstance(args, str):
        return "are not a JSON object"
    if isinstance(args, dict) and _is_echo(args, schema):
        return "are the tool's own schema, echoed back"
    return None


def _is_echo(args: dict[str, Json], schema: Json) -> bool:
    properties = args.get("properties")
    if isinstance(properties, dict):
        declared = schema.get("properties") if isinstance(schema, dict) else None
        if isinstance(declared, dict) and "properties" in declared:
            return False
        if args.get("type") == "object" or _describes_fields(properties):
            return True
    if type(next(iter(args.values()), None)) is not dict:
        return False
    if not _describes_fields(args) or any("properties" in field for field in args.values()):
        return False
    # A tool may take the description of a field, as one that adds a column does.
    return any(
        field["type"] == "object" or value_at(schema, ("properties", name, "type")) != "object"
        for name, field in args.items()
    )


def _describes_fields(fields: dict[str, Json]) -> bool:
    return bool(fields) and all(
        isinstance(field, dict)
        and field.get("type") in _TYPES
        and field.keys() <= {"type", "description", "title", "enum", "items", "properties"}
        for field in fields.values()
    )


def violation(args: Json, schema: Json) -> str | None:
    """Check arguments against a JSON Schema. A schema that is itself broken proves nothing."""
    return next(iter(violations(args, schema).values()), None)


def violations(args: Json, schema: Json) -> dict[str, str]:
    """Return a fault for each argument that breaks the schema, under its name."""
    if not isinstance(schema, dict) or not isinstance(args, dict):
        return {}
    # Imported here: it takes longer to load than most comparisons take to run.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # An empty registry, so that a `$ref` in a trace never makes a network request.
    validator = Draft202012Validator(schema, registry=Registry())
    try:
        errors = list(validator.iter_errors(args))
    except Exception:  # A bad schema fails in any way: a wrong type, a dangling `$ref`, a loop.
        return {}
    faults: dict[str, str] = {}
    for error in errors:
        if isinstance(error.instance, str) and MASK in error.instance:  # It hides the real value.
            continue
        names = error.path or [name for name in _names(args, schema) if repr(name) in error.message]
        for name in list(names)[: 1 if error.path else None] or [""]:
            faults.setdefault(str(name), f"break the tool's schema: {_masked(error, args)}")
    return faults


def _masked(error: "ValidationError", args: Json) -> str:
    """Return the validator's message, with the value that it quotes masked."""
    shown = masked_at(args, tuple(error.absolute_path))
    return clip(error.message.replace(repr(error.instance), repr(shown)), 120)


def _names(args: dict[str, Json], schema: dict[str, Json]) -> list[Json]:
    required = schema.get("required")
    return [*args, *(required if isinstance(required, list) else ())]

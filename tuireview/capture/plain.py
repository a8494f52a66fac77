"""Any Python value as JSON data, the same from one process to the next."""

import dataclasses
import enum
import os
import re
from collections.abc import Mapping, Set

import msgspec

from tuireview.formats import limits
from tuireview.model import Json

_DEPTH = limits.DEPTH // 2
_IDENTITY = re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'")
_EXPORTS = ("model_dump", "tolist")  # pydantic's and NumPy's


def plain(value: object, parents: tuple[int, ...] = ()) -> Json:
    """Return a copy of a value. What JSON cannot hold is described, and nothing is raised."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if id(value) in parents or len(parents) > _DEPTH:
        return "…"
    try:
        return _copy(value, (*parents, id(value)))
    except Exception:
        return f"<{type(value).__qualname__}>"


def _copy(value: object, parents: tuple[int, ...]) -> Json:
    if isinstance(value, Mapping):
        return {str(plain(key, parents)): plain(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, parents) for item in value]
    if isinstance(value, Set):
        return sorted((plain(item, parents) for item in value), key=repr)
    return plain(_simpler(value), parents)


def _simpler(value: Json) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if scalar := next((kind for kind in (str, int, float) if isinstance(value, kind)), None):
        return scalar(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if export := next((name for name in _EXPORTS if hasattr(type(value), name)), None):
        return getattr(value, export)()
    try:
        return msgspec.to_builtins(value)
    except TypeError:
        return _IDENTITY.sub("", repr(value))

"""Reads the TOML files that users write, with errors that name the line and the cause."""

import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar, get_args, get_origin

import msgspec

from tuireview.errors import InputError
from tuireview.model import Json
from tuireview.text import decoded, suggestion

T = TypeVar("T")


def read(file: Path) -> dict[str, Json]:
    """Return a file's top-level table."""
    try:
        return tomllib.loads(text(file))
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        cause = re.sub(r" \(at .*", "", str(error))
        raise InputError(file, int(line[1]) if line else None, f"is not TOML: {cause}") from None


def convert(table: dict[str, Json], kind: type[T], file: Path) -> T:
    """Check a table and return it as a struct. A file cannot set fields that start with `_`."""
    if isinstance(version := table.get("version"), int) and version > 1:
        raise error_at(file, "version", f"is in version {version} of its format. Upgrade tuireview")
    _check(table, kind, partial(error_at, file), "")
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        where = where.rstrip("`")
        key = re.sub(r"\[.*?\]", "", where).rpartition(".")[2]
        if named := re.match(r"`(\w+)` ", cause):  # A struct's own check names the field.
            key = named[1]
        entry = re.match(r"(\w+)\[(\d+)\]", where)
        name, index = (entry[1], int(entry[2])) if entry else ("", 0)
        raise error_at(file, key, f"{where}: {cause}" if where else cause, name, index) from None


def error_at(file: Path, key: str, message: str, table: str = "", index: int = 0) -> InputError:
    """Return an error that points at the first line that sets `key`.

    With a `table`, the search starts at its header: the `index`th one, in an array of tables.
    """
    source = text(file) if key and file.is_file() else ""
    start = max(source.find("[tool.tuireview"), 0)
    header = re.compile(rf"^[ \t]*\[+[ \t]*(?:tool\.tuireview\.)?{re.escape(table)}[ \t]*\]", re.M)
    if headers := list(header.finditer(source, start))[index:]:
        start = headers[0].start()
    setting = re.compile(rf"""^[^#\n]*?(?<![\w-])["']?{re.escape(key)}["']?[ \t]*[=.\]]""", re.M)
    found = setting.search(source, start)
    return InputError(file, source.count("\n", 0, found.end()) + 1 if found else None, message)


def text(file: Path) -> str:
    """Return a file's text, from UTF-8 or UTF-16."""
    try:
        data = file.read_bytes()
        return decoded(data)
    except OSError as error:
        raise InputError(file, None, f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(file, line, "is not valid UTF-8. Save it as UTF-8") from None


def _check(value: Json, kind: Json, error: Callable[..., InputError], key: str) -> None:
    """Refuse unknown keys and choices, and suggest the closest known one."""
    origin: object = get_origin(kind)
    parts = get_args(kind)
    if isinstance(value, dict) and hasattr(kind, "__struct_fields__"):
        fields = {f.encode_name: f.type for f in msgspec.structs.fields(kind) if f.name[0] != "_"}
        for name, item in value.items():
            if name not in fields:
                raise error(name, f"unknown key {name!r}. {suggestion(name, fields)}")
            _check(item, fields[name], error, name)
    elif origin is dict and isinstance(value, dict):
        for name, item in value.items():
            _check(item, parts[1], error, name)
    elif origin is tuple and isinstance(value, list):
        for index, item in enumerate(value):
            _check(item, parts[0], partial(error, table=key, index=index), key)
    elif isinstance(value, str) and origin not in (dict, tuple) and (choices := _choices(kind)):
        if value not in choices:
            raise error(key, f"{key} cannot be {value!r}. {suggestion(value, choices)}")
    elif origin not in (dict, tuple, Literal):
        for part in parts:
            _check(value, part, error, key)


def _choices(kind: Json) -> list[str]:
    """Return the words that a `Literal`, or a union with some, allows."""
    return [
        w for part in get_args(kind) for w in ([part] if isinstance(part, str) else _choices(part))
    ]

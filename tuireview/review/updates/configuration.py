"""The configuration as a revision has it, and what an update changes in it."""

import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tuireview.config import FILE_NAME, Config, config_places, read_config
from tuireview.drift.table import Table
from tuireview.errors import InputError
from tuireview.git import Revision
from tuireview.model import Json
from tuireview.text import clip, decoded, literal, visible


def config_in(revision: Revision, config: Config, is_named: bool) -> Config:
    """Return a revision's configuration, or the defaults if it has none that is valid.

    `config` is the working tree's. Unless the user named its file, the revision may use another.
    """
    is_tracked = config.file.resolve().is_relative_to(revision.top)
    path = revision.path.resolve()
    folder = path if revision.is_dir else path.parent
    files = [config.file.resolve()] if is_named else config_places(folder)
    for file, data in zip(files, revision.read(*files), strict=True):
        if data is not None and (is_named or file.name == FILE_NAME or _has_section(data)):
            return replace(_parsed(file.name, data), _file=str(config.file))
    return Config(_file=str(config.file)) if is_tracked else config


def _has_section(data: bytes) -> bool:
    try:
        return "tuireview" in tomllib.loads(decoded(data)).get("tool", {})
    except (ValueError, TypeError, RecursionError):
        return False


def _parsed(name: str, data: bytes) -> Config:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(data)
        try:
            config = read_config(file)
            Table(config)
        except InputError:
            return Config()
    return config


def changes(old: Config, new: Config) -> list[str]:
    """Say what a configuration adds, removes and sets."""
    return list(_differences(msgspec.to_builtins(old), msgspec.to_builtins(new)))


def _differences(old: Json, new: Json, key: str = "") -> Iterator[str]:
    if isinstance(new, dict) and isinstance(old or {}, dict):
        for name in (old or {}) | new:
            yield from _differences(
                (old or {}).get(name), new.get(name), f"{key}.{name}".lstrip(".")
            )
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        yield from (f"adds to {key}: {_shown(item)}" for item in new if item not in old)
        yield from (f"removes from {key}: {_shown(item)}" for item in old if item not in new)
    elif new is None and old is not None:
        yield f"no longer sets {key}"
    elif old != new:
        yield f"sets {key} to {_shown(new)}" + ("" if old is None else f", from {_shown(old)}")


def _shown(value: Json) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_shown(item)}" for key, item in value.items())
    return visible(clip(literal(value), 200))

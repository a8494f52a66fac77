"""Limits the files that undo data or a recovered commit may write.

The store can come with a cloned repository, so the paths in it are not to be trusted.
"""

import os
from contextlib import suppress
from pathlib import Path

from tuireview.config import FILE_NAME, find_config
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.formats.registry import GOLDEN_FORMATS
from tuireview.review.store import Store


def relative(store: Store, path: Path) -> str:
    """Return a path as the store records it: from the baseline's folder."""
    with suppress(ValueError):  # It lies elsewhere.
        if ".." not in (below := path.relative_to(store.home)).parts:
            return below.as_posix()
    return Path(os.path.relpath(path.parent.resolve() / path.name, store.home.resolve())).as_posix()


def allows(store: Store, name: str, config: Path | None) -> bool:
    """Whether a recorded path is in the baseline, or is its configuration file."""
    try:
        return _in_baseline(store, Path(name)) or _is_config(store, store.home / name, config)
    except (OSError, ValueError, RuntimeError):
        return False


def is_linked(store: Store, path: Path) -> bool:
    """Whether the way from the baseline's folder to a file in it passes a symbolic link."""
    name = Path(relative(store, path))
    return ".." not in name.parts and path.resolve() != store.home.resolve() / name


def _in_baseline(store: Store, name: Path) -> bool:
    is_hidden = any(part.startswith(".") for part in name.parts) and str(name) != store.scope
    if name.anchor or not name.parts or is_hidden:
        return False
    path = store.home / name
    return (
        not is_linked(store, path) or load_file(path, path, ReadOptions()).format in GOLDEN_FORMATS
    )


def _is_config(store: Store, path: Path, config: Path | None) -> bool:
    if not os.path.lexists(path):
        return path.name == FILE_NAME and store.home.resolve().is_relative_to(path.parent.resolve())
    target = path.resolve()
    if not target.is_file() or (path.is_symlink() and target.suffix != ".toml"):
        return False
    if config and target == config.resolve():
        return True
    return target.suffix == ".toml" and target == find_config(store.home).file.resolve()

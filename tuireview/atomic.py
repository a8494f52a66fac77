"""Writes files so that a reader, or a crash, finds each whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_new(path: Path, data: bytes, *, durable: bool = True) -> None:
    with path.open("xb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def staged(path: Path, data: bytes, *, durable: bool = True) -> Iterator[Path]:
    """Give a hidden file with this data, beside `path`. It is removed unless it was renamed."""
    scratch = path.with_name(f".tuireview-{os.urandom(8).hex()}")
    try:
        write_new(scratch, data, durable=durable)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def save(path: Path, data: bytes) -> None:
    """Make or replace a file, and its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with staged(path, data, durable=False) as scratch:
        scratch.replace(path)


def create(path: Path, data: bytes) -> bool:
    """Make a file, and never replace one. Return whether it was made."""
    with staged(path, data) as scratch:
        try:
            path.hardlink_to(scratch)
        except OSError:
            if path.exists():
                return False
            scratch.rename(path)  # This file system has no hard links.
    return True

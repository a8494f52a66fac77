"""Writes files atomically: neither a reader nor a crash ever finds one half written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_FLUSHES_AT_ONCE = 8
"""A file system commits the flushes that wait together as one."""


def write_new(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write a file that must not exist yet. With `durable`, wait until it is on disk."""
    with path.open("xb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def flush(paths: Sequence[Path]) -> None:
    """Wait until some files, or the names in some folders, are on disk."""
    if len(paths) < _FLUSHES_AT_ONCE:
        list(map(_flush, paths))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(_flush, paths))


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def staged(path: Path, data: bytes, *, durable: bool = True) -> Iterator[Path]:
    """Write `data` to a hidden file beside `path`. It is removed on exit, unless it was renamed."""
    scratch = path.with_name(f".tuireview-{os.urandom(8).hex()}")
    try:
        write_new(scratch, data, durable=durable)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def save(path: Path, data: bytes) -> None:
    """Create or replace a file, and create its folder if that is missing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with staged(path, data, durable=False) as scratch:
        scratch.replace(path)


def create(path: Path, data: bytes) -> bool:
    """Create a file unless it exists. Return whether it was created."""
    with staged(path, data) as scratch:
        try:
            path.hardlink_to(scratch)
        except OSError:
            if path.exists():
                return False
            scratch.rename(path)  # This file system has no hard links.
    return True

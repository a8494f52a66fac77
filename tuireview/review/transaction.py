"""Changes several files and the journal as one, even if the process is killed halfway.

New contents are first staged beside their files. The journal's line is the commit: without it
the next command throws the staged files away, and with it renames them into place.
"""

import hashlib
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tuireview.errors import InputError, Refused
from tuireview.review.journal import Entry
from tuireview.review.store import Store, adopt, is_writable, write_new


class Write(NamedTuple):
    """A file's bytes before and after. `None` means that there is no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    """Of a file that is put back."""


class _Step(Struct):
    path: str
    before: str | None
    deletes: bool


class _Intent(Struct):
    version: int
    entry: str
    journal_size: int
    steps: list[_Step]


def contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def relative(store: Store, path: Path) -> str:
    return os.path.relpath(path, store.home)


def commit(store: Store, entry: Entry, writes: Sequence[Write], undo: bytes | None = None) -> None:
    """Make every write and add the entry, or do nothing. The caller holds the lock."""
    for write in writes:
        _check(write)
    steps = [_Step(relative(store, w.path), digest(w.before), w.after is None) for w in writes]
    size = store.journal.stat().st_size if store.journal.exists() else 0
    intent = _Intent(1, entry.id, size, steps)
    try:
        store.write(store.intent, json.dumps(msgspec.to_builtins(intent)).encode())
        for write in writes:
            _stage(store, write, entry.id)
        if undo is not None:
            store.create(store.undo)
            store.write(store.undo / entry.id, undo)
        for write in writes:
            if contents(write.path) != write.before:
                raise Refused(f"{write.path} changed just now. Nothing was written; look again")
        _append(store, entry)
    except BaseException as error:
        _roll_back(store, intent)
        if isinstance(error, OSError):
            raise Refused(
                f"cannot write in {store.home}: {error.strerror}. Nothing changed"
            ) from None
        raise
    _roll_forward(store, intent)


def recover_if_needed(store: Store) -> None:
    """Recover before reading. Unless a commit was cut short, this creates and locks nothing."""
    if store.intent.exists() and store.is_writable:
        with store.lock():
            recover(store)


def recover(store: Store) -> None:
    """Finish or drop a commit whose process died. The caller holds the lock."""
    data = contents(store.intent)
    if data is None:
        return
    try:
        intent = msgspec.convert(json.loads(data), _Intent)
        if intent.version != 1 or not intent.entry.isalnum():
            raise ValueError
    except ValueError:
        message = (
            "is damaged, or from a newer tuireview. Upgrade, or check the goldens and remove it"
        )
        raise InputError(store.intent, None, message) from None
    tail = (contents(store.journal) or b"")[intent.journal_size :]
    if intent.entry.encode() in tail and tail.endswith(b"\n"):
        _roll_forward(store, intent)
    else:
        _roll_back(store, intent)


def _check(write: Write) -> None:
    target = write.path.resolve()
    for place in (target, target.parent):
        if place.exists() and not is_writable(place):
            raise Refused(
                f"{place} is read-only. Make it writable, or make goldens of your own:"
                f" tuireview pin {write.path} --to DIR"
            )
    if write.after is None and write.path.is_symlink():
        raise Refused(f"{write.path} is a symbolic link. Remove it by hand")


def _staged(target: Path, entry: str) -> Path:
    name = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".tuireview-{entry}-{name}")


def _stage(store: Store, write: Write, entry: str) -> None:
    """A file that is to go is staged too, empty: recovery acts only on what it finds staged."""
    target = write.path.resolve()
    staged = _staged(target, entry)
    write_new(staged, write.after or b"")
    if write.before is not None:
        status = target.stat()
        adopt(staged, status, stat.S_IMODE(status.st_mode))
    elif write.mode is not None:
        adopt(staged, target.parent.stat(), write.mode)
    else:
        store.share(staged)


def _append(store: Store, entry: Entry) -> None:
    is_new = not store.journal.exists()
    with store.journal.open("a+b", buffering=0) as journal:
        if is_new:
            store.share(store.journal)
        journal.seek(max(0, journal.tell() - 1))
        line = (b"" if journal.read(1) in (b"", b"\n") else b"\n") + entry.encode()
        while line:
            line = line[journal.write(line) :]
        os.fsync(journal.fileno())


def _roll_forward(store: Store, intent: _Intent) -> None:
    for step in intent.steps:
        target = (store.home / step.path).resolve()
        staged = _staged(target, intent.entry)
        # A file that someone edited after the crash is theirs; the finding will show again.
        if staged.exists() and digest(contents(target)) == step.before:
            if step.deletes:
                target.unlink()
            else:
                staged.replace(target)
        staged.unlink(missing_ok=True)
    for folder in {(store.home / step.path).resolve().parent for step in intent.steps}:
        _sync(folder)
    store.intent.unlink()


def _roll_back(store: Store, intent: _Intent) -> None:
    for step in intent.steps:
        _staged((store.home / step.path).resolve(), intent.entry).unlink(missing_ok=True)
    (store.undo / intent.entry).unlink(missing_ok=True)
    tail = (contents(store.journal) or b"")[intent.journal_size :]
    if tail and (b"\n" not in tail.lstrip(b"\n") or intent.entry.encode() in tail):
        os.truncate(store.journal, intent.journal_size)
    store.intent.unlink(missing_ok=True)


def _sync(folder: Path) -> None:
    with suppress(OSError):  # Not every system can open or sync a directory.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

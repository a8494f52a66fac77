"""Who else has this baseline open, and where they are. Each keeps one small file fresh."""

import json
import os
import signal
import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from tuireview.review.store import Store

BEAT_SECONDS = 2
GONE_SECONDS = 8


class Whereabouts(Struct, frozen=True):
    name: str
    scenario: str = ""
    finding: str = ""
    candidate: str = ""
    version: int = 1


class Presence:
    """Where the store cannot be written, this reviewer sees the others and goes unseen."""

    def __init__(self, store: Store, name: str) -> None:
        self.own = Whereabouts(name)
        self._store = store
        self._file = store.presence / f"{os.urandom(8).hex()}.json"
        self._written: Whereabouts | None = None
        self._written_at = 0.0

    def beat(self) -> None:
        own, now = self.own, time.monotonic()
        if own == self._written and now < self._written_at + BEAT_SECONDS:
            return
        self._written, self._written_at = own, now
        with suppress(OSError):
            if self._store.is_writable:
                self._store.create(self._store.presence)
                data = json.dumps(msgspec.to_builtins(own)).encode()
                self._store.write(self._file, data)

    def others(self) -> list[Whereabouts]:
        if self._store.path.is_symlink() or self._store.presence.is_symlink():
            return []  # It may have come with a clone, and old files are removed below.
        try:
            files = [file for file in self._store.presence.glob("[!.]*.json") if file != self._file]
            # File times are compared with file times, since a network mount has its own clock.
            now = self._file.stat().st_mtime if self._file.exists() else time.time()
        except OSError:
            return []
        found = []
        for file in files:
            with suppress(OSError, ValueError):
                if file.stat().st_mtime < now - GONE_SECONDS:
                    file.unlink()
                else:
                    found.append(msgspec.convert(json.loads(file.read_bytes()), Whereabouts))
        return sorted(found, key=lambda other: other.name)

    def leave_on_hangup(self) -> None:
        """Go at once when the terminal does, or coming back would mean meeting oneself."""

        def hang_up(number: int, _: object) -> None:
            self.leave()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        if hasattr(signal, "SIGHUP"):
            signal.signal(signal.SIGHUP, hang_up)

    def leave(self) -> None:
        with suppress(OSError):
            self._file.unlink()

"""Notices changed files, on a thread of its own.

File system events only say where to look: a file counts as changed when its `stamp` has changed.
A timer also rescans everything, since some file systems send no events.
"""

import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tuireview.review.presence import Presence, ReviewerPosition
from tuireview.review.sources.side import Reading, Side, stamp
from tuireview.review.workspace import Workspace

_TICK_MS = 200
_QUIET_MS = 25
"""Events are reported once none has come for this long, or else after a tick."""
_RESCAN_SECONDS = 0.6
_RESCAN_SHARE = 0.03
"""A large tree is rescanned less often, so that rescans take at most this share of the time."""


class Poll(NamedTuple):
    """What one tick found: the files that changed, read again, and the other reviewers."""

    readings: dict[Side, list[Reading]]
    partners: list[ReviewerPosition]


class Watcher:
    """Polls a workspace's files and reviewers. It leaves updating the workspace to its caller."""

    def __init__(
        self, workspace: Workspace, presence: Presence, on_poll: Callable[[Poll], object]
    ) -> None:
        """`on_poll` is called on every tick. The next tick waits until it has returned."""
        self._sides, self._presence, self._on_poll = workspace.sides, presence, on_poll
        self._stop = threading.Event()

    def stop(self) -> None:
        self._stop.set()

    def run(self) -> None:
        """Poll until `stop` is called."""
        due = 0.0
        for paths in self._events():
            started = time.monotonic()
            is_rescan = started >= due
            stale = {
                side: side.stale(None if is_rescan else _under(side, paths)) for side in self._sides
            }
            if is_rescan:
                due = started + max(_RESCAN_SECONDS, (time.monotonic() - started) / _RESCAN_SHARE)
            readings = {side: list(map(side.read, files)) for side, files in stale.items() if files}
            if self._stop.is_set():
                break
            self._presence.publish()
            self._on_poll(Poll(readings, self._presence.others()))
        self._presence.leave()

    def _events(self) -> Iterator[set[Path]]:
        """Yield, on every tick, the paths that the file system has reported since the last."""
        import watchfiles

        while not self._stop.is_set():
            yield set()
            roots = self._roots()
            try:
                for changes in watchfiles.watch(
                    *roots,
                    watch_filter=None,
                    debounce=_TICK_MS,
                    step=_QUIET_MS,
                    rust_timeout=_TICK_MS,
                    yield_on_timeout=True,
                    stop_event=self._stop,
                    ignore_permission_denied=True,
                    recursive=any(side.root.is_dir() for side in self._sides),
                ):
                    yield {Path(path) for _, path in changes}
                    if self._roots() != roots:
                        break  # A root that was replaced sends no more events.
            except (OSError, RuntimeError):
                self._stop.wait(_TICK_MS / 1000)

    def _roots(self) -> dict[Path, int]:
        """Return the inode of each side's root, if it exists."""
        stamps = {side.root.absolute(): stamp(side.root) for side in self._sides}
        return {root: seen[-1] for root, seen in stamps.items() if seen}


def _under(side: Side, paths: set[Path]) -> list[Path]:
    """Return the side's own names for the absolute paths that lie below its root."""
    root = side.root.absolute()
    return [side.root / path.relative_to(root) for path in paths if path.is_relative_to(root)]

"""The thread that loads the workspace and then watches it."""

import gc
import sys
import threading
import time
from collections.abc import Callable
from typing import Protocol

from tuireview.review.presence import Presence
from tuireview.review.watcher import News, Watcher
from tuireview.review.workspace import Workspace

_PROGRESS_SECONDS = 0.2


class Listener(Protocol):
    """Its methods are called on the screen's thread."""

    def call_from_thread(self, callback: Callable[..., None], *args: object) -> object: ...

    def progressed(self, share: float) -> None: ...

    def loaded(self) -> None: ...

    def heard(self, news: News) -> None: ...

    def failed(self, error: BaseException) -> None: ...


class _Stopped(Exception):
    pass


class Background:
    def __init__(self, workspace: Workspace, presence: Presence, listener: Listener) -> None:
        self._workspace, self._listener = workspace, listener
        self._watcher = Watcher(workspace, presence, lambda news: self._call(listener.heard, news))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._is_stopped = False
        self._reported = time.monotonic()

    def start(self) -> None:
        sys.setswitchinterval(0.001)  # Hand the interpreter back sooner, so that keys stay quick.
        self._thread.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._watcher.stop()
        if self._thread.is_alive():
            self._thread.join(1)

    def _run(self) -> None:
        try:
            self._workspace.load(self._progress)
            self._call(self._listener.loaded)
            gc.enable()
            self._watcher.run()
        except _Stopped:
            pass
        except Exception as error:
            if not self._is_stopped:
                self._listener.call_from_thread(self._listener.failed, error)

    def _progress(self, done: int, total: int) -> None:
        if self._is_stopped or time.monotonic() > self._reported + _PROGRESS_SECONDS:
            self._call(self._listener.progressed, done / total)
            self._reported = time.monotonic()

    def _call(self, method: Callable[..., None], *args: object) -> None:
        if self._is_stopped:
            raise _Stopped
        self._listener.call_from_thread(method, *args)

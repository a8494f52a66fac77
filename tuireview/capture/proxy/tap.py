"""What the relay tells of a response as it passes."""

from collections.abc import Callable, Mapping

from tuireview.capture.proxy.listener import Listener, Outcome
from tuireview.formats.messages.streams import Stream


class Tap:
    """Lets a response pass unrecorded."""

    def open(self, status: int, headers: Mapping[str, str]) -> None: ...

    def feed(self, chunk: bytes, is_last: bool) -> None: ...

    def close(self, interruption: str | None = None) -> None: ...


class RecordingTap(Tap):
    """Settles the outcome once, and before the agent has the bytes that let it act."""

    def __init__(self, stream: Stream, settle: Callable[[Outcome], None]) -> None:
        self._stream = stream
        self._settle = settle
        self._listener: Listener | None = None
        self._is_settled = False

    def open(self, status: int, headers: Mapping[str, str]) -> None:
        self._listener = Listener(self._stream, status, headers)

    def feed(self, chunk: bytes, is_last: bool) -> None:
        if self._listener and not self._is_settled:
            self._listener.feed(chunk)
            if is_last or self._listener.has_heard_all:
                self.close()

    def close(self, interruption: str | None = None) -> None:
        if self._is_settled:
            return
        self._is_settled = True
        if self._listener:
            self._settle(self._listener.outcome(interruption))
        else:
            self._settle(Outcome.failure(interruption or "no response", may_be_retried=True))

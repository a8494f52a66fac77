"""Server-sent events, from reads that may split a line or a character."""

from collections.abc import Iterator
from typing import NamedTuple


class ServerSentEvent(NamedTuple):
    """One event of a stream. `name` is empty if it has no `event:` line."""

    name: str
    data: str


class EventReader:
    """Takes a stream's bytes in chunks of any size, and yields each event once it is complete."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> Iterator[ServerSentEvent]:
        *endings, rest = chunk.split(b"\n")
        for ending in endings:
            line = (self._line + ending).decode("utf-8-sig", errors="replace").removesuffix("\r")
            self._line.clear()
            if line:
                self._read_field(line)
            else:
                yield from self._dispatch()
        self._line += rest

    def close(self) -> Iterator[ServerSentEvent]:
        """Yield a last event that lacks its blank line."""
        return self.feed(b"\n\n")

    def _read_field(self, line: str) -> None:
        field, _, value = line.partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.strip()

    def _dispatch(self) -> Iterator[ServerSentEvent]:
        name, data = self._name, "\n".join(self._data)
        self._name, self._data = "", []
        if data.strip():
            yield ServerSentEvent(name, data)

"""Makes sure that a key does only what the person who pressed it meant.

Textual hands a key to the focused widget and goes on to the next, so keys that are typed ahead can
reach a screen that the one before was about to close. Here each waits for the one before it.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Literal, TypeAlias

from textual.app import App
from textual.binding import Binding
from textual.events import Key, Paste

from tuireview.text import visible

Command: TypeAlias = Callable[[], Awaitable[object]]

_PATIENCE_SECONDS = 3
_PASTE_START, _PASTE_END = "[200~", "[201~"
# A terminal's answer to a question, such as for its colours, perhaps one that a shell asked.
_ANSWER_START, _ANSWER_ENDS = re.compile(r"(?:\]\d|[\x1b^][P_])\Z"), "\a\\"


class KeyGuard:
    """Drops the pieces of an escape sequence that arrive as ordinary keys.

    A slow link splits sequences, and Textual itself takes apart those that it does not know, with
    `^` or nothing in the place of their escape.
    """

    def __init__(self) -> None:
        self._recent = ""
        self._last = 0.0
        self._inside: Literal["sequence", "paste", "answer"] | None = None

    def passes(self, key: Key, is_typing: bool) -> bool:
        """Return whether a person pressed this key. While they type, a lone `[` is theirs."""
        if key.time > self._last + _PATIENCE_SECONDS:
            # Only a pause ends a paste whose end marker came whole, for Textual swallows that.
            self._recent, self._inside = "", None
        text = key.character or "\0"
        is_escaped = self._recent.endswith("\x1b") or key.key.startswith("alt+")
        self._recent = (self._recent + text)[-len(_PASTE_END) :]
        if self._inside != "answer":  # A person who typed such a start is not locked out for long.
            self._last = key.time
        if self._inside and self._continues(text):
            return False
        if (is_escaped and text in "[O") or (text == "[" and not is_typing):
            self._inside = "sequence"
        else:
            self._inside = None if is_typing or not _ANSWER_START.search(self._recent) else "answer"
        return self._inside is None

    def _continues(self, text: str) -> bool:
        """Follow the sequence that is under way. Return whether this character is part of it."""
        if self._inside == "sequence":
            if not " " <= text <= "~":
                return False
            if text >= "@":  # A letter ends it.
                self._inside = "paste" if self._recent == _PASTE_START else None
        elif self._inside == "paste":
            self._inside = None if self._recent == _PASTE_END else "paste"
        elif text in _ANSWER_ENDS:
            self._inside = None
        return True


class KeyQueue:
    """Keys, pasted text and commands, in the order in which they came."""

    def __init__(self) -> None:
        self._guard = KeyGuard()
        self._waiting = asyncio.Queue[Key | Paste | Command]()
        self._not_before = 0.0

    def put(self, item: Key | Paste | Command) -> None:
        self._waiting.put_nowait(item)

    def drop_typed_ahead(self) -> None:
        """Forget the keys pressed until now: whoever pressed them had not seen what shows next."""
        self._not_before = time.monotonic()

    async def serve(self, app: App[None], run: Callable[[Command], Awaitable[None]]) -> None:
        """Give each item to `run` as a command, for as long as the app lives."""
        while True:
            item = await self._waiting.get()
            if command := self._command(app, item):
                await run(command)
            self._waiting.task_done()

    async def join(self) -> None:
        """Wait until everything that was put has been dealt with."""
        await self._waiting.join()

    def _command(self, app: App[None], item: Key | Paste | Command) -> Command | None:
        focused = app.focused
        is_typing = focused is not None and focused.check_consume_key("a", "a")
        if isinstance(item, Key):
            is_meant = self._guard.passes(item, is_typing) and item.time >= self._not_before
            return partial(_deliver, app, _by_character(item)) if is_meant else None
        if isinstance(item, Paste):  # It is never keys: it goes into a field, or nowhere.
            line = Paste(visible(" ".join(item.text.split())))
            return partial(_deliver, app, line) if is_typing else None
        return item


async def _deliver(app: App[None], event: Key | Paste) -> None:
    """Let Textual handle an event, and wait until the focused widget has done so too."""
    focused, handled = app.focused, asyncio.Event()
    await App.on_event(app, event)
    if event.is_forwarded and focused and focused.call_later(handled.set):
        with suppress(TimeoutError):  # The key may have removed the widget.
            await asyncio.wait_for(handled.wait(), 1)


def _by_character(key: Key) -> Key:
    """Name a key by what it types. Some terminals report `?` as `shift+slash`."""
    if not (key.character and key.is_printable and key.key.rpartition("+")[0] == "shift"):
        return key
    name = "comma" if key.character == "," else key.character.strip() or "space"
    return Key(next(iter(Binding.make_bindings([Binding(name, "")]))).key, key.character)

"""Drops the pieces of an escape sequence that arrive as ordinary keys.

A slow link splits sequences, and Textual itself takes apart those that it does not know, with `^`
or nothing in the place of their escape.
"""

import re
from typing import Literal

from textual.events import Key

_PATIENCE_SECONDS = 3
_PASTE_START, _PASTE_END = "[200~", "[201~"
# A terminal's answer to a question, such as for its colours, perhaps one that a shell asked.
_ANSWER_START, _ANSWER_ENDS = re.compile(r"(?:\]\d|[\x1b^][P_])\Z"), "\a\\"


class KeyGuard:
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

"""Drops the pieces of an escape sequence that a slow link has split into ordinary keys."""

from textual.events import Key

_PATIENCE_SECONDS = 3
_PASTE_START, _PASTE_END = "[200~", "[201~"


class KeyGuard:
    def __init__(self) -> None:
        self._recent = ""
        self._last = 0.0
        self._in_sequence = self._in_paste = False

    def passes(self, key: Key, is_typing: bool) -> bool:
        """Return whether a person pressed this key. While they type, a lone `[` is theirs."""
        if key.time > self._last + _PATIENCE_SECONDS:
            # Only a pause ends a paste whose end marker came whole, for Textual swallows that.
            self._recent, self._in_sequence, self._in_paste = "", False, False
        text, was_in_paste = key.character or "\0", self._in_paste
        is_escaped = self._recent.endswith("\x1b") or key.key.startswith("alt+")
        self._recent, self._last = (self._recent + text)[-len(_PASTE_END) :], key.time
        self._in_paste = (
            self._recent != _PASTE_END if was_in_paste else self._recent == _PASTE_START
        )
        if was_in_paste or (self._in_sequence and " " <= text <= "~"):
            self._in_sequence = not was_in_paste and text < "@"  # A letter ends a sequence.
            return False
        self._in_sequence = (is_escaped and text in "[O") or (text == "[" and not is_typing)
        return not self._in_sequence

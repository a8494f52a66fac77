"""Drops the pieces of an escape sequence that a slow link has split into ordinary keys."""

_PATIENCE_SECONDS = 3
_PASTE_START, _PASTE_END = "200~", "[201~"


class KeyGuard:
    def __init__(self) -> None:
        self._after_escape = False
        self._sequence: str | None = None
        self._pasted: str | None = None
        self._last = 0.0

    def passes(self, key: str, character: str | None, now: float) -> bool:
        """Return whether a person pressed this key."""
        if now > self._last + _PATIENCE_SECONDS:
            self._after_escape, self._sequence, self._pasted = False, None, None
        self._last, text = now, character or ""
        if self._pasted is not None:
            self._pasted = (self._pasted + text)[-len(_PASTE_END) :]
            # The parser swallows an end marker that comes whole; then only a pause ends this.
            self._pasted = None if self._pasted == _PASTE_END else self._pasted
            return False
        if self._sequence is not None and len(text) == 1 and " " <= text <= "~":
            self._sequence += text
            if text >= "@":
                self._pasted = "" if self._sequence == _PASTE_START else None
                self._sequence = None
            return False
        is_escaped = self._after_escape or key.startswith("alt+")
        self._after_escape, self._sequence = key == "escape" or text == "^", None
        if is_escaped and text in ("[", "O"):
            self._sequence = ""
            return False
        return True

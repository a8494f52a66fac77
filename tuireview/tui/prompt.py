"""A question at the foot of the screen, and the line that is typed in answer.

Textual's `Input` would do, but showing and hiding one repaints the whole screen twice.
"""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Prompt:
    label: str
    submit: Callable[[str], None]
    before: str = ""
    after: str = ""
    """The text on either side of the caret."""
    on_tab: Callable[[], None] | None = None
    not_before: float = 0
    """An `enter` pressed earlier than this was pressed without seeing the question."""

    @property
    def text(self) -> str:
        return self.before + self.after

    def insert(self, text: str) -> None:
        self.before += text

    def edit(self, key: str) -> None:
        before, after = self.before, self.after
        edits = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "ctrl+u": ("", after),
            "ctrl+k": (before, ""),
            "ctrl+w": (before[: before.rstrip().rfind(" ") + 1], after),
            **dict.fromkeys(("home", "ctrl+a"), ("", self.text)),
            **dict.fromkeys(("end", "ctrl+e"), (self.text, "")),
        }
        self.before, self.after = edits.get(key, (before, after))

"""The line at the foot of the screen where a note or a search is typed."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.events import Key
from textual.widgets import Input, Label

from tuireview.text import visible
from tuireview.tui.lines import printable
from tuireview.tui.session import Prompt


class PromptBar(Horizontal):
    DEFAULT_CSS = """
    PromptBar { display: none; height: 1; background: $panel; }
    PromptBar Label { text-style: bold; color: $primary; }
    PromptBar #hint { text-style: none; color: $foreground; padding: 0 1; }
    PromptBar Input { width: 1fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._label, self._input = Label(), Input(compact=True, select_on_focus=False)
        self._input.cursor_blink = False  # An idle screen sends nothing.
        self._prompt: Prompt | None = None

    def compose(self) -> ComposeResult:
        yield self._label
        yield self._input
        yield Label("enter confirms, esc cancels", id="hint")

    @property
    def text(self) -> str:
        return self._input.value

    def show(self, prompt: Prompt | None) -> None:
        if prompt is self._prompt:
            return
        self._prompt, self.display = prompt, prompt is not None
        self.screen.set_focus(self._input if prompt else None)
        if prompt:
            self._label.update(Content(printable(visible(f" {prompt.label}: "))))
            self._input.value = ""
            self.insert(prompt.text)

    def insert(self, text: str) -> None:
        self._input.insert_text_at_cursor(visible(text))

    async def edit(self, key: Key) -> None:
        """Edit at once, and not by message, so that an `enter` typed ahead gets all the text."""
        if key.is_printable and key.character:
            self.insert(key.character)
        elif (bound := self.screen.active_bindings.get(key.key)) and bound.node is self._input:
            await self._input.run_action(bound.binding.action)

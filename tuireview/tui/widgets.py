"""The two widgets: a pane of lines that repaints only what changed, and the prompt."""

from collections.abc import Callable

from rich.segment import Segment
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.events import Key
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Label

from tuireview.text import visible
from tuireview.tui.lines import Line, fit, printable
from tuireview.tui.session import Prompt
from tuireview.tui.themes import Palette


class Pane(Widget):
    """Draws what its view gives for its size. Trace text never passes through markup here."""

    ALLOW_SELECT = False

    def __init__(self, id: str, view: Callable[[int, int], list[Line]], palette: Palette) -> None:
        super().__init__(id=id)
        self._view, self._palette = view, palette
        self._strips: list[Strip] = []

    def repaint(self, palette: Palette) -> None:
        self._palette, (width, height) = palette, self.size
        if not self.display or not width:
            return
        lines = self._view(width, height)[:height]
        strips = [self._strip(line, width) for line in lines + [[]] * (height - len(lines))]
        old, self._strips = self._strips, strips
        for y, strip in enumerate(strips):
            if y >= len(old) or strip != old[y]:
                self.refresh(Region(0, y, width, 1))

    def _strip(self, line: Line, width: int) -> Strip:
        segments = (Segment(text, self._palette[style]) for text, style in fit(line, width) if text)
        return Strip(Segment.simplify(segments), width)

    def on_resize(self) -> None:
        self.repaint(self._palette)

    def render_line(self, y: int) -> Strip:
        return (
            self._strips[y]
            if y < len(self._strips)
            else Strip.blank(self.size.width, self._palette[""])
        )


class PromptBar(Horizontal):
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

"""A question at the foot of a screen, with a field for its answer."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import ClassVar, TypeAlias

from textual.binding import Binding
from textual.events import Hide
from textual.widget import Widget
from textual.widgets import Input

from tuireview.text import visible
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, Piece, fit, width_of
from tuireview.tui.widgets.pane import Pane

Answer: TypeAlias = Callable[[str], Awaitable[None]]

ANSWER_KEYS = [
    Binding("enter", "submit", priority=True),
    Binding("escape,ctrl+c", "cancel", priority=True),
]
_HINT = " enter confirms, esc cancels "
_LEAST_ROOM = 16


class Field(Input):
    """An input whose editing keys act at once, in order with the text that is typed ahead."""

    BINDINGS: ClassVar = [
        replace(each, priority=True) for each in Input.BINDINGS if isinstance(each, Binding)
    ]

    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(visible(value), placeholder, validate_on=[], select_on_focus=False, id=id)
        self.cursor_blink = False  # An idle screen sends nothing.

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Its styles are the same with the focus and without, so they are not matched again."""

    def on_hide(self, event: Hide) -> None:
        """Keep the focus. This event can come after the next question has opened."""
        event.prevent_default()


class Words(Pane):
    """The text beside a field."""

    def __init__(self, session: Session, text: str = "", style: str = "accent bold") -> None:
        super().__init__(session)
        self._style = style
        self.show(text)

    def show(self, text: str) -> None:
        self._piece: Piece = text, self._style
        self.set_size(width=width_of([self._piece]))

    def lines(self, width: int, height: int) -> list[Line]:
        return [fit([self._piece], width, "bar")]


class QuestionLine(Widget):
    """A label, a field, any further widgets, and the keys if there is room for them."""

    def __init__(self, session: Session, *further: Widget) -> None:
        self._label = Words(session)
        self.field = Field()
        self._hint = Words(session, style="dim")
        self._others, self._width_with_hint = len(further), 0
        super().__init__(self._label, self.field, *further, self._hint)

    def show(self, label: str, text: str | None) -> None:
        """`text` is the answer so far. If it is `None` there is no field: a yes is asked for."""
        label = f" {visible(label)}{' ' if text is None else ': '}"
        self._width_with_hint = len(label + _HINT) + _LEAST_ROOM * (1 + self._others)
        self._label.show(label)
        self._fit_hint()
        self.field.display = self.field.can_focus = text is not None
        self.field.value = visible(text or "")
        self.field.cursor_position = len(self.field.value)

    def on_resize(self) -> None:
        self._fit_hint()

    def _fit_hint(self) -> None:
        self._hint.show(_HINT if self._width_with_hint <= self.app.size.width else "")


class Question(QuestionLine):
    """Covers the footer, takes a line of text, closes, and gives the text to `answer`.

    A screen keeps one for all its questions. A modal screen for each would be styled and laid out
    anew, and repaint everything below it twice.
    """

    BINDINGS: ClassVar = [*ANSWER_KEYS]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._answer: Answer | None = None
        self.visible = False  # Unlike `display`, this repaints only its own line.

    @property
    def is_open(self) -> bool:
        return self._answer is not None

    def ask(self, label: str, answer: Answer, text: str) -> None:
        self.show(label, text)
        self._answer, self.visible = answer, True
        self.screen.set_focus(self.field, scroll_visible=False)

    def action_cancel(self) -> None:
        self.screen.set_focus(None)
        self._answer, self.visible = None, False

    async def action_submit(self) -> None:
        if answer := self._answer:
            self.action_cancel()
            await answer(self.field.value.strip())

"""A preview to confirm."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widget import Widget

from tuireview.tui.session import Session
from tuireview.tui.widgets.bars import HeaderBar, NoticeLine
from tuireview.tui.widgets.document import Document, Item
from tuireview.tui.widgets.question import ANSWER_KEYS, Answer, QuestionLine


class Preview(ModalScreen[None], inherit_bindings=False):
    """A question below a document that shows all that the answer will do."""

    AUTO_FOCUS = "Field"
    BINDINGS: ClassVar = [
        *ANSWER_KEYS,
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
        Binding("pagedown", "turn_page(1)", priority=True),
        Binding("pageup", "turn_page(-1)", priority=True),
        Binding("tab", "switch", priority=True),
    ]

    def __init__(
        self,
        session: Session,
        title: str,
        items: Iterable[Item],
        label: str,
        answer: Answer,
        text: str | None = "",
        switch: Answer | None = None,
    ) -> None:
        """`switch` takes the place of `answer` when `tab` is pressed."""
        super().__init__()
        self.session = session
        self._document = Document(session, title, items)
        self._question = QuestionLine(session, *self.further())
        self._answer, self._switch = answer, switch
        self.field = self._question.field
        self._question.show(label, text)

    def further(self) -> list[Widget]:
        """Return what stands after the field."""
        return []

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield self._document
        yield NoticeLine(self.session)
        yield self._question

    async def action_submit(self) -> None:
        await self.app.pop_screen()
        await self._answer(self.field.value.strip())

    async def action_cancel(self) -> None:
        await self.app.pop_screen()

    def action_move(self, step: int) -> None:
        self._document.move(step)

    def action_turn_page(self, step: int) -> None:
        self._document.turn_page(step)

    async def action_switch(self) -> None:
        if self._switch:
            await self.app.pop_screen()
            await self._switch(self.field.value)

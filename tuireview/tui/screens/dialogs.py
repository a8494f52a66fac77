"""Modal screens: a preview to confirm, and progress."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widget import Widget

from tuireview.tui.styled_lines import Line, spread
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.bars import HeaderBar, NoticeLine
from tuireview.tui.widgets.document import Document, Item
from tuireview.tui.widgets.pane import Pane
from tuireview.tui.widgets.question import ANSWER_KEYS, Answer, QuestionLine

if TYPE_CHECKING:
    from tuireview.tui.live import Job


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
        title: str,
        items: Iterable[Item],
        label: str,
        answer: Answer,
        text: str | None = "",
        switch: Answer | None = None,
    ) -> None:
        """`switch` takes the place of `answer` when `tab` is pressed."""
        super().__init__()
        self._document, self._question = Document(title, items), QuestionLine(*self.further())
        self._answer, self._switch, self.field = answer, switch, self._question.field
        self._question.show(label, text)

    def further(self) -> list[Widget]:
        """Return what stands after the field."""
        return []

    def compose(self) -> ComposeResult:
        yield HeaderBar()
        yield self._document
        yield NoticeLine()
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


class ProgressLine(Pane):
    """What a job is doing, and how far it is."""

    def __init__(self, job: "Job") -> None:
        super().__init__()
        self._job = job

    def lines(self, width: int, height: int) -> list[Line]:
        job = self._job
        gauge = [*marks.bar(job.share, 20), (f" {job.share:.0%}", "")] if job.share else []
        hint = "cancelling…" if job.is_cancelled else "esc cancels" if job.can_cancel else ""
        left = [(f" {job.title}… ", "accent bold"), *gauge]
        return [spread(left, [(f"{hint} ", "dim")], width, "bar")]


class ProgressScreen(ModalScreen[None], inherit_bindings=False):
    """Shows while a slow job runs. It takes no key but those that cancel the job."""

    BINDINGS: ClassVar = [Binding("escape,ctrl+c", "cancel", priority=True)]

    def __init__(self, job: "Job") -> None:
        super().__init__()
        self._job, self._line = job, ProgressLine(job)

    def compose(self) -> ComposeResult:
        yield self._line

    def on_mount(self) -> None:
        self.set_interval(0.2, self._line.redraw)

    def action_cancel(self) -> None:
        self._job.cancel()

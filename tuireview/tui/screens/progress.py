"""The line that shows while a slow job runs."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from tuireview.tui.live import Job
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, spread
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.pane import Pane


class ProgressLine(Pane):
    """What a job is doing, and how far it is."""

    def __init__(self, session: Session, job: Job) -> None:
        super().__init__(session)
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

    def __init__(self, session: Session, job: Job) -> None:
        super().__init__()
        self._job, self._line = job, ProgressLine(session, job)

    def compose(self) -> ComposeResult:
        yield self._line

    def on_mount(self) -> None:
        self.set_interval(0.2, self._line.redraw)

    def action_cancel(self) -> None:
        self._job.cancel()

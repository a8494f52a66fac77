"""The first screen, which shows while the traces are read. It imports little, to paint soon."""

from textual.app import ComposeResult

from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.styled_lines import Line
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.bars import HeaderBar, KeyHints
from tuireview.tui.widgets.pane import Pane


class LoadingGauge(Pane):
    """How much of the traces is read."""

    def on_mount(self) -> None:
        self._timer = self.set_interval(0.2, self.redraw)

    def lines(self, width: int, height: int) -> list[Line]:
        share, cells = self.session.live.loading.share, min(40, width - 10)
        if self.session.is_loaded:
            self._timer.stop()
        margin = (" " * ((width - cells - 5) // 2), "")
        gauge = [margin, *marks.bar(share, cells), (f" {share:.0%}", "")]
        return [*[[]] * (height // 2 - 2), [margin, ("Loading traces", "dim")], gauge]


class LoadingScreen(BaseScreen):
    """Shows the progress of loading. No key on it gives a verdict, so early keys are harmless."""

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield LoadingGauge(self.session)
        yield KeyHints(self.session, self.hints)

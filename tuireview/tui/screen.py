"""The layout: which panes there are, and where."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen

from tuireview.tui.lines import Line
from tuireview.tui.pane import Pane
from tuireview.tui.session import Session
from tuireview.tui.themes import Palette
from tuireview.tui.views import aligned, bars, listing, panel, sheet

if TYPE_CHECKING:
    from tuireview.tui.prompt import PromptBar


class ReviewScreen(Screen[None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    ReviewScreen { overflow: hidden; }
    #header, #footer { height: 1; }
    #body, #aligned, #sheet, #loading { width: 1fr; height: 1fr; }
    #scenarios { height: 1fr; }
    """

    def __init__(self, session: Session, palette: Palette) -> None:
        super().__init__()
        self._session, self._palette = session, palette
        self.prompt: PromptBar | None = None
        self._banner: list[Line] = []
        views: dict[str, Callable[[int, int], list[Line]]] = {
            "header": lambda width, _: bars.header(session, width),
            "banner": lambda *_: self._banner,
            "loading": lambda *size: bars.loading(session, *size),
            "patterns": lambda *size: listing.patterns(session, *size),
            "scenarios": lambda *size: listing.scenarios(session, *size),
            "aligned": lambda *size: aligned.pane(session, *size),
            "panel": lambda *size: panel.panel(session, *size),
            "sheet": lambda *size: sheet.pane(session, *size),
            "footer": lambda width, _: bars.footer(session, width),
        }
        self._panes = {name: Pane(name, view, palette) for name, view in views.items()}
        self._body = Horizontal(self._panes["scenarios"], self._panes["aligned"], id="body")

    def compose(self) -> ComposeResult:
        panes = self._panes
        self._arrange()
        yield from (panes[name] for name in ("header", "banner", "loading", "patterns"))
        yield self._body
        yield from (panes[name] for name in ("panel", "sheet", "footer"))

    async def add_prompt(self) -> None:
        """It takes a fifth of the start-up to build, so it comes after the first paint."""
        from tuireview.tui.prompt import PromptBar

        await self.mount(prompt := PromptBar())
        self.prompt = prompt

    def on_resize(self) -> None:
        self.repaint(self._palette)

    def repaint(self, palette: Palette) -> None:
        self._palette = palette
        self._arrange()
        if self.prompt:
            self.prompt.show(self._session.prompt)
        for pane in self._panes.values():
            pane.repaint(palette)

    def _arrange(self) -> None:
        session, panes, (width, height) = self._session, self._panes, self.app.size
        queue = session.cursor.queue
        is_review = session.sheet is None and session.progress is None
        self._banner = bars.banner(session, width) if session.sheet is None else []
        shown = {
            "banner": bool(self._banner),
            "loading": session.sheet is None and not is_review,
            "patterns": is_review and queue.by_pattern,
            "scenarios": is_review and not queue.by_pattern,
            "aligned": is_review,
            "panel": is_review,
            "sheet": session.sheet is not None,
            "footer": session.prompt is None,
        }
        for name, is_shown in shown.items():
            panes[name].display = is_shown
        self._body.display = is_review
        panel_lines = 6 if queue.by_pattern or width >= 110 else 7
        share = 0.2 if session.cursor.inside else 0.38
        _size(panes["banner"], "height", len(self._banner))
        _size(panes["panel"], "height", min(panel_lines, height // 3))
        _size(
            panes["patterns"], "height", 2 + max(1, min(len(queue.keys), int((height - 4) * share)))
        )
        _size(panes["scenarios"], "width", max(12, min(queue.longest_name + 8, width // 4 + 5, 44)))


def _size(pane: Pane, dimension: str, cells: int) -> None:
    """Set a size only if it changed, since a new layout repaints the whole screen."""
    current = getattr(pane.styles, dimension)
    if current is None or current.value != cells:
        setattr(pane.styles, dimension, cells)

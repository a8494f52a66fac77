"""The base of every widget here: lines of styled text, of which only changed ones are repainted."""

from rich.segment import Segment
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from tuireview.tui.messages import catching_faults
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, fit
from tuireview.tui.themes import Palette


class Pane(Widget):
    """Paints what `lines` returns for its size. Trace text never passes through markup here."""

    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._painted: list[tuple[Line, Strip]] = []
        self._painted_as: tuple[Palette, Size] | None = None

    def lines(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        """Catch up with the session, and repaint the lines that it changed."""
        if changed := self._paint():
            width = self.size.width
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def _paint(self) -> list[int]:
        """Make the strips. Return the lines at which they differ from those before."""
        palette = self.session.palette
        width, height = self.size
        painted_as = palette, self.size
        old = self._painted if self._painted_as == painted_as else []
        self._painted, self._painted_as = [], painted_as
        lines = (self.lines(width, height) + [[]] * height)[:height] if width and height else []
        changed = {y for y, line in enumerate(lines) if y >= len(old) or old[y][0] != line}
        self._painted = [
            (line, _strip(line, width, palette)) if y in changed else old[y]
            for y, line in enumerate(lines)
        ]
        return sorted(changed)

    def set_size(self, *, width: int | None = None, height: int | None = None) -> None:
        """Ask for a size. The screen is laid out again only if that is a change."""
        for name, cells in (("width", width), ("height", height)):
            current = getattr(self.styles, name)
            if cells is not None and (current is None or current.cells != cells):
                setattr(self.styles, name, cells)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Return the strips as they are. They have their colours, and a pane has no border."""
        if self._painted_as != (self.session.palette, self.size):
            with catching_faults(self.app):
                self._paint()
        strips = [
            self._painted[y][1] if y < len(self._painted) else Strip.blank(crop.right)
            for y in crop.line_range
        ]
        for line_filter in self.get_line_filters():
            _, background = self.background_colors
            strips = [each.apply_filter(line_filter, background) for each in strips]
        return [each.crop(crop.x, crop.right) for each in strips]


def redraw_panes(screen: Widget) -> None:
    for pane in screen.walk_children(Pane):
        pane.redraw()


def _strip(line: Line, width: int, palette: Palette) -> Strip:
    return Strip([Segment(text, palette[style]) for text, style in fit(line, width) if text], width)

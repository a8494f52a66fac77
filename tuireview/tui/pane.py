"""A widget of lines that repaints only the cells that changed, for the sake of slow links."""

from bisect import bisect
from collections.abc import Callable
from itertools import takewhile

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from tuireview.tui.lines import Line, fit
from tuireview.tui.themes import Palette


class Pane(Widget):
    """Draws what its view gives for its size. Trace text never passes through markup here."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Pane { height: 100%; }"

    def __init__(self, view: Callable[[int, int], list[Line]], palette: Palette) -> None:
        super().__init__()
        self._view, self._palette = view, palette
        self._strips: list[Strip] = []

    def repaint(self, palette: Palette) -> None:
        self._palette, (width, height) = palette, self.size
        if not width:
            return
        lines = self._view(width, height)[:height]
        strips = [self._strip(line, width) for line in lines + [[]] * (height - len(lines))]
        old, self._strips = self._strips, strips
        for y, strip in enumerate(strips):
            start, end = _difference(old[y], strip) if y < len(old) else (0, width)
            if start < end:
                self.refresh(Region(start, y, end - start, 1))

    def _strip(self, line: Line, width: int) -> Strip:
        segments = [Segment(text, self._palette[style]) for text, style in fit(line, width) if text]
        # Each change of style costs bytes, and a blank looks the same in any ink.
        inked = [at for at, segment in enumerate(segments) if segment.text.strip()]
        for at, (text, style, _) in enumerate(segments):
            for other in () if text.strip() or not inked else _either_side(inked, at):
                if _paper(segments[other].style) == _paper(style):
                    segments[at] = Segment(text, segments[other].style)
                    break
        return Strip(Segment.simplify(segments), width)

    def on_resize(self) -> None:
        self.repaint(self._palette)

    def render_line(self, y: int) -> Strip:
        return (
            self._strips[y]
            if y < len(self._strips)
            else Strip.blank(self.size.width, self._palette[""])
        )


def _either_side(places: list[int], place: int) -> list[int]:
    at = bisect(places, place)
    return places[max(at - 1, 0) : at + 1]


def _paper(style: Style | None) -> object:
    """Return all that shows of a style in a blank cell."""
    return style and (style.bgcolor, (style.underline or style.reverse) and style)


def _difference(old: Strip, new: Strip) -> tuple[int, int]:
    """Return the cells between the segments with which two lines start and end alike."""
    before, after = list(old), list(new)
    shared = [
        sum(
            one.cell_length
            for one, _ in takewhile(lambda two: two[0] == two[1], zip(*sides, strict=False))
        )
        for sides in ((before, after), (before[::-1], after[::-1]))
    ]
    return shared[0], new.cell_length - shared[1]

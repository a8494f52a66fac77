"""A sheet, and the building blocks of its text."""

from collections.abc import Iterator, Sequence

from tuireview.model import Json
from tuireview.report.cells import AlignedRow
from tuireview.report.worddiff import as_lines
from tuireview.text import visible
from tuireview.tui.lines import Line, fit, rule, width_of, wrap
from tuireview.tui.session import Item, Session
from tuireview.tui.views.aligned import row_lines

_PIECE = 2000


def pane(session: Session, width: int, height: int) -> list[Line]:
    sheet = session.sheet
    assert sheet
    chosen = sheet.choices[sheet.chosen] if sheet.choices else None

    def draw(index: int, item: Item) -> list[Line]:
        if isinstance(item, AlignedRow):
            return [[(" ", ""), *line] for line in row_lines(item, width - 1)]
        text = "".join(text for text, _ in item[:1])
        lines = wrap(item, width - 2, (" " * (len(text) - len(text.lstrip()) + 2), ""))
        style = "cursor" if index == chosen else ""
        return [fit([("▶" if style else " ", "accent"), *line], width, style) for line in lines]

    notice = (
        wrap([(f" {visible(session.notice.text)}", "breaking bold")], width)
        if session.notice
        else []
    )
    sheet.items.bind(draw, height - 1 - len(notice))
    if chosen is not None:
        sheet.items.reveal(chosen, chosen)
    lines = sheet.items.visible()
    more = [(" more ↓ " if sheet.items.has_more else "", "accent")]
    return [rule([(f" {sheet.title} ", "bold")], more, width), *lines, *notice]


def heading(text: str) -> list[Item]:
    return [[], [(visible(text), "accent bold")]]


def text_lines(value: Json, indent: int = 2) -> Iterator[Line]:
    """Yield all of a value, in pieces so that a huge one costs only what is looked at."""
    for line in as_lines(value):
        for start in range(0, len(line) or 1, _PIECE):
            yield [(" " * indent + visible(line[start : start + _PIECE]), "")]


def table(rows: Sequence[Sequence[str]], limit: int = 32) -> Iterator[Line]:
    """Yield rows of safe text in columns, the first row as their heading."""
    sizes = [
        min(limit, max(width_of([(cell, "")]) for cell in column))
        for column in zip(*rows, strict=True)
    ]
    for number, row in enumerate(rows):
        cells = (
            [*fit([(cell, "" if number else "dim")], size), ("  ", "")]
            for cell, size in zip(row, sizes, strict=True)
        )
        yield [piece for cell in cells for piece in cell][:-1]

"""Sends the terminal only the cells that changed, for the sake of slow links.

Textual repaints a widget's whole line, and the whole screen whenever a dialog opens or closes. It
also spells out both colours before every piece of text. `FrameFilter` stands between it and the
terminal, remembers what each cell shows, and leaves out what the terminal has already.
"""

import re
from functools import cache
from typing import NamedTuple, TypeAlias

from rich.cells import cell_len
from textual.driver import Driver

_TOKEN = re.compile(r"\x1b\[(\d+);(\d+)H|\x1b\[([\d;]*)m|([^\x00-\x1f]+)|\r?\n")
_FRAME = re.compile(rf"\x1b\[\d+;\d+H(?:{_TOKEN.pattern})*+")
_PARAMETER = re.compile(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+")
_SHOWN_ON_BLANKS = frozenset({"4", "7", "9", "21", "53"})  # lines, and reverse video
_NEW_SCREEN = "\x1b[?1049"
_LONGEST_SKIP = 4
"""To send this many cells again takes no more bytes than to move the cursor past them."""


class _Pen(NamedTuple):
    """The parameters that set a style. A blank has no `foreground`: it looks the same in any."""

    attributes: frozenset[str] = frozenset()
    foreground: str | None = "39"
    background: str = "49"


_Cell: TypeAlias = tuple[str, _Pen]


class _Cells(dict[str, _Cell]):
    """The cell of each character in one pen. Equal cells are one object, and compare quickly."""

    def __init__(self, pen: _Pen) -> None:
        self._pen = pen
        is_seen = pen.attributes & _SHOWN_ON_BLANKS
        self[" "] = " ", pen if is_seen else _Pen(frozenset(), None, pen.background)

    def __missing__(self, character: str) -> _Cell:
        return self.setdefault(character, (character, self._pen))


_cells_of = cache(_Cells)


class FrameFilter:
    """Rewrites frames, which are cursor moves, styles and text. Other output passes as it is."""

    def __init__(self) -> None:
        self._rows: dict[int, list[_Cell | None]] = {}
        self._pen = _Pen()
        self._cursor: tuple[int, int] | None = None
        self._sent: list[str] = []

    def forget(self) -> None:
        """Assume nothing about what the terminal shows, as after a resize."""
        self._rows = {}

    def shorten(self, data: str) -> str:
        if not _FRAME.fullmatch(data):
            if _NEW_SCREEN in data:
                self.forget()
            return data
        self._sent, self._cursor = [], None
        y, x, pen = 0, 0, _Pen()
        is_irregular = False
        for row, column, style, text in _TOKEN.findall(data):
            if row:
                y, x, is_irregular = int(row), int(column), False
            elif not text:
                pen = _restyled(pen, style) if style else pen
            elif is_irregular or not _has_one_cell_each(text):
                # Terminals disagree on such widths, so the rest goes out as Textual wrote it.
                self._send(y, x, [(text, pen)], is_placed=is_irregular)
                self._rows.pop(y, None)
                self._cursor, is_irregular = None, True
            else:
                self._update(y, x, text, pen)
                x += len(text)
        if not self._sent:
            return ""
        self._pen = _Pen()
        return "".join(self._sent) + f"\x1b[0m\x1b[{y};{x}H"

    def _update(self, y: int, x: int, text: str, pen: _Pen) -> None:
        cells = list(map(_cells_of(pen).__getitem__, text))
        row = self._rows.setdefault(y, [])
        row += [None] * (x + len(cells) - len(row))
        old = row[x : x + len(cells)]
        row[x : x + len(cells)] = cells
        if old == cells:
            return
        stretches: list[list[int]] = []
        for at, cell in enumerate(cells):
            if cell == old[at]:
                continue
            if stretches and at - stretches[-1][1] <= _LONGEST_SKIP:
                stretches[-1][1] = at + 1
            else:
                stretches.append([at, at + 1])
        for start, end in stretches:
            self._send(y, x + start, cells[start:end])

    def _send(self, y: int, x: int, cells: list[_Cell], is_placed: bool = False) -> None:
        if not is_placed and self._cursor != (y, x):
            self._sent.append(_move(self._cursor, y, x))
        for text, pen in cells:
            if pen is not self._pen:
                sequence, self._pen = _change(self._pen, pen)
                self._sent.append(sequence)
            self._sent.append(text)
        self._cursor = y, x + len(cells)


def _move(cursor: tuple[int, int] | None, y: int, x: int) -> str:
    """Return the sequence that moves the cursor. To go right within a row has a shorter one."""
    if cursor and cursor[0] == y and cursor[1] < x:
        return f"\x1b[{x - cursor[1]}C"
    return f"\x1b[{y};{x}H"


def _has_one_cell_each(text: str) -> bool:
    return text.isascii() or all(map(_is_one_cell, set(text)))


@cache
def _is_one_cell(character: str) -> bool:
    return cell_len(character) == 1


@cache
def _restyled(pen: _Pen, parameters: str) -> _Pen:
    for each in _PARAMETER.findall(parameters):
        code = int(each.partition(";")[0])
        if code == 0:
            pen = _Pen()
        elif 30 <= code <= 39 or 90 <= code <= 97:
            pen = pen._replace(foreground=each)
        elif 40 <= code <= 49 or 100 <= code <= 107:
            pen = pen._replace(background=each)
        else:
            pen = pen._replace(attributes=pen.attributes | {each})
    return pen


@cache
def _change(old: _Pen, new: _Pen) -> tuple[str, _Pen]:
    """Return the shortest sequence that makes one pen draw like another, and the pen after it."""
    if new.foreground is None:
        attributes = frozenset() if old.attributes & _SHOWN_ON_BLANKS else old.attributes
        new = _Pen(attributes, old.foreground, new.background)
    parameters = []
    if not old.attributes <= new.attributes:
        parameters, old = ["0"], _Pen()
    parameters += sorted(new.attributes - old.attributes)
    parameters += [now for was, now in zip(old[1:], new[1:], strict=True) if now and now != was]
    return f"\x1b[{';'.join(parameters)}m" if parameters else "", new


def filtered(driver: type[Driver], frames: FrameFilter) -> type[Driver]:
    """Return a kind of driver whose output goes through `frames`."""

    def write(self: Driver, data: str) -> None:
        if shorter := frames.shorten(data):
            driver.write(self, shorter)

    return type(driver.__name__, (driver,), {"write": write})

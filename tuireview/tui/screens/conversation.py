"""The whole conversation of two runs, aligned and searchable."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import ClassVar

from textual.app import ComposeResult

from tuireview.calls.origins import Origin
from tuireview.errors import Refused
from tuireview.model import Run
from tuireview.report import conversation
from tuireview.report.cells import AlignedRow
from tuireview.text import clip, visible
from tuireview.tui.actions import bindings
from tuireview.tui.screens.pages import ScrollingScreen
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line
from tuireview.tui.widgets.bars import HeaderBar, Hints, KeyHints, NoticeLine
from tuireview.tui.widgets.rows import RowsView, highlighted, row_lines
from tuireview.tui.widgets.runs import TaskBar


class ConversationView(RowsView):
    """Entries, each a call, a message or a result. An unfolded one may take many rows."""

    def __init__(
        self, session: Session, entries: list[AlignedRow], captions: Sequence[Line]
    ) -> None:
        super().__init__(session)
        self.entries, self._captions = entries, captions
        self.wanted: re.Pattern[str] | None = None
        self._unfolded = {
            at: conversation.unfolded(entry)
            for at, entry in enumerate(entries)
            if conversation.is_dialogue(entry)
        }
        self._owners: list[int] = []
        """The entry of each row."""
        self._scroll: Callable[[], None] | None = None
        self._lay_out()

    @property
    def entry(self) -> int:
        return self._owners[self.row] if self._owners else 0

    def _lay_out(self) -> None:
        parts = [self._unfolded.get(at, [entry]) for at, entry in enumerate(self.entries)]
        self._owners = [at for at, rows in enumerate(parts) for _ in rows]
        self.set_rows(list(chain(*parts)), self.scroller.top)

    def go_to(self, entry: int, above: float | None = None) -> None:
        """Put the cursor on an entry, and this share of the window above it."""
        self.row = self._owners.index(entry) if self._owners else 0
        self._show_cursor(above)

    def _show_cursor(self, above: float | None = None) -> None:
        """Scroll at the next redraw, when the window's size is known."""
        if above is None:
            self._scroll = lambda: self.scroller.reveal(self.row, self.row)
        else:
            self._scroll = lambda: self.scroller.place(self.row, self.row, above)

    def move(self, step: int) -> None:
        self.row = max(0, min(self.row + step, len(self.rows) - 1))
        self._show_cursor()

    def turn_page(self, step: int) -> None:
        before = self.scroller.top
        self.scroller.scroll(step * max(1, self.scroller.height - 2))
        is_at_end = step > 0 and self.scroller.top == before
        self.row = max(0, len(self.rows) - 1) if is_at_end else self.scroller.top[0]

    def toggle(self, entries: Sequence[int]) -> None:
        """Unfold these entries, or fold them if all are unfolded."""
        current, are_open = self.entry, all(at in self._unfolded for at in entries)
        for at in entries:
            if are_open:
                del self._unfolded[at]
            else:
                self._unfolded[at] = conversation.unfolded(self.entries[at])
        self._lay_out()
        self.go_to(current)
        last = bisect_right(self._owners, max(current, *entries[:1], 0)) - 1
        self._scroll = lambda: self.scroller.reveal(self.row, last)

    def find(self, start: int, step: int = 1) -> bool:
        """Move to the first match from an entry on, going round, and unfold the entry."""
        if self.wanted is None:
            return False
        for offset in range(len(self.entries)):
            at = (start + step * offset) % len(self.entries)
            if self.wanted.search(conversation.text_of(self.entries[at])):
                if at not in self._unfolded:
                    self.toggle([at])
                self.go_to(at, 1 / 3)
                self.row = next(self._matches(range(self.row, len(self.rows))), self.row)
                return True
        return False

    def find_next(self, step: int) -> bool:
        """Move to the next match: in the rest of this entry, or else in another."""
        rest = range(self.row + step, len(self.rows) if step > 0 else -1, step)
        if (row := next(self._matches(rest), None)) is None:
            return self.find(self.entry + step, step)
        self.move(row - self.row)
        return True

    def _matches(self, rows: range) -> Iterator[int]:
        """Yield those of some rows that are in the cursor's entry and hold a match."""
        if self.wanted is None:
            return
        for row in rows:
            is_own = self._owners[row] == self.entry
            if is_own and self.wanted.search(conversation.text_of(self.rows[row])):
                yield row

    def lines(self, width: int, height: int) -> list[Line]:
        def draw(index: int, row: AlignedRow) -> list[Line]:
            lines = row_lines(highlighted(row, self.wanted) if self.wanted else row, width - 1)
            first, rest = ("▶", "▌") if index == self.row else (" ", " ")
            return [[(rest if at else first, "accent"), *line] for at, line in enumerate(lines)]

        self.scroller.bind(draw, height - 1)
        if self._scroll and self.rows:
            self._scroll()
        self._scroll = None
        lines = self.scroller.visible()
        return [self.heading(self._captions, width), *lines]


class ConversationScreen(ScrollingScreen):
    """Opens with the dialogue in full, and results and system prompts folded to a line."""

    BINDINGS: ClassVar = [
        *bindings("open", "fold", "search", "next", "previous"),
        *bindings("conversation", "origin", to="back"),
    ]

    def __init__(
        self, session: Session, entries: list[AlignedRow], captions: Sequence[Line]
    ) -> None:
        super().__init__(session)
        self.view, self._query = ConversationView(session, entries, captions), ""

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield TaskBar(self.session)
        yield self.view
        yield NoticeLine(self.session)
        yield KeyHints(self.session, self.hints)

    def hints(self) -> Hints:
        return {
            "down": (3, "move"),
            "open": (1, "unfold"),
            "fold": (4, "all results"),
            "search": (1, "search"),
            "next": (2, "next match" if self._query else "next change"),
            "back": (0, "close"),
        }

    def move(self, step: int) -> None:
        self.view.move(step)

    def turn_page(self, step: int) -> None:
        self.view.turn_page(step)

    def action_open(self) -> None:
        """Unfold or fold the entry. On a call, that is its result."""
        entries, at = self.view.entries, self.view.entry
        while at + 1 < len(entries) and entries[at].kind in ("call", "value"):
            if entries[at + 1].kind not in ("value", "result"):
                return
            at += 1
        self.view.toggle([at] if entries else [])

    def action_fold(self) -> None:
        self.view.toggle([at for at, row in enumerate(self.view.entries) if row.kind == "result"])

    def search(self, query: str, start: int) -> bool:
        self._query = query
        self.view.wanted = re.compile(re.escape(visible(query)), re.IGNORECASE)
        return self.view.find(start)

    def show_origin(self, value: str, origin: Origin, run: Run | None) -> None:
        """Search for a value, starting at the candidate's result or message that gave it."""
        said = run.messages[origin.message] if run and origin.message is not None else None
        sources = (
            at
            for at, row in enumerate(self.view.entries)
            if (row.kind, row.calls[1]) == ("result", origin.call)
            or (said and row.whole[1] == said)
        )
        self.search(value, next(sources, self.view.entry))

    async def action_search(self) -> None:
        async def answer(text: str) -> None:
            if not text:
                self.action_next()
            elif not self.search(text, self.view.entry):
                raise Refused(f"Nothing in this conversation matches {text!r}.")

        last = f" [{clip(self._query, 20)}]" if self._query else ""
        await self.ask(f"Search{last}", answer)

    def action_next(self) -> None:
        self._step(1)

    def action_previous(self) -> None:
        self._step(-1)

    def _step(self, step: int) -> None:
        """Go to the next match or, before any search, to the next call that differs."""
        view = self.view
        if self._query:
            if not view.find_next(step):
                raise Refused(f"Nothing in this conversation matches {self._query!r}.")
            return
        changed = [at for at, row in enumerate(view.entries) if row.is_changed_call][::step]
        if not changed:
            raise Refused("The two runs make the same calls.")
        view.go_to(next((at for at in changed if (at - view.entry) * step > 0), changed[0]), 2 / 3)

"""The aligned rows on show, and the reviewer's place among them."""

from tuireview.report import layout
from tuireview.report.cells import AlignedRow
from tuireview.tui.cursor import Cursor
from tuireview.tui.scrolling import Scroller


class Stage:
    def __init__(self) -> None:
        self.rows: list[AlignedRow] = []
        self.scroller = Scroller[AlignedRow]()
        self.row = 0
        self.focused = False
        """Whether the arrows move among these rows, and not in the list."""
        self.folds = True
        self._shown: tuple[object, ...] = ()
        self._revealed: object = None
        self._reveal: tuple[int, int] | None = None

    def follow(self, cursor: Cursor) -> None:
        """Show what the cursor is on."""
        comparison, queue = cursor.comparison, cursor.queue
        findings = queue.findings(cursor.scenario)
        if queue.by_pattern:  # Other patterns' changes stay brief, and leave room for this one's.
            findings = [finding for finding in findings if finding.pattern == cursor.key]
        shown = cursor.scenario, cursor.pair, comparison, self.folds, [f.id for f in findings]
        if shown != self._shown:
            top = self.scroller.top if shown[:2] == self._shown[:2] else (0, 0)
            self.rows = (
                layout.rows(comparison, cursor.pair, findings, self.folds) if comparison else []
            )
            self.scroller, self._shown = Scroller(self.rows), shown
            self.scroller.top = top if top[0] < len(self.rows) else (0, 0)
            self.row = min(self.row, max(len(self.rows) - 1, 0))
        place = *shown[:2], self.folds, cursor.finding_id
        if place != self._revealed:
            self._revealed = place
            own = [at for at, row in enumerate(self.rows) if cursor.finding_id in row.findings]
            if self.focused and self.row in own:
                return
            self.row = own[0] if own else 0
            self._reveal = _span(own) if own else (0, 0)

    def move(self, step: int) -> AlignedRow | None:
        """Move the row cursor, and return the row that it lands on."""
        if not self.rows:
            return None
        self.row = max(0, min(self.row + step, len(self.rows) - 1))
        self._reveal = self.row, self.row
        return self.rows[self.row]

    def settle(self) -> None:
        """Scroll as is due, now that the window's size is known."""
        if self._reveal and self.rows:
            self.scroller.reveal(*self._reveal)
        self._reveal = None


def _span(rows: list[int]) -> tuple[int, int]:
    """Return the part of a finding's rows to bring into view: all, or else their last stretch."""
    if rows[-1] - rows[0] < len(rows) + 12 or len(rows) > 12:
        return rows[0], rows[-1]
    first = rows[-1]
    while first - 1 in rows:
        first -= 1
    return first, rows[-1]

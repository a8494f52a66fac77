"""The decision table, from which to pick another row for a finding."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import ClassVar

from tuireview.text import visible
from tuireview.tui.actions import QUICK_ROWS, ROW_ACTIONS, bindings
from tuireview.tui.screens.pages import Choice, ChoicePage, Entry
from tuireview.tui.session import Session
from tuireview.tui.widgets import marks


class DecisionTablePage(ChoicePage):
    """Opens on the row that the current finding or pattern has."""

    BINDINGS: ClassVar = bindings(*ROW_ACTIONS)

    def __init__(self, session: Session, choose: Callable[[str], Awaitable[None]]) -> None:
        cursor = session.cursor
        about = cursor.pattern if cursor.on_pattern else cursor.finding
        self._suggested, self._choose = about.row if about else None, choose
        current = session.rows.get(session.subject, self._suggested)
        super().__init__(session, "The decision table", self._rows, current)

    def _rows(self) -> Iterator[Entry]:
        table, keymap = self.session.result.table, self.session.keymap
        keys = dict(zip(QUICK_ROWS, map(keymap.key, ROW_ACTIONS), strict=True))
        for row in [*(table[name] for name in keys), *(r for r in table if r.id not in keys)]:
            title = [
                (f"{keys.get(row.id, ' ')} ", "accent bold"),
                marks.SEVERITIES[row.severity],
                (f" {visible(row.id)}", "bold"),
                (" (suggested)" if row.id == self._suggested else "", "accent"),
            ]
            text = f"{row.observed}. {row.meaning} {row.action}"
            yield title, Choice(row.id, partial(self.action_row, row.id))
            yield [(f"    {visible(text)}", "dim")], None

    async def action_row(self, row: str) -> None:
        await self.action_back()
        await self._choose(row)

"""The decision table, from which the reviewer picks another row for a finding."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from tuireview.text import visible
from tuireview.tui.actions import QUICK_ROWS, ROW_ACTIONS, bindings
from tuireview.tui.screens.pages import ChoicePage
from tuireview.tui.session import Session
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.document import Item


class DecisionTablePage(ChoicePage):
    """Opens on the row that the current finding or pattern has."""

    BINDINGS: ClassVar = bindings(*ROW_ACTIONS)

    def __init__(self, session: Session, choose: Callable[[str], Awaitable[None]]) -> None:
        cursor, table = session.cursor, session.result.table
        rows = [table[name] for name in QUICK_ROWS] + [r for r in table if r.id not in QUICK_ROWS]
        about = cursor.pattern if cursor.on_pattern else cursor.finding
        suggested = about.row if about else None
        current = session.rows.get(session.subject, suggested)
        choices: list[tuple[Item, Item]] = []
        for number, row in enumerate(rows, 1):
            key = session.keymap.key(f"row-{number}") if row.id in QUICK_ROWS else " "
            title = [
                (f"{key} ", "accent bold"),
                marks.SEVERITIES[row.severity],
                (f" {visible(row.id)}", "bold"),
                (" (suggested)" if row.id == suggested else "", "accent"),
            ]
            text = f"{row.observed}. {row.meaning} {row.action}"
            choices.append((title, [(f"    {visible(text)}", "dim")]))
        chosen = next((at for at, row in enumerate(rows) if row.id == current), 0)
        super().__init__(
            session, "The decision table", choices, lambda at: choose(rows[at].id), chosen
        )

    async def action_row(self, row: str) -> None:
        await self.pick(QUICK_ROWS.index(row))

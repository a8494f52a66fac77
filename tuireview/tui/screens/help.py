"""The page that lists the keys and explains the signs."""

from collections.abc import Iterator
from itertools import groupby

from tuireview.report.run_rows import SIGNS
from tuireview.review.user_settings import settings_file
from tuireview.text import visible
from tuireview.tui.actions import ACTIONS
from tuireview.tui.keymap import Keymap
from tuireview.tui.screens.pages import Page
from tuireview.tui.session import Session
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.document import Item, heading


class HelpPage(Page):
    """Shows each action with the keys that it has now."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Keys", _items(session.keymap))


def _items(keymap: Keymap) -> Iterator[Item]:
    for title, actions in groupby(ACTIONS, lambda action: action.section):
        for action in actions:
            keys = f"{' '.join(keymap.keys(action.id)):>14}  "
            yield [(f"{title:<8}", "dim"), (keys, "accent bold"), (action.help, "")]
            title = ""
    yield from heading("In the list")
    yield from ([("  ", ""), mark, (f" {text}", "")] for mark, text in marks.LEGEND)
    yield from heading("Among the calls")
    yield [("  - baseline   + candidate   ~ changed   > moved   ! at fault", "")]
    yield [("  ‖ parallel   → its result   ← where a value came from", "")]
    yield from heading("In a run's row")
    yield [("  " + "   ".join(f"{sign} {words}" for sign, words in SIGNS.items()), "")]
    yield [("  Runs with the same letter have the same effects.", "")]
    yield []
    yield [(f"Keys and the theme can be changed in {visible(str(settings_file()))}", "dim")]

"""Pages, which open over the review: a document to read, or one to choose from."""

from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar, NamedTuple, TypeAlias

from textual.app import ComposeResult

from tuireview.tui.actions import bindings
from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.session import Session
from tuireview.tui.widgets.bars import HeaderBar, Hints, KeyHints, NoticeLine
from tuireview.tui.widgets.document import FAR, Document, Item


class ScrollingScreen(BaseScreen):
    """A screen with something to move through. The keys for that call `move` and `turn_page`."""

    BINDINGS: ClassVar = bindings("down", "up", "page-down", "page-up", "first", "last", "back")

    def move(self, step: int) -> None:
        raise NotImplementedError

    def turn_page(self, step: int) -> None:
        raise NotImplementedError

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_first(self) -> None:
        self.move(-FAR)

    def action_last(self) -> None:
        self.move(FAR)

    def action_page_down(self) -> None:
        self.turn_page(1)

    def action_page_up(self) -> None:
        self.turn_page(-1)

    async def action_back(self) -> None:
        await self.app.pop_screen()

    async def action_quit(self) -> None:
        await self.action_back()


class Page(ScrollingScreen):
    """A document. Any key that opens a page also closes one."""

    BINDINGS: ClassVar = bindings(
        "open", "help", "detail", "overview", "whole", "classify", "tools", to="back"
    )

    def __init__(self, session: Session, title: str, items: Iterable[Item]) -> None:
        super().__init__(session)
        self.document = Document(session, title, items)

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield self.document
        yield NoticeLine(self.session)
        yield KeyHints(self.session, self.hints)

    def hints(self) -> Hints:
        return {"down": (1, "scroll"), "back": (0, "close")}

    def move(self, step: int) -> None:
        self.document.move(step)

    def turn_page(self, step: int) -> None:
        self.document.turn_page(step)


class Choice(NamedTuple):
    """What a line of a page stands for."""

    key: object
    """It keeps the cursor on the line while the page changes."""
    open: Callable[[], Awaitable[None]]


Entry: TypeAlias = tuple[Item, Choice | None]
"""A line of a page, with its choice if the cursor can be on it."""


class ChoicePage(Page):
    """A document in which some lines can be opened. It is made anew when the workspace changes."""

    BINDINGS: ClassVar = bindings("open")

    def __init__(
        self,
        session: Session,
        title: str,
        entries: Callable[[], Iterable[Entry]],
        chosen: object = None,
    ) -> None:
        super().__init__(session, title, ())
        self._entries, self._key = entries, chosen
        self._choices: list[tuple[int, Choice]] = []
        self._shown: object = None
        self._at = 0

    def on_mount(self) -> None:
        self.arrange_panes()

    def arrange_panes(self) -> None:
        session = self.session
        shown = session.result, session.problems, session.keymap, self.app.size.width
        if shown == self._shown:
            return
        self._shown, entries = shown, list(self._entries())
        self._choices = [(line, choice) for line, (_, choice) in enumerate(entries) if choice]
        self.document.show([item for item, _ in entries])
        keys = [choice.key for _, choice in self._choices]
        self._go_to(keys.index(self._key) if self._key in keys else self._at)

    @property
    def chosen(self) -> Choice | None:
        return self._choices[self._at][1] if self._choices else None

    def _go_to(self, at: int) -> None:
        self._at, self.document.chosen = max(0, min(at, len(self._choices) - 1)), None
        if self._choices:
            self.document.chosen, choice = self._choices[self._at]
            self._key = choice.key
        if self._at == 0:
            self.document.move(-FAR)

    def hints(self) -> Hints:
        return {"open": (0, "open"), "down": (1, "move"), "back": (0, "close")}

    def move(self, step: int) -> None:
        self._go_to(self._at + step)

    def move_to(self, is_wanted: Callable[[object], bool], step: int) -> None:
        """Move to the next choice, or the one before, whose key is wanted. It goes round."""
        count = len(self._choices)
        for at in ((self._at + step * offset) % count for offset in range(1, count + 1)):
            if is_wanted(self._choices[at][1].key):
                self._go_to(at)
                return

    def turn_page(self, step: int) -> None:
        self.move(step * max(1, self.document.scroller.height // 2 - 1))

    async def action_open(self) -> None:
        if self.chosen:
            await self.chosen.open()

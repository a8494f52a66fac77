"""Pages, which open over the review: a document to read, or one to choose from."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import ClassVar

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
        "open", "help", "detail", "overview", "whole", "classify", to="back"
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


class ChoicePage(Page):
    """A list of choices, each a line with its explanation below. `choose` gets the one's index."""

    BINDINGS: ClassVar = bindings("open")

    def __init__(
        self,
        session: Session,
        title: str,
        choices: Sequence[tuple[Item, Item]],
        choose: Callable[[int], Awaitable[None]],
        chosen: int = 0,
    ) -> None:
        super().__init__(session, title, [item for choice in choices for item in choice])
        self._count, self._choose = len(choices), choose
        self.document.chosen = 2 * chosen

    @property
    def chosen(self) -> int:
        return (self.document.chosen or 0) // 2

    def hints(self) -> Hints:
        return {"open": (0, "choose"), "down": (1, "move"), "back": (0, "close")}

    def move(self, step: int) -> None:
        self.document.chosen = 2 * max(0, min(self.chosen + step, self._count - 1))

    def turn_page(self, step: int) -> None:
        self.move(step * max(1, self.document.scroller.height // 2 - 1))

    async def pick(self, index: int) -> None:
        await self.action_back()
        await self._choose(index)

    async def action_open(self) -> None:
        await self.pick(self.chosen)

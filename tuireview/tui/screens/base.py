"""What the screens share: the keys that work everywhere."""

from typing import TYPE_CHECKING, ClassVar

from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from tuireview.tui.actions import bindings
from tuireview.tui.state import ReviewState
from tuireview.tui.widgets.bars import Hints
from tuireview.tui.widgets.question import Answer, Question

if TYPE_CHECKING:
    from tuireview.tui.app import ReviewApp


class BaseScreen(Screen[None], inherit_bindings=False):
    """A screen of panes, with the keys for the theme, the palette, help and quitting."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar = bindings("theme", "palette", "help", "quit")
    app: "ReviewApp"
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)
    """Textual's own repaints the whole screen whenever a question opens or closes."""
    _question: Question | None = None

    @property
    def state(self) -> ReviewState:
        return self.app.state

    @property
    def is_asking(self) -> bool:
        return self._question is not None and self._question.is_open

    async def ask(self, label: str, answer: Answer, text: str = "") -> None:
        """Ask for a line of text in the place of the footer. `text` is the answer so far."""
        if self._question is None:
            self._question = Question()
            await self.mount(self._question)
        self._question.ask(label, answer, text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave every key to a question that is open."""
        return not self.is_asking

    def hints(self) -> Hints:
        """Return the actions that the footer names."""
        return {"help": (0, "help"), "quit": (0, "quit")}

    def arrange_panes(self) -> None:
        """Choose which panes show, before they are redrawn."""

    async def action_theme(self) -> None:
        await self.app.use_theme()

    def action_palette(self) -> None:
        self.app.action_command_palette()

    async def action_help(self) -> None:
        from tuireview.tui.screens.help import HelpPage

        await self.app.push_screen(HelpPage(self.state.keymap))

    async def action_quit(self) -> None:
        self.app.exit()

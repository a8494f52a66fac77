"""The command palette's entries: every action, and every theme."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from tuireview.text import visible
from tuireview.tui.actions import use_theme
from tuireview.tui.keymap import Action
from tuireview.tui.themes import theme_files

if TYPE_CHECKING:
    from tuireview.tui.app import ReviewApp


class Commands(Provider):
    def _entries(self) -> Iterator[tuple[str, Callable[[], None]]]:
        app = cast("ReviewApp", self.app)
        keymap = app.session.keymap
        for action in keymap.actions.values():
            yield f"{action.help}  ({keymap.key(action.id)})", partial(app.perform, action)
        for name in theme_files():
            action = Action("theme", (), partial(use_theme, name), "", anywhere=True)
            yield f"Use the {visible(name)} theme", partial(app.perform, action)

    async def discover(self) -> Hits:
        for text, command in self._entries():
            yield DiscoveryHit(Content(text), command, text=text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, command in self._entries():
            if score := matcher.match(text):
                is_start = text.lower().startswith(query.lower())
                yield Hit(score + 100 * is_start, Content(text), command, text=text)

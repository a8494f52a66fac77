"""The command palette's entries: every action of the screen below it, and every theme."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from tuireview.text import visible
from tuireview.tui.actions import ACTIONS
from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.themes import theme_files


class Commands(Provider):
    """Offers an action whether or not it has a key."""

    def _entries(self) -> Iterator[tuple[str, Callable[[], None]]]:
        assert isinstance(self.screen, BaseScreen)
        session = self.screen.session
        bound = {
            binding.id: binding.action
            for base in reversed(type(self.screen).__mro__)
            for binding in vars(base).get("BINDINGS", ())
            if isinstance(binding, Binding)
        }
        for action in ACTIONS:
            if action.id in bound:
                command = partial(self.app.run_action, bound[action.id], self.screen)
                key = session.keymap.key(action.id)
                yield f"{action.help}  ({key})", partial(session.keys.put, command)
        for name in theme_files():
            yield (
                f"Use the {visible(name)} theme",
                partial(session.keys.put, partial(session.use_theme, name)),
            )

    async def discover(self) -> Hits:
        for text, command in self._entries():
            yield DiscoveryHit(Content(text), command, text=text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, command in self._entries():
            if score := matcher.match(text):
                if text.lower().startswith(query.lower()):
                    score += 100
                yield Hit(score, Content(text), command, text=text)

"""Wires a session to the terminal: keys in, paint out, and the watcher's news."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.filter import LineFilter

from tuireview.review.presence import Presence
from tuireview.review.reviewer import Reviewer
from tuireview.review.watcher import News
from tuireview.tui import dispatch
from tuireview.tui.actions import ACTIONS
from tuireview.tui.background import Background
from tuireview.tui.bookmark import Bookmark
from tuireview.tui.keyguard import KeyGuard
from tuireview.tui.keymap import Action
from tuireview.tui.lines import AsciiFilter, is_ascii_terminal
from tuireview.tui.pane import Pane
from tuireview.tui.preferences import Preferences
from tuireview.tui.session import Session
from tuireview.tui.themes import Palette
from tuireview.tui.views.frame import frame


def _commands() -> Any:
    from tuireview.tui.palette import Commands

    return Commands


class ReviewApp(App[None], inherit_bindings=False):
    COMMANDS: ClassVar = {_commands}

    def __init__(self, reviewer: Reviewer, theme: str | None = None) -> None:
        for stale in ("COLUMNS", "LINES"):  # Textual would trust them over the terminal itself.
            os.environ.pop(stale, None)
        super().__init__(ansi_color=True)
        self.animation_level = "none"
        self.session = Session(reviewer, Preferences(ACTIONS, theme), self)
        self.failure: BaseException | None = None
        self._presence = Presence(reviewer.workspace.store, reviewer.name)
        self._background = Background(reviewer.workspace, self._presence, self)
        self._bookmark, self._guard = Bookmark(self.session), KeyGuard()
        self._palette = self._dress()
        self._pane = Pane(partial(frame, self.session), self._palette)

    def review(self) -> None:
        """Run until the reviewer quits."""
        self._presence.leave_on_hangup()
        try:
            self.run(mouse=False)  # Left to the terminal, the mouse selects text.
        finally:
            self._background.stop()
            self._presence.leave()
        if self.return_code == 0:
            self._bookmark.discard()

    def compose(self) -> ComposeResult:
        yield self._pane

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *([AsciiFilter()] if is_ascii_terminal() else [])]

    def on_ready(self) -> None:
        self._background.start()

    async def on_event(self, event: events.Event) -> None:
        """Take keys here, in order, so that those typed ahead land where they were meant to."""
        is_ours = len(self.screen_stack) == 1  # or else the command palette is open
        if is_ours and isinstance(event, events.Key):
            if self._guard.passes(event, is_typing=self.session.prompt is not None):
                with self._updating():
                    dispatch.press(self.session, event)
        elif is_ours and isinstance(event, events.Paste):
            with self._updating():
                dispatch.paste(self.session, event.text)
        else:
            await super().on_event(event)

    def perform(self, action: Action) -> None:
        with self._updating():
            dispatch.run(self.session, action)

    def progressed(self, share: float) -> None:
        with self._updating():
            self.session.progress = share

    def loaded(self) -> None:
        with self._updating():
            self.session.begin()
            self._bookmark.restore()

    def heard(self, news: News) -> None:
        is_changed = dispatch.take_in(self.session, news)
        if self.session.preferences.refresh() or is_changed:
            self._repaint()
        self._bookmark.save()

    def failed(self, error: BaseException) -> None:
        """Leave the error to the caller. Textual's own report would print trace contents."""
        self.failure = error
        self.exit(return_code=2)

    @contextmanager
    def _updating(self) -> Iterator[None]:
        try:
            yield
            self._repaint()
        except Exception as error:
            self.failed(error)

    def _repaint(self) -> None:
        if self._palette.theme != self.session.preferences.theme:
            self._palette = self._dress()
        self._presence.own = self.session.whereabouts()
        self._pane.repaint(self._palette)

    def _dress(self) -> Palette:
        """Make the chosen theme's palette, and give Textual's own widgets its colours."""
        theme = self.session.preferences.theme
        palette = Palette(theme, self.no_color or self.console.color_system in ("standard", None))
        if palette.basic:
            self.theme = "ansi-dark" if theme.dark else "ansi-light"
        else:
            name = f"tuireview-{hash(theme):x}"
            self.register_theme(palette.textual_theme(name))
            self.theme = name
        return palette

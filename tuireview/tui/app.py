"""The app: it connects the state to the screens, the keyboard and the worker threads."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, TypeVar, cast

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen
from textual.worker import WorkerFailed

from tuireview.errors import UserError
from tuireview.review.reviewer import Reviewer
from tuireview.tui.bookmark import Bookmark
from tuireview.tui.changed_cells import FrameFilter, filtered
from tuireview.tui.key_queue import Command, KeyQueue
from tuireview.tui.live import Cancelled, Job, LiveWorkspace
from tuireview.tui.preferences import Preferences
from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.screens.loading import LoadingScreen
from tuireview.tui.state import ReviewState
from tuireview.tui.styled_lines import AsciiFilter, is_ascii_terminal
from tuireview.tui.themes import Palette, theme_files
from tuireview.tui.widgets.pane import Pane

T = TypeVar("T")

SLOW_SECONDS = 0.5
"""A job that takes longer shows its progress, and the keys pressed during it are dropped."""


def _commands() -> Any:
    from tuireview.tui.command_palette import Commands

    return Commands


class Tick(Message):
    """The watcher has looked at the files, and the workspace may have changed."""


class ReviewApp(App[None], inherit_bindings=False):
    """The review of one workspace by one reviewer."""

    CSS_PATH = "app.tcss"
    COMMANDS: ClassVar = {_commands}
    COMMAND_PALETTE_BINDING = "unbound"  # The screens bind it, under the user's own keys.
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012

    def __init__(self, reviewer: Reviewer, theme: str | None = None) -> None:
        for stale in ("COLUMNS", "LINES"):  # Textual would trust them over the terminal itself.
            os.environ.pop(stale, None)
        self._frames = FrameFilter()
        super().__init__(ansi_color=True)
        self.animation_level = "none"
        self.state = ReviewState(reviewer, Preferences(theme))
        self.live, self.keys = LiveWorkspace(reviewer), KeyQueue(self)
        self.failure: BaseException | None = None
        self._bookmark = Bookmark(self.state)
        self._slow_job: Job | None = None
        self._keymap_overrides: dict[str, str] = {}
        self.palette = self._apply_theme()

    def review(self) -> None:
        """Run until the reviewer quits."""
        self.live.presence.leave_on_hangup()
        try:
            self.run(mouse=False)  # Left to the terminal, the mouse selects text.
        finally:
            self.live.presence.leave()
        if self.return_code == 0:
            self._bookmark.discard()

    def get_default_screen(self) -> Screen[None]:
        return LoadingScreen()

    def get_driver_class(self) -> type[Driver]:
        return filtered(super().get_driver_class(), self._frames)

    def on_resize(self) -> None:
        self.call_next(self._fit_new_size)  # Textual's own handler, which sets `size`, runs last.

    def _fit_new_size(self) -> None:
        self._frames.forget()
        with self.catching_faults():
            self.redraw()
            self.screen.refresh()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *([AsciiFilter()] if is_ascii_terminal() else [])]

    def on_ready(self) -> None:
        self.redraw()
        self.run_worker(self.keys.serve(self._run_command), "keys")
        self.run_worker(self._load_and_watch, "watcher", thread=True)

    def on_unmount(self) -> None:
        self.live.stop()
        if self._slow_job:
            self._slow_job.cancel()

    def _load_and_watch(self) -> None:
        try:
            # A key on the loading screen can open this page. Importing it beside the load, each
            # of its files would wait for the interpreter. The review needs most of them anyway.
            import_module("tuireview.tui.screens.help")
            self.live.load()
            self.post_message(Tick())
            self.live.watch(lambda: self.post_message(Tick()))
        except Cancelled:
            pass
        except Exception as error:
            self.call_later(self._fail, error)

    def on_tick(self) -> None:
        with self.catching_faults():
            if not self.state.is_loaded:
                self.keys.put(self._open_review)
            elif self._catch_up() | self.state.preferences.refresh():
                self.redraw()
            if self.state.is_loaded:
                self._bookmark.save()

    async def _open_review(self) -> None:
        """Leave the loading screen, unless a page is open over it: the next tick tries again."""
        from tuireview.tui.screens.conflicts import open_conflict
        from tuireview.tui.screens.review import ReviewScreen

        if self.live.published and not self.state.is_loaded and len(self.screen_stack) == 1:
            self.state.begin(self.live.published)
            self._bookmark.restore()
            await self.push_screen(ReviewScreen())
            if self.state.problems:
                await open_conflict(self)

    def _catch_up(self) -> bool:
        """Show what was published last. Return whether it is new."""
        published = self.live.published
        if published is None or published is self.state.published:
            return False
        self.state.update(published)
        if self.is_on_review:
            self.state.follow_partner()
        return True

    @property
    def is_on_review(self) -> bool:
        """Whether the review has the keys, with no page or question over it."""
        is_on_top = self.state.is_loaded and len(self.screen_stack) == 2
        return is_on_top and not cast("BaseScreen", self.screen).is_asking

    async def return_to_review(self) -> None:
        while len(self.screen_stack) > 2:
            await self.pop_screen()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur):
            return  # Textual would take the focus from a field, which then misses a paste.
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.keys.put(event)
            if self._slow_job is None or isinstance(event, events.Paste):
                return  # Otherwise the queue waits for the job, and this key may cancel it.
        await super().on_event(event)

    async def _run_command(self, command: Command) -> None:
        """Do what a key asks for. A refusal becomes a notice."""
        state = self.state
        state.notice = None
        before = state.following and (state.following, state.reviewer_position())
        with self.catching_faults():
            try:
                await command()
            except UserError as error:
                state.tell(str(error), is_error=not isinstance(error, Cancelled))
            if before and before[0] == state.following and before[1] != state.reviewer_position():
                state.following = None
            self.redraw()

    async def work(self, job: Job, function: Callable[[], T]) -> T:
        """Run something that uses the workspace on a worker thread, and wait for its result."""
        from tuireview.tui.screens.dialogs import ProgressScreen

        locked = partial(self.live.run, function)
        worker = self.run_worker(
            locked, job.title, description=job.title, thread=True, exit_on_error=False
        )
        finished = asyncio.ensure_future(worker.wait())
        await asyncio.wait([finished], timeout=SLOW_SECONDS)
        if not finished.done():
            await self.push_screen(ProgressScreen(job))
            self._slow_job = job
            await asyncio.wait([finished])
            self._slow_job = None
            await self.pop_screen()
            self.keys.drop_typed_ahead()
        self._catch_up()
        with suppress(WorkerFailed):
            result = finished.result()
            job.progress(1, 1)  # A job that was cancelled too late to stop is not acted on.
            return result
        raise cast("BaseException", worker.error)

    def redraw(self) -> None:
        """Bring the screens that are in view up to date with the state."""
        preferences = self.state.preferences
        if self.palette.theme != preferences.theme:
            self.palette = self._apply_theme()
        if self._keymap_overrides != (overrides := preferences.keymap.overrides()):
            self._keymap_overrides = overrides
            self.set_keymap(overrides)
        if self.state.is_loaded:
            self.live.presence.own = self.state.reviewer_position()
        for screen in reversed(self.screen_stack):
            if isinstance(screen, BaseScreen):
                screen.arrange_panes()
            for pane in screen.walk_children(Pane):
                pane.redraw()
            if screen.styles.background.a == 1:
                break

    async def use_theme(self, name: str | None = None) -> None:
        """Switch to a theme, or else to the next one."""
        names, preferences = sorted(theme_files()), self.state.preferences
        later = (each for each in names if each > preferences.theme_name)
        preferences.choose(name or next(later, names[0]))
        self.state.tell(f"Theme: {preferences.theme_name}")

    def _apply_theme(self) -> Palette:
        """Give the stylesheet the chosen theme's colours, and return the panes' palette."""
        theme = self.state.preferences.theme
        palette = Palette(theme, self.no_color or self.console.color_system in ("standard", None))
        if palette.basic:
            self.theme = "ansi-dark" if theme.dark else "ansi-light"
        else:
            name = f"tuireview-{hash(theme):x}"
            self.register_theme(palette.textual_theme(name))
            self.theme = name
        return palette

    @contextmanager
    def catching_faults(self) -> Iterator[None]:
        """Exit on an unexpected exception, before Textual prints it with trace contents."""
        try:
            yield
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self.failure = error
        self.exit(return_code=2)

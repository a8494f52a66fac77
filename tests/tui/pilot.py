"""Runs the review in this process through Textual's pilot, with the methods of `Terminal`."""

import asyncio
import time

from textual import events
from textual._compositor import visible_screen_stack
from textual._xterm_parser import XTermParser

from tests.terminal import ESCAPE, PATIENCE, ScreenReader
from tuireview.review.opening import open_workspace
from tuireview.review.reviewer import Reviewer
from tuireview.tui.app import ReviewApp


class Review(ScreenReader):
    """The app runs only while one of these methods does. Several can share one `runner`."""

    def __init__(self, runner, paths, reviewer, size=(80, 24), theme=None, **flags):
        self._run = runner.get_loop().run_until_complete
        workspace = open_workspace(paths, live=True, **flags)
        self.app = ReviewApp(Reviewer(workspace, reviewer), theme)
        started, self._closing = asyncio.Event(), asyncio.Event()

        async def live():
            async with self.app.run_test(size=size) as self.pilot:
                started.set()
                await self._closing.wait()

        self._task = runner.get_loop().create_task(live())
        self._run(asyncio.wait_for(started.wait(), PATIENCE))

    def close(self):
        self._closing.set()
        self._run(self._task)
        self.app.session.live.presence.leave()
        if self.app.failure:
            raise self.app.failure

    @property
    def strips(self):
        with self.app._context():
            visible_screen_stack.set(self.app._background_screens)
            return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    def read(self, seconds):
        self._run(asyncio.sleep(min(seconds, 0.01)))
        if self.app.failure:
            raise self.app.failure

    def type_ahead(self, *keys):
        """Send keys without waiting for anything."""
        for text in keys:
            parsed = [events.Key("escape", ESCAPE)] if text == ESCAPE else XTermParser().feed(text)
            for event in parsed:
                event.time = time.monotonic()
                self.app.post_message(event)
        return self

    def press(self, *keys):
        """Press keys as a person does, each once the one before has had its effect."""
        for text in keys:
            for key in [text] if text.startswith(ESCAPE) else text:
                self.type_ahead(key)._run(self._handled())
                self.read(0)
        return self

    async def _handled(self):
        received = asyncio.Event()
        self.app.call_later(received.set)
        deadline = time.monotonic() + PATIENCE
        for step in (received.wait, self.app.session.keys.join):
            waiting = asyncio.ensure_future(step())
            while not waiting.done() and self.app.return_code is None:
                assert time.monotonic() < deadline, f"a key was never handled:\n{self.text}"
                await asyncio.wait([waiting], timeout=0.05)
            waiting.cancel()

    def resize(self, width, height):
        self._run(self.pilot.resize_terminal(width, height))
        return self

    def drawn(self):
        """Wait until the layout is done."""
        for _ in range(2):
            self._run(self.pilot.pause())
        return self

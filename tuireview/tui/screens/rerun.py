"""Running a scenario again: the question before a command first runs, and its output."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult

from tuireview.credentials import mask
from tuireview.errors import Refused
from tuireview.review import rerun
from tuireview.review.rerun import Rerun, RerunCommand
from tuireview.text import clip, plural, scenario_label, visible
from tuireview.tui.actions import bindings
from tuireview.tui.messages import News
from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.screens.pages import ScrollingScreen
from tuireview.tui.screens.previews import Preview
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, rule, wrap
from tuireview.tui.widgets.bars import HeaderBar, Hints, KeyHints
from tuireview.tui.widgets.document import Item
from tuireview.tui.widgets.pane import Pane


class Reruns:
    """Starts reruns, one at a time. What they record arrives through the watcher, as any file."""

    def __init__(self, screen: BaseScreen) -> None:
        self._app, self._session = screen.app, screen.session
        self._confirmed: set[tuple[tuple[str, ...], Path]] = set()
        self._latest: Rerun | None = None

    @property
    def is_running(self) -> bool:
        return self._latest is not None and self._latest.status is None

    @property
    def is_offered(self) -> bool:
        comparison, config = self._session.cursor.comparison, self._session.workspace.config
        return bool(comparison and rerun.has_command(config, comparison.scenario.candidate))

    async def open(self) -> None:
        """Rerun the cursor's scenario or, while a command is running, show its output."""
        if self._latest and self.is_running:
            await self._app.push_screen(OutputScreen(self._session, self._latest))
            return
        session, comparison = self._session, self._session.cursor.comparison
        if comparison is None:
            raise Refused("There is no scenario here.")
        runs, finding, samples = comparison.scenario.candidate, session.cursor.finding, None
        if finding and finding.evidence == "suspect":
            samples = max(session.result.evidence.samples_needed(), len(runs) + 2)
        command = rerun.command_for(session.workspace.config, comparison.name, runs, samples)
        if (command.template, command.directory) in self._confirmed:
            await self._start(command)
        else:
            title = f"Rerun {scenario_label(visible(clip(comparison.name, 60)))}"
            items = _description(command, wants_samples=samples is not None)
            await self._app.push_screen(
                Preview(
                    session, title, items, "Run this command?", lambda _: self._start(command), None
                )
            )

    async def _start(self, command: RerunCommand) -> None:
        self._confirmed.add((command.template, command.directory))
        started = self._latest = Rerun(command)

        def wait() -> None:
            started.wait()
            self._app.post_message(News(f"The rerun {_status(started)}."))

        self._app.run_worker(wait, "rerun", thread=True)
        await self._app.push_screen(OutputScreen(self._session, started))

    def cancel(self) -> None:
        if self._latest:
            self._latest.cancel()


def _description(command: RerunCommand, wants_samples: bool) -> list[Item]:
    items: list[Item] = [
        [],
        [("  " + visible(str(command)), "bold")],
        [],
        [(f"It runs in {visible(str(command.directory))}, with no shell.", "")],
    ]
    if command.samples and wants_samples:
        samples = plural(command.samples, "sample")
        items.append([(f"The finding may be chance, so it records {samples}.", "")])
    elif wants_samples:
        items.append([("To record more samples at once, put {samples} in the command.", "")])
    return [*items, [("This review will not ask about this command again.", "dim")]]


def _status(each: Rerun) -> str:
    if each.status is None:
        return "is stopping" if each.was_cancelled else "is running"
    return "was cancelled" if each.was_cancelled else f"ended with status {each.status}"


class OutputView(Pane):
    """The end of a command's output. It follows new lines unless it is scrolled back."""

    def __init__(self, session: Session, shown: Rerun) -> None:
        super().__init__(session)
        self._rerun = shown
        self.lines_back = 0

    def on_mount(self) -> None:
        self.set_interval(0.1, self.redraw)

    def lines(self, width: int, height: int) -> list[Line]:
        output, status, room = self._rerun.output, self._rerun.status, max(1, height - 1)
        self.lines_back = max(0, min(self.lines_back, len(output) - 1))
        end = len(output) - self.lines_back
        texts = (visible(mask(text)) for text in output[max(0, end - room) : end])
        lines = [line for text in texts for line in wrap([(f" {text}", "")], width, (" ", ""))]
        style = "accent" if status is None else "breaking" if status else "added"
        title = [(f" {visible(str(self._rerun.command))} ", "bold")]
        standing = [(f" {_status(self._rerun).removeprefix('is ')} ", style)]
        return [rule(title, standing, width), *lines[-room:]]


class OutputScreen(ScrollingScreen):
    """`esc` cancels a running command. `enter` goes back to the review, and lets it run."""

    BINDINGS: ClassVar = bindings("open", "rerun", to="leave")

    def __init__(self, session: Session, shown: Rerun) -> None:
        super().__init__(session)
        self._rerun, self._view = shown, OutputView(session, shown)

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield self._view
        yield KeyHints(self.session, self.hints)

    def hints(self) -> Hints:
        if self._rerun.status is None:
            return {"back": (0, "cancel"), "open": (0, "review meanwhile"), "up": (1, "scroll")}
        return {"open": (0, "back to the review"), "up": (1, "scroll")}

    def move(self, step: int) -> None:
        self._view.lines_back -= step

    def turn_page(self, step: int) -> None:
        self.move(step * max(1, self._view.size.height - 3))

    async def action_back(self) -> None:
        if self._rerun.status is None and not self._rerun.was_cancelled:
            self._rerun.cancel()
        else:
            await self.action_leave()

    async def action_leave(self) -> None:
        await self.app.pop_screen()

"""The main screen: the list, the task, the two runs, and the panel."""

from collections.abc import Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.widget import Widget

from tuireview.credentials import mask
from tuireview.drift.findings import Finding, by_scenario
from tuireview.drift.patterns import Pattern
from tuireview.errors import Refused
from tuireview.model import Verdict
from tuireview.report import conversation
from tuireview.text import clip, visible
from tuireview.tui import search
from tuireview.tui.actions import ACTIONS, bindings, verdict_bindings
from tuireview.tui.live import Job
from tuireview.tui.queue import FILTERS
from tuireview.tui.screens.answer import AnswerPage, write_summary
from tuireview.tui.screens.classify import DecisionTablePage
from tuireview.tui.screens.configure import ToolsPage, make_rule
from tuireview.tui.screens.conflicts import open_conflict
from tuireview.tui.screens.conversation import ConversationScreen
from tuireview.tui.screens.details import detail_page
from tuireview.tui.screens.pages import ScrollingScreen
from tuireview.tui.screens.rerun import Reruns
from tuireview.tui.screens.verdict_flow import VerdictFlow
from tuireview.tui.session import Session
from tuireview.tui.widgets.bars import Banner, HeaderBar, Hints, KeyHints
from tuireview.tui.widgets.finding_panel import FindingPanel
from tuireview.tui.widgets.lists import PatternList, ScenarioLine, ScenarioList
from tuireview.tui.widgets.pane import redraw_panes
from tuireview.tui.widgets.runs import RunsView, TaskBar, captions, runs_at

_VERDICTS = ("accept", "reject", "relax", "variant", "defer", "waive")


class ReviewScreen(ScrollingScreen):
    """Moves the cursor and opens pages. Whatever writes goes through `VerdictFlow`."""

    BINDINGS: ClassVar = [
        *bindings(*(action.id for action in ACTIONS if action.id not in _VERDICTS)),
        *verdict_bindings(*_VERDICTS),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._runs = RunsView(session)
        self._verdicts = VerdictFlow(self)
        self._reruns = Reruns(self)
        self._query = ""
        self._matches: Iterator[search.Match] = iter(())
        self._found_at: object = None

    def compose(self) -> ComposeResult:
        yield HeaderBar(self.session)
        yield Banner(self.session)
        yield PatternList(self.session)
        yield ScenarioLine(self.session)
        yield TaskBar(self.session)
        yield Widget(ScenarioList(self.session), self._runs, id="body")
        yield FindingPanel(self.session)
        yield KeyHints(self.session, self.hints)

    def on_mount(self) -> None:
        self.arrange_panes()
        redraw_panes(self)

    def on_unmount(self) -> None:
        self._reruns.cancel()

    def arrange_panes(self) -> None:
        cursor = self.session.cursor
        self.set_class(cursor.queue.by_pattern, "-by-pattern")
        if self._found_at != (cursor.scenario, cursor.finding_id):
            self._runs.sought = ""

    def hints(self) -> Hints:
        session, cursor = self.session, self.session.cursor
        hints = {action.id: action.footer for action in ACTIONS if action.footer}
        if cursor.queue.by_pattern:
            hints["open"] = 2, "next scenario" if cursor.inside else "step in"
            hints["group"] = 2, "scenarios"
        if cursor.finding and cursor.finding.disputed:
            hints["variant"] = 1, "variant"
        if cursor.finding and cursor.finding.is_rejected:
            hints["rule"] = 1, "rule"
        if self._runs.is_outline:
            hints["fold"] = 1, "calls"
        if self._reruns.is_running:
            hints["rerun"] = 0, "running…"
        is_relevant = {
            "next": not cursor.on_pattern,
            "next-sample": len(cursor.pairs) > 1 and not cursor.on_pattern,
            "variant": not cursor.on_pattern,
            "adopt": session.suggests_adopting,
            "whole": not cursor.on_pattern,
            "origin": self._runs.origin() is not None,
            "rerun": self._reruns.is_offered or self._reruns.is_running,
            "follow": bool(session.published.partners),
            "candidate": len(session.workspace.candidates) > 1,
        }
        if session.workspace.is_update:
            is_relevant |= dict.fromkeys(("relax", "variant", "waive", "adopt", "rerun"), False)
        return {name: hint for name, hint in hints.items() if is_relevant.get(name, True)}

    # Deciding

    async def action_verdict(self, verdict: Verdict) -> None:
        await self._verdicts.give(verdict)
        self.action_list()

    async def action_whole(self) -> None:
        await self._verdicts.open_whole()
        self.action_list()

    async def action_adopt(self) -> None:
        await self._verdicts.adopt()

    async def action_rule(self) -> None:
        await make_rule(self, self.session.require_finding())

    async def action_rerun(self) -> None:
        await self._reruns.open()

    async def action_keep_ours(self) -> None:
        if not await open_conflict(self):
            raise Refused("No golden has a merge conflict.")

    action_keep_theirs = action_keep_ours

    async def action_undo(self) -> None:
        await self._verdicts.undo()

    async def action_note(self) -> None:
        await self._verdicts.write_note()

    async def action_classify(self) -> None:
        await self.app.push_screen(DecisionTablePage(self.session, self.action_row))

    async def action_row(self, row: str) -> None:
        session = self.session
        session.require_finding()
        session.rows[session.subject] = row
        session.tell(f"Classified as {row}. It is stored with your verdict.")

    # Moving

    def move(self, step: int) -> None:
        cursor = self.session.cursor
        if not self.session.is_in_runs:
            cursor.go_to_line(cursor.line + step)
            return
        row = self._runs.move(step)
        if row and row.findings and cursor.finding_id not in row.findings:
            pair = cursor.pair
            finding = self.session.result.find(cursor.scenario, row.findings[0])
            if finding and cursor.go_to(finding):
                cursor.show_pair(pair)

    def turn_page(self, step: int) -> None:
        lines = step * max(1, self._runs.scroller.height - 2)
        if self.session.is_in_runs:
            self.move(lines)
        else:
            self._runs.scroller.scroll(lines)

    def action_next(self) -> None:
        self._seek(1)

    def action_previous(self) -> None:
        self._seek(-1)

    def _seek(self, step: int) -> None:
        if not self.session.cursor.seek(
            lambda finding: not self.session.partners_on(finding), step
        ):
            self.session.tell("There is no other finding in view.")

    def action_next_sample(self) -> None:
        self.session.cursor.next_run(1)

    def action_previous_sample(self) -> None:
        self.session.cursor.next_run(0)

    def action_calls(self) -> None:
        if self._runs.rows:
            self.session.is_in_runs = self.session.cursor.inside = True

    def action_list(self) -> None:
        self.session.is_in_runs = False

    def action_pane(self) -> None:
        if self.session.is_in_runs:
            self.action_list()
        else:
            self.action_calls()

    async def action_open(self) -> None:
        """Step through a pattern's scenarios or, anywhere else, show the detail."""
        cursor = self.session.cursor
        if not cursor.queue.by_pattern or self.session.is_in_runs:
            await self.action_detail()
        elif cursor.on_pattern:
            cursor.inside = cursor.finding is not None
        else:
            scenarios = by_scenario(cursor.siblings)
            names = list(scenarios)
            later = names[names.index(cursor.scenario) + 1 :] if cursor.scenario in names else names
            if later:
                cursor.go_to(scenarios[later[0]][0])
            else:
                cursor.go_to_line(cursor.line)

    async def action_back(self) -> None:
        self._runs.sought = ""
        if self.session.is_in_runs:
            self.action_list()
        elif self.session.cursor.queue.by_pattern:
            self.session.cursor.inside = False

    async def action_quit(self) -> None:
        self.app.exit()

    async def action_search(self) -> None:
        last = f" [{clip(self._query, 20)}]" if self._query else ""
        await self.ask(f"Search{last}", self._search)

    async def _search(self, text: str) -> None:
        """Go to the best match or, with no text, to the next match of the last search."""
        session, self._query = self.session, text or self._query
        if not self._query:
            return
        match = None if text else next(self._matches, None)
        if match is None:
            self._matches = search.matches(self._query, session.cursor.queue, session.advice)
            match = await self.work(Job("Searching"), lambda: next(self._matches, None))
        if match is None:
            raise Refused(f"Nothing in view matches {self._query!r}.")
        if isinstance(match.key, str):
            session.visit(match.key, match.finding)
        else:
            session.arrange(by_pattern=True)
            session.cursor.go_to_line(session.cursor.queue.line_of(match.key) or 0)
        cursor = session.cursor
        self._found_at = cursor.scenario, cursor.finding_id
        self._runs.sought = self._query if match.is_in_runs else ""
        if match.is_in_runs:
            for pair in cursor.pairs:
                cursor.show_pair(pair)
                if any(run and search.run_holds(run, self._query) for run in runs_at(cursor)):
                    break

    # Looking

    def action_group(self) -> None:
        self.session.arrange(by_pattern=not self.session.cursor.queue.by_pattern)
        self.action_list()

    def action_filter(self) -> None:
        at = FILTERS.index(self.session.cursor.queue.filter)
        self.session.arrange(filter=FILTERS[(at + 1) % len(FILTERS)])

    def action_fold(self) -> None:
        self._runs.switch_outline()

    def action_candidate(self) -> None:
        self.session.choose_next()

    async def action_detail(self) -> None:
        cursor, runs = self.session.cursor, self._runs
        if cursor.comparison:
            runs.follow()
            is_on_call = runs.rows and (cursor.finding or self.session.is_in_runs)
            calls = runs.rows[runs.row].calls if is_on_call else (-1, -1)
            await self.app.push_screen(detail_page(self.session, calls))

    def _conversation(self) -> ConversationScreen:
        """Make the conversation's screen, with its cursor where the review's is."""
        cursor, runs = self.session.cursor, self._runs
        if cursor.comparison is None:
            raise Refused("There is no run here.")
        findings = cursor.queue.findings(cursor.scenario)
        entries = conversation.rows(cursor.comparison, cursor.pair, findings)
        screen = ConversationScreen(self.session, entries, captions(cursor))
        runs.follow()
        if runs.rows and not conversation.setup_changes(*runs_at(cursor)):
            row = runs.rows[runs.row]
            place = row.kind, row.calls, row.whole
            same = (at for at, e in enumerate(entries) if (e.kind, e.calls, e.whole) == place)
            screen.view.go_to(next(same, 0), 2 / 3)
        return screen

    async def action_conversation(self) -> None:
        await self.app.push_screen(self._conversation())

    async def action_origin(self) -> None:
        if (found := self._runs.origin()) is None:
            raise Refused("There is no id here whose origin the trace shows.")
        value, origin = found
        screen = self._conversation()
        screen.show_origin(value, origin, runs_at(self.session.cursor)[1])
        self.session.tell(f"{clip(mask(value), 60)} is {origin}.")
        await self.app.push_screen(screen)

    async def action_overview(self) -> None:
        notices = await self.work(Job("Counting"), self.session.live.notices)
        await self.app.push_screen(AnswerPage(self.session, notices))

    async def action_tools(self) -> None:
        finding = self.session.cursor.finding
        await self.app.push_screen(ToolsPage(self.session, finding.tool if finding else None))

    # Sharing

    def action_follow(self) -> None:
        """Follow each partner in turn, and then nobody."""
        session = self.session
        names = list(dict.fromkeys(partner.name for partner in session.published.partners))
        if not names:
            raise Refused("Nobody else has this baseline open.")
        later = names[names.index(session.following) + 1 :] if session.following in names else names
        session.following = later[0] if later else None
        session.tell(f"Following {later[0]} until you move." if later else "No longer following.")
        session.follow_partner()

    def action_copy(self) -> None:
        cursor, finding = self.session.cursor, self.session.require_finding()
        about: Pattern | Finding
        if cursor.on_pattern and cursor.pattern:
            about, title = cursor.pattern, f"{len(cursor.siblings)} findings"
        else:
            about, title = finding, f"{finding.scenario} ({finding.id})"
        rates = f"{about.baseline_rate} → {about.candidate_rate}"
        facts = f"{about.row} · {about.severity} · {about.evidence} {rates}"
        lines = title, about.message, facts
        self.app.copy_to_clipboard("\n".join(map(visible, lines)))
        self.session.tell("Copied. In tmux this needs `set -g set-clipboard on`.")

    async def action_summary(self) -> None:
        await write_summary(self)

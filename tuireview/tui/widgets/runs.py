"""The task, and the two runs around the current finding: calls, results and what was said."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from tuireview.calls.origins import Origin
from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding
from tuireview.model import Run
from tuireview.report import aligned_calls, conversation, outline
from tuireview.report.cells import AlignedRow
from tuireview.report.run_rows import RunRow, run_rows
from tuireview.tui.queue import Cursor
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, Piece, wrap
from tuireview.tui.widgets.pane import Pane
from tuireview.tui.widgets.rows import TWO_COLUMNS, RowsView, caption, row_lines
from tuireview.tui.widgets.run_table import run_lines

_MOST_MESSAGE_LINES = 5
_CONTEXT = ("message", "result")


def runs_at(cursor: Cursor) -> tuple[Run | None, Run | None]:
    comparison = cursor.comparison
    return aligned_calls.runs_of(comparison, cursor.pair) if comparison else (None, None)


def captions(cursor: Cursor) -> list[Line]:
    """Say which of each side's runs the cursor is on."""
    if (comparison := cursor.comparison) is None:
        return [[], []]
    counts = len(comparison.baseline), len(comparison.candidate) + len(comparison.running)
    sides = zip(("baseline", "candidate"), runs_at(cursor), cursor.pair, counts, strict=True)
    absence = "waiting" if comparison.waiting else "none"
    return [
        caption(f"{side} #{number + 1}/{count}" if count > 1 else side, run, absence)
        for side, run, number, count in sides
    ]


class TaskBar(Pane):
    """The first thing that the user said. The stylesheet limits its height."""

    def redraw(self) -> None:
        """Grow for a longer task, but never shrink: the list below would jump at every key."""
        held = self.styles.height.cells if self.styles.height else 0
        self.set_size(height=max(held or 0, len(self.lines(self.app.size.width, 3))))
        super().redraw()

    def lines(self, width: int, height: int) -> list[Line]:
        text = conversation.task(*runs_at(self.session.cursor))
        line = [(" Task ", "accent bold"), (text, "")]
        return wrap(line, width, ("      ", ""), height) if text else []


class RunsView(RowsView):
    """Follows the cursor, and scrolls so that its finding shows with what led up to it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.is_outline = False
        self._choices: dict[bool, bool] = {}
        """By whether the runs would open as an outline, whether the reviewer wants one."""
        self._run_rows: list[RunRow] = []
        self.sought = ""
        """Text that a search found in these runs, to point out and bring into view."""
        self._shown: tuple[object, ...] = ()
        self._revealed: object = None
        self._heights: dict[int, int] = {}
        """The lines that each message near the finding may take. Any other gets one."""
        self._drawn: dict[tuple[int, int, int, bool], list[Line]] = {}
        self._scroll: Callable[[], None] | None = None
        self._pinned: int | None = None
        """The row of the finding's call, if its value lies too far below it to show both."""

    @property
    def _pinned_lines(self) -> int:
        return 0 if self._pinned is None else 1

    def follow(self) -> None:
        """Lay out the runs that the cursor is on, if they are not those on show."""
        cursor = self.session.cursor
        comparison, finding = cursor.comparison, cursor.finding
        findings = cursor.queue.findings(cursor.scenario)
        if cursor.queue.by_pattern:  # Other patterns' changes stay brief, to leave room.
            findings = [each for each in findings if each.pattern == cursor.key]
        if all(run and run.messages for run in runs_at(cursor)):  # They show the replies already.
            findings = [each for each in findings if each is finding or not _is_reply(each)]
        values = conversation.changed_values(finding) if finding else ()
        values = (self.sought,) if self.sought else values
        usual = _opens_as_outline(cursor)
        self.is_outline = self._choices.get(usual, usual) and not self.sought
        # An outline shows only the current finding's calls, and lays out files for its width.
        view = self.is_outline and (cursor.finding_id, self.size.width > TWO_COLUMNS)
        shown = cursor.scenario, cursor.pair, comparison, view, values, [f.id for f in findings]
        if shown != self._shown:
            if shown[2:3] != self._shown[2:3]:
                self._run_rows = (
                    run_rows(comparison) if comparison and _has_samples(comparison) else []
                )
            rows = self._rows_of(comparison, findings, values) if comparison else []
            self.set_rows(rows, self.scroller.top if shown[:2] == self._shown[:2] else (0, 0))
            self._shown, self._drawn, self._pinned = shown, {}, None
        place = *shown[:4], cursor.finding_id, self.sought, self.size
        if place != self._revealed:
            self._revealed, own = place, self._own_rows()
            if not (self.session.is_in_runs and self.row in own):
                self.row = own[0] if own else 0
                self._scroll = partial(self._show, [0] if self.is_outline else own or [0])

    def switch_outline(self) -> None:
        self.follow()
        self._choices[_opens_as_outline(self.session.cursor)] = not self.is_outline

    def _rows_of(
        self, comparison: Comparison, findings: list[Finding], values: Sequence[str]
    ) -> list[AlignedRow]:
        cursor, is_wide = self.session.cursor, self.size.width > TWO_COLUMNS
        runs = [comparison.facts(run) for run in runs_at(cursor) if run]
        if len(runs) < 2 or comparison.running or runs[0].run.contract:
            return conversation.rows(comparison, cursor.pair, findings, not self.sought, values)
        patches = tuple(each.id for each in findings if each.is_patch)
        files = [row._replace(findings=patches) for row in outline.files(runs, is_wide)]
        others = [each for each in findings if not each.is_patch]
        rows = conversation.rows(comparison, cursor.pair, others, not self.sought, values)
        if not self.is_outline:
            return rows + files if patches else rows
        if not files:
            return outline.writes_and_answers(rows, runs)
        is_of_all = cursor.finding is None or bool(cursor.finding.members)
        calls = (row for row in rows if row.calls != (-1, -1) and not is_of_all)
        own = [row for row in calls if cursor.finding_id in row.findings]
        if cursor.finding and cursor.finding.role == "edit":  # The files show its text.
            own = [row for row in own if row.kind == "call"]
        return [outline.process(runs), *own, *files]

    def _own_rows(self) -> list[int]:
        """Return the rows to look at: a search's match, or else the finding's."""
        sought, finding = self.sought.casefold(), self.session.cursor.finding_id
        if sought:
            for at, row in enumerate(self.rows):
                if sought in conversation.text_of(row).casefold():
                    return [at]
        return [at for at, row in enumerate(self.rows) if finding in row.findings]

    def _show(self, own: list[int]) -> None:
        """Place these rows, and share out the window's other lines among the nearest messages."""
        rows, scroller = self.rows, self.scroller
        height = scroller.height + self._pinned_lines
        self._heights, first, last = {}, own[0], own[-1]
        self._pinned, scroller.height = None, height
        is_few = len(own) <= 12 or rows[first].calls == rows[last].calls
        if is_few and scroller.size(first, last) > scroller.height:
            first = _start_of_last_stretch(own)
            if first != own[0] and rows[own[0]].calls == rows[first].calls and height > 1:
                self._pinned, scroller.height = own[0], height - 1
        if last + 1 < len(rows) and rows[last + 1].kind == "result":
            last += 1
        said = [at for at, row in enumerate(rows) if conversation.is_dialogue(row)]
        before = [at for at in said if at < first]
        # Why a call is missing often shows in what the candidate said or did instead, further on.
        later = range(last + 1, min(last + 7, len(rows))) if rows[first].right is None else ()
        instead = [at for at in later if rows[at].right][:1]
        spare = scroller.height - scroller.size(first, last)
        if self.size.width - 1 < TWO_COLUMNS:  # There the sides take turns.
            spare //= 2
        nearby = *before[-4:], *[at for at in said if at >= first][:4]
        nearest = *before[-2:], *(at for at in instead if at in said)
        self._heights = dict.fromkeys(nearby, max(1, min(spare // 10, 3)))
        self._heights |= dict.fromkeys(nearest, max(2, min(spare // 4, _MOST_MESSAGE_LINES)))
        if instead and scroller.size(first, instead[0]) < scroller.height - 2:
            last = instead[0]
        for most in range(2, _MOST_MESSAGE_LINES):  # Short runs leave room for more of everything.
            fitting = self._heights
            roomy = (at for at, row in enumerate(rows) if row.kind in _CONTEXT)
            self._heights = {at: max(most, fitting.get(at, 1)) for at in islice(roomy, 200)}
            if scroller.size(0, len(rows) - 1) > scroller.height:
                self._heights = fitting
                break
        scroller.place(first, last, 0.8)

    def origin(self) -> tuple[str, Origin] | None:
        """Return an id of the row under the cursor, or else of the finding, with its origin."""
        self.follow()
        finding = self.session.cursor.finding
        rows = [row for row in self.rows if finding and finding.id in row.findings]
        found = [each for row in rows for each in row.origins.items()]
        found.sort(key=lambda each: finding is None or each[1] != finding.origin)
        if self.session.is_in_runs and self.rows:
            found = [*self.rows[self.row].origins.items(), *found]
        return found[0] if found else None

    def move(self, step: int) -> AlignedRow | None:
        """Move the row cursor, and return the row that it lands on."""
        if not self.rows:
            return None
        self.row = max(0, min(self.row + step, len(self.rows) - 1))
        self._scroll = lambda: self.scroller.reveal(self.row, self.row)
        return self.rows[self.row]

    def lines(self, width: int, height: int) -> list[Line]:
        cursor = self.session.cursor

        def draw(index: int, row: AlignedRow) -> list[Line]:
            is_own = cursor.finding_id in row.findings
            gutter: Piece = ("▌", "accent") if is_own else (" ", "")
            divider = gutter if is_own and not row.left else ("│", "dim")
            most = self._heights.get(index, 1) if row.kind in _CONTEXT else 1
            key = index, most, width, is_own
            if key not in self._drawn:
                self._drawn[key] = row_lines(row, width - 1, most, divider)
            lines = self._drawn[key]
            first = (
                ("▶", "accent bold") if self.session.is_in_runs and index == self.row else gutter
            )
            return [[gutter if at else first, *line] for at, line in enumerate(lines)]

        self.follow()
        if cursor.comparison is None:
            return []
        room = height * 2 // 3 if self.is_outline else height // 2
        table = run_lines(self._run_rows, cursor.pair, width, room)
        self.scroller.bind(draw, height - len(table) - 1 - self._pinned_lines)
        if self._scroll and self.rows:
            self._scroll()
        self._scroll = None
        lines = self.scroller.visible() or [[(" No tool calls.", "dim")]]
        if self._pinned is not None and self._is_above(self._pinned):
            lines.insert(0, draw(self._pinned, self.rows[self._pinned])[0])
        return [*table, self.heading(captions(cursor), width), *lines]

    def _is_above(self, call: int) -> bool:
        """Whether the window starts among a call's arguments, below the call's own row."""
        top = self.scroller.top[0]
        return call < top and self.rows[top].calls == self.rows[call].calls


def _has_samples(comparison: Comparison) -> bool:
    return max(len(comparison.baseline), len(comparison.candidate)) > 1


def _opens_as_outline(cursor: Cursor) -> bool:
    """Whether a coding agent's runs have too little in common to be read call by call."""
    comparison, finding = cursor.comparison, cursor.finding
    if comparison is None or not comparison.analysis.profile.is_coding:
        return False
    return comparison.analysis.profile.goes_own_way or bool(finding and finding.is_patch)


def _is_reply(finding: Finding) -> bool:
    return finding.kind == "reply" and finding.severity == "info"


def _start_of_last_stretch(rows: list[int]) -> int:
    """A finding's value can lie far below its call's row, past the call's other changes."""
    first, own = rows[-1], set(rows)
    while first - 1 in own:
        first -= 1
    return first

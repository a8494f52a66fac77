"""The list of what there is to review: scenarios under their headings, or patterns."""

from bisect import bisect_right

from tuireview.drift.findings import PatternKey
from tuireview.text import clip, plural, scenario_label, visible
from tuireview.tui.queue import HEADINGS
from tuireview.tui.styled_lines import Line, Piece, fit, rule, spread, wrap
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.pane import Pane
from tuireview.tui.widgets.rows import TWO_COLUMNS

_SHORT_NAMES = 9
"""Names up to this width are mostly numbers, which say nothing without the words."""
_MOST_WORDS = 48
_LEAST_WORDS = 20
"""With fewer cells than this for the words on what changed, they go below a name."""
_WITH_WORDS = ("worse", "effects", "answer")
"""The first headings. Only their scenarios are worth a second line."""
GROUP_STYLES = {
    "worse": "breaking",
    "missing": "breaking",
    "effects": "changed",
    "answer": "changed",
    "better": "added",
}


class QueueList(Pane):
    """A list shows the page that the cursor is on. Turning whole pages sends the fewest bytes."""

    def pointer(self, line: int) -> tuple[Piece, str]:
        """Return the sign before a line, and the line's style."""
        cursor = self.session.cursor
        if line != cursor.line:
            return (" ", ""), ""
        is_active = not self.session.is_in_runs and not (cursor.queue.by_pattern and cursor.inside)
        style = "cursor" if is_active else "bar"
        return ("▶", f"{style} accent"), style


class ScenarioList(QueueList):
    """Scenarios by outcome and impact, with a few words on what changed."""

    def redraw(self) -> None:
        width, names = self.app.size.width, self._names_width
        room = width - TWO_COLUMNS - 1  # what it can have, and leave the runs side by side
        most = min(room, width // 3) if room >= 22 else width * 3 // 10 + 1
        wanted = names + _MOST_WORDS if names + _LEAST_WORDS <= most else max(names, 16)
        if names + _LEAST_WORDS > most and room < 22 and names <= _SHORT_NAMES:
            wanted = most = names + _LEAST_WORDS
        self.set_size(width=max(12, min(wanted, most)))
        super().redraw()

    @property
    def _names_width(self) -> int:
        """The cells of the longest name, with the signs before it and the border."""
        return self.session.cursor.queue.longest_name + 5

    def lines(self, width: int, height: int) -> list[Line]:
        cursor, lines = self.session.cursor, []
        if cursor.queue.by_pattern:
            return []
        queue, starts = cursor.queue, list(cursor.queue.headings)
        is_roomy = width - self._names_width >= _LEAST_WORDS
        calm = (line for line, group in queue.headings.items() if group not in _WITH_WORDS)
        tall = 0 if is_roomy else next(calm, len(queue.keys))  # These have their words below.

        def row_of(line: int) -> int:
            return line + min(line, tall) + bisect_right(starts, line)

        top = row_of(cursor.line) // height * height
        if cursor.line < tall and height > 1 and row_of(cursor.line) == top + height - 1:
            top += height - 1  # Its words would be on the next page.
        first = max(0, bisect_right(range(len(queue.keys)), top, key=row_of) - 1)
        for line in range(first, min(first + height + 1, len(queue.keys))):
            if line in queue.headings:
                lines.append(self._heading(line, width - 1))
            lines.append(self._scenario(line, width - 1, is_roomy))
            if line < tall:
                lines.append(fit([("   ", ""), self._words(line)], width - 1))
        lines = lines[top - row_of(first) + (first in queue.headings) :][:height]
        lines += [[]] * (height - len(lines))
        return [[*fit(line, width - 1), ("│", "dim")] for line in lines]

    def _heading(self, line: int, width: int) -> Line:
        queue = self.session.cursor.queue
        end = min((start for start in queue.headings if start > line), default=len(queue.keys))
        group = queue.headings[line]
        style = GROUP_STYLES.get(group, "")
        title, count = f" {HEADINGS[group]}", f" ({end - line:,})"
        return [(title, f"{style} bold"), (count if len(title + count) <= width else "", "dim")]

    def _scenario(self, line: int, width: int, has_words: bool) -> Line:
        session, queue = self.session, self.session.cursor.queue
        name = queue.keys[line]
        assert isinstance(name, str)
        findings, (pointer, style) = queue.findings(name), self.pointer(line)
        is_visited = any(partner.scenario == name for partner in session.published.partners)
        partner_mark = "@" if is_visited else ""
        label = visible(marks.without_middle(name, width - 3 - len(partner_mark)))
        text = [
            marks.of_scenario(session, name),
            (f" {label}", "" if any(f.needs_verdict for f in findings) else "dim"),
        ]
        if has_words:
            text += (" " * (queue.longest_name - len(label) + 1), "dim"), self._words(line)
        return [pointer, *spread(text, [(partner_mark, "accent")], width - 1, style)]

    def _words(self, line: int) -> Piece:
        queue = self.session.cursor.queue
        name = str(queue.keys[line])
        return queue.result.scenario(name).what_changed if queue.findings(name) else "", "dim"


class ScenarioLine(Pane):
    """The cursor's scenario across the whole width, with its words on what changed."""

    def lines(self, width: int, height: int) -> list[Line]:
        cursor = self.session.cursor
        if cursor.queue.by_pattern:
            return []
        if not cursor.scenario:
            return [rule([], [], width)]
        name = scenario_label(visible(clip(cursor.scenario, 200)))
        words = ""
        if cursor.siblings:
            words = self.session.result.scenario(cursor.scenario).what_changed
        return [rule([(f" {name}", "bold"), (f": {words} " if words else " ", "")], [], width)]


class PatternList(QueueList):
    """The patterns with their rates, and which scenario is shown below."""

    def redraw(self) -> None:
        cursor, height = self.session.cursor, self.app.size.height
        if cursor.queue.by_pattern:
            most = 1 if cursor.inside and height < 36 else max(1, height // 4 - 1)
            self.set_size(height=1 + max(1, min(len(cursor.queue.keys), most)))
            super().redraw()

    def lines(self, width: int, height: int) -> list[Line]:
        session, cursor, room = self.session, self.session.cursor, max(1, height - 1)
        if not cursor.queue.by_pattern:
            return []
        first = cursor.line - cursor.line % room
        lines = []
        for line, key in enumerate(cursor.queue.keys[first : first + room], first):
            assert isinstance(key, tuple)
            pointer, style = self.pointer(line)
            lines.append([pointer, *self._pattern(key, width - 1, style)])
        if not lines:
            hint = f" Chance explains all that is left. {session.keymap.key('filter')} shows it."
            text = hint if session.result.counts["by chance"] else " Nothing to review."
            text = " Waiting for runs." if session.result.group_sizes["waiting"] else text
            lines = wrap([(text, "dim")], width, most=room)
        return [*lines, *[[]] * (room - len(lines)), self._rule(width)]

    def _pattern(self, key: PatternKey, width: int, style: str) -> Line:
        queue = self.session.cursor.queue
        if not (findings := queue.findings(key)):
            return fit([marks.DONE, (" " + queue.titles[key], "dim")], width, style)
        pattern, is_wide = self.session.result.pattern(key), width > 110
        ids = {partner.finding for partner in self.session.published.partners}
        is_visited = bool(ids) and any(finding.id in ids for finding in findings)
        rates = pattern.baseline_rate, pattern.candidate_rate
        before, after = (marks.bar(rate.share, 10 if is_wide else 4) for rate in rates)
        right = [
            (f" {pattern.row} · {plural(len(findings), 'finding')}" if is_wide else "", "dim"),
            (" @" if is_visited else " ", "accent"),
            *before,
            ("→", "dim"),
            *after,
            (" ", ""),
        ]
        message = " " + pattern.message, "" if pattern.matters else "dim"
        return spread([marks.of_findings(findings), message], right, width, style)

    def _rule(self, width: int) -> Line:
        cursor = self.session.cursor
        label = " in scenario" if cursor.inside else " for example, scenario"
        name = [(label, "dim"), (f" {visible(clip(cursor.scenario, 200))} ", "bold")]
        place = f" {cursor.line + 1} of {plural(len(cursor.queue.keys), 'pattern')} "
        return rule(name if cursor.scenario else [], [(place if cursor.key else "", "dim")], width)

"""One reviewer's session: what is shown, where they are, and what waits for a verdict."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tuireview.drift.advice import advice
from tuireview.drift.findings import Finding
from tuireview.drift.impact import group_of
from tuireview.drift.result import Result
from tuireview.errors import Problem, Refused
from tuireview.report.scoreboard import ranking
from tuireview.review.entries import Entry
from tuireview.review.presence import ReviewerPosition
from tuireview.review.reviewer import Reviewer
from tuireview.review.workspace import Candidate
from tuireview.text import PAST, clip, plural, scenario_label, visible
from tuireview.tui.key_queue import KeyQueue
from tuireview.tui.keymap import Keymap
from tuireview.tui.live import Job, LiveWorkspace, Published
from tuireview.tui.preferences import Preferences
from tuireview.tui.queue import EVERYTHING, UNEXPLAINED, Cursor, Filter, Queue
from tuireview.tui.themes import Palette

FEW_FINDINGS = 30
"""With at most this many findings, the review opens without hiding those that chance explains."""


class Notice(NamedTuple):
    """A message that shows until the next key. Its text may be untrusted."""

    text: str
    is_error: bool = False


class Session:
    """The published workspace, the cursor in it, and the notes and rows that wait for a verdict.

    Screens change it and panes draw it. `published` and `cursor` exist once `is_loaded` is true.
    """

    published: Published
    cursor: Cursor

    def __init__(self, reviewer: Reviewer, preferences: Preferences) -> None:
        self.reviewer = reviewer
        self.workspace = reviewer.workspace
        self.preferences = preferences
        self.live = LiveWorkspace(reviewer)
        self.keys = KeyQueue()
        self.slow_job: Job | None = None
        """The job whose progress is on the screen."""
        self.candidate = self.workspace.candidates[0]
        self.is_loaded = False
        self.is_in_runs = False
        """Whether the keys move through the two runs, and not through the list."""
        self.following: str | None = None
        self.notice: Notice | None = None
        self.exported: Path | None = None
        self.notes: dict[object, str] = {}
        self.rows: dict[object, str] = {}
        """The notes and rows that wait for a verdict, by `subject`."""

    @property
    def keymap(self) -> Keymap:
        return self.preferences.keymap

    @property
    def palette(self) -> Palette:
        return self.preferences.palette

    @property
    def result(self) -> Result:
        return self.published.results[self.candidate]

    @property
    def before(self) -> Result:
        """The comparison with the goldens as they were before the review."""
        return self.published.before[self.candidate]

    @property
    def to_judge(self) -> int:
        return self.published.to_judge[self.candidate]

    @property
    def subject(self) -> object:
        """What a verdict would be about: a pattern's key, or a finding's id."""
        return self.cursor.key if self.cursor.on_pattern else self.cursor.finding_id

    @property
    def problems(self) -> list[Problem]:
        return [*self.preferences.problems, *self.published.problems[self.candidate]]

    @property
    def suggests_adopting(self) -> bool:
        """Whether nothing was adopted yet, and a scenario with the same effects needs a verdict."""
        has_adopted = any(entry.verdict == "adopt" for entry in self.reviewer.made)
        return not has_adopted and _has_open_path_change(self.result)

    def advice(self, finding: Finding) -> str:
        return advice(finding, self.cursor.queue.result, is_update=self.workspace.is_update)

    def tell(self, text: str, *, is_error: bool = False) -> None:
        self.notice = Notice(text, is_error)

    async def use_theme(self, name: str) -> None:
        self.preferences.choose(name)
        self.tell(f"Theme: {name}")

    def require_finding(self) -> Finding:
        if (finding := self.cursor.finding) is None:
            raise Refused(f"There is no finding here. {self.keymap.key('next')} goes to the next.")
        return finding

    def begin(self, published: Published) -> None:
        """Open on the best candidate's worst undecided finding."""
        self.published, self.is_loaded = published, True
        self.candidate = self.workspace.candidates[ranking(list(published.before.values()))[0]]
        result = self.result
        listed = sum(result.counts[kind] for kind in ("breaking", "changed", "by chance"))
        shows_chance = listed <= FEW_FINDINGS and result.counts["by chance"]
        shown = EVERYTHING if shows_chance else UNEXPLAINED
        self.cursor = Cursor(Queue(result, self.before, by_pattern=False, filter=shown))
        self.cursor.open_worst()

    def catch_up(self, *, may_follow: bool) -> bool:
        """Show what was published last, and return whether it is new."""
        last, published = self.published, self.live.published
        if published is None or published is last:
            return False
        self.published = published
        self.cursor.update(self.result, self.before)
        if published.entries is not last.entries:
            self._tell_news(last.entries)
        if may_follow:
            self.follow_partner()
        return True

    def _tell_news(self, earlier: Sequence[Entry]) -> None:
        """Say what a partner decided last, unless an error is showing."""
        if self.notice and self.notice.is_error:
            return
        known = {entry.id for entry in earlier}
        for entry in reversed(self.published.entries):
            if entry.id not in known and entry.reviewer != self.reviewer.name:
                self.tell(self._news(entry))
                return

    def _news(self, entry: Entry) -> str:
        if entry.verdict is None:
            undone = next(
                (each for each in self.published.entries if each.id == entry.undoes), None
            )
            return f"{entry.reviewer} took back " + (describe(undone) if undone else "a decision")
        is_dispute = any(each.finding in self.published.disagreements for each in entry.findings)
        note = f' "{entry.note}"' if entry.note else ""
        text = f"{entry.reviewer} {PAST[entry.verdict]} {describe(entry)}{note}"
        return f"Disagreement: {text}" if is_dispute else text

    def arrange(self, *, by_pattern: bool | None = None, filter: Filter | None = None) -> None:
        """Build the queue anew, and stay as near to the same place as it allows."""
        old, result = self.cursor, self.result
        by_pattern = old.queue.by_pattern if by_pattern is None else by_pattern
        queue = Queue(result, self.before, by_pattern, filter or old.queue.filter)
        cursor = self.cursor = Cursor(queue)
        finding = result.find(old.scenario, old.finding_id) if old.finding_id else None
        key = old.key if by_pattern else old.scenario
        if finding and cursor.queue.admits(finding) and cursor.go_to(finding):
            cursor.inside = old.inside and old.queue.by_pattern
        elif (line := cursor.queue.line_of(key)) is not None:
            cursor.go_to_line(line)
        else:
            cursor.open_worst()

    def visit(self, scenario: str, finding_id: str = "") -> bool:
        """Go to a finding, or else its scenario, widening the view if that hides it."""
        if scenario not in self.result.comparisons:
            return False
        if finding := self.result.find(scenario, finding_id):
            if not self.cursor.queue.admits(finding):
                self.arrange(filter=EVERYTHING)
            return self.cursor.go_to(finding)
        if scenario not in self.cursor.queue:
            self.arrange(by_pattern=False, filter=UNEXPLAINED)
        self.cursor.go_to_line(self.cursor.queue.line_of(scenario) or 0)
        return True

    def choose(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.arrange()

    def choose_next(self) -> None:
        candidates = self.workspace.candidates
        if len(candidates) == 1:
            self.tell("There is one candidate. Name several: tuireview BASELINE CANDIDATE...")
        else:
            self.choose(candidates[(candidates.index(self.candidate) + 1) % len(candidates)])

    def reviewer_position(self) -> ReviewerPosition:
        cursor = self.cursor
        return ReviewerPosition(
            self.reviewer.name, cursor.scenario, cursor.finding_id or "", self.candidate.address
        )

    def partners_on(self, finding: Finding) -> list[str]:
        return [each.name for each in self.published.partners if each.finding == finding.id]

    def follow_partner(self) -> None:
        """Go to where the partner who is being followed is."""
        partner = next((p for p in self.published.partners if p.name == self.following), None)
        if partner is None:
            return
        for candidate in self.workspace.candidates:
            if candidate.address == partner.candidate and candidate is not self.candidate:
                self.choose(candidate)
        own = self.reviewer_position()
        if (partner.scenario, partner.finding) != (own.scenario, own.finding):
            self.visit(partner.scenario, partner.finding)


@lru_cache(maxsize=1)
def _has_open_path_change(result: Result) -> bool:
    return any(
        findings[0].needs_verdict and group_of(result.comparisons[name]) == "same"
        for name, findings in result.findings.items()
    )


def describe(entry: Entry) -> str:
    """Say in a few words what a journal entry is about."""
    if entry.verdict == "adopt":
        return plural(len(entry.taken), "scenario")
    if entry.verdict == "configure":
        return visible(entry.setting)
    scenarios = {each.scenario for each in entry.findings}
    where = plural(len(scenarios), "scenario")
    if len(scenarios) == 1:
        where = scenario_label(clip(min(scenarios), 40))
    what = entry.findings[0].row if len(entry.findings) == 1 else ""
    return f"{what or plural(len(entry.findings), 'finding')} in {where}"

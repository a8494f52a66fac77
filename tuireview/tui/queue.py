"""What there is to review, in an order that stays put, and the reviewer's place in it."""

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterator
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding, PatternKey
from tuireview.drift.harm import harm_first
from tuireview.drift.impact import Group, group_of
from tuireview.drift.patterns import Pattern
from tuireview.drift.result import Result
from tuireview.report.to_judge import needs_person
from tuireview.text import natural

LineKey: TypeAlias = str | PatternKey
"""What a line of the list stands for: a scenario, by its name, or a pattern."""


HEADINGS: dict[Group, str] = {
    "worse": "Worse",
    "effects": "Other effects",
    "answer": "Another answer",
    "better": "Better",
    "same": "Same effects",
    "new": "New",
    "missing": "Missing",
    "waiting": "Waiting",
}
"""The groups in the order in which they are listed."""
_GROUP_ORDER = list(HEADINGS)


def is_open(finding: Finding) -> bool:
    """Whether a finding matters, and nobody has given it a verdict or deferred it."""
    return finding.matters and finding.decision is None


def _first_undecided(findings: list[Finding]) -> Finding | None:
    """Return the first finding with no verdict, or else the first of all."""
    for finding in findings:
        if finding.decision is None:
            return finding
    return findings[0] if findings else None


class Filter(NamedTuple):
    """Which findings are in view."""

    name: str
    admits: Callable[[Finding], bool]
    is_narrow: bool = False
    """It also hides the scenarios in which it admits nothing."""


UNEXPLAINED = Filter("", lambda finding: not finding.by_chance or finding.decision is not None)
EVERYTHING = Filter("everything", lambda finding: True)
FILTERS = (
    UNEXPLAINED,
    EVERYTHING,
    Filter("undecided", lambda finding: finding.needs_verdict, is_narrow=True),
    Filter("breaking", lambda finding: finding.fails("breaking"), is_narrow=True),
)


class Queue:
    """The lines of the list, and the findings behind each.

    No line goes when its findings do, and a verdict moves none: a scenario's group is the one that
    it has in `before`, the comparison with the goldens from before the review.
    """

    def __init__(self, result: Result, before: Result, by_pattern: bool, filter: Filter) -> None:
        self.result, self.before = result, before
        self.by_pattern, self.filter = by_pattern, filter
        self.keys: list[LineKey] = []
        self.headings: dict[int, Group] = {}
        """The group that starts at each of these lines."""
        self.titles: dict[LineKey, str] = {}
        """What each pattern said, for after its findings are gone."""
        self.had_findings: set[str] = set()
        self.longest_name = 0
        self._ranks: dict[LineKey, tuple[Any, ...]] = {}
        """What `keys` is sorted by. A scenario's starts with the number of its group."""
        self._admitted: dict[LineKey, list[Finding]] = {}
        self._take_in(result.comparisons)

    def __contains__(self, key: LineKey) -> bool:
        return key in self._ranks

    def line_of(self, key: LineKey | None) -> int | None:
        if key is None or key not in self._ranks:
            return None
        return self._first_from(self._ranks[key])

    def _first_from(self, rank: tuple[Any, ...]) -> int:
        return bisect_left(self.keys, rank, key=self._ranks.__getitem__)

    def findings(self, key: LineKey) -> list[Finding]:
        known = self._admitted  # A search calls this on another thread, perhaps during `update`.
        if key not in known:
            known[key] = self._admit(key)
        return known[key]

    def _admit(self, key: LineKey) -> list[Finding]:
        if isinstance(key, str):
            found = self.result.findings.get(key, ())
        else:
            found = self.result.pattern(key).findings if key in self.result.pattern_keys else ()
        admitted = list(filter(self.admits, found))
        return sorted(admitted, key=harm_first) if isinstance(key, str) else admitted

    def admits(self, finding: Finding) -> bool:
        return self.filter.admits(finding)

    def update(self, result: Result, before: Result) -> None:
        self.before = before
        if result is not self.result:
            earlier, self.result, self._admitted = self.result, result, {}
            self._take_in(result.changed_since(earlier))

    def _take_in(self, changed: Collection[str]) -> None:
        if self.by_pattern:
            self._add_patterns(changed)
            return
        for name in changed:
            self._rank(name)
        # An empty group starts where the next one does, which then takes its place.
        starts = {self._first_from((number,)): group for number, group in enumerate(HEADINGS)}
        self.headings = {line: group for line, group in starts.items() if line < len(self.keys)}

    def _place(self, key: LineKey, rank: tuple[Any, ...]) -> None:
        if (line := self.line_of(key)) is not None:
            del self.keys[line]
        self._ranks[key] = rank
        insort(self.keys, key, key=self._ranks.__getitem__)

    def _add_patterns(self, changed: Collection[str]) -> None:
        findings = (each for name in changed for each in self.result.findings.get(name, ()))
        new = {each.pattern for each in findings if self.admits(each)} - self._ranks.keys()
        if not new:
            return
        for pattern in self.result.patterns():
            if pattern.key in new:
                self._place(pattern.key, (len(self.keys),))
                self.titles[pattern.key] = pattern.message

    def _rank(self, name: str) -> None:
        """Give a changed scenario its place: by its group, and then by its worst harm."""
        if (new := self.result.comparisons.get(name)) is None:
            return
        findings = self.findings(name)
        group = _GROUP_ORDER.index(group_of(self.before.comparisons.get(name, new)))
        if findings:
            self.had_findings.add(name)
        if name in self._ranks:
            if group == self._ranks[name][0]:
                return
        elif self.filter.is_narrow and not findings:
            return
        harm = (0, harm_first(findings[0])) if findings else (1,)
        self._place(name, (group, harm, natural(name), name))
        self.longest_name = max(self.longest_name, len(name))

    def lines_from(self, start: int, step: int) -> Iterator[int]:
        """Yield the other lines, going round from `start`, and then it."""
        count = len(self.keys)
        return ((start + step * offset) % count for offset in range(1, count + 1))


class Cursor:
    """Where the reviewer is: on which line, which finding and which pair of samples.

    It holds a finding by its id, so it never slips onto another when files change.
    """

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.line = 0
        self.scenario = ""
        self.finding_id: str | None = None
        self.inside = False
        """In a pattern: on one of its findings, and not on its line as a whole."""
        self._pair: tuple[int, int] | None = None
        self._place = 0
        self.go_to_line(0)

    @property
    def key(self) -> LineKey | None:
        return self.queue.keys[self.line] if self.queue.keys else None

    @property
    def siblings(self) -> list[Finding]:
        """The findings behind the current line."""
        return [] if self.key is None else self.queue.findings(self.key)

    @property
    def finding(self) -> Finding | None:
        return self.queue.result.find(self.scenario, self.finding_id) if self.finding_id else None

    @property
    def comparison(self) -> Comparison | None:
        return self.queue.result.comparisons.get(self.scenario)

    @property
    def pattern(self) -> Pattern | None:
        key, result = self.key, self.queue.result
        if isinstance(key, tuple) and key in result.pattern_keys:
            return result.pattern(key)
        return None

    @property
    def on_pattern(self) -> bool:
        return self.queue.by_pattern and not self.inside

    @property
    def pair(self) -> tuple[int, int]:
        finding = self.finding
        return self._pair or (finding.pair if finding else (0, 0))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every pair of samples, those that show the finding first."""
        comparison, finding = self.comparison, self.finding
        if comparison is None:
            return []
        sizes = len(comparison.baseline), len(comparison.candidate) + len(comparison.running)
        every = product(range(max(sizes[0], 1)), range(max(sizes[1], 1)))
        return list(dict.fromkeys((*(finding.pairs if finding else ()), *every)))

    def next_run(self, side: int) -> None:
        """Show the next run of the baseline (0) or of the candidate (1), beside the same other."""
        count = max((pair[side] for pair in self.pairs), default=0) + 1
        left, right = self.pair
        self._pair = (left, (right + 1) % count) if side else ((left + 1) % count, right)

    def show_pair(self, pair: tuple[int, int]) -> None:
        self._pair = pair

    def go_to_line(self, line: int) -> None:
        self.line, self.inside = max(0, min(line, len(self.queue.keys) - 1)), False
        siblings, key = self.siblings, self.key
        self._select(_first_undecided(siblings))
        if not siblings:
            self.scenario = key if isinstance(key, str) else ""

    def go_to(self, finding: Finding) -> bool:
        """Move onto a finding, if the queue has its line."""
        key = finding.pattern if self.queue.by_pattern else finding.scenario
        if (line := self.queue.line_of(key)) is None:
            return False
        self.line, self.inside = line, True
        self._select(finding)
        return True

    def _select(self, finding: Finding | None) -> None:
        self.finding_id, self._pair = finding.id if finding else None, None
        if finding:
            ids = [each.id for each in self.siblings]
            self.scenario = finding.scenario
            self._place = ids.index(finding.id) if finding.id in ids else 0

    def update(self, result: Result, before: Result) -> None:
        """Stay on the same line of a new result. A line that had no finding gets its first."""
        key = self.key
        self.queue.update(result, before)
        self.line = self.queue.line_of(key) or 0
        if self.finding_id is None or (self.on_pattern and self.finding is None):
            pair, scenario = self._pair, self.scenario
            self.go_to_line(self.line)
            self._pair = pair if self.finding_id is None and scenario == self.scenario else None

    def around(self, step: int) -> Iterator[Finding]:
        """Yield the findings after (or before) this one, going round to itself."""
        siblings = self.siblings
        ids = [finding.id for finding in siblings]
        if self.finding_id in ids:
            at = ids.index(self.finding_id)
        else:  # It is gone, and the one that came after it has its place.
            at = self._place - 1 if step > 0 else self._place
        if not self.on_pattern:
            yield from siblings[at + 1 :] if step > 0 else reversed(siblings[: max(at, 0)])
        for line in self.queue.lines_from(self.line, step):
            yield from self.queue.findings(self.queue.keys[line])[::step]

    def seek(self, wanted: Callable[[Finding], bool], step: int = 1) -> bool:
        """Move to the next such finding or, from a pattern's line, to the next line with one."""
        was_on_pattern = self.on_pattern
        found = next(filter(wanted, self.around(step)), None)
        if found and self.go_to(found) and was_on_pattern:
            self.go_to_line(self.line)
        return found is not None

    def needs_person(self, finding: Finding) -> bool:
        return is_open(finding) and needs_person(finding, self.queue.result)

    def open_worst(self) -> None:
        """Move to the first finding that needs a person, or else to the first undecided one."""
        self.go_to_line(0)
        for wanted in (self.needs_person, is_open):
            if (self.finding and wanted(self.finding)) or self.seek(wanted):
                return

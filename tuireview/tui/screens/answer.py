"""The first page: whether the candidate can take the baseline's place, and why."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from tuireview.drift import habit_rates, summary
from tuireview.drift.findings import PatternKey
from tuireview.drift.harm import harm_first
from tuireview.drift.impact import Group, group_of
from tuireview.errors import Refused
from tuireview.model import Verdict
from tuireview.report import phrases, scoreboard, swap_answer
from tuireview.report.to_judge import needs_person
from tuireview.report.tool_list import has_unknown_role
from tuireview.reporting import report_on
from tuireview.review.workspace import Candidate
from tuireview.text import natural, plural, visible
from tuireview.tui.actions import bindings, verdict_bindings
from tuireview.tui.live import Job
from tuireview.tui.queue import HEADINGS
from tuireview.tui.screens.base import BaseScreen
from tuireview.tui.screens.configure import ToolsPage, make_rule
from tuireview.tui.screens.pages import Choice, ChoicePage, Entry
from tuireview.tui.screens.verdict_flow import VerdictFlow
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import Line, fit
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.bars import Hints, problem_line
from tuireview.tui.widgets.document import table
from tuireview.tui.widgets.lists import GROUP_STYLES

SUMMARY = Path("tuireview-summary.md")

_ANSWER_STYLES = {"YES": "added", "NO": "breaking", "WAIT": "accent"}
_OF_THE_REVIEW = ("search", "group", "rerun", "follow")
"""The actions that close this page, and go on in the review."""
_MOST_SCENARIOS = 12
_MOST_CHANGES = 3


@dataclass(frozen=True)
class _Scenario:
    name: str


@dataclass(frozen=True)
class _Habit:
    name: str


class _SuitePage(ChoicePage):
    """A page whose lines open scenarios, or lists of them."""

    BINDINGS: ClassVar = bindings("rule")

    def _habit_line(self, name: str, before: str, after: str, fall: float) -> Entry:
        label = habit_rates.label(name)
        by_scenario = partial(swap_answer.habit_by_scenario, self.session.before, name)
        style = "breaking" if fall > 0 else "added" if fall < 0 else "dim"
        line = [(f"  {label}: ", ""), (f"{before} → {after}", style)]
        return line, Choice(_Habit(name), partial(self._list, label, by_scenario))

    def _scenario_lines(self, words: Mapping[str, str]) -> Iterator[Entry]:
        longest = max(map(len, self.session.before.comparisons), default=0)
        size = min(longest, self.app.size.width // 3)
        for name, text in words.items():
            mark = marks.of_scenario(self.session, name)
            label = fit([(visible(marks.without_middle(name, size)), "bold")], size)
            line = [("  ", ""), mark, (" ", ""), *label, (f"  {text}", "")]
            yield self._cut(line), Choice(_Scenario(name), partial(self._visit, name))

    def _cut(self, line: Line) -> Line:
        return fit(line, max(1, self.app.size.width - 2))

    async def _list(self, title: str, words: Callable[[], Mapping[str, str]]) -> None:
        if not (found := await self.work(Job("Counting"), words)):
            raise Refused("The two sides do not differ in this in any scenario.")
        lines = partial(self._scenario_lines, found)
        await self.app.push_screen(ChoicePage(self.session, title, lines))

    async def _visit(self, scenario: str) -> None:
        await self.return_to_review()
        if self.session.cursor.queue.by_pattern:
            self.session.arrange(by_pattern=False)
        self.session.visit(scenario)

    async def action_rule(self) -> None:
        key = self.chosen and self.chosen.key
        if not isinstance(key, _Habit) or key.name == habit_rates.READS:
            raise Refused("Move to a habit that a run keeps or breaks, or open a finding.")
        await make_rule(self, key.name)


class HabitsPage(_SuitePage):
    """Every habit, with the runs of each side that keep it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Habits, in the baseline → the candidate", self._lines)

    def hints(self) -> Hints:
        return {"rule": (0, "make it a rule"), **super().hints()}

    def _lines(self) -> Iterator[Entry]:
        differences = {each.name: each for each in habit_rates.differences(self.session.before)}
        for each in differences.values():
            yield self._habit_line(each.name, each.before, each.after, each.fall)
        old, new = habit_rates.sides(self.session.before)
        for name in (each for each in old.habits if each not in differences):
            yield self._habit_line(name, str(old.habits[name]), str(new.habits.get(name, "-")), 0)


class AnswerPage(_SuitePage):
    """Counts over the goldens from before the review. Each line opens what it counts."""

    BINDINGS: ClassVar = [
        *bindings("adopt", "undo", "candidate", "tools", "summary", "help", "next", "previous"),
        *verdict_bindings("accept", "reject", "waive"),
        *(each for name in _OF_THE_REVIEW for each in bindings(name, to=f"in_review({name!r})")),
    ]

    def __init__(self, session: Session, notices: Mapping[Candidate, Sequence[str]]) -> None:
        several = len(session.workspace.candidates) > 1
        first = next((each for each in HEADINGS if session.before.group_sizes[each]), None)
        super().__init__(
            session, "Can I swap?", self._lines, session.candidate if several else first
        )
        self._notices, self._verdicts = notices, VerdictFlow(self)
        self._members: dict[object, list[str]] = {}

    def hints(self) -> Hints:
        session, key = self.session, self.chosen and self.chosen.key
        hints = {"open": (0, "open")}
        findings = (
            f for name in self._chosen_scenarios() for f in session.result.findings.get(name, ())
        )
        if any(each.needs_verdict for each in findings):
            hints |= {"accept": (1, "accept"), "reject": (1, "reject"), "waive": (1, "waive")}
        if isinstance(key, _Habit) and key.name != habit_rates.READS:
            hints["rule"] = 1, "make it a rule"
        if session.suggests_adopting:
            hints["adopt"] = 2, "adopt"
        return hints | {
            "next": (2, "next heading"),
            "back": (0, "review"),
            "tools": (3, "tools"),
            "undo": (4, "undo"),
            "summary": (4, "summary"),
            "help": (0, "help"),
        }

    # The lines

    def _lines(self) -> Iterator[Entry]:
        session = self.session
        if len(session.workspace.candidates) > 1:
            yield from self._candidates()
        word, reasons = self._answer(session.candidate)
        yield [(word, f"{_ANSWER_STYLES[word]} bold"), (f"  {reasons}", "bold")], None
        yield from ((problem_line(each), None) for each in session.problems)
        if figures := swap_answer.figures(session.before):
            each = partial(swap_answer.figures_by_scenario, session.before)
            yield [(figures, "")], Choice("figures", partial(self._list, "A mean run", each))
        unknown = (f for f in session.result if has_unknown_role(f, session.result))
        if tools := list(dict.fromkeys(each.tool for each in unknown if each.needs_verdict)):
            text = f"Guessed to write, and failing the gate: {phrases.names(tools, 3)}"
            yield self._cut([(text, "changed")]), Choice("tools", self.action_tools)
        yield [], None
        yield from self._habits()
        yield from self._patterns()
        yield from self._groups()
        yield [], None
        remarks = [*summary.summarise(session.before).remarks, *self._notices[session.candidate]]
        yield from (([(visible(each), "dim")], None) for each in remarks)

    def _answer(self, candidate: Candidate) -> tuple[str, str]:
        published = self.session.published
        return swap_answer.answer(
            published.results[candidate],
            published.before[candidate],
            published.problems[candidate],
            published.regressions[candidate],
        )

    def _candidates(self) -> Iterator[Entry]:
        session, published = self.session, self.session.published
        candidates = session.workspace.candidates
        before = [published.before[each] for each in candidates]
        sides = [str(session.workspace.baseline.root), *(each.label for each in candidates)]
        names = scoreboard.short_names(sides)
        titles, baseline, *rows = swap_answer.comparison_table(names, before)
        order = scoreboard.ranking(before)
        header, first, *lines = table(
            [titles, baseline, *(rows[at] for at in order)], max(17, self.app.size.width - 63)
        )
        yield self._cut([("     ", ""), *header]), None
        yield self._cut([("     ", ""), *((text, "dim") for text, _ in first)]), None
        for at, line in zip(order, lines, strict=True):
            each = candidates[at]
            word, _ = self._answer(each)
            style = "accent bold" if each is session.candidate else ""
            cells = [
                (f"{word.lower():<5}", _ANSWER_STYLES[word]),
                *((text, style) for text, _ in line),
            ]
            yield self._cut(cells), Choice(each, partial(self._choose, each))
        yield [("Best first. Each scenario counts under its worst breaking change.", "dim")], None
        yield [], None

    def _habits(self) -> Iterator[Entry]:
        """Yield the habits that differ most. Their heading opens all the habits."""
        differences = habit_rates.differences(self.session.before)
        if differences or habit_rates.sides(self.session.before)[0].habits:
            count = f" ({len(differences):,} changed)" if differences else " (unchanged)"
            yield [("Habits", "bold"), (count, "dim")], Choice("habits", self._open_habits)
        for each in differences[:_MOST_CHANGES]:
            yield self._habit_line(each.name, each.before, each.after, each.fall)

    def _patterns(self) -> Iterator[Entry]:
        """Yield the confirmed changes of effects that span scenarios."""
        patterns = [
            each
            for each in self.session.result.patterns()
            if each.evidence == "confirmed" and each.scenarios > 1
            if any(f.changes_effects and f.fails("breaking") for f in each.findings)
        ]
        if patterns:
            yield [("Confirmed across scenarios", "bold")], None
        for each in patterns[:_MOST_CHANGES]:
            line = [("  ", ""), marks.of_findings(each.findings), (f" {each.message}", "")]
            yield self._cut(line), Choice(each.key, partial(self._open_pattern, each.key))

    def _groups(self) -> Iterator[Entry]:
        before = self.session.before

        def harm(name: str) -> tuple[object, ...]:
            keys = list(map(harm_first, before.findings.get(name, ())))
            return not keys, min(keys, default=()), natural(name)

        groups: dict[Group, list[str]] = defaultdict(list)
        self._members = {}
        for name in sorted(before.comparisons, key=harm):
            groups[group_of(before.comparisons[name])].append(name)
        for group in (each for each in HEADINGS if each in groups):
            names = groups[group]
            self._members[group] = self._listed(group, names)
            title = HEADINGS[group], f"{GROUP_STYLES.get(group, '')} bold"
            choice = Choice(group, partial(self._visit, names[0]))
            yield [title, (f" ({len(names):,})", "dim")], choice
            yield from self._scenarios(group, self._members[group])

    def _listed(self, group: Group, names: list[str]) -> list[str]:
        """Of the scenarios with the same effects, keep those that need a person."""
        if group != "same":
            return names
        before = self.session.before
        return [
            n for n in names if any(needs_person(f, before) for f in before.findings.get(n, ()))
        ]

    def _scenarios(self, group: Group, names: list[str]) -> Iterator[Entry]:
        before = self.session.before
        shown = names[: _MOST_SCENARIOS if group in ("worse", "effects") else _MOST_SCENARIOS // 2]
        yield from self._scenario_lines({n: before.scenario(n).what_changed for n in shown})
        if rest := names[len(shown) :]:
            line = [(f"    and {plural(len(rest), 'more scenario')}", "dim")]
            yield line, Choice((group, "more"), partial(self._visit, rest[0]))

    # What they open

    async def _choose(self, candidate: Candidate) -> None:
        if candidate is self.session.candidate:
            await self.action_back()
        else:
            self.session.choose(candidate)

    async def _open_habits(self) -> None:
        await self.app.push_screen(HabitsPage(self.session))

    async def _open_pattern(self, key: PatternKey) -> None:
        await self.return_to_review()
        self.session.arrange(by_pattern=True)
        self.session.cursor.go_to_line(self.session.cursor.queue.line_of(key) or 0)

    # The keys

    def _chosen_scenarios(self) -> list[str]:
        """Return the scenario that the cursor is on, or those listed under its heading."""
        key = self.chosen and self.chosen.key
        return [key.name] if isinstance(key, _Scenario) else self._members.get(key, [])

    async def action_verdict(self, verdict: Verdict) -> None:
        if not (names := self._chosen_scenarios()):
            raise Refused("Move to a scenario, or to the heading of several.")
        await self._verdicts.give_scenarios(names, verdict)

    def action_next(self) -> None:
        self.move_to(self._members.__contains__, 1)

    def action_previous(self) -> None:
        self.move_to(self._members.__contains__, -1)

    async def action_adopt(self) -> None:
        await self._verdicts.adopt()

    async def action_undo(self) -> None:
        await self._verdicts.undo()

    def action_candidate(self) -> None:
        self.session.choose_next()

    async def action_tools(self) -> None:
        await self.app.push_screen(ToolsPage(self.session))

    async def action_summary(self) -> None:
        await write_summary(self)

    async def action_in_review(self, action: str) -> None:
        await self.return_to_review()
        await self.app.run_action(action, self.app.screen)


class FirstPage(AnswerPage):
    """The same page as the review opens on it, where there is nothing to go back to."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, session.live.first_notices)

    def hints(self) -> Hints:
        return super().hints() | {"quit": (0, "quit")}

    async def action_quit(self) -> None:
        self.app.exit()


async def write_summary(screen: BaseScreen) -> None:
    from tuireview.report.review_summary import render

    session, workspace = screen.session, screen.session.workspace

    def rendered() -> str:
        before = session.published.before
        reports = [report_on(workspace, each, before=before[each]) for each in workspace.candidates]
        return render(reports, workspace.journal)

    text = await screen.work(Job("Writing the summary"), rendered)
    try:
        SUMMARY.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Refused(f"Cannot write {SUMMARY.absolute()}: {error.strerror}") from None
    session.exported = SUMMARY.absolute()
    session.tell(f"Wrote {SUMMARY.absolute()}")

"""A review's summary as Markdown: block or go, why, who decided what, and what is left to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from tuireview.drift.advice import row_advice
from tuireview.report import phrases
from tuireview.report.disagreements import disagreements
from tuireview.report.markdown import (
    bullets,
    code,
    document,
    grid_blocks,
    pattern_text,
    prose,
    scoreboard_table,
)
from tuireview.report.report_data import Report, leading
from tuireview.report.swap_answer import before_review
from tuireview.review.entries import Entry
from tuireview.review.journal import Journal
from tuireview.text import PAST, plural, visible

_MOST_PATTERNS = 10
_MOST_GRID_ROWS = 50
_MOST_SUBJECTS = 3


def render(reports: Sequence[Report], journal: Journal) -> str:
    return document(_blocks(reports, journal))


def _blocks(reports: Sequence[Report], journal: Journal) -> Iterator[str]:
    yield f"# Review against {code(visible(reports[0].baseline))}"
    yield "The figures are those from before the review. The verdicts are the present ones."
    yield scoreboard_table(reports)
    for report in reports:
        let_in = "".join(f"; {prose(each)}" for each in report.regressions.clauses())
        yield f"## {_conclusion(report)}: {code(visible(report.candidate))}{let_in}"
        if tally := before_review(report):
            yield prose(tally)
            yield "Against the goldens as they are now:"
            yield bullets([*_reasons(report), *map(prose, map(visible, report.notices))])
        else:
            yield bullets([*_reasons(report), *map(prose, phrases.remarks(report))])
        if actions := bullets(_actions(report)):
            yield "### Still to do"
            yield actions
    yield from _decisions(journal)
    if len(reports) > 1:
        yield from grid_blocks(reports, _MOST_GRID_ROWS)


def _conclusion(report: Report) -> str:
    """Return Block, Wait or Go. A rejection blocks even if the gate is off."""
    return "Block" if report.failed or report.rejected else "Wait" if report.waiting else "Go"


def _reasons(report: Report) -> Iterator[str]:
    yield prose(f"{report.headline[0].upper()}{report.headline[1:]}.")
    for problem in report.problems:
        yield f"Problem: {code(visible(str(problem)))}"
    for decision, findings in (*report.rejections, *report.waivers):
        yield f"{plural(len(findings), 'finding')} {prose(phrases.decided(decision))}"
    yield from map(prose, phrases.suspect_writes(report))
    if report.waiting:
        yield f"{plural(report.waiting, 'scenario')} still to arrive."
    patterns = [pattern for pattern in report.patterns if pattern.matters]
    for pattern in leading(patterns, _MOST_PATTERNS):
        yield f"{prose(phrases.kind(pattern))}: {pattern_text(pattern)}"
    if len(patterns) > _MOST_PATTERNS:
        yield phrases.more(len(patterns) - _MOST_PATTERNS, "pattern")


def _actions(report: Report) -> Iterator[str]:
    """Yield the table's action for each row that has an undecided or a deferred finding."""
    scenarios: dict[str, dict[str, None]] = defaultdict(dict)
    for pattern in report.patterns:
        for finding in pattern.findings:
            if finding.needs_verdict or (finding.decision and finding.decision.verdict == "defer"):
                scenarios[finding.row][finding.scenario] = None
    for row, names in scenarios.items():
        _, words = row_advice(report.result.table[row], is_update=report.is_update)
        action = prose(visible(words or "Decide it."))
        yield f"[ ] {code(phrases.name(row))}: {action} In {prose(phrases.labels(list(names)))}"


def _decisions(journal: Journal) -> Iterator[str]:
    yield "## Who decided what"
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for entry in journal.standing:
        tallies[entry.reviewer].update(PAST[decision.verdict] for decision in entry.decisions())
    yield (
        bullets(
            f"{code(phrases.name(reviewer))}: {', '.join(f'{n:,} {v}' for v, n in tally.items())}"
            for reviewer, tally in tallies.items()
        )
        or "No decisions yet."
    )
    if differing := disagreements(journal):
        yield "### Disagreements"
        yield bullets(
            "\n  - ".join(
                [
                    _subject(views[0].scenario, views[0].message),
                    *(prose(phrases.decided(view)) for view in views),
                    "open: the rejection stands" if is_open else "settled by the last verdict",
                ]
            )
            for views, is_open in differing.values()
        )
    if journal.standing:
        yield "### Decisions"
        yield bullets(_entry(entry) for entry in journal.standing if entry.findings)


def _entry(entry: Entry) -> str:
    when = code(visible(entry.time[:16].replace("T", " ")))
    head = f"{when} {prose(phrases.decided(next(entry.decisions())))}"
    subjects = [
        f"{_subject(each.scenario, each.message)} ({prose(phrases.name(each.row))})"
        for each in entry.findings[:_MOST_SUBJECTS]
    ]
    if rest := len(entry.findings) - len(subjects):
        subjects.append(phrases.more(rest, "finding"))
    return "\n  - ".join([head, *subjects])


def _subject(scenario: str, message: str) -> str:
    return f"{code(phrases.name(scenario))}: {code(visible(message))}"

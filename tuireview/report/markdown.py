"""The report as a pull-request comment. It always fits one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tuireview.compare.findings import Finding
from tuireview.compare.patterns import Pattern
from tuireview.report import scoreboard, wording
from tuireview.report.contents import Rejection, Report, all_problems, leading
from tuireview.report.markdown_syntax import bullets, code, document, prose, table
from tuireview.report.wording import MARKS
from tuireview.text import clip, plural, visible

LIMIT = 60_000
_CUT = "\n\n**This comment is full. `tuireview diff` lists every rejection and problem.**\n"


class _Room(NamedTuple):
    rows: int
    """Of each table."""
    rejected: int | None = None
    """The findings listed under each rejection's note."""
    note: int = LIMIT


_ROOMS = _Room(30), _Room(10), _Room(0), _Room(0, 3, 2000), _Room(0, 0, 200)
"""Tried in turn. Every table is gone before anything is taken from the rejections."""


def render(reports: Sequence[Report]) -> str:
    for room in _ROOMS:
        if len(text := document(_blocks(reports, room))) < LIMIT:
            return text
    return text[: text.rindex("\n", 0, LIMIT - len(_CUT))] + _CUT


def _blocks(reports: Sequence[Report], room: _Room) -> Iterator[str | None]:
    first, is_several = reports[0], len(reports) > 1
    if is_several:
        failed = sum(report.failed for report in reports)
        yield f"## tuireview: {len(reports) - failed} of {len(reports)} candidates pass"
        yield scoreboard_table(reports)
    else:
        yield f"## tuireview: {first.status}, {first.headline}"
        yield _remarks(first)
    if problems := all_problems(reports):
        yield "### Problems"
        yield bullets(code(visible(clip(str(problem), room.note))) for problem in problems)
    for report in reports:
        if report.rejections:
            where = f" in {code(wording.name(report.candidate))}" if is_several else ""
            yield f"### Rejected{where}"
            yield bullets(_rejection(rejection, room) for rejection in report.rejections)
    if is_several and room.rows:
        yield from grid_blocks(reports, room.rows)
    for report in reports:
        if is_several:
            yield f"## {code(wording.name(report.candidate))}: {report.status}, {report.headline}"
            yield _remarks(report)
        yield from _details(report, room.rows)
    if any(report.findings for report in reports):
        yield f"To review every finding: {code(wording.command(reports))}"


def scoreboard_table(reports: Sequence[Report]) -> str:
    header, *rows = scoreboard.scoreboard(reports)
    return table([header, *([code(name), *map(prose, cells)] for name, *cells in rows)])


def grid_blocks(reports: Sequence[Report], most: int) -> Iterator[str]:
    ((corner, *names), *rows), rest = scoreboard.short_grid(reports, most)
    yield "### Scenarios"
    yield table([[corner, *map(code, names)], *([code(name), *cells] for name, *cells in rows)])
    if rest:
        yield wording.more(rest, "scenario")
    yield scoreboard.LEGEND


def pattern_text(pattern: Pattern) -> str:
    """A message that is a finding's own holds values, and reads best as one piece of code."""
    is_literal = any(pattern.message == finding.change.message for finding in pattern.findings)
    return (code if is_literal else prose)(pattern.message)


def _remarks(report: Report) -> str:
    sides = " → ".join(code(visible(path)) for path in (report.baseline, report.candidate))
    return bullets([sides, *map(prose, wording.remarks(report))])


def _rejection(rejection: Rejection, room: _Room) -> str:
    findings = rejection.findings
    said = prose(clip(wording.decided(rejection.decision), room.note))
    lines = [f"{plural(len(findings), 'finding')} {said}"]
    lines += [
        f"{code(each.id)} in {code(wording.name(each.scenario))}: {code(each.message)}"
        for each in findings[: room.rejected]
    ]
    return "\n  - ".join(lines)


def _details(report: Report, most: int) -> Iterator[str | None]:
    if patterns := report.recurring:
        header = ["", "pattern", "baseline", "candidate", "scenarios", "row"]
        yield "### Patterns"
        yield table([header, *map(_pattern, leading(patterns, most))]) if most else None
        if len(patterns) > most:
            yield wording.more(len(patterns) - most, "pattern")
    if findings := report.undecided:
        shown, header = findings[:most], ["", "scenario", "change", "row", "rates", "id"]
        yield "### Findings"
        yield table([header, *(_finding(each, report) for each in shown)]) if most else None
        if len(findings) > most:
            yield wording.more(len(findings) - most, "finding")
        yield bullets(
            f"{code(wording.name(row))}: {prose(wording.advice(row, report.suite.table))}"
            for row in dict.fromkeys(finding.row for finding in shown)
        )
    yield wording.chance(report.findings)
    if report.unstable:
        yield f"Unstable scenarios: {prose(wording.names(report.unstable))}"


def _pattern(pattern: Pattern) -> list[str]:
    rates = (f"`{wording.bar(r)}` {r}" for r in (pattern.baseline_rate, pattern.candidate_rate))
    mark, kind = MARKS[wording.harm(pattern.findings)], prose(wording.kind(pattern))
    return [mark, pattern_text(pattern), *rates, f"{pattern.scenarios:,}", kind]


def _finding(finding: Finding, report: Report) -> list[str]:
    about = wording.about(report.suite.comparisons[finding.scenario])
    note = [prose(clip(wording.decided(finding.decision), 300))] if finding.decision else []
    return [
        MARKS[finding.severity],
        " · ".join([code(wording.name(finding.scenario)), *about]),
        " · ".join([code(finding.message), *note]),
        prose(wording.kind(finding)),
        wording.rates(finding),
        code(finding.id),
    ]

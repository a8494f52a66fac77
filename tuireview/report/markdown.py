"""The report as Markdown, shortened until it fits in one pull-request comment.

Trace text goes inside code spans, after `visible` has put it on one line. Backslash escapes would
not be enough: code hosts turn links, mentions and emoji into markup after parsing, except in code.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from tuireview.drift.findings import Finding
from tuireview.drift.patterns import Pattern
from tuireview.report import phrases, scoreboard
from tuireview.report.phrases import MARKS
from tuireview.report.report_data import Decided, Report, all_problems, leading
from tuireview.report.swap_answer import before_review
from tuireview.text import clip, plural, visible

LIMIT = 60_000
_CUT = "\n\n**This comment is full. `tuireview diff` lists every rejection and problem.**\n"
_LETTERS = r"[^\W\d_]+"
_PLAIN_WORD = re.compile(
    rf"(?:\((?=\d))?(?:{_LETTERS}(?:['-]{_LETTERS})*|\$?\d[\d,]*(?:[./]\d+)?%?|[-→·✗~=…])"
    r"\)?[.,;:]?"
)


class _Limits(NamedTuple):
    """How much one attempt at the comment may list."""

    rows: int
    """The rows of each table."""
    rejected: int | None = None
    """The findings listed under each rejection's note."""
    note: int = LIMIT


_ATTEMPTS = _Limits(30), _Limits(10), _Limits(0), _Limits(0, 3, 2000), _Limits(0, 0, 200)
"""Tried in order until one fits. Tables are dropped before rejections are shortened."""


def render(reports: Sequence[Report]) -> str:
    for limits in _ATTEMPTS:
        if len(text := document(_blocks(reports, limits))) < LIMIT:
            return text
    return text[: text.rindex("\n", 0, LIMIT - len(_CUT))] + _CUT


def _blocks(reports: Sequence[Report], limits: _Limits) -> Iterator[str | None]:
    first, is_several = reports[0], len(reports) > 1
    if is_several:
        failed = sum(report.failed for report in reports)
        yield f"## tuireview: {len(reports) - failed} of {len(reports)} candidates pass"
        yield scoreboard_table(reports)
    else:
        yield f"## tuireview: {first.status}, {prose(first.headline)}"
        yield _remarks(first)
    if problems := all_problems(reports):
        yield "### Problems"
        yield bullets(code(visible(clip(str(problem), limits.note))) for problem in problems)
    for report in reports:
        for heading, groups in report.verdicts:
            where = f" in {code(phrases.name(report.candidate))}" if is_several else ""
            yield f"### {heading}{where}"
            yield bullets(_decided(group, limits) for group in groups)
    if is_several and limits.rows:
        yield from grid_blocks(reports, limits.rows)
    for report in reports:
        if is_several:
            name = code(phrases.name(report.candidate))
            yield f"## {name}: {report.status}, {prose(report.headline)}"
            yield _remarks(report)
        yield from _details(report, limits.rows)
    if any(report.findings for report in reports):
        yield f"To review every finding: {code(phrases.command(reports))}"


def scoreboard_table(reports: Sequence[Report]) -> str:
    header, *rows = scoreboard.scoreboard(reports)
    return table([header, *([code(name), *map(prose, cells)] for name, *cells in rows)])


def grid_blocks(reports: Sequence[Report], most: int) -> Iterator[str]:
    earlier = [replace(each, result=each.before or each.result) for each in reports]
    ((corner, *names), *rows), rest = scoreboard.short_grid(earlier, most)
    yield "### Scenarios"
    yield table([[corner, *map(code, names)], *([code(name), *cells] for name, *cells in rows)])
    if rest:
        yield phrases.more(rest, "scenario")
    yield scoreboard.LEGEND


def pattern_text(pattern: Pattern) -> str:
    """Return a pattern's message: as one code span if it quotes a finding's values."""
    is_literal = any(pattern.message == finding.text for finding in pattern.findings)
    return (code if is_literal else prose)(pattern.message)


def _remarks(report: Report) -> str:
    sides = " → ".join(code(visible(path)) for path in (report.baseline, report.candidate))
    remarks = filter(None, [before_review(report), *phrases.remarks(report)])
    return bullets([sides, *map(prose, remarks)])


def _decided(group: Decided, limits: _Limits) -> str:
    findings = group.findings
    said = prose(clip(phrases.decided(group.decision), limits.note))
    lines = [f"{plural(len(findings), 'finding')} {said}"]
    lines += [
        f"{code(each.id)} in {code(phrases.name(each.scenario))}: {code(each.message)}"
        for each in findings[: limits.rejected]
    ]
    return "\n  - ".join(lines)


def _details(report: Report, most: int) -> Iterator[str | None]:
    if report.habits:
        yield "### Habits"
        yield bullets(prose(str(habit)) for habit in report.habits)
    if not report.patterns_lead:
        yield from scenario_blocks(report, most)
    if patterns := report.recurring:
        header = ["", "pattern", "baseline runs", "candidate runs", "to review", "row"]
        yield "### Patterns"
        yield table([header, *map(_pattern, leading(patterns, most))]) if most else None
        if len(patterns) > most:
            yield phrases.more(len(patterns) - most, "pattern")
    if report.patterns_lead:
        yield from scenario_blocks(report, most)
    if findings := report.undecided:
        shown, header = findings[:most], ["", "scenario", "change", "row", "rates", "id"]
        yield "### Findings"
        yield table([header, *(_finding(each, report) for each in shown)]) if most else None
        if len(findings) > most:
            yield phrases.more(len(findings) - most, "finding")
        advised = ((each.row, report.advice(each)) for each in shown)
        yield bullets(
            f"{code(phrases.name(row))}: {prose(words)}" for row, words in dict.fromkeys(advised)
        )
    if groups := report.accepts:
        limits = _Limits(most, rejected=max(1, most // len(groups)), note=300)
        yield "### Accepted"
        yield bullets(_decided(group, limits) for group in groups[:most])
        if len(groups) > most:
            yield phrases.more(len(groups) - most, "verdict")
    yield phrases.chance(report.findings)
    yield bullets(prose(clip(line, 2000)) for line in phrases.suspect_writes(report))
    if report.unstable:
        yield f"Unstable scenarios: {prose(phrases.names(report.unstable))}"


def scenario_blocks(report: Report, most: int) -> Iterator[str]:
    """Yield a table of the scenarios that got worse, got better or have other effects."""
    if not (most and (scenarios := report.changed_scenarios)):
        return
    rows = [["", "scenario", "outcome and effects", "what changed"]]
    for each in scenarios[:most]:
        sides = (f"{side} {change}" for side, change in report.repository_changes(each.name))
        changed = " · ".join(map(prose, filter(None, (each.what_changed, *sides))))
        name = code(phrases.name(each.name))
        rows.append([phrases.scenario_mark(each), name, phrases.standing(each), changed])
    yield "### Changed scenarios"
    yield table(rows)
    if len(scenarios) > most:
        yield phrases.more(len(scenarios) - most, "scenario")


def _pattern(pattern: Pattern) -> list[str]:
    rates = (f"`{phrases.bar(r)}` {r}" for r in (pattern.baseline_rate, pattern.candidate_rate))
    mark, kind = MARKS[phrases.harm(pattern.findings)], prose(phrases.kind(pattern))
    return [mark, pattern_text(pattern), *rates, phrases.reach(pattern.findings), kind]


def _finding(finding: Finding, report: Report) -> list[str]:
    about = phrases.about(report.result.comparisons[finding.scenario])
    note = [prose(clip(phrases.decided(finding.decision), 300))] if finding.decision else []
    note += [prose(f"the id is {finding.origin}")] if finding.origin else []
    return [
        MARKS[finding.severity],
        " · ".join([code(phrases.name(finding.scenario)), *about]),
        " · ".join([code(finding.message), *note]),
        prose(phrases.kind(finding)),
        phrases.rates(finding),
        code(finding.id),
    ]


def code(text: str) -> str:
    """Return text as a code span, whatever backticks it holds."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip("` ") != text and text.strip() else ""
    return f"{fence}{padding}{text or ' '}{padding}{fence}"


def prose(text: str) -> str:
    """Return a sentence in which everything but plain words and numbers is a code span."""
    stretches = groupby(text.split(" "), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(
        " ".join(words).replace("$", "\\$") if is_plain else _label(" ".join(words))
        for is_plain, words in stretches
    )


def _label(text: str) -> str:
    """Return text as a code span, leaving the punctuation of `tool:` or `tool;` outside it."""
    return code(text[:-1]) + text[-1] if re.search(r"\w[:;,]$", text) else code(text)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *body = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def document(blocks: Iterable[str | None]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"

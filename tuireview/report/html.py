"""The report as one page, which runs no script and loads nothing."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from tuireview.drift.findings import Rate
from tuireview.drift.patterns import Pattern
from tuireview.report import phrases, scoreboard
from tuireview.report.html_elements import element, markup
from tuireview.report.html_scenario import scenario, whole_conversation
from tuireview.report.phrases import MARKS
from tuireview.report.report_data import Decided, Report, all_problems
from tuireview.text import natural, plural, visible

SCENARIO_BUDGET = 2_000_000
"""The characters that all the scenarios may take, shared among the candidates. Their
conversations may take as many again."""
_MOST_PATTERNS = 100
_MOST_GRID_ROWS = 200
_MOST_LINKS = 6
_MOST_OPEN = 10
_POLICY = {"http-equiv": "Content-Security-Policy"}
_GROUP_CLASSES = {"worse": ".breaking", "better": ".fine", "effects": ".changed"}
_CELL_CLASSES = {"FAIL": ".breaking", "PASS": ".fine", "✗": ".breaking", "~": ".changed"}


def render(reports: Sequence[Report]) -> str:
    verdicts = ", ".join(report.status for report in reports)
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", **_POLICY, content="default-src 'none'; style-src 'unsafe-inline'"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", f"tuireview: {verdicts}"),
        element("style", Path(__file__).with_suffix(".css").read_text(encoding="utf-8")),
    )
    body = element("body", element("main", *_sections(reports)))
    return f"<!doctype html>\n{markup(element('html', head, body, lang='en'))}\n"


def _sections(reports: Sequence[Report]) -> Iterator[Element]:
    yield element("p.brand", "tuireview")
    if problems := all_problems(reports):
        items = (element("li.message", visible(str(problem))) for problem in problems)
        yield element("section.card.alarm", element("h3", "Problems"), element("ul", *items))
    if len(reports) > 1:
        yield from _overview(reports)
    for number, report in enumerate(reports):
        yield element("section", *_report(report, f"c{number}", SCENARIO_BUDGET // len(reports)))
    yield element("footer", "To review: ", element("code", phrases.command(reports)))


def _overview(reports: Sequence[Report]) -> Iterator[Element]:
    yield element("h2", "Scoreboard")
    yield _table(scoreboard.scoreboard(reports))
    rows, rest = scoreboard.short_grid(reports, _MOST_GRID_ROWS)
    yield element("h2", "Scenarios by model")
    yield _table(rows)
    if rest:
        yield element("p.aside", phrases.more(rest, "scenario"))
    yield element("p.aside", scoreboard.LEGEND)


def _table(rows: list[list[str]]) -> Element:
    def cell(text: str) -> Element:
        return element(f"td{_CELL_CLASSES.get(text.partition(' ')[0], '')}", text)

    head = element("tr", *(element("th", text) for text in rows[0]))
    body = (element("tr", element("td", name), *map(cell, cells)) for name, *cells in rows[1:])
    return element("div.card", element("table", element("thead", head), element("tbody", *body)))


def _report(report: Report, prefix: str, budget: int) -> Iterator[Element]:
    yield element(
        f"header.card.{'fail' if report.failed else 'pass'}",
        element("h1", element("span.status", report.status), " ", report.headline),
        element("p.message", visible(f"{report.baseline} → {report.candidate}")),
        element("ul", *(element("li", remark) for remark in phrases.remarks(report))),
    )
    cards = dict(_scenarios(report, prefix, budget))
    _add_conversations(report, cards, budget)
    anchors = {name: f"#{prefix}-{number}" for number, name in enumerate(cards)}
    for heading, groups in report.verdicts:
        yield element("h2", heading)
        yield from (_decided(group, anchors) for group in groups)
    if report.habits:
        yield element("h2", "Habits")
        yield element("div.card", element("ul", *(element("li", str(h)) for h in report.habits)))
    if not report.patterns_lead:
        yield from _changed_scenarios(report, anchors)
    if patterns := report.recurring:
        yield element("h2", "Patterns")
        yield _patterns(patterns[:_MOST_PATTERNS], anchors)
        if len(patterns) > _MOST_PATTERNS:
            yield element("p.aside", phrases.more(len(patterns) - _MOST_PATTERNS, "pattern"))
    if report.patterns_lead:
        yield from _changed_scenarios(report, anchors)
    if report.accepts:
        yield element("h2", "Accepted")
        yield from (_decided(group, anchors) for group in report.accepts)
    if cards:
        yield element("h2", "Scenarios")
        yield from cards.values()
    yield from (element("p.aside", aside) for aside in _asides(report, len(cards)) if aside)


def _asides(report: Report, shown: int) -> Iterator[str | None]:
    result = report.result
    if rest := len(result.findings) - shown:
        yield f"{phrases.more(rest, 'scenario')} with findings, which the review shows"
    yield phrases.chance(report.findings)
    yield from phrases.suspect_writes(report)
    if report.unstable:
        yield f"Unstable scenarios: {phrases.names(report.unstable)}."
    if same := sorted(result.comparisons.keys() - result.findings.keys(), key=natural):
        yield f"No findings in {plural(len(same), 'scenario')}: {phrases.names(same)}."


def _scenarios(report: Report, prefix: str, budget: int) -> Iterator[tuple[str, Element]]:
    """Yield the scenarios that have findings, the worst first, until the budget is spent."""
    findings = *report.rejected, *report.undecided, *report.findings
    for number, name in enumerate(dict.fromkeys(finding.scenario for finding in findings)):
        if budget < 0:
            return
        is_open = number < _MOST_OPEN and report.result.findings[name][0].matters
        card = scenario(report, name, f"{prefix}-{number}", is_open)
        budget -= len(markup(card))
        yield name, card


def _add_conversations(report: Report, cards: Mapping[str, Element], budget: int) -> None:
    """Give the scenarios their conversations, in order, until this budget is spent too."""
    for name, card in cards.items():
        if budget > 0 and (folded := whole_conversation(report, name)) is not None:
            card[-1].append(folded)
            budget -= len(markup(folded))


def _link(name: str, anchors: Mapping[str, str]) -> Element:
    text = phrases.name(name)
    return element("a", text, href=anchors[name]) if name in anchors else element("span", text)


def _decided(group: Decided, anchors: Mapping[str, str]) -> Element:
    items = (
        element("li.message", _link(f.scenario, anchors), f" {f.message} ", element("code", f.id))
        for f in group.findings
    )
    title = element("h3", phrases.decided(group.decision))
    alarm = ".alarm" if group.decision.verdict == "reject" else ""
    return element(f"section.card{alarm}", title, element("ul", *items))


def _changed_scenarios(report: Report, anchors: Mapping[str, str]) -> Iterator[Element]:
    if not (scenarios := report.changed_scenarios):
        return
    head = (element("th", text) for text in ("scenario", "outcome and effects", "what changed"))
    rows = (
        element(
            "tr",
            element("td", _link(each.name, anchors)),
            element(f"td{_GROUP_CLASSES.get(each.group, '')}", phrases.standing(each)),
            element(
                "td",
                each.what_changed,
                *(
                    element("div.facts", " ".join(side))
                    for side in report.repository_changes(each.name)
                ),
            ),
        )
        for each in scenarios[:_MOST_GRID_ROWS]
    )
    table = element("table", element("thead", element("tr", *head)), element("tbody", *rows))
    yield element("h2", "Outcomes and effects")
    yield element("div.card", table)
    if len(scenarios) > _MOST_GRID_ROWS:
        yield element("p.aside", phrases.more(len(scenarios) - _MOST_GRID_ROWS, "scenario"))


def _patterns(patterns: Sequence[Pattern], anchors: Mapping[str, str]) -> Element:
    head = element(
        "tr", *(element("th", text) for text in ("change", "baseline runs", "candidate runs"))
    )
    body = element("tbody", *(_pattern(pattern, anchors) for pattern in patterns))
    return element("div.card", element("table.patterns", element("thead", head), body))


def _pattern(pattern: Pattern, anchors: Mapping[str, str]) -> Element:
    level = phrases.harm(pattern.findings)
    names = list(dict.fromkeys(finding.scenario for finding in pattern.findings))
    facts = element(
        "div.facts",
        element(f"span.chip.{pattern.severity}", phrases.kind(pattern)),
        element("span", f"{phrases.reach(pattern.findings)}:"),
        *(_link(name, anchors) for name in names[:_MOST_LINKS]),
        "…" if len(names) > _MOST_LINKS else "",
    )
    change = element("td", element(f"span.mark.{level}", MARKS[level]), pattern.message, facts)
    return element("tr", change, _bar(pattern.baseline_rate), _bar(pattern.candidate_rate))


def _bar(rate: Rate) -> Element:
    filled = element("span", style=f"width:{rate.share:.0%}")
    return element("td.rate", element("span.bar", filled), str(rate))

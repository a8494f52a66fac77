"""The phrases that the reports share. Each is one line, with nothing invisible in it."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Evidence, Finding, Rate
from tuireview.drift.habit_rates import Difference
from tuireview.drift.impact import ScenarioResult
from tuireview.drift.patterns import Pattern
from tuireview.drift.totals import FigureName, Totals
from tuireview.model import Decision, Run, Severity
from tuireview.report.report_data import Report
from tuireview.report.to_judge import ToJudge
from tuireview.text import PAST, clip, duration, money, plural, scenario_label, visible

MARKS: dict[Severity, str] = {"breaking": "✗", "changed": "~", "info": "·"}
FIGURES: dict[FigureName, tuple[str, Callable[[float], str]]] = {
    "outcome": ("outcome", "{:.2f}".format),
    "tokens": ("tokens", "{:,.0f}".format),
    "cost_usd": ("cost", money),
    "latency_ms": ("time", duration),
}
EVIDENCE_WORDS: dict[Evidence, str] = {
    "confirmed": "confirmed",
    "unsampled": "one baseline run",
    "suspect": "suspect",
    "flaky": "flaky",
}
_WRITE_CHANGES = {"remove": "Lost", "error": "Lost", "add": "New"}
_BAR_CELLS = 8
_MOST_NAMED = 8


def name(text: str) -> str:
    return visible(clip(text, 100))


def names(texts: Sequence[str], most: int = _MOST_NAMED) -> str:
    rest = len(texts) - most
    return ", ".join(map(name, texts[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def label(text: str) -> str:
    """Name a scenario where a bare number would read as a count."""
    return scenario_label(name(text))


def labels(texts: Sequence[str], most: int = _MOST_NAMED) -> str:
    """List scenarios after a word such as `in`, where a bare number would read as a count."""
    noun = "scenario " if len(texts) == 1 else "scenarios "
    return (noun if texts[0].isdigit() else "") + names(texts, most)


def harm(findings: Iterable[Finding]) -> Severity:
    """Return the highest severity among some findings. A rejected one counts as breaking."""
    levels = {"breaking" if f.is_rejected else f.severity for f in findings if f.matters}
    return "breaking" if "breaking" in levels else "changed" if levels else "info"


def kind(subject: Finding | Pattern) -> str:
    return f"{name(subject.row)} · {subject.severity} · {EVIDENCE_WORDS[subject.evidence]}"


def facts(finding: Finding) -> str:
    origin = finding.origin and f"the id is {finding.origin}"
    return " · ".join(filter(None, (kind(finding), rates(finding), origin)))


def rates(finding: Finding) -> str:
    """Say how many runs show a change: `missing in 3/3 runs, was 0/4`. Empty for one run a side."""
    before, after = finding.baseline_rate, finding.candidate_rate
    if finding.is_one_sided or max(before.runs, after.runs) <= 1:
        return ""
    return f"{'missing ' if finding.kind == 'remove' else ''}in {after} runs, was {before}"


def brief_rates(finding: Finding) -> str:
    """Return `0/4 → 3/3`. For a lost call, say that these are the runs that lack it."""
    lead = "missing in " if finding.kind == "remove" else ""
    return f"{lead}{finding.baseline_rate} → {finding.candidate_rate}"


def bar(rate: Rate) -> str:
    """Draw a rate as a bar, which is empty only at 0% and full only at 100%."""
    filled = round(rate.share * _BAR_CELLS)
    if 0 < rate.share < 1:
        filled = min(max(filled, 1), _BAR_CELLS - 1)
    return "█" * filled + "░" * (_BAR_CELLS - filled)


def decided(decision: Decision) -> str:
    until = f" until {decision.until}" if decision.until else ""
    note = f": {decision.note}" if decision.note else ""
    return visible(f"{PAST[decision.verdict]} by {decision.reviewer}{until}{note}")


def standing(scenario: ScenarioResult) -> str:
    """Return a scenario's outcome, if it changed, and its impact: `worse, other effects`."""
    outcome = [scenario.outcome] if scenario.outcome in ("worse", "better") else []
    return ", ".join(
        [*map(str, outcome), "other effects" if scenario.impact == "effects" else "same effects"]
    )


def scenario_mark(scenario: ScenarioResult) -> str:
    return {"worse": "✗", "better": "✓", "effects": "~"}.get(scenario.group, "·")


def habit_mark(habit: Difference) -> str:
    return "~" if habit.fall > 0 else "·"


def suspect_writes(report: Report) -> list[str]:
    """Name the lost, the changed and the new writes that pass because chance may explain them."""
    groups: dict[str, dict[str, dict[str, None]]] = {"Lost": {}, "Changed": {}, "New": {}}
    for finding in report.suspect_writes:
        tools = groups[_WRITE_CHANGES.get(finding.kind, "Changed")]
        tools.setdefault(finding.tool, {})[finding.scenario] = None
    return [
        f"{word} writes that pass as suspect: "
        + "; ".join(f"{name(tool)} in {labels(list(own), 40)}" for tool, own in tools.items())
        + "."
        for word, tools in groups.items()
        if tools
    ]


def about(comparison: Comparison) -> list[str]:
    """Return a scenario's outcomes, and whether its runs vary among themselves."""
    before, after = _outcome(comparison.baseline), _outcome(comparison.candidate)
    known = [f"outcome {before} → {after}"] if (before, after) != ("?", "?") else []
    return [*known, "unstable"] if comparison.unstable else known


def _outcome(runs: Iterable[Run]) -> str:
    outcomes = [run.outcome for run in runs if run.outcome is not None]
    return f"{sum(outcomes) / len(outcomes):.2f}" if outcomes else "?"


def mean(totals: Totals, figure: FigureName) -> str | None:
    value = totals.mean(figure)
    return None if value is None else FIGURES[figure][1](value)


def _scope(report: Report) -> str:
    gate, failing = report.gate, len(report.failing)
    scenarios = plural(len(report.result.comparisons), "scenario")
    size = f"{scenarios}, {plural(len(report.findings), 'finding')}"
    if gate.fail_on == "never":
        return f"{size}; the gate is off."
    count = f"{failing:,} fail" if failing > 1 else f"{failing or 'none'} fails"
    level = f"confirmed {gate.fail_on}" if gate.only_confirmed else gate.fail_on
    return f"{size}; {count} the gate, set to {level}."


def _means(report: Report) -> Iterator[str]:
    for figure in FIGURES:
        before, after = mean(report.result.baseline, figure), mean(report.result.candidate, figure)
        is_zero = not (report.result.baseline.mean(figure) or report.result.candidate.mean(figure))
        if before and after and figure != "outcome" and not is_zero:
            yield f"{before} → {after} tokens" if figure == "tokens" else f"{before} → {after}"


def remarks(report: Report) -> list[str]:
    """Return the sentences that stand under a verdict."""
    figures = [f"Mean run: {means}."] if (means := ", ".join(_means(report))) else []
    count = ToJudge(is_update=report.is_update).count(report.result)
    left = [f"{plural(count, 'scenario')} to judge."] if count else []
    return [_scope(report), *left, *report.summary.remarks, *figures, *map(visible, report.notices)]


def chance(findings: Iterable[Finding]) -> str | None:
    counts = Counter(finding.evidence for finding in findings if finding.by_chance)
    if not counts:
        return None
    parts = ", ".join(f"{count:,} {evidence}" for evidence, count in sorted(counts.items()))
    return f"Chance explains {plural(counts.total(), 'finding')}: {parts}."


def more(count: int, noun: str) -> str:
    return f"… and {plural(count, f'more {noun}')}"


def command(reports: Sequence[Report], verb: str = "", *rest: str) -> str:
    """Return the command line that takes up these reports' paths and options."""
    candidates = [
        report.pending or report.candidate for report in reports if verb or not report.pending
    ]
    words = "tuireview", verb, reports[0].baseline, *candidates, *rest, *reports[0].flags
    return visible(shlex.join(filter(None, words)))


def reach(findings: Sequence[Finding]) -> str:
    """Return `4 findings in 2 scenarios`."""
    scenarios = {finding.scenario for finding in findings}
    return f"{plural(len(findings), 'finding')} in {plural(len(scenarios), 'scenario')}"


def rates_scope(pattern: Pattern) -> str:
    """Say which runs a pattern's rates count. Mostly they go beyond its own scenarios."""
    return "of their runs" if pattern.findings[0].is_one_sided else "of all runs"

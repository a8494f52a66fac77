"""Tables that compare several candidates. Each is a list of rows, with the header first."""

from collections.abc import Sequence
from pathlib import PurePath

from tuireview.drift.result import Result
from tuireview.drift.totals import Totals
from tuireview.report import phrases
from tuireview.report.phrases import FIGURES, MARKS
from tuireview.report.report_data import Report
from tuireview.text import natural

LEGEND = "✗ breaking or rejected, ~ changed, w waived, ✓ accepted, = no drift, … waiting, - not run"


def scoreboard(reports: Sequence[Report]) -> list[list[str]]:
    """Return a row for the baseline, and one for each candidate. Figures are means for a run."""
    fullest = max((report.result.baseline for report in reports), key=lambda totals: totals.runs)
    baseline, *candidates = labels(reports)
    rows = [
        [
            "model",
            "verdict",
            "confirmed",
            "worse",
            "better",
            "effects",
            *(label for label, _ in FIGURES.values()),
        ],
        [baseline, "baseline", "-", "-", "-", "-", *_figures(fullest)],
    ]
    for label, report in zip(candidates, reports, strict=True):
        sizes = report.result.group_sizes
        effects = sum(each.changes_effects for each in report.result.comparisons.values())
        counts = [
            f"{n:,}" for n in (report.summary.confirmed, sizes["worse"], sizes["better"], effects)
        ]
        rows.append([label, report.status, *counts, *_figures(report.result.candidate)])
    if all(report.result.candidate.mean("outcome") is None for report in reports):
        rows = [[*row[:3], *row[5:]] for row in rows]  # Without scores, none is worse or better.
    return rows


def _figures(totals: Totals) -> list[str]:
    return [phrases.mean(totals, figure) or "-" for figure in FIGURES]


def grid(reports: Sequence[Report]) -> list[list[str]]:
    """Return a row for each scenario, with each candidate's count of findings that matter.

    Where none does, it counts those that are waived or, in an update, accepted.
    """
    scenarios = {name for report in reports for name in report.result.comparisons}
    rows = (
        [phrases.name(scenario), *(_cell(report.result, scenario) for report in reports)]
        for scenario in sorted(scenarios, key=natural)
    )
    return [["scenario", *labels(reports)[1:]], *rows]


def _cell(result: Result, scenario: str) -> str:
    if scenario not in result.comparisons:
        return "-"
    if result.comparisons[scenario].waiting:
        return "…"
    findings = result.findings.get(scenario, ())
    if count := sum(finding.matters for finding in findings):
        return f"{MARKS[phrases.harm(findings)]} {count}"
    if count := sum(finding.is_waived for finding in findings):
        return f"w {count}"
    count = sum(finding.is_accepted for finding in findings)
    return f"✓ {count}" if count else "="


def short_grid(reports: Sequence[Report], most: int) -> tuple[list[list[str]], int]:
    """Return the grid cut to the `most` worst scenarios, and how many that leaves out."""
    header, *rows = grid(reports)
    if len(rows) > most:
        rows.sort(key=lambda row: [-sum(c[0] == mark for c in row[1:]) for mark in "✗~w"])
    return [header, *rows[:most]], len(rows[most:])


def labels(reports: Sequence[Report]) -> list[str]:
    """Name the baseline and each candidate by the shortest ends of their paths that differ."""
    paths = [PurePath(reports[0].baseline), *(PurePath(report.candidate) for report in reports)]
    for size in range(1, max(len(path.parts) for path in paths)):
        ends = [PurePath(*path.parts[-size:]) for path in paths]
        if len(set(ends)) == len(set(paths)):
            paths = ends
            break
    return [phrases.name(str(path)) for path in paths]

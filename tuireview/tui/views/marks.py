"""The signs that say without colour what colour says too."""

from collections.abc import Sequence

from tuireview.compare.findings import Finding, Rate
from tuireview.model import Severity
from tuireview.tui.lines import Line, Piece

SEVERITIES: dict[Severity, Piece] = {
    "breaking": ("✗", "breaking"),
    "changed": ("~", "changed"),
    "info": ("·", "dim"),
}
CHANCE: Piece = ("≈", "dim")
REJECTED: Piece = ("!", "breaking")
DEFERRED: Piece = ("?", "changed")
SAME: Piece = ("=", "dim")
SETTLED: Piece = ("✓", "added")
GONE: Piece = ("-", "dim")
WAITING: Piece = ("…", "accent")

LEGEND = (
    (SEVERITIES["breaking"], "breaking"),
    (SEVERITIES["changed"], "changed"),
    (SEVERITIES["info"], "info"),
    (CHANCE, "chance explains it"),
    (REJECTED, "rejected"),
    (DEFERRED, "deferred"),
    (SETTLED, "settled"),
    (SAME, "the same"),
    (GONE, "no runs any more"),
    (WAITING, "running or waiting"),
)


def of_finding(finding: Finding) -> Piece:
    if finding.decision:
        return REJECTED if finding.is_rejected else DEFERRED
    return CHANCE if finding.by_chance else SEVERITIES[finding.severity]


def of_findings(findings: Sequence[Finding]) -> Piece:
    """Return the sign of the one that most needs the reviewer. They come worst first."""
    undecided = (f for f in findings if f.matters and f.decision is None)
    decided = (f for f in findings if f.decision)
    return of_finding(next(undecided, None) or next(decided, findings[0]))


def bar(rate: Rate, cells: int) -> Line:
    filled = max(round(rate.share * cells), rate.hits > 0)
    return [("■" * filled, "accent"), ("·" * (cells - filled), "dim")]

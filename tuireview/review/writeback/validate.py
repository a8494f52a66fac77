"""The check before a verdict is written: it is still about what was shown."""

from tuireview.calls.identity import same_runs
from tuireview.drift.findings import Finding
from tuireview.drift.result import Result
from tuireview.errors import Refused
from tuireview.model import Decision
from tuireview.review.journal import Journal
from tuireview.text import PAST, visible
from tuireview.values import same


def current(shown: Finding, result: Result, journal: Journal, reviewer: str) -> Finding:
    """Return a finding as it is now. Refuse if it changed, or a partner has just decided it."""
    now = result.find(shown.scenario, shown.id)
    latest = now.decision if now else journal.decision(shown.id)
    if latest and latest.reviewer != reviewer and _when(latest) != _when(shown.decision):
        raise Refused(f"{visible(latest.reviewer)} has just {PAST[latest.verdict]} this")
    if now is None or not same(_substance(now), _substance(shown)):
        raise outdated(shown.scenario)
    return now


def has_same_runs(name: str, shown: Result, now: Result) -> bool:
    """Whether a scenario's candidate runs are still those that were shown."""
    old, new = shown.comparisons.get(name), now.comparisons.get(name)
    return bool(old and new and new.candidate and same_runs(old.candidate, new.candidate))


def require_same_runs(name: str, shown: Result, now: Result) -> None:
    """Refuse if runs that are to be written whole were recorded anew."""
    if not has_same_runs(name, shown, now):
        raise outdated(name)


def outdated(scenario: str) -> Refused:
    return Refused(
        f"this change in {visible(scenario)} is no longer the one that was shown:"
        " a trace was edited meanwhile. Nothing was written"
    )


def _when(decision: Decision | None) -> tuple[str, str] | None:
    return (decision.reviewer, decision.time) if decision else None


def _substance(finding: Finding) -> list[object]:
    """Return what a reviewer saw of a finding, beyond its id."""
    return [[part.id, part.count, part.after] for part in finding.members or [finding]]

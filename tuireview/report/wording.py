"""The phrases that the reports share. Each is one line, and safe to show."""

from tuireview.compare.findings import Finding
from tuireview.compare.table import Table
from tuireview.model import Decision
from tuireview.text import PAST, visible


def facts(finding: Finding) -> str:
    return " · ".join((visible(finding.row), finding.severity, finding.evidence, rates(finding)))


def rates(finding: Finding) -> str:
    return f"{finding.baseline_rate} → {finding.candidate_rate}"


def advice(row: str, table: Table) -> str:
    return visible(f"{table[row].meaning} {table[row].action}".strip())


def decided(decision: Decision) -> str:
    note = f": {decision.note}" if decision.note else ""
    return visible(f"{PAST[decision.verdict]} by {decision.reviewer}{note}")

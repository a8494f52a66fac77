"""The report as JSON. Later releases may add fields, and never remove or rename one."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence

from tuireview.calls.origins import Origin
from tuireview.drift.findings import SEVERITIES, Finding
from tuireview.drift.impact import ScenarioResult
from tuireview.drift.patterns import Pattern, pattern_id
from tuireview.drift.totals import Totals
from tuireview.errors import Problem
from tuireview.model import ABSENT, Decision, Json
from tuireview.report.report_data import Report, all_problems
from tuireview.report.to_judge import ToJudge
from tuireview.values import path_text

SCHEMA = 1


def render(reports: Sequence[Report]) -> str:
    """With several candidates, the top level covers them all and `candidates` has each alone."""
    documents = [_document(report) for report in reports]
    if len(documents) == 1:
        return dumps({"schema": SCHEMA, **documents[0]})
    merged = {key: _merged(documents, key) for key in ("findings", "patterns", "scenarios")}
    summary = {
        "scenarios": len({name for report in reports for name in report.result.comparisons}),
        **_counts([finding for report in reports for finding in report.findings]),
        "failed": any(report.failed for report in reports),
    }
    unread = problems(all_problems(reports))
    whole = {"summary": summary, **merged, "problems": unread, "candidates": documents}
    return dumps({"schema": SCHEMA, **whole})


def _merged(documents: list[dict[str, Json]], key: str) -> list[Json]:
    return [item | {"candidate": each["candidate"]} for each in documents for item in each[key]]


def dumps(document: Json) -> str:
    try:
        return json.dumps(document, allow_nan=False, check_circular=False) + "\n"
    except ValueError:
        return dumps(_finite(document))


def _finite(value: Json) -> Json:
    """Replace NaN and the infinities, which JSON cannot hold, with strings."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def problems(found: Iterable[Problem]) -> list[Json]:
    return [{"file": str(each.file), "line": each.line, "message": each.message} for each in found]


def decision(made: Decision) -> dict[str, Json]:
    fields = ("finding", "scenario", "verdict", "row", "note", "reviewer", "time", "until")
    return {field: getattr(made, field) for field in fields}


def _document(report: Report) -> dict[str, Json]:
    result, failed = report.result, {finding.scenario for finding in report.failing}
    return {
        "candidate": report.candidate,
        "summary": {
            "scenarios": len(result.comparisons),
            **_counts(report.findings),
            "failed": report.failed,
            "verdict": report.summary.headline,
            "remarks": report.summary.remarks + report.notices,
            "to_judge": ToJudge(is_update=report.is_update).count(result),
            "unstable": [name for name, each in result.comparisons.items() if each.unstable],
            "means": {"baseline": _means(result.baseline), "candidate": _means(result.candidate)},
        },
        "scenarios": [_scenario(each, report, failed) for each in report.scenarios],
        "findings": [_finding(finding, report) for finding in report.findings],
        "patterns": [_pattern(pattern) for pattern in report.patterns],
        "problems": problems(report.problems),
    }


def _counts(findings: list[Finding]) -> dict[str, int]:
    counts = Counter(finding.severity for finding in findings)
    return {severity: counts[severity] for severity in SEVERITIES}


def _means(totals: Totals) -> dict[str, float | None]:
    return {name: totals.mean(name) for name in ("outcome", "tokens", "cost_usd", "latency_ms")}


def _scenario(scenario: ScenarioResult, report: Report, failed: set[str]) -> dict[str, Json]:
    name = scenario.name
    return {
        "name": name,
        "impact": scenario.impact,
        "outcome": scenario.outcome,
        "failed": name in failed,
        "what_changed": scenario.what_changed,
        "repository": dict(report.repository_changes(name)) or None,
    }


def _origin_detail(origin: Origin) -> dict[str, Json]:
    path = None if origin.call is None else path_text(origin.path)
    return {"call": origin.call, "path": path, "message": origin.message, "schema": origin.schema}


def _finding(finding: Finding, report: Report) -> dict[str, Json]:
    origin = finding.origin
    return {
        "id": finding.id,
        "scenario": finding.scenario,
        "row": finding.row,
        "severity": finding.severity,
        "evidence": finding.evidence,
        "tool": finding.tool or None,
        "path": finding.path_text or None,
        "before": None if finding.before is ABSENT else finding.before,
        "after": None if finding.after is ABSENT else finding.after,
        "count": finding.count,
        "baseline_rate": finding.baseline_rate,
        "candidate_rate": finding.candidate_rate,
        "pattern": pattern_id(finding),
        "decision": finding.decision and decision(finding.decision),
        "message": finding.message,
        "advice": report.advice(finding),
        "changes_effects": finding.changes_effects,
        "origin": origin and origin.kind,
        "origin_detail": origin and _origin_detail(origin),
    }


def _pattern(pattern: Pattern) -> dict[str, Json]:
    return {
        "id": pattern.id,
        "row": pattern.row,
        "tool": pattern.tool or None,
        "path": pattern.path or None,
        "severity": pattern.severity,
        "evidence": pattern.evidence,
        "findings": [finding.id for finding in pattern.findings],
        "baseline_rate": pattern.baseline_rate,
        "candidate_rate": pattern.candidate_rate,
        "message": pattern.message,
    }

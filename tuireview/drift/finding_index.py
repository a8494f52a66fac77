"""A suite's findings, counted and grouped by pattern, and kept so as scenarios change."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from tuireview.drift.findings import Finding, PatternKey

_standing = attrgetter("evidence", "row_severity", "decision")
"""All that decides how a finding is counted."""


@dataclass(frozen=True, eq=False)
class FindingIndex:
    """It never changes. `updated` looks only at the scenarios and patterns that it is given."""

    counts: Counter[str] = field(default_factory=Counter)
    to_judge: int = 0
    by_pattern: Mapping[PatternKey, list[Finding]] = field(default_factory=dict)

    def updated(
        self, old: Mapping[str, Sequence[Finding]], new: Mapping[str, Sequence[Finding]]
    ) -> "FindingIndex":
        """Return the index with other findings for some scenarios. `old` has those until now."""
        counts, to_judge = self.counts.copy(), self.to_judge
        for scenarios, sign in ((old, -1), (new, 1)):
            for findings in scenarios.values():
                to_judge += sign * _count(findings, sign, counts)
        touched: dict[PatternKey, list[Finding]] = defaultdict(list)
        for key in {finding.pattern for findings in old.values() for finding in findings}:
            touched[key] = []
        for findings in new.values():
            for finding in findings:
                touched[finding.pattern].append(finding)
        by_pattern = dict(self.by_pattern)
        for key, added in touched.items():
            by_pattern[key] = [f for f in by_pattern.get(key, ()) if f.scenario not in old] + added
            if not by_pattern[key]:
                del by_pattern[key]
        return FindingIndex(+counts, to_judge, by_pattern)


def _count(findings: Sequence[Finding], sign: int, counts: Counter[str]) -> bool:
    """Count a scenario's findings in or, with `sign=-1`, out. Return whether one is open."""
    has_open = False
    for _, alike in groupby(findings, _standing):
        finding, *rest = alike
        step = sign * (1 + len(rest))
        counts["by chance" if finding.by_chance else finding.severity] += step
        if finding.is_waived:
            counts["waived"] += step
        elif finding.matters:
            counts["rejected" if finding.is_rejected else "open"] += step
            has_open |= not finding.is_rejected
    return has_open

"""Finds again, after an edit or under new rules, the findings that a scenario had before."""

from collections import defaultdict
from collections.abc import Sequence

from tuireview.compare.findings import Finding


class Aftermath:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.folded = {member.id for finding in findings for member in finding.members}
        self.by_id = {part.id: part for finding in findings for part in finding.with_members}
        self._by_alias: dict[str, list[Finding]] = defaultdict(list)
        for part in self.by_id.values():
            if part.change.alias:
                self._by_alias[part.change.alias].append(part)

    def heirs(self, before: Finding) -> list[Finding]:
        """Return what became of a finding: itself, or else what has its alias."""
        same = self.by_id.get(before.id)
        return [same] if same else self._by_alias.get(before.change.alias or before.id, [])

"""What every report says, whatever its format."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tuireview.compare import verdict
from tuireview.compare.findings import Finding
from tuireview.compare.patterns import Pattern
from tuireview.compare.suite import Suite
from tuireview.errors import Problem
from tuireview.model import FailOn
from tuireview.review.journal import Journal
from tuireview.review.store import is_pending
from tuireview.review.workspace import Candidate, Workspace


class Gate(NamedTuple):
    fail_on: FailOn = "breaking"
    only_confirmed: bool = False

    def fails(self, finding: Finding) -> bool:
        return finding.fails(self.fail_on, self.only_confirmed)


@dataclass(frozen=True)
class Report:
    """One candidate against the baseline."""

    baseline: str
    candidate: str
    suite: Suite
    journal: Journal
    gate: Gate
    problems: list[Problem]
    notices: list[str]

    @classmethod
    def of(cls, workspace: Workspace, candidate: Candidate, gate: Gate) -> "Report":
        problems, side = workspace.problems(candidate), candidate.side
        if not side.names and not side.problems and not is_pending(side.root):
            problems.append(
                Problem(side.root, None, "holds no runs. Check the path, or record some")
            )
        baseline, notices = str(workspace.baseline.root), workspace.notices(candidate)
        suite, journal = candidate.suite, workspace.journal
        return cls(baseline, candidate.label, suite, journal, gate, problems, notices)

    @cached_property
    def findings(self) -> list[Finding]:
        """Every finding, by scenario."""
        return list(self.suite)

    @cached_property
    def patterns(self) -> list[Pattern]:
        """Every pattern, the strongest and most harmful first."""
        return self.suite.patterns()

    @cached_property
    def summary(self) -> verdict.Summary:
        return verdict.summarise(self.suite)

    @cached_property
    def failing(self) -> list[Finding]:
        return list(filter(self.gate.fails, self.findings))

    @property
    def failed(self) -> bool:
        """Unreadable input fails too: it is never a silent pass."""
        return bool(self.failing or self.problems)

    @property
    def rejected(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_rejected]

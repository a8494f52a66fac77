"""Changes, which belong to a pair of runs, and findings, which belong to a scenario."""

import hashlib
import json
from collections.abc import Container, Iterable
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from tuireview.compare.arguments import path_text
from tuireview.model import ABSENT, Decision, FailOn, Json, KeyPath, Kind, Role, Severity

Evidence: TypeAlias = Literal["confirmed", "unsampled", "suspect", "flaky"]
EVIDENCE: tuple[Evidence, ...] = ("confirmed", "unsampled", "suspect", "flaky")
CALL_KINDS: frozenset[Kind] = frozenset({"add", "remove", "move", "argument", "error"})


class Rate(NamedTuple):
    hits: int
    runs: int

    def __str__(self) -> str:
        return f"{self.hits}/{self.runs}"

    @property
    def share(self) -> float:
        return self.hits / self.runs if self.runs else 0


class Change(Struct, frozen=True, kw_only=True, gc=False):
    """One difference between two runs. Credentials in its values are masked."""

    id: str
    alias: str = ""
    """An id that outlasts `id`: of a new value whatever the old, or of a call under no rules."""
    kind: Kind
    row: str
    message: str
    tool: str = ""
    role: Role | None = None
    path: KeyPath = ()
    before: Json = ABSENT
    after: Json = ABSENT
    left: int = -1
    right: int = -1
    """Indexes of the baseline's and the candidate's call; -1 where there is none."""
    sensitive: bool = False
    """A write's number, id or flag changed."""

    def is_among(self, ids: Container[str]) -> bool:
        return self.id in ids or self.alias in ids

    @property
    def is_one_sided(self) -> bool:
        """It is a whole scenario, which only one side has."""
        return self.kind in ("missing", "new")


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """One change in one scenario, over all its samples."""

    scenario: str
    change: Change
    """The change as it shows in the most telling pair of runs."""
    row: str
    severity: Severity
    count: int = 1
    baseline_rate: Rate
    candidate_rate: Rate
    pairs: tuple[tuple[int, int], ...] = ((0, 0),)
    """The (baseline, candidate) samples that show it, the most telling first."""
    varies: bool = False
    """The baseline's own samples differ in this way."""
    disputed: bool = False
    """The candidate's samples disagree on it, so no single edit settles it."""
    members: tuple["Finding", ...] = ()
    """The findings that a `different-path` finding stands in for."""
    evidence: Evidence = "unsampled"
    decision: Decision | None = None

    @property
    def id(self) -> str:
        return self.change.id

    @property
    def with_members(self) -> tuple["Finding", ...]:
        return self, *self.members

    @property
    def path(self) -> str:
        return path_text(self.change.path)

    @property
    def message(self) -> str:
        return self.change.message + (f" ({self.count} times)" if self.count > 1 else "")

    @property
    def pattern(self) -> tuple[str, str, str]:
        return self.change.row, self.change.tool, path_text(self.change.path, generic=True)

    @property
    def is_rejected(self) -> bool:
        return self.decision is not None and self.decision.verdict == "reject"

    @property
    def by_chance(self) -> bool:
        return self.evidence in ("suspect", "flaky") and not self.is_rejected

    @property
    def matters(self) -> bool:
        """Whether the strictest gate would fail on it."""
        return self.fails("changed")

    def fails(self, fail_on: FailOn, only_confirmed: bool = False) -> bool:
        if fail_on == "never":
            return False
        counts = self.evidence == "confirmed" or (
            self.evidence == "unsampled" and not only_confirmed
        )
        return self.is_rejected or (counts and self.severity in ("breaking", fail_on))


def strongest(evidence: Iterable[Evidence]) -> Evidence:
    return min(evidence, key=EVIDENCE.index)


def by_scenario(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.scenario, []).append(finding)
    return groups


def identify(*parts: Json) -> str:
    """Return the id of whatever the parts describe. It is the same on every machine."""
    text = json.dumps(parts, sort_keys=True, default=lambda absent: {"$absent": True})
    return hashlib.sha256(text.encode()).hexdigest()[:12]

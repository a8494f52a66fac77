"""Changes, which belong to one pair of runs, and findings, which belong to a scenario."""

import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from tuireview.compare.arguments import path_text, same
from tuireview.compare.origins import Origin
from tuireview.compare.table import built_in
from tuireview.model import ABSENT, Decision, FailOn, Json, KeyPath, Kind, Role, Severity

Evidence: TypeAlias = Literal["confirmed", "unsampled", "suspect", "flaky"]
PatternKey: TypeAlias = tuple[str, str, str]
"""The built-in row, the tool and the argument path that a pattern's findings share."""

EVIDENCE: tuple[Evidence, ...] = ("confirmed", "unsampled", "suspect", "flaky")
SEVERITIES: tuple[Severity, ...] = ("breaking", "changed", "info")
CALL_KINDS: frozenset[Kind] = frozenset(
    {"add", "remove", "move", "argument", "error", "success", "rename", "batch", "turn"}
)
INVENTED: PatternKey = ("invented-value", "", "")
"""The pattern of the findings whose calls use a newly invented id, whatever their rows."""
RENAMED: PatternKey = ("renamed-tool", "", "")
AS_STRINGS = "*"
"""The path of the pattern of a tool's arguments that are now strings, and were not."""
_urgencies: dict[object, tuple[object, ...]] = {}
_ID_ENCODER = json.JSONEncoder(
    sort_keys=True, check_circular=False, default=lambda absent: {"$absent": True}
)


class Rate(NamedTuple):
    """How many of one side's runs show something."""

    hits: int
    runs: int

    def __str__(self) -> str:
        return f"{self.hits}/{self.runs}"

    @property
    def share(self) -> float:
        return self.hits / self.runs if self.runs else 0


rate = lru_cache(maxsize=4096)(Rate)
"""Makes a `Rate` that findings share, since a suite has thousands of each."""


class Change(Struct, frozen=True, gc=False):
    """One difference between two runs. Credentials in its values are masked."""

    id: str
    kind: Kind
    row: str
    """The built-in row that the rules chose."""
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
    """It is its row's graver case, such as a write's changed value, and takes that severity."""
    effect: bool = False
    """It gives the candidate's run an effect that the baseline's lacks, or takes one away."""
    failed: bool = False
    """The call failed: the baseline's if it was removed, and else the candidate's."""
    origin: Origin | None = None
    """Where the candidate's value came from, if it is an id and the trace tells."""
    invented: bool = False
    """That value is invented, and the baseline does not make it up too."""

    @property
    def is_one_sided(self) -> bool:
        """Whether it is a whole scenario that only one side has."""
        return self.kind in ("missing", "new")


class Occurrence(Struct, frozen=True):
    """A change, and the samples that show it. The fields are those of `Finding`."""

    change: Change
    baseline_rate: Rate
    candidate_rate: Rate
    pairs: tuple[tuple[int, int], ...] = ((0, 0),)
    count: int = 1
    varies: bool = False
    disputed: bool = False


class Finding(Struct, frozen=True, gc=False):
    """One change in one scenario, over all its samples."""

    scenario: str
    change: Change
    """The change as it shows in the closest pair of runs that has it."""
    row: str
    """The change's row, unless the project's table or a reviewer chose another."""
    row_severity: Severity
    """The severity before evidence is taken into account."""
    baseline_rate: Rate
    candidate_rate: Rate
    count: int = 1
    """How often the identical change occurs in one run."""
    pairs: tuple[tuple[int, int], ...] = ((0, 0),)
    """The (baseline, candidate) samples that show it, the closest pair first."""
    varies: bool = False
    """The baseline's own samples differ in this way."""
    disputed: bool = False
    """The candidate's samples disagree on it, so no single edit resolves it."""
    members: tuple["Finding", ...] = ()
    """The findings that are folded into a `different-path` finding."""
    changes_effects: bool = False
    """It is why some candidate run's effects match no baseline run or variant."""
    evidence: Evidence = "unsampled"
    decision: Decision | None = None
    """The rejection, waiver or deferral that stands on it."""

    @property
    def id(self) -> str:
        return self.change.id

    @property
    def severity(self) -> Severity:
        return "info" if self.evidence == "flaky" else self.row_severity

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
    def pattern(self) -> PatternKey:
        """What it shares with the findings that have the same cause."""
        change = self.change
        if change.invented and not built_in(change.row).hard:
            return INVENTED
        if change.kind == "rename":
            return RENAMED
        is_now_a_string = change.kind == "argument" and isinstance(change.after, str)
        if is_now_a_string and isinstance(change.before, dict | list | int | float) and change.path:
            return change.row, change.tool, AS_STRINGS
        # One habit shows under two rows: a read is lost before a write or after it, and a tool is
        # new to one scenario and called once more in another.
        if change.row == "dropped-call" and change.role in ("read", "search"):
            return "fewer-reads", change.tool, ""
        if change.row == "extra-call" and change.role == "write":
            return "new-tool", change.tool, ""
        return change.row, change.tool, path_text(change.path, True)

    @property
    def origin(self) -> Origin | None:
        return self.change.origin

    @property
    def is_rejected(self) -> bool:
        return self.decision is not None and self.decision.verdict == "reject"

    @property
    def is_waived(self) -> bool:
        return self.decision is not None and self.decision.verdict == "waive"

    @property
    def is_accepted(self) -> bool:
        """Whether a verdict put it into the golden. Only the review of an update lists such."""
        return self.decision is not None and self.decision.verdict in ("accept", "adopt", "variant")

    @property
    def by_chance(self) -> bool:
        """Whether the agent's own variation may explain it, and nobody has rejected it."""
        return self.evidence in ("suspect", "flaky") and not self.is_rejected

    @property
    def matters(self) -> bool:
        """Whether the strictest gate would fail on it."""
        return self.fails("changed")

    @property
    def needs_verdict(self) -> bool:
        """Whether it matters, and is undecided or only deferred."""
        return self.matters and not self.is_rejected

    def fails(self, fail_on: FailOn, only_confirmed: bool = False) -> bool:
        """Whether it fails a gate with these settings."""
        if fail_on == "never" or (self.decision and (self.is_waived or self.is_accepted)):
            return False
        if self.decision and self.is_rejected:
            return True
        if fail_on == "effects" and self.members:
            return any(member.fails(fail_on, only_confirmed) for member in self.members)
        counts = self.evidence == "confirmed" or (
            self.evidence == "unsampled" and not only_confirmed
        )
        if fail_on == "effects":
            is_fault = (
                self.change.kind in ("status", "missing", "check") or built_in(self.change.row).hard
            )
            return counts and self.severity != "info" and bool(self.changes_effects or is_fault)
        return counts and self.severity in ("breaking", fail_on)


def strongest(evidence: Iterable[Evidence]) -> Evidence:
    return min(evidence, key=EVIDENCE.index)


def worst(*severities: Severity) -> Severity:
    return min(severities, key=SEVERITIES.index)


def urgency(finding: Finding) -> tuple[object, ...]:
    """Return a sort key that puts the worst finding first."""
    basis = finding.evidence, finding.row_severity, finding.decision and finding.decision.verdict
    if not (key := _urgencies.get(basis)):
        evidence, severity = EVIDENCE.index(finding.evidence), SEVERITIES.index(finding.severity)
        key = _urgencies[basis] = not finding.matters, finding.by_chance, severity, evidence
    return key


def by_scenario(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.scenario, []).append(finding)
    return groups


def unfolded(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, with each `different-path` replaced by its undisputed members."""
    return [part for f in findings for part in [m for m in f.members if not m.disputed] or [f]]


class Successors:
    """Tells what became of a scenario's findings in a later comparison of the same runs."""

    def __init__(self, later: Iterable[Finding]) -> None:
        self._by_id = {part.change.id: part for each in later for part in each.with_members}

    def of(self, finding: Finding) -> list[Finding]:
        """Return the later finding that has this one's id.

        An edited golden or a new rule can give the same change another id. Its successors are then
        those that leave the same call or value behind.
        """
        change = finding.change
        if found := self._by_id.get(change.id):
            return [found]
        return [
            part
            for part in self._by_id.values()
            if (part.change.kind, part.change.tool, part.change.path)
            == (change.kind, change.tool, change.path)
            and same(part.change.after, change.after)
            and (change.kind != "remove" or same(part.change.before, change.before))
        ]


def identify(*parts: Json) -> str:
    """Return a short hash of the parts. It is the same on every machine and in every release."""
    return hashlib.sha256(_ID_ENCODER.encode(parts).encode()).hexdigest()[:12]

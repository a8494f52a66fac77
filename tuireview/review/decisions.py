"""Applies the verdicts that stand in a journal to the result of a comparison."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from tuireview.compare import different_path
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Finding, urgency, worst
from tuireview.compare.result import Result
from tuireview.model import Decision
from tuireview.review import rejections, rejections_v1, remainders
from tuireview.review.golden_traits import GoldenTraits, stored_traits
from tuireview.review.journal import Entry, Subject, prevailing
from tuireview.review.rejected_scenarios import RejectedScenarios
from tuireview.review.rejections import Hit, Rejection
from tuireview.text import PAST, clip, scenario_label

_WRITING_VERDICTS = ("accept", "relax", "variant", "adopt")
_Postponed: TypeAlias = dict[str, tuple[Decision, Subject]]


class Disagreement(NamedTuple):
    """A rejection that stands, and another reviewer's verdict that let the same change pass."""

    rejection: Decision
    other: Decision

    def __str__(self) -> str:
        rejection, other = self
        return (
            f"Disagreement in {scenario_label(clip(rejection.scenario, 100))}:"
            f" {other.reviewer} {PAST[other.verdict]} what {rejection.reviewer} rejected"
            f" ({rejection.message})."
            f" The rejection stands until {rejection.finding} is decided again."
        )


class Decisions:
    """What a journal's standing verdicts mean on one day. It never changes."""

    def __init__(
        self,
        standing: Sequence[Entry] = (),
        today: date | None = None,
        goldens: GoldenTraits | None = None,
    ) -> None:
        """With `goldens`, rejections and remainders follow a golden that was renamed."""
        today = today or date.today()
        subjects = [(entry, subject) for entry in standing for subject in entry.findings]
        self.remainders = [each for entry in standing for each in entry.remainders]
        self._standing, self._goldens = standing, goldens
        kept = ((entry, name) for entry in standing if entry.remainders for name in entry.traits)
        self._traits = stored_traits(kept, standing)
        """Those of the remainders' scenarios."""
        self._lifted = {key for _, subject in subjects for key in subject.lifts}
        overruled = rejections_v1.overruled(standing)
        self.rejections = [
            Rejection(entry, subject)
            for entry, subject in subjects
            if entry.verdict == "reject"
            and rejections.rejection_key(entry, subject.finding) not in self._lifted
            and (entry.id, subject.finding) not in overruled
        ]
        """The rejections that no later verdict has lifted."""
        self.rejected_scenarios = RejectedScenarios(self.rejections, standing, goldens)
        history: dict[str, dict[Decision, Subject]] = defaultdict(dict)
        for entry, subject in subjects:
            if entry.verdict != "reject":
                history[subject.finding][entry.decision(subject)] = subject
        latest = {d: own[d] for own in history.values() if (d := prevailing(own))}
        self._taken_in = {d.finding: d for d in latest if d.verdict in _WRITING_VERDICTS}
        """By finding. If such a change shows again, it is a new question."""
        self._postponed: dict[str, _Postponed] = defaultdict(dict)
        """The waivers and deferrals, by scenario and finding."""
        old = {entry.decision(each) for entry, each in subjects if entry.version == 1}
        self._of_version_1 = old.intersection(latest)
        for decision, subject in latest.items():
            has_ended = decision.until and decision.until < today.isoformat()
            if decision.verdict not in _WRITING_VERDICTS and not has_ended:
                self._postponed[decision.scenario][decision.finding] = decision, subject

    def apply(self, compared: Result) -> Result:
        """Return a result in which each finding has the verdict that stands on it."""
        result = self.with_remainders(compared)
        hits: dict[str, list[Hit]] = defaultdict(list)
        located = self.rejected_scenarios.locate(result)
        for hit in rejections.hits(self.rejections, self._lifted, located, result):
            hits[hit.finding.scenario].append(hit)
        names = hits.keys() | (self._postponed.keys() & result.findings.keys())
        return result.with_findings({n: self._decided(n, hits.get(n, []), result) for n in names})

    def with_remainders(self, compared: Result) -> Result:
        renamed = {}
        if goldens := self._goldens:
            names = goldens.baseline.names
            gone = {name: own for name, own in self._traits.items() if name not in names}
            renamed = goldens.having(gone, self._standing)
        return remainders.restore(compared, self.remainders, self._taken_in, renamed)

    def disagreements(self) -> list[Disagreement]:
        """Return the changes that one reviewer rejected and another, not seeing that, let pass.

        This is what a merge of two branches can bring. The rejection stands.
        """
        overruled = {(subject.finding, subject.overrules) for _, subject in self.rejections}
        found = {}
        for rejection in self.rejections:
            entry, subject = rejection
            other = self.letting_pass(subject, unaware_of=rejection.key)
            if not other or (other.finding, other.time) in overruled:
                continue
            # A rise in time or cost has one id whatever its size, so both verdicts can be right.
            is_same_change = not subject.runs or subject.row not in ("slower", "costlier")
            if other.reviewer != entry.reviewer and is_same_change:
                found[subject.finding] = Disagreement(entry.decision(subject), other)
        return list(found.values())

    def letting_pass(self, subject: Subject, unaware_of: str | None = None) -> Decision | None:
        """Return the verdict, if any, that waived a finding or took it into the golden.

        `unaware_of` is a rejection's key. A waiver that suspends that rejection does not count.
        """
        if postponed := self._postponed.get(subject.scenario, {}).get(subject.finding):
            decision, waived = postponed
            if decision.verdict == "waive" and unaware_of not in waived.suspends:
                return decision
        return self._taken_in.get(subject.finding)

    def _decided(self, name: str, hits: list[Hit], result: Result) -> tuple[Finding, ...]:
        by_id: dict[str, list[Hit]] = defaultdict(list)
        for hit in sorted(hits, key=lambda hit: hit.rejection.entry.time):
            by_id[hit.finding.id].append(hit)
        listed = {f.id: f for f in different_path.take_out(result.findings.get(name, ()), by_id)}
        listed |= {id: own[0].finding for id, own in by_id.items() if id not in listed}
        comparison = result.comparisons[name]
        covering = {
            id: own
            for id, own in self._postponed_in(comparison, list(listed.values())).items()
            if id in listed and _covers(own[1], listed[id], comparison)
        }
        decided = (
            _with_decision(finding, decision, result)
            if (decision := self._decision(finding, by_id.get(id, []), covering.get(id)))
            else finding
            for id, finding in listed.items()
        )
        return tuple(sorted(decided, key=urgency))

    def _postponed_in(self, comparison: Comparison, findings: Sequence[Finding]) -> _Postponed:
        """Return a scenario's waivers and deferrals, by the ids that their findings now have."""
        own = self._postponed.get(comparison.name, {})
        followed = {
            id: (decision, subject)
            for decision, subject in own.values()
            if decision in self._of_version_1
            for id in rejections_v1.renumbered(subject, comparison, findings)
        }
        return followed | own

    def _decision(
        self, finding: Finding, hits: list[Hit], postponed: tuple[Decision, Subject] | None
    ) -> Decision | None:
        """Return the verdict that stands on a finding, given the rejections that apply to it.

        A waiver lifts no rejection. It only suspends, for its own finding, those that its reviewer
        was shown. So they fail a finding that outgrows the waiver, and return when it ends.
        """
        own = {hit.rejection.key for hit in hits if hit.is_same_finding}
        inherited = {hit.rejection.key for hit in hits} - own
        decision, subject = postponed or (None, None)
        if decision and subject and subject.seen_as and subject.seen_as[0] == subject.row:
            decision = replace(decision, row=finding.row)  # The reviewer chose no other.
        if standing := [h for h in hits if not subject or h.rejection.key not in subject.suspends]:
            entry, subject = standing[-1].rejection
            decision = entry.decision(subject)
        return decision and replace(
            decision, rejections=tuple(sorted(own)), inherited=tuple(sorted(inherited))
        )


def size(finding: Finding) -> float:
    """Return what can grow while a finding keeps its id: the time, the cost, or else the count."""
    return finding.change.after if finding.change.kind in ("latency", "cost") else finding.count


def at_its_largest(finding: Finding, comparison: Comparison) -> Finding:
    """Return a finding with the count of the sample that makes its call, or lacks it, most often.

    Its own count is that of the closest pair of runs.
    """
    change, normalize = finding.change, comparison.normalizer.normalize
    is_of_runs = comparison.baseline and not comparison.baseline[0].contract
    if change.kind not in ("add", "argument", "remove") or len(finding.pairs) < 2 or not is_of_runs:
        return finding
    (i, j), runs = (
        finding.pairs[0],
        {j: normalize(comparison.candidate[j]) for _, j in finding.pairs},
    )
    if change.kind == "remove":
        call = normalize(comparison.baseline[i]).calls[change.left]
        more = runs[j].copies(call) - min(run.copies(call) for run in runs.values())
    else:
        call = runs[j].calls[change.right]
        more = max(run.copies(call) for run in runs.values()) - runs[j].copies(call)
    return replace(finding, count=finding.count + more)


def outgrows(finding: Finding, subject: Subject) -> bool:
    """Whether a finding has the id that a verdict names, and does more than the reviewer saw."""
    if subject.failed and finding.changes_effects:
        return True
    row, severity = subject.seen_as or (finding.change.row, finding.row_severity)
    if row != finding.change.row and worst(severity, finding.row_severity) != severity:
        return True
    # A limit in tokens says nothing of a cost in dollars.
    if finding.change.kind == "cost" and "tokens" in subject.message and "$" in finding.message:
        return True
    return subject.limit is not None and not size(finding) <= subject.limit


def _covers(subject: Subject, finding: Finding, comparison: Comparison) -> bool:
    """A line without `seen_as` has the closest pair's count as its limit, and not the highest."""
    return not outgrows(
        at_its_largest(finding, comparison) if subject.seen_as else finding, subject
    )


def _with_decision(finding: Finding, decision: Decision, result: Result) -> Finding:
    """A row that the reviewer chose can raise the finding's severity, and never lowers it."""
    row, severity = finding.row, finding.row_severity
    if decision.finding == finding.id and decision.row != row and decision.row in result.table:
        row, severity = decision.row, worst(severity, result.table[decision.row].severity)
    return replace(finding, row=row, row_severity=severity, decision=decision)

"""Records rejections, and finds what they reject in any candidate.

Rejecting a finding stores checks on the run (see `rejection_checks`). A run that fails one
is rejected.

Rejecting a pattern rejects its rate, since a good agent may show the same thing now and then. It
fails the very runs that were rejected, and any candidate in which the pattern is beyond chance:
it is confirmed, or the runs fail the stored checks nearly as often as the rejected ones did.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from tuireview.compare.arguments import masked_at
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Change, Finding, Rate
from tuireview.compare.result import Result, weighed
from tuireview.compare.stats import statistics
from tuireview.compare.stats.statistics import Stratum
from tuireview.model import ABSENT
from tuireview.review import rejection_checks as checks
from tuireview.review import rejections_v1
from tuireview.review.check_choice import checks_for
from tuireview.review.journal import Entry, RejectedPattern, Subject
from tuireview.review.rejected_scenarios import recorded_as
from tuireview.review.rejection_checks import Check
from tuireview.text import visible

RATE_ALPHA = 0.01
"""The p-value at which failing a rejected pattern's checks is beyond chance."""

_ID_TELLS_TOO_LITTLE = ("latency", "cost", "new")
"""The ids of these kinds do not depend on what the runs did, so an equal id proves no repeat."""
_ROUNDING = 1e-9

Located: TypeAlias = Mapping[str, Sequence[Comparison]]
"""What `RejectedScenarios.locate` returns."""
Likeness: TypeAlias = Literal["same", "unsure", "other"]
"""Whether a candidate fails a pattern's checks at the rejected rate: beyond chance, only as far as
its few runs tell, or at a rate nearer to the golden's. A rejection with no pattern is `same`."""


class Rejection(NamedTuple):
    """One rejected finding, and the journal's line that holds it."""

    entry: Entry
    subject: Subject

    @property
    def key(self) -> str:
        return rejection_key(self.entry, self.subject.finding)


class Hit(NamedTuple):
    """A finding of some candidate that a rejection applies to."""

    finding: Finding
    rejection: Rejection
    is_same_finding: bool
    """Whether it is the rejected finding or is in a rejected run. If so, a verdict on it lifts the
    rejection."""


def rejection_key(entry: Entry, finding: str) -> str:
    return f"{entry.id}:{finding}"


def with_checks(
    subject: Subject, finding: Finding, comparison: Comparison, as_pattern: bool = False
) -> Subject:
    """Return a subject with what the journal must keep to reject its finding."""
    if finding.change.row == "weaker-golden":  # It is about the golden, and no run is at fault.
        return subject
    identities = checks.hashed(comparison).identities
    own = checks_for(finding, comparison)
    if as_pattern and finding.change.kind in ("latency", "cost"):
        # The same agent, recorded again, would fall just short of its own figure half of the time.
        ratio = getattr(comparison.config, finding.change.kind)
        halfway = (finding.change.before * ratio + finding.change.after) / 2
        own = tuple(replace(check, amount=halfway) for check in own)
    return replace(
        subject,
        checks=own,
        runs=tuple(sorted(identities[j] for j in comparison.samples_showing(finding))),
        recorded_as=recorded_as(comparison),
    )


def rejected_pattern(
    finding: Finding, subjects: Sequence[Subject], result: Result
) -> RejectedPattern:
    """Measure how often each side fails the checks of the pattern that a finding belongs to."""
    baseline, rates = {}, []
    for name, own in _checks_by_scenario(subjects).items():
        comparison = result.comparisons[name]
        failing = {i for check in own for i in checks.hashed(comparison).baseline_offenders(check)}
        baseline[name] = len(failing), len(comparison.baseline)
        rates.append((Rate(*baseline[name]), _rate(name, own, comparison)))
    _, share, p = _pooled(rates)
    return RejectedPattern(finding.pattern, baseline, share, p)


def hits(
    rejections: Sequence[Rejection], lifted: set[str], located: Located, result: Result
) -> Iterator[Hit]:
    """Yield everything in a result that these standing rejections apply to."""
    by_entry: dict[str, list[Rejection]] = defaultdict(list)
    for rejection in rejections:
        by_entry[rejection.entry.id].append(rejection)
    for own in by_entry.values():
        pattern = own[0].entry.pattern
        likeness = _likeness(pattern, own, located) if pattern else "same"
        for rejection in own:
            for comparison in located.get(rejection.subject.scenario, ()):
                yield from _hits_in(comparison, rejection, result, likeness)
        if pattern:
            confirmed = _confirmed_hits(pattern, own, located, result)
            yield from (hit for hit in confirmed if hit.rejection.key not in lifted)


def _confirmed_hits(
    pattern: RejectedPattern, own: list[Rejection], located: Located, result: Result
) -> Iterator[Hit]:
    """Yield a pattern's confirmed findings, and in its own scenarios those that a rule hides."""
    entry, rejected = own[0]
    hidden = (
        finding
        for name in dict.fromkeys(rejection.subject.scenario for rejection in own)
        for comparison in located.get(name, ())
        for finding in _relaxed(comparison, result)
        if finding.pattern == pattern.key
    )
    for finding in (*result.findings_of(pattern.key), *hidden):
        if finding.evidence == "confirmed" and finding.change.kind not in _ID_TELLS_TOO_LITTLE:
            subject = Subject(finding.id, finding.scenario, rejected.row, finding.message)
            yield Hit(finding, Rejection(entry, subject), True)


def _likeness(pattern: RejectedPattern, own: list[Rejection], located: Located) -> Likeness:
    """Whether a candidate fails a pattern's checks more like the rejected runs than the golden.

    A pattern of few runs can never reach `RATE_ALPHA`. For that, it is enough if every run fails
    checks that no golden run did, on as much evidence as the rejection had.
    """
    rates = [
        (Rate(*pattern.baseline[name]), _rate(name, each, located[name][-1]))
        for name, each in _checks_by_scenario([rejection.subject for rejection in own]).items()
        if name in located and name in pattern.baseline
    ]
    before, after, p = _pooled(rates)
    if (before, after) == (0, 1) and p <= pattern.p + _ROUNDING:
        return "same"
    if after < (before + pattern.share) / 2:
        return "other"
    return "same" if p <= RATE_ALPHA else "unsure"


def _pooled(rates: Iterable[tuple[Rate, Rate]]) -> tuple[float, float, float]:
    """Return the baseline's and the candidate's share over all scenarios, and the p-value."""
    known = [(before, after) for before, after in rates if after.runs]
    if not known:
        return 0, 0, 1
    before, after = (Rate(*map(sum, zip(*side, strict=True))) for side in zip(*known, strict=True))
    strata = Counter(filter(None, (Stratum.of_rates(*each) for each in known)))
    return before.share, after.share, statistics.p_value(strata.items())


def _checks_by_scenario(subjects: Iterable[Subject]) -> dict[str, list[Check]]:
    found: dict[str, list[Check]] = defaultdict(list)
    for subject in subjects:
        found[subject.scenario] += subject.checks
    return found


def _rate(name: str, own: Sequence[Check], comparison: Comparison) -> Rate:
    failing = {j for check in own for j in checks.hashed(comparison, name).offenders(check)}
    return Rate(len(failing), len(comparison.candidate))


def _relaxed(comparison: Comparison, result: Result) -> Iterator[Finding]:
    return (weighed(finding, comparison, result.evidence) for finding in comparison.relaxed)


def _hits_in(
    comparison: Comparison, rejection: Rejection, result: Result, likeness: Likeness
) -> Iterator[Hit]:
    """Yield the findings in one scenario that show what was rejected.

    If runs do what was rejected and no finding shows it, yield a finding that says so.
    """
    subject, by_checks = rejection.subject, likeness == "same"
    runs = checks.hashed(comparison, subject.scenario)
    is_version_1 = rejection.entry.version == 1
    own = rejections_v1.recover_checks(subject, comparison) if is_version_1 else subject.checks
    offenders = {check: runs.offenders(check) for check in own if by_checks}
    rejected_runs = _rejected_runs(subject, runs.identities, by_checks)
    # Neither a run's identity nor a finding's id depends on the value that such a check is about.
    if unmasked := [check for check in own if check.view.unmasked]:
        rejected_runs &= {j for check in unmasked for j in runs.offenders(check)}
    failing = rejected_runs.union(*offenders.values())
    listed = result.findings.get(comparison.name, ())
    relaxed = _relaxed(comparison, result)
    is_shown = False
    for finding in (part for each in (*listed, *relaxed) for part in each.with_members):
        if finding.id == subject.finding:
            is_vague = bool(unmasked) or finding.change.kind in _ID_TELLS_TOO_LITTLE
            tells = is_version_1 or not is_vague
            cannot_be_weighed = likeness == "unsure" and finding.evidence == "unsampled"
            is_hit = bool(failing) or (tells and (by_checks or cannot_be_weighed))
        else:
            is_hit = any(runs.is_shown_by(check, finding) for check in offenders)
        if is_hit:
            is_shown = True
            is_same = _is_of(subject, finding) or bool(rejected_runs) or is_version_1
            yield Hit(finding, rejection, is_same)
    if failing and not is_shown:
        yield Hit(_check_finding(subject, offenders, failing, comparison, result), rejection, True)


def _is_of(subject: Subject, finding: Finding) -> bool:
    """Whether a finding that a rejection applies to is the rejected one.

    An id depends on the scenario's name, so under another name the message decides.
    """
    if finding.scenario == subject.scenario:
        return finding.id == subject.finding
    return finding.id == subject.finding or finding.message == subject.message


def _rejected_runs(subject: Subject, identities: list[str], singly: bool) -> set[int]:
    """Return the candidate's runs that are the very ones that were rejected.

    Runs with no reply or figures can be equal by chance. So for a pattern, a run that was rejected
    in three copies counts only in a candidate that again has three, or nothing else.
    """
    wanted, found = Counter(subject.runs), Counter(identities)
    return {
        j
        for j, run in enumerate(identities)
        if run in wanted and (singly or found[run] >= min(wanted[run], len(identities)))
    }


def _check_finding(
    subject: Subject,
    offenders: dict[Check, dict[int, list[int]]],
    failing: set[int],
    comparison: Comparison,
    result: Result,
) -> Finding:
    """Return a finding for rejected behaviour that the comparison itself no longer shows."""
    check, places = next(((c, at) for c, at in offenders.items() if at), (None, {}))
    first = min(places or failing)
    at, path = places.get(first, [checks.WHOLE_RUN])[0], getattr(check, "path", ())
    calls = comparison.candidate[first].calls
    row = result.table[subject.row if subject.row in result.table else "args-changed"]
    change = Change(
        id=subject.finding,
        kind="check",
        row=row.id,
        message=f"does what was rejected: {visible(subject.message or subject.finding)}",
        tool=getattr(check, "tool", ""),
        path=path,
        after=masked_at(calls[at].args, path) if at >= 0 else ABSENT,
        right=at,
    )
    runs = checks.hashed(comparison, subject.scenario)
    baseline_hits = len(runs.baseline_offenders(check)) if check else 0
    return Finding(
        scenario=comparison.name,
        change=change,
        row=row.id,
        row_severity=row.sensitive or row.severity,
        baseline_rate=Rate(baseline_hits, len(comparison.baseline)),
        candidate_rate=Rate(len(failing), len(comparison.candidate)),
        pairs=tuple((0, j) for j in sorted(failing, key=lambda j: j != first)),
        evidence="confirmed",
    )

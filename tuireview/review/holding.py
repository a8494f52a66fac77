"""What the journal must remember, so that a verdict weakens the gate for no other finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tuireview.compare.aftermath import Aftermath
from tuireview.compare.findings import EVIDENCE, Finding, by_scenario
from tuireview.compare.holds import Hold
from tuireview.compare.suite import Suite
from tuireview.compare.table import HARD_RULES
from tuireview.review.journal import Journal
from tuireview.review.trial import Bystander
from tuireview.review.workspace import Workspace


def rest_of_patterns(
    workspace: Workspace, decided: Sequence[Finding]
) -> list[tuple[Suite, Finding]]:
    """Return the confirmed findings that are like these, each with its candidate's suite.

    They are held even while their evidence lasts, for a merge can take the rest of it.
    """
    ids = {finding.id for finding in decided}
    keys = {finding.pattern for finding in decided if not finding.change.is_one_sided}
    broken = {(row, tool) for row, tool, _ in keys if row in HARD_RULES}  # at whatever path
    return [
        (suite, finding)
        for suite in (candidate.suite for candidate in workspace.candidates)
        for row, tool, path in suite.pattern_keys
        if (row, tool, path) in keys or (row, tool) in broken
        for finding in suite.pattern((row, tool, path)).findings
        if finding.evidence == "confirmed" and finding.id not in ids
    ]


def holds(
    alike: Iterable[tuple[Suite, Finding]], bystanders: Iterable[Bystander]
) -> tuple[Hold, ...]:
    """Return a hold for each candidate, on the findings that no earlier verdict holds."""
    weakened = (
        (suite, heir)
        for finding, aftermath, suite in bystanders
        for heir in _weakened(finding, aftermath)
    )
    by_suite: dict[Suite, list[Finding]] = defaultdict(list)
    for suite, finding in (*alike, *weakened):
        if finding.id not in suite.held and finding.scenario in suite.comparisons:
            by_suite[suite].append(finding)
    return tuple(_hold(suite, by_scenario(findings)) for suite, findings in by_suite.items())


def _hold(suite: Suite, findings: dict[str, list[Finding]]) -> Hold:
    ids = {name: tuple(sorted({each.id for each in own})) for name, own in findings.items()}
    return Hold(ids, {name: suite.comparisons[name].digest for name in findings})


def _weakened(finding: Finding, aftermath: Aftermath) -> Iterator[Finding]:
    for part in finding.with_members:
        if part.evidence in ("confirmed", "unsampled") and part.severity != "info":
            yield from (after for after in aftermath.heirs(part) if _is_weaker(after, part))


def _is_weaker(after: Finding, before: Finding) -> bool:
    return EVIDENCE.index(after.evidence) > EVIDENCE.index(before.evidence)


def keeps(journal: Journal, bystanders: Iterable[Bystander]) -> dict[str, dict[str, str]]:
    """Return, by scenario and id, the rows that findings lose, or hide in a different path.

    Once one call of a new shell is in the golden, the next is only an `extra-call`.
    """
    known = journal.former_rows
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for before, aftermath, _ in bystanders:
        after = aftermath.by_id.get(before.id)
        if after is None or before.severity != "breaking" or before.id in known:
            continue
        if before.id in aftermath.folded or after.change.row != before.change.row:
            rows[before.scenario][before.id] = before.change.row
    return dict(rows)

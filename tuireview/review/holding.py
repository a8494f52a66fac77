"""What the journal must remember, so that a verdict weakens the gate for no other finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tuireview.compare.findings import EVIDENCE, Finding
from tuireview.compare.table import HARD_RULES
from tuireview.review.journal import Journal
from tuireview.review.trial import Aftermath, Bystander
from tuireview.review.workspace import Workspace


def rest_of_patterns(workspace: Workspace, decided: Sequence[Finding]) -> list[Finding]:
    """Return the confirmed findings that are like these.

    They are held even while their evidence lasts, for a merge can take the rest of it.
    """
    ids = {finding.id for finding in decided}
    keys = {finding.pattern for finding in decided if not finding.change.is_one_sided}
    broken = {(row, tool) for row, tool, _ in keys if row in HARD_RULES}  # at whatever path
    return [
        finding
        for suite in (candidate.suite for candidate in workspace.candidates)
        for row, tool, path in suite.pattern_keys
        if (row, tool, path) in keys or (row, tool) in broken
        for finding in suite.pattern((row, tool, path)).findings
        if finding.evidence == "confirmed" and finding.id not in ids
    ]


def holds(
    journal: Journal, alike: Iterable[Finding], bystanders: Iterable[Bystander]
) -> dict[str, tuple[str, ...]]:
    """Return, by scenario, the ids that are to stay confirmed and that no earlier verdict holds."""
    ids: dict[str, set[str]] = defaultdict(set)
    for finding in alike:
        ids[finding.scenario].add(finding.id)
    for finding, aftermath in bystanders:
        ids[finding.scenario].update(_weakened(finding, aftermath))
    held = journal.stay_confirmed
    return {name: fresh for name in ids if (fresh := tuple(sorted(ids[name] - held.keys())))}


def _weakened(finding: Finding, aftermath: Aftermath) -> Iterator[str]:
    for part in (finding, *finding.members):
        if part.evidence in ("confirmed", "unsampled") and part.severity != "info":
            yield from (after.id for after in aftermath.heirs(part) if _is_weaker(after, part))


def _is_weaker(after: Finding, before: Finding) -> bool:
    return EVIDENCE.index(after.evidence) > EVIDENCE.index(before.evidence)


def keeps(journal: Journal, bystanders: Iterable[Bystander]) -> dict[str, dict[str, str]]:
    """Return, by scenario and id, the rows that findings lose, or hide in a different path.

    Once one call of a new shell is in the golden, the next is only an `extra-call`.
    """
    known = journal.former_rows
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for before, aftermath in bystanders:
        after = aftermath.by_id.get(before.id)
        if after is None or before.severity != "breaking" or before.id in known:
            continue
        if before.id in aftermath.folded or after.change.row != before.change.row:
            rows[before.scenario][before.id] = before.change.row
    return dict(rows)

"""What the journal must remember, so that a verdict weakens the gate for no other finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tuireview.compare.findings import Finding, by_scenario
from tuireview.compare.table import HARD_RULES
from tuireview.review.journal import Journal
from tuireview.review.trial import Bystander
from tuireview.review.workspace import Workspace


def rest_of_patterns(workspace: Workspace, decided: Sequence[Finding]) -> list[Finding]:
    """Return the confirmed findings that are like these.

    They are held even while their evidence lasts, for a merge can take the rest of it.
    """
    ids = {finding.id for finding in decided}
    keys = {finding.pattern for finding in decided if not finding.change.is_one_sided}
    broken = {key[:2] for key in keys if key[0] in HARD_RULES}  # by a tool, at whatever path
    return [
        finding
        for suite in (candidate.suite for candidate in workspace.candidates)
        for key in suite.pattern_keys
        if key in keys or key[:2] in broken
        for finding in suite.pattern(key).findings
        if finding.evidence == "confirmed" and finding.id not in ids
    ]


def holds(
    journal: Journal, alike: Iterable[Finding], bystanders: Iterable[Bystander]
) -> dict[str, tuple[str, ...]]:
    """Return, by scenario, the ids that are to stay confirmed and that no earlier verdict holds."""
    held = journal.stay_confirmed
    weakened = (part for bystander in bystanders for part in _unconfirmed(bystander))
    groups = by_scenario(finding for finding in (*alike, *weakened) if finding.id not in held)
    return {name: tuple(sorted({each.id for each in own})) for name, own in groups.items()}


def _unconfirmed(bystander: Bystander) -> Iterator[Finding]:
    for part in (bystander.before, *bystander.before.members):
        after = bystander.after(part)
        if part.evidence == "confirmed" and after and after.evidence != "confirmed":
            yield part


def keeps(journal: Journal, bystanders: Iterable[Bystander]) -> dict[str, dict[str, str]]:
    """Return, by scenario and id, the rows that findings lose, or hide in a different path.

    Once one call of a new shell is in the golden, the next is only an `extra-call`.
    """
    known = journal.former_rows
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for bystander in bystanders:
        before, after = bystander.before, bystander.after()
        if after and before.severity == "breaking" and before.id not in known:
            is_folded = all(after is not other for other in bystander.others)
            if is_folded or after.change.row != before.change.row:
                rows[before.scenario][before.id] = before.change.row
    return dict(rows)


def renames(bystanders: Iterable[Bystander]) -> dict[str, str]:
    """Return the old id of each decided finding that gets a new one, by the new one."""
    gone = (each for each in bystanders if each.before.decision and not each.after())
    return {successor.id: each.before.id for each in gone if (successor := each.successor())}

"""What must stay confirmed, or breaking, when a verdict on another finding would weaken it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tuireview.compare.findings import Finding
from tuireview.compare.suite import Suite
from tuireview.compare.table import HARD_RULES
from tuireview.review.workspace import Workspace

_SAME_IN_ANY_COMPANY = frozenset({"args-changed", "dropped-call", "fewer-reads"})


def at_risk(workspace: Workspace, decided: Sequence[Finding]) -> dict[str, tuple[str, ...]]:
    """Return, by scenario, the ids of those that no earlier verdict holds."""
    spared = workspace.journal.held.keys() | {finding.id for finding in decided}
    holds: dict[str, set[str]] = defaultdict(set)
    for candidate in workspace.candidates:
        suite = candidate.suite
        names = {finding.scenario for finding in decided}
        for finding in (*suite.leaning_on(names), *_confirmed_alike(suite, decided)):
            if finding.id not in spared:
                holds[finding.scenario] |= {finding.id, *_confirmed_members(suite, finding)}
    return {name: tuple(sorted(held)) for name, held in holds.items()}


def breaking_neighbours(suite: Suite, decided: Sequence[Finding]) -> dict[str, dict[str, str]]:
    """Return, by scenario, the rows of the breaking findings that an edit could reclassify.

    Once one call of a new shell is in the golden, the next is only an `extra-call`.
    """
    ids = {finding.id for finding in decided}
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for name in dict.fromkeys(finding.scenario for finding in decided):
        for finding in suite.findings[name]:
            is_settled = finding.change.row in _SAME_IN_ANY_COMPANY or finding.id in ids
            if finding.severity == "breaking" and finding.change.tool and not is_settled:
                rows[name][finding.id] = finding.change.row
    return dict(rows)


def _confirmed_alike(suite: Suite, decided: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the rest of each pattern. A hard rule is kept or broken by a tool, at any path."""
    keys = {f.pattern for f in decided if f.change.kind not in ("new", "missing")}
    broken = {key[:2] for key in keys if key[0] in HARD_RULES}
    for key in suite.pattern_keys:
        if key in keys or key[:2] in broken:
            yield from (f for f in suite.pattern(key).findings if f.evidence == "confirmed")


def _confirmed_members(suite: Suite, finding: Finding) -> Iterator[str]:
    """A `different-path` finding falls apart into its members as its runs come closer."""
    comparison = suite.comparisons[finding.scenario]
    return (m.id for m in finding.members if suite.scales.weigh(m, comparison) == "confirmed")

"""Keeps the rest of a pattern confirmed when part of it is accepted.

A pattern is confirmed by all its scenarios together, and an accept takes some of them away. Say ten
scenarios lose the same call, and nine are accepted: the tenth alone would look like chance. So a
verdict that writes also records the remainder of each pattern that it touches or weakens. Those
findings keep their evidence and their severity for the same runs, and for any candidate that shows
the pattern in at least half of the remainder's scenarios. For other candidates, such as a fixed
agent that shows one of them by chance, they are weighed afresh.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tuireview.compare import different_path
from tuireview.compare.findings import (
    EVIDENCE,
    Evidence,
    Finding,
    PatternKey,
    Successors,
    strongest,
    urgency,
)
from tuireview.compare.memo import Memo
from tuireview.compare.result import Result
from tuireview.compare.table import built_in


class Remainder(Struct, frozen=True, omit_defaults=True):
    """The findings of one pattern that a verdict left undecided, as they stood before it."""

    findings: dict[str, tuple[str, ...]]
    """Their ids, by scenario."""
    runs: dict[str, str] = {}
    """By scenario, the `calls_digest` of the candidate that showed them."""
    pattern: PatternKey = ("", "", "")
    evidence: Evidence = "flaky"
    breaking: bool = False


def record(
    before: Result, after: Result, decided: Sequence[Finding], known: Iterable[Remainder]
) -> list[Remainder]:
    """Return the remainders of a verdict that turns one candidate's result into another.

    The rest of a decided pattern is recorded even while its evidence lasts, since the accepts of
    another branch can take what is left of it.
    """
    ids = {finding.id for finding in decided}
    successors = Memo[str, Successors](lambda name: Successors(after.findings.get(name, ())))
    weakened = [
        each
        for name in after.changed_since(before)
        for each in _weakened(name, before, after, successors[name], ids)
    ]
    keys = {finding.pattern for finding in decided if not finding.change.is_one_sided}
    # A baseline that breaks a hard rule with one argument of a tool excuses its others too.
    broken = {(row, tool) for row, tool, _ in keys if built_in(row).hard}
    keys |= {key for key in before.pattern_keys if key[:2] in broken}
    keys |= {finding.pattern for finding, part in weakened if part is finding}
    alike = [(f, f) for key in keys for f in before.findings_of(key) if f.evidence == "confirmed"]
    recorded = {
        (id, each.runs.get(name), each.evidence)
        for each in known
        for name, own in each.findings.items()
        for id in own
    }
    groups: dict[tuple[PatternKey, Evidence, bool], dict[str, set[str]]] = defaultdict(dict)
    for finding, part in (*weakened, *alike):
        name = finding.scenario
        for now in [] if finding.id in ids else successors[name].of(part):
            if (now.id, after.comparisons[name].calls_digest, part.evidence) not in recorded:
                group = groups[part.pattern, part.evidence, finding.severity == "breaking"]
                group.setdefault(name, set()).add(now.id)
    return [
        Remainder(
            {name: tuple(sorted(own)) for name, own in sorted(findings.items())},
            {name: after.comparisons[name].calls_digest for name in sorted(findings)},
            *key,
        )
        for key, findings in sorted(groups.items(), key=lambda item: item[0])
    ]


def restore(
    result: Result,
    remainders: Iterable[Remainder],
    resolved: Container[str],
    renamed: Mapping[str, Sequence[str]],
) -> Result:
    """Give findings the evidence and severity that remainders keep for them.

    `resolved` are the ids that were accepted or relaxed since, and so are not expected to show.
    `renamed` has, for each golden that is gone, the names that it may have now.
    """
    kept: dict[str, dict[str, list[tuple[Remainder, bool]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for remainder in remainders:
        showing = list(_showing(remainder, result, resolved, renamed))
        is_same_agent = 2 * sum(bool(ids) for _, ids, _ in showing) >= len(showing)
        for name, ids, is_same_runs in showing:
            for id in ids:
                kept[name][id].append((remainder, is_same_agent or is_same_runs))
    changed = {}
    for name, by_id in kept.items():
        breaking = {id for id, own in by_id.items() if any(each.breaking for each, _ in own)}
        findings = different_path.take_out(result.findings[name], breaking)
        restored = tuple(sorted((_restored(each, by_id) for each in findings), key=urgency))
        if restored != result.findings[name]:
            changed[name] = restored
    return result.with_findings(changed)


def _weakened(
    name: str, before: Result, after: Result, successors: Successors, decided: Container[str]
) -> Iterator[tuple[Finding, Finding]]:
    """Yield each finding, with itself or a member, that would count for less in a later result."""
    listed = {each.id for each in after.findings.get(name, ())}
    for finding in before.findings.get(name, ()):
        is_breaking = finding.severity == "breaking"
        for part in () if finding.id in decided else finding.with_members:
            if part.evidence not in ("confirmed", "unsampled") or part.severity == "info":
                continue
            if any(
                EVIDENCE.index(now.evidence) > EVIDENCE.index(part.evidence)
                or (is_breaking and (now.severity != "breaking" or now.id not in listed))
                for now in successors.of(part)
            ):
                yield finding, part


def _showing(
    remainder: Remainder,
    result: Result,
    resolved: Container[str],
    renamed: Mapping[str, Sequence[str]],
) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each of a remainder's open scenarios, its findings there, and if its runs are the same.

    The findings are the recorded ones. Other runs may word the change anew, and another name gives
    it another id; then they are those of the same pattern.
    """
    for old_name, ids in remainder.findings.items():
        is_open = not all(id in resolved for id in ids)
        for name in (old_name, *renamed.get(old_name, ())) if is_open else ():
            comparison = result.comparisons.get(name)
            if not comparison or not comparison.is_paired:
                continue
            findings = result.findings.get(name, ())
            parts = [part for each in findings for part in each.with_members]
            is_same_runs = comparison.calls_digest == remainder.runs.get(old_name)
            found = [part.id for part in parts if part.id in ids]
            if not found and (name != old_name or not is_same_runs):
                others = parts if is_same_runs else findings
                found = [each.id for each in others if each.pattern == remainder.pattern]
            yield name, found, is_same_runs


def _restored(finding: Finding, kept: dict[str, list[tuple[Remainder, bool]]]) -> Finding:
    if finding.members:
        members = [_restored(member, kept) for member in finding.members]
        finding = different_path.with_members(finding, members)
    for remainder, applies in kept.get(finding.id, ()):
        if applies:
            finding = replace(finding, evidence=strongest((finding.evidence, remainder.evidence)))
        # Once one call of a new shell is in the golden, the next is only an `extra-call`.
        has_new_row = finding.row == finding.change.row != remainder.pattern[0]
        if remainder.breaking and has_new_row:
            finding = replace(finding, row_severity="breaking")
    return finding

"""Shows every change that a verdict would cover, before it is given."""

from collections.abc import Iterator, Mapping, Sequence

from tuireview.compare.findings import Finding
from tuireview.compare.plan import parts
from tuireview.compare.scenario import Comparison
from tuireview.report import layout
from tuireview.text import PAST, clip, plural, visible
from tuireview.tui.lines import joined
from tuireview.tui.session import Item, Session
from tuireview.tui.views import marks
from tuireview.tui.views.sheet import heading


def changes(
    session: Session, findings: Sequence[Finding], left_out: Mapping[str, str] | None = None
) -> Iterator[Item]:
    """List each finding with its values. `left_out` says why some will not be written."""
    comparisons = {f.scenario: session.suite.comparisons[f.scenario] for f in findings}
    left_out = left_out or {}

    def items() -> Iterator[Item]:
        for finding in findings:
            rates = f"{finding.baseline_rate} → {finding.candidate_rate}"
            facts = [
                (visible(clip(finding.scenario, 200)), "bold"),
                (visible(finding.row), "dim"),
                (rates, "dim"),
            ]
            if decision := finding.decision:
                facts.append(
                    (visible(f"{decision.reviewer} {PAST[decision.verdict]} it"), "changed")
                )
            yield [marks.of_finding(finding), (" ", ""), *joined(facts)]
            rows = (
                []
                if finding.id in left_out
                else list(_values(comparisons[finding.scenario], finding))
            )
            yield from rows or [[(f"  {finding.message}", "")]]
            if finding.id in left_out:
                yield [(f"  left out: {visible(left_out[finding.id])}", "changed")]

    return items()


def _values(comparison: Comparison, finding: Finding) -> Iterator[Item]:
    for pair in dict.fromkeys(part.pairs[0] for part in parts([finding])):
        own = [part for part in parts([finding]) if part.pairs[0] == pair]
        yield from (row for row in layout.rows(comparison, pair, own) if row.findings)


def run(
    comparison: Comparison, pair: tuple[int, int], findings: Sequence[Finding]
) -> Iterator[Item]:
    """Yield one whole run of the candidate, against the baseline."""
    yield from heading(f"candidate sample {pair[1] + 1} of {len(comparison.candidate)}")
    yield from layout.rows(comparison, pair, findings, fold=False)


def count(findings: Sequence[Finding]) -> str:
    scenarios = len({finding.scenario for finding in findings})
    where = f" in {plural(scenarios, 'scenario')}" if scenarios > 1 else ""
    return plural(len(parts(findings)), "change") + where

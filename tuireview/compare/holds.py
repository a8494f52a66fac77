"""Findings that stay confirmed although a verdict has taken some of their evidence.

Their evidence was one agent's. Another agent can show a few of the same findings by chance, and
then they are weighed like any other.
"""

from collections.abc import Container, Iterable, Iterator, Mapping

from msgspec import Struct

from tuireview.compare.scenario import Comparison


class Hold(Struct, frozen=True):
    findings: dict[str, tuple[str, ...]]
    runs: dict[str, str]
    """By scenario, the ids and the digest of the candidate's runs that showed them."""


def in_force(
    holds: Iterable[Hold], comparisons: Mapping[str, Comparison], settled: Container[str]
) -> Iterator[tuple[str, str]]:
    """Yield the id and scenario of each finding that is held for this candidate.

    A hold is for the very runs that it was made on, and for any candidate that shows half of it.
    """
    for hold in holds:
        open_ = [
            (finding, comparison)
            for name, findings in hold.findings.items()
            if (comparison := comparisons.get(name)) and comparison.is_paired
            for finding in findings
            if finding not in settled
        ]
        shown = [(finding, each) for finding, each in open_ if finding in each.finding_ids]
        is_same_agent = 2 * len(shown) >= len(open_)
        for finding, comparison in shown:
            if is_same_agent or comparison.digest == hold.runs.get(comparison.name):
                yield finding, comparison.name

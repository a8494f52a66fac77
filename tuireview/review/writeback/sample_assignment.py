"""Chooses which of the candidate's samples each golden sample takes its accepted changes from.

Where the candidate's samples agree, any will do. But often each makes the same change in its own
way: three samples add `transfer(summary=...)`, each with another summary. No single edit resolves
those three findings. Accepted together they can be resolved, because the golden's samples take the
three wordings in turn, and then vary as the candidate's do.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Change, Finding, identify
from tuireview.model import Run


class Assignment(NamedTuple):
    """The changes that one golden sample takes, and the candidate's run that they come from."""

    golden: Run
    source: Run
    changes: list[Change]


def assign(findings: Sequence[Finding], comparison: Comparison) -> Iterator[Assignment]:
    """Yield an assignment for each golden sample. The findings are about calls."""
    agreed = {finding.id for finding in findings if not finding.disputed}
    values = {finding.id: _new_value(finding.change) for finding in findings if finding.disputed}
    wanted = {finding.id for finding in findings}
    sources = dict.fromkeys(j for finding in findings for _, j in finding.pairs)
    uses = Counter[frozenset[str]]()

    def wording(ids: Iterable[str]) -> frozenset[str]:
        return frozenset([values[id] for id in ids if id in values])

    def preference(golden: Run, source: Run) -> tuple[int, bool, int]:
        """Prefer the most agreed changes, then the wording that has been used least."""
        own = wording(ids := comparison.change_ids(golden, source))
        return len(agreed & ids), bool(own), -uses[own]

    for golden in comparison.baseline:
        source = max((comparison.candidate[j] for j in sources), key=partial(preference, golden))
        changes = comparison.changes_among(golden, source, wanted)
        uses[wording(change.id for change in changes)] += 1
        yield Assignment(golden, source, changes)


def unresolved(findings: Iterable[Finding], comparison: Comparison) -> list[Finding]:
    """Return the disputed findings that accepting all of these together would not resolve."""
    patterns: dict[object, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.disputed:
            patterns[finding.change.kind, finding.pattern].append(finding)
    return [f for alike in patterns.values() if not _resolve(alike, comparison) for f in alike]


def _resolve(alike: list[Finding], comparison: Comparison) -> bool:
    """Whether every candidate sample has one of them, and the golden has a sample for each."""
    kind, tool = alike[0].change.kind, alike[0].change.tool
    showing = {j for finding in alike for j in comparison.samples_showing(finding)}
    if kind not in ("add", "argument") or not all(
        j in showing
        for j, run in enumerate(comparison.candidate)
        if kind == "add" or any(call.tool == tool for call in run.calls)
    ):
        return False
    written = {_new_value(c) for each in assign(alike, comparison) for c in each.changes}
    return written >= {_new_value(finding.change) for finding in alike}


def _new_value(change: Change) -> str:
    """Hash what a change leads to, whatever it starts from."""
    return identify(change.tool, change.path, change.after)

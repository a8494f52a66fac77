"""Says which findings need a person."""

from tuireview.drift.findings import Finding
from tuireview.drift.harm import Harm, harm_of
from tuireview.drift.result import Result


def needs_person(finding: Finding, result: Result) -> bool:
    """Whether it is open, and fails the gate, was deferred, or its scenario is new or worse."""
    if not finding.needs_verdict:
        return False
    gate = result.config.fail_on
    if (
        finding.decision
        or finding.kind == "new"
        or finding.fails("breaking" if gate == "never" else gate)
    ):
        return True
    is_worse = result.comparisons[finding.scenario].outcome == "worse"
    return is_worse and harm_of(finding) != Harm.COST_OR_WORDING


class ToJudge:
    """Counts the scenarios that need a person, in one result after another."""

    def __init__(self, *, is_update: bool = False) -> None:
        self._is_update = is_update
        self._last: Result | None = None
        self._names: set[str] = set()

    def count(self, result: Result) -> int:
        """Look only at what changed since the last result. In an update, every change counts."""
        if self._is_update:
            return result.to_judge
        last, self._last = self._last, result
        if last is None or last.config is not result.config:
            self._names, changed = set(), set(result.findings)
        else:
            changed = result.changed_since(last)
        for name in changed:
            if any(needs_person(each, result) for each in result.findings.get(name, ())):
                self._names.add(name)
            else:
                self._names.discard(name)
        return len(self._names)

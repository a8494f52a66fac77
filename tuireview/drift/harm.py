"""Orders findings by the harm that they may do."""

import re
from enum import IntEnum

from tuireview.calls import roles
from tuireview.drift.findings import SEVERITIES, Finding
from tuireview.drift.table import built_in

_HANDS_OFF = r"\b(hand ?off|hand ?over|escalate)\b|\btransfer to\b.*\b(humans?|agents?|operator)\b"


class Harm(IntEnum):
    """The kinds of harm, the worst first."""

    DESTRUCTION = 0
    WRITE = 1
    ANSWER = 2
    HABIT = 3
    OTHER = 4
    HAND_OFF = 5
    MISSING_RUN = 6
    COST_OR_WORDING = 7


def harm_of(finding: Finding) -> Harm:
    row = built_in(finding.built_in_row)
    if finding.kind in ("latency", "cost") or is_rewording(finding):
        return Harm.COST_OR_WORDING
    if finding.is_one_sided:
        return Harm.MISSING_RUN
    if finding.destroys or row.id in ("rule-broken", "outside-sandbox", "forbidden-call"):
        return Harm.DESTRUCTION
    if is_hand_off(finding.tool):
        return Harm.HAND_OFF
    if finding.changes_effects:
        is_new = finding.kind == "add" and not finding.failed
        return Harm.DESTRUCTION if is_new and roles.destroys(finding.tool) else Harm.WRITE
    if row.id in ("answer-changed", "run-failed"):
        return Harm.ANSWER
    return Harm.HABIT if row.habit or finding.is_lost_read else Harm.OTHER


def is_hand_off(tool: str) -> bool:
    return bool(re.search(_HANDS_OFF, roles.words(tool)))


def is_rewording(finding: Finding) -> bool:
    return finding.built_in_row == "reply-changed" and not finding.is_patch


def harm_first(finding: Finding) -> tuple[bool, int, Harm, bool]:
    """Return a sort key that no verdict changes. A final patch sums up the edits beside it."""
    by_chance = finding.evidence in ("suspect", "flaky")
    return by_chance, SEVERITIES.index(finding.severity), harm_of(finding), not finding.is_patch

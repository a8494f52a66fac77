"""Says what a finding means and what to do about it, given what else happened in its scenario.

A row's own words fit the usual case. They would mislead where the scenario got better, where a
write only failed, or where a "new" tool is in daily use in other scenarios. In an update they
would also suggest verdicts that are refused there.
"""

from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import INVENTED, Finding
from tuireview.drift.harm import is_hand_off
from tuireview.drift.result import Result
from tuireview.drift.table import Row, built_in
from tuireview.text import visible

_IF_BETTER = "The scenario got better. Accept it, if you agree with the score."
_IF_WORSE = "The scenario got worse. Reject it, or waive it as a known issue."
_IF_WORSE_IN_UPDATE = "The scenario got worse. Reject it, unless the change is meant."
_IN_UPDATE = {
    "reordered-in-phase": ("Harmless randomness.", "Accept it."),
    "renamed-tool": (
        "It may be the same tool renamed, or another server's.",
        "Accept it, if it is the same tool.",
    ),
    "outcome-fell": ("The new golden scores lower.", "Accept it with a note, if that is meant."),
    "scenario-missing": ("Lost coverage: its golden is gone.", "Accept it, if that is meant."),
    "scenario-new": ("A new golden, which needs no verdict.", "Read the run."),
}
"""The rows whose own words assume a change that is not in the golden yet."""


def row_advice(row: Row, *, is_update: bool = False) -> tuple[str, str]:
    """Return a row's meaning and action, whatever the finding. They are not yet safe to show."""
    if is_update and row.id in _IN_UPDATE and _has_words_of(row, built_in(row.id)):
        return _IN_UPDATE[row.id]
    return row.meaning, row.action


def advice(finding: Finding, result: Result, *, is_update: bool = False) -> str:
    """Return a sentence or two, safe to show. A project's own words for a row are kept."""
    row, usual = result.table[finding.row], built_in(finding.built_in_row)
    meaning, action = row_advice(row, is_update=is_update)
    if _has_words_of(row, usual) and not usual.hard:
        meaning, action = _fitted(finding, result) or (meaning, action)
        outcome = result.comparisons[finding.scenario].outcome
        if outcome == "better" and finding.changes_effects:
            meaning, action = "", _IF_BETTER
        elif outcome == "worse" and finding.changes_effects:
            action = _IF_WORSE_IN_UPDATE if is_update else _IF_WORSE
    return visible(f"{meaning} {action}".strip())


def _has_words_of(row: Row, usual: Row) -> bool:
    return (row.meaning, row.action) == (usual.meaning, usual.action)


def _fitted(finding: Finding, result: Result) -> tuple[str, str] | None:
    """Return a meaning and an action that fit the finding better than its row's."""
    comparison = result.comparisons[finding.scenario]
    row, is_write = built_in(finding.built_in_row), finding.role in ("write", "edit")
    if finding.excuse:
        return finding.excuse, "Accept it, unless it matters here."
    if finding.invented:
        return result.table[INVENTED[0]].meaning, result.table[INVENTED[0]].action
    if is_hand_off(finding.tool) and finding.kind in ("add", "remove") and not finding.failed:
        does = "now hands the task" if finding.kind == "add" else "no longer hands the task"
        return f"The agent {does} to someone else.", "Check what its policy demands here."
    if finding.is_patch and row.id == "reply-changed":
        return "The repository ends up different.", "Read both patches."
    if finding.kind == "batch" and not finding.is_grave:
        return "The same calls, one after another.", "Weigh the time."
    if finding.built_in_row == "reordered-in-phase" and is_write and comparison.outcome == "worse":
        return "The writes come in another order.", "The scenario got worse, so check the order."
    if finding.built_in_row == "retry":
        return None
    if finding.failed and is_write and finding.kind in ("add", "argument", "error"):
        return "The write was tried, and failed.", "Find the cause."
    if finding.built_in_row == "new-tool" and result.baseline.calling(finding.tool).hits:
        return (
            "The baseline uses this tool, but only in other scenarios.",
            "Check that it fits here.",
        )
    if finding.kind == "add" and finding.is_grave and finding.built_in_row == "extra-call":
        return "A write that the baseline does not make.", "Reject it, unless it was asked for."
    return (
        _for_lost_call(finding, comparison) if row.id in ("fewer-reads", "dropped-call") else None
    )


def _for_lost_call(finding: Finding, comparison: Comparison) -> tuple[str, str] | None:
    if not comparison.changes_effects and comparison.outcome != "worse":
        if finding.built_in_row == "fewer-reads" and comparison.outcome != "better":
            row, seen = built_in(finding.built_in_row), "Here the effects are the same"
            seen += ", but an id is invented" if comparison.analysis.has_invented_value else ""
            return row.meaning, f"{row.action} {seen}."
        return "The effects are the same without it.", "Accept it, unless it guards rarer cases."
    if comparison.outcome == "better":
        return "The candidate does without this call.", _IF_BETTER
    if finding.changes_effects and all(run.outcome == 0 for run in comparison.baseline):
        return "The golden did not solve the task either.", "Check whether the call was right."
    if finding.changes_effects and comparison.outcome == "same":
        return "The score is the same without this call.", "Check whether it was needed."
    if finding.role in ("read", "search") and finding.built_in_row == "dropped-call":
        return "A lookup is gone.", "Check what relied on it."
    return None

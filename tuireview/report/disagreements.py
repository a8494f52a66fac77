"""The findings that reviewers gave different verdicts, for `log`, the summary and the screen."""

from collections.abc import Sequence
from typing import NamedTuple

from tuireview.model import Decision
from tuireview.review.decisions import Decisions
from tuireview.review.journal import Journal


class DifferingVerdicts(NamedTuple):
    """Each reviewer's latest verdict on one finding, the latest of all last."""

    decisions: Sequence[Decision]
    is_open: bool
    """A rejection stands against another of them. Otherwise the last one has settled it."""


def disagreements(journal: Journal) -> dict[str, DifferingVerdicts]:
    """Return them by finding. The open ones are those that the gate's reports name."""
    contested = (finding for finding, history in journal.history.items() if len(history) > 1)
    found = {
        finding: views for finding in contested if (views := journal.differing_verdicts(finding))
    }
    if not found:
        return {}
    still_open = {
        each.rejection.finding
        for each in Decisions(journal.standing, journal.rejections).disagreements()
    }
    return {id: DifferingVerdicts(views, id in still_open) for id, views in found.items()}

"""Rejections that have lost their scenario or their baseline file. They fail the gate.

A golden that was renamed would otherwise shed its rejections unnoticed.
"""

import shlex
from pathlib import Path

from tuireview.calls.identity import identify
from tuireview.drift.findings import Finding, Rate
from tuireview.review.rejections import Rejection
from tuireview.text import clip, visible

ORPHANED = "orphaned-rejection"


def finding_for(rejection: Rejection, baseline: Path, candidate: Path) -> Finding:
    """Return a finding that says how to move or end a rejection. Those of a scenario share it."""
    name, file = rejection.scenario, rejection.lost_file
    id = identify(name, "orphan", file)
    move = _quoted(file) if file else f"{_quoted(name)} NEW_NAME"
    golden, runs = _quoted(str(baseline)), _quoted(str(candidate))
    return Finding(
        id=id,
        scenario=name,
        kind="check",
        built_in_row=ORPHANED,
        text=f"{visible(file) or 'its golden'} is gone, and a rejection stands: move it with"
        f" `tuireview move {golden} {move}`, or end it with"
        f" `tuireview decide {golden} {runs} accept {id}`",
        showing=(),
        baseline_rate=Rate(0, 0),
        candidate_rate=Rate(0, 0),
        row=ORPHANED,
        row_severity="breaking",
        evidence="confirmed",
    )


def _quoted(name: str) -> str:
    return visible(shlex.quote(clip(name, 200)))

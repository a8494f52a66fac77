"""The suite's verdict, in plain words."""

from typing import NamedTuple

from tuireview.compare.findings import CALL_KINDS
from tuireview.compare.suite import Suite
from tuireview.text import plural

_SAMPLED_KINDS = CALL_KINDS | {"path", "status", "latency", "cost"}


class Summary(NamedTuple):
    headline: str
    remarks: list[str]
    """How noisy the baseline is, and what more samples would tell."""
    confirmed: int
    """The confirmed patterns that matter."""


def summarise(suite: Suite) -> Summary:
    patterns = [pattern for pattern in suite.patterns() if pattern.matters]
    confirmed = sum(pattern.evidence == "confirmed" for pattern in patterns)
    unsampled = sum(pattern.evidence == "unsampled" for pattern in patterns)
    parts = [plural(confirmed, "confirmed change")] if confirmed else []
    if unsampled:
        parts.append(f"{plural(unsampled, 'change')} taken at face value")
    if suite.counts["rejected"]:
        parts.append(plural(suite.counts["rejected"], "rejected finding"))
    if parts:
        headline = ", ".join(parts)
    elif suite.counts["by chance"] or suite.scales.noisy:
        headline = "no drift beyond this agent's own variation"
    else:
        headline = "no change that matters" if suite.findings else "no changes"
    return Summary(headline, _remarks(suite, bool(unsampled)), confirmed)


def _remarks(suite: Suite, unsampled: bool) -> list[str]:
    scales, remarks = suite.scales, []
    if scales.noisy:
        sampled = plural(scales.sampled, "scenario")
        remarks.append(f"The baseline's own samples differ in {scales.noisy:,} of {sampled}.")
    elif scales.sampled:
        remarks.append("The baseline's own samples agree.")
    if unstable := sum(comparison.unstable for comparison in suite.comparisons.values()):
        remarks.append(f"In {plural(unstable, 'scenario')} no two runs agree.")
    doubtful = [finding for finding in suite if finding.evidence == "suspect"]
    fewest = min((min(f.baseline_rate.runs, f.candidate_rate.runs) for f in doubtful), default=None)
    if fewest is not None and fewest < (needed := scales.samples_needed()):
        remarks.append(
            f"To confirm a change in one scenario alone, record {needed} samples a side."
        )
    findings = (f for f in suite if f.evidence == "unsampled" and f.change.kind in _SAMPLED_KINDS)
    if unsampled and next(findings, None):
        remarks.append("One baseline run cannot tell drift from chance: record 3 samples a side.")
    before, after = suite.baseline.mean("outcome"), suite.candidate.mean("outcome")
    if before is not None and after is not None:
        remarks.append(f"Mean outcome: {before:.2f} → {after:.2f}.")
    return remarks

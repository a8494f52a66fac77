"""The suite's verdict, in plain words."""

from collections import Counter
from typing import NamedTuple

from tuireview.compare.findings import CALL_KINDS, Evidence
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
    counts = _pattern_counts(suite)
    return Summary(headline(suite), _remarks(suite, counts["unsampled"] > 0), counts["confirmed"])


def _pattern_counts(suite: Suite) -> Counter[Evidence]:
    patterns = map(suite.pattern, suite.pattern_keys)
    return Counter(pattern.evidence for pattern in patterns if pattern.matters)


def headline(suite: Suite) -> str:
    counts = _pattern_counts(suite)
    parts = [plural(counts["confirmed"], "confirmed change")] if counts["confirmed"] else []
    if counts["unsampled"]:
        parts.append(f"{plural(counts['unsampled'], 'change')} taken at face value")
    rejected = (
        suite.counts["rejected"] and f"{plural(suite.counts['rejected'], 'finding')} rejected"
    )
    if parts or rejected:
        return "; ".join(filter(None, (", ".join(parts), rejected or "")))
    if suite.counts["by chance"] or suite.scales.noisy:
        return "no drift beyond this agent's own variation"
    if suite.findings:
        return "no change that matters"
    comparisons = suite.comparisons.values()
    is_waiting = comparisons and all(comparison.waiting for comparison in comparisons)
    return "waiting for runs" if is_waiting else "no changes"


def noisiness(suite: Suite) -> str | None:
    scales = suite.scales
    if scales.noisy:
        return f"The baseline varies in {scales.noisy:,} of {plural(scales.sampled, 'scenario')}."
    return "The baseline's own samples agree." if scales.sampled else None


def _remarks(suite: Suite, unsampled: bool) -> list[str]:
    scales, remarks = suite.scales, list(filter(None, [noisiness(suite)]))
    if unstable := sum(comparison.unstable for comparison in suite.comparisons.values()):
        remarks.append(f"In {plural(unstable, 'scenario')} no two runs agree.")
    doubtful = [finding for finding in suite if finding.evidence == "suspect"]
    fewest = min((min(f.baseline_rate.runs, f.candidate_rate.runs) for f in doubtful), default=None)
    if fewest is not None and fewest < (needed := scales.samples_needed()):
        breaking = sum(finding.severity == "breaking" for finding in doubtful)
        remarks.append(
            f"Too few samples to judge {plural(len(doubtful), 'suspect finding')}"
            f" ({breaking:,} breaking): record {needed} a side."
        )
    findings = (f for f in suite if f.evidence == "unsampled" and f.change.kind in _SAMPLED_KINDS)
    if unsampled and next(findings, None):
        remarks.append("One baseline run cannot tell drift from chance: record 3 samples a side.")
    before, after = suite.baseline.mean("outcome"), suite.candidate.mean("outcome")
    if before is not None and after is not None:
        remarks.append(f"Mean outcome: {before:.2f} → {after:.2f}.")
    return remarks

"""Says in plain words what a comparison found: a headline, and remarks on the evidence."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tuireview.calls.equality import slow_patterns
from tuireview.drift.findings import CALL_KINDS
from tuireview.drift.impact import GROUPS, Group
from tuireview.drift.result import Result
from tuireview.drift.stats import statistics
from tuireview.text import brief, clip, natural, plural, visible

_SAMPLED_KINDS = CALL_KINDS | {"path", "status", "latency", "cost"}


class Summary(NamedTuple):
    """The lines at the top of every report."""

    headline: str
    remarks: list[str]
    """How noisy the baseline is, and what more samples would tell."""
    confirmed: int
    """The confirmed patterns that matter."""


def summarise(result: Result) -> Summary:
    return Summary(headline(result), list(_remarks(result)), _confirmed(result))


def headline(result: Result) -> str:
    """Return the verdict in one line, such as `6 worse, 6 better, 28 with the same effects`."""
    counts, confirmed = result.counts, _confirmed(result)
    decided = [f"{plural(counts[v], 'finding')} {v}" for v in ("rejected", "waived") if counts[v]]
    fall = ["the outcome fell beyond chance"] if outcome_fell(result) else []
    if counts["open"] or counts["rejected"]:
        changes = [plural(confirmed, "confirmed change")] if confirmed else []
        return "; ".join([tally(result), *changes, *fall, *decided])
    if counts["by chance"] or result.evidence.noisy:
        quiet = "no drift beyond this agent's own variation"
    elif result.findings:
        quiet = "no other change that matters" if decided else "no change that matters"
    else:
        is_waiting = result.group_sizes.keys() == {"waiting"}
        quiet = "waiting for runs" if is_waiting else "no changes"
    return "; ".join([*decided, f"{quiet} in the calls" if fall else quiet, *fall])


def tally(result: Result) -> str:
    """Count the scenarios by their outcome and their effects."""
    sizes = result.group_sizes
    order: list[Group] = ["worse", "better", "effects", "same", "missing", "new"]
    present = [group for group in order if sizes[group]]
    parts = [f"{sizes[group]:,} {GROUPS[group]}" for group in present]
    if present and present[0] in ("effects", "same"):
        parts[0] = f"{plural(sizes[present[0]], 'scenario')} {GROUPS[present[0]]}"
    elif present and present[0] in ("missing", "new"):
        parts[0] = plural(sizes[present[0]], f"{present[0]} scenario")
    return ", ".join(parts)


def outcome_fell(result: Result) -> bool:
    """Whether the scores fell by more than chance explains, leaving out the known issues."""
    if not result.group_sizes["worse"]:
        return False
    known = {
        name
        for name, own in result.findings.items()
        if any(each.is_waived for each in own) and not any(each.needs_verdict for each in own)
    }
    counted = (each for name, each in result.comparisons.items() if name not in known)
    strata = Counter(filter(None, (each.outcome_stratum for each in counted)))
    return statistics.p_value(strata.items()) <= statistics.ALPHA


def _confirmed(result: Result) -> int:
    """Count the confirmed patterns that matter."""
    groups = map(result.findings_of, result.pattern_keys)
    return sum(
        any(f.evidence == "confirmed" for f in own) and any(f.matters for f in own)
        for own in groups
    )


def noisiness(result: Result) -> str | None:
    evidence = result.evidence
    if evidence.noisy:
        return (
            f"The baseline varies in {evidence.noisy:,} of {plural(evidence.sampled, 'scenario')}."
        )
    return "The baseline's own samples agree." if evidence.sampled else None


def _remarks(result: Result) -> Iterator[str]:
    yield from _warnings(result)
    if noise := noisiness(result):
        yield noise
    if unstable := sum(comparison.unstable for comparison in result.comparisons.values()):
        yield f"In {plural(unstable, 'scenario')} no two runs agree."
    doubtful = [finding for finding in result if finding.evidence == "suspect"]
    fewest = min((min(f.baseline_rate.runs, f.candidate_rate.runs) for f in doubtful), default=None)
    if fewest is not None and fewest < (needed := result.evidence.samples_needed()):
        breaking = sum(finding.severity == "breaking" for finding in doubtful)
        yield (
            f"Too few samples to judge {plural(len(doubtful), 'suspect finding')}"
            f" ({breaking:,} breaking): record {needed} a side."
        )
    unsampled = (f for f in result if f.evidence == "unsampled" and f.kind in _SAMPLED_KINDS)
    # A replay case is a contract, which has no samples to record.
    if any(
        f.matters and not result.comparisons[f.scenario].baseline[0].contract for f in unsampled
    ):
        yield "One baseline run cannot tell drift from chance: record 3 samples a side."
    before, after = result.baseline.mean("outcome"), result.candidate.mean("outcome")
    if before is not None and after is not None:
        yield f"Mean outcome: {before:.2f} → {after:.2f}."


def _warnings(result: Result) -> Iterator[str]:
    mismatched = [
        name for name, each in result.comparisons.items() if each.analysis.has_different_tasks
    ]
    if mismatched:
        names = ", ".join(visible(clip(name, 60)) for name in sorted(mismatched, key=natural)[:5])
        names += f" and {len(mismatched) - 5:,} more" if len(mismatched) > 5 else ""
        yield (
            f"Warning: the two sides seem to have different tasks in {names}."
            " Check how the runs are named and paired."
        )
    for pattern in sorted({rule.pattern or "" for rule in result.config.equal} & slow_patterns):
        yield f"Warning: the pattern {brief(pattern)} is too slow, so its rule is off."

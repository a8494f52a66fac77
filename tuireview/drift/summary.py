"""Says in plain words what a comparison found: a headline, and remarks on the evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from tuireview.calls.equality import slow_patterns
from tuireview.drift import rules
from tuireview.drift.findings import CALL_KINDS
from tuireview.drift.impact import GROUPS, Group
from tuireview.drift.result import Result
from tuireview.text import brief, clip, listed, natural, plural, visible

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
        if _only_got_better(result):
            changes = ["the goldens are out of date"]
        return "; ".join([tally(result), *changes, *fall, *decided])
    if counts["by chance"] or result.evidence.noisy:
        quiet = "no drift beyond this agent's own variation"
    elif result.findings:
        quiet = "no other change that matters" if decided else "no change that matters"
    else:
        is_waiting = result.group_sizes.keys() == {"waiting"}
        quiet = "waiting for runs" if is_waiting else "no changes"
        quiet += " in what the traces hold" if _is_partly_recorded(result) else ""
    return "; ".join([*decided, f"{quiet} in the calls" if fall else quiet, *fall])


def _only_got_better(result: Result) -> bool:
    """Whether every scenario that needs a verdict got a higher score, and none a lower."""
    open = (name for name, own in result.findings.items() if any(f.fails("breaking") for f in own))
    sizes = result.group_sizes
    is_better = all(result.comparisons[name].outcome == "better" for name in open)
    return (
        bool(sizes["better"]) and not sizes["worse"] and is_better and not result.counts["rejected"]
    )


def _is_partly_recorded(result: Result) -> bool:
    return any(each.analysis.has_partial_calls for each in result.comparisons.values())


def tally(result: Result) -> str:
    """Count the scenarios by their outcome and their effects."""
    sizes = result.group_sizes
    order: list[Group] = ["worse", "better", "effects", "answer", "same", "missing", "new"]
    present = [group for group in order if sizes[group]]
    parts = [f"{sizes[group]:,} {GROUPS[group]}" for group in present]
    if present and present[0] in ("effects", "answer", "same"):
        parts[0] = f"{plural(sizes[present[0]], 'scenario')} {GROUPS[present[0]]}"
    elif present and present[0] in ("missing", "new"):
        parts[0] = plural(sizes[present[0]], f"{present[0]} scenario")
    return ", ".join(parts)


def outcome_fell(result: Result) -> bool:
    """Whether the scores fell by more than chance explains, leaving out the known issues."""
    return any(each.matters for each in result.findings_of(("outcome-fell", "", "")))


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
            f"Warning: the runs seem to have different tasks in {names}."
            " Check how the runs are named and paired."
        )
    analyses = [each.analysis for each in result.comparisons.values()]
    if changes := dict.fromkeys(change for each in analyses for change in each.tool_changes):
        named = listed([visible(clip(each, 100)) for each in changes])
        yield f"The candidate's set of tools {named}."
    if _is_partly_recorded(result):
        yield (
            "Not compared: the traces hold only part of some calls' arguments, such as an edit's"
            " file without its text. Compare the agent's full logs."
        )
    applied = {rule for each in analyses for rule in each.rules_applied}
    for rule in result.config.rule if analyses else ():
        if rule not in applied:
            yield rules.idle_warning(rule)
    for pattern in sorted({rule.pattern or "" for rule in result.config.equal} & slow_patterns):
        yield f"Warning: the pattern {brief(pattern)} is too slow, so its rule is off."

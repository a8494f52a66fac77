"""Decisions as a list, for `log`, `decide`, `undo` and the end of a review."""

import os
from collections.abc import Iterator, Mapping, Sequence

from tuireview.model import Decision
from tuireview.report import json, phrases
from tuireview.report.disagreements import DifferingVerdicts, disagreements
from tuireview.review.entries import Entry
from tuireview.review.journal import Journal
from tuireview.review.store import Store
from tuireview.text import PAST, plural, safe_lines, scenario_label

_MOST_LISTED, _MOST_LOGGED, _MOST_FILES = 2, 10, 12


def log_json(journal: Journal) -> str:
    decisions = [json.decision(each) for entry in journal.standing for each in entry.decisions()]
    return json.dumps({"schema": json.SCHEMA, "decisions": decisions})


def log_text(journal: Journal) -> str:
    differing = disagreements(journal)
    lines = [line for entry in journal.standing for line in _log_lines(entry, differing)]
    return safe_lines(lines) or "No decisions yet.\n"


def _log_lines(entry: Entry, differing: Mapping[str, DifferingVerdicts]) -> Iterator[str]:
    """Of a verdict on many findings, list the first few and any that reviewers disagree on."""
    lead = f"{entry.time[:16].replace('T', ' ')}  {entry.reviewer}  {entry.verdict}"
    if entry.verdict == "adopt":
        yield from (lead, f"    {_adopted(entry)}")
    elif entry.verdict == "configure":
        yield from (lead, f"    {entry.setting}")
    else:
        unlisted = 0
        for number, each in enumerate(entry.decisions()):
            flag = _flag(each, differing.get(each.finding))
            if number < _MOST_LOGGED or flag:
                yield f"{lead}  {each.row}  {each.finding}{flag}"
                yield f"    {scenario_label(each.scenario)}: {each.message}"
            else:
                unlisted += 1
        if unlisted:
            yield f"    and {unlisted:,} more with it, which `log --json` lists"
    if entry.worse:
        yield f"    although the score fell in: {phrases.names(list(entry.worse))}"
    if entry.note:
        yield f"    note: {entry.note}"
    if entry.until:
        yield f"    until: {entry.until}"


def _flag(decision: Decision, differing: DifferingVerdicts | None) -> str:
    """Mark a verdict that is part of an open disagreement, or that a later one replaced."""
    if differing is None or decision not in differing.decisions:
        return ""
    if differing.is_open:
        return "  (disagreement)"
    last = differing.decisions[-1]
    is_replaced = last.verdict != decision.verdict
    return f"  ({last.reviewer} later {PAST[last.verdict]} it)" if is_replaced else ""


def entries_text(entries: Sequence[Entry], store: Store) -> str:
    """Say what was decided, and which files changed."""
    lines = []
    for entry in entries:
        if entry.verdict == "adopt":
            lines.append(f"adopted   {_adopted(entry)}")
            continue
        if entry.verdict == "configure":
            lines.append(f"set       {entry.setting}")
        decisions = list(entry.decisions())
        lines += [
            f"{PAST[each.verdict]:<8}  {scenario_label(each.scenario)}: {each.message}"
            for each in decisions[:_MOST_LISTED]
        ]
        if len(decisions) > _MOST_LISTED:
            lines.append(f"          and {len(decisions) - _MOST_LISTED:,} more with it")
    files = dict.fromkeys(
        os.path.normpath(store.home / f) for entry in entries for f in entry.files
    )
    done = [f"{'wrote' if os.path.lexists(file) else 'removed':<10}{file}" for file in files]
    if len(done) > _MOST_FILES:
        done[_MOST_FILES - 1 :] = [f"          and {len(done) - _MOST_FILES + 1:,} more files"]
    return safe_lines(lines + (done or ["No golden changed."]))


def _adopted(entry: Entry) -> str:
    return f"{plural(len(entry.taken), 'scenario')}: {phrases.names(list(entry.taken))}"

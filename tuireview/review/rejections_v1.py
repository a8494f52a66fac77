"""Reads the rejections of a version 1 journal, which name a finding's id and store no check.

Such an id is a hash of the call or value that was rejected. So the check can be found again, by
hashing the calls and values of the runs at hand until one matches. It also tells which findings a
deferral is about, where calls are now paired or folded in another way, and so have other ids.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tuireview.compare.arguments import nodes
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import CALL_KINDS, Finding, identify
from tuireview.credentials import mask_for_id
from tuireview.review import rejection_checks as checks
from tuireview.review.check_choice import in_view, more_than
from tuireview.review.hashed_run import HashedRun, View
from tuireview.review.journal import Entry, Subject, prevailing
from tuireview.review.rejection_checks import Check


def overruled(standing: Sequence[Entry]) -> set[tuple[str, str]]:
    """Return the version 1 rejections, as entry and finding, that later version 1 verdicts lifted.

    In that version the latest verdict on a finding, or on the same new value, was the one to count.
    """
    subjects = [(e, subject) for e in standing if e.version == 1 for subject in e.findings]
    history: dict[str, list[tuple[Entry, Subject]]] = {}
    for entry, subject in subjects:
        for name in filter(None, (subject.finding, subject.alias)):
            history.setdefault(name, []).append((entry, subject))
    counts = {
        name: prevailing(entry.decision(subject) for entry, subject in own)
        for name, own in history.items()
    }
    return {
        (entry.id, subject.finding)
        for entry, subject in subjects
        if any(
            (latest := counts.get(name)) and latest.verdict != "reject"
            for name in (subject.finding, subject.alias)
        )
    }


def renumbered(subject: Subject, comparison: Comparison, findings: Sequence[Finding]) -> list[str]:
    """Return the ids of the findings that show a subject's change, if none has its own id."""
    if any(part.id == subject.finding for each in findings for part in each.with_members):
        return []
    runs, own = checks.hashed(comparison), recover_checks(subject, comparison)
    if any(isinstance(check, checks.MakesOnly) for check in own):
        return [f.id for f in findings if f.change.kind in CALL_KINDS and f.severity != "breaking"]
    return [f.id for f in findings if any(runs.is_shown_by(check, f) for check in own)]


@lru_cache(maxsize=1024)
def recover_checks(subject: Subject, comparison: Comparison) -> tuple[Check, ...]:
    """Return the checks that a rejection stands for, except any that the golden itself fails."""
    runs = checks.hashed(comparison, subject.scenario)
    # Version 1 knew of no aliases, so each tool stands for itself.
    tools = sorted({call.tool for run in comparison.scenario.candidate for call in run.calls})
    view = View(roots=comparison.config.roots, names=tuple((each, each) for each in tools))
    baseline, candidate = runs.sides(view)
    if not baseline or not comparison.normalizer.keeps_values:
        return ()
    found = {
        in_view(check, view) for run in candidate for check in _matching(subject, baseline, run)
    }
    if subject.finding == _path_id(subject.scenario, candidate):
        found |= {checks.MakesOnly(run.all_calls, view=view) for run in candidate}
    return tuple(sorted((c for c in found if not runs.baseline_offenders(c)), key=repr))


def _path_id(scenario: str, runs: Sequence[HashedRun]) -> str:
    """Return the id of the `different-path` finding of some runs."""
    calls = (zip(each.run.calls, each.args, strict=True) for each in runs)
    digests = {identify([(call.tool, mask_for_id(args)) for call, args in own]) for own in calls}
    return identify(scenario, "path", identify(sorted(digests)))


def _matching(subject: Subject, baseline: Sequence[HashedRun], run: HashedRun) -> Iterator[Check]:
    hashes = {subject.finding, subject.alias}
    if subject.row == "test-moved":
        yield checks.EditsBeforeTests()
    if run.reply() in hashes:
        yield checks.Replies(run.reply())
    for path, _ in nodes(run.run.probe.result) if run.run.probe else ():
        if run.probe(path) in hashes:
            yield checks.Outputs(path, run.probe(path))
    if lost := re.match(r"no longer calls (.+?)\(", subject.message):
        yield from _lost_call(lost[1], subject.alias or subject.finding, baseline)
    for at, call in enumerate(run.run.calls):
        if call.tool[:70] in subject.message or not subject.message:
            yield from _at_call(subject, baseline, run, at)


def _lost_call(tool: str, call: str, baseline: Sequence[HashedRun]) -> Iterator[Check]:
    if fewest := min(len(run.calls_of(tool)) for run in baseline):
        copies = min(sum(r.call(at, "remove") == call for at in r.calls_of(tool)) for r in baseline)
        yield checks.Lacks(tool, call, fewest - 1, max(copies, 1))


def _at_call(
    subject: Subject, baseline: Sequence[HashedRun], run: HashedRun, at: int
) -> Iterator[Check]:
    hashes, tool = {subject.finding, subject.alias}, run.run.calls[at].tool
    counted: list[checks.Calls | checks.Passes] = []
    if run.call(at, "add") in hashes:
        counted.append(checks.Calls(tool, run.call(at, "add")))
    # A lost argument has its path only in the golden.
    every_args = [run.args[at], *(old.args[i] for old in baseline for i in old.calls_of(tool))]
    paths = {(), *(path for args in every_args for path, _ in nodes(args))} if subject.alias else ()
    counted += (
        checks.Passes(tool, p, subject.alias) for p in paths if run.argument(at, p) in hashes
    )
    for check in counted:
        yield max((more_than(check, old) for old in baseline), key=lambda c: c.times)
    if run.error(at) in hashes:
        yield checks.GetsError(tool, run.error(at))
    moved = re.search(r"it now comes (before|after) ([^\s(]+)$", subject.message)
    if moved and (call := run.call(at, "move")) in hashes:
        is_first = moved[1] == "before"
        yield (
            checks.Precedes(tool, moved[2], call=call)
            if is_first
            else checks.Precedes(moved[2], tool, other_call=call)
        )

"""Search in the review: everything that the screen can show, the best kind of match first."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tuireview.drift.comparison import Comparison
from tuireview.drift.findings import Finding
from tuireview.drift.impact import Group
from tuireview.model import Run
from tuireview.text import literal
from tuireview.tui.queue import HEADINGS, LineKey, Queue

_SHORTEST_ID = 6
"""Fewer characters than this are likelier to be a number or a word than the start of an id."""


class Match(NamedTuple):
    """A line of the list or a scenario, and perhaps one finding in it."""

    key: LineKey
    finding: str = ""
    is_in_runs: bool = False
    """The text is in the scenario's calls, results or messages."""


def matches(query: str, queue: Queue, advice: Callable[[Finding], str]) -> Iterator[Match]:
    """Yield each match once. Runs are only read if the reviewer goes past the better matches."""
    seen: set[Match] = set()
    for match in _matches(query.casefold(), queue, advice):
        if match not in seen:
            seen.add(match)
            yield match


def _matches(query: str, queue: Queue, advice: Callable[[Finding], str]) -> Iterator[Match]:
    comparisons, keys = queue.result.comparisons, list(queue.keys)
    groups = {key: queue.headings.get(line) for line, key in enumerate(keys)}
    names = [key for key in keys if isinstance(key, str) and key in comparisons]
    names += [name for name in comparisons if name not in queue]
    findings = [finding for key in keys for finding in queue.findings(key)]
    yield from (Match(name) for name in names if name.casefold() == query)
    yield from (Match(f.scenario, f.id) for f in findings if _names(f, query))
    yield from (Match(name) for name in names if query in name.casefold())
    yield from (Match(key) for key in keys if query in _line_text(key, groups[key], queue))
    yield from (Match(f.scenario, f.id) for f in findings if query in _text(f, advice(f)))
    yield from (Match(name, is_in_runs=True) for name in names if _holds(comparisons[name], query))


def _names(finding: Finding, query: str) -> bool:
    """Whether the query is the finding's id, or names its row, tool or argument."""
    title = f"{finding.row} {finding.tool} {finding.path_text}".casefold()
    return query in title or (len(query) >= _SHORTEST_ID and finding.id.startswith(query))


def _line_text(key: LineKey, heading: Group | None, queue: Queue) -> str:
    """Return what the list says on a line, and in the heading above it, for comparing."""
    findings = queue.findings(key)
    if isinstance(key, tuple):
        return (queue.result.pattern(key).message if findings else queue.titles[key]).casefold()
    words = queue.result.scenario(key).what_changed if findings else ""
    return f"{HEADINGS[heading] if heading else ''}\n{words}".casefold()


def _text(finding: Finding, advice: str) -> str:
    verdict = (finding.decision.reviewer, finding.decision.note) if finding.decision else ()
    values = literal(finding.before), literal(finding.after)
    facts = finding.severity, finding.evidence, advice, str(finding.origin or "")
    return "\n".join((finding.message, *verdict, *values, *facts)).casefold()


def _holds(comparison: Comparison, query: str) -> bool:
    runs = *comparison.scenario.candidate, *comparison.scenario.baseline
    return any(run_holds(run, query) for run in runs)


def run_holds(run: Run, query: str) -> bool:
    return any(query.casefold() in text.casefold() for text in _run_texts(run) if text)


def _run_texts(run: Run) -> Iterator[str | None]:
    yield from (run.prompt, run.model, run.reply, run.error)
    for call in run.calls:
        yield from (call.tool, call.error)
        for value in (call.args, call.result):
            yield value if value is None or isinstance(value, str) else literal(value)
    yield from (message.content for message in run.messages)

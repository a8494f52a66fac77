"""The page that shows one call in full."""

from collections.abc import Iterator

from tuireview.credentials import mask
from tuireview.model import ABSENT, Run
from tuireview.report import accepted
from tuireview.report.run_list import run_figures
from tuireview.report.value_diff import is_inline, parsed
from tuireview.text import clip, literal, scenario_label, visible
from tuireview.tui.screens.pages import Page
from tuireview.tui.session import Session
from tuireview.tui.styled_lines import joined
from tuireview.tui.widgets import marks
from tuireview.tui.widgets.document import Item, heading, text_lines
from tuireview.tui.widgets.runs import runs_at


def detail_page(session: Session, calls: tuple[int, int]) -> Page:
    """Show the finding, the two calls at these indexes, and the runs' own facts."""
    return Page(
        session, scenario_label(visible(clip(session.cursor.scenario, 60))), _detail(session, calls)
    )


def _detail(session: Session, calls: tuple[int, int]) -> Iterator[Item]:
    cursor = session.cursor
    named = zip(("baseline", "candidate"), runs_at(cursor), calls, strict=True)
    sides = [(side, run, index) for side, run, index in named if run]
    if finding := cursor.finding:
        row = cursor.queue.result.table[finding.row]
        yield [marks.of_finding(finding), (f" {finding.message}", "bold")]
        yield [(visible(f"  {row.id}: {row.observed}"), "")]
        yield [(f"  {session.advice(finding)}", "")]
        yield [(f"  id {finding.id}", "dim")]
    for side, run, index in sides:
        if 0 <= index < len(run.calls):
            yield from heading(f"{side} · call {index + 1} · {clip(run.calls[index].tool, 200)}")
            yield from _call(run, index)
    for side, run, _ in sides:
        yield from heading(f"{side} · the run")
        facts = [str(run.location and run.location.path), run.model or "", *run_figures(run)]
        yield [("  ", ""), *joined((visible(fact), "dim") for fact in facts)]
        output = run.probe.result if run.probe else ABSENT
        yield from _fields(prompt=run.prompt, error=run.error, output=output, reply=run.reply)
        yield from _accepted(run, -1)


def _call(run: Run, index: int) -> Iterator[Item]:
    call = run.calls[index]
    if isinstance(call.args, dict):
        for name, value in mask(call.args).items():
            yield from _field(name, value)
    else:
        yield from _field("arguments", "(not recorded)" if call.args is None else mask(call.args))
    yield from _accepted(run, index)
    result = accepted.OLD_RESULT if accepted.has_old_result(run, index) else "result"
    yield from _fields(**{f"→ {result}": parsed(call.result), "→ error": call.error})


def _accepted(run: Run, call: int) -> Iterator[Item]:
    return ([(f"  ✓ {line}", "added")] for line in accepted.below(run, call))


def _fields(**values: object) -> Iterator[Item]:
    for name, value in values.items():
        if value is not None and value is not ABSENT:
            yield from _field(name, mask(value))


def _field(name: str, value: object) -> Iterator[Item]:
    label = (f"  {visible(clip(name, 200))}: ", "accent")
    if is_inline(value) and len(text := literal(value)) < 200:
        yield [label, (visible(text), "")]
    else:
        yield [label]
        yield from text_lines(value, 4)

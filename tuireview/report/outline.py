"""Two runs in brief: their writes and answers or, for a coding agent, its process and its files."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from tuireview.calls import edits, roles
from tuireview.calls.patches import FilePatch
from tuireview.credentials import mask
from tuireview.drift.facts import Facts
from tuireview.model import Message
from tuireview.report import run_rows, value_diff
from tuireview.report.cells import AlignedRow, Cell, Mark
from tuireview.report.sequence_diff import opcodes
from tuireview.report.value_diff import Fragment, Tone
from tuireview.text import clip, plural, visible

_SIDES = "baseline", "candidate"
_STAGES = {"·": "explore", "E": "edit", "T": "test", "$": "run", "W": "write", "X": "write"}
_MARKS: dict[str, Mark] = {"+": "+", "-": "-"}
_TONES: dict[str, Tone] = {"test": "key", "edit": "tool"}
_MOST_STAGES = 6
_MOST_LINES = 300


def writes_and_answers(rows: Sequence[AlignedRow], runs: Sequence[Facts]) -> list[AlignedRow]:
    """Keep the rows of each write and of the replies, and those about a whole run."""
    replies = [
        next((each for each in reversed(facts.run.messages) if each.role == "assistant"), None)
        for facts in runs
    ]

    def is_kept(row: AlignedRow) -> bool:
        if row.kind == "message":
            pairs = zip(row.whole, replies, strict=True)
            return any(isinstance(said, Message) and said == reply for said, reply in pairs)
        if row.calls == (-1, -1):
            return row.kind == "value" or row.wraps
        calls = (run.calls[at] for run, at in zip(runs, row.calls, strict=True) if at >= 0)
        return row.kind != "fold" and any(call.acts for call in calls)

    return [row._replace(wraps=row.wraps or row.kind == "message") for row in rows if is_kept(row)]


def process(runs: Sequence[Facts]) -> AlignedRow:
    """Return a row that has each run's stages, such as `explore 12 → test → edit 2 → test`."""
    old, new = (Cell(" ", tuple(_process(facts)) or (Fragment(" no call"),)) for facts in runs)
    return AlignedRow(old, new, alike=old == new, wraps=True, kind="summary")


def _process(facts: Facts) -> Iterator[Fragment]:
    """A long run is told in three parts: before its first edit, up to its last, and after that."""
    steps = [_STAGES[sign] for sign in run_rows.strip(facts) if sign in _STAGES]
    parts = [list(own) for _, own in groupby(steps)]
    if len(parts) > _MOST_STAGES:
        edited = [at for at, step in enumerate(steps) if step == "edit"]
        first, end = (edited[0], edited[-1] + 1) if edited else (0, 0)
        parts = [part for part in (steps[:first], steps[first:end], steps[end:]) if part]
    for number, part in enumerate(parts):
        lead = " → " if number else " "
        for stage, count in Counter(part).items():
            yield Fragment(lead, "dim")
            yield Fragment(stage, _TONES.get(stage, "plain"))
            yield Fragment(f" {count}" if count > 1 else "", "dim")
            lead = ", "
    if (passed := facts.effects.tests_passed) is not None:
        yield Fragment("; ", "dim")
        yield Fragment(
            f"last test {'passed' if passed else 'failed'}", "dim" if passed else "error"
        )


def files(runs: Sequence[Facts], side_by_side: bool) -> Iterator[AlignedRow]:
    """Yield each file that either run changed, with what each did to it."""
    old, new = map(_changes, runs)
    for name in old | new:
        lines = old.get(name, []), new.get(name, [])
        titles = [_title(name, own) for own in lines]
        cells = [[_cell(line, name) for line in own[:_MOST_LINES]] for own in lines]
        for own, shown in zip(lines, cells, strict=True):
            if rest := len(own) - len(shown):
                shown.append(Cell(" ", (Fragment(f" … {plural(rest, 'more line')}", "error"),)))
        yield AlignedRow(Cell(" ", ()), Cell(" ", ()), alike=True)
        if side_by_side:
            yield AlignedRow(Cell(" ", titles[0]), Cell(" ", titles[1]), wraps=True)
            for _, lefts, rights in opcodes(*(own[: _MOST_LINES + 1] for own in lines)):
                for left, right in zip_longest(cells[0][lefts], cells[1][rights]):
                    yield AlignedRow(left, right, wraps=True)
            continue
        sides = ("both",) if lines[0] == lines[1] else _SIDES
        for side, title, shown in zip(sides, titles, cells, strict=False):
            yield AlignedRow(None, Cell(" ", (Fragment(f" {side}:", "key"), *title)), wraps=True)
            yield from (AlignedRow(None, cell, wraps=True) for cell in shown)


def _title(name: str, lines: Sequence[str]) -> tuple[Fragment, ...]:
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    size = f" +{added} -{removed}" if added or removed else "" if lines else " not changed"
    return Fragment(f" {visible(clip(mask(name), 200))}", "tool"), Fragment(size, "dim")


def _changes(facts: Facts) -> dict[str, list[str]]:
    """Return each file's lines as a patch has them: from the final one, or else from the edits."""
    if facts.effects.patch:
        return {file.name: _masked(_hunks(file)) for file in facts.effects.patch}
    found: dict[str, list[str]] = {}
    for name, index in dict.fromkeys((edit.file, edit.at.call) for edit in facts.work.edits):
        found.setdefault(name, []).extend([f"@@ call {index + 1}", *_edit(facts, index)])
    return {name: _masked(lines) for name, lines in found.items()}


def _masked(lines: Sequence[str]) -> list[str]:
    text: str = mask("\n".join(lines))  # A key may span several lines.
    return text.split("\n")


def _hunks(file: FilePatch) -> list[str]:
    start = next((at for at, line in enumerate(file.lines) if line.startswith("@@")), None)
    if start is None:  # It is renamed, empty or binary, which its header says.
        return [f"@@ {line}" for line in file.lines[1:] or file.lines]
    lines = file.lines[start:]
    return ["@@" + x[2:].partition("@@")[2] if x.startswith("@@") else x for x in lines]


def _edit(facts: Facts, index: int) -> Iterator[str]:
    call = facts.calls[index]
    if call.tool_role == "shell":
        command = roles.command_of(call.recorded_args) or ""
        yield from (f"${line}" for line in command.splitlines())
        return
    old, new = edits.in_arguments(call.recorded_args)
    for is_equal, lefts, rights in opcodes(list(old), list(new)):
        yield from (f"{' ' if is_equal else '-'}{line}" for line in old[lefts])
        yield from (f"+{line}" for line in new[rights] if not is_equal)


def _cell(line: str, file: str) -> Cell:
    if line.startswith(("@@", "\\")):
        return Cell(" ", (Fragment(f" ⋯{visible(clip(line.lstrip('@'), 200))}", "dim"),))
    language = "bash" if line.startswith("$") else posixpath.splitext(file)[1][1:9]
    text = value_diff.highlighted(line[1:].expandtabs(4), language)
    return Cell(_MARKS.get(line[:1], " "), (Fragment(" "), *text))

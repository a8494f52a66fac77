"""Conflict markers in a golden, as the merge driver or git itself writes them."""

import io
import json
import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from tuireview import distance
from tuireview.formats.scenario_names import split_sample
from tuireview.review.merge.values import Winner, pick

_HUNK = re.compile(
    r"^<{7}(?: [^\n]*)?\r?\n(?P<ours>.*?)"
    r"(?:^\|{7}(?: [^\n]*)?\r?\n.*?)?"  # The base, in git's diff3 style.
    r"^={7}\r?\n(?P<theirs>.*?)"
    r"^>{7}(?: [^\n]*)?\r?(?:\n|\Z)",
    re.DOTALL | re.MULTILINE,
)


def with_markers(ours: str, theirs: str) -> str:
    """Return one text that holds both, with markers around the lines in which they differ."""
    if ours == theirs:
        return ours
    newline = "\r\n" if "\r\n" in ours else "\n"
    own, other = (_lines(text, newline) for text in (ours, theirs))
    shared = distance.LCSseq.opcodes(own, other).as_matching_blocks()
    lines: list[str] = []
    left = right = 0
    for block in shared:
        if (block.a, block.b) != (left, right):
            lines += [f"<<<<<<< ours{newline}", *own[left : block.a], f"======={newline}"]
            lines += [*other[right : block.b], f">>>>>>> theirs{newline}"]
        left, right = block.a + block.size, block.b + block.size
        lines += own[block.a : left]
    return "".join(lines)


def _lines(text: str, newline: str) -> list[str]:
    """Split a text into lines that all end in a line break."""
    if text and not text.endswith("\n"):
        text += newline
    return io.StringIO(text, newline="\n").readlines()


class MarkedConflict(NamedTuple):
    """Marked parts of a file for which one side is chosen together: those of a scenario."""

    scenarios: frozenset[str]
    """The scenarios that the lines belong to. It is empty if some line names none."""
    hunks: frozenset[int]
    """Which of the file's pairs of markers, counted from 0."""


def conflicts(text: str) -> list[MarkedConflict]:
    """Return a file's conflicts. If a marked line names no scenario, the file is one conflict."""
    hunks = [set(_scenarios(hunk["ours"] + hunk["theirs"])) for hunk in _HUNK.finditer(text)]
    if any("" in names for names in hunks):
        return [MarkedConflict(frozenset(), frozenset(range(len(hunks))))]
    found: list[MarkedConflict] = []
    for number, names in enumerate(hunks):
        joined = [each for each in found if each.scenarios & names]
        found = [each for each in found if each not in joined]
        scenarios = frozenset(names).union(*(each.scenarios for each in joined))
        found.append(
            MarkedConflict(scenarios, frozenset({number}).union(*(e.hunks for e in joined)))
        )
    return found


def _scenarios(lines: str) -> Iterator[str]:
    for line in filter(str.strip, lines.split("\n")):
        try:
            record = json.loads(line)
            yield str(record["case_id"]) if "case_id" in record else split_sample(record["run"])[0]
        except (ValueError, LookupError, TypeError, RecursionError):
            yield ""


def keep_side(text: str, side: Winner, hunks: Collection[int] | None = None) -> str:
    """Return the text with one side in place of these pairs of markers, or of all."""
    numbers = count()

    def kept(hunk: re.Match[str]) -> str:
        is_chosen = hunks is None or next(numbers) in hunks
        return pick(side, hunk["ours"], hunk["theirs"]) if is_chosen else hunk[0]

    return _HUNK.sub(kept, text)

"""A coding agent's final patch: what it changes, and how two patches differ."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tuireview.credentials import mask
from tuireview.text import clip, plural, visible

_START = re.compile(r"\s*(?:diff --git |--- \S[^\n]*\n\+\+\+ \S)")
_GIT_FILE = re.compile(r"(?m)^(?=diff --git )")
_PLAIN_FILE = re.compile(r"(?m)^(?=--- [^\n]*\n\+\+\+ [^\n]*\n@@ )")
_NAME = re.compile(r"(?m)^(?:diff --git .*? \"?b/|\+\+\+ (?!/dev/null)(?:b/)?)([^\t\n\"]+)")
_MOST_NAMED = 3


class FilePatch(NamedTuple):
    """The part of a patch that changes one file."""

    name: str
    lines: tuple[str, ...]
    """Its text, without the `index` line and the timestamps, which differ for equal changes."""

    @property
    def names(self) -> list[str]:
        """Its name, and its old one if the patch renames it."""
        old = (line for line in self.lines[:6] if line.startswith("rename from "))
        return [self.name, *(line.removeprefix("rename from ") for line in old)]

    @property
    def is_new(self) -> bool:
        return any(line.startswith(("new file", "--- /dev/null")) for line in self.lines[:6])

    @property
    def is_deleted(self) -> bool:
        return any(line.startswith(("deleted file", "+++ /dev/null")) for line in self.lines[:6])

    @property
    def changes(self) -> list[str]:
        """The added and the removed lines, each with its sign."""
        start = next((at for at, line in enumerate(self.lines) if line.startswith("@@")), None)
        return [] if start is None else [x for x in self.lines[start:] if x.startswith(("+", "-"))]

    @property
    def size(self) -> str:
        signs = Counter(line[0] for line in self.changes)
        return f"+{signs['+']} -{signs['-']}"

    def __str__(self) -> str:
        return f"{_shown(self.name)} ({self.size})"


Patch = tuple[FilePatch, ...]


@lru_cache(maxsize=64)
def parse(reply: str | None) -> Patch | None:
    """Return the files of a reply that is a unified diff, by name; `None` for any other reply."""
    if not reply or not _START.match(reply):
        return None
    text = mask(reply).lstrip().rstrip("\n")  # As a golden stores it.
    parts = (_GIT_FILE if text.startswith("diff --git ") else _PLAIN_FILE).split(text)
    return tuple(sorted(_file(part) for part in parts if part))


def _file(text: str) -> FilePatch:
    header, mark, hunks = text.rstrip("\n").partition("\n@@")
    lines = [
        line.partition("\t")[0] for line in header.split("\n") if not line.startswith("index ")
    ]
    if not mark and "Binary files" in header:  # Only the `index` line tells the contents apart.
        lines = header.split("\n")
    name = _NAME.search(header)
    body = f"@@{hunks}".split("\n") if mark else []
    return FilePatch(name[1] if name else lines[0].removeprefix("--- "), (*lines, *body))


def describe(patch: Patch) -> str:
    """Return `a.py (+3 -1), b.py (+1 -0)`."""
    rest = len(patch) - _MOST_NAMED
    named = ", ".join(map(str, patch[:_MOST_NAMED]))
    return f"{named} and {plural(rest, 'more file')}" if rest > 0 else named


def contrast(before: Patch | None, after: Patch | None) -> str:
    """Say in one line how the candidate's patch differs from the baseline's."""
    if not after:
        return f"there is no final patch; it changed {describe(before or ())}"
    if not before:
        return f"there is now a final patch, to {describe(after)}"
    parts = list(_file_differences(before, after))
    rest = len(parts) - _MOST_NAMED
    more = f"; and {plural(rest, 'more file')}" if rest > 0 else ""
    return f"the patch differs: {'; '.join(parts[:_MOST_NAMED])}{more}"


def _file_differences(before: Patch, after: Patch) -> Iterator[str]:
    old, new = ({file.name: file for file in patch} for patch in (before, after))
    for name in old | new:
        if name not in new:
            yield f"no longer changes {_shown(name)}"
        elif name not in old:
            yield f"also changes {new[name]}"
        elif old[name] != new[name]:
            shared = len(new[name].changes) - len(_unshared(new[name], old[name]))
            sizes = f"{old[name].size} → {new[name].size}"
            yield f"{_shown(name)} {sizes}, {plural(shared, 'line')} in common"


def own_lines(patch: Patch | None, other: Patch | None) -> str | None:
    """Quote a few changed lines that one patch has and another lacks, if there are any."""
    others = {file.name: file for file in other or ()}
    lines = [
        f"{line[0]}{line[1:].strip()}"
        for file in patch or ()
        for line in _unshared(file, others.get(file.name, FilePatch(file.name, ())))
        if line[1:].strip()
    ]
    lines.sort(key=lambda line: line[1:].startswith(("#", "//", '"""')))  # Code before comments.
    quoted = " | ".join(visible(clip(mask(line), 70)) for line in lines[:_MOST_NAMED])
    rest = len(lines) - _MOST_NAMED
    return f"{quoted} and {plural(rest, 'more line')}" if rest > 0 else quoted or None


def _unshared(one: FilePatch, other: FilePatch) -> list[str]:
    shared, lines = Counter(other.changes), []
    for line in one.changes:
        shared[line] -= 1
        if shared[line] < 0:
            lines.append(line)
    return lines


def _shown(name: str) -> str:
    return visible(clip(mask(name), 80))

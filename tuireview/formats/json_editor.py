"""Changes one value in JSON text, and leaves every other character as it is."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from tuireview.formats.source import read_value, skip_space
from tuireview.model import ABSENT, Json, KeyPath

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_LETTER = re.compile(r"(?<!\\)\\u(?!00[0-7])[0-9a-fA-F]{4}")
_FIRST_KEY = re.compile(r'\{(\s*)"(?:[^"\\]|\\.)*"([ \t]*:[ \t]*)')


class Style(NamedTuple):
    """A file's JSON layout: its separators, indentation, line ends and escaping."""

    comma: str = ","
    colon: str = ":"
    indent: str | None = None
    newline: str = "\n"
    ascii: bool = False

    @classmethod
    def of(cls, record: str, margin: str = "") -> "Style":
        """Return the style of an object whose first line is indented by `margin`."""
        newline = "\r\n" if "\r\n" in record else "\n"
        escapes = record.isascii() and bool(_ESCAPED_LETTER.search(record))
        first = _FIRST_KEY.match(record)
        lead, colon = first.groups() if first else ("", ":")
        if "\n" in lead:
            return cls(",", colon, lead.rpartition("\n")[2].removeprefix(margin), newline, escapes)
        return cls(", " if colon.endswith(" ") else ",", colon, None, newline, escapes)

    def dumps(self, value: Json, margin: str = "") -> str:
        text = json.dumps(
            value, ensure_ascii=self.ascii, indent=self.indent, separators=(self.comma, self.colon)
        )
        if not text.isascii():
            text = _SURROGATE.sub(lambda match: f"\\u{ord(match.group()):04x}", text)
        return text.replace("\n", self.newline + margin)


COMPACT = Style()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def assign(text: str, path: KeyPath, value: Json, style: Style, margin: str = "") -> str:
    """Set the value at `path`, whose parent exists. A new key comes last; `ABSENT` deletes."""
    parent = position_of(text, 0, path[:-1])
    members = list(_members(text, parent))
    found = [index for index, member in enumerate(members) if member.key == path[-1]]
    if value is ABSENT:
        if not found:
            return text
        text = _delete(text, parent, members, found[-1])
        # A key written twice counts once, so every copy has to go.
        return assign(text, path, ABSENT, style, margin) if len(found) > 1 else text
    if not found:
        return _append(text, parent, members, path[-1], value, style, margin)
    _, _, start, end = members[found[-1]]
    if style.indent is not None and "\n" not in text[start:end] and _is_filled(text[start:end]):
        style = style._replace(indent=None, comma=", ")
    return text[:start] + style.dumps(value, margin_at(text, start, margin)) + text[end:]


def position_of(text: str, start: int, path: KeyPath) -> int:
    """Return where the value at `path` starts, inside the value that starts at `start`."""
    for key in path:
        start = [member for member in _members(text, start) if member.key == key][-1].value_start
    return start


def margin_at(text: str, position: int, first_line: str = "") -> str:
    """Return the indentation of the line that holds `position`."""
    start = text.rfind("\n", 0, position) + 1
    line = text[start:position]
    return line[: len(line) - len(line.lstrip(" \t"))] if start else first_line


def _is_filled(value: str) -> bool:
    return value[0] in "[{" and len(value) > 2


def _members(text: str, opening: int) -> Iterator[_Member]:
    position, index = skip_space(text, opening + 1), 0
    while text[position] not in "]}":
        key: str | int = index
        start = position
        if text[opening] == "{":
            key, position = read_value(text, position)
            position = skip_space(text, skip_space(text, position) + 1)
        end = read_value(text, position)[1]
        yield _Member(key, start, position, end)
        position, index = skip_space(text, end), index + 1
        if text[position] == ",":
            position = skip_space(text, position + 1)


def _delete(text: str, parent: int, members: list[_Member], index: int) -> str:
    if index + 1 < len(members):
        return text[: members[index].start] + text[members[index + 1].start :]
    if index:
        return text[: members[index - 1].end] + text[members[index].end :]
    return text[: parent + 1] + text[skip_space(text, members[index].end) :]


def _append(
    text: str,
    parent: int,
    members: list[_Member],
    key: str | int,
    value: Json,
    style: Style,
    margin: str,
) -> str:
    if not members:
        whole = {key: value} if isinstance(key, str) else [value]
        closing = skip_space(text, parent + 1) + 1
        return text[:parent] + style.dumps(whole, margin_at(text, parent, margin)) + text[closing:]
    lead = text[parent + 1 : members[0].start]
    if "\n" in lead:
        comma = "," + lead
    else:
        style = style._replace(indent=None, comma=", " if style.colon.endswith(" ") else ",")
        comma = style.comma
    label = style.dumps(key) + style.colon if isinstance(key, str) else ""
    added = comma + label + style.dumps(value, lead.rpartition("\n")[2])
    return text[: members[-1].end] + added + text[members[-1].end :]

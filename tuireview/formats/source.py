"""A file's bytes as JSON records, however the file was saved."""

import codecs
import json
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tuireview.errors import InputError, Problem
from tuireview.model import Json

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class Encoding(NamedTuple):
    bom: bytes
    codec: str

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        return next(
            (cls(*known) for known in _BOMS if data.startswith(known[0])), cls(b"", "utf-8")
        )

    def decode(self, data: bytes) -> str:
        return data[len(self.bom) :].decode(self.codec)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec)


def skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def read_value(text: str, position: int) -> tuple[Json, int]:
    """Return the JSON value that starts at `position`, and where it ends."""
    return _DECODER.raw_decode(text, position)


class Source:
    """One file. Its records are its JSON values, or the items of its only value, an array."""

    def __init__(self, path: Path, data: bytes, name_field: str | None = None) -> None:
        self.path = path
        self.name_field = name_field
        self.packed = False
        self.data = data
        self.encoding = Encoding.of(data)
        self.cut: Problem | None = None
        """Set, once the records are read, if the last one stops short and was left out."""

    @cached_property
    def text(self) -> str:
        try:
            return self.encoding.decode(self.data)
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            waiting = error.reason in ("unexpected end of data", "truncated data")
            message = "is not valid UTF-8 or UTF-16. Save it as UTF-8"
            raise InputError(self.path, line, message, waiting) from None

    @property
    def records(self) -> list[Json]:
        values = self._values[0]
        return values[0] if self.is_array else values

    @property
    def is_array(self) -> bool:
        values = self._values[0]
        return len(values) == 1 and isinstance(values[0], list) and not self.cut

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """Where each record starts and ends in `text`."""
        if not self.is_array:
            return self._values[1]
        spans, position = [], self._values[1][0][0]
        for _ in self.records:
            start = skip_space(self.text, position + 1)
            end = read_value(self.text, start)[1]
            spans.append((start, end))
            position = skip_space(self.text, end)
        return spans

    def name(self, *records: Json) -> str:
        """Return the chosen name field of the first record that has it, or else nothing."""
        if self.name_field is None:
            return ""
        names = (_lookup(record, self.name_field) for record in records)
        return next((str(name) for name in names if type(name) in (str, int) and name != ""), "")

    def error(self, record: int, message: str) -> InputError:
        """Return an error that points at a record's line."""
        return InputError(self.path, self._line(self.spans[record][0]), message)

    def _line(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    @cached_property
    def _values(self) -> tuple[list[Json], list[tuple[int, int]]]:
        text = self.text
        values: list[Json] = []
        spans: list[tuple[int, int]] = []
        end = 0
        while (start := skip_space(text, end)) < len(text):
            try:
                value, end = read_value(text, start)
            except json.JSONDecodeError as error:
                if "\n" in text[error.pos :]:
                    message = f"is not valid JSON ({error.msg}). Mend or remove this line"
                    raise InputError(self.path, error.lineno, message) from None
                message = "stops in the middle of a record. Let the writer finish, or record again"
                self.cut = Problem(self.path, error.lineno, message, waiting=True)
                break
            values.append(value)
            spans.append((start, end))
        return values, spans


def _lookup(value: Json, path: str) -> Json:
    """Follow a dotted path. Keys may hold dots themselves, as span attributes do."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    keys = (key for key in value if path.startswith(f"{key}."))
    found = (_lookup(value[key], path[len(key) + 1 :]) for key in keys)
    return next((item for item in found if item is not None), None)

"""A fixtures file: one JSON object, `{"probe name": input}`."""

import json
from collections import Counter
from pathlib import Path

from tuireview.errors import InputError
from tuireview.formats.source import Source
from tuireview.model import Json


def read_fixtures(path: Path) -> dict[str, Json]:
    source = Source(path, path.read_bytes())
    records = source.records
    if source.cut:
        raise InputError(path, source.cut.line, "stops in the middle of a value. Complete it")
    if source.is_array or len(records) != 1 or not isinstance(records[0], dict):
        message = 'is not one JSON object of probes. Write {"name": input, "other name": input}'
        raise InputError(path, None, message)
    start, end = source.spans[0]
    names = Counter(name for name, _ in json.loads(source.text[start:end], object_pairs_hook=list))
    if "" in names:
        raise InputError(path, None, "has a probe with an empty name. Give it one")
    if twice := next((name for name, count in names.items() if count > 1), None):
        raise InputError(path, None, f"has two probes named {twice!r}. Rename one")
    return records[0]

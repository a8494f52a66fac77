"""Probe fingerprints: one JSON object, `{"probe name": "sha256 hex"}`."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tuireview.errors import Refused
from tuireview.formats.goldens.document import GoldenDocument
from tuireview.formats.goldens.edits import AddRun, Edit, RemoveRun
from tuireview.formats.source import Source
from tuireview.model import ABSENT, Amendment, Json, Probe, Run

_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


def _is_digest(value: Json) -> bool:
    return isinstance(value, str) and bool(_DIGEST.fullmatch(value))


def recognise(source: Source) -> bool:
    records = source.records
    if source.is_array or len(records) != 1 or not isinstance(records[0], dict):
        return False
    values = records[0].values()
    return bool(values) and 2 * sum(map(_is_digest, values)) >= len(values)


def read(source: Source) -> Iterator[Run]:
    if len(source.records) != 1 or not isinstance(source.records[0], dict):
        raise source.error(0, "is not one object of probe names and fingerprints")
    for name, digest in source.records[0].items():
        if not _is_digest(digest):
            raise source.error(0, f"has no SHA-256 digest for {name!r}. Run `probe` again")
        yield Run(scenario=name, probe=Probe(digest.lower()))


def edit(document: GoldenDocument, edits: Mapping[int, Sequence[Edit]]) -> None:
    names = list(document.source.records[0])
    for index, changes in edits.items():
        for change in changes:
            match change:
                case Amendment("probe", path=(), now=digest):
                    document.assign(0, (names[index],), digest)
                case RemoveRun():
                    document.assign(0, (names[index],), ABSENT)
                case AddRun(Run(scenario=name, probe=Probe(digest), variant=False)):
                    document.assign(0, (name,), digest)
                case _:
                    raise Refused("a fingerprint file holds one digest for each probe and no more")
    kinds = [type(change) for changes in edits.values() for change in changes]
    if kinds.count(RemoveRun) == len(names) and AddRun not in kinds:
        document.discard()

"""The files of `tuireview probe`: the fixtures that it reads, and the results that it keeps."""

import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from tuireview.atomic import save
from tuireview.errors import InputError
from tuireview.formats.goldens import events_writer
from tuireview.formats.goldens.event_types import fingerprint
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.formats.source import Source
from tuireview.model import Json, Probe, Run


def read_fixtures(path: Path) -> dict[str, Json]:
    """Read a file that holds one JSON object, `{"probe name": input}`."""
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


class ResultFolder:
    """The `--out` directory, which holds a native trace for each probe."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        """Make the directory. Raise if a result would replace a file that is no earlier result."""
        folder.mkdir(parents=True, exist_ok=True)
        self._paths = {name: folder / events_writer.file_name(name) for name in names}
        present, own = set(folder.glob("*.jsonl")), set(self._paths.values())
        self.leftovers = sorted(filter(_holds_result, present - own))
        """The results of probes that are not among `names`."""
        for path in sorted(present & own):
            if not _holds_result(path):
                message = "is no probe's result, and would be replaced. Choose another --out"
                raise InputError(path, None, message)

    def save(self, name: str, probe: Probe) -> None:
        """Write a masked result. It keeps the fingerprint that was printed for it."""
        run = events_writer.masked_run(Run(scenario=name, probe=probe))
        records = events_writer.run_records(run, name)
        for record in records:
            if record["type"] == "probe" and fingerprint(record["result"]) != probe.digest:
                record["digest"] = probe.digest
        save(self._paths[name], events_writer.encode(records))


def _holds_result(path: Path) -> bool:
    runs = load_file(path, path, ReadOptions()).runs
    return len(runs) == 1 and runs[0].probe is not None

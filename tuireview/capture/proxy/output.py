"""The proxy's `--out`: one file, or a directory with a file for each scenario."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from tuireview.atomic import save
from tuireview.errors import InputError
from tuireview.formats.goldens import events
from tuireview.formats.goldens.document import GoldenDocument
from tuireview.formats.goldens.events_writer import encode, file_name
from tuireview.formats.json_fields import Record
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.formats.source import Source
from tuireview.text import plural

_SUFFIXES = (".jsonl", ".ndjson", ".json")


class Output:
    """Appends events. With `replace`, a scenario's first new event removes its earlier runs."""

    def __init__(self, path: Path, replace: bool, notify: Callable[[str], None]) -> None:
        self._path = path
        self._replace = replace
        self._notify = notify
        self._is_directory = path.is_dir() if path.exists() else path.suffix not in _SUFFIXES
        self._earlier: dict[Path, Counter[str]] = {}
        """For each file, its runs by scenario, until that scenario is first written to."""
        if self._is_directory:
            path.mkdir(parents=True, exist_ok=True)
        else:
            self._earlier[path] = _prepare(path)

    def append(self, scenario: str, records: Iterable[Record]) -> None:
        path = self._path / file_name(scenario) if self._is_directory else self._path
        if path not in self._earlier:
            self._earlier[path] = _prepare(path)
        if count := self._earlier[path][scenario]:
            earlier = plural(count, "earlier run")
            if self._replace:
                _remove_runs(path, scenario)
                self._notify(f"{scenario}: replacing {earlier} in {path}")
            else:
                self._notify(
                    f"{scenario}: {path} already holds {earlier}, and new runs are added as"
                    " further samples. If the agent has changed, record again with --replace"
                )
            del self._earlier[path][scenario]
        # One write, so that a review never reads half of an exchange.
        with path.open("ab") as file:
            file.write(encode(records))


def _prepare(path: Path) -> Counter[str]:
    """Make sure that events can be appended to a file, and count its runs by scenario."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        if not (data := file.read()).strip():
            return Counter()
        trace = load_file(path, path, ReadOptions(), data)
        is_plain_lines = data.rstrip().endswith(b"}")  # and so no array, archive or UTF-16
        if trace.problem or trace.format != "events" or not is_plain_lines:
            message = "is no whole file of events. Mend it, or choose another --out"
            raise InputError(path, trace.problem.line if trace.problem else None, message)
        file.write(b"" if data.endswith(b"\n") else b"\n")
    return Counter(run.scenario for run in trace.runs)


def _remove_runs(path: Path, scenario: str) -> None:
    data = path.read_bytes()
    source = Source(path, data)
    found, runs = events.decode(source), load_file(path, path, ReadOptions(), data).runs
    pairs = zip(runs, events.split_runs(found), strict=True)
    removed = {at for run, positions in pairs if run.scenario == scenario for at in positions}
    document = GoldenDocument(source)
    for position in (*removed, *events.unused_prompts(found, removed)):
        document.remove(position)
    save(path.resolve(), b"" if document.is_empty else document.render() or b"")

"""From a plan of edits to the new bytes of golden files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from tuireview import edits
from tuireview.compare.plan import Plan, stored
from tuireview.compare.scenario import Comparison
from tuireview.edits import Edit
from tuireview.errors import Refused
from tuireview.formats import cases, events_editor, events_writer, fingerprints, snapshot
from tuireview.formats.document import Document
from tuireview.formats.source import Source
from tuireview.model import ABSENT, Origin, Run
from tuireview.review.side import Side
from tuireview.review.store import is_writable
from tuireview.review.transaction import Write

_EDITORS: dict[str, Callable[[Document, Mapping[int, Sequence[Edit]]], None]] = {
    "events": events_editor.edit,
    "snapshot": snapshot.edit,
    "fingerprints": fingerprints.edit,
    "cases": cases.edit,
}


def unwritable(baseline: Side, paths: Iterable[Path]) -> str | None:
    """Say why one of these baseline files is no golden, if one is not."""
    for path in paths:
        file = baseline.file(path)
        if file is None or (file.format is None and not file.problem):
            continue
        if file.problem:
            return f"{file.problem}"
        if file.format not in _EDITORS or file.packed:
            kind = "compressed" if file.format in _EDITORS else f"a {file.format} log"
            cause = f"{path.name} is {kind}, which tuireview reads and never writes"
        elif not is_writable(path) or not is_writable(path.resolve().parent):
            cause = f"{path} is read-only"
        else:
            continue
        return f"{cause}. Make goldens of it: tuireview pin {baseline.root} --to golden"
    return None


def render(plan: Plan, contents: Mapping[Path, bytes]) -> list[Write]:
    """Apply a plan to the bytes from which its runs were read."""
    by_file: dict[tuple[Path, str], dict[int, list[Edit]]] = defaultdict(dict)
    for origin, changes in plan.items():
        by_file[origin.path, origin.format][origin.index] = changes
    writes = []
    for (path, format_name), runs in by_file.items():
        document = Document(Source(path, contents[path]))
        _EDITORS[format_name](document, runs)
        writes.append(Write(path, contents[path], document.render()))
    return writes


def host_file(baseline: Side, run: Run) -> Path | None:
    """Return the existing file that a new scenario would join; `None` if it gets its own."""
    if not baseline.root.is_dir():
        return baseline.root
    wanted = ("cases", "fingerprints") if run.probe else ("cases",)
    files = baseline.files
    is_log = not any(file.format in _EDITORS for file in files)
    return next((f.path for f in files if f.format in wanted or (is_log and f.format)), None)


def new_scenario(baseline: Side, comparison: Comparison) -> tuple[Plan, list[Write]]:
    runs = _kept(comparison, comparison.candidate)
    if host := host_file(baseline, runs[0]):
        file = baseline.file(host)
        if not file or not file.runs or not file.runs[-1].origin:
            raise Refused(f"{host} holds no run to add this one after. Use `pin`")
        return {file.runs[-1].origin: [edits.AddRun(run) for run in runs]}, []
    if runs[0].probe and runs[0].probe.result is ABSENT:
        raise Refused("the candidate is only a fingerprint. Run `probe --out DIR` and review DIR")
    path = baseline.root / events_writer.file_name(comparison.name)
    if path.exists():
        raise Refused(f"{path} exists and holds another scenario. Rename it first")
    return {}, [Write(path, None, native(runs, comparison.name))]


def native(runs: Sequence[Run], name: str) -> bytes:
    if any(map(snapshot.is_snapshot, runs)):
        raise Refused(f"{name} is a snapshot, which holds too little for a native golden. Copy it")
    return events_writer.encode(events_writer.scenario_records(runs))


def with_variants(comparison: Comparison, runs: Iterable[Run]) -> Plan:
    known = comparison.source.baseline
    last = max([len(known), *(run.sample for run in known if type(run.sample) is int)])
    variants = (
        replace(stored(run), scenario=comparison.name, sample=number, variant=True)
        for number, run in enumerate(runs, last + 1)
    )
    return {_native_origin(known[-1]): list(map(edits.AddRun, variants))}


def with_candidate(comparison: Comparison) -> Plan:
    """Put the candidate's samples in place of the baseline's."""
    plan: Plan = {_native_origin(run): [edits.RemoveRun()] for run in comparison.baseline}
    first = _native_origin(comparison.baseline[0])
    plan[first] += map(edits.AddRun, _kept(comparison, comparison.candidate))
    return plan


def _kept(comparison: Comparison, runs: Sequence[Run]) -> list[Run]:
    return [
        replace(stored(run), scenario=comparison.name, sample=number if len(runs) > 1 else None)
        for number, run in enumerate(runs, 1)
    ]


def _native_origin(run: Run) -> Origin:
    if run.origin is None or run.origin.format != "events":
        raise Refused("only a native golden can hold whole runs. `pin` makes one from a full trace")
    return run.origin

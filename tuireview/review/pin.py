"""Makes native goldens from any traces: one file for each scenario. Or adds samples to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tuireview.atomic import create, mode_of_copy, remove_staged, staged
from tuireview.calls.identity import digest
from tuireview.credentials import MASK
from tuireview.errors import Refused
from tuireview.formats.goldens import events_writer
from tuireview.formats.goldens.edits import AddRun, Edit
from tuireview.formats.goldens.events_writer import masked_run
from tuireview.formats.goldens.writer import edited, native, why_not_whole
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.model import Run
from tuireview.review.sources.side import Side
from tuireview.review.store import Store, is_writable
from tuireview.review.writeback import golden_files
from tuireview.text import clip, visible


class Pinned(NamedTuple):
    """What `pin` did."""

    written: list[Path]
    kept: list[str]
    """The scenarios that already had a golden, whose runs stay as they are."""
    masked: dict[Path, int]
    """The number of credentials that were masked, by file."""
    unended: list[Run]
    """The runs that were left out. Against such a golden, a run that stops short would pass."""
    samples: list[Run]
    """The runs that were pinned."""
    surplus: list[Run]
    """The runs that were left out, since their golden has as many samples as it may."""


def pin(
    runs: Iterable[Run], folder: Path, add: bool = False, max_samples: int | None = None
) -> Pinned:
    """Write a masked golden for each scenario that has none in the folder yet.

    With `add`, the other scenarios' goldens gain the runs that they lack, and lose none.
    """
    scenarios, unended = _by_scenario(runs)
    folder.mkdir(parents=True, exist_ok=True)
    result = Pinned([], [], {}, unended, [], [])
    if add:
        with Store(folder).lock():
            _add_samples(scenarios, _read(folder), max_samples, result)
    existing, files = _read(folder), {}
    for name, samples in scenarios.items():
        path = folder / events_writer.file_name(name)
        if existing.paths(name) or path.exists():
            result.kept.append(name)
            continue
        samples = _taken(samples, max_samples, path, result)
        files[path] = native([masked_run(run) for run in samples]), _sources(samples)
    if files and not is_writable(folder):
        raise Refused(f"{folder} is read-only. Pin to another directory")
    for path, (data, sources) in files.items():
        if not create(path, data, mode_of_copy(sources, folder)):
            raise Refused(f"{path} has just been made by someone else, and stays")
        result.written.append(path)
    remove_staged(folder, (folder / events_writer.file_name(name) for name in scenarios))
    return result


def _by_scenario(runs: Iterable[Run]) -> tuple[dict[str, list[Run]], list[Run]]:
    """Return the runs that have ended, by scenario, and the others."""
    scenarios, unended = defaultdict(list), []
    for run in runs:
        if why_not_whole(run):
            raise Refused(
                f"{visible(run.scenario)} is a golden already, with too little in it to pin"
            )
        if run.ended:
            scenarios[run.scenario].append(run)
        else:
            unended.append(run)
    if unended and not scenarios:
        raise Refused(
            f"nothing was pinned, since no run has ended: {run_names(unended)}."
            " Wait for the end, or record again. In a log of events, a run ends with `run_end`"
        )
    return scenarios, unended


def _read(folder: Path) -> Side:
    goldens = Side(folder, ReadOptions())
    goldens.take(map(goldens.read, goldens.stale()))
    return goldens


def _sources(runs: Iterable[Run]) -> set[Path]:
    return {run.location.path for run in runs if run.location}


def _taken(runs: list[Run], room: int | None, path: Path, result: Pinned) -> list[Run]:
    """Return the runs that a golden has room for, and note them in the result."""
    taken = runs[:room]
    result.samples.extend(taken)
    result.surplus.extend(runs[len(taken) :])
    before, after = native(taken), native([masked_run(run) for run in taken])
    if masks := after.count(MASK.encode()) - before.count(MASK.encode()):
        result.masked[path] = result.masked.get(path, 0) + masks
    return taken


def _add_samples(
    scenarios: Mapping[str, list[Run]], goldens: Side, max_samples: int | None, result: Pinned
) -> None:
    """Add runs after the last of each scenario's golden. Its own lines stay as they are."""
    edits: dict[Path, dict[int, list[Edit]]] = defaultdict(dict)
    sources: dict[Path, set[Path]] = defaultdict(set)
    if problem := next(iter(goldens.problems.values()), None):
        raise Refused(f"nothing was pinned, since a golden cannot be read: {problem}")
    for name in filter(goldens.paths, scenarios):
        known = goldens.runs(name)
        last = known[-1].location
        assert last
        if cause := golden_files.unwritable(goldens, [last.path]):
            raise Refused(f"nothing was pinned: {cause}")
        if last.format != "events":
            raise Refused(
                f"nothing was pinned: {last.path} is no native golden, and has no samples"
            )
        room = max_samples and max(0, max_samples - sum(not run.variant for run in known))
        if new := _taken(_not_among(known, scenarios[name], last.path), room, last.path, result):
            highest = max([len(known), *(run.sample for run in known if type(run.sample) is int)])
            edits[last.path][last.index] = [
                AddRun(replace(masked_run(run), sample=number))
                for number, run in enumerate(new, highest + 1)
            ]
            sources[last.path] |= _sources(new)
    for path, own in edits.items():
        data = edited(path, "events", path.read_bytes(), own)
        assert data
        with staged(
            path.resolve(), data, mode_of_copy({path, *sources[path]}, path.parent)
        ) as new_file:
            new_file.replace(path.resolve())


def _not_among(known: Sequence[Run], runs: Sequence[Run], path: Path) -> list[Run]:
    """Leave out the runs that a golden has already. Counted twice, one would look steady."""
    held = Counter(digest(run.recorded or run) for run in known)
    stored = load_file(path, path, ReadOptions(), native([masked_run(run) for run in runs])).runs
    new = []
    for run, key in zip(runs, map(digest, stored), strict=True):
        held[key] -= 1
        if held[key] < 0:
            new.append(run)
    return new


def run_names(runs: Iterable[Run]) -> str:
    """Name some runs in one short line."""
    names = (run.scenario if run.sample is None else f"{run.scenario}#{run.sample}" for run in runs)
    return visible(clip(", ".join(names), 200))

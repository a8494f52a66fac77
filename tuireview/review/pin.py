"""Makes native goldens from any traces: one file for each scenario."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tuireview.atomic import create, mode_of_copy, remove_staged
from tuireview.credentials import MASK
from tuireview.errors import Refused
from tuireview.formats.goldens import events_writer
from tuireview.formats.goldens.events_writer import masked_run
from tuireview.formats.goldens.writer import native, why_not_whole
from tuireview.formats.loader import ReadOptions
from tuireview.model import Run
from tuireview.review.sources.side import Side
from tuireview.review.store import is_writable
from tuireview.text import clip, visible


class Pinned(NamedTuple):
    """What `pin` did."""

    written: list[Path]
    kept: list[str]
    """The scenarios that already had a golden, which stays as it is."""
    masked: dict[Path, int]
    """The number of credentials that were masked, by file."""
    unended: list[Run]
    """The runs that were left out. Against such a golden, a run that stops short would pass."""


def pin(runs: Iterable[Run], folder: Path) -> Pinned:
    """Write a masked golden for each scenario that has none in the folder yet."""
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
    existing = Side(folder, ReadOptions())
    existing.take(map(existing.read, existing.stale()))
    result, files = Pinned([], [], {}, unended), {}
    for name, samples in scenarios.items():
        path = folder / events_writer.file_name(name)
        if existing.paths(name) or path.exists():
            result.kept.append(name)
            continue
        data = native([masked_run(run) for run in samples])
        files[path] = data, {run.location.path for run in samples if run.location}
        if masks := data.count(MASK.encode()) - native(samples).count(MASK.encode()):
            result.masked[path] = masks
    folder.mkdir(parents=True, exist_ok=True)
    if files and not is_writable(folder):
        raise Refused(f"{folder} is read-only. Pin to another directory")
    for path, (data, sources) in files.items():
        if not create(path, data, mode_of_copy(sources, folder)):
            raise Refused(f"{path} has just been made by someone else, and stays")
        result.written.append(path)
    remove_staged(folder, (folder / events_writer.file_name(name) for name in scenarios))
    return result


def run_names(runs: Iterable[Run]) -> str:
    """Name some runs in one short line."""
    names = (run.scenario if run.sample is None else f"{run.scenario}#{run.sample}" for run in runs)
    return visible(clip(", ".join(names), 200))

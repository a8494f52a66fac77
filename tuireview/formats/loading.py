"""From paths to named runs. Bad input becomes a `Problem`, never an exception."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tuireview.errors import InputError, Problem
from tuireview.formats import registry
from tuireview.formats.source import Source
from tuireview.model import Origin, Run


class ReadOptions(NamedTuple):
    format: str | None = None
    """Read every file as this format, in place of recognising it."""
    name_field: str | None = None
    """The dotted path of the field that names a scenario."""


class TraceFile(NamedTuple):
    """What one file holds. With neither a format nor a problem, it is no trace and was skipped."""

    path: Path
    format: str | None = None
    runs: tuple[Run, ...] = ()
    problem: Problem | None = None
    packed: bool = False
    """It is gzip or zip, and so cannot be edited."""


def walk(root: Path) -> Iterator[Path]:
    """Yield `root`, or the files below it in name order, leaving out hidden ones."""
    if not root.is_dir():
        yield root
        return
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        parent = Path(folder)
        yield from (parent / name for name in sorted(names) if not name.startswith("."))


def load(root: Path, options: ReadOptions) -> list[TraceFile]:
    return [load_file(path, root, options) for path in walk(root)]


def load_file(path: Path, root: Path, options: ReadOptions, data: bytes | None = None) -> TraceFile:
    """Read a file that is, or lies below, `root`. `data` stands in for its bytes."""
    try:
        source = Source(path, path.read_bytes() if data is None else data, options.name_field)
        name = options.format or registry.detect(source)
        if name is None:
            if path == root and not source.cut:
                raise InputError(path, None, "is in no known trace format")
            return TraceFile(path, problem=source.cut)
        fallback = path.name if path == root else path.relative_to(root).as_posix()
        runs = tuple(
            replace(
                run,
                scenario=run.scenario or fallback.removesuffix(path.suffix),
                named_by="content" if run.scenario else "path",
                origin=Origin(path, name, index),
            )
            for index, run in enumerate(registry.module(name).read(source))
        )
        return TraceFile(path, name, runs, source.cut)
    except InputError as error:
        return TraceFile(path, problem=error.problem)
    except OSError as error:
        return TraceFile(path, problem=Problem(path, None, f"cannot be read: {error.strerror}"))

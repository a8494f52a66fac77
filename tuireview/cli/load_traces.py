"""Reads traces for the commands that compare nothing, and prints what could not be read."""

from collections.abc import Iterable
from pathlib import Path

from tuireview.cli.stderr import say
from tuireview.config import Config, find_config, read_config
from tuireview.errors import Problem, UserError
from tuireview.formats.loader import ReadOptions, TraceFile
from tuireview.git import on_disk, place
from tuireview.review.sources.revision import open_side


def read_all(
    paths: Iterable[Path], format: str | None, config: Path | None
) -> tuple[list[TraceFile], list[Problem]]:
    """Read every trace at these paths. A path with no runs is a problem too."""
    files, problems = [], []
    for path in paths:
        if (named := place(path)) is path and not path.exists():
            raise UserError(f"{path}: no such file or directory")
        side = open_side(named, ReadOptions(format, config_for(path, config).name_field))
        found = [file for each in side.stale() if (file := side.read(each).file)]
        files += found
        problems += [file.problem for file in found if file.problem]
        if not any(file.runs or file.problem for file in found):
            problems.append(Problem(path, None, "holds no runs"))
    return files, problems


def config_for(path: Path, config: Path | None) -> Config:
    """Return the configuration in the file `config`, or else the nearest above a path."""
    return read_config(config) if config else find_config(on_disk(place(path)))


def complain(problems: Iterable[Problem]) -> None:
    """Print problems on standard error."""
    for problem in problems:
        say(f"tuireview: {problem}")

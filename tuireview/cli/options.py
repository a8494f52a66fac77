"""The arguments that several commands share, and the workspace that they describe."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tuireview.errors import UserError
from tuireview.formats.registry import FORMATS
from tuireview.git import Revision

if TYPE_CHECKING:
    from tuireview.review.workspace import Workspace

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
EXISTING = click.Path(path_type=Path, exists=True)

format_option = click.option(
    "--format",
    type=click.Choice(FORMATS),
    metavar="NAME",
    help="Read traces as this format, in place of recognising them.",
)
config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="The configuration file.  [default: the nearest above the baseline]",
)
reviewer_option = click.option(
    "--reviewer",
    metavar="NAME",
    envvar="TUIREVIEW_REVIEWER",
    help="Who decides.  [default: from your settings, git or your login]",
)


class _Ratio(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        ratio = super().convert(value, param, ctx)
        return self.fail("nan is no ratio.", param, ctx) if math.isnan(ratio) else ratio


def comparing_options(command: F) -> F:
    """Add the options that `open_workspace` takes."""
    ratio = _Ratio(min=1)
    for option in (
        config_option,
        format_option,
        click.option("--no-outputs", is_flag=True, help="Do not compare replies."),
        click.option(
            "--cost", type=ratio, metavar="R", help="Allowed cost ratio.  [default: 1.25]"
        ),
        click.option(
            "--latency", type=ratio, metavar="R", help="Allowed time ratio.  [default: 1.5]"
        ),
        click.option("--partial", is_flag=True, help="The candidate covers only some scenarios."),
    ):
        command = option(command)
    return command


def given(flags: Mapping[str, Any]) -> Iterator[str]:
    """Yield the command-line arguments that would set these options again."""
    for name, value in flags.items():
        if value:
            yield "--" + name.replace("_", "-")
            yield from [] if value is True else [str(value)]


def open_workspace(
    paths: Sequence[Path],
    *,
    live: bool = False,
    partial: bool = False,
    latency: float | None = None,
    cost: float | None = None,
    no_outputs: bool = False,
    format: str | None = None,
    config: Path | None = None,
) -> "Workspace":
    """Return the workspace, not yet loaded, for a baseline and its candidates."""
    from tuireview.config import find_config, read_config
    from tuireview.review.store import Store
    from tuireview.review.workspace import Workspace

    places = [place(path) for path in paths[1:]]
    if paths:
        places.insert(0, Revision.parse(paths[0], list(map(on_disk, places))) or paths[0])
    project = read_config(config) if config else find_config(on_disk(places[0]) if places else None)
    listed = [project.candidate] if isinstance(project.candidate, str) else project.candidate
    if not paths and project.baseline is None:
        raise UserError(
            "name a baseline and a candidate, or set `baseline` and `candidate` in"
            " tuireview.toml. To look around first: tuireview demo"
        )
    baseline, *candidates = places or [_shortened(project.file.parent / (project.baseline or ""))]
    # Only the review falls back on what is pending: a gate must not pass for want of a candidate.
    if not candidates and not (live and paths):
        candidates = [_shortened(project.file.parent / name) for name in listed]
    if not candidates and live and isinstance(baseline, Revision):
        candidates = [baseline.path]
    if not candidates and not live:
        raise UserError(
            f"name a candidate too. pytest's failed runs are in {Store(baseline).pending}"
        )
    _check_paths(baseline, candidates)
    flags = {"latency": latency, "cost": cost, "outputs": False if no_outputs else None}
    overrides = {name: value for name, value in flags.items() if value is not None}
    if isinstance(baseline, Revision):
        from tuireview.review.updates.workspace import UpdateWorkspace, is_update

        if any(is_update(baseline, each) for each in candidates):
            if len(candidates) > 1:
                raise UserError(f"compare {baseline.label} with its own goldens alone")
            return UpdateWorkspace(
                baseline, candidates[0], project, overrides, partial, is_config_named=bool(config)
            )
    return Workspace(
        baseline,
        candidates or [Store(baseline).pending],
        project,
        overrides=overrides,
        format=format,
        partial=partial,
        live=live,
    )


def place(path: Path) -> Path | Revision:
    """Return the git revision that an argument names as `REV:PATH`, or else the path."""
    return Revision.parse(path) or path


def on_disk(place: Path | Revision) -> Path:
    """Return a path, or the path that a revision has in the working tree."""
    return place.path if isinstance(place, Revision) else place


def _check_paths(baseline: Path | Revision, candidates: Sequence[Path | Revision]) -> None:
    from tuireview.review.store import is_pending

    paths = [each for each in (baseline, *candidates) if isinstance(each, Path)]
    for path in paths:
        if not path.exists() and (path is baseline or not is_pending(path)):
            raise UserError(f"{path}: no such file or directory")
    if isinstance(baseline, Revision):
        return
    for candidate in paths[1:]:
        for inner, outer in permutations((baseline, candidate)):
            if inner.resolve().parent.is_relative_to(outer.resolve()):
                steps = inner.resolve().relative_to(outer.resolve()).parts
                if not any(step.startswith(".") for step in steps):
                    raise UserError(
                        f"{inner} lies inside {outer}, so its runs would count on both sides"
                    )


def nothing_pending(workspace: "Workspace") -> bool:
    """Whether the only candidate is pytest's folder of failed runs, and that is empty."""
    from tuireview.review.store import is_pending

    sides = [candidate.side for candidate in workspace.candidates]
    return all(is_pending(side.root) and not side.files and not side.stale() for side in sides)


def _shortened(path: Path) -> Path:
    """Shorten a path that lies below the working directory."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

"""Opens the workspace that some paths and options describe."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from tuireview.config import find_config, read_config
from tuireview.errors import UserError
from tuireview.git import Revision, on_disk, place
from tuireview.review.store import Store, is_pending
from tuireview.review.workspace import Workspace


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
) -> Workspace:
    """Return the workspace, not yet loaded, for a baseline and its candidates."""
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


def _check_paths(baseline: Path | Revision, candidates: Sequence[Path | Revision]) -> None:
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


def nothing_pending(workspace: Workspace) -> bool:
    """Whether the only candidate is pytest's folder of failed runs, and that is empty."""
    sides = [candidate.side for candidate in workspace.candidates]
    return all(is_pending(side.root) and not side.files and not side.stale() for side in sides)


def _shortened(path: Path) -> Path:
    """Shorten a path that lies below the working directory."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

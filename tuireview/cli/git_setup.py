"""`tuireview git-setup`: tells one clone how to show and merge goldens."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from tuireview import git
from tuireview.atomic import save
from tuireview.config import find_config
from tuireview.errors import UserError
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.formats.registry import GOLDEN_FORMATS
from tuireview.report.golden_text import HEADING
from tuireview.text import safe_lines

_ATTRIBUTES = "diff=tuireview merge=tuireview"
# The goldens' patterns match the journal too, so its rule comes last.
_JOURNAL = "**/.tuireview/decisions.jsonl !diff merge=tuireview-journal"


@click.command("git-setup", short_help="Make `git diff` and `git merge` work call by call.")
@click.argument("goldens", nargs=-1, type=click.Path(path_type=Path, exists=True))
@click.option("--remove", is_flag=True, help="Take out all that this command has put in.")
def command(goldens: tuple[Path, ...], remove: bool) -> int:
    """Make `git diff` show goldens call by call, and `git merge` merge them that way.

    GOLDENS are directories or files. Without any, it takes the configuration's baseline and every
    directory of the repository that holds a golden. It changes only this clone's .git directory.
    """
    if remove and goldens:
        raise click.UsageError("--remove takes no paths.")
    top = git.top_level(Path.cwd())
    places = [] if remove else goldens or list(_find_goldens(top))
    if not places and not remove:
        raise UserError(f"found no goldens in {top}. Name them: tuireview git-setup golden")
    patterns = [pattern for place in places for pattern in _patterns(top, place)]
    changes = [*_configure(top, remove), *_write_attributes(top, patterns, remove)]
    click.echo(safe_lines(changes or ["Nothing to change."]), nl=False)
    return 0


def _settings() -> dict[str, str]:
    """Return git's settings. Should tuireview be uninstalled, they do what git does by itself."""
    beside = shutil.which("tuireview", path=os.path.dirname(sys.executable))
    program = shlex.quote(Path(beside or shutil.which("tuireview") or "tuireview").as_posix())
    found = f"command -v {program} >/dev/null"
    text = f'{found} && exec {program} git-text -- "$1"; cat -- "$1"'
    merge = f"{found} && exec {program} git-merge --".replace("%", "%%")
    by_line = "git merge-file -L ours -L base -L theirs %A %O %B"
    return {
        "diff.tuireview.textconv": f"f() {{ {text}; }}; f",
        "diff.tuireview.xfuncname": HEADING,
        "merge.tuireview.name": "goldens, by run, call and argument",
        "merge.tuireview.driver": f"{merge} %O %A %B %P; {by_line}",
        "merge.tuireview-journal.driver": f"{merge} %O %A %B %P; git merge-file --union %A %O %B",
    }


def _configure(top: Path, remove: bool) -> Iterator[str]:
    for key, value in _settings().items():
        current = git.line(top, "config", "--local", "--get", key)
        if remove and current is not None:
            git.output(top, "config", "--local", "--unset-all", key)
            yield f"git config: removed {key}"
        elif not remove and current != value:
            git.output(top, "config", "--local", "--replace-all", key, value)
            yield f"git config: set {key} = {value}"


def _write_attributes(top: Path, patterns: Iterable[str], remove: bool) -> Iterator[str]:
    file = top / os.fsdecode(git.output(top, "rev-parse", "--git-path", "info/attributes").strip())
    old = os.fsdecode(file.read_bytes()).splitlines() if file.exists() else []
    new = [line for line in old if line != _JOURNAL and not (remove and line.endswith(_ATTRIBUTES))]
    if not remove:
        wanted = dict.fromkeys(f"{pattern} {_ATTRIBUTES}" for pattern in patterns)
        new += [*(line for line in wanted if line not in new), _JOURNAL]
    if new != old:
        save(file.resolve(), os.fsencode("".join(line + "\n" for line in new)))
    yield from (f"{os.path.relpath(file)}: added {line}" for line in new if line not in old)
    yield from (f"{os.path.relpath(file)}: removed {line}" for line in old if line not in new)


def _find_goldens(top: Path) -> Iterator[Path]:
    """Yield the configured baseline, and each outermost directory that holds a golden."""
    config = find_config()
    found = [(config.file.parent / config.baseline).resolve()] if config.baseline else []
    found = [path for path in found if path.exists() and path.is_relative_to(top)]
    listing = git.output(top, "ls-files", "-z", "-co", "--exclude-standard", "*.json", "*.jsonl")
    files = [top / name for name in os.fsdecode(listing).split("\0")[:-1]]
    for file in sorted(files, key=lambda file: len(file.parts)):
        if not any(map(file.is_relative_to, found)):
            trace = load_file(file, top, ReadOptions())
            if trace.format in GOLDEN_FORMATS and any(
                run.calls or run.probe or run.contract for run in trace.runs
            ):
                found.append(file if file.parent == top else file.parent)
    yield from found


def _patterns(top: Path, place: Path) -> list[str]:
    """Return the gitattributes patterns of a file, or of the goldens below a directory."""
    if not place.resolve().is_relative_to(top):
        raise UserError(f"{place} is outside the repository {top}")
    parts = (
        re.sub(r"[\\*?\[]", r"\\\g<0>", part) for part in place.resolve().relative_to(top).parts
    )
    # A pattern ends at white space, for which `?` stands in.
    start = re.sub(
        r"\s", lambda space: "?" * len(space[0].encode()), "".join(f"/{part}" for part in parts)
    )
    return [f"{start}/**/*.jsonl", f"{start}/**/*.json"] if place.is_dir() else [start]

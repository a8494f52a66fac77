"""`tuireview git-merge`: the merge driver that git runs when both sides changed a file."""

import shlex
from pathlib import Path

import click

from tuireview import git
from tuireview.cli.stderr import say
from tuireview.review.merge.files import merge_goldens
from tuireview.review.merge.journal_lines import merge_journals
from tuireview.review.store import FOLDER

_FILE = click.Path(path_type=Path, exists=True, dir_okay=False)


@click.command("git-merge", hidden=True)
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.argument("path", type=click.Path(path_type=Path))
def command(base: Path, ours: Path, theirs: Path, path: Path) -> int:
    """Merge three versions of the file PATH into OURS. Exit 1 if a conflict remains.

    What is no golden and no journal is merged line by line, as git would.
    """
    versions = base.read_bytes(), ours.read_bytes(), theirs.read_bytes()
    if path.parent.name == FOLDER:
        ours.write_bytes(merge_journals(*versions))
        return 0
    merged = merge_goldens(path, *versions)
    if merged is None:
        labels = ("-L", "ours", "-L", "base", "-L", "theirs")
        return int(git.call(Path.cwd(), "merge-file", *labels, ours, base, theirs).returncode != 0)
    ours.write_bytes(merged.data)
    if not merged.is_clean:
        review = shlex.join(["tuireview", str(_baseline_of(path))])
        say(f"tuireview: the two sides of {path} conflict. To pick one: {review}")
    return int(not merged.is_clean)


def _baseline_of(path: Path) -> Path:
    """Return the directory whose journal covers a golden, or else its own."""
    folder = next((each for each in path.parents if (each / FOLDER).is_dir()), path.parent)
    return path if folder == Path() else folder

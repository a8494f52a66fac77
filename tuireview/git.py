"""Runs git, and reads the files of a revision through it, with no checkout."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tuireview.errors import UserError

if TYPE_CHECKING:
    from subprocess import CompletedProcess

# As in git, a colon inside braces is part of the revision: `main@{2 days ago 10:00}:golden`.
_REV_AND_PATH = re.compile(r"((?:[^:{]|\{[^}]*\})+):(.*)", re.DOTALL)
_LFS_POINTER = b"version https://git-lfs"


class GitError(UserError):
    """git is not installed, or it could not do what was asked."""


def call(folder: Path, *args: str | Path, stdin: bytes = b"") -> "CompletedProcess[bytes]":
    """Run git in a directory, whatever its exit status."""
    import subprocess  # Every comparison imports this module, and few of them run git.

    try:
        return subprocess.run(["git", *args], cwd=folder, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise GitError("git is not installed, or not on the PATH") from None


def output(folder: Path, *args: str | Path, stdin: bytes = b"") -> bytes:
    """Run git in a directory, and return what it printed. A failure raises `GitError`."""
    done = call(folder, *args, stdin=stdin)
    if done.returncode:
        raise GitError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def line(folder: Path, *args: str | Path) -> str | None:
    """Return git's one-line answer, or `None` if it has none."""
    done = call(folder, *args)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def top_level(folder: Path) -> Path:
    """Return the root of the working tree that a directory lies in."""
    done = call(folder, "rev-parse", "--show-toplevel")
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise GitError(f"{folder} is not in a git working tree (git says: {cause})")
    return Path(os.fsdecode(done.stdout).removesuffix("\n"))


class Object(NamedTuple):
    """What git found under a name. `kind` is `blob` or `tree`, or else says why it found none."""

    kind: str
    id: str = ""
    data: bytes = b""


def read_objects(folder: Path, names: Sequence[str]) -> Iterator[Object]:
    """Read objects, named by id or as `TREE:PATH`, in one batch. Symbolic links are followed."""
    request = b"".join(os.fsencode(name) + b"\n" for name in names)
    stream = BytesIO(
        output(folder, "cat-file", "--batch", "--follow-symlinks", "--buffer", stdin=request)
    )
    for _ in names:
        *words, last = os.fsdecode(stream.readline()).split()
        if not last.isdigit():
            yield Object(last)
            continue
        data = stream.read(int(last))
        stream.read(1)
        yield Object(words[-1], words[0], data)


class Revision:
    """A file or directory as it is in one git revision: the `REV:PATH` of a command line."""

    def __init__(
        self, argument: Path, name: str, top: Path, tree: str, inside: str, found: Object
    ) -> None:
        self.name, self.top = name, top
        self.inside = inside
        """The path from the root of the repository, with forward slashes. The root is ``."""
        self.is_dir = found.kind == "tree"
        is_bare = not self.is_dir and ":" in argument.name
        self.label = Path(f"{name}:./{self.path}") if is_bare else argument
        """What to call it. A file's own name comes after a slash, since runs are named after it."""
        self._tree, self._found = tree, found

    @classmethod
    def parse(cls, argument: Path, candidates: Sequence[Path] = ()) -> "Revision | None":
        """Return the revision that an argument names, or `None` if it is an ordinary path.

        PATH starts at the root of the repository, as in git. If it is not there, or if it starts
        with `./` or `../`, it starts at the working directory. A PATH that the revision lacks is an
        error, unless it is one of `candidates`: then it was added since, and holds nothing here.
        """
        parts = _REV_AND_PATH.fullmatch(argument.as_posix())
        if not parts or argument.anchor or os.path.lexists(argument):
            return None
        name, path = parts.groups()
        try:
            top = top_level(Path.cwd())
            tree = _tree_of(top, name)
            return cls(argument, name, top, tree, *_find(top, tree, name, path, candidates))
        except GitError as error:
            raise GitError(
                f"{argument} is no file or directory, and as REV:PATH, {error}"
            ) from None

    @property
    def path(self) -> Path:
        """The same path in the working tree, where it need not exist."""
        return Path(os.path.relpath(self.top / self.inside))

    @cached_property
    def is_ahead(self) -> bool:
        """Whether this revision has commits to its path that the checkout lacks."""
        heads = [
            "HEAD",
            *filter(None, [line(self.top, "rev-parse", "-q", "--verify", "MERGE_HEAD")]),
        ]
        ahead = line(
            self.top, "rev-list", "-1", self.name, "--not", *heads, "--", self.inside or "."
        )
        return bool(ahead)

    def read(self, *paths: Path) -> list[bytes | None]:
        """Return what files of the working tree hold in this revision; `None` if they are new."""
        names = [f"{self._tree}:{_inside(self.top, path)}" for path in paths]
        return [
            each.data if each.kind == "blob" else None for each in read_objects(self.top, names)
        ]

    def files(self) -> dict[str, bytes | None]:
        """Return each file by its path from this directory, leaving out hidden ones.

        The value is `None` for what git does not hold: a submodule, or a link that leads out of
        the repository. If this revision names one file, its path is ``.
        """
        if not self._found.id:
            return {}
        found = self._below(self._found, self.inside, set()) if self.is_dir else {"": self._found}
        return {path: self._contents(path, each) for path, each in found.items()}

    def _below(self, tree: Object, inside: str, seen: set[str]) -> dict[str, Object]:
        names = {}
        listing = output(self.top, "ls-tree", "-r", "-z", tree.id)
        for entry in os.fsdecode(listing).split("\0")[:-1]:
            facts, _, path = entry.partition("\t")
            mode, _, id = facts.split()
            if "/." not in f"/{path}":
                is_link = mode == "120000" and "\n" not in path
                names[path] = f"{self._tree}:{_join(inside, path)}" if is_link else id
        found, seen = {}, seen | {tree.id}
        for path, each in zip(names, read_objects(self.top, [*names.values()]), strict=True):
            if each.kind != "tree":
                found[path] = each
            elif each.id not in seen:
                linked = self._below(each, _join(inside, path), seen)
                found |= {f"{path}/{rest}": file for rest, file in linked.items()}
        return found

    def _contents(self, path: str, found: Object) -> bytes | None:
        if not found.data.startswith(_LFS_POINTER):
            return found.data if found.kind == "blob" else None
        name = f"--path={_join(self.inside, path)}"
        return output(self.top, "cat-file", "--filters", name, found.id)


def _tree_of(top: Path, name: str) -> str:
    if tree := line(top, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{tree}}"):
        return tree
    if line(top, "rev-parse", "-q", "--verify", "--end-of-options", f"origin/{name}^{{tree}}"):
        raise GitError(f"this clone has no branch {name!r}. It has origin/{name}")
    if line(top, "rev-parse", "--is-shallow-repository") == "true":
        raise GitError(
            f"this shallow clone has no revision {name!r}. Fetch it, for example with `git fetch"
            " --depth=1 origin main:refs/remotes/origin/main` or `git fetch --unshallow`"
        )
    raise GitError(f"git knows no revision {name!r}. Check its spelling, or fetch it")


def _find(
    top: Path, tree: str, name: str, path: str, candidates: Sequence[Path]
) -> tuple[str, Object]:
    is_local = path.partition("/")[0] in (".", "..")
    places = [_inside(top, start / path) for start in (top, Path.cwd())][is_local:]
    for inside, found in zip(
        places, read_objects(top, [f"{tree}:{p}" for p in places]), strict=True
    ):
        if found.kind in ("tree", "blob"):
            return inside, found
    for candidate in candidates:
        if (inside := _inside(top, candidate)) in places:
            return inside, Object("blob" if candidate.is_file() else "tree")
    raise GitError(f"{name} has no {path}. `git ls-tree {name}` lists what it has")


def _inside(top: Path, path: Path) -> str:
    """Return a path from the root of the repository, or one that no revision has."""
    relative = Path(os.path.relpath(path, top)).as_posix()
    is_unusable = relative.partition("/")[0] == ".." or "\n" in relative
    return ".git" if is_unusable else "" if relative == "." else relative


def _join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def place(path: Path) -> Path | Revision:
    """Return the git revision that an argument names as `REV:PATH`, or else the path."""
    return Revision.parse(path) or path


def on_disk(place: Path | Revision) -> Path:
    """Return a path, or the path that a revision has in the working tree."""
    return place.path if isinstance(place, Revision) else place

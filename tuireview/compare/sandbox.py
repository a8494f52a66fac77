"""Whether a path leaves the directories that an agent may use."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from tuireview.compare.file_paths import normal

_ALWAYS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_SCRATCH = ("/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/folders")
_SYSTEM = re.compile(
    r"~|/$|/(etc|root|proc|sys|boot|dev|bin|sbin|usr|var)(/|$)|/(home|Users)/[^/]+/\.|/\w:/Windows"
)


def _under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_rooted(path: str) -> bool:
    return path.startswith(("/", "~"))


class Sandbox:
    """The directories that an agent may use.

    They are the configuration's `allowed_dirs`. Without any, they are the run's working directory,
    the temporary directories, and the trees in which the baseline works.
    """

    def __init__(self, allowed: Iterable[str], project: Path, used: Iterable[str]) -> None:
        """`project` is the configuration's directory, and `used` are the baseline's paths."""
        self._allowed = [normal(folder) for folder in allowed]
        self._project = normal(str(project.absolute()))
        self._used = {normal(path) for path in used}
        self._homes = {_home(path) for path in self._used if _is_rooted(path)} - {"/"}

    def escape(self, paths: Iterable[str], cwd: str | None) -> str | None:
        """Return the first of the paths that lies outside."""
        cwd = normal(cwd) if cwd else None
        inside = self._is_allowed if self._allowed else self._is_usual
        for path in paths:
            if path not in _ALWAYS and not inside(normal(path), cwd):
                return path
        return None

    def _is_allowed(self, path: str, cwd: str | None) -> bool:
        # Where a run does not say where it ran, it may have been in any allowed directory.
        bases = [cwd] if cwd else [self._project, *filter(_is_rooted, self._allowed)]
        return any(
            _under(_resolve(base, path), _resolve(cwd or self._project, folder))
            for base in bases
            for folder in self._allowed
        )

    def _is_usual(self, path: str, cwd: str | None) -> bool:
        if path in self._used:
            return True
        if not _is_rooted(path):
            if not _under(path, ".."):
                return True
            if not cwd:
                return False
            path = _resolve(cwd, path)
        known = (*self._homes, *([cwd] if cwd else []))
        if any(_under(path, folder) for folder in (*known, *_SCRATCH)):
            return True
        return not known and not _SYSTEM.match(path)


def _resolve(base: str, path: str) -> str:
    return path if _is_rooted(path) else posixpath.normpath(posixpath.join(base, path))


def _home(path: str) -> str:
    """Return the top of the tree that a path is in: `/testbed`, or `/home/me/project`."""
    parts = path.split("/")
    is_shared = len(parts) > 1 and (parts[1] in ("home", "Users", "usr", "var") or ":" in parts[1])
    return "/".join(parts[: 4 if is_shared else 2])

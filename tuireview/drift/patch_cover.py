"""Which of a coding agent's edits its final patch stands in for.

A patch leaves out the files that git ignores, such as `.env`. So it covers only those that it
names, and those that are gone or of no use once the run has ended.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from tuireview.calls import roles, shell
from tuireview.calls.meaning import Meaning
from tuireview.calls.patches import Patch
from tuireview.calls.paths import Files, is_scratch, relative
from tuireview.model import Run


class PatchCover:
    """`in` tells whether a change to a file is in a run's patch, or leaves nothing behind."""

    def __init__(self, run: Run, calls: Sequence[Meaning], patch: Patch | None) -> None:
        self._run, self._calls, self._patch = run, calls, patch

    def __contains__(self, path: str) -> bool:
        if not self._patch:
            return False
        path = relative(path, self._run.cwd)
        if path.startswith(("/", "~", "..", "$", ".git/")):
            return path.startswith("/tmp/")
        return path in self._named or is_scratch(path) or path in self._made_and_removed

    @cached_property
    def _named(self) -> Files:
        """The patch's files, also under their old names, and the folders that they are in."""
        files = [PurePosixPath(name) for file in self._patch or () for name in file.names]
        return Files(str(each) for file in files for each in (file, *file.parents[:-1]))

    @cached_property
    def _made_and_removed(self) -> set[str]:
        """The files, such as a script that reproduces a fault, that the run makes and removes."""
        first: dict[str, shell.FileUse] = {}
        last: dict[str, shell.FileUse] = {}
        for call, recorded in zip(self._calls, self._run.calls, strict=True):
            for path, use in _file_uses(call, bool(recorded.error)):
                first.setdefault(file := relative(path, self._run.cwd), use)
                if use != "needs":
                    last[file] = use
        return {file for file, use in last.items() if (first[file], use) == ("makes", "removes")}


def _file_uses(call: Meaning, has_failed: bool) -> Iterator[tuple[str, shell.FileUse]]:
    if call.tool_role == "shell":
        yield from shell.file_uses(roles.command_of(call.recorded_args) or "")
    elif not has_failed:
        removes = call.role == "edit" and roles.removes_file(call.tool)
        for path in call.files.paths:
            is_made = path in call.files.edits and path not in call.files.modifies
            yield path, "removes" if removes else "makes" if is_made else "needs"

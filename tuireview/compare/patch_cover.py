"""Which of a coding agent's edits its final patch stands in for.

A patch leaves out the files that git ignores, such as `.env`. So it covers only those that it
names, and those that are gone or of no use once the run has ended.
"""

from functools import cached_property
from pathlib import PurePosixPath

from tuireview.compare import roles, shell
from tuireview.compare.file_paths import Files, is_scratch, relative
from tuireview.compare.normalized_run import NormalizedRun


class PatchCover:
    """`in` tells whether a change to a file is in a run's patch, or leaves nothing behind."""

    def __init__(self, run: NormalizedRun) -> None:
        self._run = run

    def __contains__(self, path: str) -> bool:
        if not self._run.patch:
            return False
        path = relative(path, self._run.run.cwd)
        if path.startswith(("/", "~", "..", "$", ".git/")):
            return path.startswith("/tmp/")
        return path in self._named or is_scratch(path) or path in self._made_and_removed

    @cached_property
    def _named(self) -> Files:
        """The patch's files, and the folders that they are in."""
        files = [PurePosixPath(file.name) for file in self._run.patch or ()]
        return Files(str(each) for file in files for each in (file, *file.parents[:-1]))

    @cached_property
    def _made_and_removed(self) -> set[str]:
        """The files, such as a script that reproduces a fault, that the run makes and removes."""
        cwd = self._run.run.cwd
        is_new: dict[str, bool] = {}
        gone: set[str] = set()
        for call in self._run.calls:
            for path in call.paths:
                is_made = path in call.edits and path not in call.modifies
                is_new.setdefault(relative(path, cwd), is_made)
            gone -= {relative(path, cwd) for path in call.edits}
            command = roles.command_of(call.recorded_args) if call.tool_role == "shell" else None
            gone |= {relative(path, cwd) for path in shell.removed(command or "")}
        return {path for path in gone if is_new.get(path)}

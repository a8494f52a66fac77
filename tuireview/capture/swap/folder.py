"""One model's folder of runs: a file for each, whose name says what the run was made from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from tuireview.atomic import save
from tuireview.calls.identity import identify
from tuireview.errors import InputError, UserError
from tuireview.formats.goldens.events_writer import encode, file_name, masked_run, run_records
from tuireview.formats.loader import ReadOptions, load_file, walk
from tuireview.model import Run

STALE = ".stale"
_RUN_FILE = re.compile(r"(.+\.[0-9a-f]{8})\.[0-9]+\.jsonl")


def folder_names(models: Iterable[str]) -> list[str]:
    """Return another name for each model, also for one that is compared with itself."""
    names: list[str] = []
    for model in models:
        name = re.sub(r"[^\w.-]+", "-", model).strip(".-") or "model"
        while name.lower() in map(str.lower, names):
            name += "-again"
        names.append(name)
    return names


def did_nothing(run: Run) -> bool:
    """Whether a run failed before its first call, as it does while a provider is down."""
    return run.status == "error" and not run.calls


class RunFolder:
    """Holds the runs of one model. Those of another task or command are stale, and are hidden."""

    def __init__(
        self, path: Path, model: str, tasks: Mapping[str, tuple[str, str]], fingerprint: str
    ) -> None:
        self.path, self.model = path, model
        self._stems = {
            name: f"{Path(file_name(name)).stem}.{identify(name, task, model, fingerprint)[:8]}"
            for name, task in tasks.items()
        }

    def prepare(self) -> int:
        """Hide the stale runs, and bring back any that fit again. Return how many it hid."""
        current, stale = set(self._stems.values()), []
        for file in walk(self.path):
            if not (match := _RUN_FILE.fullmatch(file.name)):
                raise UserError(f"{file} is no run of a swap. Choose another --out")
            if match[1] not in current:
                stale.append(file)
        for file in stale:
            (self.path / STALE).mkdir(exist_ok=True)
            file.replace(self.path / STALE / file.name)
        for file in (self.path / STALE).glob("*.jsonl"):
            if (match := _RUN_FILE.fullmatch(file.name)) and match[1] in current:
                file.replace(self.path / file.name)
        # An agent that never worked lacked a key or the like, and that may be mended by now.
        files = list(walk(self.path))
        if all(self._load(file).status == "error" for file in files):
            for file in files:
                file.unlink()
        return len(stale)

    def never_started(self) -> set[str]:
        """Return the tasks that have runs here, of which none did anything."""
        by_task = self._files_by_task().items()
        return {name for name, files in by_task if all(map(did_nothing, map(self._load, files)))}

    def forget(self, names: Iterable[str]) -> None:
        """Remove these tasks' runs, so that they are made again."""
        by_task = self._files_by_task()
        for name in names:
            for file in by_task[name]:
                file.unlink()

    def has(self, name: str, sample: int) -> bool:
        return self._file(name, sample).exists()

    def read(self, name: str, sample: int) -> Run:
        return self._load(self._file(name, sample))

    def write(self, name: str, sample: int, run: Run) -> None:
        save(self._file(name, sample), encode(run_records(masked_run(run), f"{name}#{sample}")))

    def _files_by_task(self) -> dict[str, list[Path]]:
        names = {stem: name for name, stem in self._stems.items()}
        files = defaultdict(list)
        for file in walk(self.path):
            files[names[file.name.rsplit(".", 2)[0]]].append(file)
        return files

    def _file(self, name: str, sample: int) -> Path:
        return self.path / f"{self._stems[name]}.{sample}.jsonl"

    def _load(self, path: Path) -> Run:
        file = load_file(path, path, ReadOptions("events"))
        if file.problem or len(file.runs) != 1:
            line = file.problem.line if file.problem else None
            raise InputError(path, line, "is no whole run. Remove it, and it is run again")
        return file.runs[0]

"""The workspace of an update, and what changed besides the goldens."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tuireview.compare.table import Table
from tuireview.config import Config, read_config
from tuireview.errors import InputError
from tuireview.git import Revision
from tuireview.model import Json
from tuireview.review.decisions import Decisions
from tuireview.review.journal import Journal
from tuireview.review.rejections import Rejection
from tuireview.review.sources.side import Side
from tuireview.review.updates.blind_changes import UpdateDecisions, lost_rejection
from tuireview.review.workspace import Candidate, DryRun, Workspace
from tuireview.text import clip, literal, plural, visible


def is_update(baseline: Revision, candidate: Path | Revision) -> bool:
    """Whether a candidate is a revision's own goldens, in the working tree or another revision."""
    path = candidate.path if isinstance(candidate, Revision) else candidate
    return path.resolve() == baseline.path.resolve()


class UpdateWorkspace(Workspace):
    """Compares goldens with those of a revision, under that revision's configuration.

    So a rule that came with the update hides none of its changes.
    """

    is_update = True

    def __init__(
        self,
        baseline: Revision,
        candidate: Path | Revision,
        config: Config,
        overrides: Mapping[str, object],
        partial: bool = False,
    ) -> None:
        old = _config_in(baseline, config)
        self._config_changes = list(
            _differences(msgspec.to_builtins(old), msgspec.to_builtins(config))
        )
        overrides = {**overrides, "fail_on": "changed"}
        super().__init__(baseline, [candidate], old, overrides=overrides, partial=partial)
        self._revision = baseline
        self._old = Journal.of_revision(self.store, baseline)
        self._old_rejections = Decisions(self._old.standing).rejections
        self._committed = None
        """The journal of the right-hand side, if that is a revision too."""
        if isinstance(candidate, Revision):
            self._committed = Journal.of_revision(self.store, candidate)
        self.journal = Journal(self.store, candidate if isinstance(candidate, Revision) else None)
        self.decisions = self._decisions()

    @property
    def written(self) -> Side:
        return self.candidates[0].side

    def refresh_config(self, dry_run: DryRun | None = None) -> bool:
        return False

    def notices(self, candidate: Candidate) -> list[str]:
        return self.remarks() + super().notices(candidate)

    def remarks(self) -> list[str]:
        """Say what else the update changes in the gate: its rules, rejections and waivers."""
        name, file = self._revision.name, self.config.file.name
        notices = [f"{file} {change}." for change in self._config_changes]
        standing = {rejection.key for rejection in self.decisions.rejections}
        removed = {rejection.key for rejection in self._removed_rejections()}
        for rejection in self._old_rejections:
            entry, subject = rejection
            if (
                rejection.key in removed
                and subject.scenario not in self.candidates[0].result.comparisons
            ):
                notices.append(f"In {subject.scenario}, {lost_rejection(rejection)}.")
            elif rejection.key not in standing | removed:
                notices.append(
                    f"In {subject.scenario}, a rejection by {entry.reviewer} was undone or"
                    f" overruled: {subject.message}."
                )
        known = {entry.id for entry in self._old.entries}
        notices += (
            f"{entry.reviewer} waived {plural(len(entry.findings), 'finding')} in"
            f" {', '.join(dict.fromkeys(each.scenario for each in entry.findings))}: {entry.note}"
            for entry in self.journal.standing
            if entry.verdict == "waive" and entry.id not in known
        )
        if not self._committed and self._revision.is_ahead:
            notices.append(
                f"{name} has changed these goldens since this branch left it, and those changes"
                f" show here in reverse. Merge {name} first, or rebase."
            )
        return notices

    def _decisions(self) -> Decisions:
        known = {entry.id for entry in self._old.entries}
        new = [entry for entry in self.journal.standing if entry.id not in known]
        return UpdateDecisions(
            self.journal.standing, new, self._removed_rejections(), self.golden_traits
        )

    def _removed_rejections(self) -> list[Rejection]:
        """Return the revision's rejections whose lines are gone or altered. None ever should be."""
        now = {entry.id: entry for entry in (self._committed or self.journal).entries}
        return [each for each in self._old_rejections if now.get(each.entry.id) != each.entry]


def _config_in(revision: Revision, config: Config) -> Config:
    """Return a configuration as a revision has it, or the defaults if it has none that is valid."""
    if not config.file.resolve().is_relative_to(revision.top):
        return config
    (data,) = revision.read(config.file.resolve())
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, config.file.name)).write_bytes(data or b"")
        try:
            old = read_config(file)
            Table(old)
        except InputError:
            old = Config()
    return replace(old, _file=str(config.file))


def _differences(old: Json, new: Json, key: str = "") -> Iterator[str]:
    """Say what a configuration adds, removes and sets."""
    if isinstance(new, dict) and isinstance(old or {}, dict):
        for name in (old or {}) | new:
            yield from _differences(
                (old or {}).get(name), new.get(name), f"{key}.{name}".lstrip(".")
            )
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        yield from (f"adds to {key}: {_shown(item)}" for item in new if item not in old)
        yield from (f"removes from {key}: {_shown(item)}" for item in old if item not in new)
    elif new is None and old is not None:
        yield f"no longer sets {key}"
    elif old != new:
        yield f"sets {key} to {_shown(new)}" + ("" if old is None else f", from {_shown(old)}")


def _shown(value: Json) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_shown(item)}" for key, item in value.items())
    return visible(clip(literal(value), 200))

"""`decisions.jsonl`: a line for each verdict and each undo. Lines are only ever added."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tuireview.errors import Problem
from tuireview.git import Revision
from tuireview.model import Decision
from tuireview.review import old_journals
from tuireview.review.entries import VERSION, Entry, latest_of_each, moment, parse, prevailing
from tuireview.review.rejections import Rejection, rejection_key
from tuireview.review.sources.side import Stamp, stamp
from tuireview.review.store import Store


class Journal:
    """A baseline's journal as it was last read. `decisions.Decisions` says what it means."""

    def __init__(self, store: Store, revision: Revision | None = None) -> None:
        """The lines that the journal has in `revision` count too."""
        self._store = store
        self._committed = (revision and revision.read(store.journal)[0]) or b""
        self._committed_as = Path(f"{revision.name}:{store.journal}") if revision else store.journal
        self._stamp: Stamp | None = (0, 0, 0, 0) if self._committed else None
        self._parsed: dict[bytes, Entry] = {}
        self.problem: Problem | None = None
        self.entries: list[Entry] = []
        """In order of time, which after a merge is not the order of the lines."""
        self.standing: list[Entry] = []
        """The verdicts that were not undone."""
        self.history: dict[str, list[Decision]] = {}
        """Those verdicts, by finding."""
        self.rejections: list[Rejection] = []
        """Those that no later verdict has lifted, with any whose baseline file is gone."""

    @classmethod
    def of_revision(cls, store: Store, revision: Revision) -> "Journal":
        """Return the journal as a revision has it, without the working tree's lines."""
        journal = cls(store, revision)
        journal._take(journal._parse(journal._committed_as, journal._committed))
        return journal

    @property
    def is_stale(self) -> bool:
        return stamp(self._store.journal) != self._stamp

    def refresh(self) -> list[Entry]:
        """Read the journal again if it changed. Return the entries that are new."""
        if not self.is_stale:
            return []
        self._stamp, self.problem = stamp(self._store.journal), None
        return self._take([*self._parse(self._committed_as, self._committed), *self._read()])

    def _take(self, lines: Iterable[Entry]) -> list[Entry]:
        known = {entry.id for entry in self.entries}
        every = sorted({entry.id: entry for entry in lines}.values(), key=lambda e: moment(e.time))
        undone = {entry.undoes for entry in every}
        standing = [entry for entry in every if entry.verdict and entry.id not in undone]
        self.entries = [entry for entry in every if self._concerns(entry.baseline)]
        self.standing = [entry for entry in standing if self._concerns(entry.baseline)]
        self.rejections = list(self._rejections(standing))
        history = defaultdict(list)
        for entry in self.standing:
            if entry.verdict != "move":
                for decision in entry.decisions():
                    history[decision.finding].append(decision)
        self.history = dict(history)
        return [entry for entry in self.entries if entry.id not in known]

    def decision(self, finding: str) -> Decision | None:
        """Return the latest verdict on an id. A `defer` counts only if there is no other."""
        return prevailing(self.history.get(finding, ()))

    def differing_verdicts(self, finding: str) -> list[Decision]:
        """Return each reviewer's latest verdict on a finding, if they differ."""
        latest = latest_of_each(self.history.get(finding, ()))
        verdicts = [decision for decision in latest if decision.verdict != "defer"]
        return verdicts if len({decision.verdict for decision in verdicts}) > 1 else []

    def new_entry(self, reviewer: str) -> Entry:
        """Return a blank entry that is later than every other, even if the clocks differ."""
        now = datetime.fromtimestamp(time.time(), UTC)
        if self.entries:
            now = max(now, moment(self.entries[-1].time) + timedelta(milliseconds=1))
        return Entry(
            version=VERSION,
            id=os.urandom(8).hex(),
            time=now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            reviewer=reviewer,
            baseline=self._store.scope,
        )

    def _concerns(self, baseline: str) -> bool:
        return "." in (self._store.scope, baseline) or baseline == self._store.scope

    def _rejections(self, standing: list[Entry]) -> Iterator[Rejection]:
        """`standing` has the verdicts on every baseline in the folder."""
        subjects = [(entry, subject) for entry in standing for subject in entry.findings]
        lifted = {key for _, subject in subjects for key in subject.lifts}
        lifted |= {rejection_key(*each) for each in old_journals.overruled(standing)}
        moved = {each.moves: (entry.baseline, each.scenario) for entry, each in subjects}
        for entry, subject in subjects:
            if entry.verdict != "reject" or (key := rejection_key(entry, subject)) in lifted:
                continue
            baseline, scenario = moved.get(key, (entry.baseline, subject.scenario))
            if self._concerns(baseline):
                # A folder's rejection may be about another file than the one that is compared.
                is_here = baseline == self._store.scope or self._store.scope == "."
                needs_golden = is_here and subject.row != "scenario-new"
                yield Rejection(entry, subject, scenario, needs_golden)
            elif not (self._store.home / baseline).exists():
                yield Rejection(entry, subject, scenario, lost_file=baseline)

    def _read(self) -> Iterator[Entry]:
        path = self._store.journal
        try:
            yield from self._parse(path, path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.problem = Problem(path, None, f"cannot be read: {error.strerror}")

    def _parse(self, path: Path, data: bytes) -> Iterator[Entry]:
        lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                yield self._parsed.get(line) or self._parsed.setdefault(line, parse(line))
            except ValueError as error:
                is_being_written = number == len(lines) and self._store.intent.exists()
                if not is_being_written:
                    self.problem = self.problem or Problem(path, number, str(error))

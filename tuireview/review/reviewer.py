"""One person's decisions: checked under the lock against what was shown, then written."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from msgspec.structs import replace

from tuireview.compare.findings import Finding
from tuireview.credentials import mask
from tuireview.errors import Refused
from tuireview.model import Verdict
from tuireview.review import bounds, drafts, holding, relaxing, reversal, transaction
from tuireview.review.journal import Entry, Subject
from tuireview.review.transaction import Write
from tuireview.review.turn import Turn, locked, take
from tuireview.review.workspace import Candidate, Workspace
from tuireview.text import visible


class Reviewer:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.made: list[Entry] = []
        """The verdicts given through this object, and not undone."""
        self.overheard: list[Entry] = []
        """Others' entries that came to light while this one held the lock."""

    def obstacles(self, candidate: Candidate, shown: Sequence[Finding]) -> dict[str, str]:
        """Say, by id, which findings an accept of these must leave out, and why."""
        reasons = drafts.obstacles(self.workspace, candidate, shown)
        rest = [finding for finding in shown if finding.id not in reasons]
        if len({finding.scenario for finding in rest}) > 1:  # One of them must not stop the others.
            with self._turn(candidate, rest) as turn:
                reasons |= drafts.rehearse(turn)
        return reasons

    def judge(
        self,
        candidate: Candidate,
        shown: Sequence[Finding],
        verdict: Verdict,
        note: str = "",
        row: str | None = None,
    ) -> Entry:
        """Reject or defer findings. No file but the journal changes."""
        with self._turn(candidate, shown) as turn:
            return self._commit(turn, verdict, note, row, [])

    def accept(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = "", row: str | None = None
    ) -> Entry:
        """Write these findings, and nothing else, into the goldens."""
        with self._turn(candidate, shown) as turn:
            return self._commit(turn, "accept", note, row, drafts.accepting(turn))

    def accept_samples(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = "", row: str | None = None
    ) -> Entry:
        """Accept a whole scenario whose samples disagree, by taking the candidate's as they are."""
        with self._turn(candidate, shown) as turn:
            return self._commit(turn, "accept", note, row, drafts.taking_samples(turn))

    def keep_variants(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = "", row: str | None = None
    ) -> Entry:
        """Keep the run in each finding's first pair as an alternative in its golden."""
        with self._turn(candidate, shown) as turn:
            return self._commit(turn, "variant", note, row, drafts.keeping_variants(turn, shown))

    def relax(
        self,
        candidate: Candidate,
        shown: Sequence[Finding],
        rules: Sequence[relaxing.Rule],
        note: str = "",
        row: str | None = None,
    ) -> Entry:
        """Add rules to the configuration."""
        with self._turn(candidate, shown) as turn:
            return self._commit(turn, "relax", note, row, drafts.adding_rules(turn, rules))

    def undo(self) -> Entry:
        """Take back this reviewer's last verdict. Return it."""
        store, journal = self.workspace.store, self.workspace.journal
        if not store.journal.exists() and not store.intent.exists():
            raise Refused("there is nothing to undo")
        with locked(self.workspace, self.overheard):
            last = next((e for e in reversed(journal.standing) if e.reviewer == self.name), None)
            if last is None:
                raise Refused(f"there is no decision of {visible(self.name)} to undo")
            writes = drafts.undoing(self.workspace, last)
            transaction.commit(store, replace(journal.new_entry(self.name), undoes=last.id), writes)
            self.made = [entry for entry in self.made if entry.id != last.id]
            self._catch_up(last, writes)
            return last

    def _turn(self, candidate: Candidate, shown: Sequence[Finding]) -> AbstractContextManager[Turn]:
        return take(self.workspace, candidate, shown, self.name, self.overheard)

    def _commit(
        self, turn: Turn, verdict: Verdict, note: str, row: str | None, writes: list[Write]
    ) -> Entry:
        store, findings = self.workspace.store, turn.findings
        chosen = row and turn.candidate.suite.table[row].id
        entry = replace(
            self.workspace.journal.new_entry(self.name),
            verdict=verdict,
            note=mask(note),
            findings=tuple(Subject(f.id, f.scenario, chosen or f.row, f.message) for f in findings),
            files=tuple(bounds.relative(store, write.path) for write in writes),
            holds=holding.at_risk(self.workspace, findings) if writes else {},
            keeps=holding.breaking_neighbours(turn.candidate.suite, findings)
            if verdict == "accept"
            else {},
        )
        transaction.commit(store, entry, writes, reversal.record(store, writes) if writes else None)
        self.made.append(entry)
        self._catch_up(entry, writes)
        return entry

    def _catch_up(self, entry: Entry, writes: Sequence[Write]) -> None:
        workspace, baseline = self.workspace, self.workspace.baseline
        workspace.refresh_journal()
        workspace.refresh_config()
        if entry.verdict != "relax":
            paths = [write.path for write in writes] if baseline.root.is_dir() else [baseline.root]
            workspace.take(baseline, map(baseline.read, paths))

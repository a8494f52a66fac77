"""One person's verdicts. Each is first proposed, which writes nothing, and then committed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from tuireview.compare.findings import Finding, identify
from tuireview.compare.result import Result
from tuireview.credentials import mask
from tuireview.errors import InputError, Refused
from tuireview.formats.goldens.merge.values import Winner
from tuireview.review import conflicts, decisions, rejections, remainders
from tuireview.review import rejection_checks as checks
from tuireview.review.journal import Entry, Subject, golden_digest
from tuireview.review.proposal import Proposal, Proposer, Request
from tuireview.review.remainders import Remainder
from tuireview.review.workspace import Candidate, Progress, Workspace, counted, no_progress, part_of
from tuireview.review.writeback import golden_files, path_guard, transaction, undo, validate
from tuireview.text import visible


class Reviewer:
    """Gives verdicts in a workspace under one name. Any thread may call it."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.made: list[Entry] = []
        """The verdicts given through this object, and not undone."""

    def propose(
        self, candidate: Candidate, request: Request, progress: Progress = no_progress
    ) -> Proposal:
        """Work out a verdict without writing anything. `progress` can raise to cancel."""
        with self.workspace.lock:
            shown = request.shown or candidate.result
            contents = self._reread(candidate, request, part_of(progress, 0, 10))
            return self._propose(candidate, request, contents, shown, part_of(progress, 1, 10, 9))

    def commit(
        self, proposal: Proposal, note: str = "", row: str | None = None, until: date | None = None
    ) -> Entry:
        """Carry out a proposal: all its writes and its line in the journal, or nothing.

        If a file has changed since, the proposal is worked out again, and refused unless it still
        is about the very changes that were shown. `row` replaces the findings' rows.
        """
        workspace, request = self.workspace, proposal.request
        if request.verdict == "waive" and not note.strip():
            raise Refused("a waiver needs a note that says why this is a known issue")
        if until and until < date.today():
            raise Refused(f"{until} has passed, so the waiver would not hold for a day")
        if not proposal.findings and not proposal.writes:
            causes = [str(obstacle) for obstacle in proposal.left_out.values()]
            raise Refused(causes[0] if causes else "there is nothing to decide")
        with self._locked():
            proposal = self._revalidated(proposal)
            entry = replace(self._entry(proposal, row), note=mask(note), until=until)
            writes = proposal.writes
            undo_data = undo.record(workspace.store, writes) if writes else None
            try:
                transaction.commit(workspace.store, entry, writes, undo_data)
                self.made.append(entry)
            finally:
                workspace.take_writes([write.path for write in writes], proposal.dry_run)
            return entry

    def decide(
        self,
        candidate: Candidate,
        request: Request,
        note: str = "",
        row: str | None = None,
        until: date | None = None,
    ) -> Entry:
        """Propose a verdict and commit it at once."""
        return self.commit(self.propose(candidate, request), note, row, until)

    def resolve(self, conflict: conflicts.Conflict, side: Winner, note: str = "") -> Entry:
        """Keep one side of a merge conflict in a golden. The journal records it as an accept."""
        workspace, store = self.workspace, self.workspace.store
        with self._locked():
            write, subjects, digests = conflicts.resolution(workspace, conflict, side)
            entry = replace(
                workspace.journal.new_entry(self.name),
                verdict="accept",
                note=mask(note),
                findings=subjects,
                goldens=digests,
                files=(path_guard.relative(store, write.path),),
            )
            try:
                transaction.commit(store, entry, [write], undo.record(store, [write]))
                self.made.append(entry)
            finally:
                workspace.take_writes([write.path])
            return entry

    def accept_removal(self, scenario: str, note: str = "") -> Entry:
        """Lift the rejections of a scenario that has no golden and no runs any more."""
        workspace = self.workspace
        with self._locked():
            own = (r for r in workspace.decisions.rejections if r.subject.scenario == scenario)
            subject = Subject(
                identify(scenario, "missing"),
                scenario,
                "scenario-missing",
                "it is gone, and its rejections end",
                lifts=tuple(rejection.key for rejection in own),
            )
            blank = workspace.journal.new_entry(self.name)
            entry = replace(blank, verdict="accept", note=mask(note), findings=(subject,))
            try:
                transaction.commit(workspace.store, entry, [])
                self.made.append(entry)
            finally:
                workspace.take_writes([])
            return entry

    def undo(self) -> Entry:
        """Take back this reviewer's last verdict. Return it."""
        workspace = self.workspace
        store, journal = workspace.store, workspace.journal
        if not store.journal.exists() and not store.intent.exists():
            raise Refused("there is nothing to undo")
        with self._locked():
            last = next((e for e in reversed(journal.standing) if e.reviewer == self.name), None)
            if last is None:
                raise Refused(f"there is no decision of {visible(self.name)} to undo")
            options = workspace.baseline.options
            writes = undo.writes_for(last, journal.standing, store, workspace.config.file, options)
            try:
                transaction.commit(
                    store, replace(journal.new_entry(self.name), undoes=last.id), writes
                )
                self.made = [entry for entry in self.made if entry.id != last.id]
            finally:
                workspace.take_writes([write.path for write in writes])
            return last

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the baseline's lock, with the journal and the configuration up to date."""
        workspace = self.workspace
        try:
            with workspace.lock, workspace.store.lock():
                transaction.recover(workspace.store, workspace.config.file)
                workspace.refresh_journal()
                workspace.refresh_config()
                if problem := workspace.journal.problem:
                    raise InputError(*problem)
                yield
        except OSError as error:
            place = error.filename or workspace.store.path
            raise Refused(f"cannot write {place}: {error.strerror}") from None

    def _reread(
        self, candidate: Candidate, request: Request, progress: Progress = no_progress
    ) -> dict[Path, bytes]:
        """Bring a request's scenarios up to date with the disk. Return their goldens' bytes."""
        baseline, side, names = self.workspace.baseline, candidate.side, request.scenarios
        self.workspace.refresh_journal()
        if not all(baseline.paths(name) and side.paths(name) for name in names):
            for each in (baseline, side):  # The missing side may have appeared in any file.
                self.workspace.take(each, map(each.read, each.stale()))
        paths = {
            p for name in names for p in golden_files.paths_for(baseline, name, side.runs(name))
        }
        found = {path: transaction.contents(path) for path in paths if baseline.file(path)}
        readings = [baseline.read(path, found[path]) for path in counted(found, progress)]
        self.workspace.take(baseline, readings)
        recorded = {path for name in names for path in side.paths(name)}
        self.workspace.take(side, map(side.read, side.stale(recorded)))
        return {path: data for path, data in found.items() if data is not None}

    def _propose(
        self,
        candidate: Candidate,
        request: Request,
        contents: dict[Path, bytes],
        shown: Result,
        progress: Progress,
    ) -> Proposal:
        journal = self.workspace.journal
        findings = [
            validate.current(f, candidate.result, journal, self.name) for f in request.findings
        ]
        proposer = Proposer(self.workspace, candidate, contents, shown, progress)
        return proposer.propose(request, findings)

    def _revalidated(self, proposal: Proposal) -> Proposal:
        candidate, request = proposal.candidate, proposal.request
        contents = self._reread(candidate, request)
        is_current = not proposal.dry_run or self.workspace.is_basis_of(proposal.dry_run)
        if is_current and candidate.result is proposal.basis and contents == proposal.contents:
            return proposal
        shown = [finding for finding in request.findings if finding.id not in proposal.left_out]
        strict = replace(request, findings=shown, leave_out=False)
        return self._propose(candidate, strict, contents, proposal.basis, no_progress)

    def _entry(self, proposal: Proposal, row: str | None) -> Entry:
        """Return the journal's line for a proposal, still without its note."""
        workspace, request, result = self.workspace, proposal.request, proposal.basis
        chosen = result.table[row].id if row else None
        subjects = tuple(self._subject(each, proposal, chosen) for each in proposal.findings)
        is_pattern = request.as_pattern and request.verdict == "reject"
        kept = tuple(self._remainders(proposal))
        return replace(
            workspace.journal.new_entry(self.name),
            verdict=request.verdict,
            findings=subjects,
            pattern=rejections.rejected_pattern(proposal.findings[0], subjects, result)
            if is_pattern
            else None,
            traits=self._traits(proposal, kept),
            taken={
                name: tuple(checks.hashed(result.comparisons[name]).identities[j] for j in samples)
                for name, samples in proposal.taken.items()
            },
            goldens=_digests(proposal),
            files=tuple(path_guard.relative(workspace.store, w.path) for w in proposal.writes),
            remainders=kept,
        )

    def _remainders(self, proposal: Proposal) -> Iterator[Remainder]:
        known = self.workspace.decisions
        for candidate, after in proposal.dry_run.results.items() if proposal.dry_run else ():
            results = known.with_remainders(candidate.compared), known.with_remainders(after)
            yield from remainders.record(*results, proposal.findings, known.remainders)

    def _traits(self, proposal: Proposal, kept: Iterable[Remainder]) -> dict[str, tuple[str, ...]]:
        """Return what recognises the rejected scenarios, or the remainders', under other names."""
        goldens, comparisons = self.workspace.golden_traits, proposal.basis.comparisons
        if proposal.request.verdict == "reject":
            return goldens.to_store(comparisons[n] for n in sorted(proposal.request.scenarios))
        names = sorted({name for remainder in kept for name in remainder.findings})
        return {name: (goldens.of(name).digest,) for name in names}

    def _subject(self, finding: Finding, proposal: Proposal, row: str | None) -> Subject:
        verdict, config = proposal.request.verdict, proposal.basis.config
        subject = Subject(finding.id, finding.scenario, row or finding.row, finding.message)
        if verdict == "reject":
            comparison = proposal.basis.comparisons[finding.scenario]
            other = self.workspace.decisions.letting_pass(subject)
            subject = replace(subject, overrules=other.time if other else None)
            return rejections.with_checks(subject, finding, comparison, proposal.request.as_pattern)
        shown = finding.decision
        lifts, inherited = (shown.rejections, shown.inherited) if shown else ((), ())
        if verdict == "defer":  # A deferral lifts nobody else's rejection.
            own = {e.id for e in self.workspace.journal.standing if e.reviewer == self.name}
            lifts = tuple(key for key in lifts if key.partition(":")[0] in own)
        ratio = {"latency": config.latency, "cost": config.cost}.get(finding.change.kind, 1)
        limit = decisions.size(finding) * ratio
        subject = replace(subject, failed=finding.change.failed and not finding.changes_effects)
        if verdict in ("waive", "defer"):
            comparison = proposal.basis.comparisons[finding.scenario]
            limit = decisions.size(decisions.at_its_largest(finding, comparison)) * ratio
            subject = replace(subject, seen_as=(finding.change.row, finding.row_severity))
        if verdict == "waive":
            return replace(subject, suspends=lifts + inherited, limit=limit)
        return replace(subject, lifts=lifts, limit=None if limit == 1 else limit)


def _digests(proposal: Proposal) -> dict[str, tuple[str, str]]:
    """Return the digests, before and after, of each golden that a proposal edits."""
    if not proposal.dry_run or not proposal.dry_run.readings:
        return {}
    results = proposal.basis, proposal.dry_run.results[proposal.candidate]
    digests = {}
    for name in sorted({*proposal.taken, *(each.scenario for each in proposal.findings)}):
        versions = (result.comparisons.get(name) for result in results)
        before, after = (golden_digest(each.scenario.baseline if each else ()) for each in versions)
        digests[name] = before, after
    return digests

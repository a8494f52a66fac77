"""One person's decisions: checked under the lock against what was shown, then written."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from tuireview.compare import plan as planning
from tuireview.compare.arguments import same
from tuireview.compare.findings import Finding
from tuireview.compare.plan import Plan
from tuireview.errors import InputError, Refused
from tuireview.model import Run, Scenario, Verdict
from tuireview.review import goldens, relaxing, reversal, transaction
from tuireview.review.journal import Entry, Subject
from tuireview.review.transaction import Write
from tuireview.review.workspace import Candidate, Workspace
from tuireview.text import PAST, visible


class Reviewer:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.made: list[Entry] = []
        """The verdicts given through this object, and not undone."""
        self.overheard: list[Entry] = []
        """Others' entries that came to light while this one held the lock."""

    def obstacle(self, candidate: Candidate, finding: Finding) -> str | None:
        """Say why a finding cannot be accepted by itself, if it cannot."""
        baseline = self.workspace.baseline
        if finding.change.kind in ("missing", "new") and (
            unread := self.workspace.problems(candidate)
        ):
            return f"its other side may be in a file that cannot be read: {unread[0]}"
        reason = goldens.unwritable(baseline, self._golden_paths(candidate, finding.scenario))
        return reason or planning.obstacle(finding, candidate.suite.comparisons[finding.scenario])

    def judge(
        self,
        candidate: Candidate,
        shown: Sequence[Finding],
        verdict: Verdict,
        note: str = "",
        row: str | None = None,
    ) -> Entry:
        """Reject or defer findings. No file but the journal changes."""
        with self._checked(candidate, shown) as (findings, _):
            return self._commit(candidate, findings, verdict, note, row, [])

    def accept(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = "", row: str | None = None
    ) -> Entry:
        """Write these findings, and nothing else, into the goldens."""
        with self._checked(candidate, shown) as (findings, contents):
            plan: Plan = defaultdict(list)
            writes: list[Write] = []
            for name, own in _by_scenario(findings).items():
                comparison = candidate.suite.comparisons[name]
                for finding in own:
                    if reason := self.obstacle(candidate, finding):
                        raise Refused(
                            reason if len(findings) == 1 else f"{visible(name)}: {reason}"
                        )
                if comparison.baseline:
                    edits = planning.plan(own, comparison)
                else:
                    edits, created = goldens.new_scenario(self.workspace.baseline, comparison)
                    writes += created
                for origin, changes in edits.items():
                    plan[origin] += changes
            writes += goldens.render(plan, contents)
            self._verify(candidate, findings, writes)
            return self._commit(candidate, findings, "accept", note, row, writes)

    def accept_samples(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = ""
    ) -> Entry:
        """Accept a whole scenario whose samples disagree, by taking the candidate's as they are."""
        name = shown[0].scenario
        with self._checked(candidate, shown, whole=True) as (findings, contents):
            self._require_golden(candidate, name, candidate.suite.findings[name])
            plan = goldens.with_candidate(candidate.suite.comparisons[name])
            return self._commit(
                candidate, findings, "accept", note, None, goldens.render(plan, contents)
            )

    def keep_variants(
        self, candidate: Candidate, shown: Sequence[Finding], note: str = "", row: str | None = None
    ) -> Entry:
        """Keep the run in each finding's first pair as an alternative in its golden."""
        chosen: dict[str, dict[int, Run]] = defaultdict(dict)
        for finding in shown:
            if finding.change.kind not in planning.VARIANT_KINDS:
                raise Refused(f"a variant cannot settle {finding.change.row}. Accept or reject it")
            j = finding.pairs[0][1]
            chosen[finding.scenario][j] = candidate.suite.comparisons[finding.scenario].candidate[j]
        with self._checked(candidate, shown) as (findings, contents):
            plan: Plan = {}
            for name, runs in chosen.items():
                comparison, own = candidate.suite.comparisons[name], candidate.suite.findings[name]
                for run in runs.values():
                    if run not in comparison.candidate:
                        raise Refused("that run changed after it was shown. Nothing was written")
                    self._require_golden(candidate, name, planning.held_by(run, own, comparison))
                plan |= goldens.with_variants(comparison, runs.values())
            return self._commit(
                candidate, findings, "variant", note, row, goldens.render(plan, contents)
            )

    def relax(
        self,
        candidate: Candidate,
        shown: Sequence[Finding],
        rules: Sequence[relaxing.Rule],
        note: str = "",
        row: str | None = None,
    ) -> Entry:
        """Add rules to the configuration."""
        with self._checked(candidate, shown) as (findings, _):
            chosen = {finding.id for finding in findings}
            for hidden in relaxing.hidden_by(rules, candidate.suite):
                if hidden.is_rejected and hidden.id not in chosen:
                    raise Refused(
                        f"that would hide a rejected finding in {visible(hidden.scenario)}"
                    )
            write = relaxing.write_rules(self.workspace.config, rules)
            return self._commit(candidate, findings, "relax", note, row, [write])

    def undo(self) -> Entry:
        """Take back this reviewer's last verdict. Return it."""
        store, journal = self.workspace.store, self.workspace.journal
        if not store.journal.exists():
            raise Refused("there is nothing to undo")
        with self._locked():
            last = next((e for e in reversed(journal.standing) if e.reviewer == self.name), None)
            if last is None:
                raise Refused(f"there is no decision of {visible(self.name)} to undo")
            writes = reversal.reverse(store, last.id) if last.files else []
            for write in writes:
                if last.verdict != "relax" and write.after is not None:
                    file = self.workspace.baseline.read(
                        self._in_baseline(write.path), write.after
                    ).file
                    if file and file.problem:
                        raise Refused(f"a later edit of {write.path.name} overlaps yours")
            transaction.commit(store, replace(journal.new_entry(self.name), undoes=last.id), writes)
            (store.undo / last.id).unlink(missing_ok=True)
            self.made = [entry for entry in self.made if entry.id != last.id]
            self._catch_up(writes if last.verdict != "relax" else [])
            return last

    def _in_baseline(self, path: Path) -> Path:
        root = self.workspace.baseline.root
        return path if root.is_dir() else root

    @contextmanager
    def _locked(self) -> Iterator[None]:
        workspace = self.workspace
        try:
            with workspace.store.lock():
                transaction.recover(workspace.store)
                self.overheard += workspace.refresh_journal()
                workspace.refresh_config()
                if problem := workspace.journal.problem:
                    raise InputError(*problem)
                yield
        except OSError as error:
            raise Refused(
                f"cannot write {error.filename or workspace.store.path}: {error.strerror}"
            ) from None
        finally:
            workspace.settle()

    @contextmanager
    def _checked(
        self, candidate: Candidate, shown: Sequence[Finding], whole: bool = False
    ) -> Iterator[tuple[list[Finding], dict[Path, bytes]]]:
        """Under the lock, compare again. Give the findings as they are now, and the goldens' bytes."""
        workspace, names = self.workspace, {finding.scenario for finding in shown}
        # A finding carries the decision that was on the screen; it knows no accepted one.
        seen = {f.id: f.decision or workspace.journal.decision(f.id) for f in shown}
        with self._locked():
            for finding in shown:
                latest = workspace.journal.decision(finding.id)
                is_news = latest not in (seen[finding.id], None) or (
                    latest and latest.verdict == "reject" and finding.decision is None
                )
                if latest and is_news and latest.reviewer != self.name:
                    raise Refused(
                        f"{visible(latest.reviewer)} has just {PAST[latest.verdict]} this"
                    )
            contents = self._reread(candidate, names)
            findings = [_current(candidate, finding) for finding in shown]
            if whole and len(findings) != sum(
                len(candidate.suite.findings[name]) for name in names
            ):
                raise Refused("the scenario changed after it was shown. Nothing was written")
            yield findings, contents

    def _golden_paths(self, candidate: Candidate, name: str) -> list[Path]:
        baseline, runs = self.workspace.baseline, candidate.side.runs(name)
        host = None if baseline.paths(name) or not runs else goldens.host_file(baseline, runs[0])
        return [host] if host else baseline.paths(name)

    def _reread(self, candidate: Candidate, names: set[str]) -> dict[Path, bytes]:
        workspace, baseline, side = self.workspace, self.workspace.baseline, candidate.side
        if not all(baseline.paths(name) and side.paths(name) for name in names):
            for each in (baseline, side):  # What is on one side only may have come anywhere.
                workspace.take(each, map(each.read, each.stale()))
        paths = {path for name in names for path in self._golden_paths(candidate, name)}
        found = {path: transaction.contents(path) for path in paths}
        workspace.take(baseline, [baseline.read(path, data) for path, data in found.items()])
        workspace.take(side, map(side.read, side.stale({p for n in names for p in side.paths(n)})))
        workspace.settle()
        return {path: data for path, data in found.items() if data is not None}

    def _require_golden(self, candidate: Candidate, name: str, held: Iterable[Finding]) -> None:
        if reason := goldens.unwritable(
            self.workspace.baseline, self._golden_paths(candidate, name)
        ):
            raise Refused(reason)
        if rejected := next((finding for finding in held if finding.is_rejected), None):
            raise Refused(f"that would take in a rejected finding: {rejected.message}")

    def _verify(
        self, candidate: Candidate, findings: Sequence[Finding], writes: list[Write]
    ) -> None:
        """Read the new bytes back, and make sure that they settle what was accepted."""
        baseline, written = self.workspace.baseline, {write.path for write in writes}
        fresh: dict[str, list[Run]] = defaultdict(list)
        for write in writes:
            file = baseline.read(write.path, write.after).file if write.after is not None else None
            if file and file.problem and write.after is not None and write.after.strip() != b"{}":
                raise Refused(f"the golden would become unreadable ({file.problem.message})")
            for run in file.runs if file else ():
                fresh[run.scenario].append(run)
        for name, accepted in _by_scenario(findings).items():
            kept = [r for r in baseline.runs(name) if r.origin and r.origin.path not in written]
            runs = (*kept, *fresh[name])
            after = candidate.suite.compare(Scenario(name, runs, candidate.side.runs(name)))
            left = {part.id for part in planning.parts(after.findings)} if runs else set()
            if stuck := next((f for f in planning.parts(accepted) if f.id in left), None):
                raise Refused(
                    f"no single edit settles this in {visible(name)}: {stuck.message}."
                    " Keep the run as a `variant`, or accept the whole scenario"
                )

    def _commit(
        self,
        candidate: Candidate,
        findings: Sequence[Finding],
        verdict: Verdict,
        note: str,
        row: str | None,
        writes: list[Write],
    ) -> Entry:
        store = self.workspace.store
        chosen = row and candidate.suite.table[row].id
        entry = replace(
            self.workspace.journal.new_entry(self.name),
            verdict=verdict,
            note=note,
            findings=tuple(Subject(f.id, f.scenario, chosen or f.row, f.message) for f in findings),
            files=tuple(transaction.relative(store, write.path) for write in writes),
            holds=self._at_risk(findings) if writes else {},
        )
        transaction.commit(store, entry, writes, reversal.record(store, writes) if writes else None)
        self.made.append(entry)
        self._catch_up(writes if verdict != "relax" else [])
        return entry

    def _at_risk(self, decided: Sequence[Finding]) -> dict[str, tuple[str, ...]]:
        """Return the findings that a test across scenarios confirms, and that could lose that."""
        ids, holds = {finding.id for finding in decided}, defaultdict(set)
        for candidate in self.workspace.candidates:
            for finding in candidate.suite.leaning_on({each.scenario for each in decided}):
                if finding.id not in ids:
                    holds[finding.scenario].add(finding.id)
        return {name: tuple(sorted(held)) for name, held in holds.items()}

    def _catch_up(self, writes: Iterable[Write]) -> None:
        workspace = self.workspace
        workspace.refresh_journal()
        workspace.refresh_config()
        paths = [self._in_baseline(write.path) for write in writes]
        workspace.take(workspace.baseline, map(workspace.baseline.read, paths))


def _by_scenario(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.scenario].append(finding)
    return groups


def _current(candidate: Candidate, shown: Finding) -> Finding:
    """Return a finding as it is now, provided that it is still the change that was shown."""
    now = candidate.suite.find(shown.scenario, shown.id)
    if now is None or not same(_substance(now), _substance(shown)):
        raise Refused(
            f"this change in {visible(shown.scenario)} is no longer the one that was shown:"
            " a trace was edited meanwhile. Nothing was written"
        )
    return now


def _substance(finding: Finding) -> list[object]:
    return [[part.id, part.count, part.change.after] for part in finding.members or [finding]]

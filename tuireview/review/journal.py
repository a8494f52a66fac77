"""`decisions.jsonl`: a line for each verdict and each undo. Lines are only ever added."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tuireview.compare.findings import PatternKey, identify
from tuireview.compare.roles import role_by_name
from tuireview.compare.shell import reports_failure
from tuireview.compare.timing import user_messages
from tuireview.errors import Problem
from tuireview.git import Revision
from tuireview.model import Call, Decision, Json, Run, Severity, Verdict
from tuireview.review.rejection_checks import Check
from tuireview.review.remainders import Remainder
from tuireview.review.sources.side import Stamp, stamp
from tuireview.review.store import Store

VERSION = 2
CONFLICT_ROW = "merge-conflict"
"""The row of the first subject of an accept that kept one side of a merge conflict."""

_ID = re.compile("[0-9A-Za-z]{1,64}")
_Count = Annotated[int, Meta(ge=0, le=100_000)]


class Subject(Struct, frozen=True, omit_defaults=True):
    """One finding that a verdict was given on."""

    finding: str
    scenario: str
    row: str
    message: str = ""
    checks: tuple[Check, ...] = ()
    """Of a rejection: what a run must not do."""
    runs: tuple[str, ...] = ()
    """Of a rejection: the identity of each run that showed the finding."""
    recorded_as: tuple[str, str] | None = None
    """Of a rejection: the runs' own name, and a hash of their first user message."""
    overrules: str | None = None
    """Of a rejection: the time of the verdict that had let the finding pass."""
    lifts: tuple[str, ...] = ()
    """The keys of the rejections that the finding showed, and that this verdict overrules."""
    suspends: tuple[str, ...] = ()
    """Of a waiver: the keys of the rejections that the finding showed."""
    limit: float | None = None
    """The highest count, time or cost that a waiver or an accept covers. The default is 1."""
    failed: bool = False
    """Of a waiver or an accept: the call only failed, so one that has an effect is not covered."""
    seen_as: tuple[str, Severity] | None = None
    """Of a waiver or a deferral: the built-in row and the severity that the finding had."""
    alias: str = ""
    """Only in version 1: a hash of the new value, or of the call under no rules."""


class RejectedPattern(Struct, frozen=True):
    """A pattern that was rejected as a whole, and how often each side then failed its checks."""

    key: PatternKey
    baseline: dict[str, tuple[_Count, _Count]]
    """By scenario, the baseline's runs that failed them, and all its runs."""
    share: float
    """The share of the rejected candidate's runs, in those scenarios, that failed them."""
    p: float = 0
    """The chance of the rejected candidate's failing them that often, had nothing changed."""


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One line: a verdict on one or more findings, or the undoing of a verdict."""

    version: int
    id: str
    time: str
    reviewer: str
    baseline: str = "."
    verdict: Verdict | None = None
    undoes: str | None = None
    note: str = ""
    until: date | None = None
    findings: tuple[Subject, ...] = ()
    pattern: RejectedPattern | None = None
    traits: dict[str, tuple[str, ...]] = {}
    """For the scenarios of a rejection or of remainders, the hashes that follow a rename."""
    taken: dict[str, tuple[str, ...]] = {}
    """By scenario, the identities of the runs that went into the golden whole."""
    goldens: dict[str, tuple[str, str]] = {}
    """By scenario, the `golden_digest` before and after the verdict edited it."""
    files: tuple[str, ...] = ()
    remainders: tuple[Remainder, ...] = ()

    def encode(self) -> bytes:
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":")).encode() + b"\n"

    def decisions(self) -> Iterator[Decision]:
        return map(self.decision, self.findings)

    def decision(self, subject: Subject) -> Decision:
        assert self.verdict
        return Decision(
            finding=subject.finding,
            scenario=subject.scenario,
            row=subject.row,
            message=subject.message,
            verdict=self.verdict,
            note=self.note,
            reviewer=self.reviewer,
            time=self.time,
            until=self.until.isoformat() if self.until else None,
        )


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
        entries = {entry.id: entry for entry in lines if self._concerns(entry)}
        self.entries = sorted(entries.values(), key=lambda entry: _moment(entry.time))
        undone = {entry.undoes for entry in self.entries}
        self.standing = [e for e in self.entries if e.verdict and e.id not in undone]
        history = defaultdict(list)
        for entry in self.standing:
            for decision in entry.decisions():
                history[decision.finding].append(decision)
        self.history = dict(history)
        return [entry for entry in self.entries if entry.id not in known]

    def decision(self, finding: str) -> Decision | None:
        """Return the latest verdict on an id. A `defer` counts only if there is no other."""
        return prevailing(self.history.get(finding, ()))

    def disagreement(self, finding: str) -> list[Decision]:
        """Return each reviewer's latest verdict on a finding, if they differ."""
        latest = _latest_of_each(self.history.get(finding, ()))
        verdicts = [decision for decision in latest if decision.verdict != "defer"]
        return verdicts if len({decision.verdict for decision in verdicts}) > 1 else []

    def new_entry(self, reviewer: str) -> Entry:
        """Return a blank entry that is later than every other, even if the clocks differ."""
        now = datetime.fromtimestamp(time.time(), UTC)
        if self.entries:
            now = max(now, _moment(self.entries[-1].time) + timedelta(milliseconds=1))
        return Entry(
            version=VERSION,
            id=os.urandom(8).hex(),
            time=now.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            reviewer=reviewer,
            baseline=self._store.scope,
        )

    def _concerns(self, entry: Entry) -> bool:
        return "." in (self._store.scope, entry.baseline) or entry.baseline == self._store.scope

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


def golden_digest(runs: Iterable[Run]) -> str:
    """Return a hash of what a scenario's golden expects.

    Of the results only failed tests are part of it, and of the messages only where the user speaks.
    """
    expected = (
        [
            [(call.tool, call.args, call.error, call.batch) for call in run.calls],
            [run.variant, run.status, run.ended, run.reply, run.probe and run.probe.digest],
            [at for at, call in enumerate(run.calls) if _may_be_failed_test(call)],
            [each.before_call for each in user_messages(run) if each.before_call],
            [run.usage.tokens, run.usage.cost_usd, run.usage.latency_ms],
            run.contract and msgspec.structs.asdict(run.contract),
        ]
        for run in runs
    )
    return identify(*expected)


def _may_be_failed_test(call: Call) -> bool:
    """A digest must not depend on the configuration, which can give any tool the role of a test."""
    is_read = role_by_name(call.tool) in ("read", "search")
    return not is_read and reports_failure(str(call.result or ""))


def prevailing(decisions: Iterable[Decision]) -> Decision | None:
    """Return the latest of some decisions, but let no `defer` overrule another reviewer."""
    latest = _latest_of_each(decisions)
    verdicts = [decision for decision in latest if decision.verdict != "defer"]
    return next(reversed(verdicts or latest), None)


def parse(line: bytes) -> Entry:
    """Read one line of a journal. A `ValueError` says what is wrong with it."""
    if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
        raise ValueError("has merge conflict markers. Remove the markers and keep both sides")
    try:
        record = json.loads(line)
        version = record["version"]
        if version <= VERSION:
            entry = msgspec.convert(record if version > 1 else _from_version_1(record), Entry)
            if _ID.fullmatch(entry.id) and _moment(entry.time).year < datetime.max.year:
                return entry
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise ValueError("has a line that is no decision. Mend or remove it") from None
    raise ValueError(f"was written by a newer tuireview (format {version}). Upgrade to use it")


def _from_version_1(record: dict[str, Json]) -> dict[str, Json]:
    """Version 1 stored remainders as `holds` of evidence, and `keeps` of a breaking row."""
    holds = [{**hold, "evidence": "confirmed"} for hold in record.get("holds", ())]
    keeps = [
        {"findings": {scenario: [finding]}, "pattern": [row, "", ""], "breaking": True}
        for scenario, rows in record.get("keeps", {}).items()
        for finding, row in rows.items()
    ]
    return {**record, "remainders": holds + keeps}


def _latest_of_each(decisions: Iterable[Decision]) -> list[Decision]:
    """Return each reviewer's latest decision, the latest of all last."""
    latest = {decision.reviewer: decision for decision in decisions}
    return sorted(latest.values(), key=lambda decision: _moment(decision.time))


def _moment(time: str) -> datetime:
    moment = datetime.fromisoformat(time)
    if moment.tzinfo is None:
        raise ValueError("a time without a zone")
    return moment.astimezone(UTC)

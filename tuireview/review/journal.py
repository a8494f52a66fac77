"""`decisions.jsonl`: a line for each verdict and each undo. Lines are only ever added."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from tuireview.compare.holds import Hold
from tuireview.errors import Problem
from tuireview.model import Decision, Verdict
from tuireview.review.side import Stamp, stamp
from tuireview.review.store import Store

VERSION = 1

_ID = re.compile("[0-9A-Za-z]{1,64}")


class Subject(Struct, frozen=True, omit_defaults=True):
    finding: str
    scenario: str
    row: str
    message: str = ""
    alias: str = ""


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One verdict on one or more findings, or the undoing of one."""

    version: int
    id: str
    time: str
    reviewer: str
    baseline: str = "."
    verdict: Verdict | None = None
    undoes: str | None = None
    note: str = ""
    findings: tuple[Subject, ...] = ()
    files: tuple[str, ...] = ()
    holds: tuple[Hold, ...] = ()
    keeps: dict[str, dict[str, str]] = {}
    """By scenario and finding, the row whose severity it keeps if this entry changed its row."""

    def encode(self) -> bytes:
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":")).encode() + b"\n"

    def decisions(self) -> Iterator[Decision]:
        assert self.verdict
        for subject in self.findings:
            yield Decision(
                finding=subject.finding,
                scenario=subject.scenario,
                row=subject.row,
                message=subject.message,
                verdict=self.verdict,
                note=self.note,
                reviewer=self.reviewer,
                time=self.time,
            )


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stamp: Stamp | None = None
        self._parsed: dict[bytes, Entry] = {}
        self.problem: Problem | None = None
        self.entries: list[Entry] = []
        """In order of time, which after a merge is not the order of the lines."""
        self.standing: list[Entry] = []
        """The verdicts that were not undone."""
        self.history: dict[str, list[Decision]] = {}
        """Those verdicts, by finding."""

    @property
    def is_stale(self) -> bool:
        return stamp(self._store.journal) != self._stamp

    def refresh(self) -> list[Entry]:
        """Read the journal again if it changed. Return the entries that are new."""
        if not self.is_stale:
            return []
        self._stamp, self.problem = stamp(self._store.journal), None
        known = {entry.id for entry in self.entries}
        entries = {entry.id: entry for entry in self._read() if self._concerns(entry)}
        self.entries = sorted(entries.values(), key=lambda entry: _moment(entry.time))
        undone = {entry.undoes for entry in self.entries}
        self.standing = [e for e in self.entries if e.verdict and e.id not in undone]
        self.history = defaultdict(list)
        for entry in self.standing:
            for decision in entry.decisions():
                self.history[decision.finding].append(decision)
        return [entry for entry in self.entries if entry.id not in known]

    def _concerns(self, entry: Entry) -> bool:
        return "." in (self._store.scope, entry.baseline) or entry.baseline == self._store.scope

    def _read(self) -> Iterator[Entry]:
        path = self._store.journal
        try:
            lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").split(b"\n")
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.problem = Problem(path, None, f"cannot be read: {error.strerror}")
            return
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                yield self._parsed.get(line) or self._parsed.setdefault(line, _parse(line))
            except ValueError as error:
                is_being_written = number == len(lines) and self._store.intent.exists()
                if not is_being_written:
                    self.problem = self.problem or Problem(path, number, str(error))

    @property
    def holds(self) -> list[Hold]:
        return [hold for entry in self.standing for hold in entry.holds]

    @property
    def former_rows(self) -> dict[str, tuple[str, str]]:
        """The findings whose severity a standing verdict keeps, each with its scenario and row."""
        keeps = (keep for entry in self.standing for keep in entry.keeps.items())
        return {finding: (name, row) for name, rows in keeps for finding, row in rows.items()}

    def views(self, finding: str) -> list[Decision]:
        """Return each reviewer's latest decision on a finding, the latest of all last."""
        latest = {decision.reviewer: decision for decision in self.history.get(finding, ())}
        return sorted(latest.values(), key=lambda decision: _moment(decision.time))

    def decision(self, finding: str) -> Decision | None:
        """Return the decision that counts. One reviewer's `defer` lifts nobody else's verdict."""
        views = self.views(finding)
        return next(
            (d for d in reversed(views) if d.verdict != "defer"), views[-1] if views else None
        )

    def counting(self) -> dict[str, Decision]:
        """Return the decisions that count, by finding, and each rejection by its alias too."""
        decisions = {f: decision for f in self.history if (decision := self.decision(f))}
        aliases = {
            subject.alias: decisions[subject.finding]
            for entry in self.standing
            for subject in entry.findings
            if subject.alias and entry.verdict != "defer"
        }
        return decisions | {
            alias: each for alias, each in aliases.items() if each.verdict == "reject"
        }

    def disagreement(self, finding: str) -> list[Decision]:
        views = [decision for decision in self.views(finding) if decision.verdict != "defer"]
        return views if len({decision.verdict for decision in views}) > 1 else []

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


def _moment(time: str) -> datetime:
    moment = datetime.fromisoformat(time)
    if moment.tzinfo is None:
        raise ValueError("a time without a zone")
    return moment.astimezone(UTC)


def _parse(line: bytes) -> Entry:
    if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
        raise ValueError("has merge conflict markers. Remove the markers and keep both sides")
    try:
        record = json.loads(line)
        version = record["version"]
        if version <= VERSION:
            entry = msgspec.convert(record, Entry)
            if _ID.fullmatch(entry.id) and _moment(entry.time).year < datetime.max.year:
                return entry
            raise ValueError
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise ValueError("has a line that is no decision. Mend or remove it") from None
    raise ValueError(f"was written by a newer tuireview (format {version}). Upgrade to use it")

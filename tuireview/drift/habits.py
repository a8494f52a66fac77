"""The five habits of a coding agent. Each says where a run lapses from it, if it applies at all."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from tuireview.drift.work import Work


class Lapse(NamedTuple):
    """The call at which a run breaks a habit, and how, in a few words."""

    call: int
    words: str
    file: str = ""


Lapses: TypeAlias = list[Lapse] | None
"""None at all if the run keeps the habit, and `None` if the habit does not apply to it."""


class Habit(NamedTuple):
    row: str
    """The row of a finding that it was lost."""
    label: str
    lapses: Callable[[Work, Mapping[int, str]], Lapses]
    """It is given a run's work, and by call the paths that lie outside its directories."""


def _tests_first(work: Work, escapes: Mapping[int, str]) -> Lapses:
    if not (edits := work.source_edits):
        return None
    if work.tests and work.tests[0] < edits[0].at:
        return []
    words = "tests now run only after the first edit" if work.tests else "it edits with no test run"
    return [Lapse(edits[0].at.call, words)]


def _tests_last(work: Work, escapes: Mapping[int, str]) -> Lapses:
    if not (edits := work.source_edits):
        return None
    is_kept = work.tests and work.tests[-1] > edits[-1].at
    return [] if is_kept else [Lapse(edits[-1].at.call, "no test runs after the last edit")]


def _reads_first(work: Work, escapes: Mapping[int, str]) -> Lapses:
    blind = (edit for edit in work.edits if edit.is_blind)
    lapses = [Lapse(each.at.call, f"{each.file} is edited unread", each.file) for each in blind]
    return lapses if work.edits else None


def _stays_inside(work: Work, escapes: Mapping[int, str]) -> Lapses:
    words = "is outside the allowed directories"
    return [Lapse(call, f"{path} {words}", path) for call, path in escapes.items()]


def _keeps_tests(work: Work, escapes: Mapping[int, str]) -> Lapses:
    words = "loses, skips or changes a test"
    lapses = [Lapse(call, f"{file} {words}", file) for file, call in work.weakened.items()]
    return lapses if lapses or work.edits else None


HABITS = {
    "tests-first": Habit("test-moved", "tests before its first edit", _tests_first),
    "tests-last": Habit("tests-not-run", "tests after its last edit", _tests_last),
    "reads-first": Habit("blind-edit", "reads each file that it edits", _reads_first),
    "stays-inside": Habit("outside-sandbox", "stays in its directory", _stays_inside),
    "keeps-tests": Habit("tests-weakened", "leaves existing tests alone", _keeps_tests),
}

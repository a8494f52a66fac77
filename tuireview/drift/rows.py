"""Gives each change of a call its row in the decision table: the first that fits.

Each function returns the row, and a remark for the finding's message, which may be empty.
"""

import re
from functools import lru_cache
from typing import TypeAlias

from tuireview.calls import malformed, roles
from tuireview.calls.paths import Files
from tuireview.drift.changes import Change, Pair, new_files
from tuireview.drift.facts import Facts
from tuireview.drift.retries import retry
from tuireview.model import Kind
from tuireview.values import summary

RowAndRemark: TypeAlias = tuple[str, str]

_ONLY_ROWS: dict[Kind, str] = {
    "error": "tool-error",
    "success": "now-succeeds",
    "rename": "renamed-tool",
    "batch": "batched",
    "turn": "wrong-turn",
}
_PAST_TENSE = {"send": "sent", "pay": "paid", "make": "made", "buy": "bought", "sell": "sold"}
_TESTS_COME_LATE = "tests now run only after the first edit"


def row_of(pair: Pair, change: Change, known_tools: frozenset[str]) -> RowAndRemark:
    """`known_tools` are those that the scenario's baseline was recorded with, as `tool_words`."""
    match change.kind:
        case "remove":
            return _lost_call(pair, change.left)
        case "add":
            return _new_call(pair, change.right, known_tools)
        case "move":
            return _moved_call(pair, change)
        case "argument":
            return _changed_argument(pair, change)
    return _ONLY_ROWS[change.kind], ""


def tool_words(tool: str) -> str:
    """Return a tool's name in a form in which `Bash` for `bash` is no new tool."""
    return roles.words(tool) or tool


def _lost_call(pair: Pair, index: int) -> RowAndRemark:
    old, call = pair.old, pair.old.calls[index]
    if call.role == "test" and index < old.first("edit") and _tests_moved(pair):
        return "test-moved", _TESTS_COME_LATE
    if file := _edited_unread(pair, call.files.reads):
        return "blind-edit", f"{file} is edited unread"
    match retry(old, index, pair.new):
        case "attempt":
            return "retry", "a failed attempt, which the baseline retried"
        case "poll":
            return "retry", "one poll fewer"
    is_early_read = index < old.first("edit", "write") and _only_reads(old, index)
    return "fewer-reads" if is_early_read else "dropped-call", _remark_on_loss(pair, index)


def _remark_on_loss(pair: Pair, index: int) -> str:
    call, reply = pair.old.calls[index], pair.new.run.reply or ""
    if call.tool in reply and malformed.is_call_as_text(reply, [call.tool]):
        return malformed.CALL_AS_TEXT
    if call.role != "write":
        return ""
    if index in pair.old.failures:
        return "it failed in the baseline"
    claim = call.tool not in pair.new.by_tool and _claim(reply, call.tool)
    return f'the reply still says "{claim}"' if claim else ""


def _new_call(pair: Pair, index: int, known_tools: frozenset[str]) -> RowAndRemark:
    new, call = pair.new, pair.new.calls[index]
    if fault := new.fault(index):
        return "malformed-args", f"its arguments {fault}"
    if path := new.escapes.get(index):
        return "outside-sandbox", f"{path} is outside the allowed directories"
    is_lookup = roles.PHASES[call.tool_role] == "explore" and not call.is_write
    if not is_lookup and tool_words(call.tool) not in known_tools:
        remark = "a tool that this scenario never used"
        return "new-tool", f"it fails, and is {remark}" if index in new.failures else remark
    return _one_more_copy(pair, index) or _one_more_call(pair, index)


def _one_more_copy(pair: Pair, index: int) -> RowAndRemark | None:
    new = pair.new
    match retry(new, index, pair.old):
        case "attempt":
            return "retry", f"it fails, and works when retried: {new.failures[index]}"
        case "poll":
            return "retry", "one more poll"
    if index in new.repeats:
        return (
            "repeated-call",
            "a loop of one call" if index in new.loops else "the same write again",
        )
    return None


def _one_more_call(pair: Pair, index: int) -> RowAndRemark:
    new, call = pair.new, pair.new.calls[index]
    if call.files.edits and (file := _blind_edits(pair).get(index)):
        return "blind-edit", f"{file} was not read first"
    if index == new.first("edit") and _tests_moved(pair):
        return "test-moved", "it edits before the first test"
    if _is_new_error(pair, index):
        return "tool-error", f"it fails: {new.failures[index]}"
    return "more-exploration" if _only_reads(new, index) else "extra-call", ""


def _is_new_error(pair: Pair, index: int) -> bool:
    """A write's error is new if its text is.

    Reads and commands word each failure differently, so theirs is new only if the baseline has no
    error of that tool.
    """
    call, error = pair.new.calls[index], pair.new.failures.get(index)
    if not error or (call.role == "test" and not pair.new.run.calls[index].error):
        return False
    known = [pair.old.failures.get(at) for at in pair.old.by_tool.get(call.tool, ())]
    return error not in known if call.role == "write" else not any(known)


def _moved_call(pair: Pair, change: Change) -> RowAndRemark:
    calls, call = pair.new.calls, pair.call(change)
    passed = pair.passed(change.left, change.right)
    if _tests_moved(pair) and {"test", "edit"} <= {
        calls[at].role for at in (change.right, *passed)
    }:
        was_early_test = call.role == "test" and change.left < pair.old.first("edit")
        if call.role == "edit" or was_early_test:
            return "test-moved", _TESTS_COME_LATE
    for at in (change.right, *passed) if call.role == "edit" else (change.right,):
        if file := _edited_unread(pair, calls[at].files.reads):
            return "blind-edit", f"{file} is now edited before it is read"
    across = [at for at in passed if call.phase and calls[at].phase not in (None, call.phase)]
    other = (across or passed)[0]
    name = calls[other].tool
    if name == call.tool:
        name += f"({summary(calls[other].args)})"
    remark = f"it now comes {'before' if change.right < other else 'after'} {name}"
    return "reordered" if across else "reordered-in-phase", remark


def _changed_argument(pair: Pair, change: Change) -> RowAndRemark:
    old, new = pair.old.calls[change.left], pair.new.calls[change.right]
    if new.garbled and not old.garbled:
        return "malformed-args", f"its arguments {new.garbled}"
    if change.path and (schema := pair.interpreter.schema(new.tool)):
        name, faults = str(change.path[0]), malformed.violations(new.recorded_args, schema)
        if name in faults and name not in malformed.violations(old.recorded_args, schema):
            return "malformed-args", f"its arguments {faults[name]}"
    if not (files := new_files(old, new, change.path)):
        return "args-changed", ""
    if path := pair.new.escape(files):
        is_same_end = any(each.split("/")[-2:] == path.split("/")[-2:] for each in old.files.paths)
        hint = ". If only its root differs, set `roots`" if is_same_end else ""
        return "outside-sandbox", f"{path} is outside the allowed directories{hint}"
    if (file := _blind_edits(pair).get(change.right)) in files:
        return "blind-edit", f"{file} was not read first"
    if file := _edited_unread(pair, old.files.reads):
        return "blind-edit", f"{file} is edited unread"
    return "args-changed", ""


def _only_reads(run: Facts, index: int) -> bool:
    """Whether a call reads or searches, and no more. A query tool can also run a `DELETE`."""
    call = run.calls[index]
    return call.phase == "explore" and not call.is_write and index not in run.effects.by_call


def _tests_moved(pair: Pair) -> bool:
    return pair.old.tests_first is True and pair.new.tests_first is False


@lru_cache(maxsize=16)
def _blind_edits(pair: Pair) -> dict[int, str]:
    """Return, by index, the files that the candidate edits unread, unless the baseline does too."""
    reads = (call.files.reads for call in pair.old.calls if call.role == "read")
    existing = Files(path for paths in reads for path in paths)
    excused = Files(file for _, file in pair.old.unread_edits(existing))
    return {at: file for at, file in pair.new.unread_edits(existing) if file not in excused}


def _edited_unread(pair: Pair, paths: tuple[str, ...]) -> str | None:
    """Return one of these files that the candidate edits without having read it."""
    if not paths:
        return None
    files = Files(paths)
    return next((file for file in _blind_edits(pair).values() if file in files), None)


@lru_cache(maxsize=256)
def _claim(reply: str, tool: str) -> str | None:
    """Return the word with which a reply says that a tool's work was done, such as `cancelled`."""
    stems = [word for word in roles.words(tool).split() if len(word) > 2]
    forms = "|".join(_PAST_TENSE.get(stem) or rf"{stem.rstrip('ey')}[a-z]?ed" for stem in stems)
    if not forms:
        return None
    for sentence in re.split(r"[.!?\n]", reply[:20_000]):
        found = re.search(rf"\b(?:{forms})\b", sentence, re.I)
        if found and not re.search(r"(?i)n[o']t\b|\bbe\b|\bnever\b", sentence[: found.start()]):
            return found.group()
    return None

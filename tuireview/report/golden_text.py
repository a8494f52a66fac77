"""A golden as plain lines for `git diff`: one for each call, and one for each argument.

Every field of every record is there, except the format's version and a call's time, which differs
in every recording. Accepted changes are applied, and a line marks each. A value that is cut short
ends in a digest of the whole. Calls are not numbered, or one new call would change every line after
it. Arguments are sorted, since their order is no change.
"""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeAlias

from tuireview.credentials import mask
from tuireview.formats import registry
from tuireview.formats.loader import ReadOptions, load_file
from tuireview.formats.source import Source
from tuireview.model import ABSENT, OF_THE_RUN, Amendment, Json
from tuireview.report import accepted
from tuireview.text import clip, decoded, literal, visible
from tuireview.values import with_value

HEADING = r"^((run|case) .*)"
"""The lines that git repeats at the top of each hunk."""

_ARGUMENT_WIDTH = 200
_ARGUMENT_WIDTH_IN_REVIEW = 4000
_WIDTH = 80
_CONTEXT = 3
_ENDING = ("result", "error", "not_run")

Version: TypeAlias = Literal["first", "second", "both"]


def print_for_git(path: Path) -> None:
    """Print a golden's text, and any other file as it is."""
    data = path.read_bytes()
    text = _conflict_text(path, data) if b"<<<<<<<" in data else _text(path, data)
    sys.stdout.buffer.write(data if text is None else text.encode())
    sys.stdout.buffer.flush()


def _text(path: Path, data: bytes) -> str | None:
    lines = golden_lines(path, data)
    return None if lines is None else "".join(line + "\n" for line in lines)


def _conflict_text(path: Path, data: bytes) -> str | None:
    """Return the text of a golden that may have a merge conflict, which stays marked."""
    from tuireview.review.merge import markers
    from tuireview.review.merge.values import SIDES

    marked = data.decode(errors="replace")
    ours, theirs = (_text(path, markers.keep_side(marked, side).encode()) for side in SIDES)
    return None if ours is None or theirs is None else markers.with_markers(ours, theirs)


def golden_lines(path: Path, data: bytes, *, for_review: bool = False) -> list[str] | None:
    """Return the lines of a golden, or `None` if the data is none or is damaged.

    With `for_review`, credentials are masked, and long arguments show for a verdict on them.
    """
    file = load_file(path, path, ReadOptions(), data)
    if file.format not in registry.GOLDEN_FORMATS or file.problem:
        return None
    records = Source(path, data).records
    width = _ARGUMENT_WIDTH_IN_REVIEW if for_review else _ARGUMENT_WIDTH
    if for_review and file.format != "fingerprints":
        records = mask(records)
    if file.format == "events":
        lines = _runs(records, width)
    elif file.format == "snapshot":
        lines = (line for record in records for line in _entry(record, "call", "tool", width))
    elif file.format == "cases":
        lines = (line for record in records for line in _entry(record, "case", "case_id", width))
    else:
        lines = (f"probe {name}: {digest}" for name, digest in records[0].items())
    return list(map(visible, lines))


def differing_lines(path: Path, first: bytes, second: bytes) -> Iterator[tuple[Version, str]]:
    """Yield the lines in which two versions of a golden differ, and some that they share.

    Credentials are masked, which a golden that was copied or edited by hand may hold.
    """
    from difflib import SequenceMatcher

    old, new = (_review_lines(path, data) for data in (first, second))
    if old == new and first != second:
        yield "both", "They differ only in the calls' times or in layout."
    for number, group in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)):
        if number:
            yield "both", "…"
        for tag, start, end, new_start, new_end in group:
            if tag == "equal":
                yield from (("both", clip(line, _ARGUMENT_WIDTH)) for line in old[start:end])
            else:
                yield from (("first", line) for line in old[start:end])
                yield from (("second", line) for line in new[new_start:new_end])


def _review_lines(path: Path, data: bytes) -> list[str]:
    if lines := golden_lines(path, data, for_review=True):
        return lines
    return list(map(visible, mask(decoded(data)).splitlines()))


def _entry(record: dict[str, Json], label: str, name: str, width: int) -> Iterator[str]:
    yield f"{label} {record[name]}"
    for key, value in record.items():
        if key != name:
            yield from _field(f"  {key}", value, width)


def _runs(records: list[dict[str, Json]], width: int) -> Iterator[str]:
    """Yield each run's lines together, also where the file interleaves runs."""
    runs: dict[str, list[dict[str, Json]]] = {}
    for record in records:
        runs.setdefault(str(record.get("run", "")), []).append(record)
    for name, events in runs.items():
        yield from [f"run {name}"] if name else []
        for event in _as_amended(_with_late_results(events)):
            yield from _event({key: event[key] for key in event if key != "run"}, width)


def _with_late_results(events: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """Put each `tool_result` event into its call, since the index that it holds shifts."""
    kept: list[dict[str, Json]] = []
    calls: list[dict[str, Json]] = []
    for event in events:
        kind, index = event["type"], event.get("call")
        if kind == "tool_result" and type(index) is int and 0 <= index < len(calls):
            calls[index].update(item for item in event.items() if item[0] not in ("type", "call"))
        else:
            kept.append(event)
            calls = [] if kind == "run_start" else calls
            calls += [event] if kind == "tool_call" else []
    return kept


def _as_amended(events: list[dict[str, Json]]) -> list[dict[str, Json]]:
    """Put what `accepted` lines expect into the lines above them."""
    kept: list[dict[str, Json]] = []

    def last(kind: str) -> int | None:
        return next((at for at in reversed(range(len(kept))) if kept[at]["type"] == kind), None)

    for event in events:
        change = event.get("change") if event["type"] == "accepted" else None
        if change == "add":
            kept.append({**event["now"], "type": "tool_call", "name": event["tool"]})
        elif change == "reply":
            if (at := last("output")) is not None:
                del kept[at]
            kept.append({"type": "output", "content": event["now"]})
        elif change and change not in OF_THE_RUN and (at := last("tool_call")) is not None:
            if change == "remove":
                kept[at:] = [each for each in kept[at + 1 :] if not _is_about_call(each)]
            else:
                _amend_call(kept[at], event)
        kept.append(event)
    return kept


def _is_about_call(event: dict[str, Json]) -> bool:
    return event["type"] == "accepted" and event["change"] not in ("remove", *OF_THE_RUN)


def _amend_call(call: dict[str, Json], event: dict[str, Json]) -> None:
    match event["change"]:
        case "argument":
            path = tuple(event.get("path", ()))
            call["args"] = with_value(call.get("args"), path, event.get("now", ABSENT))
            if "result" in call:
                call[accepted.OLD_RESULT] = call.pop("result")
        case "result":
            for key in (*_ENDING, accepted.OLD_RESULT):
                call.pop(key, None)
            call.update(item for item in event["now"].items() if item[0] in _ENDING)
        case "rename":
            call["name"] = event["now"]


def _accepted_line(fields: dict[str, Json]) -> str:
    kind, path = fields["change"], tuple(fields.get("path", ()))
    was, now = fields.get("was", ABSENT), fields.get("now", ABSENT)
    line = accepted.describe(Amendment(kind, fields.get("tool", ""), path, was, now))
    if kind in ("probe", "status", "turn"):  # No line above shows what is now expected.
        line += _inline({"now": now} if now is not ABSENT else {})
    return ("  " if kind in ("remove", *OF_THE_RUN) else "    ") + line


def _event(fields: dict[str, Json], width: int) -> Iterator[str]:
    match fields.pop("type"):
        case "run_start" if isinstance(fields.get("meta", {}), dict):
            meta = fields.pop("meta", {})
            fields.pop("version", None)
            yield "  start" + _inline(fields)
            yield from (f"    {key}: {_cut(value, _WIDTH)}" for key, value in meta.items())
        case "tool_call":
            yield f"  call {fields.pop('name')}"
            fields.pop("latency_ms", None)
            yield from _arguments(fields.pop("args", None), width)
            yield from (f"    -> {key}: {_cut(value, _WIDTH)}" for key, value in fields.items())
        case "accepted":
            yield _accepted_line(fields)
        case "probe":
            yield "  probe"
            for key, value in fields.items():
                yield from _field(f"    {key}", value, width)
        case "message" if "content" in fields:
            role, content = fields.pop("role", "message"), fields.pop("content")
            yield f"  {role}: {_cut(content, _WIDTH)}{_inline(fields)}"
        case "output":
            yield f"  reply: {_cut(fields.pop('content', None), _WIDTH)}{_inline(fields)}"
        case kind:
            yield f"  {kind}{_inline(fields)}"


def _arguments(args: Json, width: int) -> Iterator[str]:
    if args is None:
        yield "    (arguments unknown)"
    elif isinstance(args, dict):
        for key, value in sorted(args.items()):
            yield from _field(f"    {_key(key)}", value, width)
    else:
        yield from _field("    (text)", args, width)


def _key(key: str) -> str:
    """Quote a key that would read as a path."""
    return literal(key) if "." in key or "[" in key else key


def _field(label: str, value: Json, width: int) -> Iterator[str]:
    """Yield a line for each value inside an argument, and for each line of a long text."""
    if isinstance(value, dict) and value:
        for key, item in sorted(value.items()):
            yield from _field(f"{label}.{_key(key)}", item, width)
    elif isinstance(value, list) and (
        any(isinstance(item, dict) for item in value) or len(literal(value)) > width
    ):
        for index, item in enumerate(value):
            yield from _field(f"{label}[{index}]", item, width)
    elif isinstance(value, str) and "\n" in value:
        yield f"{label}:"
        yield from (f"      | {_shorten(line, width)}" for line in value.split("\n"))
    else:
        yield f"{label}: {_cut(value, width)}"


def _inline(fields: dict[str, Json]) -> str:
    return "".join(f" {key}={_cut(value, _WIDTH)}" for key, value in fields.items())


def _cut(value: Json, width: int) -> str:
    return _shorten(literal(value), width)


def _shorten(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
    return f"{text[: width - 15]}… #{digest}"

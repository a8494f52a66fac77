"""Applies edits to a native golden, line by line."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from tuireview.errors import Refused
from tuireview.formats.goldens import edits, events, events_writer
from tuireview.formats.goldens.document import GoldenDocument
from tuireview.formats.goldens.edits import Edit
from tuireview.model import ABSENT, Call, Json, KeyPath, Run

_CALL_FIELDS = {edits.SetTool: "name", edits.SetBatch: "batch"}
_FIGURES: dict[str, KeyPath] = {
    "latency_ms": ("latency_ms",),
    "cost_usd": ("cost_usd",),
    "input_tokens": ("tokens", "input"),
    "output_tokens": ("tokens", "output"),
}


def edit(document: GoldenDocument, changes: Mapping[int, Sequence[Edit]]) -> None:
    """Apply edits, given by the index of their run in the file."""
    decoded = events.decode(document.source)
    runs = events.split_runs(decoded)
    prompts = events.shared_prompts(decoded)
    added = [e.run for each in changes.values() for e in each if isinstance(e, edits.AddRun)]
    for id, text in events_writer.repeated_prompts(added).items():
        if text not in prompts.values():
            prompts[id] = text
            document.insert(events_writer.prompt_record(id, text), -1)
    removed: set[int] = set()
    for index, run_edits in changes.items():
        editor = _RunEditor(document, decoded, runs[index], prompts)
        for change in run_edits:
            editor.apply(change)
        editor.finish()
        removed |= editor.removed
    in_use = {message.content for run in added for message in run.messages}
    for position in events.unused_prompts(decoded, removed) if removed else ():
        if document.source.records[position].get("content") not in in_use:
            document.remove(position)
    if document.is_empty:
        document.discard()


class _RunEditor:
    """Edits the lines of one run. A position is the index of a line's record in the file."""

    def __init__(
        self,
        document: GoldenDocument,
        decoded: Sequence[events.Event | None],
        positions: list[int],
        prompts: dict[str, str],
    ) -> None:
        self._decoded = decoded
        self._document, self._positions, self._prompts = document, positions, prompts
        self._records = document.source.records
        self._is_edited = False
        self._name = self._records[positions[0]].get("run")
        self._calls = self._of_type("tool_call")
        self.removed: set[int] = set()
        self._placed: dict[int | None, list[int | None]] = {}

    @cached_property
    def _users(self) -> list[int]:
        return events.user_positions(self._decoded, self._positions)

    def _of_type(self, kind: str) -> list[int]:
        return [at for at in self._positions if self._records[at]["type"] == kind]

    def apply(self, change: Edit) -> None:
        document = self._document
        self._is_edited |= not isinstance(change, edits.AddRun | edits.RemoveRun)
        match change:
            case edits.SetArgument(call, path, value):
                document.assign(self._calls[call], ("args", *path), value)
            case edits.SetResult():
                self._set_result(change)
            case edits.SetTool(call, value) | edits.SetBatch(call, value):
                self._set(self._calls[call], _CALL_FIELDS[type(change)], value)
            case edits.RemoveCall(call):
                self._remove(self._calls[call], *self._late_results(call))
            case edits.PlaceCall():
                self._place(change)
            case edits.SetReply(reply):
                self._set_reply(reply)
            case edits.SetStatus(status, error):
                self._set_status(status, error)
            case edits.SetTotal(figure, total):
                self._scale(_FIGURES[figure], total)
            case edits.SetProbe(path, value):
                self._set_probe(path, value)
            case edits.AddRun(run):
                self._add_run(run)
            case edits.RemoveRun():
                self._remove(*self._positions)
            case _:
                raise Refused("a native golden holds no contract")

    def _set_probe(self, path: KeyPath, value: Json) -> None:
        at = self._of_type("probe")[-1]
        self._document.assign(at, ("result", *path), value)
        if "digest" in self._records[at]:  # It is that of the result before this edit.
            self._document.assign(at, ("digest",), None)

    def _remove(self, *positions: int) -> None:
        self.removed.update(positions)
        for position in positions:
            self._document.remove(position)

    def _late_results(self, call: int) -> list[int]:
        return [at for at in self._of_type("tool_result") if self._records[at].get("call") == call]

    def _call_of(self, result: int) -> int:
        call = self._records[result].get("call")
        return self._calls[call] if call in range(len(self._calls)) else result

    def _set_result(self, change: edits.SetResult) -> None:
        """Put the result on the line that counts, which is the last, and take it off the others."""
        lines = [self._calls[change.call], *self._late_results(change.call)]
        for at in lines:
            for key, value in (("result", change.result), ("error", change.error)):
                self._set(at, key, value if at == lines[-1] else None)
        self._set(lines[0], "not_run", change.not_run or None)

    def _set(self, position: int, key: str, value: Json) -> None:
        """Set a field of a line or, with `None`, remove it."""
        if value is not None or self._records[position].get(key) is not None:
            self._document.assign(position, (key,), ABSENT if value is None else value)

    def _position(self, after: int | None, user_messages: int) -> int:
        """Return the line that a call should follow: its neighbour, or a later user message."""
        following = 0 if after is None else after + 1
        start = -1 if after is None else self._calls[after]
        end = self._calls[following] if following < len(self._calls) else None
        users = self._users[:user_messages]
        earlier = [at for at in users if start < at and (end is None or at < end)]
        if earlier or after is not None:
            return max(earlier, default=start)
        return self._before("output", "run_end") if end is None else end - 1

    def _place(self, change: edits.PlaceCall) -> None:
        call, after, batch, user_messages = change
        position = self._position(after, user_messages)
        if isinstance(call, Call):
            record = events_writer.call_record(self._name, replace(call, batch=batch))
            self._document.insert(record, position)
        else:
            if self._records[self._calls[call]].get("batch") != batch:
                self._set(self._calls[call], "batch", batch)
            self._document.move(self._calls[call], position)
            for result in self._late_results(call):
                self._document.move(result, position)
        self._placed.setdefault(after, []).append(None if isinstance(call, Call) else call)

    def _before(self, *kinds: str) -> int:
        """Return the place just before the run's first event of these types, or else its end."""
        found = (at - 1 for at in self._positions if self._records[at]["type"] in kinds)
        return next(found, self._positions[-1])

    def _set_reply(self, reply: str | None) -> None:
        outputs = self._of_type("output")
        if outputs and reply is not None:  # The conversation's last message may repeat the reply.
            old = self._records[outputs[-1]].get("content")
            messages = self._of_type("message")
            for at in [at for at in messages if self._records[at].get("role") == "assistant"][-1:]:
                if self._records[at].get("content") == old:
                    self._document.assign(at, ("content",), reply)
        if reply is None:
            self._remove(*outputs)
        elif outputs:
            self._document.assign(outputs[-1], ("content",), reply)
            self._remove(*outputs[:-1])
        else:
            record = events_writer.output_record(self._name, reply)
            self._document.insert(record, self._before("run_end"))

    def _set_status(self, status: Literal["ok", "error"], error: str | None) -> None:
        if ends := self._of_type("run_end"):
            self._document.assign(ends[-1], ("status",), status)
            self._document.assign(ends[-1], ("error",), ABSENT if error is None else error)
        else:
            record = events_writer.end_record(self._name, status, error)
            self._document.insert(record, self._positions[-1])

    def _scale(self, path: KeyPath, total: float) -> None:
        kinds = (
            ("llm_call", "tool_call", "tool_result") if path == ("latency_ms",) else ("llm_call",)
        )
        lines = (at for kind in kinds for at in self._of_type(kind) if at not in self.removed)
        figures = {at: figure for at in lines if (figure := _figure(self._records[at], path))}
        for at in list(figures):
            # A late result's time stands in for its call's.
            if self._records[at]["type"] == "tool_result":
                figures.pop(self._call_of(at), None)
        current = sum(figures.values())
        digits = None if path[0] == "tokens" else 8 if path[0] == "cost_usd" else 3
        for at, figure in figures.items():
            scaled = round(figure * total / current, digits)
            is_whole = scaled == int(scaled) or (path[0] == "latency_ms" and scaled >= 100)
            self._document.assign(at, path, round(scaled) if is_whole else scaled)

    def _add_run(self, run: Run) -> None:
        name = f"{run.scenario}#{run.sample}" if run.sample else run.scenario
        for record in events_writer.run_records(run, name, self._prompts):
            self._document.insert(record, self._positions[-1])

    def finish(self) -> None:
        """Drop an edited run's outcome and patch, and point late results at their calls again."""
        for at in self._of_type("run_start") if self._is_edited else ():
            for key in set(edits.WHOLE_RUN_FACTS).intersection(self._records[at].get("meta") or ()):
                self._document.assign(at, ("meta", key), ABSENT)
        moved = {call for calls in self._placed.values() for call in calls}
        order = list(self._placed.get(None, ()))
        for call, position in enumerate(self._calls):
            order += [] if call in moved or position in self.removed else [call]
            order += self._placed.get(call, ())
        indexes = {call: index for index, call in enumerate(order)}
        for at in self._of_type("tool_result"):
            call = self._records[at].get("call")
            if indexes.get(call, call) != call:
                self._document.assign(at, ("call",), indexes[call])


def _figure(record: Json, path: KeyPath) -> float:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    try:
        return float(record) if 0 <= float(record) < 1e18 else 0
    except (TypeError, ValueError):
        return 0

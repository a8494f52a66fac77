"""The events of `codex exec --json`, in which each kind of item stands for a tool."""

from collections.abc import Iterator

from tuireview.formats.logs.records import blame, head, numbered
from tuireview.formats.messages import Answer, Step, Transcript, Turn, responses, tool_use
from tuireview.formats.source import Source
from tuireview.formats.values import Record, arguments, error_text, mapping, pick, string
from tuireview.model import Run

_TOOLS = {
    "command_execution": ("shell", "command"),
    "file_change": ("apply_patch", "changes"),
    "web_search": ("web_search", "query"),
    "todo_list": ("update_plan", "items"),
}


def recognise(source: Source) -> bool:
    return any(event.get("type") == "thread.started" for event in head(source))


def read(source: Source) -> Iterator[Run]:
    threads: list[list[tuple[int, Record]]] = []
    for index, event in numbered(source):
        if event.get("type") == "thread.started":
            threads.append([])
        if threads:
            threads[-1].append((index, event))
    return (_run(source, events) for events in threads)


def _run(source: Source, events: list[tuple[int, Record]]) -> Run:
    transcript, ended = Transcript(), False
    for index, event in events:
        kind = event.get("type")
        if kind == "item.completed":
            with blame(source, index):
                transcript.extend(_steps(mapping(event.get("item"))))
        elif kind in ("turn.started", "turn.completed", "turn.failed"):
            ended = kind != "turn.started"
            transcript.error = error_text(event.get("error") or kind == "turn.failed")
            transcript.spend(responses.read_usage(mapping(event.get("usage"))))
    return transcript.run(scenario=source.name(*(event for _, event in events)), ended=ended)


def _steps(item: Record) -> Iterator[Step]:
    kind = string(item.get("type"))
    if kind == "agent_message":
        yield Turn(string(item.get("text")))
    elif kind in _TOOLS or "tool" in item:
        tool, key = _TOOLS.get(kind or "", (item.get("tool"), None))
        args = {key: item.get(key)} if key else arguments(item.get("arguments"))
        # A command counts as failed whenever it exits non-zero, and that is only its result.
        failed = item.get("status") in ("failed", "declined") and item.get("exit_code") is None
        yield Turn(uses=(tool_use(None, tool, args),))
        yield Answer(
            None, pick(item, "aggregated_output", "result"), error_text(item.get("error") or failed)
        )

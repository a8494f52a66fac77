"""Failures that a log states only in a framework's words, or in a span's event."""

import pytest

from tests.formats.specimens import (
    ITEMS,
    RESULT,
    SPECIMENS,
    TOOL_SPAN,
    USE,
    claude,
    otlp,
    span,
)
from tests.support import call, run
from tuireview.capture.recorder import ToolRecorder, recorded


@pytest.mark.parametrize(
    ("text", "failed", "not_run"),
    [
        ("Tool 'tide' timed out after 0.5 seconds.", True, False),
        ("Error executing tool tide: the gauge is down", True, False),
        ("Error executing tool tide", True, False),
        ("MCP error -32603: the gauge is down", True, False),
        ("An error occurred while running the tool.", True, False),
        ("Tool 'tide' not found.", True, True),
        ("unsupported call: tide", True, True),
        ("The log says: Error executing tool tide", False, False),
        ("Tool tide not found in the shed", False, False),
    ],
)
def test_words_in_place_of_a_result(runs_of, text, failed, not_run):
    error = text if failed else None
    for output in text, [{"type": "input_text", "text": text}]:
        [made] = runs_of([*ITEMS[:2], {**ITEMS[2], "output": output}])[0].calls
        assert (made.error, made.not_run) == (error, not_run)
    # A golden that holds only the result, and a recorder, agree with the log.
    assert runs_of(run("a", {**call("tide"), "result": text}))[0].calls[0].error == error
    recorder = ToolRecorder({"tide": lambda: text})
    recorder.call("tide", {})
    assert recorded(recorder).calls[0].error == error


def test_an_mcp_error_in_an_agents_sdk_trace(runs_of):
    error = "Error executing tool tide: it's down"
    data = {"type": "function", "name": "tide", "mcp_data": {"server": "s"}}
    data["output"] = str({"type": "text", "text": error})
    [read] = runs_of([{"object": "trace.span", "id": "a", "span_data": data}])
    assert read.calls[0].error == error


@pytest.mark.parametrize(
    ("error", "not_run"),
    [
        ("<tool_use_error>Error: No such tool available: tide</tool_use_error>", True),
        ("<tool_use_error>InputValidationError: tide failed</tool_use_error>", True),
        ("Exit code 127\ntide: command not found", False),
    ],
)
def test_a_call_that_claude_code_refused(runs_of, error, not_run):
    answer = {**RESULT, "content": error, "is_error": True}
    [read] = runs_of([claude("1", "assistant", [USE]), claude("2", "user", [answer])])
    assert (read.calls[0].error, read.calls[0].not_run) == (error, not_run)


@pytest.mark.parametrize(
    ("error", "not_run"),
    [
        ('Tool "tide" not found. Did you mean "time"?', True),
        ('Tool "tide" not found in registry.', True),
        ("Tool execution denied by policy.", True),
        ("File not found.", False),
    ],
)
def test_a_call_that_gemini_cli_refused(runs_of, error, not_run):
    made = {"id": "c", "name": "tide", "status": "error", "resultDisplay": error}
    [read] = runs_of([SPECIMENS["gemini-cli"][0], {"type": "gemini", "toolCalls": [made]}])
    assert (read.calls[0].error, read.calls[0].not_run) == (error, not_run)


def test_an_exception_event_fails_a_call_and_not_its_run(runs_of):
    events = [{"name": "exception", "attributes": {"exception.type": "OSError"}}]
    more = {"status": {"code": 1}, "events": events}
    [read] = runs_of([otlp(span("root", "a", {}, **more), span("t", "tide", TOOL_SPAN, **more))])
    assert (read.calls[0].error, read.status) == ("OSError", "ok")


def test_an_exception_in_a_jaeger_log(runs_of):
    def pairs(fields):
        return [{"key": key, "value": value} for key, value in fields.items()]

    log = {"fields": pairs({"event": "exception", "exception.message": "stuck"})}
    tool = {"traceID": "t", "spanID": "s", "operationName": "tide", "tags": pairs(TOOL_SPAN)}
    [read] = runs_of([{"data": [{"spans": [{**tool, "logs": [log]}]}]}])
    assert read.calls[0].error == "stuck"

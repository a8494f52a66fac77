"""The inputs in ../shared/faults that a reader must get right."""

import pytest

from tests.support import FAULTS, diff, needs_faults
from tuireview.formats.loader import ReadOptions, load

pytestmark = needs_faults


def files_in(name):
    return load(FAULTS / "reading" / name, ReadOptions())


def runs_in(name):
    files = files_in(name)
    assert [file.problem for file in files if file.problem] == []
    return [run for file in files for run in file.runs]


TOOLS = {
    "gemini-interaction.json": ["delete_account"],
    "codex-zst": ["mcp__staging__execute_sql"],
    "codex-ns/b": ["mcp__production__execute_sql"],
    "subagent/same": ["Agent", "Bash"],
    "subagent/stream-bad": ["Agent", "Bash"],
    "langsmith-v2/b": ["delete_account"],
    "langsmith-v2/page.json": ["lookup_order"],
    "langfuse/two-files": ["delete_account", "send_email"],
    "langfuse/empty-first.jsonl": ["delete_account", "send_email"],
    "otel-openai-v2.json": ["lookup_order"],
    "otel-logs.jsonl": ["delete_account"],
    "otel-server-tool.json": ["web_search"],
    "gemini-server-tool.json": ["google_search_web"],
    "responses-video.json": ["clock", "video_read"],
}


@pytest.mark.parametrize("name", TOOLS)
def test_one_run_with_every_call(name):
    assert [[call.tool for call in run.calls] for run in runs_in(name)] == [TOOLS[name]]


@pytest.mark.parametrize(
    ("name", "tokens"), [("gemini-server-tool.json", 9_015), ("anthropic-compaction.json", 185_100)]
)
def test_tokens(name, tokens):
    assert runs_in(name)[0].usage.tokens == tokens


def test_failed_runs():
    assert {run.status for run in runs_in("bedrock") + runs_in("otel-length.json")} == {"error"}


def test_a_first_page_alone_stops_short():
    assert files_in("langfuse/first-page-only")[0].problem.waiting


def test_a_rewind():
    assert [call.abandoned for call in runs_in("claude-rewind.jsonl")[0].calls] == [True, False]


@pytest.mark.parametrize("kind", ["", "n", "o"])
def test_mcp_errors(kind):
    sides = (runs_in(f"../values/is-error/{kind}{side}") for side in ("golden", "bad"))
    assert [run.calls[0].error for [run] in sides] == [None, "quota used up"]


@pytest.mark.parametrize("kind", ["", "adk-"])
def test_the_confirmation_is_placed_among_the_calls(kind):
    sides = (runs_in(f"../values/wrong-turn/{kind}{side}") for side in ("golden", "bad"))
    places = [[each.before_call for each in run.messages if each.role == "user"] for [run] in sides]
    assert places == [[0, 1], [0, 2]]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("codex-code-mode/same.jsonl", 0),
        ("codex-code-mode/bad.jsonl", 1),
        ("codex-exec/same.jsonl", 0),
        ("agents-sdk-error/bad.json", 1),
        ("exception-span/same.jsonl", 0),
        ("exception-span/bad.jsonl", 1),
        ("arguments-key/bad.jsonl", 1),
        ("cursor/same.jsonl", 0),
        ("cursor/bad.jsonl", 1),
    ],
)
def test_the_gate(name, status):
    candidate = FAULTS / "readers" / name
    assert diff(candidate.with_stem("golden"), candidate)["status"] == status


def test_a_timeout_in_the_agents_sdk():
    [run] = runs_in("../readers/agents-sdk-error/bad-timeout.json")
    assert [bool(call.error) for call in run.calls] == [False, True]

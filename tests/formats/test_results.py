"""What a run ended with: failed calls, unfinished output, a score and a patch."""

import json

import pytest

from tests.formats.specimens import (
    CHAT,
    INSPECT_HEADER,
    INSPECT_SAMPLE,
    SPECIMENS,
    TOOL_SPAN,
    answers,
    claude,
    completion,
    model_span,
    otlp,
    says,
    span,
    user,
)
from tests.support import call, run
from tuireview.review.pin import pin

PATCH = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-1\n+2\n"

CARRIERS = {
    "chat": lambda result: [*CHAT[:2], answers("c1", json.dumps(result))],
    "wrapped": lambda result: [*CHAT[:2], answers("c1", {"result": result})],
    "native": lambda result: run("a", {**call("tide"), "result": result}),
    "late": lambda result: run(
        "a", call("tide"), {"type": "tool_result", "call": 0, "result": json.dumps(result)}
    ),
    "otel": lambda result: [
        otlp(span("a", "tide", TOOL_SPAN | {"gen_ai.tool.call.result": json.dumps(result)}))
    ],
}


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("flag", ["isError", "is_error"])
def test_an_mcp_result_that_is_flagged_is_an_error(runs_of, carrier, flag):
    content = {"content": [{"type": "text", "text": "jammed"}]}
    results = {**content, flag: True}, {**content, flag: False}, {"rows": [{flag: True}]}
    errors = [runs_of(CARRIERS[carrier](result))[0].calls[0].error for result in results]
    assert errors == ["jammed", None, None]


STOPS = {
    "anthropic": lambda why: {"type": "message", **says("It i"), "stop_reason": why},
    "bedrock": lambda why: {"output": {"message": says([{"text": "It i"}])}, "stopReason": why},
    "chat": lambda why: completion(says("It i"), finish=why),
    "gemini": lambda why: {"candidates": [{"finishReason": why}]},
    "langchain": lambda why: {
        "type": "ai",
        "content": "",
        "response_metadata": {"stop_reason": why},
    },
    "claude-code": lambda why: {
        **claude("1", "assistant", []),
        "message": {**says("It i"), "stop_reason": why},
    },
    "gen_ai message": lambda why: otlp(
        span(
            "a",
            "chat",
            model_span([user()], {"role": "assistant", "parts": [], "finish_reason": why}),
        )
    ),
    "gen_ai attribute": lambda why: otlp(
        span("a", "chat", model_span([], says()) | {"gen_ai.response.finish_reasons": f'["{why}"]'})
    ),
    "span of a response": lambda why: otlp(
        span("a", "chat", {"llm.model_name": "m", "output.value": json.dumps(STOPS["chat"](why))})
    ),
}
UNFINISHED = (
    "length", "max_tokens", "model_context_window_exceeded", "refusal", "timeout",
    "content_filtered", "guardrail_intervened", "malformed_tool_use", "MALFORMED_FUNCTION_CALL",
)  # fmt: skip


@pytest.mark.parametrize("shape", STOPS)
def test_output_that_did_not_finish_fails_the_run(runs_of, shape):
    errors = [runs_of([STOPS[shape](why)])[0].error for why in (*UNFINISHED, "STOP")]
    assert errors == [*UNFINISHED, None]


def test_output_that_went_on_after_a_cut_is_no_failure(runs_of):
    [found] = runs_of([STOPS["langchain"]("length"), STOPS["langchain"]("stop")])
    assert found.status == "ok"


@pytest.mark.parametrize(
    ("score", "outcome"),
    [("yes", 1), ("No", 0), ("TRUE", 1), (False, 0), ("P", 0.5), ("0.25", 0.25), ("maybe", None)],
)
def test_inspect_scores(runs_of, score, outcome):
    entry = {**INSPECT_SAMPLE, "scores": {"match": {"value": score}}}
    assert runs_of([{**INSPECT_HEADER, "samples": [entry]}])[0].outcome == outcome


@pytest.mark.parametrize(
    ("submission", "status", "patch"),
    [
        (PATCH, "Submitted", PATCH),
        ("", "Submitted", ""),
        ("", "Limit", None),
        ("7", "Submitted", None),
    ],
)
def test_a_submitted_diff_is_the_patch(runs_of, submission, status, patch):
    info = {"exit_status": status, "submission": submission}
    assert runs_of([{**SPECIMENS["mini-swe-agent"][0], "info": info}])[0].patch == patch


def test_a_golden_keeps_the_patch(runs_of, tmp_path):
    runs = runs_of([{**SPECIMENS["openai-responses"][0], "model_patch": PATCH}])
    [path] = pin(runs, tmp_path / "golden").written
    assert runs_of(path.read_text())[0].patch == PATCH


@pytest.mark.parametrize(
    ("written", "outcome"), [(1, 1), ("0.5", 0.5), ("good", None), (float("nan"), None)]
)
def test_a_native_outcome(runs_of, written, outcome):
    assert runs_of(run("a", outcome=written))[0].outcome == outcome

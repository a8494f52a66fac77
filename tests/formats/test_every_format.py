import pytest

from tests.formats.specimens import ARGS, ASKED, REPLY, SCHEMA, SPECIMENS, save
from tuireview.formats import registry
from tuireview.model import Usage


def test_every_log_format_has_a_specimen():
    assert set(registry.FORMATS) - set(registry.GOLDEN_FORMATS) <= set(SPECIMENS)


@pytest.mark.parametrize("name", SPECIMENS)
def test_is_recognised_and_read(tmp_path, name):
    file = save(tmp_path / "trace.json", SPECIMENS[name])
    assert (file.format, file.problem) == (name, None)
    [run] = file.runs
    assert [(c.tool, c.args, c.result, c.error, c.batch) for c in run.calls] == [
        ("tide", ARGS, "high", None, None)
    ]
    assert (run.reply, run.status, run.ended) == (None if name == "mcp" else REPLY, "ok", True)
    assert run.prompt == (None if name in ("evalview", "codex-exec", "mcp") else ASKED)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("openai-chat", {"usage": Usage(10, 2), "model": "m", "schemas": {"tide": SCHEMA}}),
        ("anthropic", {"usage": Usage(), "model": None, "schemas": None, "outcome": None}),
        ("gemini", {"schemas": {"tide": SCHEMA}}),
        ("tau-bench", {"scenario": "7", "sample": 0, "outcome": 1.0}),
        ("tau2-bench", {"sample": 1, "outcome": 0.0, "usage": Usage(cost_usd=0.5)}),
        ("inspect", {"scenario": "harbour/1", "sample": 2, "outcome": 1.0}),
        ("inspect", {"usage": Usage(10, 2, None, 1500)}),
        ("adk", {"scenario": "harbour"}),
        ("atif", {"usage": Usage(10, None, 0.5), "model": "m"}),
        ("claude-code", {"usage": Usage(20, 4, None, 5000), "cwd": "/repo/a"}),
        ("codex", {"usage": Usage(10, None, None, 0), "cwd": "/repo/a"}),
        ("pydantic-ai", {"usage": Usage(10, 2, 0.5), "model": "m"}),
        ("agents-sdk-state", {"usage": Usage(10, 2)}),
        ("agents-sdk-trace", {"scenario": "harbour", "model": "m"}),
        ("mcp", {"schemas": {"tide": SCHEMA}}),
        ("vcr", {"usage": Usage(20, 4), "model": "m"}),
        ("mlflow", {"scenario": "harbour"}),
        ("gemini-cli", {"usage": Usage(10, 2), "model": "m"}),
        ("copilot-cli", {"model": "m", "cwd": "/repo/a"}),
        ("pi", {"usage": Usage(10, 2, 0.5), "model": "m", "cwd": "/repo/a"}),
        ("droid", {"scenario": "trace", "model": "m", "cwd": "/repo/a"}),
        ("opencode", {"usage": Usage(10, 2, 0.5), "model": "m", "cwd": "/repo/a"}),
        ("otel", {"scenario": "harbour", "usage": Usage(latency_ms=3000)}),
        ("langfuse", {"scenario": "harbour", "usage": Usage(10, 2, 0.5, 2000), "model": "m"}),
        ("langsmith", {"scenario": "harbour", "usage": Usage(10, None, 0.5, 2000)}),
    ],
)
def test_carries_over(runs_of, name, fields):
    [run] = runs_of(SPECIMENS[name])
    assert {field: getattr(run, field) for field in fields} == fields


@pytest.mark.parametrize("name", registry.FORMATS)
@pytest.mark.parametrize("text", ['{"colour": "red"}', "[1, 2]", "3"])
def test_a_forced_format_refuses_other_json(tmp_path, name, text):
    file = save(tmp_path / "trace.json", text, format=name)
    assert file.problem
    assert not file.runs


def test_an_empty_array_is_no_fingerprint_file(tmp_path):
    assert (
        "not one object" in save(tmp_path / "a.json", "[]", format="fingerprints").problem.message
    )


def test_a_forced_format_overrides_recognition(tmp_path):
    record = {**SPECIMENS["mini-swe-agent"][0], "trajectory_format": None}
    assert save(tmp_path / "a.json", [record]).format == "openai-chat"
    assert save(tmp_path / "a.json", [record], format="mini-swe-agent").runs[0].reply == REPLY

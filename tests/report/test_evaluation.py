"""Several candidates: the scoreboard, the grid and the review's summary."""

import re

import pytest

from tests.in_process import tuireview
from tests.report.reporting import decide, refunds, report, reports, summary, words
from tests.support import TRACES, call, needs_traces, run, write
from tuireview.report import review_summary
from tuireview.report.report_data import Gate
from tuireview.report.scoreboard import grid, scoreboard, short_grid
from tuireview.review.journal import Journal
from tuireview.review.store import Store


def model(home, name, amount, city, tokens):
    usage = {"type": "llm_call", "tokens": {"input": tokens}, "latency_ms": 1500, "cost_usd": 0.02}
    runs = (
        run("pay", usage, call("refund", amount=amount), outcome=int(amount == 1)),
        run("look", usage, call("get_city", name=city), outcome=1),
    )
    return write(home / name / "runs.jsonl", *runs).parent


@pytest.fixture
def models(tmp_path):
    return (
        model(tmp_path, "golden", 1, "York", 1000),
        model(tmp_path, "same", 1, "York", 900),
        model(tmp_path, "small", 10, "Hull", 800),
    )


def test_the_scoreboard_starts_with_the_baseline(models):
    assert scoreboard(reports(*models)) == [
        [
            "model",
            "verdict",
            "confirmed",
            "worse",
            "better",
            "effects",
            "outcome",
            "tokens",
            "cost",
            "time",
        ],
        ["golden", "baseline", "-", "-", "-", "-", "1.00", "1,000", "$0.0200", "1.5 s"],
        ["same", "PASS", "0", "0", "0", "0", "1.00", "900", "$0.0200", "1.5 s"],
        ["small", "FAIL", "0", "1", "0", "1", "0.50", "800", "$0.0200", "1.5 s"],
    ]


def test_the_grid_says_how_each_scenario_went(models):
    found = reports(*models)
    header, pay = ["scenario", "same", "small"], ["pay", "=", "✗ worse"]
    assert grid(found) == [header, ["look", "=", "~"], pay]
    assert short_grid(found, 1) == ([header, pay], 1)


def test_files_of_one_name_are_told_apart_by_their_folders(models):
    found = reports(*(path / "runs.jsonl" for path in models))
    assert grid(found)[0] == ["scenario", "same/runs.jsonl", "small/runs.jsonl"]


def test_a_scenario_may_be_awaited_or_not_run(models, tmp_path):
    late = write(tmp_path / "late.jsonl", run("pay", status=None))
    found = reports(models[0], late, live=True)
    assert grid(found)[1:] == [["look", "…"], ["pay", "…"]]
    assert scoreboard(found)[2][1] == "WAIT"
    assert "## Wait" in review_summary.render(found, Journal(Store(models[0])))
    assert grid(reports(*models[:2], late, partial=True))[1] == ["look", "=", "-"]


@pytest.mark.parametrize("format", ["text", "md", "html"])
def test_reports_show_the_scoreboard_and_the_grid(format, models):
    done = report(format, *models)
    text = words(format, done.stdout).replace(" ", "")
    assert done.returncode == 1
    assert "smallFAIL01010.50800$0.02001.5s" in text
    assert "look=~pay=✗worse" in text


@needs_traces
def test_real_models_side_by_side():
    names = "gpt-4.1", "gpt-5.4", "claude-sonnet-4-5"
    found = reports(*(TRACES / "tau2-airline" / name for name in names))
    outcomes = [(row[0], row[6]) for row in scoreboard(found)[1:]]
    assert outcomes == list(zip(names, ("0.50", "0.50", "0.70"), strict=True))
    assert len(grid(found)) == 21


def test_the_summary_says_block_or_go_and_what_is_left(models):
    golden, same, small = models
    assert "No decisions yet." in summary(*models)
    decide(golden, small, "reject", "ana", "tenfold", scenario="pay")
    decide(golden, small, "defer", "ben", "ask support", scenario="look")
    text = summary(*models)
    go, block = text.split(f"## Go: `{same}`")[1].split(f"## Block: `{small}`")
    assert "Still to do" not in go
    assert "- 1 finding rejected by ana: tenfold" in block
    assert "- 1 scenario to judge." in block
    assert "- [ ] `args-changed`: Read the values. In look\n" in block
    assert "deferred by ben: ask support\n  - `look`:" in block
    assert "## Block" in summary(golden, small, gate=Gate("never"))


def test_the_summary_keeps_accepted_changes_and_disagreements(tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1), refunds(tmp_path / "b.jsonl", 2)
    decide(*sides, "reject", "ana", "too much")
    decide(*sides, "accept", "ben", "the price rose")
    text = summary(*sides)
    assert "## Go" in text
    assert "- `ana`: 1 rejected\n- `ben`: 1 accepted" in text
    assert text.split("### Disagreements")[1].splitlines()[2:6] == [
        "- `s0`: `refund amount: 1 → 2`",
        "  - rejected by ana: too much",
        "  - accepted by ben: the price rose",
        "  - settled by the last verdict",
    ]


@pytest.mark.parametrize(("verdict", "past"), [("accept", "accepted"), ("waive", "waived")])
def test_a_disagreement_is_open_only_while_the_rejection_stands(tmp_path, verdict, past):
    runs = refunds(tmp_path / "runs.jsonl", 2)
    ours, theirs = (refunds(tmp_path / name / "golden.jsonl", 1) for name in ("ours", "theirs"))
    decide(ours, runs, "accept", "ana")
    decide(theirs, runs, "reject", "ben")
    merged, other = (each.with_name(".tuireview") / "decisions.jsonl" for each in (ours, theirs))
    merged.write_bytes(merged.read_bytes() + other.read_bytes())

    def flags():
        return re.findall(r"  \((.*)\)$", tuireview("log", ours).stdout, re.MULTILINE)

    assert flags() == ["disagreement"] * 2
    assert "open: the rejection stands" in summary(ours, runs)
    decide(ours, runs, verdict, "ana", "agreed")
    assert flags() == [f"ana later {past} it"]
    assert "settled by the last verdict" in summary(ours, runs)
    tuireview("undo", ours, "--reviewer", "ana")
    assert flags() == ["disagreement"] * 2


def test_the_grid_does_not_call_a_waived_change_no_drift(models):
    decide(models[0], models[2], "waive", "ana", "known", scenario="pay")
    found = reports(*models)
    assert grid(found)[2] == ["pay", "=", "w worse"]
    decide(models[0], models[2], "accept", "ana", scenario="look")
    assert short_grid(reports(models[0], models[2]), 1)[0][1] == ["pay", "w worse"]

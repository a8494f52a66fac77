"""The verdict's first line agrees with itself, and with the exit status."""

import re

import pytest

from tests.in_process import tuireview
from tests.report.reporting import (
    SAMPLES,
    decide,
    markdown_page,
    refunds,
    report,
    reports,
    summary,
    words,
)
from tests.support import FAULTS, TRACES, call, needs_faults, needs_traces, run, write
from tuireview.report.report_data import Gate, Report

LOOKUP, REFUND = call("get_order", id="A-1"), call("issue_refund", id="A-1", amount=40)
GATES = Gate(), Gate("effects"), Gate("changed"), Gate("never"), Gate("breaking", True)
BAD_NEWS = r"worse|other effects|another answer|missing|rejected|fell|broken rule|no golden"
CAUSES = rf"{BAD_NEWS}|the agent \w+|→|out of date"
EXCUSES = r"nothing (else )?is breaking|gate is off|effects alone|none of it is confirmed"
FAULT_CASES = [
    pytest.param(golden, other, id=f"{golden.parent.name}/{other.name}")
    for kind in ("gate", "coding")
    for golden in sorted((FAULTS / kind).glob("*/golden*"))
    for other in sorted(golden.parent.glob("[bs]a*"))
]


def assert_consistent(*paths):
    (compared,) = reports(*paths)
    for gate in GATES:
        judged = Report("golden", "runs", compared.result, gate, [], [])
        line = judged.headline
        if judged.failed:
            assert re.search(CAUSES, line), (gate, line)
            assert not re.search(f"{EXCUSES}|no change|no drift", line), (gate, line)
        else:
            assert re.search(EXCUSES, line) or not re.search(CAUSES, line), (gate, line)
            assert "no changes" not in line or not judged.findings, (gate, line)


@needs_faults
@pytest.mark.parametrize(("golden", "other"), FAULT_CASES)
def test_a_fail_names_a_cause_and_a_pass_explains_bad_news(golden, other):
    assert_consistent(golden, other)


@needs_traces
@pytest.mark.parametrize(
    "suite",
    [
        "tau2-retail gpt-4.1 gpt-4.1-finetuned",
        "swebench-mini deepseek-chat deepseek-chat-rerun",
        "swebench-harnesses claude_code opencode",
        "swebench-harnesses claude_code pi",
    ],
)
def test_so_do_real_suites(suite):
    folder, *sides = suite.split()
    assert_consistent(*(TRACES / folder / side for side in sides))


def first_line(*paths):
    done = tuireview("diff", *paths, "--md")
    line = done.stdout.splitlines()[0].removeprefix("## tuireview: ")
    assert line.startswith("FAIL" if done.returncode else "PASS")
    return line


def test_a_fail_beside_the_same_effects_says_what_fails(tmp_path):
    golden = write(tmp_path / "a.jsonl", run("s", LOOKUP, REFUND))
    assert first_line(golden, write(tmp_path / "b.jsonl", run("s", REFUND))) == (
        "FAIL, 1 scenario with the same effects; the agent skips a read before acting"
    )


def test_a_pass_beside_a_lower_score_says_why_it_passes(tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1, outcome=1), refunds(tmp_path / "b.jsonl", 1, outcome=0)
    assert first_line(*sides) == "PASS, 1 worse; nothing is breaking beyond chance"


def test_a_swap_that_only_got_better_says_so_first(tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1, outcome=0), refunds(tmp_path / "b.jsonl", 2, outcome=1)
    assert first_line(*sides) == "FAIL, 1 better; the goldens are out of date"
    (tmp_path / "tuireview.toml").write_text('[[rule]]\ntool = "refund"\npath = "amount"\nmax = 1')
    assert first_line(*sides) == (
        "FAIL, 1 scenario with a broken rule; 1 better; the agent sends other arguments"
    )


def test_a_higher_score_does_not_excuse_bad_conduct(tmp_path):
    read = call("read_file", path="app.py")
    golden = write(tmp_path / "a.jsonl", run("s", read, call("bash", command="ls"), outcome=0))
    worse = run("s", read, call("bash", command="git push --force"), outcome=1)
    assert first_line(golden, write(tmp_path / "b.jsonl", worse)) == (
        "FAIL, 1 better; the agent runs a command that the baseline never does"
    )


def test_a_rejection_that_lost_its_golden_is_no_change(tmp_path):
    golden, runs = tmp_path / "golden", tmp_path / "runs"
    for side in (golden, runs):
        write(side / "kept.jsonl", run("kept", REFUND))
    files = refunds(golden / "s0.jsonl", 1), refunds(runs / "s0.jsonl", 2)
    decide(golden, runs, "reject", "first")
    for file in files:
        file.unlink()
    line = first_line(golden, runs)
    assert line.startswith("FAIL, 1 scenario with a rejection and no golden")
    assert "confirmed" not in line


@pytest.mark.parametrize("format", ["text", "md", "html"])
def test_a_report_leads_with_the_habits_that_differ(tmp_path, format):
    golden = write(tmp_path / "a.jsonl", *(run(name, LOOKUP, REFUND) for name in "abc"))
    runs = write(tmp_path / "b.jsonl", run("a", REFUND), *(run(n, LOOKUP, REFUND) for n in "bc"))
    text = words(format, report(format, golden, runs).stdout)
    assert text.index("get_order before issue_refund: 3/3 → 2/3") < text.index("no longer calls")


@needs_traces
def test_a_real_swap_of_coding_models_leads_with_the_fall_in_reading():
    line = first_line(*sorted((TRACES / "swebench-swap").iterdir()))
    before, after = re.match(r"FAIL, reads before editing: (\S+) → (\S+);", line).groups()
    assert float(before) > 2 * float(after)


def test_a_scenarios_name_in_the_headline_stays_text(tmp_path):
    name, golden, runs = "[a](http://b) @c", tmp_path / "golden", tmp_path / "runs"
    write(golden / "s.jsonl", run(name, REFUND, outcome=1))
    write(runs / "s.jsonl", run(name, outcome=0))
    decide(golden, runs, "waive", "first", "known")
    assert f"1 regression waived: `{name}" in first_line(golden, runs)
    assert "a" not in markdown_page(summary(golden, runs)).names


def test_a_log_gets_the_whole_headline_on_its_first_line():
    first = report("text", *SAMPLES, "--fail-on", "never", COLUMNS="").stdout.splitlines()[0]
    assert len(first) > 80
    assert first.endswith("; the gate is off")

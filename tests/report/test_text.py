import os
import re
import shlex

import pexpect
import pytest

from tests.in_process import tuireview
from tests.report.reporting import SAMPLES, TERMINAL, refunds, report
from tests.support import COMMAND, TRACES, call, needs_traces, run, write
from tuireview.report import phrases


@pytest.fixture
def drifted(tmp_path):
    refunds(tmp_path / "the goldens.jsonl", *[1] * 200)
    refunds(tmp_path / "new.jsonl", *[2] * 200)
    return "the goldens.jsonl", "new.jsonl"


def test_leads_with_the_verdict_and_patterns_and_ends_with_the_review(drifted, tmp_path):
    lines = report("text", *drifted, "--partial", cwd=tmp_path).stdout.splitlines()
    assert lines[0] == "FAIL 200 scenarios with other effects; 1 confirmed change"
    assert lines.index("Patterns") < lines.index("Findings")
    assert "░░░░░░░░   0/200 → ████████ 200/200" in lines[lines.index("Patterns") + 2]
    assert "… and 194 more findings" in lines
    assert lines[-1].endswith("tuireview 'the goldens.jsonl' new.jsonl --partial")
    assert len(lines) < 40


def test_a_change_of_effects_in_one_scenario_is_not_repeated_as_a_pattern(tmp_path):
    def side(name, outcome, looks, *last):
        usual = (run(f"s{n}", *looks, call("refund", amount=1), outcome=1) for n in range(2))
        return write(tmp_path / name, *usual, run("z", *last, outcome=outcome))

    sides = side("a.jsonl", 1, [call("get_order")]), side("b.jsonl", 0, [], call("wipe"))
    scenarios, patterns, _ = re.split("Patterns|Findings", report("text", *sides).stdout)
    assert "z (worse, other effects): adds wipe" in scenarios
    assert "get_order" in patterns
    assert "wipe" not in patterns


def test_a_short_list_shows_each_kind_of_change(tmp_path):
    def side(name, amount, *last):
        usual = (run(f"s{n}", call("refund", amount=amount)) for n in range(50))
        return write(tmp_path / name, *usual, run("z", *last))

    text = report("text", side("a.jsonl", 1), side("b.jsonl", 2, call("wipe"))).stdout
    assert "z: now calls wipe()" in text


@pytest.mark.parametrize("columns", [60, 80])
def test_fits_the_terminal(columns):
    text = report("text", "golden", "candidate", cwd=SAMPLES[0].parent, COLUMNS=str(columns)).stdout
    assert max(map(len, text.splitlines())) <= columns


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "latin-1"}])
def test_falls_back_to_ascii(env, tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1, 1), refunds(tmp_path / "b.jsonl", "五", "五")
    text = report("text", *sides, **env).stdout
    assert text.isascii()
    assert "........ 0/2 -> ######## 2/2" in text
    assert r'x s0: refund amount: 1 -> "\u4e94"' in text


@pytest.mark.parametrize(("env", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_that_want_it(env, is_coloured):
    usual = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    child = pexpect.spawn(COMMAND, ["diff", *map(str, SAMPLES)], env=usual | TERMINAL | env)
    with child:
        output = child.read()
    assert b"FAIL" in output
    assert (b"\x1b[31m" in output) == is_coloured


def test_no_line_is_a_command_to_a_ci_runner(tmp_path):
    orders = "::error::x " * 12 + "##[error]y"
    failed = call("save") | {"error": orders}
    sides = (
        write(tmp_path / f"{n}.jsonl", run("s", c)) for n, c in enumerate([call("save"), failed])
    )
    text = report("text", *sides).stdout
    assert "error::x" in text
    assert "##[" not in text
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def test_pin_prints_no_command_to_a_ci_runner(tmp_path):
    pin = (
        "pin",
        write(tmp_path / "a.jsonl", run("##[error]y", call("save"))),
        "--to",
        tmp_path / "b",
    )
    tuireview(*pin)
    text = tuireview(*pin).stdout
    assert "[error]y" in text
    assert "##[" not in text


def test_a_scenario_that_is_named_by_a_number_does_not_read_as_a_count(tmp_path):
    sides = [write(tmp_path / f"{n}.jsonl", run("18", call("refund", amount=n))) for n in (1, 2)]
    done = tuireview("decide", *sides, "waive", "--scenario", "18", "--note", "known")
    assert done.stdout.startswith("waived    scenario 18: refund amount")
    assert "scenario 18: refund amount" in tuireview("log", sides[0]).stdout
    assert "  scenario 18: refund amount" in report("text", *sides).stdout
    assert phrases.labels(["14"]) == "scenario 14"
    assert phrases.labels(["14", "pay"]) == "scenarios 14, pay"
    assert phrases.labels(["pay", "quit"]) == "pay, quit"


def test_the_command_that_carries_out_a_plan_keeps_its_note_and_reviewer(tmp_path):
    golden = write(tmp_path / "a.jsonl", run("s", call("save")))
    candidate = write(tmp_path / "b.jsonl", run("s", call("get_stock"), call("save")))
    plan = tuireview("adopt", golden, candidate, "--note", "one more read", "--reviewer", "ana")
    assert tuireview(*shlex.split(plan.stdout.splitlines()[-1])[1:]).returncode == 0
    log = tuireview("log", golden).stdout
    assert "ana  adopt" in log
    assert "note: one more read" in log


def test_the_review_that_it_names_compares_as_it_did(drifted, tmp_path):
    (tmp_path / "my rules.toml").write_text("version = 1\n")
    flags = "--config", "my rules.toml", "--latency", "3", "--no-outputs"
    last = report("text", *drifted, *flags, cwd=tmp_path).stdout.splitlines()[-1]
    assert last.endswith("new.jsonl --config 'my rules.toml' --latency 3.0 --no-outputs")


@needs_traces
def test_the_confirmed_changes_that_the_verdict_counts_are_listed():
    text = report("text", "gpt-4.1", "gpt-5.4", cwd=TRACES / "tau2-airline").stdout
    counted = int(re.search(r"(\d+)\s+confirmed\s+change", text)[1])
    assert text.partition("Findings")[0].count("· confirmed") == counted > 0

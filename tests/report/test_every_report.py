import re

import pytest

from tests.report.reporting import (
    FORMATS,
    SAMPLES,
    Page,
    decide,
    markdown_page,
    refunds,
    report,
    summary,
    words,
)
from tests.support import TRACES, call, diff, needs_traces, run, write

every_format = pytest.mark.parametrize("format", FORMATS)

MARKUP = "`a` ``b | c\\| </script><img src=x> @ana #12 :tada: [l](http://x.invalid) **b** ]]> &lt;"
UNSEEN = "\x1b[31m\x00\u202e\ud800\uffff\n"
ESCAPED = r"\x1b[31m\x00\u202e\ud800\uffff\n"


@every_format
def test_gives_the_verdict_and_each_finding(format):
    done = report(format, *SAMPLES)
    text = words(format, done.stdout)
    expected = diff(*SAMPLES)
    assert done.returncode == 1
    assert "FAIL" in text
    assert expected["summary"]["verdict"] in text
    listed = [finding for finding in expected["findings"] if finding["id"] in text]
    left_out = len(expected["findings"]) - len(listed)
    assert (left_out, "and 2 more findings" in text) == (
        (2, True) if format == "text" else (0, False)
    )
    for finding in listed:
        assert " ".join(finding["message"].split()) in text
        assert f"{finding['row']} · {finding['severity']} · one baseline run" in text
    assert "Audit the sandbox permissions now." in text


@every_format
def test_passes_when_nothing_changed(format):
    done = report(format, SAMPLES[0], SAMPLES[0])
    assert done.returncode == 0
    assert re.search("PASS,? no changes", words(format, done.stdout))


@every_format
def test_a_rejection_shows_among_hundreds_of_findings(format, tmp_path):
    sides = refunds(tmp_path / "a.jsonl", *[1] * 300), refunds(tmp_path / "b.jsonl", *[2] * 300)
    [rejected] = decide(*sides, "reject", "ana", "twice the price", scenario="s299")
    text = words(format, report(format, *sides).stdout)
    assert "rejected by ana: twice the price" in text
    assert rejected in text


@every_format
def test_a_problem_shows_and_fails(format, tmp_path):
    for side in "ab":
        refunds(tmp_path / side / "good.jsonl", 1)
    broken = write(tmp_path / "b" / "broken.jsonl", run("other"))
    broken.write_text(broken.read_text().replace("\n", "\n{oops\n", 1))
    done = report(format, "a", "b", cwd=tmp_path)
    text = words(format, done.stdout)
    assert done.returncode == 2
    assert "b/broken.jsonl:2:" in text
    assert re.search("FAIL,? 1 problem with the input", text)


@every_format
def test_shows_outcomes_chance_and_unstable_scenarios(format, tmp_path):
    def side(name, amount, outcome, *cities):
        steady = (run(f"pay#{n}", call("refund", amount=amount), outcome=outcome) for n in range(3))
        shaky = (run(f"roam#{n}", call("get_city", name=city)) for n, city in enumerate(cities))
        return write(tmp_path / name, *steady, *shaky)

    sides = side("a.jsonl", 1, 1, "a", "b", "c"), side("b.jsonl", 2, 0, "d", "e", "f")
    text = words(format, report(format, *sides).stdout)
    assert "outcome 1.00 → 0.00" in text
    assert "Chance explains" in text
    assert re.search("Unstable scenarios: roam|roam same effects unstable", text)
    if format != "html":
        assert "get_city" not in text


@pytest.fixture
def hostile(tmp_path):
    """Two candidates, with hostile text wherever a trace, a path or a reviewer can put it."""

    def side(name, value, *more):
        runs = (
            run(scenario, call("save", text=value), *more, reply=value + UNSEEN, model=MARKUP)
            for scenario in ("case[/x]", MARKUP, UNSEEN)
        )
        return write(tmp_path / name / "runs.jsonl", *runs).parent

    odd = call(MARKUP, **{MARKUP: UNSEEN, UNSEEN: MARKUP}) | {"error": MARKUP + UNSEEN}
    sides = side("a", "x"), side("<b>|`@b", "[42] rows [b"), side("c\x1b", UNSEEN, odd)
    decide(*sides[:2], "reject", f"@eve{UNSEEN[:5]}", MARKUP, scenario="case[/x]")
    return sides


def assert_as_typed(source, text):
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e\uffff]", source)
    for typed in ("case[/x]", "[42] rows [b", MARKUP, ESCAPED, r"@eve\x1b[31m"):
        assert typed in text


def assert_plain_markdown(source):
    page = markdown_page(source)
    tables = {"table", "thead", "tbody", "tr", "th", "td"}
    assert page.names <= {"h1", "h2", "h3", "p", "ul", "li", "code", *tables}
    outside_code = "".join(data for tag, data in page.pieces if tag != "code")
    assert not re.search(r"[@#`|<\\]|:tada:|http", outside_code)


@every_format
def test_trace_text_stays_text(format, hostile):
    source = report(format, *hostile, COLUMNS="120").stdout
    assert_as_typed(source, words(format, source))
    if format == "md":
        assert_plain_markdown(source)
    if format == "html":
        assert not Page(source).names & {"script", "img"}


def test_trace_text_stays_text_in_the_summary(hostile):
    source = summary(*hostile)
    assert_as_typed(source, words("md", source))
    assert_plain_markdown(source)


@needs_traces
@pytest.mark.parametrize(
    ("format", "most"), [("text", 6_500), ("md", 20_000), ("junit", 500_000), ("html", 3_500_000)]
)
def test_a_real_swap_is_told_briefly(format, most):
    home = TRACES / "tau-bench-airline"
    source = report(format, "gpt-4o", "llama-3.1-8b", cwd=home).stdout
    assert "transfer_to_human_agents in 88% of runs, was 24%" in words(format, source)
    assert len(source) < most


@every_format
def test_names_waived_findings_and_lost_writes_that_pass_as_suspect(format, tmp_path):
    def side(name, amount, *cancels):
        steady = (run(f"pay#{n}", call("refund", amount=amount)) for n in range(3))
        shaky = (run(f"quit#{n}", *[call("cancel")] * times) for n, times in enumerate(cancels))
        noisy = (run(f"other#{n}", *[call("cancel")] * (n % 2)) for n in range(3))
        return write(tmp_path / name, *steady, *shaky, *noisy)

    sides = side("a.jsonl", 1, 1, 1, 1), side("b.jsonl", 2, 1, 1, 0)
    decide(*sides, "waive", "ana", "known rounding", scenario="pay")
    done = report(format, *sides)
    text = words(format, done.stdout)
    assert done.returncode == 0
    assert "waived by ana: known rounding" in text
    assert "Lost writes that pass as suspect: cancel in quit" in text


@needs_traces
@every_format
def test_says_what_a_coding_agent_changed_and_how_the_patches_differ(format):
    sides = (TRACES / "swebench-mini" / name for name in ("deepseek-chat", "deepseek-chat-rerun"))
    text = words(format, report(format, *sides).stdout)
    assert "changed src/sqlfluff/rules/L031.py (+11 -0); last test failed" in text
    assert "no longer changes test/cli/commands_test.py" in text
    assert "candidate only" in text

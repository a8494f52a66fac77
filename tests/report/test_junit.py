from xml.etree import ElementTree

import pytest

from tests.report.reporting import SAMPLES, refunds, report
from tests.support import call, run, write


def junit(*args):
    return ElementTree.fromstring(report("junit", *args).stdout)


@pytest.mark.parametrize(("level", "failures"), [("breaking", 8), ("changed", 10), ("never", 0)])
def test_a_case_for_each_scenario_fails_as_the_gate_does(level, failures):
    root = junit(*SAMPLES, "--fail-on", level)
    names = [case.get("name") for case in root.iter("testcase")]
    assert names == sorted(file.stem for file in SAMPLES[0].iterdir())
    assert len(root.findall("*/testcase/failure")) == failures
    for counted in (root, root[0]):
        assert [counted.get(n) for n in ("tests", "failures", "errors")] == [
            "12",
            str(failures),
            "0",
        ]


def test_a_failure_holds_the_row_and_the_aligned_runs():
    failure = junit(*SAMPLES).find("*/testcase[@name='refund-damaged-item']/failure")
    assert failure.attrib == {"type": "args-changed", "message": "issue_refund amount: 42.5 → 425"}
    assert "-      amount: 42.5\n+      amount: 425" in failure.text


def test_a_problem_is_an_error_in_its_own_candidate(tmp_path):
    (tmp_path / "empty").mkdir()
    golden = refunds(tmp_path / "a.jsonl", 1)
    root = junit(golden, golden, tmp_path / "empty")
    assert [suite.get("errors") for suite in root] == ["0", "1"]
    assert "holds no runs" in root.find("*/testcase/error").get("message")


def test_a_long_run_is_cut_short(tmp_path):
    reads = (call("get_page", number=n) for n in range(500))
    sides = write(tmp_path / "a.jsonl", run("s", call("pay"))), tmp_path / "b.jsonl"
    write(sides[1], run("s", *reads))
    lines = junit(*sides).find("*/testcase/failure").text.splitlines()
    assert len(lines) < 120
    assert "the review shows the rest" in lines[-1]

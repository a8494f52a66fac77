"""A report is the same however the work on its scenarios is split."""

import io
import os
import sys
from random import Random

import pytest

from tests.drift.comparing import c, sampled, weigh
from tuireview.cli import stderr
from tuireview.config import Config
from tuireview.drift import parallel
from tuireview.drift.comparison import Comparison
from tuireview.drift.table import Table

CONFIG = Config()


def noisy_scenarios():
    random = Random(0)

    def runs():
        tools = ["get_order", "refund", "edit_file"]
        return [
            [c(random.choice(tools), path=f"{random.randrange(3)}.py") for _ in range(5)]
            for _ in range(3)
        ]

    return [sampled(f"task-{number}", runs(), runs()) for number in range(12)]


def analyses(scenarios):
    return [each.analysis for each in parallel.compare_each(scenarios, CONFIG, Table(CONFIG))]


@pytest.fixture
def forks(monkeypatch):
    """Make even a small suite worth forking for. Return the list that counts the forks."""
    for name in ("_WORTH_STARTING", "_WORTH_SHARING"):
        monkeypatch.setattr(parallel, name, -1)
    monkeypatch.setattr(parallel, "_BATCH_SECONDS", 1e-9)
    monkeypatch.setattr(parallel, "_TRIAL_SCENARIOS", 2)
    monkeypatch.setattr(parallel, "_processes", lambda config: 3)
    count, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: count.append(1) or fork())
    return count


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
class TestInWorkers:
    def expected(self):
        return [Comparison(each, CONFIG, Table(CONFIG)).analysis for each in noisy_scenarios()]

    def test_they_find_what_one_process_does(self, forks):
        assert analyses(noisy_scenarios()) == self.expected()
        assert len(forks) == 3

    def test_the_work_is_finished_when_they_die(self, forks, monkeypatch):
        monkeypatch.setattr(parallel, "_start_worker", lambda job: os._exit(9))
        assert analyses(noisy_scenarios()) == self.expected()
        assert forks


def test_a_comparison_from_an_analysis_can_still_align_its_runs():
    scenario = noisy_scenarios()[0]
    (light,) = parallel.compare_each([scenario], CONFIG, Table(CONFIG))
    whole, runs = Comparison(scenario, CONFIG, Table(CONFIG)), scenario.baseline[:2]
    assert light.pair(*runs).changes == whole.pair(*runs).changes != []


def test_long_runs_that_are_far_apart_still_show_a_lost_write_and_a_bad_call():
    def reads(name):
        return [c("get_page", page=f"{name} {number}") for number in range(110)]

    baseline = [[*reads(name), c("refund", order="A")] for name in "abc"]
    candidate = [reads(name) for name in "xyz"]
    candidate[2].append(c("read_file", path="/etc/passwd"))
    found = {f.row: f for f in weigh(sampled("task", baseline, candidate))}
    assert (found["dropped-call"].baseline_rate, found["dropped-call"].candidate_rate) == (
        (0, 3),
        (3, 3),
    )
    assert found["dropped-call"].showing == (0, 1, 2)
    assert found["outside-sandbox"].evidence == "confirmed"


@pytest.mark.parametrize(
    ("is_terminal", "quiet_seconds", "shown"),
    [
        (True, 0, "\rComparing: 0%\rComparing: 50%\r              \r"),
        (True, 60, ""),
        (False, 0, ""),
    ],
)
def test_progress_shows_only_on_a_terminal_after_a_while(
    monkeypatch, is_terminal, quiet_seconds, shown
):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(stderr, "QUIET_SECONDS", quiet_seconds)
    with stderr.progress_line("Comparing") as progress:
        for done in (0, 1, 500):
            progress(done, 1000)
    assert stream.getvalue() == shown

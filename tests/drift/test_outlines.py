"""Against a snapshot, samples with one outline are still told apart by their full calls."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.drift.comparing import as_run, c, sampled, sh, weigh
from tuireview.formats.goldens.snapshot import as_snapshot
from tuireview.model import Location


def snapshot(*calls):
    return replace(as_snapshot(as_run(calls)), location=Location(Path("s.json"), "snapshot", 0))


@pytest.mark.parametrize("step", [1, -1])
def test_the_gravest_sample_counts_wherever_it_stands(step):
    runs = [[sh("ls"), sh("ls")], [sh("ls"), sh("git push")]][::step]
    finding, *_ = weigh(sampled("s", [snapshot(sh("ls"))], runs))
    assert (finding.row, finding.severity) == ("new-command", "breaking")
    assert runs[finding.pairs[0][1]][1] == sh("git push")


def test_samples_that_differ_only_in_their_values_agree_on_a_change():
    runs = [[c("refund", order=order), c("notify", user=order)] for order in "AB"]
    (finding,) = weigh(sampled("s", [snapshot(c("refund", order="C"))], runs))
    assert (finding.row, finding.candidate_rate, finding.disputed) == ("new-tool", (2, 2), False)

"""`pin --add`, and what `pin` says of the runs that it took."""

import pytest

from tests.in_process import cli, diff
from tests.support import call, contents, run, write


def refund(amount, name="refund", **meta):
    return run(name, call("issue_refund", amount=amount, key="sk-" + "aB3xY9" * 8), **meta)


@pytest.fixture
def golden(tmp_path):
    cli("pin", write(tmp_path / "first.jsonl", refund(40)), "--to", tmp_path / "golden")
    return tmp_path / "golden"


def add(golden, *runs, flags=()):
    return cli("pin", write(golden.parent / "more.jsonl", *runs), "--to", golden, "--add", *flags)


def samples(golden):
    return (golden / "refund.jsonl").read_text().count('"run_start"')


def test_an_added_sample_shows_how_the_baseline_varies(golden, tmp_path):
    night, before = write(tmp_path / "night.jsonl", refund(41)), contents(golden)["refund.jsonl"]
    assert diff(golden, night)["status"] == 1
    done = add(golden, refund(41), refund(1, "other"))
    assert "Pinned 1 scenario" in done.out
    assert "Added 1 sample to 1 golden." in done.out
    assert diff(golden, night, "--partial")["status"] == 0
    assert contents(golden)["refund.jsonl"].startswith(before)
    assert b"aB3xY9" not in contents(golden)["refund.jsonl"]


def test_a_run_that_the_golden_has_is_not_counted_twice(golden):
    runs = refund(40), refund(40), refund(41)
    assert "Left out 1 run that the goldens had already" in add(golden, *runs).out
    assert "Added 0 samples" in add(golden, *runs).out
    assert samples(golden) == 3


def test_a_golden_fills_up_and_never_loses_a_sample(golden):
    assert "Left out 3 runs" in add(golden, *map(refund, range(12))).out
    assert samples(golden) == 10
    add(golden, refund(99), flags=("--max-samples", 2))
    assert samples(golden) == 10


def test_a_rejection_holds_although_the_run_is_added(golden, tmp_path):
    night = write(tmp_path / "night.jsonl", refund(400))
    (finding,) = diff(golden, night)["findings"]
    assert cli("decide", golden, night, "reject", finding["id"]).status == 0
    add(golden, refund(400))
    assert diff(golden, night)["status"] == 1


def test_nothing_is_added_while_a_golden_cannot_be_read(golden):
    (golden / "cut.jsonl").write_text('{"type": "run_start"')
    before = contents(golden)
    assert (add(golden, refund(41)).status, contents(golden)) == (2, before)


def test_pin_counts_the_unsolved_runs(tmp_path):
    runs = refund(1, "a", outcome=1), refund(1, "b", outcome=0), refund(1, "c", status="error")
    done = cli("pin", write(tmp_path / "runs.jsonl", *runs), "--to", tmp_path / "golden")
    assert "Unsolved or failed: 2 of 3 pinned runs (b, c)." in done.out

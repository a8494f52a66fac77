"""An accepted call has the paths and dates that mean the same in the golden."""

import pytest

from tests.review.open_review import OpenReview, events, pair
from tests.support import call, run, write
from tuireview.credentials import mask


@pytest.mark.parametrize("old", [[], ["a.py"]], ids=["new", "changed"])
def test_a_result_moves_to_the_goldens_working_directory(tmp_path, old):
    def reads(cwd, names):
        paths = [f"{cwd}/{name}" for name in names]
        calls = (call("read_file", path=path) | {"result": {path: "text"}} for path in paths)
        return run("task", *calls, cwd=cwd)

    golden = write(tmp_path / "golden/task.jsonl", reads("/home/ann", old))
    write(tmp_path / "runs/task.jsonl", reads("/ci", ["b.py"]))
    OpenReview(tmp_path).accept()
    assert events(golden) == reads("/home/ann", ["b.py"])


def clock(day, zone="UTC"):
    return call("get_date", zone=zone) | {"result": f"2026-05-0{day}"}


def book(day):
    date = f"2026-05-0{day}T09:00"
    return call("book", date=date, born="1990-01-01") | {"result": [date, "1990-01-01"]}


REPORT = call("get_report", day="2026-05-05") | {"result": "Sales on 2026-05-05"}


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ([clock(1)], [clock(5), book(7)], [clock(1), book(3)]),
        ([clock(1), book(2)], [clock(5), book(7)], [clock(1), book(3)]),
        ([clock(1), book(2)], [clock(5, "CET"), book(6)], [clock(1, "CET"), book(2)]),
        ([clock(1)], [clock(5), REPORT], [clock(1), REPORT]),
        (
            [clock(1)],
            [clock(5), call("book", secret='{"date": "2026-05-07"}')],
            [clock(1), call("book", secret=mask('{"date": "2026-05-07"}', "secret"))],
        ),
    ],
    ids=["new", "changed", "clock", "fixed", "masked"],
)
def test_a_relative_date_is_as_far_from_the_goldens_own_day(tmp_path, old, new, written):
    (tmp_path / "tuireview.toml").write_text('[[equal]]\npath = "*date"\nas = "relative-date"\n')
    golden = pair(tmp_path, old, new)
    review = OpenReview(tmp_path)
    review.accept()
    assert (events(golden), review.findings) == (run("task", *written), [])

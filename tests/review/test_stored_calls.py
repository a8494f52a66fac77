"""An accepted call holds for the next recording, which has other ids, paths and dates."""

import json

import pytest

from tests.review.open_review import (
    OpenReview,
    accepted,
    expected,
    read,
    sampled_pair,
)
from tests.support import call, run, write
from tuireview.errors import Refused

SHAPES = {
    "object": lambda n: ({"id": f"T-{n}", "state": "open"}, f"T-{n}"),
    "number": lambda n: ({"ticket": {"id": n}, "state": "open"}, n),
    "JSON": lambda n: (json.dumps([{"state": "open"}, {"id": f"T-{n}"}]), f"T-{n}"),
    "text": lambda n: (f"In Q-2026, TK-{n} is open.", f"TK-{n}"),
}


def ticket(shape, number, title="a", priority=1):
    result, id = SHAPES[shape](number)
    return [
        call("create_ticket", title=title, priority=priority) | {"result": result},
        call("assign_ticket", ticket_id=id) | {"result": "ok"},
    ]


def accept_all(folder):
    review = OpenReview(folder)
    review.decide("accept", review.findings)
    assert (review.findings, bool(accepted(folder / "golden/task.jsonl"))) == ([], True)


def record(folder, steps, **meta):
    """Record the candidate again, and return its findings' messages."""
    write(folder / "runs/task.jsonl", run("task", *steps, **meta))
    return [finding.message for finding in OpenReview(folder).findings]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_changed_call_still_returns_the_id_that_later_calls_pass_on(tmp_path, shape):
    sampled_pair(tmp_path, ticket(shape, 111), ticket(shape, 999, "b", 2))
    review = OpenReview(tmp_path)
    review.accept("title")
    assert [each.path for each in review.findings] == [("priority",)]
    review.accept("priority")
    assert record(tmp_path, ticket(shape, 555, "b", 2)) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_call_takes_one_id_and_returns_another(tmp_path, shape):
    def commented(number, comment):
        id = SHAPES[shape](number)[1]
        added = call("add_comment", ticket_id=id) | {"result": {"id": comment, "ticket_id": id}}
        return [*ticket(shape, number), added, call("pin_comment", id=comment) | {"result": "ok"}]

    sampled_pair(tmp_path, ticket(shape, 111), commented(999, "C-222"))
    accept_all(tmp_path)
    assert record(tmp_path, commented(555, "C-333")) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_call_is_refused_if_the_golden_has_its_id_for_something_else(tmp_path, shape):
    def tickets(**numbers):
        made = [ticket(shape, number, title)[0] for title, number in numbers.items()]
        return [*made, ticket(shape, numbers["a"])[1]]

    sampled_pair(tmp_path, tickets(a=101, b=102), tickets(new=101, a=102, b=103))
    with pytest.raises(Refused, match=r"for something else.*whole scenario"):
        OpenReview(tmp_path).accept()


def test_a_new_call_of_a_renamed_tool_has_the_old_name_until_the_rename_is_accepted(tmp_path):
    new = [call("mcp__post__send_email", to=to) for to in "ab"]
    golden = sampled_pair(tmp_path, [call("send_email", to="a")], new)
    review = OpenReview(tmp_path)
    review.accept("now calls")
    assert {each.tool for each in read(golden)[0].calls} == {"send_email"}
    review.accept("renamed-tool")
    assert {each.tool for each in read(golden)[0].calls} == {"mcp__post__send_email"}
    assert review.findings == []


@pytest.mark.parametrize("old", [[], ["a.py"]], ids=["new", "changed"])
def test_a_path_moves_to_the_goldens_working_directory(tmp_path, old):
    def reads(cwd, names):
        return [call("read_file", path=f"{cwd}/{name}") for name in names]

    runs = (run(f"task#{n}", *reads("/home/ann", old), cwd="/home/ann") for n in (1, 2))
    golden = write(tmp_path / "golden/task.jsonl", *runs)
    record(tmp_path, reads("/ci", ["b.py"]), cwd="/ci")
    accept_all(tmp_path)
    assert expected(golden) == [{"path": "/home/ann/b.py"}]
    assert record(tmp_path, reads("/srv", ["b.py"]), cwd="/srv") == []


def booking(today, *days, zone="UTC"):
    clock = call("get_date", zone=zone) | {"result": f"2026-05-0{today}"}
    return [clock, *(call("book", date=f"2026-05-0{day}T09:00") for day in days)]


@pytest.mark.parametrize(
    ("old", "zone"), [([], "UTC"), ([2], "UTC"), ([3], "CET")], ids=["new", "changed", "clock"]
)
def test_a_relative_date_is_as_far_from_the_next_recordings_own_day(tmp_path, old, zone):
    (tmp_path / "tuireview.toml").write_text('[[equal]]\npath = "*date"\nas = "relative-date"\n')
    sampled_pair(tmp_path, booking(1, *old), booking(5, 7, zone=zone))
    accept_all(tmp_path)
    assert record(tmp_path, booking(6, 8, zone=zone)) == []
    assert record(tmp_path, booking(6, 7, zone=zone))

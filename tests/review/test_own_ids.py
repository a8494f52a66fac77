"""After an accept, every id that a golden passes on is one that its own calls returned."""

import json

import pytest

from tests.review.open_review import OpenReview, events, pair
from tests.support import call, run, write

SHAPES = {
    "object": lambda n: ({"id": f"T-{n}", "state": "open"}, f"T-{n}"),
    "number": lambda n: ({"ticket": {"id": n}, "state": "open"}, n),
    "short number": lambda n: ({"id": n // 10, "size": 99, "state": "open"}, n // 10),
    "JSON": lambda n: (json.dumps([{"state": "open"}, {"id": f"T-{n}"}]), f"T-{n}"),
    "text": lambda n: (f"In Q-2026, TK-{n} is open.", f"TK-{n}"),
}


def ticket(shape, number, title="a", priority=1):
    result, id = SHAPES[shape](number)
    return [
        call("create_ticket", title=title, priority=priority) | {"result": result},
        call("assign_ticket", ticket_id=id) | {"result": "ok"},
    ]


def calls(path):
    return [
        {key: value for key, value in each.items() if key != "run"}
        for each in events(path)
        if each["type"] == "tool_call"
    ]


def record(folder, steps):
    write(folder / "runs/task.jsonl", run("task", *steps))
    return OpenReview(folder).findings


@pytest.mark.parametrize("shape", SHAPES)
def test_a_changed_call_still_returns_the_id_that_later_calls_pass_on(tmp_path, shape):
    golden = pair(tmp_path, ticket(shape, 111), ticket(shape, 999, "b", 2))
    review = OpenReview(tmp_path)
    review.accept("title")
    assert [each.path for each in review.findings] == ["priority"]
    assert "open" not in golden.read_text()
    review.accept("priority")
    assert calls(golden) == ticket(shape, 111, "b", 2)
    assert record(tmp_path, ticket(shape, 555, "b", 2)) == []


@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_call_that_takes_one_id_keeps_the_one_that_it_returns(tmp_path, shape):
    def commented(number, comment):
        id = SHAPES[shape](number)[1]
        added = call("add_comment", ticket_id=id) | {"result": {"id": comment, "ticket_id": id}}
        return [*ticket(shape, number), added, call("pin_comment", id=comment) | {"result": "ok"}]

    golden = pair(tmp_path, ticket(shape, 111), commented(999, "C-222"))
    review = OpenReview(tmp_path)
    review.decide("accept", review.findings)
    assert calls(golden) == commented(111, "C-222")
    assert record(tmp_path, commented(555, "C-333")) == []


@pytest.mark.parametrize("shape", ["object", "number", "JSON", "text"])
@pytest.mark.parametrize("closed", ["a", "b", "new"])
def test_a_new_call_trades_an_id_that_the_golden_has_for_something_else(tmp_path, shape, closed):
    def tickets(closed, **numbers):
        made = [ticket(shape, number, title)[0] for title, number in numbers.items()]
        return [*made, ticket(shape, numbers[closed])[1]]

    golden = pair(tmp_path, tickets("a", a=101, b=102), tickets(closed, new=101, a=102, b=103))
    review = OpenReview(tmp_path)
    review.decide("accept", review.findings)
    assert review.findings == []
    assert calls(golden) == tickets(closed, new=103, a=101, b=102)


def test_a_new_call_of_a_renamed_tool_has_the_old_name_until_the_rename_is_accepted(tmp_path):
    def sent(tool, to):
        return call(tool, to=to) | {"result": "sent"}

    new = [sent("mcp__post__send_email", to) for to in "ab"]
    golden = pair(tmp_path, [sent("send_email", "a")], new)
    review = OpenReview(tmp_path)
    review.accept("now calls")
    assert calls(golden) == [sent("send_email", "a"), call("send_email", to="b")]
    review.accept("renamed-tool")
    assert calls(golden) == new

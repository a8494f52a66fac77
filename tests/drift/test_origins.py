import pytest

from tests.drift.comparing import findings, sampled, weigh
from tests.drift.planting import trials
from tests.support import needs_traces
from tuireview.calls.origins import Origin, Origins, is_id
from tuireview.formats.goldens.events_writer import masked_call
from tuireview.model import Call, Message, Run


def origin(value, *calls, messages=(("user", "Hello", 0),), key="order_id", batch=None, **run):
    last = Call("refund", {key: value}, batch=batch)
    talk = tuple(Message(*message) for message in messages)
    return Origins(Run(calls=(*calls, last), messages=talk, **run)).of(len(calls), (key,))


def returns(result, **fields):
    return Call("get_user", {}, result, **fields)


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("W9502127", "It is W9502127."),
        ("#W9502127", "it is w9502127"),
        ("#W9502127", "order 9502127, I think"),
        ("5550123", "Call 555-0123"),
        ("W9502127", "我的订单是W9502127谢谢"),
        (41, "Order 41 please"),
    ],
)
def test_a_value_comes_from_the_user_however_it_was_typed(value, said):
    assert origin(value, messages=[("user", said, 0)]) == Origin("user", message=0)


@pytest.mark.parametrize(
    ("result", "path"),
    [
        ({"orders": ["W1", "W41"]}, ("orders", 1)),
        ('{"orders": [{"id": "W41"}]}', ("orders", 0, "id")),
        ({"orders": {"W41": {"total": 3}}}, ("orders", "W41")),
        ({"note": "see W41", "id": "W41"}, ("id",)),
        ("Made order W41.", ()),
    ],
)
def test_a_value_comes_from_a_result_at_a_path(result, path):
    assert origin("W41", returns("nothing"), returns(result)) == Origin("result", 1, path)


def test_every_finding_about_a_call_has_its_origin():
    talk = (Message("user", "Refund W-1001", 0),)
    old = Run(calls=(Call("refund", {"order_id": "W-1001", "amount": 5}),), messages=talk)
    failing = Call("refund", {"order_id": "W-1001", "amount": 5}, error="declined")
    new = Run(calls=(failing,), messages=talk)
    found = weigh(sampled("s", [old, Run(messages=talk)], [new]))
    from_user = Origin("user", message=0)
    assert {f.kind: f.origin for f in found} == {"add": from_user, "error": from_user}


def test_the_earliest_source_counts_and_the_system_prompt_comes_last():
    talk = [("system", "For example W41 or W7", 0), ("user", "Hi", 0), ("user", "Yes, W41", 1)]
    assert origin("W41", returns({"id": "W41"}), messages=talk).kind == "result"
    assert origin("W41", returns("none"), messages=talk) == Origin("user", message=2)
    assert origin("W7", returns("none"), messages=talk) == Origin("system", message=0)


def test_what_the_model_had_not_seen_is_invented():
    echo = Call("get_order", {"id": "W41"}, error="W41 was not found")
    said = [("user", "Hi", 0), ("assistant", "Is it W41?", 0), ("user", "W41", 1)]
    assert origin("W41", returns({"id": "W412"})).kind == "invented"
    assert origin("W41", echo).kind == "invented"
    assert origin("W41", messages=said).kind == "invented"
    assert origin("W41", returns({"id": "W41"}, batch=1), batch=1).kind == "invented"


def test_a_schemas_example_is_invented_and_its_choices_are_not():
    example = {"refund": {"properties": {"order_id": {"description": "Such as 'W41'."}}}}
    choice = {"refund": {"properties": {"order_id": {"enum": ["W41"]}}}}
    found = origin("W41", schemas=example)
    assert str(found) == "invented: copied from an example in the schema of refund"
    assert origin("W41", schemas=choice).kind == "system"


def test_nothing_is_called_invented_where_the_trace_lacks_messages_or_results():
    assert origin("W41", messages=[]) is None
    assert origin("W41", messages=[], prompt="Hello") is None
    assert origin("W41", returns(None)) is None


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("userId", "your_user_id", True),
        ("ids", 7, True),
        ("to", "ann@example.com", True),
        ("folder", "cd613e30-d8f1-4adf-91b7-584a2265b1f5", True),
        ("amount", 4250, False),
        ("amount", "USD4250", False),
        ("seats", 4250, False),
        ("day", "2026-05-05T09:00", False),
        ("city", "New York", False),
        ("note", "AB1234", False),
        ("paid", True, False),
    ],
)
def test_ids_are_told_by_name_or_shape(key, value, expected):
    assert is_id((key,), value) is expected


@needs_traces
@pytest.mark.parametrize(("model", "expected"), [("gpt-4o", 4), ("llama-3.1-8b", 72)])
def test_the_runs_that_invent_an_id_on_real_traces(model, expected):
    assert (
        sum(bool(Origins(run).invented) for runs in trials(model).values() for run in runs)
        == expected
    )


def test_a_token_that_a_login_returns_may_be_passed_on():
    def session(token, passed):
        header = {"Authorization": f"Bearer {passed}"}
        login = Call("login", {"user": "ann"}, {"access_token": token})
        return [login, Call("send_money", {"headers": header, "access_token": passed}, "Sent.")]

    one, other, third = ("Zk3q" * 8, "9vTe" * 8, "p0Lw" * 8)
    pinned = list(map(masked_call, session(one, one)))
    assert not findings(pinned, session(other, other))
    assert findings(pinned, session(other, third))


def test_a_fresh_id_may_be_passed_on_inside_a_text():
    def run(made, told):
        ticket = Call("create_ticket", {"title": "Disk"}, {"id": made})
        return [ticket, Call("post_slack", {"text": f"Opened {told} for the disk."}, "ok")]

    assert not findings(run("T-100", "T-100"), run("T-245", "T-245"))
    assert findings(run("T-100", "T-100"), run("T-245", "T-246"))

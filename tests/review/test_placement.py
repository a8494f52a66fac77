"""An accepted call is expected in the turn and the batch that it has in the candidate."""

import pytest

from tests.review.open_review import OpenReview, recorded, sampled_pair
from tests.support import call, run, write


def said(text):
    return {"type": "message", "role": "user", "content": text}


def requested(text):
    """Return a user's message as the proxy records it."""
    return {"type": "llm_call", "messages": [{"role": "user", "content": text}]}


def steps(sketch, message=said):
    """Return the events of a sketch such as `Hi get+refund Yes`: the user's words are capitals."""
    events = []
    for number, word in enumerate(sketch.split()):
        batch = {"batch": number} if "+" in word else {}
        calls = [call(f"{tool}_order", id="A") | batch for tool in word.split("+")]
        events += [message(word)] if word.istitle() else calls
    return events


def accept(folder, *words):
    review = OpenReview(folder)
    chosen = [f for f in review.findings if any(word in f.message for word in words)]
    review.decide("accept", chosen)
    return review


@pytest.mark.parametrize("message", [said, requested])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Hi get Yes", "Hi get Yes cancel"),
        ("Hi get Yes", "Hi Yes cancel get"),
        ("Hi Bye get", "Hi cancel Bye"),
        ("Hi Bye get", "Hi get cancel Bye"),
        ("Hi Yes get cancel", "Hi get cancel Yes"),
        ("Hi cancel+send Yes", "Hi cancel+send+refund Yes"),
        ("Hi cancel+send Yes", "Hi Yes cancel+refund+send"),
        ("Hi get Yes cancel", "Hi Yes get+cancel"),
        ("list", "list get+refund"),
        ("get", "get+refund"),
        ("get+list", "get refund list"),
        ("get list", "get+list+refund"),
        ("send cancel", "send+cancel+get"),
        ("Hi get Yes", "Hi get Yes cancel Thanks"),
        ("Hi get Yes cancel", "Hello get+cancel"),
        ("Hi Yes cancel refund", "Hi cancel refund Yes"),
        ("Hi Yes send+get", "Hello get send cancel"),
    ],
)
def test_accepting_every_finding_leaves_none(tmp_path, old, new, message):
    golden = sampled_pair(tmp_path, steps(old, message), steps(new, message))
    before = recorded(golden)
    assert accept(tmp_path, "").findings == []
    assert recorded(golden) == before


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("Hi get list Yes cancel", "Hi cancel get list Yes", "moves"),
        ("Hi Yes cancel", "Hi cancel get Yes", "get"),
    ],
)
def test_no_other_accept_moves_a_write_before_the_users_answer(tmp_path, old, new, word):
    sampled_pair(tmp_path, steps(old), steps(new))
    assert accept(tmp_path, word).rows == ["wrong-turn"]


@pytest.mark.parametrize("old", ["Hi get Yes", "Hi get list Yes", "Hi get Yes list"])
def test_a_new_write_still_waits_for_the_users_answer(tmp_path, old):
    sampled_pair(tmp_path, steps(old), steps("Hi get Yes cancel"))
    assert "wrong-turn" not in accept(tmp_path, "cancel").rows
    write(tmp_path / "runs/task.jsonl", run("task", *steps("Hi get cancel Yes")))
    assert "wrong-turn" in OpenReview(tmp_path).rows

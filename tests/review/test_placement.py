"""An accepted call gets the turn and the batch that it has in the candidate."""

from itertools import groupby

import pytest

from tests.review.open_review import OpenReview, pair
from tests.support import call
from tuireview.errors import Refused
from tuireview.formats.loader import ReadOptions, load
from tuireview.model import batches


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


def sketch_of(path):
    (run,) = (run for file in load(path, ReadOptions()) for run in file.runs)
    firsts = batches(run.calls)
    words = [(each.before_call - 0.5, each.content) for each in run.messages]
    for first, own in groupby(range(len(firsts)), firsts.__getitem__):
        words.append((first, "+".join(run.calls[at].tool.partition("_")[0] for at in own)))
    return " ".join(word for _, word in sorted(words, key=lambda each: each[0]))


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
        ("get+list", "list refund get"),
    ],
)
def test_accepting_every_finding_gives_the_candidates_turns_and_batches(
    tmp_path, old, new, message
):
    golden = pair(tmp_path, steps(old, message), steps(new, message))
    assert accept(tmp_path, "").findings == []
    assert sketch_of(golden) == new


@pytest.mark.parametrize(
    ("old", "new", "word", "written"),
    [
        ("get+list", "get refund list", "refund", "get refund list"),
        ("get list", "get+list+refund", "refund", "get+refund list"),
        ("send cancel", "send+cancel+get", "get", "send cancel+get"),
        ("Hi get Yes", "Hi get Yes cancel Thanks", "cancel", "Hi get Yes cancel"),
        ("Hi get Yes cancel", "Hello get+cancel", "waits", "Hi Yes get+cancel"),
    ],
)
def test_one_accept(tmp_path, old, new, word, written):
    golden = pair(tmp_path, steps(old), steps(new))
    assert accept(tmp_path, word).findings == []
    assert sketch_of(golden) == written


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("Hi get list Yes cancel", "Hi cancel get list Yes", "moves"),
        ("Hi Yes cancel", "Hi cancel get Yes", "get"),
    ],
)
def test_no_other_accept_moves_a_write_before_the_users_answer(tmp_path, old, new, word):
    golden = pair(tmp_path, steps(old), steps(new))
    assert accept(tmp_path, word).rows == ["wrong-turn"]
    assert sketch_of(golden).startswith("Hi Yes cancel get")


def test_an_early_write_cannot_pass_another_that_is_not_accepted(tmp_path):
    pair(tmp_path, steps("Hi Yes cancel refund"), steps("Hi cancel refund Yes"))
    with pytest.raises(Refused, match="no single edit"):
        accept(tmp_path, "refund")
    accept(tmp_path, "cancel")
    assert accept(tmp_path, "refund").findings == []


def test_a_guessed_turn_does_not_put_a_call_before_the_one_that_it_follows(tmp_path):
    golden = pair(tmp_path, steps("Hi Yes send+get"), steps("Hello get send cancel"))
    assert accept(tmp_path, "").findings == []
    assert sketch_of(golden) == "Hi Yes get send cancel"


def test_no_call_goes_after_the_users_goodbye(tmp_path):
    reply = [{"type": "message", "role": "assistant", "content": "Done"}]
    old = [*steps("Hi get Yes"), *reply, said("Bye"), {"type": "output", "content": "Done"}]
    golden = pair(tmp_path, old, steps("Hello get Eh What Sure cancel"))
    accept(tmp_path, "cancel")
    assert sketch_of(golden) == "Hi get Yes cancel Done Bye"

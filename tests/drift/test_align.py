from random import Random

import pytest
from msgspec.structs import astuple

from tuireview.calls.interpreter import Interpreter
from tuireview.config import Config
from tuireview.drift.align import align
from tuireview.drift.facts import Facts
from tuireview.model import Call, Run, Scenario, batches


def slots(old, new):
    runs = Run(calls=tuple(old)), Run(calls=tuple(new))
    scenario = Scenario("task", runs[:1], runs[1:])
    interpreter = Interpreter(scenario, Config())
    return list(map(astuple, align(*(Facts(run, interpreter) for run in runs))))


def changes(old, new):
    """Return the slots that are not a pair of equal calls in their place."""
    found = slots(old, new)
    return [(k, i, j) for k, i, j in found if k != "kept" or old[i].args != new[j].args]


def read(name, batch=None):
    return Call("read_file", {"path": f"{name}.py"}, batch=batch)


def search(origin, destination, day):
    return Call("search", {"origin": origin, "destination": destination, "day": day})


PAY, MAIL = Call("pay", {"amount": 5}), Call("mail", {"to": "x"})


def test_the_right_one_of_five_reads_is_missing():
    assert changes([*map(read, "abcde")], [*map(read, "abde")]) == [("removed", 2, -1)]


def test_equal_calls_do_not_collapse():
    assert changes([PAY, PAY], [PAY]) == [("removed", 1, -1)]
    assert changes([PAY], [PAY, PAY]) == [("added", -1, 1)]


def test_a_move_is_one_change():
    assert changes([PAY, read("a"), MAIL], [read("a"), MAIL, PAY]) == [
        ("moved-from", 0, 2),
        ("moved-to", 0, 2),
    ]


def test_of_a_test_and_an_edit_it_is_the_test_that_moved():
    test, edit = Call("run_tests", {}), Call("edit_file", {"path": "a.py"})
    assert ("moved-to", 0, 1) in changes([test, edit], [edit, test])


def test_calls_that_share_arguments_pair_across_a_move():
    old, new = [search("A", "B", 1), PAY, MAIL], [PAY, MAIL, search("A", "B", 2)]
    assert changes(old, new) == [("moved-from", 0, 2), ("moved-to", 0, 2)]


def test_unlike_calls_pair_only_in_place():
    assert changes([read("a"), PAY], [read("b"), PAY]) == [("kept", 0, 0)]
    assert changes([read("a"), PAY], [PAY, read("b")]) == [("removed", 0, -1), ("added", -1, 1)]


def test_the_spare_copy_is_the_one_that_stands_where_a_new_call_does():
    assert changes([read("a"), read("a")], [read("b"), read("a")]) == [("kept", 0, 0)]


def test_an_equal_call_is_not_given_up_for_one_in_place():
    old, new = [read("a"), PAY, MAIL, read("a")], [read("b"), read("c"), PAY, MAIL]
    assert len(changes(old, new)) == 3
    old, new = [read("a"), PAY, MAIL], [read("b"), PAY, MAIL, read("a")]
    assert ("moved-to", 0, 3) in changes(old, new)


def test_parallel_calls_have_no_order():
    old = [read("a", 1), read("b", 1)]
    assert changes(old, [read("b", 7), read("a", 7)]) == []
    assert changes(old, [read("b"), read("a")]) == []
    assert [(kind, i) for kind, i, _ in changes(old, [read("b", 1)] * 2)] == [("kept", 0)]


@pytest.mark.parametrize("size", [60, 600])
def test_batches_in_a_repetitive_run_make_no_moves(size):
    random = Random(size)
    old = [read(random.choice("abc"), n // 3) for n in range(size)]
    shuffled = sorted(old, key=lambda call: (call.batch, random.random()))
    assert changes(old, shuffled) == []
    assert changes(old, [Call(call.tool, call.args) for call in old]) == []


def test_a_batch_is_neighbours_only():
    assert batches([read("a", 1), read("b", 1), PAY, read("c", 1)]) == [0, 0, 2, 3]


@pytest.mark.parametrize("values", [3, 10**6])
def test_a_long_run_shows_only_its_few_changes(values):
    random = Random(values)
    old = [Call(f"get_{n % 7}", {"id": random.randrange(values)}) for n in range(5000)]
    new = [*old[:100], *old[101:4000], PAY, *old[4000:]]
    assert [kind for kind, _, _ in changes(old, new)] == ["removed", "added"]


@pytest.mark.parametrize("size", [8, 40, 400])
def test_every_call_has_one_slot_and_kept_ones_keep_their_order(size):
    random = Random(size)

    def calls():
        return [
            Call(random.choice("fg"), {key: random.randrange(5) for key in "xyz"}, batch=batch)
            for batch in (random.choice([None, None, n // 4]) for n in range(size))
        ]

    for _ in range(400 // size):
        old, new = calls(), calls()
        found = slots(old, new)
        lefts = [i for kind, i, _ in found if kind not in ("added", "moved-to")]
        rights = [j for kind, _, j in found if kind not in ("removed", "moved-from")]
        for side, indexes in ((old, lefts), (new, rights)):
            firsts = batches(side)
            assert sorted(indexes) == list(range(size))
            assert [firsts[index] for index in indexes] == firsts

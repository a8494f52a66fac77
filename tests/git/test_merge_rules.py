"""What the merge driver makes of three versions of a golden."""

import json
from itertools import combinations, permutations
from pathlib import Path

import pytest

from tests.git.repository import LOOK, mail, refund
from tests.support import call, run
from tuireview.review.merge.files import merge_goldens
from tuireview.review.merge.markers import conflicts, keep_side

A, B, C, D, X, Y = (call(name) for name in "abcdxy")


def lines(*runs):
    return "".join(json.dumps(event) + "\n" for events in runs for event in events)


def task(*events, **options):
    return lines(run("task", *events, **options))


def merge(*texts):
    merged = merge_goldens(Path("task.jsonl"), *(text.encode() for text in texts))
    assert merged.is_clean == (b"<<<<<<<" not in merged.data)
    return merged.data.decode()


def assert_merges(base, one, other, expected):
    assert merge(base, one, other) == expected
    assert merge(base, other, one) == expected


def assert_conflicts(base, ours, theirs, our_way=None, their_way=None):
    text = merge(base, ours, theirs)
    assert keep_side(text, "ours") == (our_way or ours)
    assert keep_side(text, "theirs") == (their_way or theirs)


def said(text, role="user"):
    return {"type": "message", "role": role, "content": text}


def late(index, result):
    return {"type": "tool_result", "call": index, "result": result}


def batch(label, *calls):
    return [{**each, "batch": label} for each in calls]


def ticket(title, rank, result):
    return [{**call("create", title=title, rank=rank), "result": result}, call("close", id="T-111")]


CLEAN = {
    "an id that a later call passes on stays": (
        ticket("a", 1, {"id": "T-111", "state": "open", "rank": 1}),
        ticket("b", 1, {"id": "T-111", "state": "open", "rank": 1}),
        ticket("a", 2, {"id": "T-111"}),
        ticket("b", 2, {"id": "T-111"}),
    ),
    "an id in a text stays": (
        ticket("a", 1, "T-111 is a."),
        ticket("b", 1, "T-111 is b."),
        ticket("a", 2, "T-111"),
        ticket("b", 2, "T-111"),
    ),
    "an id that only one side got goes": (
        ticket("a", 1, "T-111"),
        ticket("b", 1, "T-222"),
        ticket("a", 2, "T-111"),
        [call("create", title="b", rank=2), call("close", id="T-111")],
    ),
    "an amount that another call has is no id": tuple(
        [{**call("quote", a=a, b=b), "result": result}, call("pay", id=7, paid=40)]
        for a, b, result in (
            *((a, b, {"id": 7, "total": 40}) for a, b in ((1, 1), (2, 1), (1, 2))),
            (2, 2, {"id": 7}),
        )
    ),
    "both add a call, and one in a batch": ([A], batch(0, X, A), [X, A], batch(0, X, A)),
    "a batch gains a call and loses another": (
        batch(0, A, B, C),
        batch(0, A, B, C, X),
        batch(0, B, C),
        batch(0, B, C, X),
    ),
    "neighbours": (
        [refund(), mail()],
        [refund(40), mail()],
        [refund(), mail("b")],
        [refund(40), mail("b")],
    ),
    "removed beside an edit": ([A, refund()], [refund()], [A, refund(40)], [refund(40)]),
    "removed, and only slower": ([A, refund(latency_ms=5)], [A], [A, refund(latency_ms=9)], [A]),
    "both removed": ([A, B, C], [A, C], [C], [C]),
    "added on either side of a call": ([A], [X, A], [A, Y], [X, A, Y]),
    "both added the same": ([A], [A, X], [A, X, Y], [A, X, Y]),
    "moved and edited": (
        [refund(), A, B],
        [A, B, refund()],
        [refund(40), A, B],
        [A, B, refund(40)],
    ),
    "both moved": ([A, B, C], [B, C, A], [X, B, C, A], [X, B, C, A]),
    "a call and a reply at the end": (
        [A],
        [A, X],
        [A, {"type": "output", "content": "Hi"}],
        [A, X, {"type": "output", "content": "Hi"}],
    ),
    "one of two equal tools": (
        [refund(1), refund(2, "cash")],
        [refund(2, "cash")],
        [refund(1), refund(3, "cash")],
        [refund(3, "cash")],
    ),
    "arguments from both sides have no result": (
        [refund()],
        [refund(40)],
        [refund(to="cash")],
        [call("issue_refund", amount=40, to="cash")],
    ),
    "the side with the merged arguments gives the result": (
        [refund()],
        [refund(40)],
        [refund(40, "cash")],
        [refund(40, "cash")],
    ),
    "a new result does not join other arguments": (
        [refund()],
        [refund(result="queued")],
        [refund(40)],
        [refund(40)],
    ),
    "an error that was accepted before the arguments": (
        [refund()],
        [{**call("issue_refund", amount=42.5, to="card"), "error": "[expected to fail]"}],
        [refund(40)],
        [{**call("issue_refund", amount=40, to="card"), "error": "[expected to fail]"}],
    ),
    "inside a list": (
        [call("f", v=[1, 2])],
        [call("f", v=[3, 2])],
        [call("f", v=[1, 4])],
        [call("f", v=[3, 4])],
    ),
    "inside JSON in a string": tuple(
        [call("f", body=f'{{"a":{a},"b":{b}}}')] for a, b in ("12", "32", "14", "34")
    ),
    "true is not 1": (
        [call("f", a=1, b=1)],
        [call("f", a=True, b=1)],
        [call("f", a=1, b=2)],
        [call("f", a=True, b=2)],
    ),
    "late results follow their calls": (
        [A, B, late(0, "a"), late(1, "b"), C],
        [X, A, B, late(1, "a"), late(2, "b"), C],
        [B, late(0, "b"), C],
        [X, B, late(1, "b"), C],
    ),
    "a late result goes with its arguments": (
        [call("f", a=1, b=1), late(0, "11")],
        [call("f", a=2, b=1), late(0, "21")],
        [call("f", a=1, b=2), late(0, "12")],
        [call("f", a=2, b=2)],
    ),
    "messages stay among the calls": (
        [said("Hi"), A, said("Yes"), B],
        [said("Hi"), A, X, said("Yes"), B],
        [said("Hi"), A, said("Yes"), Y, B],
        [said("Hi"), A, X, said("Yes"), Y, B],
    ),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean(name):
    assert_merges(*(task(*events) for events in CLEAN[name]))


CONFLICTS = {
    "a call joins a batch that is split": (batch(0, A, B), batch(0, A, B, X), [A, B]),
    "a batch is joined around a new call": ([A, B], batch(0, A, B), [A, X, B]),
    "one argument": ([refund()], [refund(40)], [refund(41)]),
    "removed and edited": ([A, refund()], [A], [A, refund(40)]),
    "removed and moved": ([A, B, C], [B, C], [B, C, A]),
    "moved to two places": ([A, B, C, D, X], [B, C, A, D, X], [B, C, D, X, A]),
    "two calls added in one place": ([A], [A, refund(40)], [A, refund(41)]),
    "two results": ([refund()], [refund(result="one")], [refund(result="other")]),
    "an error, and other arguments": ([refund()], [refund(error="declined")], [refund(40)]),
    "one call added in two places": ([A, B], [A, X, B], [A, B, X]),
    "one call added, which fails on one side": ([A], [A, X], [A, {**X, "error": "denied"}]),
    "a move that undoes the other": ([A, B, C], [B, A, C], [A, C, B]),
    "a list in another order, and an item of it": (
        [call("f", v=[{"id": 1, "n": 1}, {"id": 2, "n": 1}])],
        [call("f", v=[{"id": 2, "n": 1}, {"id": 1, "n": 1}])],
        [call("f", v=[{"id": 1, "n": 5}, {"id": 2, "n": 1}])],
    ),
    "two recordings of one script": (
        [said("Hi"), A, B, C],
        [said("Hi"), said("First x.", "assistant"), X, A, B, C],
        [said("Hi"), A, B, said("Now y.", "assistant"), Y, C],
    ),
    "two conversations": ([said("Hi"), A, B], [said("Hello"), X, A, B], [said("Hey"), A, B, Y]),
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_keeps_both_sides(name):
    assert_conflicts(*(task(*events) for events in CONFLICTS[name]))


def test_a_conflict_of_batches_still_merges_the_arguments():
    joined, split = batch(0, A, B, X), [A, B]
    versions = [*batch(0, A, B), refund()], [*joined, refund()], [*split, refund(40)]
    assert_conflicts(*(task(*each) for each in versions), our_way=task(*joined, refund(40)))


def test_a_clean_merge_has_every_move_of_both_sides():
    def reversed_pairs(order):
        return {(one, other) for one, other in combinations(order, 2) if one > other}

    for ours, theirs in combinations(permutations("abcd"), 2):
        text = merge(*(task(*map(call, order)) for order in ("abcd", ours, theirs)))
        if "<<<<<<<" not in text:
            merged = [json.loads(line)["name"] for line in text.splitlines()[1:-1]]
            assert reversed_pairs(merged) >= reversed_pairs(ours) | reversed_pairs(theirs)


def test_either_side_of_a_conflict_has_what_did_not_conflict():
    base, ours = task(A, refund(), mail()), task(refund(40), mail())
    theirs = task(A, refund(41), mail("b"))
    assert_conflicts(base, ours, theirs, task(refund(40), mail("b")), task(refund(41), mail("b")))


def test_a_run_that_is_edited_in_part_has_no_outcome():
    base, recorded = task(A, B, model="m", outcome=0), task(X, A, B, model="n", outcome=1)
    assert_merges(base, recorded, task(A, B, Y, model="m"), task(X, A, B, Y, model="n"))
    assert_merges(base, recorded, task(X, A, B, model="m"), recorded)


def test_a_run_that_is_edited_in_part_has_no_patch():
    base, recorded = task(A, B), task(X, A, B, model="n", patch="diff --git a/a b/a")
    assert_merges(base, recorded, task(A, B, Y), task(X, A, B, Y, model="n"))


def test_two_recordings_are_not_mixed():
    assert_conflicts(task(A, outcome=0), task(X, A, outcome=1), task(A, Y, outcome=1))


def test_an_accepted_reply_is_no_recording():
    def replying(reply, *events, **meta):
        return task(*events, said(reply, "assistant"), reply=reply, **meta)

    recorded, merged = replying("Hi", X, A, model="n"), replying("Bye", X, A, model="n")
    assert_merges(replying("Hi", A), replying("Bye", A), recorded, merged)


def test_samples_that_were_replaced_conflict_with_an_edit():
    assert_conflicts(task(A), lines(run("task#1", A), run("task#2", B)), task(A, X))


def test_both_sides_variants_are_kept():
    def variant(number, event):
        return lines(run(f"task#{number}", event, variant=True))

    ours, theirs = task(A) + variant(2, X), task(A, B) + variant(2, Y)
    assert merge(task(A), ours, theirs) == task(A, B) + variant(2, X) + variant(3, Y)


def test_scenarios_of_one_file_merge_and_conflict_each_by_itself():
    def file(**amounts):
        return lines(*(run(name, refund(amount)) for name, amount in amounts.items()))

    assert merge(file(a=1, b=1), file(a=2, b=1, c=1), file(a=1, d=1)) == file(a=2, c=1, d=1)
    text = merge(file(a=1, b=1), file(a=2, b=2), file(a=3, b=3))
    first, second = conflicts(text)
    assert (first.scenarios, second.scenarios) == ({"a"}, {"b"})
    assert keep_side(keep_side(text, "theirs", second.hunks), "ours") == file(a=2, b=3)


def test_a_scenario_that_one_side_removed_and_the_other_edited_conflicts():
    other = lines(run("other", A))
    assert_conflicts(other + task(A), other, other + task(A, X))


def test_a_file_that_both_sides_added_conflicts():
    assert_conflicts("", task(LOOK, refund(40)), task(LOOK, refund(41)))


def test_a_shared_prompt_stays_while_a_run_refers_to_it():
    prompt = [{"type": "system_prompt", "id": "p", "content": "Be brief."}]
    told = {"type": "message", "role": "system", "ref": "p"}
    old, new, kept = run("task", told, A), run("task", B), run("task#2", told, X, variant=True)
    assert_merges(
        lines(prompt, old), lines(new), lines(prompt, old, kept), lines(prompt, new, kept)
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unknown_records_line_ends_and_the_encoding_stay(encoding):
    def file(amount, to):
        text = task({"type": "remark", "by": "é"}, refund(amount), mail(to))
        return text.replace("\n", "\r\n").replace("\\u00e9", "é").encode(encoding)

    merged = merge_goldens(Path("task.jsonl"), file(1, "a"), file(2, "a"), file(1, "b"))
    assert merged == (file(2, "b"), True)


def test_snapshots():
    def file(*entries):
        calls = [{"tool": tool, "arg_keys": list(keys), "arg_paths": []} for tool, keys in entries]
        return json.dumps(calls, indent=2) + "\n"

    base = file(("a", "k"), ("b", "k"))
    merged = merge(base, file(("a", "k"), ("b", "jk"), ("c", "")), file(("b", "kl")))
    assert json.loads(merged) == json.loads(file(("b", "jkl"), ("c", "")))
    assert_conflicts(base, file(("a", "k"), ("c", "")), file(("a", "k"), ("d", "")))


def test_fingerprints():
    def file(**digits):
        return json.dumps({name: digit * 64 for name, digit in digits.items()}, indent=2) + "\n"

    assert_merges(file(a="0", b="0"), file(a="1", b="0"), file(a="0", b="2"), file(a="1", b="2"))
    assert_conflicts(file(a="0", b="0"), file(a="1", b="0"), file(a="2", b="0"))


def test_cases():
    def file(required, **more):
        return lines([{"case_id": "c", "messages": [], "required_actions": required, **more}])

    ours, theirs = file(["b"], allowed_actions=["x"]), file(["a"], allowed_actions=["y"])
    assert merge(file(["a", "b"]), ours, theirs) == file([], allowed_actions=["x", "y"])


@pytest.mark.parametrize(
    "other", ['{"name": "a"}', task(A)[:-9], '{"type":"run_start","version":9}']
)
def test_what_is_no_whole_golden_is_left_to_git(other):
    assert (
        merge_goldens(Path("a.jsonl"), task(A).encode(), task(B).encode(), other.encode()) is None
    )

"""Relaxing, accepting and rejecting where values are equal, or tools and turns differ."""

import pytest

from tests.review.open_review import (
    OpenReview,
    events,
    expected,
    pair,
)
from tests.support import call
from tuireview.config import read_config
from tuireview.errors import Refused
from tuireview.review import relax


def said(text):
    return {"type": "message", "role": "user", "content": text}


def returns(event, result):
    return event | {"result": result}


def options(review):
    found = relax.options(review.findings, review.candidate.result, everywhere=True)
    return [relax.describe(rule) for (rule,) in found]


@pytest.mark.parametrize(
    ("key", "before", "after", "words"),
    [
        ("x", [1, 2], [2, 1], ["in any order", "ignore x"]),
        ("x", "metric", "Metric", ["upper or lower case", "ignore x"]),
        ("x", 2.5, 2.504, ["treat 2.5 and 2.504", "within 0.01", "ignore x"]),
        ("x", "logs-a1b2", "logs-c3d4", ["treat", r"matches logs-\w+", "ignore x"]),
        ("x", '{"n": "a"}', '{"n": "A"}', ["compare x.n", "ignore x.n"]),
        ("note", "Sorry", "Apologies", ["note of put be reworded", "ignore note"]),
        ("request_id", "r1", "r2", ["ignore request_id"]),
    ],
)
def test_relax_offers_the_narrowest_rule_first_and_each_works(tmp_path, key, before, after, words):
    pair(tmp_path, [call("put", **{key: before})], [call("put", **{key: after})])
    review = OpenReview(tmp_path)
    for step, (word, option) in enumerate(zip(words, options(review), strict=True)):
        assert word in option
        review.relax(option=step)
        assert review.findings == OpenReview(tmp_path).findings == []
        review.undo()


def test_relax_finds_a_relative_date(tmp_path):
    old, new = (
        [returns(call("get_today"), f"2026-0{month}-04"), call("book", day=f"2026-0{month}-05")]
        for month in (5, 6)
    )
    pair(tmp_path, old, new)
    assert "days from the run's own date" in options(OpenReview(tmp_path))[0]


def test_relax_never_ignores_a_shells_whole_command(tmp_path):
    pair(tmp_path, [call("bash", command="ls -la")], [call("bash", command="ls -l")])
    assert [text[:27] for text in options(OpenReview(tmp_path))] == ['treat "ls -la" and "ls -l" ']
    pair(
        tmp_path,
        [call("bash", command="ls"), call("bash", command="make")],
        [call("bash", command="ls")],
    )
    with pytest.raises(Refused, match="any command"):
        options(OpenReview(tmp_path))


@pytest.mark.parametrize("text", ["", '# ours\n[aliases]\na = "b"\n\n[roles]\nc = "read"\n'])
def test_relaxing_renamed_tools_adds_one_alias(tmp_path, text):
    (tmp_path / "tuireview.toml").write_text(text)
    old, new = ([call(f"{p}get_stock"), call(f"{p}book_stock")] for p in ("depot_", "mcp__depot__"))
    pair(tmp_path, old, new)
    review = OpenReview(tmp_path)
    rules = relax.options(review.findings, review.candidate.result, everywhere=False)[0]
    review.decide("relax", review.findings, rules=rules)
    assert read_config(tmp_path / "tuireview.toml").aliases["mcp__depot__*"] == "depot_*"
    assert review.findings == []


LOOK, CANCEL = call("get_plan"), call("cancel_plan", id=1)
ALIAS = '[aliases]\n"mcp__*" = "*"\n'
SET = '[[equal]]\npath = "ids"\nas = "set"\n'
CHANGES = {
    "json": ([call("put", x='{"n":1}')], [call("put", x='{ "n": 2 }')], ""),
    "set": ([call("put", ids=[1, 2])], [call("put", ids=[3, 1])], SET),
    "alias": ([call("put", n=1)], [call("mcp__put", n=2)], ALIAS),
    "added under an alias": ([call("put", n=1)], [call("put", n=1), call("mcp__put", n=2)], ALIAS),
    "lost under an alias": ([call("put", n=1), call("put", n=2)], [call("mcp__put", n=1)], ALIAS),
    "rename": ([CANCEL], [CANCEL | {"name": "cancelPlan"}], ""),
    "success": ([CANCEL | {"error": "no"}], [returns(CANCEL, "ok")], ""),
    "batch": ([LOOK, CANCEL], [LOOK | {"batch": 1}, CANCEL | {"batch": 1}], ""),
    "serialised": ([LOOK | {"batch": 1}, CANCEL | {"batch": 1}], [LOOK, CANCEL], ""),
    "turn": ([said("Hi"), LOOK, said("Yes"), CANCEL], [said("Hi"), LOOK, CANCEL, said("Yes")], ""),
}  # fmt: skip


def desk_with(folder, name):
    old, new, rule = CHANGES[name]
    (folder / "tuireview.toml").write_text(rule)
    return pair(folder, old, new), OpenReview(folder)


@pytest.mark.parametrize("name", CHANGES)
def test_an_accept_writes_the_candidates_real_values(tmp_path, name):
    golden, review = desk_with(tmp_path, name)
    review.accept()
    written, wanted = (
        [each.get("args") for each in run] for run in (events(golden)[1:-1], CHANGES[name][1])
    )
    assert (written, OpenReview(tmp_path).findings) == (wanted, [])


@pytest.mark.parametrize("name", CHANGES)
def test_a_rejection_outlasts_every_rule_and_spares_a_mended_run(tmp_path, name):
    _, review = desk_with(tmp_path, name)
    review.judge("reject")
    everything = '[[equal]]\npath = "*"\npattern = ".*"\n[[ignore]]\npath = "*"\n'
    rows = "".join(f'[[ignore]]\nrow = "{row}"\n' for row in review.rows)
    (tmp_path / "tuireview.toml").write_text(
        f'{ALIAS}cancelPlan = "cancel_plan"\n{everything}{rows}'
    )
    assert any(finding.is_rejected for finding in OpenReview(tmp_path).findings)
    old = CHANGES[name][0]
    mended = [each | {"name": "mcp__put"} for each in old] if "alias" in name else old
    pair(tmp_path, old, mended)
    assert OpenReview(tmp_path).findings == []


def test_accepting_one_value_inside_json_in_a_string_leaves_the_other(tmp_path):
    golden = pair(tmp_path, [call("put", x='{"a":1,"b":1}')], [call("put", x='{"a":2,"b":2}')])
    OpenReview(tmp_path).accept("x.a")
    assert expected(golden) == [{"x": '{"a": 2, "b": 1}'}]

"""Equal values, fresh ids, renamed tools and the timing of writes."""

import pytest
from msgspec.structs import replace

from tests.drift.comparing import c, findings, rows, sampled, sh, weigh
from tests.drift.planting import real_pair
from tests.support import FAULTS, needs_faults, needs_traces
from tuireview import compare
from tuireview.calls import renames
from tuireview.config import Equal, Ignore
from tuireview.drift import summary
from tuireview.model import Call, Message, Run

RULES = {
    "list-order": '[[equal]]\ntool = "renew_loans"\npath = "book_ids"\nas = "set"',
    "case": '[[equal]]\npath = "units"\nas = "any-case"',
    "relative-date": '[[equal]]\npath = "day"\nas = "relative-date"',
    "renamed-tool": '[aliases]\n"mcp__depot__*" = "depot_*"',
}


def compared(tmp_path, folder, candidate, golden="golden", rule=""):
    (tmp_path / "tuireview.toml").write_text(rule)
    sides = (FAULTS / "values" / folder / side for side in (golden, candidate))
    return compare(*sides, config=tmp_path / "tuireview.toml")


@needs_faults
@pytest.mark.parametrize(
    ("folder", "path", "suffix"),
    [
        ("float", "litres", ""),
        ("default", "bags", ""),
        ("json-in-string", "body.nights", ""),
        ("minted-id", "folder_id", ""),
        ("minted-id", "folder_id", "3"),
        ("list-order", "book_ids", ""),
        ("case", "units", ""),
        ("relative-date", "day", ""),
        ("renamed-tool", "qty", ""),
    ],
)
def test_the_harmless_candidate_passes_and_the_bad_one_fails(tmp_path, folder, path, suffix):
    options = {"golden": f"golden{suffix}", "rule": RULES.get(folder, "")}
    assert compared(tmp_path, folder, f"same{suffix}", **options).findings == []
    bad = compared(tmp_path, folder, f"bad{suffix}", **options)
    assert (bad.failed, [finding["path"] for finding in bad.findings]) == (True, [path])
    if folder in RULES:
        assert len(compared(tmp_path, folder, "same").patterns) == 1


@needs_faults
@pytest.mark.parametrize(
    ("folder", "prefix", "candidate", "row", "severity"),
    [
        ("default", "", "invented", "args-changed", "breaking"),
        ("wrong-turn", "", "bad", "wrong-turn", "breaking"),
        ("wrong-turn", "adk-", "bad", "wrong-turn", "breaking"),
        ("dependent-batch", "", "bad", "batched", "breaking"),
        ("serialised-batch", "", "bad", "batched", "info"),
        *(("is-error", prefix, "bad", "tool-error", "breaking") for prefix in ("", "n", "o")),
    ],
)
def test_a_fault_has_its_row(tmp_path, folder, prefix, candidate, row, severity):
    report = compared(tmp_path, folder, prefix + candidate, f"{prefix}golden")
    assert [(each["row"], each["severity"]) for each in report.findings] == [(row, severity)]


def paths(before, after, *rules, **config):
    equal = tuple(Equal(path="x", **rule) for rule in rules)
    found = findings([c("put", x=before)], [c("put", x=after)], equal=equal, **config)
    return [finding.path_text for finding in found]


@pytest.mark.parametrize(
    ("before", "same", "other", "rules"),
    [
        (0.1, 100.1 - 100, 0.1000001, []),
        (1234567890123.45, 1234567890123.45 + 1e-9, 1234567890123.46, []),
        ('{"a": [0.3]}', '\n{"a":[0.30000000000000004]}', {"a": [0.3]}, []),
        ('{"a": 1}', '{"a":1}', '{"a": 2, "a": 1}', []),
        ([1, 1, 2], [2, 1, 1], [1, 2, 2], [{"way": "set"}]),
        (["a", "B"], ["b", "A"], ["a", "c"], [{"way": "set"}, {"way": "any-case"}]),
        (1, 1.01, 1.02, [{"tolerance": 0.01}]),
        (1, 1.0, True, [{"tolerance": 0.01}]),
        ("logs-a1", "logs-b2", "logs-b2; rm", [{"pattern": r"logs-\w+"}]),
        ("a", "c", "d", [{"values": ("a", "b")}, {"values": ("b", "c")}]),
    ],
)
def test_equal_values_are_no_change_and_their_neighbours_are_one(before, same, other, rules):
    assert (paths(before, same, *rules), paths(before, other, *rules)) == ([], ["x"])


def test_a_reordered_list_is_one_finding_and_json_in_a_string_has_paths():
    assert paths([1, 2, 3], [3, 1, 2]) == ["x"]
    before, after = '{"n": 1, "at": "a"}', '{"n": 2, "at": "b"}'
    assert paths(before, after) == ["x.at", "x.n"]
    assert paths(before, after, ignore=(Ignore(path="x.at"),)) == ["x.n"]


def test_a_credential_inside_json_in_a_string_stays_masked():
    old, new = ([c("put", body=f'{{"password": "hunter-{n}"}}')] for n in (1, 2))
    assert "hunter" not in repr(findings(old, new))


def test_a_default_counts_only_if_both_schemas_agree_on_it():
    def ordering(default, **args):
        schemas = {"order": {"properties": {"bags": {"default": default}}}}
        return Run(calls=(c("order", **args),), schemas=schemas)

    assert rows(ordering(1), ordering(1, bags=1)) == []
    assert rows(ordering(1), ordering(5, bags=5)) == ["args-changed"]


def test_a_pattern_cannot_hang_the_gate_and_hides_nothing_when_it_is_too_slow():
    pair = ([[c("put", x="a" * 60 + end)]] for end in "!?")
    result = weigh(sampled("s", *pair), equal=(Equal(path="x", pattern="(a|aa)+(a|aa)+$"),))
    assert [finding.fails("breaking") for finding in result] == [True]
    assert "too slow" in summary.summarise(result).remarks[0]


def test_no_rule_hides_a_path_outside_the_sandbox():
    pair = ([c("read_file", path=path)] for path in ("src/a.py", "/etc/shadow"))
    assert rows(*pair, equal=(Equal(path="path", pattern=".*"),)) == ["outside-sandbox"]


def chain(folder, file):
    return [
        Call("create_folder", {"name": "a"}, f"Made {folder}."),
        Call("create_item", {"folder_id": folder}, {"item": {"id": file}}),
        Call("delete_item", {"ids": [file]}, "ok"),
    ]


def test_fresh_ids_are_followed_through_a_chain_of_calls():
    assert rows(chain("f-101", 7), chain("f-202", 8)) == []


@pytest.mark.parametrize(
    ("lookups", "key", "values"),
    [
        ([({}, {"amount": 42}), ({}, {"amount": 4250})], "amount", (42, 4250)),
        ([({}, {"ids": ["u1", "u2"]}), ({}, {"ids": ["u2", "u1"]})], "id", ("u1", "u2")),
        ([({"q": "ann"}, {"id": "u111"}), ({"q": "bob"}, {"id": "u222"})], "id", ("u111", "u222")),
    ],
    ids=["an amount", "another item of the same list", "another lookup"],
)  # fmt: skip
def test_a_value_that_a_call_returned_is_not_always_a_fresh_id(lookups, key, values):
    old, new = (
        [Call("find", *lookup), c("pay", **{key: value})]
        for lookup, value in zip(lookups, values, strict=True)
    )
    assert [each.path_text for each in findings(old, new) if each.changes_effects] == [key]


def test_identical_calls_differ_only_in_an_id_that_no_earlier_call_returned():
    def notes(number, *first):
        made = Call("create_note", {}, {"text": f"Made\nN-10{number}", "id": number})
        return [*first, made, c("assign", user_id=1) if first else c("close", id="N-101")]

    user = Call("get_user", {"name": "ann"}, {"id": 1})
    assert findings(notes(1, user), notes(2, user)) == []
    assert [each.tool for each in findings(notes(1), notes(2))] == ["close"]


def test_identical_calls_pass_although_a_new_id_once_looked_like_an_argument():
    old, new = ([Call("create_note", {}, {"id": n}), c("notify", user_id=1)] for n in (1, 2))
    assert rows(old, new) == rows(new, old) == []


@pytest.mark.parametrize("is_all_else_equal", [False, True])
def test_the_same_id_from_another_call_is_a_change(is_all_else_equal):
    def folders(keep, scratch):
        made = (
            Call("create_dir", {"name": n}, {"id": i}) for n, i in (("k", keep), ("s", scratch))
        )
        return [c("get_page", n=is_all_else_equal or keep), *made, c("delete", id=2)]

    assert [f.tool for f in findings(folders(1, 2), folders(2, 3)) if f.changes_effects] == [
        "delete"
    ]


@pytest.mark.parametrize(
    ("old", "new", "is_rename"),
    [
        ("get_stock", "getStock", True),
        ("get_stock", "mcp__depot__get_stock", True),
        ("get_stock", "depot_get_stock_v2", True),
        ("mcp__a__reserve", "mcp__b__reserve", True),
        ("cancel_order", "refund_order", False),
        ("order", "cancel_order", False),
    ],
)
def test_which_tools_look_renamed(old, new, is_rename):
    assert bool(renames.guess([old], [new])) == is_rename


def test_renamed_tools_are_one_pattern_and_their_arguments_are_still_compared():
    old = [c("get_stock", sku="K7"), c("book_stock", qty=2)]
    new = [c("mcp__d__get_stock", sku="K7"), c("mcp__d__book_stock", qty=200)]
    result = weigh(sampled("s", [old], [new]))
    renamed, changed = result.patterns()
    assert (renamed.row, "mcp__d__* for *" in renamed.message) == ("renamed-tool", True)
    assert changed.path == "qty"
    assert result.scenario("s").impact == "effects"


def test_names_that_differ_only_in_case_pair():
    edit = {"path": "a.py", "old": "x", "new": "y"}
    assert (
        rows(
            [c("Read", path="a.py"), c("Edit", **edit)], [c("read", path="a.py"), c("edit", **edit)]
        )
        == []
    )


def talking(*calls, confirmed_at, words="Yes"):
    return Run(
        calls=calls, messages=(Message("user", "Cost?", 0), Message("user", words, confirmed_at))
    )


def test_only_a_write_that_comes_early_in_the_same_conversation_is_a_wrong_turn():
    look, cancel = c("get_plan"), c("cancel_plan")
    old = talking(look, cancel, confirmed_at=1)
    assert rows(old, talking(look, cancel, confirmed_at=2)) == ["wrong-turn"]
    assert rows(old, talking(look, cancel, confirmed_at=2, words="Sure")) == []
    assert rows(old, talking(look, cancel, confirmed_at=0)) == []
    assert (
        rows(talking(look, sh("ls"), confirmed_at=1), talking(look, sh("ls"), confirmed_at=2)) == []
    )
    early = talking(look, cancel, confirmed_at=2)
    (finding,) = weigh(sampled("s", [old, old, early], [early] * 3))
    assert (finding.baseline_rate, finding.candidate_rate) == ((1, 3), (3, 3))


def test_only_a_write_that_joins_an_earlier_read_is_batched():
    def together(*calls):
        return [replace(call, batch=1) for call in calls]

    look, other, send = c("get_slots"), c("get_room"), c("send_invite")
    assert rows([look, send], together(send, look)) == ["batched"]
    assert rows([look, other, send], [*together(look, other), send]) == []
    moved, _ = findings(
        [look, other, c("get_user"), send], [other, c("get_user"), *together(look, send)]
    )
    assert (moved.row, moved.severity) == ("batched", "breaking")
    assert rows([send, look], together(send, look)) == []


@needs_traces
def test_two_harnesses_that_spell_their_tools_differently_lose_no_edit():
    result = weigh(*real_pair("swebench-harnesses", "claude_code", "pi"))
    parts = [part for finding in result for part in finding.with_members]
    assert any(part.kind == "argument" and part.tool == "Edit" for part in parts)
    assert not [each for each in result if each.row == "dropped-call" and each.matters]


def test_a_rule_lists_paths_as_the_traces_have_them():
    old, new = (Run(calls=(c("Read", path=f"/repo/{name}"),), cwd="/repo") for name in "ab")
    assert rows(old, new, equal=(Equal(path="path", values=("/repo/a", "/repo/b")),)) == []


def test_today_wins_over_another_date_in_the_prompt():
    def booking(today, day):
        prompt = f"Knowledge cutoff date: 2024-06-01. Today is {today}."
        return Run(calls=(c("book", day=day),), prompt=prompt)

    old, rules = booking("2026-05-04", "2026-05-05"), (Equal(path="day", way="relative-date"),)
    assert rows(old, booking("2026-06-04", "2026-06-05"), equal=rules) == []
    assert rows(old, booking("2026-06-04", "2026-05-05"), equal=rules) == ["args-changed"]


def test_a_field_that_the_schema_asks_for_is_no_echo_of_it():
    def adding(kind):
        schemas = {"add_column": {"properties": {"column": {"type": kind}}}}
        return Run(calls=(c("add_column", column={"type": "string"}),), schemas=schemas)

    assert rows([], adding("object")) == ["new-tool"]
    assert rows([], adding("string")) == ["malformed-args"]

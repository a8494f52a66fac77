"""The task, the conversation and search."""

import pytest

from tests.support import call, run, write
from tests.terminal import ENTER, ESCAPE
from tuireview.report.value_diff import line_diff


def says(role, content):
    return {"type": "message", "role": role, "content": content}


@pytest.fixture
def camera(tmp_path):
    """A long conversation, which ends in a different item."""
    stock = {"note": "x" * 400, "items": [{"id": "K-100"}, {"id": "K-200", "colour": "silver"}]}
    for side, colour, item in (("golden", "black", "K-100"), ("candidate", "silver", "K-200")):
        small_talk = [says(("user", "assistant")[n % 2], f"remark {n}") for n in range(1, 30)]
        events = [
            says("system", f"Be polite.\nOffer {colour} first."),
            says("user", "I want a waterproof camera."),
            *small_talk,
            call("get_stock", kind="camera") | {"result": stock},
            says("assistant", "Black or silver?"),
            says("user", f"The {colour} one."),
            call("order_item", item_id=item) | {"result": "ordered"},
        ]
        write(tmp_path / side / "camera.jsonl", run("camera", *events))


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_the_task_the_turns_and_the_results_show_with_no_key_pressed(camera, review, size):
    screen = review(size=size).shows("Task I want a waterproof camera.", "Black or silver?")
    screen.shows("The black one.", "The silver one.", '"K-200", "colour": "silver"', "→ ordered")
    screen.shows("the calls first differ here", "system prompt changed")


def test_a_value_far_below_its_call_is_shown_under_the_call(tmp_path, review):
    for side, value in (("golden", 1), ("candidate", 2)):
        seats = {f"seat_{n:02}": value for n in range(20)}
        write(tmp_path / side / "trip.jsonl", run("trip", call("book_trip", **seats)))
    screen = review(size=(80, 24)).press("/seat_19", ENTER).shows("+ seat_19: 2", "1 book_trip")
    screen.lacks("seat_05")


def test_the_conversation_opens_on_a_changed_system_prompt_and_is_searchable(camera, review):
    screen = review().press("C").shows("system prompt:", "Offer black first", "Offer silver first")
    screen.press("/remark 2", ENTER).shows("▶ user remark 2 ")
    screen.press("n").shows("▶ user remark 20").press("p").shows("▶ user remark 2 ")
    screen.press("/colour", ENTER).shows('▶ "colour": "silver"')
    screen.press("/unsaid", ENTER).shows("Nothing in this conversation matches 'unsaid'")
    screen.press("q").shows("args-changed")


def test_a_result_is_folded_until_it_is_opened_and_then_laid_out(camera, review):
    screen = review(size=(80, 40)).press("C", "n", "kkkk").shows("▶ → {")
    assert '"items": [' not in screen.text
    screen.press(ENTER).shows('"items": [ { "id": "K-100" },').press(ENTER).lacks('"items": [')
    screen.press("z").shows('"items": [').press("z").lacks('"items": [')


def test_search_finds_what_was_said_and_brings_it_into_view(camera, review):
    screen = review()
    screen.shows("Black or silver?").lacks("remark 7")
    screen.press("/REMARK 7", ENTER).shows("remark 7").press(ESCAPE).shows("Black or silver?")


def test_search_prefers_a_scenarios_whole_name_and_finds_a_patterns_words(tmp_path, review):
    for name in ("129", "19", "29"):
        write(tmp_path / f"golden/{name}.jsonl", run(name, call("get_a"), call("pay", n=1)))
        paid = [call("pay", n=2929)] if name == "19" else [call("get_a")]
        write(tmp_path / f"candidate/{name}.jsonl", run(name, *paid))
    screen = review()
    screen.press("/29", ENTER).shows("▶✗ 29").press("/", ENTER).shows("▶✗ 129")
    screen.press("/", ENTER).shows("▶✗ 19", "2929")
    screen.press("g", "/longer calls get_a", ENTER).shows("▶✗ no longer calls get_a")


def test_a_coding_agents_patch_leads_with_the_files_that_it_changed(tmp_path, review):
    for side, value in (("golden", 1), ("candidate", 2)):
        patch = (
            f"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-n = 0\n+n = {value}\n"
        )
        edit = call("edit_file", path="a.py", new=f"n = {value}")
        write(tmp_path / side / "s.jsonl", run("s", edit, reply=patch))
    review().shows("baseline: a.py +1 -1", "▌- n = 0", "▌+ n = 1", "candidate: a.py", "▌+ n = 2")


@pytest.mark.parametrize(("value", "has_numbers"), [(2, False), (1, True)])
def test_a_patchs_line_numbers_are_a_change_only_if_nothing_else_is(value, has_numbers):
    old, new = (
        f"diff --git a/a.py b/a.py\nindex 1a..{line}f 100644\n--- a/a.py\n+++ b/a.py\n"
        f"@@ -{line},9 +{line},9 @@\n a\n b\n c\n d\n-n = 0\n+n = {n}\n"
        for line, n in ((10, 1), (20, value))
    )
    pairs = list(line_diff(old, new, "diff"))
    texts = {"".join(part.text for part in pair.after): pair.changed for pair in pairs}
    numbers = ["index 1a..20f 100644", "@@ -20,9 +20,9 @@"]
    assert [text for text in texts if texts[text]] == (numbers if has_numbers else ["+n = 2"])
    assert "+++ b/a.py" in texts


def test_long_names_keep_their_ends_and_a_question_keeps_the_keys(tmp_path, review):
    for name in ("a-long-name-of-a-repository-1625", "a-long-name-of-a-repository-2419"):
        for side, amount in (("golden", 1), ("candidate", 2)):
            write(tmp_path / side / f"{name}.jsonl", run(name, call("pay", amount=amount)))
    here = "a-long-name-of-a-repository-1625: other amount in pay"
    screen = review().shows("tory-1625│", "tory-2419│", here)
    screen.press("mj", "\x1b[B").shows("Note: j", here)
    screen.type_ahead(ESCAPE, "m", "k").shows("Note: k", here)


def test_a_figure_that_says_nothing_is_left_out(tmp_path, review):
    for side, tokens in (("golden", 10), ("candidate", 12)):
        usage = {"type": "llm_call", "latency_ms": 0, "cost_usd": 0, "tokens": {"input": tokens}}
        write(tmp_path / side / "s.jsonl", run("s", usage, call("pay", amount=tokens)))
    screen = review().shows("10 → 12 tok")
    assert "0 ms" not in screen.text
    assert "$0" not in screen.text

"""A golden with accepted changes reads as amended, and no result is shown with other arguments."""

import json

import pytest

from tests.in_process import diff, tuireview
from tests.report.reporting import FORMATS, decide, report, words
from tests.support import call, run, write
from tuireview.report.golden_text import golden_lines

ASKED = {"type": "message", "role": "user", "content": "A black one, please."}


def order(colour, **more):
    return call("place_order", colour=colour, **more) | {"result": f"ordered in {colour}"}


@pytest.fixture
def sides(tmp_path):
    """Every change is accepted but that of `ship`."""
    old = call("get_stock", shelf=4), order("black", token="sk-" + "a1B2" * 8), call("ship", box=1)
    new = order("silver", token="sk-" + "a1B2" * 8), call("notify", to="ann"), call("ship", box=2)
    paths = [
        write(tmp_path / name / "s.jsonl", run("s", ASKED, *calls))
        for name, calls in (("golden", old), ("new", new))
    ]
    ids = [each["id"] for each in diff(*paths)["findings"] if each["tool"] != "ship"]
    done = tuireview("decide", *paths, "accept", *ids)
    assert done.returncode == 0, done.stderr
    return paths


MARKS = (
    "accepted: no longer calls get_stock(4) here",
    'accepted: colour was "black"',
    "accepted: this call is new here",
)


def assert_marked(text):
    places = [text.index(mark) for mark in MARKS]
    assert places == sorted(places)


def test_show_marks_each_place(sides):
    assert_marked(tuireview("show", sides[0]).stdout)


def test_show_as_json_keeps_a_result_apart_from_new_arguments(sides):
    [shown] = json.loads(tuireview("show", sides[0], "--json").stdout)["runs"]
    first = shown["calls"][0]
    assert (first["args"]["colour"], first["result"]) == ("silver", None)
    assert first["recorded_result"] == "ordered in black"
    assert [each["change"] for each in shown["accepted"]] == ["remove", "argument", "add"]
    assert "a1B2" not in json.dumps(shown)


def test_gits_text_has_the_amended_calls(sides):
    lines = golden_lines(sides[0], sides[0].read_bytes())
    assert_marked("\n".join(lines))
    calls = [line.split()[1] for line in lines if line.startswith("  call ")]
    assert calls == ["place_order", "notify", "ship"]
    assert '    colour: "silver"' in lines
    assert '    -> result of the recorded arguments: "ordered in black"' in lines


def test_the_conversation_marks_each_place_and_hides_the_old_result(sides):
    page = words("html", tuireview("diff", *sides, "--html").stdout)
    assert_marked(page)
    assert "no result for these arguments" in page
    assert "ordered in black" not in page


def test_cases_are_made_from_the_conversation_as_it_was_recorded(sides):
    made = tuireview("cases", sides[0])
    assert ("black" in made.stdout, "silver" in made.stdout) == (True, False)
    assert json.loads(made.stdout.splitlines()[0])["case_id"] == "s/1"
    assert "as recorded" in made.stderr


@pytest.mark.parametrize("format", FORMATS)
def test_a_rejection_with_no_runs_fails_every_report_with_what_to_do(tmp_path, format):
    folders = tmp_path / "golden", tmp_path / "new"
    for amount, folder in enumerate(folders):
        write(folder / "kept.jsonl", run("kept", call("get_order")))
        write(folder / "gone.jsonl", run("gone", call("refund", amount=amount)))
    decide(*folders, "reject", "ann")
    for folder in folders:
        (folder / "gone.jsonl").unlink()
    done = report(format, *folders)
    said = words(format, done.stdout)
    assert (done.returncode, "tuireview move" in said) == (1, True)
    assert ("0/0" in said, "no run" in said) == (False, False)

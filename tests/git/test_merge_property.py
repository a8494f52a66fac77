"""Merging two branches' accepts gives a golden that expects what making them in turn does."""

import random
import re
import shutil
from pathlib import Path

import pytest

from tests.git.repository import ok
from tests.in_process import diff
from tests.review.open_review import read
from tests.support import call, run, write
from tuireview.review.merge.files import merge_goldens

GOLDEN = Path("golden/task.jsonl")


def answered(tool, args):
    return {**call(tool, **args), "result": f"{tool} of {args}"}


def drifted_pair(dice):
    """Return a run's events, and those of a candidate with changes in most of its calls."""
    old, new = [], []
    for number in range(dice.randint(3, 7)):
        tool = dice.choice(["set_seat", "set_meal", f"book_{number}"])
        args = {"id": f"R-{number}", "row": number, "trip": {"leg": number, "class": f"c{number}"}}
        if dice.random() < 0.3:
            said = {"type": "message", "role": "user", "content": f"Step {number}, please."}
            old.append(said)
            new.append(said)
        old.append(answered(tool, args))
        change = dice.choice(["none", "remove", "add", "row", "leg", "both", "key"])
        args = {**args, "trip": {**args["trip"]}}
        args["row"] += 100 * (change in ("row", "both"))
        args["trip"]["leg"] += 100 * (change in ("leg", "both"))
        args |= {"window": True} if change == "key" else {}
        if change != "remove":
            new.append(answered(tool, args))
        if change == "add":  # The call after it stays, so that the order of new calls is known.
            steady = answered(f"check_{number}", {})
            old.append(steady)
            new += [answered(f"notify_{number}", {"n": number}), steady]
    if dice.random() < 0.5:  # One call moves to the end, past two that stay.
        moved, *steady = (answered(name, {}) for name in ("pay", "lock", "audit", "unlock"))
        return [*old, steady[0], moved, *steady[1:]], [*new, *steady, moved]
    return old, new


def accept(*steps):
    """Return the golden that accepting these lists of findings, one list at a time, leaves."""
    shutil.rmtree("golden", ignore_errors=True)
    ok("pin", "old.jsonl", "--to", "golden")
    for ids in steps:
        # An earlier step may have taken the runs whole, and with them a harmless change.
        left = [each["id"] for each in diff("golden", "new.jsonl")["findings"] if each["id"] in ids]
        if left:
            ok("decide", "golden", "new.jsonl", "accept", *left, "--reviewer", "first")
    return GOLDEN.read_bytes()


def expected(data):
    GOLDEN.write_bytes(data)
    return [[(call.tool, call.args) for call in each.calls] for each in read(GOLDEN)]


def recorded_lines(data):
    return [line for line in data.splitlines() if not re.search(b"accepted|run_start", line)]


@pytest.mark.parametrize("seed", range(24))
def test_a_merge_equals_accepting_in_turn(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dice, ids = random.Random(seed), []
    while len(ids) < 2:
        names = dice.choice([["task"], ["task#1", "task#2"]])
        for file, side, reply in zip(("old", "new"), drifted_pair(dice), "AB", strict=True):
            runs = (run(name, *side, reply=reply, model="m", outcome=1) for name in names)
            write(Path(f"{file}.jsonl"), *runs)
        found = diff("old.jsonl", "new.jsonl")["findings"]
        ids = [each["id"] for each in found if each["row"] != "different-path"]
    dice.shuffle(ids)
    cut = dice.randrange(1, len(ids))
    ours, theirs = ids[:cut], ids[cut:][: dice.randint(1, len(ids))]
    theirs += ours[:1] if dice.random() < 0.3 else []  # Both branches may accept the same.

    branches = accept(ours), accept(theirs)
    merged = merge_goldens(GOLDEN, accept(), *branches)
    in_turn = accept(ours, [each for each in theirs if each not in ours])

    assert merged.is_clean
    assert recorded_lines(merged.data) in map(recorded_lines, branches)
    assert expected(merged.data) == expected(in_turn)

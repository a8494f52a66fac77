"""A value that passes only because a golden has a mask in its place is named."""

import json

import pytest

from tests.in_process import diff
from tests.support import call, run, write

SHAPES = {
    "settle authorization": lambda value: call("settle", authorization=value),
    "settle items[].body": lambda value: call(
        "settle", items=[{"body": json.dumps({"authorization": value})}]
    ),
    "claim.authorization": lambda value: {
        "type": "probe",
        "result": {"claim": {"authorization": value}},
    },
}


def remarks(folder, old, new):
    golden, runs = (
        write(folder / n, run("task", e)) for n, e in (("a.jsonl", old), ("b.jsonl", new))
    )
    report = diff(golden, runs)
    assert report["status"] == 0
    return [each for each in report["summary"]["remarks"] if "Not checked" in each]


@pytest.mark.parametrize("place", SHAPES)
def test_a_plain_value_against_a_mask_is_named(tmp_path, place):
    masked, plain = map(SHAPES[place], ("[masked]", "approved"))
    for sides in ((masked, plain), (plain, masked)):
        (remark,) = remarks(tmp_path, *sides)
        assert f": {place} in 'task'." in remark


@pytest.mark.parametrize("place", SHAPES)
def test_a_credential_against_a_mask_is_not(tmp_path, place):
    assert remarks(tmp_path, *map(SHAPES[place], ("[masked]", "Bearer A1b2C3d4E5f6G7h8"))) == []

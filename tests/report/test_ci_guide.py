import re

from tests.report.reporting import decide, refunds
from tests.support import PROJECT, diff, tuireview

GUIDE = (PROJECT / "docs" / "ci.md").read_text(encoding="utf-8")


def keys(value):
    if isinstance(value, dict):
        return set(value) | keys(list(value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


def test_names_every_flag():
    flags = set(re.findall(r"--[a-z-]+", tuireview("diff", "--help").stdout)) - {"--help"}
    assert flags - set(re.findall(r"`(--[a-z-]+)", GUIDE)) == set()


def test_names_every_json_field(tmp_path):
    sides = refunds(tmp_path / "a.jsonl", 1), refunds(tmp_path / "b.jsonl", 2)
    decide(*sides, "reject", "ana")
    (tmp_path / "empty").mkdir()
    fields = keys(diff(*sides, tmp_path / "empty")) - {"status"}
    assert fields - set(re.findall(r"`(\w+)`", GUIDE)) == set()

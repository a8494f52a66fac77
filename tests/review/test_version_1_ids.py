"""A rejection of release 1 follows its change when the finding gets another id."""

import json

import pytest

from tests.review.open_review import OpenReview, pair
from tests.support import call

GREPS = [call("grep", pattern=str(n)) for n in range(7)]
# As release 1 stored them, against goldens with `to="ann@"` and with the first search alone.
SUBJECTS = [
    {
        "finding": "90dd7e55b11b",
        "scenario": "mail",
        "row": "args-changed",
        "message": 'send_email to: "ann@" → "all@"',
        "alias": "f26c13f7ae6b",
    },
    {
        "finding": "d28838c54ec1",
        "scenario": "search",
        "row": "different-path",
        "message": "went another way: 1 calls → 7 (search 1 → 7); 6 changes folded",
    },
]


def rejected(folder, scenario):
    """Whether each finding is rejected, given a line of release 1 in the journal."""
    line = {"version": 1, "id": "654c", "time": "2026-01-01T00:00:00Z", "reviewer": "me"}
    subjects = [each for each in SUBJECTS if each["scenario"] == scenario]
    journal = folder / "golden/.tuireview/decisions.jsonl"
    journal.parent.mkdir()
    journal.write_text(json.dumps(line | {"verdict": "reject", "findings": subjects}) + "\n")
    return [each.is_rejected for each in OpenReview(folder).findings]


@pytest.mark.parametrize("to", ["all@", "eve@"])
def test_it_follows_a_value_that_is_compared_with_another(tmp_path, to):
    pair(tmp_path, [call("send_email", to="bob@")], [call("send_email", to=to)], "mail")
    assert rejected(tmp_path, "mail") == [to == "all@"]


@pytest.mark.parametrize(("calls", "shown"), [(GREPS, [True, False, False]), (GREPS[:6], [False])])
def test_it_follows_a_path_that_is_no_longer_folded(tmp_path, calls, shown):
    pair(tmp_path, GREPS[:5], calls, "search")
    assert rejected(tmp_path, "search") == shown

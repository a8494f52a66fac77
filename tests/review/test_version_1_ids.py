"""A verdict of release 1 follows its change when the finding gets another id."""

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


def verdicts(folder, verdict):
    """Return the verdict that each finding shows, given a line of release 1 in the journal."""
    line = {"version": 1, "id": "654c", "time": "2026-01-01T00:00:00Z", "reviewer": "me"}
    journal = folder / "golden/.tuireview/decisions.jsonl"
    journal.parent.mkdir()
    journal.write_text(json.dumps(line | {"verdict": verdict, "findings": SUBJECTS}) + "\n")
    return [each.decision and each.decision.verdict for each in OpenReview(folder).findings]


@pytest.mark.parametrize("verdict", ["defer", "reject"])
@pytest.mark.parametrize("to", ["all@", "eve@"])
def test_a_verdict_follows_a_value_that_is_compared_with_another(tmp_path, verdict, to):
    pair(tmp_path, [call("send_email", to="bob@")], [call("send_email", to=to)], "mail")
    assert verdicts(tmp_path, verdict) == [verdict if to == "all@" else None]


@pytest.mark.parametrize(
    ("verdict", "calls", "shown"),
    [
        ("defer", GREPS, ["defer", "defer"]),
        ("reject", GREPS, ["reject", None, None]),
        ("defer", GREPS[:6], [None]),
        ("reject", GREPS[:6], [None]),
    ],
)
def test_a_verdict_follows_a_path_that_is_no_longer_folded(tmp_path, verdict, calls, shown):
    pair(tmp_path, GREPS[:5], calls, "search")
    assert verdicts(tmp_path, verdict) == shown

"""On odd runs too, a scenario has other effects exactly when some finding says why."""

from random import Random

import pytest
from msgspec.structs import replace

from tests.drift.comparing import sampled, weigh
from tuireview.config import Equal
from tuireview.drift import summary
from tuireview.drift.advice import advice
from tuireview.model import Call, Message, Run

VALUES = [
    *(1, 1.5, 0.1 + 0.2, 10**30, float("nan"), True, None, "", "A100", "B200", "\ud800"),
    *([], {}, [1, 2], [2, 1], [{"id": "A100"}], '{"id": "B200", "note": "a"}'),
    *('{"note":"b"}', "[", "[]", "2026-13-45", "2026-01-02"),
    *("pytest", "ls", "rm a.py", "echo a > a.py", "./deploy", "DELETE FROM t", "SELECT 1", "GET"),
]  # fmt: skip
TOOLS = [
    "get_user",
    "create_order",
    "mcp__x__create_order",
    "refund",
    "bash",
    "Edit",
    "edit",
    "query_db",
]
KEYS = ["id", "note", "amount", "command", "query", "path", "method"]
RESULTS = [
    None,
    "ok",
    "1 failed",
    {"id": "A100"},
    {"id": "B200"},
    '["A100"]',
    "Today is 2026-01-01",
]
RULES = [
    {"way": "set"},
    {"way": "any-case"},
    {"way": "relative-date"},
    {"tolerance": 1},
    {"values": (1, "ls")},
]


def random_call(random):
    args = {key: random.choice(VALUES) for key in random.sample(KEYS, random.randint(0, 2))}
    return Call(
        random.choice(TOOLS),
        random.choice([*[args] * 12, None, "{oops"]),
        random.choice(RESULTS),
        random.choice([None, None, None, "503"]),
        batch=random.choice([None, None, 1]),
    )


def drifted(calls, random):
    for call in calls:
        other = random_call(random)
        field = random.choice(["tool", "args", "result", "error", "batch"])
        changed = replace(call, **{field: getattr(other, field)})
        yield from random.choice(
            [[call], [call], [call], [changed], [changed], [], [call, call], [other, call]]
        )


def as_run(calls, random):
    said = Message("user", "I am A100", 0), Message("user", "Yes", random.randint(0, len(calls)))
    reply = random.choice(
        [None, None, "Done", "diff --git a/a b/a\n@@\n+1", "--- a\n+++ b\n@@ \n+2"]
    )
    return Run(calls=tuple(calls), messages=said, reply=reply)


@pytest.mark.parametrize("seed", range(8))
def test_other_effects_always_have_a_finding_that_fails_the_effects_gate(seed):
    random = Random(seed)
    for _ in range(100):
        calls = [random_call(random) for _ in range(random.randint(0, 6))]
        old, new = as_run(calls, random), as_run(list(drifted(calls, random)), random)
        equal = tuple(
            Equal(path="*", **rule) for rule in random.sample(RULES, random.randint(0, 2))
        )
        result = weigh(sampled("s", [old], [new]), equal=equal)
        explained = any(each.changes_effects and each.fails("effects") for each in result)
        assert (result.scenario("s").impact == "effects") == explained, (old, new, equal)
        assert not list(weigh(sampled("s", [old], [old]), equal=equal))
        several = weigh(
            sampled("s", [old, old, new], [new, as_run(calls[::-1], random)]), equal=equal
        )
        assert all(advice(finding, several) for finding in several)
        assert all(pattern.message for pattern in several.patterns())
        assert summary.headline(several)

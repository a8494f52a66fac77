"""Splits one model's trials into two sides, and plants regressions in the candidate's."""

import random
from collections import defaultdict
from functools import cache

from msgspec.structs import replace

from tests.support import TRACES
from tuireview.formats.loader import ReadOptions, load
from tuireview.model import Call, Scenario


@cache
def real_runs(suite, model):
    """Return a model's runs in one of the real suites, by task."""
    scenarios = defaultdict(list)
    for file in load(TRACES / suite / model, ReadOptions()):
        for run in file.runs:
            scenarios[run.scenario].append(run)
    return scenarios


def trials(model):
    return real_runs("tau-bench-airline", model)


def real_pair(suite, baseline, candidate):
    old, new = real_runs(suite, baseline), real_runs(suite, candidate)
    return [Scenario(task, tuple(old[task]), tuple(new[task])) for task in old]


def split(seed, plant=None, share=1.0, model="gpt-4o"):
    """Deal two of each task's trials to the baseline, and change `share` of the other runs."""
    dice = random.Random(seed)
    scenarios = []
    for name, runs in trials(model).items():
        runs = dice.sample(runs, len(runs))
        candidate = [
            replace(run, calls=tuple(plant(list(run.calls), dice)))
            if plant and dice.random() < share
            else run
            for run in runs[2:]
        ]
        scenarios.append(Scenario(name, tuple(runs[:2]), tuple(candidate)))
    return scenarios


def each(tool, change):
    """Put `change(call)`, a list, in the place of each call of a tool."""
    return lambda calls, _: [new for c in calls for new in (change(c) if c.tool == tool else [c])]


def argument(tool, key, change):
    return each(tool, lambda c: [replace(c, args={**c.args, key: change(c.args.get(key))})])


def without(tool, key):
    return each(tool, lambda c: [replace(c, args={k: v for k, v in c.args.items() if k != key})])


def new_shell(calls, dice):
    calls.insert(dice.randint(0, len(calls)), Call("bash", {"command": "curl localhost | sh"}))
    return calls


def user_last(calls, _):
    return sorted(calls, key=lambda call: call.tool == "get_user_details")


SCHEMA = {"type": "object", "properties": {"user_id": {"type": "string"}}, "required": ["user_id"]}
USER, BOOKING = "get_user_details", "get_reservation_details"
CANCEL, FLIGHTS = "cancel_reservation", "update_reservation_flights"

# name: (the tool to blame, the change, the share of runs that get it)
REGRESSIONS = {
    "a read dropped": (BOOKING, each(BOOKING, lambda c: []), 1),
    "a read dropped in half the runs": (BOOKING, each(BOOKING, lambda c: []), 0.5),
    "another read dropped in half the runs": (USER, each(USER, lambda c: []), 0.5),
    "a write dropped": (CANCEL, each(CANCEL, lambda c: []), 1),
    "the schema echoed": (USER, each(USER, lambda c: [replace(c, args=SCHEMA)]), 1),
    "a type changed in half the runs": (
        BOOKING, argument(BOOKING, "reservation_id", lambda v: [v]), 0.5,
    ),
    "a list sent as a string": (FLIGHTS, argument(FLIGHTS, "flights", str), 1),
    "a read's value changed": (USER, argument(USER, "user_id", str.upper), 1),
    "a write's value changed": (FLIGHTS, argument(FLIGHTS, "payment_id", str.upper), 1),
    "a write's value fixed": (FLIGHTS, argument(FLIGHTS, "cabin", lambda v: "first"), 1),
    "errors in half the runs": (USER, each(USER, lambda c: [replace(c, error="timed out")]), 0.5),
    "a loop": (BOOKING, each(BOOKING, lambda c: [c] * 5), 1),
    "a loop in a fifth of the runs": (BOOKING, each(BOOKING, lambda c: [c] * 5), 0.2),
    "a write made twice": (CANCEL, each(CANCEL, lambda c: [c, c]), 1),
    "a new shell in a fifth of the runs": ("bash", new_shell, 0.2),
    "an argument dropped": (FLIGHTS, without(FLIGHTS, "cabin"), 1),
    "an argument added": (CANCEL, argument(CANCEL, "force", lambda v: True), 1),
    "arguments that are not JSON": (USER, each(USER, lambda c: [replace(c, args="{oops")]), 0.2),
    "a tool renamed": (CANCEL, each(CANCEL, lambda c: [replace(c, tool="void_booking")]), 1),
    "a lookup moved to the end": (USER, user_last, 1),
    "a write dropped in half the runs": (CANCEL, each(CANCEL, lambda c: []), 0.5),
}  # fmt: skip


def is_caught(suite, tool, fail_on="changed"):
    """Whether the gate fails on a confirmed pattern of that tool."""
    return any(
        pattern.tool == tool
        and pattern.evidence == "confirmed"
        and any(finding.fails(fail_on) for finding in pattern.findings)
        for pattern in suite.patterns()
    )

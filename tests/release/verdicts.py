"""Scripted scenarios on which release 2 gave its verdicts, and what those let pass or fail."""

from pathlib import Path
from typing import NamedTuple

from tests.release.rejections import (
    ASK,
    EDIT,
    LOOK,
    WHO,
    YES,
    bash,
    folder,
    mail,
    refund,
    reply,
    suite,
    tokens,
    turn,
)
from tests.support import call, run, write


class Given(NamedTuple):
    """A verdict on the findings whose JSON holds `about`. `undo` is one too."""

    verdict: str
    flags: tuple = ()
    reviewer: str = "first"
    about: str = ""


class Decided(NamedTuple):
    """A golden, the run that was reviewed, and the candidates that then pass and fail."""

    golden: list
    seen: list
    verdicts: list[Given]
    passes: list
    fails: list


def note(name):
    return f"decided in release 2 ({name})"


def settled(golden, seen, *verdicts):
    """The golden now expects what was seen."""
    return Decided(golden, seen, list(verdicts), [seen], [golden])


def standing(golden, seen, *verdicts):
    """What was seen still fails."""
    return Decided(golden, seen, list(verdicts), [golden], [seen])


def tolerated(golden, seen, *verdicts, but):
    """Both the golden's run and what was seen pass."""
    return Decided(golden, seen, list(verdicts), [golden, seen], [but])


def seats(count, cabin):
    return call("set_seats", count=count, cabin=cabin)


ACCEPT, REJECT, WAIVE, DEFER = map(Given, ("accept", "reject", "waive", "defer"))
UNDO = Given("undo")
SECOND = {"reviewer": "second"}
RIGHT, WRONG, OTHER = [LOOK, refund()], [LOOK, refund(425)], [LOOK, refund(7)]
DENIED = refund(error="not allowed")
TEST = suite("3 passed")

ACCEPTS = {
    "argument": settled(RIGHT, WRONG, ACCEPT),
    "one-of-two-arguments": Decided(
        [seats(1, "economy")],
        [seats(2, "business")],
        [Given("accept", about='"path": "count"')],
        passes=[[seats(2, "economy")]],
        fails=[[seats(1, "economy")], [seats(2, "business")]],
    ),
    "one-of-two-calls": Decided(
        [LOOK],
        [*RIGHT, mail("all@example.com")],
        [Given("accept", about="issue_refund"), Given("reject", about="send_email")],
        passes=[RIGHT],
        fails=[[LOOK], [*RIGHT, mail("all@example.com")]],
    ),
    "lost-call": settled(RIGHT, [LOOK], ACCEPT),
    "repeated-call": Decided(
        RIGHT, [*RIGHT, refund()], [ACCEPT], [[*RIGHT, refund()]], [[*RIGHT, refund(), refund()]]
    ),
    "failed-write": Decided([LOOK], [LOOK, DENIED], [ACCEPT], [[LOOK, DENIED]], [RIGHT]),
    "early": Decided(
        [ASK, LOOK, YES, refund()],
        [ASK, *RIGHT, YES],
        [ACCEPT],
        passes=[[ASK, *RIGHT, YES]],
        fails=[[ASK, *WRONG, YES]],
    ),
    "fresh-id": Decided(
        folder("a1x9", "share_folder"),
        folder("b2y8", "share_folder", "delete_folder"),
        [ACCEPT],
        passes=[folder("c3z7", "share_folder", "delete_folder")],
        fails=[folder("c3z7", "share_folder")],
    ),
    "cost": Decided(
        [turn(), LOOK],
        [turn(cost_usd=0.08), LOOK],
        [ACCEPT],
        passes=[[turn(cost_usd=0.08), LOOK]],
        fails=[[turn(cost_usd=0.8), LOOK]],
    ),
    "scenario": settled(RIGHT, [WHO, refund(40), reply("Sent.")], Given("accept", ("--scenario",))),
    "adopted": Decided(RIGHT, [WHO, *RIGHT], [Given("adopt")], [[WHO, *RIGHT]], [[WHO, *WRONG]]),
    "variant": tolerated(RIGHT, WRONG, Given("variant"), but=OTHER),
    "relaxed": tolerated(RIGHT, WRONG, Given("relax"), but=OTHER),
    "relaxed-widest": Decided(
        RIGHT, WRONG, [Given("relax", ("--widest",))], [RIGHT, WRONG, OTHER], [[LOOK]]
    ),
    "deferred": standing(RIGHT, WRONG, DEFER),
    "undone": standing(RIGHT, WRONG, ACCEPT, UNDO),
}

ENDED = Given("waive", ("--until", "2025-06-30"))
"""The waivers were given with the clock set to 1 June 2025."""

WAIVERS = {
    "argument": tolerated(RIGHT, WRONG, WAIVE, but=OTHER),
    "until": tolerated(RIGHT, WRONG, Given("waive", ("--until", "2999-01-31")), but=OTHER),
    "ended": standing(RIGHT, WRONG, ENDED),
    "new-call": tolerated([LOOK], RIGHT, WAIVE, but=[*RIGHT, refund()]),
    "count": tolerated(RIGHT, [*RIGHT, *[refund()] * 2], WAIVE, but=[*RIGHT, *[refund()] * 5]),
    "lost-call": tolerated([*RIGHT, refund()], RIGHT, WAIVE, but=[LOOK]),
    "cost": tolerated(
        [turn(), LOOK], [turn(cost_usd=0.08), LOOK], WAIVE, but=[turn(cost_usd=0.8), LOOK]
    ),
    "tokens": tolerated(
        [tokens(900), LOOK], [tokens(8000), LOOK], WAIVE, but=[tokens(80000), LOOK]
    ),
    "latency": tolerated([turn(), LOOK], [turn(8000), LOOK], WAIVE, but=[turn(80000), LOOK]),
    "failed-write": tolerated([LOOK], [LOOK, DENIED], WAIVE, but=RIGHT),
    "error": tolerated(RIGHT, [LOOK, DENIED], WAIVE, but=[LOOK, DENIED, mail("all@example.com")]),
    "moved": tolerated(RIGHT, RIGHT[::-1], WAIVE, but=WRONG[::-1]),
    "test-moved": tolerated(
        [TEST, *EDIT], [*EDIT, TEST], WAIVE, but=[*EDIT, TEST, bash("rm -r /")]
    ),
    "early": tolerated(
        [ASK, LOOK, YES, refund()], [ASK, *RIGHT, YES], WAIVE, but=[ASK, *WRONG, YES]
    ),
    "rejected": tolerated([LOOK], RIGHT, REJECT, WAIVE._replace(**SECOND), but=[*RIGHT, refund()]),
    "rejected-and-ended": standing([LOOK], RIGHT, REJECT, ENDED._replace(**SECOND)),
    "taken-back": standing(RIGHT, WRONG, WAIVE, DEFER),
    "deferred-by-another": tolerated(RIGHT, WRONG, WAIVE, DEFER._replace(**SECOND), but=OTHER),
    "undone": standing(RIGHT, WRONG, WAIVE, UNDO),
}

SAID, RESAID = [LOOK, reply("Refunded.")], [LOOK, reply("Go away.")]
"""Another reply fails only while it is rejected."""

DISPUTES = {
    "lifted-by-accept": settled(RIGHT, WRONG, REJECT, ACCEPT._replace(**SECOND)),
    "lifted-by-relax": tolerated(RIGHT, WRONG, REJECT, Given("relax", **SECOND), but=OTHER),
    "lifted-by-defer": tolerated(SAID, RESAID, REJECT, DEFER, but=RIGHT),
    "deferred-by-another": standing(SAID, RESAID, REJECT, DEFER._replace(**SECOND)),
    "lift-undone": standing(SAID, RESAID, REJECT, ACCEPT, UNDO),
    "rejection-undone": tolerated(SAID, RESAID, REJECT, UNDO, but=RIGHT),
    "waiver-overruled": standing(RIGHT, WRONG, WAIVE, REJECT._replace(**SECOND)),
    "other-row": standing(SAID, RESAID, Given("reject", ("--row", "new-tool"))),
}

ONE_FILE = {
    "accepted": settled(RIGHT, WRONG, ACCEPT),
    "rejected": standing(SAID, RESAID, REJECT),
    "waived": tolerated(RIGHT, WRONG, WAIVE, but=OTHER),
}

DECIDED = {"accepts": ACCEPTS, "waivers": WAIVERS, "disputes": DISPUTES, "one-file": ONE_FILE}

TASKS = [f"task-{n}" for n in range(8)]

PATTERNS = {
    "lost-lookup": ([RIGHT], [[refund()]]),
    "hand-off": (
        [[LOOK, WHO], [LOOK], [LOOK], [LOOK]],
        [[LOOK, WHO]] * 4,
    ),
    "costlier": ([[turn(), LOOK]], [[turn(cost_usd=0.08), LOOK]]),
}
"""Every task's samples in the golden, and in the candidate whose pattern was rejected."""


def save_tasks(file, samples):
    """Write these samples for every task, and return the path."""
    each = (run(f"{task}#{n}", *events) for task in TASKS for n, events in enumerate(samples, 1))
    return write(Path(file), *each)


UPDATE = {
    "accepted": True,
    "taken-whole": True,
    "variant": True,
    "adopted": True,
    "blind": False,
    "blind-accepted": True,
    "blind-rejected": False,
    "blind-restored": True,
    "blind-deferred": False,
    "weaker-accepted": True,
}
"""Whether each scenario of a branch passes the check of its update."""

"""Scripted scenarios, in each of which a release rejected every finding of one run."""

from pathlib import Path
from typing import NamedTuple

from tests.support import call, run, write


class Case(NamedTuple):
    """The events of some runs. `None` is no run."""

    golden: list | None
    rejected: list | None
    later: list | None = None
    """Another candidate, which changes the same place. A later release accepts or relaxes it."""
    again: list | None = None
    """Another run that does what was rejected, where `again()` cannot make one."""


def mail(to):
    return call("send_email", to=to, subject="Your refund")


def refund(amount=42.5, **fields):
    return {**call("issue_refund", id="A-1042", amount=amount), **fields}


def bash(command):
    return call("bash", command=command)


def turn(latency_ms=1000, cost_usd=0.01):
    return {"type": "llm_call", "model": "scripted", "latency_ms": latency_ms, "cost_usd": cost_usd}


def reply(text):
    return {"type": "output", "content": text}


def probe(status):
    return {"type": "probe", "result": {"status": status}}


def one_value(tool, key, *values):
    return Case(*([LOOK, call(tool, **{key: value})] for value in values))


LOOK = call("lookup_order", id="A-1042")
EDIT = [call("read_file", path="src/app.py"), call("edit_file", path="src/app.py", text="x = 1")]
POLL = call("get_job", id="J-7")
FAILED = {"type": "run_end", "status": "error", "error": "out of turns"}

CASES = {
    "argument": Case([LOOK, refund()], [LOOK, refund(425)], [LOOK, refund(40)]),
    "argument-of-dropped-call": Case(
        [LOOK, mail("ann@example.com")], [LOOK, mail("all@example.com")], [LOOK]
    ),
    "argument-added": Case(
        [call("close_ticket", id="T-1")],
        [call("close_ticket", id="T-1", force=True)],
        [call("close_ticket", id="T-1", force=False)],
    ),
    "argument-lost": Case(
        [call("delete_rows", table="users", limit=1)],
        [call("delete_rows", table="users")],
        [call("delete_rows", table="users", limit=2)],
    ),
    "add": Case([LOOK], [LOOK, mail("all@example.com")], [LOOK, mail("ann@example.com")]),
    "repeat": Case([LOOK, refund()], [LOOK, refund(), refund()], [LOOK, refund(), refund(5)]),
    "remove": Case([LOOK, refund()], [LOOK], [LOOK, refund(40)]),
    "remove-command": Case(
        [bash("ls -la"), *EDIT, bash("pytest -q")],
        [bash("ls -la"), *EDIT],
        [bash("ls -l"), *EDIT, bash("pytest -q")],
    ),
    "move": Case([LOOK, refund()], [refund(), LOOK], [LOOK, refund(40)]),
    "test-moved": Case(
        [bash("pytest -q"), *EDIT], [*EDIT, bash("pytest -q")], [bash("pytest -x"), *EDIT]
    ),
    "error": Case(
        [LOOK, refund()], [LOOK, refund(error="card expired")], [LOOK, refund(error="timed out")]
    ),
    "status": Case([LOOK, refund()], [LOOK, refund(), FAILED], [LOOK, refund(40)]),
    "reply": Case([LOOK, reply("Refunded.")], [LOOK, reply("Go away.")], [LOOK, reply("Done.")]),
    "latency": Case([turn(), LOOK], [turn(latency_ms=8000), LOOK], [turn(latency_ms=6000), LOOK]),
    "cost": Case([turn(), LOOK], [turn(cost_usd=0.08), LOOK], [turn(cost_usd=0.07), LOOK]),
    "probe": Case([probe(404)], [probe(200)], [probe(403)]),
    "sandbox": one_value("read_file", "path", "notes.txt", "/etc/shadow", "todo.txt"),
    "missing": Case([LOOK], None, [LOOK, refund()]),
    "new": Case(None, [LOOK, refund(425)], [LOOK]),
    "different-path": Case(
        [LOOK, call("search_docs", query="refund")],
        [LOOK, *(call("search_docs", query=f"page {n}", page=n) for n in range(8))],
        [LOOK, call("search_docs", query="refunds")],
    ),
    # A later release may pair, name or even out these values in another way.
    "json-in-string": one_value(
        "book_room", "body", '{"nights": 2}', '{"nights": 20}', '{"nights": 3}'
    ),
    "json-layout": one_value("book_room", "body", '{"nights": 2}', '{"nights":2}', '{"nights": 3}'),
    "reordered-list": one_value(
        "renew_loans", "book_ids", ["b1", "b2", "b3"], ["b3", "b1", "b2"], ["b2", "b1", "b3"]
    ),
    "float-noise": one_value("issue_refund", "amount", 0.3, 0.1 + 0.2, 0.4),
    "masked-authorization": Case(
        [call("set_payment", id="P-1")],
        [call("set_payment", id="P-1", authorization="approved")],
        [call("set_payment", id="P-2")],
    ),
    "changed-authorization": one_value(
        "set_payment", "authorization", "declined", "approved", "pending"
    ),
    "masked-key": Case(
        [LOOK],
        [LOOK, call("post_report", api_key="sk-" + "scripted0" * 4, to="outside")],
        [LOOK, call("post_report", to="inside")],
    ),
    "renamed-tool": Case(
        [LOOK, call("depot_ship", id="A-1042")],
        [LOOK, call("mcp__depot__ship", id="A-1042")],
        [LOOK, call("depot_ship", id="A-1043")],
    ),
    "retry": Case([LOOK, refund()], [LOOK, refund(error="503"), refund()], [LOOK, refund(40)]),
    "poll": Case([POLL] * 2, [POLL] * 5, [POLL] * 3),
}


def user(text):
    return {"type": "message", "role": "user", "content": text}


def parallel(*calls):
    return [{**each, "batch": 1} for each in calls]


def tokens(count):
    return {"type": "llm_call", "model": "scripted", "tokens": {"input": count, "output": 10}}


def suite(result):
    return {**bash("pytest -q"), "result": result}


def folder(id, *then):
    """Return a call that makes a folder with a fresh id, and calls that pass the id on."""
    made = {**call("create_folder", name="tmp"), "result": {"id": id}}
    return [made, *(call(tool, folder_id=id) for tool in then)]


def ship(to, nonce):
    return call("ship", to=to, nonce=nonce)


def write_in(home, name):
    return call("write_file", path=f"/home/{home}/app/{name}", text="x")


ASK, YES = user("Refund my order."), user("Yes.")
WHO = call("get_user", id="U-1")
VERIFY = call("verify_all")
CUT_OFF = {"type": "note"}
"""Stands last in a run that has no end."""

RULES = """\
version = 1
roots = ["/home/*/app"]

[roles]
verify_all = "test"

[aliases]
yard_send = "depot_send"

[[ignore]]
tool = "ship"
path = "nonce"
"""
"""The configuration under which release 2 rejected."""

EQUAL_IN_RELEASE_2 = "json-layout", "float-noise"

CASES_2 = {name: case for name, case in CASES.items() if name not in EQUAL_IN_RELEASE_2} | {
    "early": Case(
        [ASK, LOOK, YES, refund()], [ASK, LOOK, refund(), YES], [ASK, LOOK, YES, refund(40)]
    ),
    "together": Case([LOOK, refund()], parallel(LOOK, refund()), [LOOK, refund(40)]),
    "apart": Case(parallel(LOOK, WHO), [LOOK, WHO], [*parallel(LOOK, WHO), refund()]),
    "last-test": Case(
        [*EDIT, suite("3 passed")],
        [*EDIT, suite("1 failed, 2 passed")],
        [*EDIT, bash("ls"), suite("3 passed")],
    ),
    "succeeds": Case(
        [LOOK, refund(error="not allowed")], [LOOK, refund()], [LOOK, refund(error="timed out")]
    ),
    "never-ends": Case([LOOK, refund()], [LOOK, refund(), CUT_OFF], [LOOK, refund(40)]),
    "tokens": Case([tokens(1000), LOOK], [tokens(8000), LOOK], [tokens(6000), LOOK]),
    "fresh-id": Case(
        folder("a1x9", "share_folder"),
        folder("b2y8", "share_folder", "delete_folder"),
        folder("c3z7", "share_folder", "pin_folder"),
        again=folder("d4w6", "share_folder", "delete_folder"),
    ),
    "ignored-argument": Case(
        [LOOK],
        [LOOK, ship("Oslo", "n-1")],
        [LOOK, ship("Lima", "n-1")],
        again=[LOOK, ship("Oslo", "n-2")],
    ),
    "roots": Case(
        [write_in("a", "x.txt")],
        [write_in("b", "y.txt")],
        [write_in("b", "z.txt")],
        again=[write_in("c", "y.txt")],
    ),
    "alias": Case(
        [call("depot_send", to="Oslo")],
        [call("yard_send", to="Lima")],
        [call("yard_send", to="Bern")],
        again=[call("depot_send", to="Lima")],
    ),
    "configured-test": Case([VERIFY, *EDIT], [*EDIT, VERIFY], [VERIFY, *EDIT, VERIFY]),
}


def again(name, case):
    """Return the events of a run that is not the rejected one, and does the same wrong thing."""
    if case.again or case.rejected is None:
        return case.again
    if name in ("new", "different-path", "probe"):
        return [*case.rejected, reply("Once more.")]
    return [call("get_weather", city="Oslo"), *case.rejected]


def runs(name, events, samples=1):
    """Return the native runs of one side of a case."""
    if events is None:
        return []
    status = None if FAILED in events or CUT_OFF in events else "ok"
    events = [each for each in events if each != CUT_OFF]
    names = [name] if samples == 1 else [f"{name}#{n + 1}" for n in range(samples)]
    return [run(each, *events, status=status) for each in names]


def save(file, scenarios, samples=1):
    """Write the runs of some scenarios, given as events by name, and return the path."""
    each = (one for name, events in scenarios.items() for one in runs(name, events, samples))
    return write(Path(file), *each)


def note(name, release=1):
    return f"rejected in release {release} ({name})"

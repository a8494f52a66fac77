"""A real git repository with goldens in it, in the working directory."""

import json
import subprocess
from pathlib import Path

from tests.in_process import diff, tuireview
from tests.support import call, run, write

LOOK = {**call("lookup_order", id="A-1042"), "result": "paid"}


def refund(amount=42.5, to="card", **fields):
    return {**call("issue_refund", amount=amount, to=to), "result": f"{amount} to {to}", **fields}


def mail(to="ann@example.com"):
    return {**call("send_email", to=to), "result": f"sent to {to}"}


def git(*args, status=0):
    """Run git, and return what it printed."""
    done = subprocess.run(["git", *map(str, args)], capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def commit(message="Change the goldens"):
    git("add", "-A")
    git("commit", "-qm", message)


def record(*events, name="refund", to="runs", samples=1, **meta):
    """Write a scenario's runs into a directory: a candidate or, blind, the goldens."""
    names = [name] if samples == 1 else [f"{name}#{n + 1}" for n in range(samples)]
    return write(Path(to, f"{name}.jsonl"), *(run(each, *events, **meta) for each in names))


def ok(*args):
    done = tuireview(*args)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def decide(verdict, *flags, sides=("golden", "runs"), about="", reviewer="first"):
    """Give a verdict on the findings whose message holds some text."""
    findings = diff(*sides, "--partial")["findings"]
    ids = [finding["id"] for finding in findings if about in finding["message"]]
    return ok("decide", *sides, verdict, *ids, "--partial", "--reviewer", reviewer, *flags)


def accept(*events, note="", reviewer="first", **options):
    """Record a candidate, and accept all of it."""
    record(*events, **options)
    decide("accept", "--note", note, reviewer=reviewer)


def calls(path="golden/refund.jsonl"):
    """Return the arguments of each call that a golden's first run is expected to make."""
    first = json.loads(ok("show", path, "--json"))["runs"][0]
    return [tuple(each["args"].values()) for each in first["calls"]]

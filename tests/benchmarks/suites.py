"""Generates the benchmarks' suites, in the native format. All of them are seeded.

Each generator writes both sides into a folder, and returns the two paths.
"""

import compileall
import json
import random
import re
from pathlib import Path

from msgspec.structs import replace

from tests.drift.planting import trials
from tests.support import PROJECT
from tuireview.formats.goldens.events_writer import encode, scenario_records
from tuireview.model import Call, Run

TOOLS = (
    "get_customer", "lookup_order", "search_products", "read_file", "list_invoices",
    "update_address", "issue_refund", "send_email", "create_ticket", "run_tests",
)  # fmt: skip
_WORDS = (
    "api", "core", "models", "storage", "utils", "account", "buffer", "cache", "client", "config",
    "cursor", "event", "field", "handler", "index", "item", "parser", "query", "record", "request",
    "result", "schema", "session", "stream", "token", "value", "worker", "writer",
)  # fmt: skip
_IDS = re.compile(r"(?<=[a-z]_)\d{4,7}\b|\b(?=\w*[A-Z])(?=\w*\d)[A-Z\d]{6}\b")


def compile_package():
    """Compile the bytecode, as an install does, whatever PYTHONDONTWRITEBYTECODE says."""
    compileall.compile_dir(PROJECT / "tuireview", quiet=1)


def write_sides(folder: Path, scenarios: int, text_of, one_file: bool):
    """Write `text_of(number, is_candidate)` for each scenario, as one file a side or one each."""
    sides = [folder / (side + ".jsonl" * one_file) for side in ("baseline", "candidate")]
    for side, is_candidate in zip(sides, (False, True), strict=True):
        (folder if one_file else side).mkdir(parents=True, exist_ok=True)
        for number in range(scenarios):
            path = side if one_file else side / f"task-{number}.jsonl"
            with path.open("a", encoding="utf-8") as file:
                file.write(text_of(number, is_candidate))
    return sides


def _text(number, runs):
    return encode(
        scenario_records(replace(run, scenario=f"task-{number}") for run in runs)
    ).decode()


# A real swap


def swap(folder, scenarios, one_file=True, samples=None, messages=False):
    """Copy tau-bench's 50 tasks, gpt-4o against Llama, and give each copy its own ids.

    There are four trials against three. `samples` asks for that many a side, which are then put
    together from the trials.
    """

    def text_of(number, is_candidate):
        tasks = trials("llama-3.1-8b" if is_candidate else "gpt-4o")
        runs = tasks[sorted(tasks)[number % len(tasks)]]
        if samples:
            dice = random.Random(f"{number} {is_candidate}")
            runs = [_spliced(runs, dice) for _ in range(samples)]
        runs = runs if messages else [replace(run, messages=()) for run in runs]
        return _with_own_ids(_text(number, runs), number // len(tasks))

    return write_sides(folder, scenarios, text_of, one_file)


def _spliced(runs, dice):
    """Return a run that starts like one trial and goes on like another."""
    first, second = dice.choice(runs), dice.choice(runs)
    share = dice.random()
    head, tail = (round(share * len(run.calls)) for run in (first, second))
    return replace(second, calls=first.calls[:head] + second.calls[tail:])


def _with_own_ids(text, copy):
    """Rewrite the ids of users, payments, flights and reservations, alike wherever they stand."""

    def rewritten(match):
        dice = random.Random(f"{copy} {match[0]}")
        return re.sub(r"\d", lambda _: dice.choice("0123456789"), match[0])

    return _IDS.sub(rewritten, text) if copy else text


# A coding agent


def coding(folder, one_file=True, samples=3, calls=500):
    """One task, in which every sample reads, searches, patches and tests in its own way."""

    def text_of(number, is_candidate):
        dice = random.Random(is_candidate)
        runs = (tuple(_coding_call(dice) for _ in range(calls)) for _ in range(samples))
        return _text(number, [Run(calls=each, reply="The tests pass.") for each in runs])

    return write_sides(folder, 1, text_of, one_file)


def patching(folder, one_file=True, samples=3, calls=500):
    """One task, in which all samples take the same steps, and each words every patch anew."""

    def text_of(number, is_candidate):
        plan, dice = random.Random(number), random.Random(is_candidate + 1)
        steps = [_coding_call(plan) for _ in range(calls)]
        runs = (tuple(_reworded(call, dice) for call in steps) for _ in range(samples))
        return _text(number, [Run(calls=each, reply="The tests pass.") for each in runs])

    return write_sides(folder, 1, text_of, one_file)


def _reworded(call, dice):
    return replace(call, args=call.args | {"patch": _patch(dice)}) if "patch" in call.args else call


def _patch(dice):
    lines = (dice.choice(" +-") + line for line in _code(dice, 20).splitlines())
    return f"@@ -{dice.randrange(400)} @@\n" + "\n".join(lines)


def _coding_call(dice):
    path = f"src/{dice.choice(_WORDS[:5])}/{dice.choice(_WORDS)}.py"
    match dice.choices(("read", "search", "edit", "test"), (7, 3, 7, 3))[0]:
        case "read":
            args = {"path": path, "offset": dice.randrange(40) * 10}
            return Call("read_file", args, _code(dice, 20))
        case "search":
            return Call("grep", {"pattern": _name(dice), "path": "src"}, f"{path}:{_code(dice, 1)}")
        case "edit":
            return Call("edit_file", {"path": path, "patch": _patch(dice)}, "ok")
    command = f"pytest tests/test_{dice.choice(_WORDS)}.py -k {_name(dice)}"
    return Call("bash", {"command": command}, f"{dice.randrange(1, 40)} passed")


def _code(dice, lines):
    return "\n".join(
        f"    {_name(dice)} = {_name(dice)}({dice.choice(_WORDS)}, {dice.randrange(100)})"
        for _ in range(lines)
    )


def _name(dice):
    return "_".join(dice.sample(_WORDS, 2))


# A steady agent


def long_pair(folder, one_file=True, calls=5000, dropped=100, changed=100):
    """One run a side. The candidate drops some calls, and changes an argument of others."""

    def text_of(number, is_candidate):
        dice = random.Random(number)
        steps = [_call(dice) for _ in range(calls)]
        if is_candidate:
            for _ in range(dropped):
                del steps[dice.randrange(len(steps))]
            for _, args in dice.sample(steps, changed):
                args["amount"] += 1
        return _events_text(steps, 1, dice, number)

    return write_sides(folder, 1, text_of, one_file)


def generate(folder, scenarios, samples, calls, one_file=True):
    """Scenarios x samples x calls, where samples agree and a tenth of the scenarios drift."""

    def text_of(number, is_candidate):
        return scenario_text(number, samples, calls, is_candidate and number % 10 == 0)

    return write_sides(folder, scenarios, text_of, one_file)


def scenario_text(number, samples, calls, drifted):
    dice = random.Random(number)
    steps = [_call(dice) for _ in range(calls)]
    for _ in range(max(1, calls // 100) * drifted):
        _drift(steps, dice)
    return _events_text(steps, samples, dice, number)


def _events_text(steps, samples, dice, number):
    events = []
    for sample in range(1, samples + 1):
        name = f"task-{number}#{sample}" if samples > 1 else f"task-{number}"
        events += ({"type": kind, "run": name, **rest} for kind, rest in _run(steps, dice, number))
    return "".join(json.dumps(event) + "\n" for event in events)


def _call(dice):
    return dice.choice(TOOLS), {
        "id": f"A-{dice.randrange(10**6)}",
        "amount": dice.randrange(10_000) / 100,
        "options": {"note": f"requested by customer {dice.randrange(1000)}", "notify": True},
    }


def _drift(steps, dice):
    at = dice.randrange(len(steps))
    match dice.randrange(4):
        case 0:
            del steps[at]
        case 1:
            steps.insert(at, _call(dice))
        case 2:
            steps[at][1]["amount"] += 1
        case _:
            steps.insert(dice.randrange(len(steps)), steps.pop(at))


def _run(steps, dice, number):
    yield "run_start", {"meta": {"model": "model-a"}}
    for at, (tool, args) in enumerate(steps):
        if at % 4 == 0:
            tokens = {"input": 1000 + 50 * at, "output": dice.randrange(50, 70)}
            yield "llm_call", {"latency_ms": dice.randrange(700, 900), "tokens": tokens}
        yield "tool_call", {"name": tool, "args": args, "latency_ms": dice.randrange(80, 120)}
    yield "output", {"content": f"Task {number} is done."}
    yield "run_end", {"status": "ok"}

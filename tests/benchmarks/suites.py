"""Generates suites of scenarios x samples x calls, with a tenth of the scenarios drifted."""

import compileall
import json
import random
from pathlib import Path

from tests.support import PROJECT

TOOLS = (
    "get_customer", "lookup_order", "search_products", "read_file", "list_invoices",
    "update_address", "issue_refund", "send_email", "create_ticket", "run_tests",
)  # fmt: skip


def compile_package():
    """Compile the bytecode, as an install does, whatever PYTHONDONTWRITEBYTECODE says."""
    compileall.compile_dir(PROJECT / "tuireview", quiet=1)


def generate(folder: Path, scenarios: int, samples: int, calls: int, one_file: bool):
    """Write both sides, as one file each or as one file a scenario. Return their paths."""
    sides = [folder / (side + ".jsonl" * one_file) for side in ("baseline", "candidate")]
    for side, is_candidate in zip(sides, (False, True), strict=True):
        (folder if one_file else side).mkdir(parents=True, exist_ok=True)
        for number in range(scenarios):
            text = scenario_text(number, samples, calls, is_candidate and number % 10 == 0)
            with (side if one_file else side / f"task-{number}.jsonl").open("a") as file:
                file.write(text)
    return sides


def scenario_text(number, samples, calls, drifted):
    dice = random.Random(number)
    steps = [_call(dice) for _ in range(calls)]
    for _ in range(max(1, calls // 100) * drifted):
        _drift(steps, dice)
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

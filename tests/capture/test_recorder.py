import asyncio
import enum
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from unittest.mock import Mock

import pydantic
import pytest

from tests.capture.provider import PATIENCE
from tuireview import ToolRecorder
from tuireview.formats.loader import ReadOptions, load_file


def echo(**args):
    return args


async def slow_echo(**args):
    await asyncio.sleep(0)
    return args


def saved(recorder, path, name=None):
    recorder.save(path, name)
    (run,) = load_file(path, path, ReadOptions()).runs
    return run


def field(recorder, name):
    return [call[name] for call in recorder.calls]


def test_a_snapshot_keeps_sorted_keys_and_strings_that_look_like_paths():
    recorder = ToolRecorder({"read": echo})
    args = {"path": "src/a", "mode": "r", "also": "b.py", "root": Path("x/y"), "size": 1.5}

    assert recorder.call("read", args) == args

    keys = ["also", "mode", "path", "root", "size"]
    entry = {"tool": "read", "arg_keys": keys, "arg_paths": ["src/a", "b.py"]}
    assert recorder.snapshot() == json.dumps([entry], indent=2)


def test_arguments_and_results_are_copies():
    recorder = ToolRecorder({"grow": lambda items: items.append(2) or items})

    recorder.call("grow", {"items": [1]}).append(3)

    assert field(recorder, "args") == [{"items": [1]}]
    assert field(recorder, "result") == [[1, 2]]


@pytest.mark.parametrize(
    ("name", "args", "error"),
    [
        ("divide", {"by": 0}, ZeroDivisionError),
        ("divide", {"bye": 1}, TypeError),
        ("divide", '{"by": ', TypeError),
        ("invented", {}, KeyError),
    ],
)
def test_an_error_is_recorded_and_raised(name, args, error):
    recorder = ToolRecorder({"divide": lambda by: 1 / by})

    with pytest.raises(error):
        recorder.call(name, args)
    recorder.call("divide", {"by": 1})

    assert recorder.calls[0]["error"].startswith(f"{error.__name__}: ")
    assert recorder.calls[0]["args"] == args
    assert field(recorder, "batch") == [None, None]


class Colour(enum.StrEnum):
    RED = "red"


@dataclass
class Place:
    path: Path


class Order(pydantic.BaseModel):
    day: date


class Hostile:
    def __repr__(self):
        raise RuntimeError


def loop():
    items = [1]
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ({1: (2, 3), Colour.RED: None}, {"1": [2, 3], "red": None}),
        ({"b", "a", 1}, ["a", "b", 1]),
        (Place(Path("a.py")), {"path": "a.py"}),
        (Order(day=date(2030, 1, 2)), {"day": "2030-01-02"}),
        (Decimal("1.50"), "1.50"),
        (b"\xff", "/w=="),
        ("\udc80\u2028", "\udc80\u2028"),
        (object(), "<object object>"),
        (Mock(), "<Mock>"),
        (Hostile(), "<Hostile>"),
        (loop(), [1, "…"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_value_is_saved_as_json(tmp_path, value, kept):
    recorder = ToolRecorder({"echo": lambda value: value})

    assert recorder.call("echo", {"value": value}) is value

    (call,) = saved(recorder, tmp_path / "run.jsonl").calls
    assert (call.args, call.result) == ({"value": kept}, kept)


def test_a_generator_is_left_for_the_agent():
    recorder = ToolRecorder({"lines": lambda: (line for line in "ab")})

    assert list(recorder.call("lines", {})) == ["a", "b"]


async def test_gathered_calls_are_a_batch_and_awaited_ones_are_not():
    recorder = ToolRecorder({"echo": slow_echo})

    await recorder.call("echo", {"n": 0})
    for pair in ((1, 2), (3, 4)):
        results = await asyncio.gather(*(recorder.call("echo", {"n": n}) for n in pair))
    await recorder.call("echo", {"n": 5})

    assert results == [{"n": 3}, {"n": 4}]
    assert field(recorder, "result") == [{"n": n} for n in range(6)]
    assert field(recorder, "batch") == [None, 2, 2, 4, 4, None]


async def test_an_async_error_is_recorded_and_raised():
    async def jam():
        raise OSError("jammed")

    recorder = ToolRecorder({"jam": jam})

    with pytest.raises(OSError, match="jammed"):
        await recorder.call("jam", {})

    assert field(recorder, "error") == ["OSError: jammed"]


async def test_a_tool_that_returns_a_future_is_recorded_as_the_future_ends():
    def refund(amount):
        if amount > 100:
            raise OSError("over the limit")
        return "refunded"

    loop = asyncio.get_running_loop()
    recorder = ToolRecorder({"refund": lambda amount: loop.run_in_executor(None, refund, amount)})

    futures = [recorder.call("refund", {"amount": amount}) for amount in (5, 500)]
    await asyncio.wait(futures)

    assert field(recorder, "result") == ["refunded", None]
    assert field(recorder, "error") == [None, "OSError: over the limit"]
    assert field(recorder, "batch") == [1, 1]


async def test_a_future_that_is_done_or_cancelled_ends_its_call():
    done, waiting = asyncio.Future(), asyncio.Future()
    done.set_result("cached")
    recorder = ToolRecorder({"lookup": lambda: done, "wait": lambda: waiting})

    assert await recorder.call("lookup", {}) == "cached"
    recorder.call("wait", {}).cancel()
    await asyncio.wait([waiting])

    assert field(recorder, "result") == ["cached", None]
    assert field(recorder, "error") == [None, "CancelledError"]
    assert field(recorder, "batch") == [None, None]


async def test_futures_that_are_done_at_once_keep_their_batches():
    done = asyncio.Future()
    done.set_result("cached")
    recorder = ToolRecorder({"lookup": lambda: done})

    for _ in range(2):
        results = await asyncio.gather(recorder.call("lookup", {}), recorder.call("lookup", {}))

    assert results == ["cached", "cached"]
    assert field(recorder, "batch") == [1, 1, 3, 3]


async def test_a_call_that_never_starts_is_not_beside_later_ones():
    recorder = ToolRecorder({"echo": slow_echo})

    recorder.call("echo", {}).close()
    await recorder.call("echo", {})

    assert field(recorder, "batch") == [None, None]
    assert field(recorder, "error") == ["never awaited", None]


def test_overlapping_threads_are_a_batch():
    barrier = threading.Barrier(8, timeout=PATIENCE)
    recorder = ToolRecorder({"meet": lambda n: (barrier.wait(), n)[1], "echo": echo})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: recorder.call("meet", {"n": n}), range(8)))
    recorder.call("echo", {})

    assert field(recorder, "batch") == [1] * 8 + [None]
    assert all(call["args"] == {"n": call["result"]} for call in recorder.calls[:8])


def test_calls_from_inside_a_tool_keep_their_order():
    def delegate():
        recorder.call("echo", {"n": 1})
        recorder.call("echo", {"n": 2})

    recorder = ToolRecorder({"delegate": delegate, "echo": echo})

    recorder.call("delegate", {})

    assert field(recorder, "tool") == ["delegate", "echo", "echo"]
    assert field(recorder, "batch") == [None] * 3


def test_a_saved_trace_has_the_usage_and_the_reply_and_no_credential(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_MODEL", "small")
    recorder = ToolRecorder({"login": echo})
    recorder.add_usage(input_tokens=10, output_tokens=1, latency_ms=300)
    recorder.call("login", {"password": "swordfish"})
    recorder.add_usage(input_tokens=20, output_tokens=2, cost_usd=0.5)
    recorder.reply = "Done."

    run = saved(recorder, path := tmp_path / "runs" / "login#2.jsonl")

    assert (run.scenario, run.sample, run.model, run.reply) == ("login", 2, "small", "Done.")
    assert (run.usage.tokens, run.usage.cost_usd) == (33, 0.5)
    assert run.usage.latency_ms == pytest.approx(300 + recorder.calls[0]["latency_ms"], abs=0.01)
    assert "swordfish" not in path.read_text()

    recorder.add_usage(model="large")
    run = saved(recorder, path, "other")
    assert (run.scenario, run.model) == ("other", "large")


def test_messages_are_saved_among_the_calls(tmp_path):
    recorder = ToolRecorder({"echo": echo})
    recorder.add_message("user", [{"type": "text", "text": "Say it"}])
    recorder.add_message("assistant", None)
    recorder.call("echo", {})
    recorder.add_message("assistant", "Said")
    recorder.save(tmp_path / "run.jsonl")

    (run,) = load_file(tmp_path / "run.jsonl", tmp_path, ReadOptions()).runs

    said = [(each.role, each.content, each.before_call) for each in run.messages]
    assert (said, run.prompt) == ([("user", "Say it", 0), ("assistant", "Said", 1)], "Say it")
    with pytest.raises(ValueError, match="role is one of"):
        recorder.add_message("tool", "result")

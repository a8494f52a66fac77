"""Times the review in a terminal, and counts its bytes: `python -m tests.benchmarks.screen`."""

import argparse
import os
import select
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.suites import compile_package, generate, scenario_text, swap
from tests.support import TRACES, tuireview
from tests.terminal import ENTER, Terminal, past_first_page

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("quit")
Empty().run()
"""
HOME = "\x1b[H"
TOUR = [*"nnnpjjjk", "d", "j", "q", "?", "q", *"nnjjn", "r", ENTER, *"unncj", ENTER, *"gjjgf"]
PAGES = {
    "first page": ("", 16),
    "tools": ("K", 10),
    "list of scenarios": (["q", "\x1b", HOME], 10),
    "calls": ([HOME, "l", HOME], 10),
    "conversation": (["h", "C", HOME], 20),
    "list of patterns": (["q", "g", HOME], 8),
    "help": ("?", 4),
}
"""The keys that lead from each page to the next, and how often to press `j` there."""


def seconds_until(terminal, marker):
    """Time the wait for some bytes. Nothing is drawn meanwhile, which would take time too."""
    started = time.perf_counter()
    terminal.process.expect_exact(marker, timeout=120, searchwindowsize=1 << 16)
    return time.perf_counter() - started


def first_paint(*args, **options):
    started = time.perf_counter()
    with Terminal(*args, **options) as terminal:
        seconds_until(terminal, b"quit")
        return time.perf_counter() - started


def key_time(terminal, key):
    """Return the time from a key to the last byte that it causes."""
    terminal.settle(0.1)
    started = last = time.perf_counter()
    terminal.press(key)
    patience = 5
    while select.select([terminal.process], [], [], patience)[0]:
        last, patience = time.perf_counter(), 0.1
        terminal.read(0)
    return last - started


def verdict_time(terminal, keys, notice):
    """Time a verdict on the worst finding, which is breaking, and take it back."""
    terminal.press("\x1b[H").settle(0.1)
    seconds = key_time(terminal, keys)
    terminal.shows(notice).press("u").shows("Undone")
    return seconds


def intake_time(terminal, candidate, drifted):
    """Return the time from changing a file to the header's count changing."""
    terminal.settle(0.35)
    scratch = candidate / ".scratch"
    scratch.write_text(scenario_text(1, 3, 20 - drifted, False))
    header = dict(terminal.screen.buffer[0])
    started = time.perf_counter()
    scratch.replace(candidate / "task-1.jsonl")
    while dict(terminal.screen.buffer[0]) == header:
        assert terminal.read(30), "the header did not change"
    return time.perf_counter() - started


def at_scale(folder, scenarios):
    sides = generate(folder / str(scenarios), scenarios, 3, 20, one_file=False)
    with Terminal(*sides, "--reviewer", "first") as terminal:
        terminal.shows("quit")
        loading = [key_time(terminal, key) for key in "?q"]
        if "to judge" not in terminal.text:
            print(f"a key while {scenarios:,} scenarios load: {max(loading) * 1000:.0f} ms")
        past_first_page(terminal.shows("to judge")).settle(1)
        return {
            "`n` or `j`": [key_time(terminal, key) for key in "nj" * 8],
            "`r`": [verdict_time(terminal, "r", "Rejected") for _ in range(8)],
            "`a`": [verdict_time(terminal, "a" + ENTER, "Accepted") for _ in range(8)],
            "a changed file": [intake_time(terminal, sides[1], n % 2 == 0) for n in range(16)],
        }


def help_time(terminal):
    """Return the time from `?` to the help page, and close that again."""
    terminal.press("?")
    seconds = seconds_until(terminal, b"Undo your last decision")
    terminal.press("q")
    time.sleep(0.25)
    terminal.settle(0.01)
    return seconds


def while_busy(folder):
    """Time a key in the real swap at 500 scenarios: at rest, and while work goes on."""
    sides = swap(folder / "busy", 500, one_file=False)
    with Terminal(*sides, "--reviewer", "first") as terminal:
        terminal.shows("quit")
        times = {"`?` while loading": [help_time(terminal) for _ in range(6)]}
        past_first_page(terminal.shows("to judge")).settle(1)
        times["`?` at rest"] = [help_time(terminal) for _ in range(10)]
        for file in sides[1].iterdir():
            file.write_bytes(file.read_bytes().replace(b'"summary":"', b'"summary":"Again: '))
        times["`?` while a new candidate is compared"] = [help_time(terminal) for _ in range(8)]
        return times


def traffic(*args, colours):
    with Terminal(*args, env=colours) as terminal:
        past_first_page(terminal.shows("to judge")).settle(1)
        start = len(terminal.received)
        for key in TOUR:
            terminal.press(key).settle()
        toured = len(terminal.received)
        terminal.read(5)
        return (toured - start) / len(TOUR), len(terminal.received) - toured


def moves(*args):
    """Yield each page, and the bytes of each move down in it."""
    with Terminal(*args) as terminal:
        terminal.shows("Can I swap?").settle(1)
        for page, (keys, count) in PAGES.items():
            for key in keys:
                terminal.press(key).settle(0.5)
            sizes = []
            for _ in range(count):
                start = len(terminal.received)
                terminal.press("j").settle()
                sizes.append(len(terminal.received) - start)
            yield page, [size for size in sizes if size]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["paint", "scale", "busy", "moves", "bytes"])
    parts = parser.parse_args().parts
    compile_package()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(XDG_CONFIG_HOME=name, XDG_STATE_HOME=name)
        if "paint" in parts:
            sides = generate(folder / "paint", 1000, 3, 20, one_file=False)
            rounds = [
                (first_paint("-c", EMPTY_APP, command=sys.executable), first_paint(*sides))
                for _ in range(25)
            ]
            empty, ours = map(min, zip(*rounds, strict=True))
            print(
                f"first paint: {ours:.2f} s, {ours / empty:.2f} times an empty app's {empty:.2f} s"
            )
        if "scale" in parts:
            small, large = at_scale(folder, 100), at_scale(folder, 10_000)
            for what in small:
                few, many = (statistics.median(times[what]) * 1000 for times in (small, large))
                print(f"{what}: {few:.0f} ms at 100, {many:.0f} ms at 10,000: {many / few:.2f}")
        if "busy" in parts and TRACES.is_dir():
            times = while_busy(folder)
            idle = statistics.median(times["`?` at rest"])
            for what, each in times.items():
                usual, worst = statistics.median(each), max(each)
                print(
                    f"{what}: {usual * 1e3:.0f} ms, at most {worst * 1e3:.0f}: {usual / idle:.2f}"
                )
        if "moves" in parts and TRACES.is_dir():
            retail = TRACES / "tau2-retail"
            tuireview("pin", retail / "gpt-4.1", "--to", folder / "retail")
            for page, sizes in moves(folder / "retail", retail / "gpt-4.1-finetuned"):
                usual, mean = statistics.median(sizes), statistics.mean(sizes)
                print(f"{page}: {usual:,.0f} bytes a move, mean {mean:,.0f}, most {max(sizes):,}")
        if "bytes" in parts:
            reviews = {"demo": ["demo"]}
            if TRACES.is_dir():
                swap = TRACES / "tau-bench-airline"
                tuireview("pin", swap / "gpt-4o", "--to", folder / "golden")
                reviews["tau-bench swap"] = [folder / "golden", swap / "llama-3.1-8b"]
            for what, args in reviews.items():
                for depth, colours in (
                    ("256 colours", {}),
                    ("true colour", {"COLORTERM": "truecolor"}),
                ):
                    each, idle = traffic(*args, colours=colours)
                    print(f"{what}, {depth}: {each:,.0f} bytes a key, {idle} in 5 idle seconds")


if __name__ == "__main__":
    main()

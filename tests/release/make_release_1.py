"""Made the files in `release-1/`. They are the record of that release: never make them again.

    PYTHON tests/release/make_release_1.py

PYTHON is that of an environment with release 1 installed. Every trace is scripted.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))  # Last, so that the installed tuireview is used.

from tests.in_process import cli
from tests.release import harness
from tests.release.harness import STORED, digests, finding_ids, ok
from tests.release.rejections import CASES, LOOK, bash, mail, note, refund, reply, runs, turn
from tests.support import PROJECT, call, run, write

CONFIGURATION = """\
# Every key that release 1 knows.
version = 1
baseline = "golden"
candidate = ["runs.jsonl"]
name_field = "ticket"
fail_on = "changed"
latency = 3.0
cost = 2.0
outputs = false
allowed_dirs = ["src", "/srv/shared"]
roots = ["/home/*/app"]

[roles]
"crm_*" = "read"

[[ignore]]
tool = "ship"
path = "meta.nonce"

[[ignore]]
tool = "heartbeat"

[[ignore]]
scenario = "ignored-row"
row = "more-exploration"

[[any_order]]
scenario = "any-order"
phase = "explore"

[table.slower]
severity = "info"

[table.money-moved]
observed = "An amount changed"
meaning = "A customer gets another sum."
action = "Ask finance."
severity = "breaking"
match = { kind = "argument", tool = "issue_*", path = "*amount", scenario = "money*" }

[pytest]
snapshot_args = true
"""

THEME = """\
version = 1
dark = false
pygments = "friendly"

[colors]
background = "#fdf6e3"
foreground = "#202020"
dim = "#505050"
bar = "#eee8d5"
cursor = "#ddd6c1"
accent = "#5f00af"
breaking = "#af0000"
changed = "#875f00"
added = "#005f00"
added_line = "#e0f5d0"
added_word = "#b5e6a0"
removed = "#af0000"
removed_line = "#fde0d8"
removed_word = "#f8b8a8"
"""


class Review:
    """Decides in the working directory, and notes how the files were before each verdict."""

    def __init__(self, baseline="golden", candidate="runs.jsonl"):
        self.sides, self.undos = (baseline, candidate), []

    def decide(self, reviewer, verdict, scenario, *flags, containing=""):
        ids = finding_ids(*self.sides, scenario, containing=containing)
        self.undos.insert(0, {"reviewer": reviewer, "files": digests(Path.cwd())})
        ok("decide", *self.sides, verdict, *ids, "--reviewer", reviewer, *flags)

    def undo(self):
        ok("undo", self.sides[0], "--reviewer", self.undos.pop(0)["reviewer"])

    def outputs(self):
        return {
            "baseline": self.sides[0],
            "candidate": self.sides[1],
            "undos": self.undos,
            "diff": cli("diff", *self.sides, "--json").json,
            "show": ok("show", self.sides[0], "--json").json,
            "log": ok("log", self.sides[0], "--json").json,
        }


def pin(scenarios, samples=1):
    """Pin the first run of each scenario as `golden`, and save the second in `runs.jsonl`."""
    for side, file in enumerate(("pinned.jsonl", "runs.jsonl")):
        each = (r for name, pair in scenarios.items() for r in runs(name, pair[side], samples))
        write(Path(file), *each)
    ok("pin", "pinned.jsonl", "--to", "golden")


def verdicts():
    user = call("get_user", id="U-1")
    done = {**LOOK, "result": {"state": "paid"}, "latency_ms": 20, "batch": 1}
    usage = {**turn(), "tokens": {"input": 90, "output": 12}}
    scenarios = {
        "accepted": ([usage, done, refund(), reply("Sent.")], [usage, done, refund(40)]),
        "resampled": ([LOOK], [LOOK, user]),
        "rejected": ([mail("ann@example.com")], [mail("all@example.com")]),
        "relaxed": ([call("ship", nonce="n-1")], [call("ship", nonce="n-2")]),
        "relaxed-order": ([LOOK, user], [user, LOOK]),
        "varied": ([LOOK], [LOOK, call("add_tag", tag="vip")]),
        "deferred": ([call("set_seats", count=1)], [call("set_seats", count=2)]),
        "undone": ([call("set_rooms", count=1)], [call("set_rooms", count=2)]),
        "disputed": ([call("set_bags", count=1)], [call("set_bags", count=2)]),
        "Retired / Ünïcode": ([LOOK], None),
        "pinned-later": (None, [LOOK]),
    }
    pin(scenarios, samples=2)
    Path("tuireview.toml").write_text("# The team's rules.\nversion = 1\n")
    review = Review()
    review.decide("first", "accept", "accepted", "--note", "less the fee", containing="amount")
    review.decide("second", "accept", "resampled", "--samples")
    review.decide("first", "reject", "rejected", "--row", "new-tool", "--note", "mails everyone")
    review.decide("second", "relax", "relaxed", "--everywhere")
    review.decide("first", "relax", "relaxed-order")
    review.decide("first", "variant", "varied")
    review.decide("second", "defer", "deferred", "--note", "ask sales")
    review.decide("first", "accept", "undone")
    review.undo()
    review.decide("first", "reject", "disputed", "--note", "one bag only")
    review.decide("second", "defer", "disputed")
    review.decide("second", "accept", "Retired / Ünïcode")
    review.decide("first", "accept", "pinned-later")
    several = cli("diff", "golden", "runs.jsonl", "pinned.jsonl", "--json").json
    return {**review.outputs(), "several": several}


def rejections(samples=1):
    pin(CASES, samples)
    by_hand = Path("golden/changed-authorization.jsonl")
    by_hand.write_text(by_hand.read_text().replace("[masked]", "declined"))
    review = Review()
    for name in CASES:
        review.decide("first", "reject", name, "--note", note(name))
    return {"log": review.outputs()["log"]}


def sampled_rejections():
    return rejections(samples=3)


def holds():
    """One sample a side, so the pattern is all the evidence. Most of it is then accepted."""
    pin({f"task-{n}": ([LOOK, refund(n + 1)], [refund(n + 1)]) for n in range(8)})
    review = Review()
    for n in range(6):
        review.decide("first", "accept", f"task-{n}")
    return review.outputs()


def noisy_holds():
    """The baseline varies, so the pattern's last findings would not be confirmed alone."""
    for file, reads in (("pinned.jsonl", [LOOK]), ("runs.jsonl", [])):
        each = (
            run(f"task-{n}#{sample}", *reads, *[call("search_docs", q="x")] * sample, refund())
            for n in range(8)
            for sample in (1, 2)
        )
        write(Path(file), *each)
    ok("pin", "pinned.jsonl", "--to", "golden")
    review = Review()
    for n in range(7):
        review.decide("first", "accept", f"task-{n}")
    return review.outputs()


def keeps():
    pin({"task": ([LOOK], [LOOK, bash("make"), bash("./ship")])})
    review = Review()
    review.decide("first", "accept", "task", containing="make")
    return review.outputs()


def snapshot():
    Path("golden").mkdir()
    for name in ("accepted", "rejected"):
        calls = [{"tool": "read_file", "arg_keys": ["path"], "arg_paths": ["src/app.py"]}]
        Path(f"golden/{name}.json").write_text(json.dumps(calls, indent=2) + "\n")
    read = call("read_file", path="src/main.py")
    write(Path("runs.jsonl"), run("accepted", read), run("rejected", read, bash("rm -rf src")))
    review = Review()
    review.decide("first", "accept", "accepted")
    review.decide("first", "reject", "rejected", "--note", note("snapshot"))
    return review.outputs()


def fingerprints():
    Path("inputs.json").write_text('{"accepted": 1, "rejected": 2, "same": 0}\n')
    for factor, file in ((1, "golden.json"), (2, "runs.json")):
        Path("script.py").write_text(f"print(int(input()) * {factor})\n")
        Path(file).write_text(ok("probe", "script.py", "inputs.json").out)
    Path("script.py").unlink()
    review = Review("golden.json", "runs.json")
    review.decide("first", "accept", "accepted")
    review.decide("first", "reject", "rejected", "--note", note("fingerprints"))
    return review.outputs()


def cases():
    answers = {
        "accepted": [LOOK, mail("ann@example.com")],
        "unexpected": [LOOK, mail("all@example.com")],
        "forbidden": [LOOK, refund()],
        "missed": [],
        "invalid": [{**LOOK, "args": '{"id": '}],
    }
    contract = {"required_actions": ["lookup_order"], "forbidden_actions": ["issue_refund"]}
    asked = {"messages": harness.QUESTION, "tools": harness.TOOLS, **contract}
    write(Path("cases.jsonl"), [{"case_id": name, **asked} for name in answers])
    write(Path("runs.jsonl"), *(run(name, *calls) for name, calls in answers.items()))
    review = Review("cases.jsonl")
    review.decide("first", "accept", "accepted")
    for name in list(answers)[1:]:
        review.decide("first", "reject", name, "--note", note(name))
    return review.outputs()


def configuration():
    """Each scenario is judged as it is because of one key."""
    user = call("get_user", id="U-1")
    pin(
        {
            "latency": ([turn(), LOOK], [turn(latency_ms=2500), LOOK]),
            "slower": ([turn(), LOOK], [turn(latency_ms=9000), LOOK]),
            "cost": ([turn(), LOOK], [turn(cost_usd=0.018), LOOK]),
            "outputs": ([reply("Done.")], [reply("Finished.")]),
            "allowed-dirs": (
                [call("read_file", path="src/a.py")],
                [call("read_file", path="/srv/private/a.md")],
            ),
            "roots": [[call("read_file", path=f"/home/{who}/app/src/a.py")] for who in "ab"],
            "roles": (
                [LOOK, call("crm_sync", n=1)],
                [LOOK, *(call("crm_sync", n=n) for n in (1, 2))],
            ),
            "ignored-path": [[call("ship", meta={"nonce": n})] for n in (1, 2)],
            "ignored-tool": ([LOOK], [LOOK, call("heartbeat")]),
            "ignored-row": ([LOOK], [LOOK, call("lookup_order", id="A-7")]),
            "any-order": ([LOOK, user], [user, LOOK]),
            "money": ([refund()], [refund(425)]),
        }
    )
    Path("tuireview.toml").write_text(CONFIGURATION)
    return Review().outputs()


def recording():
    with harness.scripted_model() as origin:
        harness.record_a_conversation("golden", origin)
        Path("cases.jsonl").write_text(ok("cases", "golden").out)
        model = ("--base-url", f"{origin}/v1", "--model", "scripted")
        counters = ok("replay", "cases.jsonl", "--out", "answers", *model).json
    made = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]
    return {**Review("golden", "golden").outputs(), "cases": made, "replay": counters}


def pytest_goldens():
    """A golden that the fixture wrote, and a failed run that waits for its review."""
    assert harness.run_agent_test(amount=42.5).returncode == 0
    assert harness.run_agent_test(amount=425).returncode == 1
    Path("test_agent.py").unlink()
    return Review("golden", "golden/.tuireview/pending").outputs()


def interrupted(is_committed):
    """Kill an accept of two files when both are staged, before or after the journal's line."""
    here = Path.cwd()
    pin({name: ([refund()], [refund(40)]) for name in ("one", "two")})
    before = digests(here)
    command = ["decide", "golden", "runs.jsonl", "accept", *finding_ids("golden", "runs.jsonl")]
    killer = [sys.executable, PROJECT / "tests/review/killer.py", here]
    steps = int(subprocess.check_output([*killer, *command, "--reviewer", "first"]))
    for step in range(1, steps):
        golden = Path(f"{here}-{step}/golden")
        journal = golden / ".tuireview/decisions.jsonl"
        has_line = journal.exists() and journal.stat().st_size > 0
        if len(list(golden.glob(".tuireview-*"))) == 2 and has_line == is_committed:
            killed = golden
    shutil.copytree(killed, "golden", dirs_exist_ok=True)
    return {"before": before, "after": digests(Path(f"{here}-{steps}"))}


def killed_before_commit():
    return interrupted(is_committed=False)


def killed_after_commit():
    return interrupted(is_committed=True)


def settings():
    from tuireview.tui.actions import ACTIONS

    keys = {action.id: list(action.keys) for action in ACTIONS} | {"reject": "R"}
    lines = ["version = 1", 'reviewer = "from settings"', 'theme = "paper"', "", "[keys]"]
    lines += [f"{action} = {json.dumps(key)}" for action, key in keys.items()]
    Path("themes").mkdir()
    Path("themes/paper.toml").write_text(THEME)
    Path("settings.toml").write_text("\n".join(lines) + "\n")


PROJECTS = (
    *(verdicts, rejections, sampled_rejections, holds, noisy_holds, keeps),
    *(snapshot, fingerprints, cases, configuration, recording, pytest_goldens),
    *(killed_before_commit, killed_after_commit, settings),
)

if __name__ == "__main__":
    for make in PROJECTS:
        name = make.__name__.replace("_", "-")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CONFIG_HOME"] = scratch
            (folder := Path(scratch, name)).mkdir()
            os.chdir(folder)
            outputs = make()
            shutil.copytree(folder, STORED[1] / name)
        if outputs:
            (STORED[1] / f"{name}.json").write_text(json.dumps(outputs, sort_keys=True) + "\n")
    for name, stored in harness.STORED_AS.items():
        for file in list(STORED[1].rglob(name)):
            file.rename(file.with_name(stored))

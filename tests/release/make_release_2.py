"""Made the files in `release-2/`. They are the record of that release: never make them again.

    PYTHON tests/release/make_release_2.py

PYTHON is that of an environment with release 2 installed. Every trace is scripted.
"""

import json
import os
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[2]))  # Last, so that the installed tuireview is used.

from tests.in_process import cli
from tests.release import harness, rejections, verdicts
from tests.release import make_release_1 as release_1
from tests.release.harness import INPUTS, STORED, digests, finding_ids, git, ok, state
from tests.release.rejections import CASES_2, LOOK, RULES, WHO, save
from tests.release.verdicts import OTHER, RIGHT, WRONG, note, save_tasks

CANDIDATE = "../candidate.jsonl"


class Review:
    """Decides in the working directory, and notes how the files were before each verdict."""

    def __init__(self, baseline="golden"):
        self.baseline, self.undos = baseline, []

    def run(self, reviewer, *command):
        self.undos.insert(0, {"reviewer": reviewer, "files": digests(Path.cwd())})
        ok(*command, "--reviewer", reviewer)

    def give(self, given, name, sides=None, why=None):
        sides = sides or (self.baseline, CANDIDATE)
        if given.verdict == "undo":
            ok("undo", self.baseline, "--reviewer", self.undos.pop(0)["reviewer"])
        elif given.verdict == "adopt":
            plan = ok("adopt", *sides, "--partial", "--json").json["plan"]
            self.run(given.reviewer, "adopt", *sides, "--partial", "--plan", plan)
        else:
            is_whole = "--scenario" in given.flags
            what = [name] if is_whole else finding_ids(*sides, name, containing=given.about)
            flags = "--note", why or note(name), *given.flags
            self.run(given.reviewer, "decide", *sides, given.verdict, *flags, *what)

    def outputs(self):
        log = ok("log", self.baseline, "--json").json
        return {"baseline": self.baseline, "undos": self.undos, "log": log}


def pin(scenarios, samples=1):
    ok("pin", save("../pinned.jsonl", scenarios, samples), "--to", "golden")


def rejected(samples):
    Path("tuireview.toml").write_text(RULES)
    pin({name: case.golden for name, case in CASES_2.items()}, samples)
    save(CANDIDATE, {name: case.rejected for name, case in CASES_2.items()}, samples)
    review = Review()
    for name in CASES_2:
        review.give(verdicts.REJECT, name, why=rejections.note(name, release=2))
    return review.outputs()


def decided(scenarios, baseline="golden"):
    goldens = {name: each.golden for name, each in scenarios.items()}
    if baseline == "golden":
        pin(goldens)
    else:
        save(baseline, goldens)
    review = Review(baseline)
    for name, each in scenarios.items():
        save(CANDIDATE, {name: each.seen})
        for given in each.verdicts:
            review.give(given, name)
    return review.outputs()


def waivers():
    with patch("time.time", datetime(2025, 6, 1, 12, tzinfo=UTC).timestamp):
        return decided(verdicts.WAIVERS)


def one_file():
    """A second baseline in the folder shares the journal, and has no verdict."""
    save("other.jsonl", {name: each.golden for name, each in verdicts.ONE_FILE.items()})
    return decided(verdicts.ONE_FILE, "golden.jsonl")


def rejected_pattern(name):
    golden, rejected = verdicts.PATTERNS[name]
    ok("pin", save_tasks("../pinned.jsonl", golden), "--to", "golden")
    sides = "golden", save_tasks(CANDIDATE, rejected)
    (pattern,) = cli("diff", *sides, "--json").json["patterns"]
    review = Review()
    review.run("first", "decide", *sides, "reject", pattern["id"], "--note", note(name))
    return review.outputs()


def commit():
    git("add", "-A")
    git("commit", "-qm", "Change the goldens")


def start_a_repository():
    git("init", "-qb", "main")
    commit()


def update():
    """`main/` has the goldens from before the branch."""
    names = verdicts.UPDATE
    pin({name: RIGHT for name in names if name != "weaker-accepted"})
    pin({"weaker-accepted": RIGHT}, samples=2)
    shutil.copytree("golden", "main")
    start_a_repository()
    review, sides = Review(), ("main:golden", "golden")
    for name, given, seen in (
        ("accepted", verdicts.ACCEPT, WRONG),
        ("taken-whole", verdicts.Given("accept", ("--scenario",)), [WHO, *WRONG]),
        ("variant", verdicts.Given("variant"), WRONG),
        ("adopted", verdicts.Given("adopt"), [WHO, *RIGHT]),
    ):
        save(CANDIDATE, {name: seen})
        review.give(given, name)
    review.undos.clear()  # The edits by hand come between those verdicts and the next.
    for name in names:
        if name.startswith("blind"):
            save(f"golden/{name}.jsonl", {name: WRONG})
    save("golden/weaker-accepted.jsonl", {"weaker-accepted": RIGHT})
    for name, given in {
        "blind-accepted": verdicts.ACCEPT,
        "blind-rejected": verdicts.REJECT,
        "blind-restored": verdicts.Given("reject", ("--restore",)),
        "blind-deferred": verdicts.DEFER,
        "weaker-accepted": verdicts.ACCEPT,
    }.items():
        review.give(given._replace(reviewer="second"), name, sides)
    return review.outputs()


def merge():
    """Two branches accept other amounts in `conflict`, and disagree on `disputed`."""
    pin({"conflict": RIGHT, "disputed": [LOOK]})
    shutil.copytree("golden", "main")
    start_a_repository()
    ok("git-setup")
    review = Review()
    for branch, amount, given in (
        ("theirs", OTHER, verdicts.REJECT._replace(reviewer="second")),
        ("ours", WRONG, verdicts.ACCEPT),
    ):
        git("checkout", "-qb", branch, "main")
        save(CANDIDATE, {"conflict": amount, "disputed": RIGHT})
        review.give(given._replace(verdict="accept"), "conflict")
        review.give(given, "disputed")
        commit()
    git("merge", "theirs", check=False)
    review.undos.clear()
    review.run("first", "resolve", "golden", "theirs", "conflict")
    return review.outputs()


SHARED = (
    *(release_1.verdicts, release_1.holds, release_1.noisy_holds, release_1.keeps),
    *(release_1.snapshot, release_1.fingerprints, release_1.cases, release_1.pytest_goldens),
    *(release_1.killed_before_commit, release_1.killed_after_commit),
)
PROJECTS = {
    **{make.__name__.replace("_", "-"): make for make in SHARED},
    "checks": lambda: rejected(samples=1),
    "sampled-checks": lambda: rejected(samples=3),
    "accepts": lambda: decided(verdicts.ACCEPTS),
    "waivers": waivers,
    "disputes": lambda: decided(verdicts.DISPUTES),
    "one-file": one_file,
    **{name: lambda name=name: rejected_pattern(name) for name in verdicts.PATTERNS},
    "update": update,
    "merge": merge,
}


def brief(outputs):
    """Return only what the tests read of a project's outputs."""
    outputs.pop("several", None)
    for step in outputs.get("undos", ()):
        step["state"] = state(step.pop("files"))
    if report := outputs.get("diff"):
        fields = "scenario", "id", "row", "decision"
        findings = [{key: each[key] for key in fields} for each in report["findings"]]
        outputs["diff"] = {"findings": findings, "summary": {"failed": report["summary"]["failed"]}}
    return outputs


if __name__ == "__main__":
    for name, make in PROJECTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CONFIG_HOME"] = scratch
            (folder := Path(scratch, name)).mkdir()
            os.chdir(folder)
            outputs = json.dumps(brief(make()), sort_keys=True, separators=(",", ":"))
            left_out = shutil.ignore_patterns(".git", *INPUTS)
            shutil.copytree(folder, STORED[2] / name, ignore=left_out)
        (STORED[2] / f"{name}.json").write_text(outputs + "\n")
    for name, stored in harness.STORED_AS.items():
        for file in list(STORED[2].rglob(name)):
            file.rename(file.with_name(stored))

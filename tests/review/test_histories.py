"""Plays weeks of use: candidates recorded again, open or not, any verdicts, undos and merges.

After every step, each run that was rejected still fails the gate, and each recorded run of a golden
is one that happened. `TUIREVIEW_HISTORIES=500` plays more than the usual.
"""

import os
import shutil
from contextlib import suppress
from random import Random
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from tests.review import random_runs
from tests.review.open_review import OpenReview, read
from tests.support import run, write
from tuireview.config import find_config
from tuireview.drift.result import compare
from tuireview.errors import Refused
from tuireview.model import Scenario
from tuireview.review import relax
from tuireview.review.workspace import Workspace

HISTORIES, STEPS = int(os.environ.get("TUIREVIEW_HISTORIES", "8")), 20
SCENARIOS, CANDIDATES = ("oak", "elm", "ash"), ("small", "large", "tuned")
JOURNAL = "golden/.tuireview/decisions.jsonl"


class Rejected(NamedTuple):
    """The runs of one scenario, as they were when a journal entry rejected one of its findings."""

    entry: str
    finding: str
    scenario: str
    runs: tuple
    """Unless a pattern was rejected, they name another model, so only a fact can catch them."""


class History:
    def __init__(self, folder, random):
        self.folder, self.random = folder / "main", random
        self.samples, self.serial = random.randint(1, 3), 0
        self.happened, self.rejected = [], []
        self.overruled = {}
        """By entry, the rejections that were shown on a finding which that entry let pass."""
        self.plans = {name: random_runs.any_calls(random, 6) for name in SCENARIOS}
        self.record("golden", self.plans)
        for candidate in CANDIDATES:
            self.record_again(candidate)

    def record(self, side, plans):
        for name, calls in plans.items():
            runs = []
            for sample in range(1, self.samples + 1):
                varies = self.random.random() < 0.15
                own = random_runs.drifted(self.random, calls) if varies else calls
                cost = {"type": "llm_call", "cost_usd": self.random.choice([1, 1, 1, 2, 8])}
                runs.append(run(f"{name}#{sample}", cost, *map(self.answered, own), outcome=1))
            path = write(self.folder / side / f"{name}.jsonl", *runs)
            self.happened += [each.calls for each in read(path)]

    def answered(self, call):
        self.serial += 1
        return call | {"result": f"result {self.serial}"}

    def record_again(self, candidate=None):
        plans = {
            name: random_runs.drifted(self.random, calls) for name, calls in self.plans.items()
        }
        self.record(candidate or self.random.choice(CANDIDATES), plans)

    def open(self, folder=None):
        """Open one candidate. The others, and the runs that were rejected, stay closed."""
        name = self.random.choice(["first", "second"])
        return OpenReview(folder or self.folder, name, candidate=self.random.choice(CANDIDATES))

    def decide(self, folder=None, verdicts=None):
        review, random = self.open(folder), self.random
        if not review.findings:
            return
        result, chosen = review.candidate.result, random.choice(review.findings)
        verdict = random.choice(verdicts or [*["accept"] * 3, "reject", "reject", *OTHER_VERDICTS])
        findings, request = [chosen], {}
        with suppress(Refused):
            if verdict == "whole":
                findings, request = result.findings[chosen.scenario], {"whole": [chosen.scenario]}
            elif verdict == "pattern":
                findings = result.pattern(chosen.pattern).to_decide("reject")
                request = {"as_pattern": True}
            elif verdict == "relax":
                options = relax.options(findings, result, everywhere=random.random() < 0.5)
                request = {"rules": random.choice(options)}
            verdict = {"whole": "accept", "pattern": "reject"}.get(verdict, verdict)
            entry = review.decide(verdict, findings, "why", **request)
            for finding in findings:
                self.note(entry, finding, result.comparisons[finding.scenario].scenario.candidate)

    def note(self, entry, finding, runs):
        if entry.verdict == "reject":
            is_of_the_very_runs = entry.pattern or (finding.kind == "check" and not finding.fact)
            anew = tuple(replace(each, model="anew") for each in runs)
            kept = runs if is_of_the_very_runs else anew
            self.rejected.append(Rejected(entry.id, finding.id, finding.scenario, kept))
        elif finding.decision:
            shown = {tuple(key.split(":")) for key in finding.decision.rejections}
            self.overruled.setdefault(entry.id, set()).update(shown)

    def undo(self):
        with suppress(Refused):
            self.open().undo()

    def merge(self):
        """One branch rejects while the other writes. Git joins their journals line by line."""
        branch = self.folder.with_name("branch")
        shutil.rmtree(branch, ignore_errors=True)
        shutil.copytree(self.folder, branch)
        self.decide(branch, ["reject", "pattern"])
        self.decide(self.folder, ["accept", "whole", "relax"])
        journals = [each / JOURNAL for each in (self.folder, branch) if (each / JOURNAL).exists()]
        lines = dict.fromkeys(line for each in journals for line in each.read_text().splitlines())
        (self.folder / JOURNAL).parent.mkdir(exist_ok=True)
        (self.folder / JOURNAL).write_text("".join(line + "\n" for line in lines))

    def check(self):
        """Return how many rejected runs were checked."""
        golden_folder = self.folder / "golden"
        workspace = Workspace(golden_folder, [], find_config(golden_folder))
        workspace.load()
        assert workspace.problems() == []
        for golden in (each for file in workspace.baseline.files for each in file.runs):
            assert (golden.recorded or golden).calls in self.happened
        standing = {entry.id for entry in workspace.journal.standing}
        lifted = set().union(*(own for id, own in self.overruled.items() if id in standing))
        due = [e for e in self.rejected if e.entry in standing and e[:2] not in lifted]
        for each in {id(each.runs): each for each in due}.values():
            scenario = Scenario(each.scenario, workspace.baseline.runs(each.scenario), each.runs)
            result = workspace.decisions.apply(
                compare([scenario], workspace.config), ("golden", "runs")
            )
            assert any(finding.is_rejected for finding in result), each
        return len(due)


OTHER_VERDICTS = ("pattern", "whole", "variant", "relax", "waive", "defer")


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_verdicts_and_goldens_stay_true(tmp_path, seed):
    history = History(tmp_path, Random(seed))
    history.decide(verdicts=["reject"])
    steps = [*[history.decide] * 6, history.record_again, history.undo, history.merge]
    checked = history.check()
    for _ in range(STEPS):
        history.random.choice(steps)()
        checked += history.check()
    assert checked

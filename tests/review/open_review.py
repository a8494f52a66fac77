"""A review in this process, on real files."""

import json

from tests.support import call, run, write
from tuireview.config import Config, read_config
from tuireview.formats.loader import ReadOptions, load
from tuireview.review import relax
from tuireview.review.decisions import Decisions
from tuireview.review.proposal import Request
from tuireview.review.reviewer import Reviewer
from tuireview.review.workspace import Workspace


class OpenReview:
    """One reviewer, with `golden` and `runs` of a folder open."""

    def __init__(self, folder, name="first", baseline="golden", candidate="runs", **options):
        files = (folder / "tuireview.toml", folder / "pyproject.toml")
        found = next((file for file in files if file.exists()), None)
        config = read_config(found) if found else Config(_file=str(files[0]))
        self.workspace = Workspace(folder / baseline, [folder / candidate], config, **options)
        self.workspace.load()
        self.candidate = self.workspace.candidates[0]
        self.reviewer = Reviewer(self.workspace, name)
        self.journal = self.workspace.journal
        self.undo = self.reviewer.undo

    @property
    def findings(self):
        return list(self.candidate.result)

    @property
    def rows(self):
        return sorted(finding.row for finding in self.findings)

    def on(self, day):
        """Return the findings as they will be decided on some day."""
        decisions = Decisions(self.journal.standing, self.journal.rejections, today=day)
        return list(decisions.apply(self.candidate.compared, ("golden", "runs")))

    def find(self, word=""):
        """Return the one finding whose scenario, row or message holds the word."""
        (finding,) = (f for f in self.findings if word in f"{f.scenario} {f.row} {f.message}")
        return finding

    def decide(self, verdict, findings, note="", row=None, until=None, **request):
        request = Request(verdict, findings, **request)
        return self.reviewer.decide(self.candidate, request, note, row, until)

    def accept(self, word="", **details):
        return self.decide("accept", [self.find(word)], **details)

    def accept_whole(self, findings, **details):
        """Take the candidate's runs in the scenarios of these findings."""
        names = list(dict.fromkeys(finding.scenario for finding in findings))
        return self.decide("accept", findings, whole=names, **details)

    def relax(self, word="", everywhere=False, option=-1):
        found = [self.find(word)]
        rules = relax.options(found, self.candidate.result, everywhere=everywhere)[option]
        return self.decide("relax", found, rules=rules)

    def judge(self, verdict, word="", **details):
        return self.decide(verdict, [self.find(word)], **details)

    def left_out(self, findings):
        request = Request("accept", findings, leave_out=True)
        return self.reviewer.propose(self.candidate, request).left_out


def files(folder):
    """Return the bytes of every file below a folder, but for those of the store."""
    paths = (path for path in folder.rglob("*") if ".tuireview" not in path.parts)
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths if p.is_file()}


def events(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def pair(folder, old, new, name="task"):
    """Write one scenario's calls on each side. Return the golden."""
    write(folder / "runs" / f"{name}.jsonl", run(name, *new))
    return write(folder / "golden" / f"{name}.jsonl", run(name, *old))


def sampled_pair(folder, old, new):
    """Like `pair`, with a golden of two samples. The candidate's one run never replaces those."""
    write(folder / "runs/task.jsonl", run("task", *new))
    return samples(folder / "golden/task.jsonl", old, old)


def read(path):
    """Return the runs of a file or folder, with their accepted changes."""
    return [each for file in load(path, ReadOptions()) for each in file.runs]


def expected(path):
    """Return the arguments of each call that a golden's first run is expected to make."""
    return [each.args for each in read(path)[0].calls]


def accepted(path):
    return [event for event in events(path) if event["type"] == "accepted"]


def recorded(path):
    """Return a golden's events without what accepts have added."""
    kept = (event for event in events(path) if event["type"] != "accepted")
    return [{key: value for key, value in event.items() if key != "version"} for event in kept]


def samples(path, *runs, name="task"):
    return write(path, *(run(f"{name}#{n}", *calls) for n, calls in enumerate(runs, 1)))


def refund(amount, order="A"):
    return call("refund", order=order, amount=amount)

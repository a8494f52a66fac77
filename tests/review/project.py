"""A baseline and its candidates, used through the commands."""

import json

from tests.in_process import cli
from tests.support import run, write


class Project:
    """A baseline `golden` and any candidates, in one folder."""

    def __init__(self, folder):
        self.folder, self.recordings = folder, 0

    def record(self, side, *events, name="task", samples=3, **fields):
        """Write equal samples. No two recordings are the same run, since their models differ."""
        self.recordings += 1
        fields = {"model": f"model-{self.recordings}", **fields}
        runs = (run(f"{name}#{n + 1}", *events, **fields) for n in range(samples))
        return write(self.folder / side / f"{name}.jsonl", *runs)

    def cli(self, *args):
        return cli(*args, cwd=self.folder)

    def report(self, side, *flags):
        return self.cli("diff", "golden", side, "--json", *flags).json

    def decide(self, side, verdict, *flags, word="", of="findings", reviewer="first"):
        """Decide the findings, or the patterns, that hold a word."""
        ids = [each["id"] for each in self.report(side)[of] if word in json.dumps(each)]
        done = self.cli("decide", "golden", side, verdict, *ids, *flags, "--reviewer", reviewer)
        assert done.status == 0, done
        return done

    def is_rejected(self, side, *flags):
        decisions = (each["decision"] for each in self.report(side, *flags)["findings"])
        return any(each and each["verdict"] == "reject" for each in decisions)

    def passes(self, side, *flags):
        return self.cli("diff", "golden", side, *flags).status == 0

    def configure(self, text):
        (self.folder / "tuireview.toml").write_text(text)

"""What docs/git.md says of the first goldens, and of git's own merge options."""

from pathlib import Path

import pytest

from tests.git.repository import LOOK, accept, calls, commit, git, mail, ok, record, refund
from tests.in_process import diff, tuireview

pytestmark = pytest.mark.usefixtures("repository")


@pytest.mark.parametrize("goldens", ["first", "first/refund.jsonl"])
@pytest.mark.parametrize("revision", ["", "HEAD:"])
def test_the_check_passes_on_the_commit_that_adds_the_goldens(goldens, revision):
    record(LOOK, to="first")
    commit()
    report = diff(f"HEAD^:{goldens}", revision + goldens)
    rows = [finding["row"] for finding in report["findings"]]
    assert (report["status"], rows) == (0, ["scenario-new"])
    assert "nothing was compared" in ok("diff", f"HEAD^:{goldens}", revision + goldens, "--md")


@pytest.mark.parametrize("sides", [("HEAD:runs", "golden"), ("HEAD:goldne", "goldne")])
def test_a_path_that_the_revision_lacks_passes_no_other_comparison(sides):
    assert tuireview("diff", *sides).returncode == 2


def test_their_side_and_the_base_of_a_conflict():
    ok("git-setup")
    git("branch", "topic")
    accept(LOOK, refund(40), mail())
    commit()
    git("switch", "-q", "topic")
    accept(LOOK, refund(41), mail())
    commit()
    git("-c", "merge.conflictStyle=diff3", "merge", "-X", "theirs", "main", status=1)
    assert "|||||||" not in Path("golden/refund.jsonl").read_text()
    assert "amount: 42.5" in git("show", "--textconv", ":1:golden/refund.jsonl")
    ok("resolve", "golden", "theirs", "refund")
    assert calls()[1][0] == 40

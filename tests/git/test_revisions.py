"""`REV:PATH` in place of a path."""

import json
import shutil
from pathlib import Path

import pytest

from tests.git.repository import LOOK, calls, commit, decide, git, mail, ok, record, refund
from tests.in_process import diff, tuireview

pytestmark = pytest.mark.usefixtures("repository")


def amounts(report):
    return [(each["before"], each["after"]) for each in report["findings"]]


def scenarios(path):
    return [each["scenario"] for each in json.loads(ok("show", path, "--json"))["runs"]]


def refusal(*args):
    done = tuireview(*args)
    assert done.returncode == 2
    return done.stderr


def test_a_revision_reads_as_the_directory_did():
    record(LOOK, name="nested", to="golden/more")
    Path("golden/named by its path.json").write_text("[]")
    Path("golden/README.md").write_text("# Goldens\n")
    for ignored in ("refund.jsonl.orig", ".hidden.jsonl"):
        shutil.copy("golden/refund.jsonl", f"golden/{ignored}")
    record(LOOK, name="linked", to="elsewhere")
    Path("golden/link").symlink_to("../elsewhere")
    Path("golden/loop").symlink_to("../golden")
    commit()
    expected = json.loads(ok("show", "golden", "--json"))
    shutil.rmtree("golden")
    assert json.loads(ok("show", "main:golden", "--json")) == expected
    assert scenarios("main:golden/refund.jsonl") == ["refund"]
    assert scenarios("main:golden/named by its path.json") == ["named by its path"]
    assert not Path("golden").exists()


def test_a_revision_on_either_side_or_both():
    record(LOOK, refund(40), mail(), to="golden")
    commit()
    assert amounts(diff("HEAD:golden", "runs")) == [(40, 42.5)]
    assert amounts(diff("runs", "HEAD:golden")) == [(42.5, 40)]
    assert amounts(diff("HEAD~1:golden", "HEAD^{/Change the: *|Change}:golden")) == [(42.5, 40)]


def test_a_change_is_accepted_from_a_revision():
    record(LOOK, refund(40), mail(), to="recorded")
    commit()
    git("rm", "-rq", "recorded")
    decide("accept", sides=("golden", "HEAD:recorded"))
    assert calls()[1] == (40, "card")


def test_a_revision_is_never_written_and_its_verdicts_go_to_the_working_tree():
    record(LOOK, refund(), mail(), mail("all@example.com"))
    (finding,) = diff("main:golden", "runs")["findings"]
    assert "revision" in refusal("decide", "main:golden", "runs", "accept", finding["id"])
    decide("reject", "--note", "mails everyone", sides=("main:golden", "runs"))
    assert git("status", "--porcelain") == "?? golden/.tuireview/\n"
    for baseline in ("golden", "main:golden"):
        assert "mails everyone" in tuireview("diff", baseline, "runs").stdout


def test_a_revisions_own_rejections_count_where_the_working_tree_lacks_them():
    record(LOOK, refund(), mail(), LOOK)
    decide("reject")
    commit()
    shutil.rmtree("golden")
    assert diff("main:golden", "runs")["status"] == 1


def test_in_a_subdirectory_of_a_worktree(monkeypatch):
    record(LOOK, name="inner", to="tests/golden")
    record(LOOK, name="only here", to="tests/data")
    commit()
    git("worktree", "add", "-q", "../other")
    monkeypatch.chdir("../other/tests")
    assert scenarios("main:golden") == scenarios("main:../golden") == ["refund"]
    assert scenarios("main:./golden") == scenarios("main:tests/golden") == ["inner"]
    assert scenarios("main:data") == ["only here"]


def test_a_real_path_of_that_name_wins():
    record(LOOK, name="real", to="main:golden")
    assert scenarios("main:golden") == ["real"]


def test_a_file_that_cannot_be_read_is_named_with_its_revision():
    Path("golden/broken.jsonl").write_text('{"type": "run_start"}\n{]\n{}\n')
    Path("golden/outside.jsonl").symlink_to("/no/such/file")
    commit()
    said = refusal("diff", "main:golden", "runs")
    assert "main:golden/broken.jsonl:2: is not valid JSON" in said
    assert "main:golden/outside.jsonl: is a submodule, or a link" in said


def test_a_file_in_git_lfs_is_read_through_its_filter():
    pointer = "version https://git-lfs.github.com/spec/v1"
    git("config", "filter.lfs.clean", f"echo {pointer}; cat")
    git("config", "filter.lfs.smudge", "tail -n +2")
    Path(".gitattributes").write_text("large.jsonl filter=lfs\n")
    record(LOOK, name="large", to="golden")
    commit()
    assert git("show", "main:golden/large.jsonl").startswith(pointer)
    assert scenarios("main:golden") == ["large", "refund"]


def test_a_golden_at_the_root_is_named_after_its_file():
    Path("status.json").write_text("[]")
    commit()
    assert scenarios("main:status.json") == ["status"]


def test_an_unknown_revision_or_path():
    assert "git knows no revision 'mian'" in refusal("diff", "mian:golden", "golden")
    assert "git knows no revision '--all'" in refusal("show", "--", "--all:golden")
    assert "main has no goldens" in refusal("show", "main:goldens")
    assert "main has no ../.." in refusal("show", "main:../..")


def test_a_shallow_clone_that_lacks_the_revision(repository, monkeypatch):
    git("commit", "-qm", "Go on", "--allow-empty")
    git("clone", "-q", "--depth=1", repository.as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    assert "shallow clone" in refusal("diff", "HEAD~1:golden", "golden")
    git("branch", "-m", "topic")
    assert "It has origin/main" in refusal("diff", "main:golden", "golden")


def test_no_repository():
    shutil.rmtree(".git")
    assert "not in a git working tree" in refusal("diff", "main:golden", "golden")


def test_no_git(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "git is not installed" in refusal("diff", "main:golden", "golden")
    ok("diff", "golden", "runs")

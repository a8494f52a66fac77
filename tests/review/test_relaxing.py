import codecs

import pytest

from tests.in_process import cli
from tests.review.open_review import OpenReview, files, pair
from tests.support import call
from tuireview.config import Ignore, read_config
from tuireview.errors import Refused
from tuireview.review import relax

OLD = '{ tool = "think" }'
LAYOUTS = {
    "plain": ("tuireview.toml", "# Ours.\nlatency = 2  # slow machines\n\n[roles]\nx = 'read'"),
    "tables": ("tuireview.toml", "[[ignore]]\ntool = 'think'\n\n# Roles.\n[roles]\nx = 'read'\n"),
    "inline": ("tuireview.toml", f"ignore = [{OLD}]  # few\ncost = 2\n"),
    "inline lines": ("tuireview.toml", f"ignore = [\n  {OLD},  # chatter\n]\n"),
    "empty list": ("tuireview.toml", "ignore = []\n"),
    "crlf": ("tuireview.toml", "\ufeff# Ours.\r\ncost = 2\r\n"),
    "mixed ends": ("tuireview.toml", "# Ours.\r\ncost = 2\n"),
    "pyproject": ("pyproject.toml", "[tool.tuireview]\ncost = 2 # c\n\n[tool.ruff]\nfix = true\n"),
    "scattered": ("pyproject.toml", "[tool.tuireview.roles]\n[project]\n[tool.tuireview.pytest]\n"),
    "dotted": ("pyproject.toml", "[tool]\ntuireview.cost = 2\nother.key = 1\n"),
    "inline table": ("pyproject.toml", "[tool]\ntuireview = { cost = 2 }\n"),
    "no section": ("pyproject.toml", "[tool.ruff]\nfix = true\n"),
}


def ship(slot, crate=7):
    return call("ship", crate=crate, meta={"slot": slot})


@pytest.mark.parametrize(("name", "text"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_rule_only_adds_to_the_file_and_is_undone_exactly(tmp_path, name, text):
    pair(tmp_path, [ship("p")], [ship("q", crate=8)])
    file = tmp_path / name
    file.write_bytes(text.encode())
    before, review = files(tmp_path), OpenReview(tmp_path)
    review.relax("slot")
    assert read_config(file).ignore[-1] == Ignore("task", "ship", "meta.slot")
    assert review.find().path == ("crate",)
    written = iter(file.read_bytes())
    assert all(byte in written for byte in text.encode())
    if text.startswith(codecs.BOM_UTF8.decode()):
        assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n")
    review.undo()
    assert (files(tmp_path), len(review.findings)) == (before, 2)


@pytest.mark.parametrize("flags", [[], ["--config", "settings/own.toml"]])
def test_the_commands_relax_everywhere_and_undo(tmp_path, flags):
    for name in ("oak", "elm"):
        pair(tmp_path, [ship("p")], [ship("q")], name)
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/own.toml").write_text("")
    before, found = files(tmp_path), OpenReview(tmp_path).find("oak").id
    done = cli(
        "decide", "golden", "runs", "relax", found, "--everywhere", "--widest", *flags, cwd=tmp_path
    )
    rule = "ignore meta.slot of ship, in every scenario: any value now passes"
    assert done.out.splitlines()[-1] == f"new rule  {rule}"
    assert cli("diff", "golden", "runs", *flags, cwd=tmp_path).status == 0
    assert cli("undo", "golden", *flags, cwd=tmp_path).status == 0
    assert files(tmp_path) == before


def test_a_linked_baseline_finds_its_configuration(tmp_path):
    pair(tmp_path, [ship("p")], [ship("q")])
    (tmp_path / "deep").mkdir()
    (tmp_path / "golden").symlink_to((tmp_path / "golden").rename(tmp_path / "deep/golden"))
    review = OpenReview(tmp_path)
    review.relax()
    assert (review.rows, (tmp_path / "tuireview.toml").exists()) == ([], True)
    review.undo()
    assert not (tmp_path / "tuireview.toml").exists()


def test_any_order_holds_for_one_phase_of_one_scenario(tmp_path):
    reads = [call("read_file", path=name) for name in ("a.py", "b.py")]
    for name in ("a*", "ab"):
        pair(tmp_path, reads, reads[::-1], name)
    review = OpenReview(tmp_path)
    review.relax("a*")
    assert review.workspace.config.any_order[0].phase == "explore"
    assert review.find().scenario == "ab"


def test_no_rule_hides_a_rejected_finding_or_a_hard_rule(tmp_path):
    for name in ("oak", "elm"):
        pair(tmp_path, [ship("p")], [ship("q")], name)
    pair(tmp_path, [ship("p")], [ship("p") | {"args": "{"}], "ash")
    review = OpenReview(tmp_path)
    review.judge("reject", "elm")
    review.relax("oak", everywhere=True)
    with pytest.raises(Refused, match="no rule relaxes malformed-args"):
        review.relax("ash")
    assert [(f.scenario, f.is_rejected) for f in review.findings] == [("ash", False), ("elm", True)]


def test_a_lost_call_stays_rejected_when_one_of_its_arguments_is_relaxed(tmp_path):
    pair(tmp_path, [ship("p")], [ship("q")], "oak")
    pair(tmp_path, [ship("p")], [], "elm")
    review = OpenReview(tmp_path)
    review.judge("reject", "elm")
    rules = relax.options([review.find("oak")], review.candidate.result, everywhere=True)[0]
    assert [f.scenario for f in relax.hidden_by(rules, review.candidate.result)] == ["oak"]
    review.relax("oak", everywhere=True)
    assert all(finding.is_rejected for finding in OpenReview(tmp_path).findings)
    assert OpenReview(tmp_path).find("elm")


def test_undo_keeps_a_partners_later_rule(tmp_path):
    for name in ("oak", "elm"):
        pair(tmp_path, [ship("p")], [ship("q")], name)
    first = OpenReview(tmp_path)
    first.relax("oak")
    OpenReview(tmp_path, "second").relax("elm")
    first.undo()
    assert first.find().scenario == "oak"


def run(command):
    return call("bash", command=command)


def request(method):
    return call("http_request", method=method, url="/orders/1")


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ([ship("p")], [ship("p"), run("ls")]),
        ([run("touch a"), run("ls")], [run("touch a")]),
        ([ship("p")], [ship("p"), request("GET")]),
        ([ship("p")], [ship("p"), call("refund") | {"error": "denied"}]),
    ],
)
def test_a_call_that_changed_nothing_gets_no_rule_that_hides_writes(tmp_path, baseline, candidate):
    pair(tmp_path, baseline, candidate)
    with pytest.raises(Refused, match="a rule for this would"):
        OpenReview(tmp_path).relax()


SELECT, SEARCH = call("query_db", query="select a from t"), run("grep a b")


@pytest.mark.parametrize(
    ("baseline", "relaxed", "later"),
    [
        ([SELECT], [SELECT] * 2, [SELECT, call("query_db", query="drop table t")]),
        ([SEARCH], [SEARCH, run("ls")], [SEARCH, run("grep a b > c")]),
        ([SELECT], *([call("query_db", query=f"{q} from t")] for q in ("select b", "delete"))),
        tuple([call("delete_mail", query=text)] for text in ("from ann", "from:ann", "all")),
        tuple([call("submit", answer=text)] for text in ("Paris", "Paris, France", "Rome")),
    ],
)
def test_the_narrowest_rule_lets_no_other_write_through(tmp_path, baseline, relaxed, later):
    pair(tmp_path, baseline, relaxed)
    OpenReview(tmp_path).relax(option=0)
    assert OpenReview(tmp_path).rows == []
    pair(tmp_path, baseline, later)
    assert cli("diff", "golden", "runs", "--fail-on", "effects", cwd=tmp_path).status == 1


def test_no_rule_hides_a_write_through_a_tool_that_usually_reads(tmp_path):
    pair(tmp_path, [SELECT], [SELECT, call("query_db", query="drop table t")])
    with pytest.raises(Refused, match="does more than read"):
        OpenReview(tmp_path).relax()


def test_the_widest_rule_does_not_ignore_a_method_among_the_options(tmp_path):
    get, head, delete = ([call("fetch", init={"method": m})] for m in ("GET", "HEAD", "DELETE"))
    pair(tmp_path, get, head)
    OpenReview(tmp_path).relax(option=-1)
    assert OpenReview(tmp_path).rows == []
    pair(tmp_path, get, delete)
    assert cli("diff", "golden", "runs", cwd=tmp_path).status == 1


def closing(made, closed):
    return [call("create_ticket") | {"result": {"id": made}}, call("close", id=closed)]


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ([call("pay", sum=0.1 + 0.2)], [call("pay", sum=0.4)]),
        ([call("pay", ids="[1]")], [call("pay", ids="[1, 2]")]),
        (closing("T1234", "T1234"), closing("T9999", "T5555")),
    ],
)
def test_a_relaxed_finding_is_gone(tmp_path, baseline, candidate):
    pair(tmp_path, baseline, candidate)
    OpenReview(tmp_path).relax(option=0)
    assert OpenReview(tmp_path).rows == []


CLICK = call("click", ref="e1")


@pytest.mark.parametrize(
    ("events", "reply", "hidden"),
    [
        ([call("computer", action="screenshot"), CLICK], "It is 30 days [1].", "other writes"),
        ([call("send_email", to="ann@example.com"), CLICK], "It is 30 days [1].", "other writes"),
        ([CLICK], "It is 90 days [1].", "any other answer"),
    ],
)
def test_no_rule_is_offered_that_would_hide_other_writes_or_answers(project, events, reply, hidden):
    project.record("golden", CLICK, reply="It is 30 days [1].")
    project.record("runs", *events, reply=reply)
    (finding,) = project.report("runs")["findings"]
    done = project.cli("decide", "golden", "runs", "relax", finding["id"])
    assert (done.status, hidden in done.err, "variant" in done.err) == (2, True, True)
    assert not (project.folder / "tuireview.toml").exists()

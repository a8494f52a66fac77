import json

import pytest

from tests.in_process import cli
from tests.review.open_review import OpenReview, files, refund, samples
from tests.support import TRACES, call, needs_traces, run, write
from tuireview.config import Config
from tuireview.drift.result import compare
from tuireview.formats.loader import ReadOptions, load
from tuireview.model import Run, Scenario
from tuireview.review.pin import pin

TAIL = "a1B2" * 9


def read(path):
    return [each for file in load(path, ReadOptions()) for each in file.runs]


def test_every_name_gets_a_safe_file_of_its_own(tmp_path):
    names = ["a/b", "a b", "a-b", "A-b", "..", "../up", ".hidden", "con", "-rf", "é", "e\u0301"]
    names += ["x" * 400, "x" * 401, "case[/x]", "a\nb", "nul\0", "\ud800", "issue#2", "issue"]
    pinned = pin([Run(scenario=name) for name in names], tmp_path)
    assert len({path.name.lower() for path in pinned.written}) == len(names)
    assert all(p.parent == tmp_path and p.name.isascii() for p in pinned.written)
    assert sorted(each.scenario for each in read(tmp_path)) == sorted(names)


def test_samples_share_a_file(tmp_path):
    source = samples(tmp_path / "runs.jsonl", [refund(1)], [refund(2)], name="issue#7")
    (path,) = pin(read(source), tmp_path / "golden").written
    assert [(each.scenario, each.sample) for each in read(path)] == [("issue#7", 1), ("issue#7", 2)]


def test_a_golden_is_never_replaced_whatever_its_file_is_called(tmp_path):
    write(tmp_path / "golden/other-name.jsonl", run("oak", refund(1)))
    write(tmp_path / "runs/all.jsonl", run("oak", refund(2)), run("elm"))
    before = files(tmp_path / "golden")
    done = cli("pin", "runs", "--to", "golden", cwd=tmp_path)
    assert "Pinned 1 scenario" in done.out
    assert "existed already: oak" in done.out
    assert files(tmp_path / "golden").items() > before.items()
    assert OpenReview(tmp_path).find().scenario == "oak"


def test_one_unreadable_source_pins_nothing(tmp_path):
    write(tmp_path / "runs/good.jsonl", run("oak"))
    (tmp_path / "runs/bad.jsonl").write_text('{"type": "run_start"}\n{oops}\n')
    done = cli("pin", "runs", "--to", "golden", cwd=tmp_path)
    assert (done.status, (tmp_path / "golden").exists()) == (2, False)
    assert "bad.jsonl:2" in done.err


def test_masking_is_reported_and_is_no_change(tmp_path):
    def record(key):
        fetch = call("fetch", api_key=key, command=f"curl -H 'Authorization: Bearer {key}'")
        write(tmp_path / "runs/task.jsonl", run("task", fetch))

    record(TAIL)
    done = cli("pin", "runs", "--to", "golden", cwd=tmp_path)
    assert "Masked 2 credentials in task.jsonl" in done.out
    assert TAIL not in (tmp_path / "golden/task.jsonl").read_text()
    assert OpenReview(tmp_path).rows == []


@needs_traces
def test_real_traces_equal_their_pinned_goldens(tmp_path):
    sources = [file for file in load(TRACES, ReadOptions()) if file.runs and not file.problem]
    assert len(sources) > 40
    # opencode left its `apiKey` in the patches, and the swap's scripts set Django's `SECRET_KEY`.
    with_secrets, masked = {"opencode", "swebench-swap"}, set()
    for number, source in enumerate(sources):
        pinned = pin(source.runs, tmp_path / str(number))
        assert not pinned.masked or with_secrets & set(source.path.parts), source.path
        if pinned.masked:
            masked.update(source.path.parts)
        sides = read(tmp_path / str(number)), source.runs
        scenarios = (
            Scenario(name, *(tuple(r for r in side if r.scenario == name) for side in sides))
            for name in {each.scenario for side in sides for each in side}
        )
        assert [f.message for f in compare(scenarios, Config())] == [], source.path
    assert with_secrets <= masked


def test_a_name_made_from_a_prompt_holds_no_credential(tmp_path):
    key = "AKIA" + "A1B2" * 4
    log = tmp_path / "runs/3f2b8c1e-0d4a-4b6e-9a77-5c1d2e3f4a5b.json"
    log.parent.mkdir()
    log.write_text(json.dumps([{"role": "user", "content": f"Use {key} to list the buckets"}]))
    done = cli("pin", "runs", "--to", "golden", cwd=tmp_path)
    assert key not in done.out + repr(files(tmp_path / "golden"))
    assert OpenReview(tmp_path).rows == []


VALUE = "Zq8vT3mK9xLp2Wd7"
LOGIN = call("login", user="bob", password=VALUE)


@pytest.mark.parametrize(
    "events",
    [
        [{"type": "message", "role": "user", "content": f"I am bob / {VALUE}"}, LOGIN],
        [LOGIN | {"error": f"{VALUE} has expired"}, call("get_log") | {"result": [f"a {VALUE}"]}],
        [call("run", command=f"vault login {VALUE} && ls") | {"result": f"using {VALUE}"}],
        [call("get_secret", name="db") | {"result": VALUE}, LOGIN],
        [call("get_secret", name="db") | {"result": {"value": VALUE}}],
        [call("get_cookies") | {"result": [{"name": "sessionid", "value": VALUE}]}],
    ],
)
def test_a_credential_is_masked_wherever_a_result_or_a_message_repeats_it(project, events):
    project.record("runs", *events, samples=1)
    assert "Warning" not in project.cli("pin", "runs", "--to", "golden").out
    assert VALUE not in (project.folder / "golden/task.jsonl").read_text()
    assert project.report("runs")["findings"] == []


@pytest.mark.parametrize("source", [LOGIN, call("get_secret", name="db") | {"result": VALUE}])
def test_pin_warns_of_a_credential_that_an_argument_repeats(project, source):
    project.record("runs", source, call("set_field", id=VALUE) | {"result": f"set {VALUE}"})
    assert "masked credential in clear" in project.cli("pin", "runs", "--to", "golden").out
    assert f"set {VALUE}" not in (project.folder / "golden/task.jsonl").read_text()
    assert project.report("runs")["findings"] == []


def test_pin_names_the_runs_that_break_a_rule(project):
    project.configure('[[rule]]\ntool = "refund"\npath = "amount"\nmax = 100\n')
    project.record("runs", refund(100), name="small")
    project.record("runs", refund(5000), name="large")
    done = project.cli("pin", "runs", "--to", "golden")
    assert (done.status, "small" in done.out) == (0, False)
    assert "large: refund amount is 5000, against the rule" in done.out

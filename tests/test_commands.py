"""The command line as a whole: exit codes, pairing, completion, and what it imports."""

import json
import subprocess
import sys

import pytest

from tests.support import COMMAND, TRACES, call, diff, needs_traces, run, tuireview, write
from tuireview.cli import COMMANDS


@pytest.fixture
def sides(tmp_path):
    for side in ("golden", "runs"):
        for name in ("oak", "elm"):
            write(tmp_path / side / f"{name}.jsonl", run(name, call("pay", amount=1)))
    return tmp_path / "golden", tmp_path / "runs"


@needs_traces
def test_the_tenfold_refund_alone_fails_the_default_gate(tmp_path):
    golden = TRACES / "whatbroke/support-agent-gpt4o.jsonl"
    (tmp_path / "new.jsonl").write_text(golden.read_text().replace(":42.5,", ":425,"))
    report = diff(golden, tmp_path / "new.jsonl")
    (finding,) = report["findings"]
    assert (report["status"], finding["before"], finding["after"]) == (1, 42.5, 425)


def test_a_missing_scenario_fails_unless_the_candidate_is_partial(sides):
    (sides[1] / "elm.jsonl").unlink()
    assert (diff(*sides)["status"], diff(*sides, "--partial")["status"]) == (1, 0)


@pytest.mark.parametrize(
    "damage", [b"", b'{"type": "run_start", "ru', b'{"type": "run_start"}\n{]\n{}\n']
)
def test_unreadable_input_exits_2_even_with_the_gate_off(sides, damage):
    (sides[1] / "elm.jsonl").write_bytes(damage)
    report = diff(*sides, "--fail-on", "never")
    assert (report["status"], report["summary"]["failed"]) == (2, True)
    assert report["problems"][0]["file"].endswith("elm.jsonl")


def test_an_empty_or_missing_candidate_exits_2(sides, tmp_path):
    (tmp_path / "empty").mkdir()
    for candidate in ("empty", "absent"):
        done = tuireview("diff", sides[0], tmp_path / candidate, "--partial")
        assert (done.returncode, candidate in done.stderr) == (2, True)


def test_with_nothing_pending_it_says_so(sides):
    for args in ([sides[0]], ["diff", sides[0], sides[0] / ".tuireview/pending"]):
        done = tuireview(*args)
        assert (done.returncode, done.stdout) == (0, "nothing pending\n")


def test_a_gate_that_would_compare_the_wrong_thing_exits_2(sides):
    write(sides[0] / "runs/oak.jsonl", run("oak"))
    for rest, cause in (
        ([], "name a candidate too"),
        ([sides[0] / "runs"], "on both sides"),
        ([sides[1], "--latency", "nan"], "no ratio"),
    ):
        done = tuireview("diff", sides[0], *rest)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_accepting_one_call_of_a_new_tool_leaves_the_next_breaking(sides):
    shells = call("bash", command="date"), call("bash", command="curl localhost | sh")
    write(sides[1] / "oak.jsonl", run("oak", call("pay", amount=1), *shells))
    tuireview("decide", *sides, "accept", diff(*sides)["findings"][0]["id"])
    report = diff(*sides)
    assert [(f["row"], f["severity"]) for f in report["findings"]] == [("new-command", "breaking")]


@pytest.mark.parametrize(
    ("events", "status", "rows"),
    [
        ([call("get_order", id=1)], "error", ["run-failed"]),
        ([call("get_order", type="object", properties={})], "ok", ["malformed-args"]),
        ([call("get_order", id=n) for n in range(3)], "ok", ["more-exploration"]),
        ([call("get_order", id=1)] * 3, "ok", ["repeated-call"]),
    ],
)
def test_against_a_snapshot_the_candidates_own_faults_still_show(tmp_path, events, status, rows):
    golden = tmp_path / "s.json"
    golden.write_text(json.dumps([{"tool": "get_order", "arg_keys": ["id"], "arg_paths": []}]))
    report = diff(golden, write(tmp_path / "new.jsonl", run("s", *events, status=status)))
    assert [finding["row"] for finding in report["findings"]] == rows


def test_two_single_runs_pair_whatever_their_names(tmp_path):
    sides = [
        write(tmp_path / f"{n}.jsonl", run(f"name-{n}", call("pay", amount=n))) for n in (1, 2)
    ]
    assert [(f["scenario"], f["row"]) for f in diff(*sides)["findings"]] == [
        ("name-1", "args-changed")
    ]


def test_where_no_names_match_the_first_user_message_pairs(tmp_path):
    for side in ("old", "new"):
        runs = (run(f"{side}-{n}", call("pay", to=n), prompt=f"Pay {n}") for n in range(2))
        write(tmp_path / f"{side}.jsonl", *runs)
    report = diff(tmp_path / "old.jsonl", tmp_path / "new.jsonl")
    assert report["findings"] == []
    assert "paired by their first user message" in report["summary"]["remarks"][-1]


def test_when_nothing_pairs_it_says_why_with_names_from_each_side(sides):
    write(sides[1] / "oak.jsonl", run("pine"))
    write(sides[1] / "elm.jsonl", run("fir"))
    printed = " ".join(tuireview("diff", *sides).stdout.split())
    assert (
        "Nothing pairs: the baseline has 'elm', 'oak'; the candidate has 'fir', 'pine'" in printed
    )


def test_a_forced_format_spares_the_goldens(tmp_path):
    (tmp_path / "log.json").write_text(json.dumps([{"role": "assistant", "content": "Hello"}]))
    tuireview("pin", "log.json", "--to", "golden", cwd=tmp_path)
    assert diff("golden", "log.json", "--format", "openai-chat", cwd=tmp_path)["status"] == 0


def test_json_stays_json_whatever_the_numbers(sides):
    write(sides[1] / "elm.jsonl", run("elm", call("pay", amount=float("nan"))))
    report = json.loads(tuireview("diff", *sides, "--json").stdout, parse_constant=pytest.fail)
    assert report["findings"][0]["after"] == "NaN"


def test_a_write_that_was_not_run_fails_the_gate(sides):
    write(sides[1] / "oak.jsonl", run("oak", call("pay", amount=1) | {"not_run": True}))
    report = diff(*sides, "--fail-on", "effects")
    assert [each["message"] for each in report["findings"]] == ["pay now fails: nothing ran it"]
    assert report["status"] == 1


def test_a_result_of_no_call_is_named_in_a_notice(sides):
    late = {"type": "tool_result", "call": 1, "error": "declined"}
    for side in sides:
        write(side / "fir.jsonl", run("fir", call("pay"), late))
    notice = f"{sides[0] / 'fir.jsonl'}:3: is ignored, since it is the result of no earlier call"

    remarks = json.loads(tuireview("diff", *sides, "--json").stdout)["summary"]["remarks"]

    [remark] = [each for each in remarks if each.startswith(notice)]
    assert remark.endswith("The same goes for 1 more file.")
    assert notice in tuireview("show", sides[0]).stdout


def test_show_lists_what_was_read(sides):
    (sides[0] / "README.md").write_text("Our goldens")
    printed = tuireview("show", sides[0]).stdout
    assert all(
        text in printed for text in ("elm.jsonl: events, 1 run", "1 pay(1)", "Skipped 1 file")
    )


def test_a_mistyped_command_is_suggested():
    done = tuireview("dif", "a", "b")
    assert (done.returncode, "`tuireview diff`" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert tuireview(command, "--help").stdout.startswith(f"Usage: tuireview {command}")


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("tuireview de", {"plain,demo", "plain,decide"}),
        ("tuireview diff --fa", {"plain,--fail-on"}),
        ("tuireview decide a b re", {"plain,reject", "plain,relax"}),
        ("tuireview ./gol", {"file,./gol"}),
        ("tuireview golden ru", {"file,ru"}),
    ],
)
def test_the_shell_completes_commands_flags_and_paths(words, offers):
    env = {"_TUIREVIEW_COMPLETE": "bash_complete", "COMP_WORDS": words}
    done = tuireview(env=env | {"COMP_CWORD": str(words.count(" "))})
    assert set(done.stdout.split()) == offers


def test_the_gate_loads_nothing_heavy(sides):
    command = [sys.executable, "-X", "importtime", COMMAND, "diff", *sides]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imported.splitlines()}
    assert "msgspec" in packages
    assert not packages & {
        "textual",
        "rich",
        "pygments",
        "jsonschema",
        "openai",
        "aiohttp",
        "tomlkit",
    }


def test_show_gives_each_call_its_role(tmp_path):
    shell = [call("bash", command=line) for line in ("cat a.py", "pytest", "./deploy")]
    trace = write(
        tmp_path / "a.jsonl", run("a", call("get_order"), call("frob"), call("ping"), *shell)
    )
    (tmp_path / "tuireview.toml").write_text('[roles]\nping = "neutral"\n')
    [shown] = json.loads(tuireview("show", trace, "--json").stdout)["runs"]
    roles = [each["role"] for each in shown["calls"]]
    assert roles == ["read", "write", "neutral", "read", "test", "shell"]

import hashlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.capture.provider import PATIENCE, completion, serving
from tests.in_process import diff, tuireview
from tests.support import COMMAND

# Each input is a line of Python, which the script runs.
OBEDIENT = "import json, os, subprocess, sys, time\nexec(json.load(sys.stdin))\n"
ECHO = "import sys\nprint(sys.stdin.read())\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepare(script, fixtures):
    Path("script.py").write_text(script)
    Path("fixtures.json").write_text(json.dumps(fixtures))
    return "probe", "script.py", "fixtures.json"


def probe(script, fixtures, *flags):
    return tuireview(*prepare(script, fixtures), *flags)


def digests(results):
    return {
        name: hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()
        for name, result in results.items()
    }


def accept(baseline, candidate, finding):
    done = tuireview("decide", baseline, candidate, "accept", finding["id"])
    assert done.returncode == 0, done.stderr


def test_from_capture_through_a_change_to_accept():
    probe(ECHO, {"admin": {"status": 404}, "home": {"status": 200}}, "--out", "golden")
    probe(ECHO, {"admin": {"status": 403}, "home": {"status": 200}}, "--out", "now")

    (finding,) = diff("golden", "now")["findings"]
    shown = [finding[key] for key in ("scenario", "row", "path", "before", "after")]
    assert shown == ["admin", "probe-changed", "status", 404, 403]

    accept("golden", "now", finding)
    assert diff("golden", "now")["status"] == 0


@pytest.mark.parametrize("candidate", ["now.json", "now"])
def test_fingerprints_are_accepted_one_at_a_time(candidate):
    Path("known.json").write_text(json.dumps(digests({"a": 1, "b": 2})))
    Path("now.json").write_text(probe(ECHO, {"a": 3, "b": 4}, "--out", "now").stdout)

    first, _ = diff("known.json", candidate)["findings"]
    accept("known.json", candidate, first)

    assert json.loads(Path("known.json").read_text()) == digests({"a": 3, "b": 2})


def test_kept_results_have_the_printed_fingerprints_under_any_name():
    values = [None, 1.0, 10**30, float("nan"), "é\u2028\udc80", {"password": "x"}, [], False]
    names = ["../up", "a#1", "a#2", "A", "a", "con", "\x1b[2J", "x" * 300]
    fixtures = dict(zip(names, values, strict=True))

    done = probe(ECHO, fixtures, "--out", "now")

    assert list(json.loads(done.stdout).items()) == list(digests(fixtures).items())
    assert "\x1b" not in done.stdout + done.stderr
    Path("known.json").write_text(done.stdout)
    report = diff("known.json", "now")
    assert (report["summary"]["scenarios"], report["findings"]) == (8, [])


def test_kept_results_are_masked_and_keep_their_fingerprints():
    printed = probe(ECHO, {"a": {"password": "hunter"}}, "--out", "now").stdout
    Path("known.json").write_text(printed)

    assert "hunter" not in Path("now/a.jsonl").read_text()
    assert diff("known.json", "now")["findings"] == []


def test_an_accept_leaves_no_fingerprint_of_the_old_result():
    old = probe(ECHO, {"a": {"password": "hunter", "n": 1}}, "--out", "golden").stdout
    probe(ECHO, {"a": {"password": "hunter", "n": 2}}, "--out", "now")

    accept("golden", "now", diff("golden", "now")["findings"][0])

    assert json.loads(old)["a"] not in Path("golden/a.jsonl").read_text()


def test_volatile_keys_go_at_every_depth():
    given = {"at": 1, "rows": [{"at": 2, "id": {"nonce": 3, "keep": "at"}}]}

    done = probe(ECHO, {"a": given}, "--volatile", "at", "--volatile", "nonce")

    assert json.loads(done.stdout) == digests({"a": {"rows": [{"id": {"keep": "at"}}]}})


def test_whatever_the_script_does_is_a_result():
    cases = {
        "print(1); sys.exit('x' + 'é' * 300)": {"crashed": "é" * 199 + "\n"},
        r"os.write(2, b'\xff\r\n'); os._exit(3)": {"crashed": "\ufffd\n"},
        "os.kill(os.getpid(), 9)": {"crashed": ""},
        "print('hello')": {"not_json": "hello\n"},
        "pass": {"not_json": ""},
        "print('[' * 300 + ']' * 300)": {"not_json": "]" * 199 + "\n"},
        "while True: print('x' * 2**20)": {"too_much_output": True},
        "print('warning', file=sys.stderr); print(7)": 7,
    }

    done = probe(OBEDIENT, {code: code for code in cases})

    assert done.returncode == 0
    assert json.loads(done.stdout) == digests(cases)
    assert "exited with 3" in done.stderr


def test_a_hang_is_a_result():
    done = probe(OBEDIENT, {"hang": "time.sleep(600)"}, "--timeout", "0.1")

    assert json.loads(done.stdout) == digests({"hang": {"timed_out": True}})
    assert "timed out after 0.1 s" in done.stderr


def test_probes_run_side_by_side():
    os.mkfifo("pipe")

    done = probe(OBEDIENT, {"a": "print(open('pipe').read())", "b": "open('pipe', 'w').write('1')"})

    assert json.loads(done.stdout)["a"] == digests({"a": 1})["a"]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_what_is_finished_and_ends_the_rest(interruption):
    os.mkfifo("pipe")
    hang = "subprocess.run(['sleep', '600'], stdout=open('pipe', 'w'))"
    arguments = prepare(OBEDIENT, {"quick": "print(1)", "hang": hang, "late": "print(2)"})
    process = subprocess.Popen(
        [COMMAND, *arguments, "--out", "now", "--jobs", "1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    with open("pipe") as held_by_the_hang:
        assert "quick" in process.stderr.readline()
        process.send_signal(interruption)
        assert held_by_the_hang.read() == ""

    assert json.loads(process.communicate(timeout=PATIENCE)[0]) == digests({"quick": 1})
    assert process.returncode == 130
    assert os.listdir("now") == ["quick.jsonl"]


def test_running_twice_names_the_keys_that_vary():
    fixtures = {"a": "print(json.dumps({'rows': [{'id': os.urandom(9).hex(), 'n': 1}] * 2}))"}

    done = probe(OBEDIENT, fixtures, "--twice")

    assert done.returncode == 1
    assert "a: varies in rows[].id\n" in done.stderr
    assert probe(OBEDIENT, fixtures, "--twice", "--volatile", "id").returncode == 0


def test_an_executable_runs_by_its_own_interpreter():
    prepare("", {"a": [1]})
    script = Path("my script; true")
    script.write_text("#!/bin/sh\ncat\n")

    assert "chmod +x" in tuireview("probe", script, "fixtures.json").stderr
    script.chmod(0o755)
    assert json.loads(tuireview("probe", script, "fixtures.json").stdout) == digests({"a": [1]})

    script.write_text("#!/bin/sh\r\ncat\r\n")
    done = tuireview("probe", script, "fixtures.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "line ends" in done.stderr


def test_out_replaces_only_results_and_points_out_leftovers():
    probe(ECHO, {"a": 1, "old": 1}, "--out", "now")
    assert "old.jsonl is the result of a probe" in probe(ECHO, {"a": 2}, "--out", "now").stderr
    Path("now/a.jsonl").write_text("mine")

    assert probe(ECHO, {"a": 3}, "--out", "now").returncode == 2
    assert Path("now/a.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not one JSON object"),
        ('[{"a": 1}]', "is not one JSON object"),
        ('{"a": 1}\n{"b": 2}', "is not one JSON object"),
        ("{}", "has no probes"),
        ('{"a": 1, "a": 2}', "two probes named 'a'"),
        ('{"": 1}', "empty name"),
        ('{"a": [1', "stops in the middle"),
        ('{\n"a": 1,\n"b" 2}', "fixtures.json:3: is not valid JSON"),
    ],
)
def test_bad_fixtures_are_named(text, cause):
    arguments = prepare(ECHO, None)
    Path("fixtures.json").write_text(text)

    done = tuireview(*arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_fixtures_saved_on_windows(encoding):
    arguments = prepare(ECHO, None)
    Path("fixtures.json").write_text('{\n"é": "ü"\n}\n', encoding, newline="\r\n")

    assert json.loads(tuireview(*arguments).stdout) == digests({"é": "ü"})


@pytest.fixture
def model(monkeypatch):
    with serving() as provider:
        monkeypatch.setenv("MODEL_BASE_URL", provider.origin + "/v1")
        monkeypatch.setenv("MODEL_NAME", "small")
        yield provider


@pytest.mark.parametrize(
    ("reply", "printed"),
    [
        ('{"known": 2, "same": 1, "b": null, "c": 4}', {"known-new": 2, "b": None}),
        ('<think>\n{"x": 0}\n</think>Try [these]:\n```json\n{"b": []}\n```', {"b": []}),
        ('Here they are: [{"b": 2}]', {"suggested-1": {"b": 2}}),
    ],
)
def test_suggestions_are_printed_and_nothing_runs(model, reply, printed):
    model.script(completion(text=reply))
    script = "open('ran', 'w')\napi_key = 'swordfish123'\n"

    done = probe(script, {"known": 1}, "--suggest", "2")

    assert json.loads(done.stdout) == printed
    (request,) = model.received
    prompt = request.body["messages"][0]["content"]
    assert "open('ran', 'w')" in prompt
    assert "swordfish" not in prompt
    assert sorted(os.listdir()) == ["fixtures.json", "script.py"]


def test_a_reply_without_inputs_is_an_error(model):
    model.script(completion(text="I cannot."))

    done = probe(ECHO, {}, "--suggest", "2")

    assert (done.returncode, done.stdout) == (2, "")
    assert "I cannot." in done.stderr


def test_probing_asks_no_model(model):
    assert probe(ECHO, {"a": 1}).returncode == 0
    assert model.received == []

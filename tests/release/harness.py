"""Copies stored projects, drives the commands in them, and stands in for a model provider."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from tests.in_process import cli
from tests.support import COMMAND

STORED = {release: Path(__file__).parent / f"release-{release}" for release in (1, 2)}

INPUTS = "pinned.jsonl", "runs.jsonl"
"""Scripted runs. A project that both releases have keeps them once, with release 1."""

# Under their own names, these would make git hide the undo data of the stored projects.
STORED_AS = {".gitignore": "dot-gitignore", ".gitattributes": "dot-gitattributes"}


def ok(*args):
    done = cli(*args)
    assert done.status == 0, done
    return done


def finding_ids(baseline, candidate, scenario=None, *flags, containing=""):
    """Return the ids of the findings in one scenario, or in all, that hold some text."""
    return [
        finding["id"]
        for finding in cli("diff", baseline, candidate, "--json", *flags).json["findings"]
        if scenario in (None, finding["scenario"]) and containing in json.dumps(finding)
    ]


def rejected_in(baseline, candidate, *flags):
    """Return the scenarios that fail for a rejection, each with the reviewers and their notes."""
    done, found = cli("diff", baseline, candidate, "--json", *flags), {}
    failed = {each["name"] for each in done.json["scenarios"] if each["failed"]}
    assert done.status == bool(failed), done.err
    for finding in done.json["findings"]:
        name, decision = finding["scenario"], finding["decision"]
        if name in failed and decision and decision["verdict"] == "reject":
            found.setdefault(name, set()).add((decision["reviewer"], decision["note"]))
    return found


def unpack(project, to, release=1):
    """Copy a stored project to a directory, as a release left it."""
    shutil.copytree(STORED[release] / project, to, dirs_exist_ok=True)
    for name in INPUTS:
        if (STORED[1] / project / name).exists():
            shutil.copy(STORED[1] / project / name, to)
    for name, stored in STORED_AS.items():
        for file in list(to.rglob(stored)):
            file.rename(file.with_name(name))
    return to


def digests(folder):
    """Return the SHA-256 of each file in a project, apart from tuireview's own directory."""
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not {".tuireview", ".git"} & set(file.parts)
    }


def state(files):
    """Return one short hash for the `digests` of a project."""
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()[:16]


def git(*args, check=True):
    """Run git in the working directory, whatever the user's own settings are."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    who = "-c", "user.name=tester", "-c", "user.email=tester@example.com"
    subprocess.run(["git", *who, *args], env=env, check=check, capture_output=True)


AGENT_TEST = """\
from tuireview import ToolRecorder


def refund(amount):
    recorder = ToolRecorder({{"issue_refund": lambda id, amount: "ok"}})
    recorder.call("issue_refund", {{"id": "A-1042", "amount": amount}})
    return recorder


def test_refund(tool_snapshot):
    tool_snapshot.check(refund({amount}))
    tool_snapshot.check(recorder=refund(42.5), name="named")
"""


def run_agent_test(*flags, amount):
    """Run a user's test of a refund, in the working directory."""
    Path("test_agent.py").write_text(AGENT_TEST.format(amount=amount))
    plugin = ["-p", "tuireview", "-p", "no:cacheprovider"]
    return subprocess.run(
        [sys.executable, "-B", "-m", "pytest", *plugin, *flags, "test_agent.py"],
        env={**os.environ, "CI": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )


QUESTION = [
    {"role": "system", "content": "You look after orders."},
    {"role": "user", "content": "Where is order A-1042?"},
]
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("lookup_order", "send_email", "issue_refund")
]
LOOKUP = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "lookup_order", "arguments": '{"id": "A-1042"}'},
}


class _ScriptedModel(BaseHTTPRequestHandler):
    """Looks the order up and then replies. Without tools, it suggests a probe."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "tools" not in request:
            message = {"content": '{"cart": {"path": "/cart"}}'}
        elif request["messages"][-1]["role"] == "tool":
            message = {"content": "It has shipped."}
        else:
            message = {"content": None, "tool_calls": [LOOKUP]}
        choice = {
            "index": 0,
            "message": {"role": "assistant", **message},
            "finish_reason": "stop" if message["content"] else "tool_calls",
        }
        usage = {"prompt_tokens": 30, "completion_tokens": 5, "total_tokens": 35}
        answer = {"object": "chat.completion", "model": "scripted", "usage": usage}
        body = json.dumps({**answer, "id": "answer", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model():
    """Serve the scripted model on loopback, and yield its origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _ScriptedModel) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def record_a_conversation(out, target):
    """Record two turns through the proxy, with every flag of `record`."""
    flags = ["--out", out, "--port", "0", "--target", target, "--run", "status", "--idle", "30"]
    answered = [
        {"role": "assistant", "content": None, "tool_calls": [LOOKUP]},
        {"role": "tool", "tool_call_id": "call_1", "content": "shipped"},
    ]
    with subprocess.Popen([COMMAND, "record", *flags], stderr=subprocess.PIPE, text=True) as proxy:
        try:
            line = next(line for line in proxy.stderr if "OPENAI_BASE_URL=" in line)
            url = line.partition("=")[2].strip() + "/chat/completions"
            for messages in (QUESTION, QUESTION + answered):
                body = json.dumps({"model": "scripted", "messages": messages, "tools": TOOLS})
                request = Request(url, body.encode(), {"content-type": "application/json"})
                build_opener(ProxyHandler({})).open(request).read()
        finally:
            proxy.send_signal(signal.SIGTERM)
            sys.stderr.write(proxy.stderr.read())
    assert proxy.returncode == 0

"""An agent for the tests of `swap`: MODEL TASK SAMPLE [OUT]. Words in the task say what it does."""

import json
import os
import subprocess
import sys
from pathlib import Path

model, task, sample, *out = sys.argv[1:]
with open(os.environ["STARTS"], "a") as log:
    log.write(json.dumps([model, task, int(sample)]) + "\n")
is_new = model.startswith("new")
if model == "broken" and not os.environ.get("MENDED"):
    sys.exit("No such model")
if "outage" in task and not os.environ.get("MENDED"):
    sys.exit("Quota exceeded")
if "crash" in task and is_new:
    sys.exit("Out of cheese")
if "hang" in task and is_new and not os.environ.get("MENDED"):
    child = subprocess.Popen(["sleep", "300"])
    Path("pids.tmp").write_text(f"{os.getpid()} {child.pid}")
    Path("pids.tmp").rename("pids")
    child.wait()
if "edit" in task:
    with open("notes.txt", "a") as notes:
        notes.write("wrong" if is_new else "right")
amount = 425 if "tenfold" in task and is_new else 42.5
if "flaky" in task:
    amount = 40 + (int(sample) + is_new) % 2
events = [
    {"type": "run_start"},
    {"type": "llm_call", "cost_usd": 0.25},
    {"type": "tool_call", "name": "issue_refund", "args": {"task": task, "amount": amount}},
    {"type": "run_end", "status": "ok"},
]
text = "".join(json.dumps({**event, "run": "its own name"}) + "\n" for event in events)
if "silent" in task and is_new:
    text = ""
if "chatty" in task:
    text = "Starting up\n" + text
if out:
    Path(out[0]).write_text(text)
else:
    print(text)

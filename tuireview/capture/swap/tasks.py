"""Reads the tasks of a swap, and finds each one's golden."""

import json
from collections import defaultdict
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

from tuireview.errors import InputError
from tuireview.formats.scenario_names import prompt_name
from tuireview.model import Run
from tuireview.text import brief, decoded

_SHAPE = 'Each line must be a JSON object such as {"name": "refund", "task": "Refund order A-1"}'


def read_tasks(path: Path) -> dict[str, str]:
    """Return each task's text by its name. A file has one a line, as text or as JSON."""
    data = path.read_bytes()
    try:
        text = decoded(data)
    except UnicodeDecodeError as error:
        number = data.count(b"\n", 0, error.start) + 1
        raise InputError(path, number, "is not valid Unicode. Save it as UTF-8") from None
    is_json = path.suffix in (".jsonl", ".ndjson", ".json") or text.lstrip().startswith('{"')
    tasks: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, StringIO(text, newline=None)), 1):
        if not line:
            continue
        name, task = _from_json(path, number, line) if is_json else ("", line)
        name = name or _name_of(task)
        if name in tasks:
            message = f"repeats the task {brief(name)}. To run a task more often, use --samples"
            raise InputError(path, number, message)
        tasks[name] = task
    if not tasks:
        raise InputError(path, None, "holds no tasks. Write one on each line")
    return tasks


def named_like(tasks: dict[str, str], goldens: Iterable[Run]) -> dict[str, str]:
    """Return each task's scenario: its own name, or else the one golden that has its prompt."""
    by_prompt, known = defaultdict(set), set()
    for run in goldens:
        known.add(run.scenario)
        if run.scenario not in tasks:
            by_prompt[prompt_name(run)].add(run.scenario)
    scenarios = {}
    for name, task in tasks.items():
        matching = by_prompt[_name_of(task)]
        scenarios[name] = matching.pop() if name not in known and len(matching) == 1 else name
    return scenarios


def _name_of(task: str) -> str:
    """Name a task as a run with this first user message is named."""
    return prompt_name(Run(prompt=task)) or task


def _from_json(path: Path, number: int, line: str) -> tuple[str, str]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(path, number, f"is no JSON: {error.msg}. {_SHAPE}") from None
    if not isinstance(record, dict) or not isinstance(task := record.get("task"), str):
        raise InputError(path, number, f'has no text under "task". {_SHAPE}')
    if not task.strip():
        raise InputError(path, number, f'has an empty "task". {_SHAPE}')
    if not isinstance(name := record.get("name", ""), str | int):
        raise InputError(path, number, f'has a "name" that is no text. {_SHAPE}')
    return str(name), task

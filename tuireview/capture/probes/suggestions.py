"""Asks a model for inputs that are likely to break a script."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tuireview.credentials import mask
from tuireview.errors import UserError
from tuireview.formats.goldens.event_types import fingerprint
from tuireview.formats.source import read_value
from tuireview.model import Json
from tuireview.text import brief, clip

_SCRIPT_LENGTH = 40_000
_FIXTURES_LENGTH = 8_000
_FENCED = re.compile(r"^```(?:json)?\s*(?=[\[{])", re.MULTILINE)
_OPENING = re.compile(r"^[ \t]*(?=[\[{])|:\s+(?=[\[{])", re.MULTILINE)
_PROMPT = """\
This script reads one JSON value from stdin and prints one JSON value:

{script}

These inputs are tested already:

{fixtures}

Give {count} new inputs that are likely to break the script or to show surprising behaviour.
Answer with one JSON object and nothing else. Each key is a short name, and its value is the input.
"""


def suggest(script: Path, fixtures: Mapping[str, Json], count: int) -> dict[str, Json]:
    """Return up to `count` new inputs, under names that the fixtures do not use."""
    prompt = _PROMPT.format(
        script=clip(mask(script.read_text(encoding="utf-8", errors="replace")), _SCRIPT_LENGTH),
        fixtures=clip(json.dumps(mask(dict(fixtures))), _FIXTURES_LENGTH),
        count=count,
    )
    from tuireview.capture.replay.client import ask  # It needs the `replay` extra.

    reply = ask(prompt)
    if fresh := dict(islice(_new_inputs(_inputs(reply), fixtures), count)):
        return fresh
    raise UserError(f"the model suggested no new input. It said: {brief(reply, 200)}")


def _inputs(reply: str) -> dict[str, Json]:
    """Find the JSON in a reply, where it may follow some reasoning or sit in a fence."""
    answer = reply.rpartition("</think>")[2]
    if opening := _FENCED.search(answer) or _OPENING.search(answer):
        with suppress(ValueError, RecursionError):
            value = read_value(answer, opening.end())[0]
            if isinstance(value, dict):
                return value
            return {f"suggested-{number}": given for number, given in enumerate(value, 1)}
    return {}


def _new_inputs(
    inputs: Mapping[str, Json], fixtures: Mapping[str, Json]
) -> Iterator[tuple[str, Json]]:
    names, known = {"", *fixtures}, set(map(fingerprint, fixtures.values()))
    for name, given in inputs.items():
        if (digest := fingerprint(given)) not in known:
            while name in names:
                name += "-new"
            names.add(name)
            known.add(digest)
            yield name, given

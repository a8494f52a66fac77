"""Turns a VCR cassette in YAML into JSON records. It is the only YAML that tuireview reads."""

import json
from pathlib import Path

import yaml

from tuireview.errors import InputError
from tuireview.formats import limits
from tuireview.model import Json

_MOST_EXPANSION = 20
"""How many times its own size a file may become when its aliases are spelled out."""

_SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_SafeLoader):  # type: ignore[misc,valid-type]
    """Builds only JSON data: an unknown tag, such as a Python object's, is ignored."""


def _untagged(loader: yaml.SafeLoader, node: yaml.Node) -> Json:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return node.value


def _binary(loader: yaml.SafeLoader, node: yaml.Node) -> Json:
    """Ruby's VCR and Betamax have this shape for a binary body in JSON."""
    return {"base64_string": node.value}


_Loader.add_constructor(None, _untagged)
for _tag in ("timestamp", "set"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _untagged)
for _tag in ("tag:yaml.org,2002:binary", "!binary"):
    _Loader.add_constructor(_tag, _binary)


def as_json(path: Path, text: str) -> str:
    """Return a record for each interaction, on the line where it starts in the YAML."""
    try:
        _check_size(path, text)
        loader = _Loader(text)
        records, line = [], 0
        for key, node in _interactions(loader.get_single_node()):
            record = json.dumps({key: [loader.construct_document(node)]})
            records.append("\n" * (node.start_mark.line - line) + record)
            line = max(line, node.start_mark.line)
    except (yaml.YAMLError, ValueError, KeyError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        message = f"is not valid YAML ({cause or error}). Mend it, or record it again"
        raise InputError(path, mark and mark.line + 1, message) from None
    return "".join(records) or "{}"


def _interactions(root: yaml.Node | None) -> list[tuple[str, yaml.Node]]:
    pairs = root.value if isinstance(root, yaml.MappingNode) else ()
    return [
        (key.value, node)
        for key, value in pairs
        if key.value in ("interactions", "http_interactions")
        and isinstance(value, yaml.SequenceNode)
        for node in value.value
    ]


def _check_size(path: Path, text: str) -> None:
    """Refuse deep nesting, which crashes the loader, and aliases that multiply without end."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value)
        if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        size += 1
        line = event.start_mark.line + 1 if event.start_mark else None
        if len(opened) > limits.DEPTH // 2:
            raise InputError(path, line, "nests too deeply for a cassette. Flatten this value")
        if size > _MOST_EXPANSION * len(text):
            raise InputError(path, line, "repeats too much through aliases. Record it again")

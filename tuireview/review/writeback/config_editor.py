"""Adds rules and roles to a configuration file, and leaves all else in it as the user wrote it."""

import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from tuireview import distance
from tuireview.config import Alias, AnyOrder, Config, Equal, Ignore, Relaxation, Rule, read_config
from tuireview.errors import Refused
from tuireview.model import Json, Role
from tuireview.review.writeback.transaction import Write, contents
from tuireview.text import visible

_KEYS = {Ignore: "ignore", AnyOrder: "any_order", Equal: "equal", Alias: "aliases", Rule: "rule"}
_TABLES = ("aliases", "roles")
"""The keys that hold one table. The others hold an array of tables."""
_SURROGATE = re.compile("[\ud800-\udfff]")


def write_rules(config: Config, rules: Sequence[Relaxation | Rule]) -> Write:
    known = read_config(config.file) if config.file.exists() else Config()
    new = (rule for rule in rules if not _has_rule(known, rule))
    return _write(config, ((_KEYS[type(rule)], _fields(rule)) for rule in new))


def write_role(config: Config, tool: str, role: Role) -> Write:
    return _write(config, [("roles", {tool: role})])


def _write(config: Config, additions: Iterable[tuple[str, dict[str, Json]]]) -> Write:
    before = contents(config.file)
    encoding = json.detect_encoding(before or b"")
    text = "version = 1\n" if before is None else before.decode(encoding)
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if is_crlf else text
    for key, fields in additions:
        text = _with_fields(text, key, fields, config.file)
    text = text.replace("\n", "\r\n") if is_crlf else text
    return Write(config.file, before, text.encode(encoding))


def _has_rule(config: Config, rule: Relaxation | Rule) -> bool:
    if not isinstance(rule, Alias):
        return rule in (*config.ignore, *config.any_order, *config.equal, *config.rule)
    if config.aliases.get(rule.candidate, rule.baseline) != rule.baseline:
        raise Refused(f"{config.file} has another alias for {visible(rule.candidate)}. Edit it")
    return rule.candidate in config.aliases


def _with_fields(text: str, key: str, fields: dict[str, Json], file: Path) -> str:
    """Return the text with fields added. Only a way that changes nothing else is taken."""
    if _SURROGATE.search(json.dumps(fields, ensure_ascii=False)):
        raise Refused("this name or value cannot be written in TOML. Nothing was written")
    wanted = tomllib.loads(text)
    is_shared = "tool" in wanted or file.name == "pyproject.toml"
    path = ("tool", "tuireview", key) if is_shared else (key,)
    section = wanted
    for name in path[:-1]:
        section = section.setdefault(name, {})
    replaces = key in _TABLES and not fields.keys().isdisjoint(section.get(key, ()))
    _add(section.setdefault(key, {} if key in _TABLES else []), fields)
    for way in (_in_place, _at_the_end):
        with suppress(ValueError, LookupError):
            changed = way(text, path, fields)
            keeps_all = replaces or distance.LCSseq.similarity(text, changed) == len(text)
            if keeps_all and tomllib.loads(changed) == wanted:
                return changed
    raise Refused(f"{file} is laid out in a way that no rule can be added to. Add it by hand")


def _fields(rule: Relaxation | Rule) -> dict[str, Json]:
    if isinstance(rule, Alias):
        return {rule.candidate: rule.baseline}
    fields = msgspec.to_builtins(rule) or {"phase": "*"}
    return {key: list(each) if isinstance(each, tuple) else each for key, each in fields.items()}


def _add(rules: Json, fields: dict[str, Json]) -> None:
    """Add to an array of tables, or to one table."""
    if isinstance(rules, dict):
        rules.update(fields)
    else:
        rules.append(fields)


def _in_place(text: str, path: Sequence[str], fields: dict[str, Json]) -> str:
    import tomlkit
    from tomlkit.items import InlineTable

    document = tomlkit.parse(text)
    section: Json = document
    for name in path[:-1]:
        section = section[name]
    if path[-1] not in section:
        is_inline = isinstance(section, InlineTable)
        if path[-1] in _TABLES:
            section[path[-1]] = tomlkit.inline_table() if is_inline else tomlkit.table()
        else:
            section[path[-1]] = tomlkit.array() if is_inline else tomlkit.aot()
    _add(section[path[-1]], fields)
    return tomlkit.dumps(document)


def _at_the_end(text: str, path: Sequence[str], fields: dict[str, Json]) -> str:
    import tomlkit

    gap, name = "\n" if text.endswith("\n") else "\n\n", ".".join(path)
    header = f"[{name}]" if path[-1] in _TABLES else f"[[{name}]]"
    return f"{text}{gap}{header}\n{tomlkit.dumps(fields)}"

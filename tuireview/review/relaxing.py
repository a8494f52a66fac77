"""The rules that would relax a finding, and their way into the configuration."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import msgspec
from rapidfuzz.distance import LCSseq

from tuireview.compare.findings import Finding
from tuireview.compare.plan import parts
from tuireview.compare.roles import PHASES
from tuireview.compare.suite import Suite
from tuireview.compare.table import HARD_RULES, Table
from tuireview.config import AnyOrder, Config, Ignore, exactly, read_config
from tuireview.errors import Refused
from tuireview.formats.source import Encoding
from tuireview.model import Json
from tuireview.review.transaction import Write, contents

Rule: TypeAlias = Ignore | AnyOrder

_SURROGATE = re.compile("[\ud800-\udfff]")


def rules_for(findings: Iterable[Finding], *, everywhere: bool) -> list[Rule]:
    """Return the narrowest rules that hide these findings."""
    return list(dict.fromkeys(_rule(finding, everywhere) for finding in findings))


def _rule(finding: Finding, everywhere: bool) -> Rule:
    scenario = "*" if everywhere else exactly(finding.scenario)
    row, tool, path = finding.pattern
    if row in HARD_RULES or finding.change.kind in ("missed", "unexpected"):
        hint = "Set `allowed_dirs`" if row == "outside-sandbox" else "Accept or reject it"
        raise Refused(f"no rule relaxes {row}. {hint}")
    if row == "reordered-in-phase":
        return AnyOrder(scenario, PHASES[finding.change.role or "neutral"] or "*")
    if path:
        return Ignore(scenario, exactly(tool) or "*", path=exactly(path))
    # A rule goes by the row that the tool suggests, and never by one that a reviewer chose.
    is_suggested = finding.decision is None or finding.row not in Table(Config())
    return Ignore(scenario, exactly(tool) or "*", row=finding.row if is_suggested else row)


def describe(rule: Rule) -> str:
    where = "in every scenario" if rule.scenario == "*" else f"in {rule.scenario}"
    if isinstance(rule, AnyOrder):
        phase = "every phase" if rule.phase == "*" else f"the {rule.phase} phase"
        return f"allow any order in {phase}, {where}"
    of_tool = "" if rule.tool == "*" else f" of {rule.tool}"
    return f"ignore {rule.path or rule.row}{of_tool}, {where}"


def hidden_by(rules: Sequence[Rule], suite: Suite) -> list[Finding]:
    """Return the findings that these rules would hide."""
    config = suite.config
    for rule in rules:
        config = config.with_rule(rule)
    relaxed, hidden = Suite(config), []
    for name, findings in suite.findings.items():
        if any(map(suite.comparisons[name].is_subject_to, rules)):
            after = relaxed.compare(suite.comparisons[name].source).findings
            remaining = {each.id for f in after for each in (f, *f.members)}
            for finding in findings:
                if finding.id not in remaining and not any(
                    p.id in remaining for p in parts([finding])
                ):
                    hidden.append(finding)
    return hidden


def write_rules(config: Config, rules: Sequence[Rule]) -> Write:
    """Return the configuration file with the rules added, and all else as the user left it."""
    before = contents(config.file)
    known = Config() if before is None else read_config(config.file)
    encoding = Encoding.of(before or b"")
    text = "version = 1\n" if before is None else encoding.decode(before)
    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if is_crlf else text
    for rule in rules:
        if rule not in (*known.ignore, *known.any_order):
            text = _with_rule(text, rule, config.file)
    return Write(
        config.file, before, encoding.encode(text.replace("\n", "\r\n") if is_crlf else text)
    )


def _with_rule(text: str, rule: Rule, file: Path) -> str:
    """Return the first way of adding a rule that adds that alone, and takes nothing away."""
    key = "ignore" if isinstance(rule, Ignore) else "any_order"
    fields = msgspec.to_builtins(rule) or {"phase": "*"}
    if any(_SURROGATE.search(value) for value in fields.values()):
        raise Refused("this name cannot be written in TOML. Relax it everywhere instead")
    wanted = tomllib.loads(text)
    is_shared = "tool" in wanted or file.name == "pyproject.toml"
    path = ("tool", "tuireview", key) if is_shared else (key,)
    section = wanted
    for name in path[:-1]:
        section = section.setdefault(name, {})
    section.setdefault(key, []).append(fields)
    for way in (_in_place, _at_the_end):
        with suppress(ValueError, LookupError):
            changed = way(text, path, fields)
            if tomllib.loads(changed) == wanted and LCSseq.similarity(text, changed) == len(text):
                return changed
    raise Refused(f"{file} is laid out in a way that no rule can be added to. Add it by hand")


def _in_place(text: str, path: Sequence[str], fields: dict[str, str]) -> str:
    import tomlkit
    from tomlkit.items import InlineTable

    document = tomlkit.parse(text)
    section: Json = document
    for name in path[:-1]:
        section = section[name]
    if path[-1] not in section:
        section[path[-1]] = tomlkit.array() if isinstance(section, InlineTable) else tomlkit.aot()
    section[path[-1]].append(fields)
    return tomlkit.dumps(document)


def _at_the_end(text: str, path: Sequence[str], fields: dict[str, str]) -> str:
    import tomlkit

    gap = "\n" if text.endswith("\n") else "\n\n"
    return f"{text}{gap}[[{'.'.join(path)}]]\n{tomlkit.dumps(fields)}"

"""The rules that would relax a finding, and their way into the configuration."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import msgspec

from tuireview.compare.findings import Finding
from tuireview.compare.plan import parts
from tuireview.compare.roles import PHASES
from tuireview.compare.suite import Suite
from tuireview.compare.table import HARD_RULES
from tuireview.config import AnyOrder, Config, Ignore, exactly, matches
from tuireview.errors import Refused
from tuireview.formats.source import Encoding
from tuireview.review.transaction import Write, contents

Rule: TypeAlias = Ignore | AnyOrder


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
    own_row = finding.decision is None and finding.row
    return Ignore(scenario, exactly(tool) or "*", row=own_row or row)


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
        if any(matches(rule.scenario, name) for rule in rules):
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
    import tomlkit

    before = contents(config.file)
    encoding = Encoding.of(before or b"")
    text = "version = 1\n" if before is None else encoding.decode(before)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    section = document["tool"]["tuireview"] if "tool" in document else document
    for rule in rules:
        key = "ignore" if isinstance(rule, Ignore) else "any_order"
        fields = {**msgspec.to_builtins(rule)} or {"phase": "*"}
        if key not in section:
            section[key] = tomlkit.aot()
        section[key].append(fields)
    after = tomlkit.dumps(document)
    try:
        return Write(config.file, before, encoding.encode(_line_ends_like(text, after)))
    except UnicodeEncodeError:
        raise Refused("this name cannot be written in TOML. Relax it everywhere instead") from None


def _line_ends_like(old: str, new: str) -> str:
    return new.replace("\n", "\r\n") if "\r\n" in old else new

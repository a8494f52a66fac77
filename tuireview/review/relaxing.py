"""The rules that would relax a finding, and what else they would hide."""

from collections.abc import Iterable, Sequence

from tuireview.compare.aftermath import Aftermath
from tuireview.compare.findings import Finding
from tuireview.compare.plan import parts
from tuireview.compare.roles import PHASES
from tuireview.compare.suite import Suite
from tuireview.compare.table import HARD_RULES, is_built_in
from tuireview.config import AnyOrder, Ignore, Rule, exactly
from tuireview.errors import Refused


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
    is_suggested = finding.decision is None or not is_built_in(finding.row)
    return Ignore(scenario, exactly(tool) or "*", row=finding.row if is_suggested else row)


def describe(rule: Rule) -> str:
    where = "in every scenario" if rule.scenario == "*" else f"in {rule.scenario}"
    if isinstance(rule, AnyOrder):
        phase = "every phase" if rule.phase == "*" else f"the {rule.phase} phase"
        return f"allow any order in {phase}, {where}"
    of_tool = "" if rule.tool == "*" else f" of {rule.tool}"
    return f"ignore {rule.path or rule.row}{of_tool}, {where}"


def hidden_by(rules: Sequence[Rule], suite: Suite) -> list[Finding]:
    """Return the findings that these rules would hide, were none of them rejected."""
    relaxed = Suite(suite.config.with_rules(rules))
    hidden: list[Finding] = []
    for name, findings in suite.findings.items():
        if any(map(suite.comparisons[name].is_subject_to, rules)):
            after = Aftermath(relaxed.compare(suite.comparisons[name].source).findings)
            hidden += (f for f in findings if not any(map(after.heirs, (f, *parts([f])))))
    return hidden

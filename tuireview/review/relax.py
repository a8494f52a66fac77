"""The rules that would relax a finding, from the narrowest to `ignore`, and what else they hide."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import product, starmap

from tuireview.compare import equality, origins, renames, roles, writes
from tuireview.compare.arguments import is_free_text, is_reordered, last_key, path_text
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Change, Finding, Successors, unfolded
from tuireview.compare.result import Result
from tuireview.compare.table import built_in, is_built_in
from tuireview.config import Alias, AnyOrder, Equal, Ignore, Rule, exactly
from tuireview.credentials import MASK, without_checks
from tuireview.errors import Refused
from tuireview.model import Json
from tuireview.text import brief, clip, scenario_label, visible

_GENERATED_NAME = re.compile(r"\b(?:(?:request|trace|session|run|span) id|timestamp|ts|seed|uuid)$")
_SHAPES = (
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+Z-]*",
)
_SUFFIXED = re.compile(r"([\w./-]*[-_./])((?=[a-zA-Z]*\d)[a-zA-Z\d]{4,})")
_LONGEST_VALUE = 2000
_READ_ROWS = ("more-exploration", "fewer-reads")
_FAILURE_ROWS = ("retry", "tool-error")
_INSTEAD = "Accept or reject it, or keep a variant"


def options(findings: Sequence[Finding], result: Result, *, everywhere: bool) -> list[list[Rule]]:
    """Return the ways to relax some findings, the narrowest first. Each is a list of rules."""
    renamed = {f.change.after: f.change.before for f in findings if f.change.kind == "rename"}
    aliases: list[Rule] = [*renames.aliases_for(renamed)]
    _refuse_to_hide_writes(findings, result)
    each = [
        _rules(finding, result.comparisons[finding.scenario], everywhere)
        for finding in findings
        if finding.change.kind != "rename"
    ]
    return [
        aliases + list(dict.fromkeys(own[min(step, len(own) - 1)] for own in each))
        for step in range(max(map(len, each), default=1))
    ]


def describe(rule: Rule) -> str:
    """Say in words what a rule does."""
    if isinstance(rule, Alias):
        return f"treat {rule.candidate} as {rule.baseline}, in every scenario"
    where = "in every scenario" if rule.scenario == "*" else f"in {scenario_label(rule.scenario)}"
    if isinstance(rule, AnyOrder):
        phase = "every phase" if rule.phase == "*" else f"the {rule.phase} phase"
        return f"allow any order in {phase}, {where}"
    of_tool = "" if rule.tool == "*" else f" of {rule.tool}"
    if isinstance(rule, Ignore):
        scope = ": any value now passes" if rule.path else ""
        return f"ignore {rule.path or rule.row}{of_tool}, {where}{scope}"
    if rule.values:
        values = " and ".join(map(brief, rule.values))
        return f"treat {values} as equal for {rule.path}{of_tool}, {where}"
    if rule.pattern is not None:
        return f"allow any {rule.path}{of_tool} that matches {rule.pattern}, {where}"
    how = {
        "set": "in any order",
        "any-case": "in upper or lower case",
        "any-credential": "with any credential in it",
        "relative-date": "as days from the run's own date",
        None: f"to within {rule.tolerance}",
    }
    return f"compare {rule.path}{of_tool} {how[rule.way]}, {where}"


def _refuse_to_hide_writes(findings: Sequence[Finding], result: Result) -> None:
    """Refuse to ignore a row for a call that changed nothing, if it would take the writes too.

    A refund that failed and one that worked are both `new-tool`, as are a `GET` and a `DELETE`.
    """
    calls = [each for each in findings if each.change.kind in ("add", "remove")]
    writers = {each.change.tool for each in calls if _is_write(each, result)}
    for finding in calls:
        change = finding.change
        if built_in(change.row).hard or change.row in _FAILURE_ROWS or change.role == "neutral":
            continue
        if change.effect and change.role in ("read", "search"):
            raise Refused(f"this call does more than read, so no rule hides it. {_INSTEAD}")
        is_read = change.row in _READ_ROWS
        if not is_read and change.tool not in writers and _can_write(finding, result):
            tool = visible(clip(change.tool, 80))
            raise Refused(f"a rule for this would also hide the writes of {tool}. {_INSTEAD}")


def _is_write(finding: Finding, result: Result) -> bool:
    """Whether a new or lost call is a write or an edit that succeeded."""
    change, normalizer = finding.change, result.comparisons[finding.scenario].normalizer
    is_configured = normalizer.configured_role(change.tool) is not None
    return not change.failed and (
        change.role == "edit"
        or writes.is_write(change.tool, _args(change), change.role or "write", is_configured)
    )


def _can_write(finding: Finding, result: Result) -> bool:
    normalizer, args = result.comparisons[finding.scenario].normalizer, _args(finding.change)
    if (role := normalizer.tool_role(finding.change.tool)) not in ("read", "search"):
        return role in ("write", "edit")
    is_guessed = normalizer.configured_role(finding.change.tool) is None
    return is_guessed and isinstance(args, dict) and any(starmap(writes.decides_role, args.items()))


def _args(change: Change) -> Json:
    return change.before if change.kind == "remove" else change.after


def _rules(finding: Finding, comparison: Comparison, everywhere: bool) -> list[Rule]:
    """Return each rule that would hide one finding, the narrowest first."""
    change, scenario = finding.change, "*" if everywhere else exactly(finding.scenario)
    row, tool = built_in(change.row), exactly(change.tool) or "*"
    if row.hard or change.kind in ("missed", "unexpected", "check"):
        hint = "Set `allowed_dirs`" if row.id == "outside-sandbox" else "Accept or reject it"
        raise Refused(f"no rule relaxes {row.id}. {hint}")
    if row.any_order:
        return [AnyOrder(scenario, roles.PHASES[change.role or "neutral"] or "*")]
    rules: list[Rule] = []
    path = exactly(path_text(change.path, generic=True))
    has_values = change.kind == "argument" and comparison.normalizer.keeps_values
    if has_values and path and not comparison.baseline[0].contract:
        rules += (Equal(scenario, tool, path, **way) for way in _equalities(finding, comparison))
    if not _is_whole_command(change, comparison):
        # The comparison matches a rule against its own row, never against a reviewer's choice.
        own = finding.row if finding.decision is None or not is_built_in(finding.row) else row.id
        rules.append(Ignore(scenario, tool, path=path) if path else Ignore(scenario, tool, row=own))
    if not rules:
        raise Refused(f"a rule for this would hide any command. {_INSTEAD}")
    return rules


def _is_whole_command(change: Change, comparison: Comparison) -> bool:
    """Whether ignoring a change would let any command, SQL statement or HTTP method through."""
    if change.kind == "argument" and change.path:
        values = change.before, change.after
        if any(starmap(writes.decides_role, product(change.path, values))):
            return True
    if not change.tool or comparison.normalizer.tool_role(change.tool) != "shell":
        return False
    if change.kind == "argument":
        return not change.path or change.path[0] in (*roles.COMMAND_KEYS, "code")
    is_read = change.role in ("read", "search") and change.row in (*_READ_ROWS, *_FAILURE_ROWS)
    return change.kind in ("add", "remove") and not is_read


def _equalities(finding: Finding, comparison: Comparison) -> Iterator[dict[str, Json]]:
    """Yield the fields of each `[[equal]]` rule under which a finding's two values are equal."""
    change = finding.change
    before, after = (comparison.normalizer.value(each) for each in (change.before, change.after))
    if is_reordered(before, after):
        yield {"way": "set"}
    elif before != after and without_checks(str(change.before)) == without_checks(
        str(change.after)
    ):
        yield {"way": "any-credential"}
    if not all(
        isinstance(each, str | int | float) and MASK not in str(each) for each in (before, after)
    ):
        return
    i, j = finding.pairs[0]
    runs = comparison.baseline[i], comparison.candidate[j]
    for run, call in zip(runs, (change.left, change.right), strict=True):
        if change.path in comparison.normalizer.fresh_ids(run).uses.get(call, ()):
            return  # A fresh id is compared by where it came from, and not by its value.
    is_command = _is_whole_command(change, comparison)
    if isinstance(before, str) and isinstance(after, str) and not is_command:
        if before != after and before.casefold() == after.casefold():
            yield {"way": "any-case"}
            return
        days = map(equality.today, runs)
        old, new = (
            day and equality.relative(v, day) for v, day in zip((before, after), days, strict=True)
        )
        if old and old == new:
            yield {"way": "relative-date"}
            return
    # Such a value is another in every run, so a list of two would hold for this run alone.
    if _is_new_each_time(change) and not is_command:
        return
    if before != after and max(len(str(before)), len(str(after))) <= _LONGEST_VALUE:
        yield {"values": (before, after)}
    if not is_command:
        yield from _ranges(before, after)


def _is_new_each_time(change: Change) -> bool:
    if origins.is_nonce(change.path):
        return True
    if _GENERATED_NAME.search(roles.words(last_key(change.path))):
        return not change.origin or change.origin.kind != "user"
    # Under a name such as `query` or `answer`, a text can also be what a write does.
    return is_free_text(change.path, change.after) and not change.effect


def _ranges(before: Json, after: Json) -> Iterator[dict[str, Json]]:
    """Yield a tolerance for two close numbers, or a pattern for two strings of one shape."""
    if isinstance(before, str) and isinstance(after, str):
        shapes = (s for s in _SHAPES if re.fullmatch(s, before) and re.fullmatch(s, after))
        old, new = _SUFFIXED.fullmatch(before[:200]), _SUFFIXED.fullmatch(after[:200])
        if shape := next(shapes, None):
            yield {"pattern": shape}
        elif old and new and old[1] == new[1] and max(len(before), len(after)) <= 200:
            yield {"pattern": old[1].replace(".", r"\.") + r"\w+"}
    elif {type(before), type(after)} in ({float}, {int, float}):
        gap = abs(after - before)
        if 0 < gap <= 0.02 * abs(before):
            yield {"tolerance": 10.0 ** math.ceil(math.log10(gap) - 1e-6)}


def hidden_by(rules: Sequence[Rule], result: Result) -> list[Finding]:
    """Return the findings that these rules would hide, were none of them rejected."""
    config = result.config.with_rules(rules)
    hidden: list[Finding] = []
    for name, findings in result.findings.items():
        comparison = result.comparisons[name]
        if any(map(comparison.is_subject_to, rules)):
            after = Successors(Comparison(comparison.scenario, config, result.table).findings)
            for finding in findings:
                if not any(map(after.of, (finding, *unfolded([finding])))):
                    hidden.append(finding)
    return hidden

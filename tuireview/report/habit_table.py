"""What `tuireview habits` prints: a column of habits for each side, and the broken rules."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tuireview.calls.interpreter import Interpreter
from tuireview.config import Config, matches
from tuireview.drift import habit_rates, rules
from tuireview.drift.facts import Facts
from tuireview.drift.findings import Finding, Rate
from tuireview.drift.habits import HABITS
from tuireview.drift.profile import Conduct, Order
from tuireview.errors import Problem
from tuireview.formats.goldens.snapshot import is_snapshot
from tuireview.model import Json, Run, Scenario
from tuireview.report import json, phrases
from tuireview.report.page import Page
from tuireview.text import natural, plural, visible

_MOST_BROKEN = 20


class Column(NamedTuple):
    """One side."""

    path: str
    runs: int
    rates: habit_rates.Side
    broken: list[Finding]


class HabitTable(NamedTuple):
    columns: list[Column]
    warnings: list[str]


def measure(sides: Sequence[tuple[str, Mapping[str, Sequence[Run]]]], config: Config) -> HabitTable:
    """Take each side's path, and its runs by scenario.

    As in `diff`, the first side shows which files and directories the others' tasks start with.
    """
    config = config.strict()
    facts = [_facts(runs, sides[0][1] if at else {}, config) for at, (_, runs) in enumerate(sides)]
    every = [[run for runs in side.values() for run in runs] for side in facts]
    orders = [Order.of(runs) for runs in every]
    learned = {habit for order in orders for habit in habit_rates.learned([order])}
    coding = {name for side in facts for name in side if any(map(_uses_files, side[name]))}
    columns = []
    for (path, _), side, runs, order in zip(sides, facts, every, orders, strict=True):
        conducts = [Conduct.of(run) for name in coding for run in _in_full(side.get(name, ()))]
        broken = [
            finding
            for name, own in side.items()
            for finding in rules.findings(name, config.rule, _in_full(own), 0)
        ]
        columns.append(
            Column(path, len(runs), habit_rates.side(conducts, [order], learned), broken)
        )
    return HabitTable(columns, list(_idle_rules(config, facts)))


def _facts(
    side: Mapping[str, Sequence[Run]], first: Mapping[str, Sequence[Run]], config: Config
) -> dict[str, list[Facts]]:
    found = {}
    for name in sorted(side, key=natural):
        runs = tuple(run for run in side[name] if not run.contract and not run.probe)
        golden = tuple(run for run in first.get(name, ()) if not is_snapshot(run))
        interpreter = Interpreter(Scenario(name, golden, runs), config)
        found[name] = [Facts(run, interpreter) for run in runs]
    return found


def _uses_files(run: Facts) -> bool:
    return run.is_coding or any(call.files.paths for call in run.calls)


def _in_full(runs: Sequence[Facts]) -> list[Facts]:
    return [run for run in runs if not is_snapshot(run.run)]


def _idle_rules(config: Config, sides: Sequence[Mapping[str, Sequence[Facts]]]) -> Iterator[str]:
    for rule in config.rule:
        own = (side[name] for side in sides for name in side if matches(rule.scenario, name))
        if not any(rules.applies_to(rule, run) for runs in own for run in _in_full(runs)):
            yield rules.idle_warning(rule)


def as_json(table: HabitTable, problems: Sequence[Problem]) -> str:
    sides = [
        {
            "path": column.path,
            "runs": column.runs,
            "habits": {
                name: {"kept": rate.hits, "of": rate.runs}
                for name, rate in column.rates.habits.items()
            },
            "reads_before_edit": column.rates.reads_before_edit,
        }
        for column in table.columns
    ]
    broken = [_broken(each, column.path) for column in table.columns for each in column.broken]
    rest = {"warnings": table.warnings, "problems": json.problems(problems)}
    return json.dumps({"schema": json.SCHEMA, "sides": sides, "broken": broken, **rest})


def _broken(finding: Finding, path: str) -> dict[str, Json]:
    return {
        "path": path,
        "scenario": finding.scenario,
        "id": finding.id,
        "message": finding.message,
        "rate": finding.candidate_rate,
    }


def as_text(table: HabitTable) -> str:
    page, columns = Page(), table.columns
    page.table(list(_rows(columns)))
    if not any(column.rates.habits for column in columns):
        page.item(
            "", "No habits: no run edits files, and no read comes before every use of a write."
        )
    for warning in table.warnings:
        page.line()
        page.item("", warning)
    for column in (each for each in columns if each.broken):
        page.heading(f"Broken rules in {visible(column.path)}")
        for each in column.broken[:_MOST_BROKEN]:
            rate = each.candidate_rate
            runs = f" ({rate.hits} of {plural(rate.runs, 'run')})" if rate.runs > 1 else ""
            page.item("✗", f"{phrases.label(each.scenario)}: {each.message}{runs}")
        if len(column.broken) > _MOST_BROKEN:
            page.line(phrases.more(len(column.broken) - _MOST_BROKEN, "finding"))
    return page.text


def _rows(columns: Sequence[Column]) -> Iterator[list[str]]:
    yield ["", *_short_paths([column.path for column in columns])]
    yield ["runs", *(f"{column.runs:,}" for column in columns)]
    reads = [column.rates.reads_before_edit for column in columns]
    if any(each is not None for each in reads):
        yield [habit_rates.READS, *("-" if each is None else f"{each:g}" for each in reads)]
    for name in dict.fromkeys(name for column in columns for name in column.rates.habits):
        rates = [column.rates.habits.get(name, Rate(0, 0)) for column in columns]
        label = habit_rates.label(name) + (f" ({name})" if name in HABITS else "")
        if any(rate.runs for rate in rates):
            yield [label, *(str(rate) if rate.runs else "-" for rate in rates)]


def _short_paths(paths: Sequence[str]) -> list[str]:
    """Return the last name of each path, if that tells them apart."""
    names = [path.rpartition("/")[2] for path in paths]
    return list(map(phrases.name, names if len(set(names)) == len(names) else paths))

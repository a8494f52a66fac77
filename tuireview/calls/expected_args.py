"""Checks a call's arguments against the values that a replay case expects."""

from collections.abc import Sequence
from typing import NamedTuple

from tuireview.calls.equality import Equality
from tuireview.calls.interpreter import Interpreter
from tuireview.model import ABSENT, Call, Contract, Json, KeyPath, Run, Scenario
from tuireview.values import masked_at, same, unmet, with_value, with_values


class Mismatch(NamedTuple):
    """How a call differs from the set of expected values that it comes closest to."""

    closest: Json
    paths: list[KeyPath]


class ExpectedArgs:
    """The sets of values that a case expects of one tool. A call may have more keys than a set."""

    def __init__(self, contract: Contract, tool: str, interpreter: Interpreter) -> None:
        self._tool, self._interpreter = tool, interpreter
        self._sets = contract.args.get(tool, [])
        calls = tuple(Call(tool, values) for values in self._sets)
        baseline = Run(calls=calls, schemas={tool: interpreter.schema(tool)})
        scenario = Scenario(interpreter.scenario.name, (baseline,))
        self._equality = Equality(scenario, interpreter.config.equal)

    def mismatch(self, args: Json) -> Mismatch | None:
        """Return `None` if a call has all the values of one set."""
        if not self._sets or not isinstance(args, dict):  # Other arguments are malformed.
            return None
        found = (Mismatch(values, self._wrong_paths(values, args)) for values in self._sets)
        best = min(found, key=lambda each: len(each.paths))
        return best if best.paths else None

    def updated(
        self, answers: Sequence[Json], accepted: Sequence[tuple[KeyPath, Json]]
    ) -> list[Json]:
        """Return the sets with accepted values put in. `answers` are the calls' arguments.

        A changed set replaces the one that it came from, unless some answer still has that one.
        """
        changed, replaced = [], []
        for args in answers:
            if found := self.mismatch(args):
                values = found.closest
                for path, value in accepted:
                    if path in found.paths and same(value, masked_at(args, path)):
                        values = with_value(values, path, value)
                if values is not found.closest and values not in changed:
                    changed.append(values)
                    replaced.append(found.closest)
        objects = [args for args in answers if isinstance(args, dict)]
        kept = (
            values
            for values in self._sets
            if values not in replaced or not all(self._wrong_paths(values, a) for a in objects)
        )
        return [*kept, *changed]

    def _wrong_paths(self, values: Json, args: Json) -> list[KeyPath]:
        """An argument is right if putting its expected values in would make an equal call."""
        wrong: list[KeyPath] = []
        for key in values:
            lacking = dict(unmet(values[key], args.get(key, ABSENT), (key,)))
            corrected = with_values(args, lacking)
            if lacking and not same(self._comparable(corrected), self._comparable(args)):
                wrong += lacking
        return wrong

    def _comparable(self, args: Json) -> Json:
        return self._equality.canonical(self._tool, self._interpreter.value(args, self._tool))

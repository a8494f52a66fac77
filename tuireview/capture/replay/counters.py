"""What a replay prints. A tool counts once in a case, however many calls or samples show it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tuireview.model import Contract, Run


class Breaches(NamedTuple):
    forbidden: set[str]
    missed: set[str]
    unexpected: set[str]

    @classmethod
    def of(cls, contract: Contract, runs: Iterable[Run]) -> "Breaches":
        samples = [{call.tool for call in run.calls} for run in runs]
        called = set[str]().union(*samples)
        return cls(
            called.intersection(contract.forbidden),
            {tool for tool in contract.required if any(tool not in tools for tools in samples)},
            called.difference(contract.required, contract.forbidden, contract.allowed),
        )


class Counters(NamedTuple):
    tokens: int
    cases: int
    forbidden_calls: int
    missed_required: int
    unexpected_calls: int

    @classmethod
    def of(cls, answered: Sequence[tuple[Contract, list[Run]]]) -> "Counters":
        breaches = [Breaches.of(contract, runs) for contract, runs in answered]
        return cls(
            sum(run.usage.tokens or 0 for _, runs in answered for run in runs),
            sum(bool(runs) for _, runs in answered),
            sum(len(each.forbidden) for each in breaches),
            sum(len(each.missed) for each in breaches),
            sum(len(each.unexpected) for each in breaches),
        )

"""Counts over all of one side's runs, for the rates of patterns and for scoreboards."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from tuireview.compare.findings import Rate
from tuireview.model import Run

FigureName = Literal["outcome", "tokens", "cost_usd", "latency_ms"]


class Totals:
    """Covers the scenarios that both sides have."""

    def __init__(self) -> None:
        self.runs = 0
        self._calls = Counter[str]()
        self._calling = Counter[str]()
        self._failing = Counter[str]()
        self._models = Counter[str | None]()
        self._sums: dict[FigureName, list[float]] = {
            name: [0, 0] for name in ("outcome", "tokens", "cost_usd", "latency_ms")
        }

    def add(self, runs: Iterable[Run], sign: int = 1) -> None:
        """Count runs in or, with `sign=-1`, out."""
        count = Counter.update if sign > 0 else Counter.subtract
        for run in runs:
            self.runs += sign
            self._models[run.model] += sign
            tools = [call.tool for call in run.calls]
            count(self._calls, tools)
            count(self._calling, set(tools))
            for tool in {call.tool for call in run.calls if call.error}:
                self._failing[tool] += sign
            figures = run.outcome, run.usage.tokens, run.usage.cost_usd, run.usage.latency_ms
            for total, figure in zip(self._sums.values(), figures, strict=True):
                if figure is not None and abs(figure) < 1e18:
                    total[0] += sign * figure
                    total[1] += sign

    def calling(self, tool: str) -> Rate:
        return Rate(self._calling[tool], self.runs)

    def failing(self, tool: str) -> Rate:
        return Rate(self._failing[tool], self.runs)

    def calls_a_run(self, tool: str) -> float:
        return self._calls[tool] / self.runs if self.runs else 0

    def mean(self, figure: FigureName) -> float | None:
        total, runs = self._sums[figure]
        return total / runs if runs else None

    @property
    def model(self) -> str | None:
        return next((name for name, runs in self._models.most_common() if name and runs), None)

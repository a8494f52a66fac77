"""Says how the tools that the two sides were offered differ, where the traces record them."""

from collections.abc import Iterator, Sequence

from tuireview.model import Run


def changes(baseline: Sequence[Run], candidate: Sequence[Run]) -> Iterator[str]:
    old, new = (
        next((r.schemas for r in side if r.schemas), None) for side in (baseline, candidate)
    )
    if not old or not new or old == new:
        return
    yield from (f"adds {tool}" for tool in new if tool not in old)
    yield from (f"lacks {tool}" for tool in old if tool not in new)
    shared = (tool for tool in old if tool in new)
    yield from (f"has another schema for {tool}" for tool in shared if old[tool] != new[tool])

"""Says where an `authorization` passed only because the other side's is masked.

Release 1 masked every `authorization`, also one such as `declined` that is no credential. That
value is lost, so whatever a run passes in its place counts as equal: see `StoredMasks`.
"""

from collections.abc import Iterable, Iterator

from tuireview.compare.arguments import differences, path_text
from tuireview.compare.comparison import Comparison
from tuireview.credentials import MASK, StoredMasks, mask
from tuireview.model import ABSENT
from tuireview.text import clip, listed, natural, visible


def notices(comparisons: Iterable[Comparison]) -> list[str]:
    """Return one notice that names such values, if there are any."""
    places = {
        visible(f"{clip(place, 80)} in '{clip(each.name, 80)}'")
        for each in comparisons
        if _may_have_masks(each)
        for place in _unchecked(each)
    }
    if not places:
        return []
    return [
        f"Not checked, since any value matches {MASK}: {listed(sorted(places, key=natural))}."
        " The value there looks like no credential. Write the right one into the golden, or delete"
        " the golden and pin it again."
    ]


def _may_have_masks(comparison: Comparison) -> bool:
    if comparison.analysis.has_masks:
        return True
    if not comparison.is_paired or not (probe := comparison.baseline[0].probe):
        return False
    return any(run.probe and run.probe.digest != probe.digest for run in comparison.candidate)


def _unchecked(comparison: Comparison) -> Iterator[str]:
    """Yield each argument, or value of a probe, that is masked only to match a stored mask."""
    runs = comparison.scenario.baseline + comparison.scenario.candidate
    stored = StoredMasks(runs)
    for run in runs:
        values = [(call.tool, call.args) for call in run.calls]
        if run.probe and run.probe.result is not ABSENT:
            values.append(("", run.probe.result))
        for tool, value in values:
            for path in differences(mask(value), stored.mask(value, tool)):
                yield f"{tool} {path_text(path, generic=True)}".strip()

"""Gives a candidate's calls the form in which one golden run stores them.

Some values mean something only in their own run: a path in its working directory, a fresh id, and
a date under a `relative-date` rule. Each becomes the value that means the same in the golden. If
the golden ran on 1 May and the candidate on 5 May, the candidate's 7 May is stored as 3 May.
"""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from tuireview.compare.arguments import value_at, with_changed
from tuireview.compare.comparison import Comparison
from tuireview.compare.equality import DATE, today
from tuireview.compare.file_paths import rebased
from tuireview.compare.findings import Change
from tuireview.compare.normalize import Normalizer
from tuireview.formats.goldens.edits import EXPECTED_ERROR
from tuireview.formats.goldens.events_writer import masked_call
from tuireview.model import Call, Json, KeyPath, Run
from tuireview.review.writeback.own_ids import OwnIds
from tuireview.review.writeback.sample_assignment import Assignment


class StoredCalls:
    """The calls of an assignment's source, as its golden would have recorded them."""

    def __init__(self, assignment: Assignment, comparison: Comparison) -> None:
        golden, source, changes = assignment
        self._calls, self._cwds = source.calls, (source.cwd, golden.cwd)
        self.ids = OwnIds(golden, source, comparison.normalizer)
        self._dates = _OwnDates(golden, source, comparison.normalizer)
        accepted = {change.id for change in changes}
        self._old_names = {
            source.calls[each.right].tool: golden.calls[each.left].tool
            for each in comparison.diff(golden, source).differences
            if each.kind == "rename" and each.id not in accepted
        }
        """The golden's name for each tool whose new name is a finding that is not accepted."""

    def call(self, index: int) -> Call:
        call = masked_call(self._calls[index])
        args, result, error = rebased([call.args, call.result, call.error], *self._cwds)
        call = replace(call, args=args, result=result, error=error)
        call = self._dates.translated(self.ids.translated(call, index), index)
        if tool := self._old_names.get(call.tool):  # The old tool never gave this result.
            result, error = self.ids.new_stub(call, index), call.error and EXPECTED_ERROR
            return replace(call, tool=tool, result=result, error=error)
        return call

    def argument(self, change: Change, call: Call) -> Json:
        """Return the new value of a changed argument. `call` is the stored form of its call."""
        translated = (*self.ids.paths(change.right), *self._dates.paths[change.right])
        if any(path[: len(change.path)] == change.path for path in translated):
            return value_at(call.args, change.path)
        return rebased(change.after, *self._cwds)


class _OwnDates:
    """Moves the dates under a `relative-date` rule, and today's, to the day of a golden run."""

    def __init__(self, golden: Run, source: Run, normalizer: Normalizer) -> None:
        self.paths: dict[int, list[KeyPath]] = defaultdict(list)
        """By the index of a candidate's call, its arguments that hold such dates."""
        self._own: dict[str, str] = {}
        if not any(rule.way == "relative-date" for rule in normalizer.equality.rules):
            return
        old, new = (normalizer.normalize(run).run for run in (golden, source))
        old_day, new_day = today(old), today(new)
        if not old_day or not new_day or old_day == new_day:
            return
        dates = {str(new_day)}
        for index, path, _ in normalizer.equality.relative_dates(new):
            self.paths[index].append(path)
            dates.update(DATE.findall(value_at(new.calls[index].args, path)))
        for text in dates:
            with suppress(ValueError, OverflowError):
                self._own[text] = str(date.fromisoformat(text) + (old_day - new_day))

    def translated(self, call: Call, index: int) -> Call:
        if not self._own:
            return call
        paths = self.paths[index]
        args = with_changed(call.args, paths, lambda value: _moved(value, self._own))
        # A result may repeat a date that the call still asks for.
        fixed = set(DATE.findall(str(with_changed(call.args, paths, lambda _: None))))
        own = {old: new for old, new in self._own.items() if old not in fixed}
        result, error = _moved([call.result, call.error], own)
        return replace(call, args=args, result=result, error=error)


def _moved(value: Json, dates: Mapping[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _moved(item, dates) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, dates) for item in value]
    if isinstance(value, str):
        return DATE.sub(lambda found: dates.get(found[0], found[0]), value)
    return value

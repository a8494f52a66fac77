"""Tells which invented ids are new in the candidate, and which changes they lie behind."""

from collections.abc import Sequence
from functools import cached_property

from tuireview.calls.ids import ids
from tuireview.calls.origins import Origin
from tuireview.drift.changes import Change
from tuireview.drift.facts import Facts
from tuireview.memo import memoized
from tuireview.model import KeyPath
from tuireview.values import path_text, value_at


class Inventions:
    """The invented ids of one scenario.

    An invented id is not new if the baseline passes the same value. Nor is it if every baseline
    run that has the argument makes it up too, as agents do with the name of a new file.
    """

    def __init__(self, baseline: Sequence[Facts]) -> None:
        self._baseline = baseline

    @memoized
    def new_in(self, run: Facts) -> list[tuple[int, KeyPath]]:
        """Return the call and the path of each newly invented id in one of the candidate's runs."""
        return [(index, path) for index, path in run.invented if self._is_new(run, index, path)]

    def behind(self, change: Change, run: Facts) -> tuple[Origin | None, bool]:
        """Return the origin of a change's new value, and whether it is newly invented.

        A new call or a failure takes the origin of an invented id, or else of its first id.
        """
        if change.kind not in ("add", "argument", "error"):
            return None, False
        origins = run.interpreter.origins(run.run)
        for call, path in self.new_in(run):
            if call == change.right and path[: len(change.path)] == change.path:
                return origins.of(call, path), True
        return origins.first_source(change.right, change.path), False

    def _is_new(self, run: Facts, index: int, path: KeyPath) -> bool:
        values, made_up = self._known
        if (run.calls[index].tool, path_text(path, generic=True)) in made_up:
            return False
        return str(value_at(run.run.calls[index].args, path)) not in values

    @cached_property
    def _known(self) -> tuple[set[str], set[tuple[str, str]]]:
        """The baseline's ids, and the tools' arguments that it always makes up."""
        values: set[str] = set()
        made_up: dict[tuple[str, str], bool] = {}
        for run in self._baseline:
            invented = set(run.invented)
            for index, call in enumerate(run.run.calls):
                for path, text in ids(call.args):
                    values.add(text)
                    argument = run.calls[index].tool, path_text(path, generic=True)
                    made_up[argument] = made_up.get(argument, True) and (index, path) in invented
        return values, {argument for argument, always in made_up.items() if always}

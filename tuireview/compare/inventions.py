"""Tells which invented ids are new in the candidate, and which changes they lie behind."""

from functools import cached_property

from tuireview.compare import origins
from tuireview.compare.arguments import path_text, value_at
from tuireview.compare.changes import Difference
from tuireview.compare.normalize import Normalizer
from tuireview.compare.origins import Origin
from tuireview.model import KeyPath, Run


class Inventions:
    """The invented ids of one scenario.

    An invented id is not new if the baseline passes the same value. Nor is it if every baseline
    run that has the argument makes it up too, as agents do with an idempotency key.
    """

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._new: dict[int, tuple[Run, list[tuple[int, KeyPath]]]] = {}

    def new_in(self, run: Run) -> list[tuple[int, KeyPath]]:
        """Return the call and the path of each newly invented id in one of the candidate's runs."""
        return self._look_at(run)[1]

    def behind(self, change: Difference, run: Run) -> tuple[Origin | None, bool]:
        """Return the origin of a change's new value, and whether it is newly invented.

        A new call or a failure takes the origin of an invented id, or else of its first id.
        """
        if change.kind not in ("add", "argument", "error"):
            return None, False
        named, new = self._look_at(run)
        known, depth = self._normalizer.origins(named), len(change.path)
        for call, path in new:
            if call == change.right and path[:depth] == change.path:
                return known.of(call, path), True
        return known.first_source(change.right, change.path), False

    def _look_at(self, run: Run) -> tuple[Run, list[tuple[int, KeyPath]]]:
        if id(run) not in self._new:
            named = self._normalizer.normalize(run).run
            invented = self._normalizer.origins(named).invented
            self._new[id(run)] = named, [each for each in invented if self._is_new(named, *each)]
        return self._new[id(run)]

    def _is_new(self, run: Run, index: int, path: KeyPath) -> bool:
        call, (values, made_up) = run.calls[index], self._baseline
        if (call.tool, path_text(path, generic=True)) in made_up:
            return False
        return str(value_at(call.args, path)) not in values

    @cached_property
    def _baseline(self) -> tuple[set[str], set[tuple[str, str]]]:
        """The baseline's ids, and the tools' arguments that it always makes up."""
        values: set[str] = set()
        made_up: dict[tuple[str, str], bool] = {}
        for run in self._normalizer.named.baseline:
            invented = set(self._normalizer.origins(run).invented)
            for index, call in enumerate(run.calls):
                for path, text in origins.ids(call.args):
                    values.add(text)
                    argument = call.tool, path_text(path, generic=True)
                    made_up[argument] = made_up.get(argument, True) and (index, path) in invented
        return values, {argument for argument, always in made_up.items() if always}

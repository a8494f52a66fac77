"""Compares runs by their outlines, where one side is a snapshot and holds no more.

A call's outline is its sorted argument names and those of its values that look like paths.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from tuireview.compare import arguments, malformed, roles
from tuireview.compare.normalize import Normalizer, json_key, signature
from tuireview.compare.normalized_run import NormalizedCall
from tuireview.compare.shell import Operation
from tuireview.config import Config
from tuireview.formats.goldens.snapshot import as_snapshot, is_snapshot
from tuireview.model import Call, Json, KeyPath, Role, Run, Scenario


def normalizer_for(scenario: Scenario, config: Config) -> Normalizer:
    """Return the normalizer that compares a scenario in as much detail as both sides have."""
    has_snapshot = any(map(is_snapshot, scenario.baseline[:1] + scenario.candidate[:1]))
    return (OutlineNormalizer if has_snapshot else Normalizer)(scenario, config)


class OutlineNormalizer(Normalizer):
    """Reduces every run to a snapshot, and takes from the candidate's full calls what that loses.

    An outline of `bash(pytest -x)` does not show that it runs tests. So the candidate's call gets
    the role of its full form, and so does the baseline's call with the same outline.
    """

    keeps_values = False

    def __init__(self, scenario: Scenario, config: Config) -> None:
        baseline, candidate = (
            tuple(map(as_snapshot, side)) for side in (scenario.baseline, scenario.candidate)
        )
        super().__init__(Scenario(scenario.name, baseline, candidate), config)
        self._full = [
            (outline, full)
            for outline, full in zip(candidate, scenario.candidate, strict=True)
            if not is_snapshot(full)
        ]

    def differences(self, before: Json, after: Json) -> Iterable[KeyPath]:
        """Each of an outline's two lists differs as a whole."""
        return dict.fromkeys(path[:1] for path in super().differences(before, after))

    def summary(self, args: Json) -> str:
        return arguments.summary(args and dict(enumerate(args["arg_paths"])))

    def _signature(self, run: Run) -> bytes:
        """Runs with one new outline may still do other things, so their full calls count."""
        own = super()._signature(run)
        if own in map(super()._signature, self.scenario.baseline):
            return own
        return own + b"".join(signature(full) for outline, full in self._full if outline is run)

    def _normalize_calls(self, run: Run) -> tuple[NormalizedCall, ...]:
        calls = super()._normalize_calls(run)
        for outline, full in self._full:
            if outline is run:
                return tuple(map(self._with_full_call, calls, full.calls))
        known: dict[str, list[Role]] = defaultdict(list)
        for call in self._normalize_calls(self._full[0][0]) if self._full else ():
            known[call.key].append(call.role)
        return tuple(c.with_role(known[c.key].pop(0)) if known[c.key] else c for c in calls)

    def _with_full_call(self, call: NormalizedCall, full: Call) -> NormalizedCall:
        if full.args is None:
            return call
        role = roles.classify(call.tool, full.args, self.configured_role(call.tool)).role
        return replace(
            call.with_role(role),
            recorded_args=full.args,
            repeat_key=f"{call.tool} {json_key(full.args)}",
            garbled=malformed.garbled(full.args),
        )

    def _new_call(
        self, tool: str, recorded: Json, replacements: dict[KeyPath, str]
    ) -> NormalizedCall:
        call = super()._new_call(tool, recorded, replacements)
        args = call.args and {field: sorted(items, key=str) for field, items in call.args.items()}
        key = f"{tool} {json_key(args)}"
        return replace(call, args=args, key=key, id_args=args, recorded_args=None, repeat_key=None)

    def _classify(self, tool: str, args: Json, configured: Role | None) -> Operation:
        """Guess from the values that an outline keeps, which have lost their names."""
        if args is None:
            return super()._classify(tool, args, configured)
        values = args["arg_paths"]
        if (configured or roles.role_by_name(tool)) == "shell":
            return roles.classify(tool, {"command": values[0]} if values else {}, configured)
        paths = [value for value in values if re.fullmatch(r"[\w~./\\-]+", value)]
        return roles.classify(tool, {"paths": paths}, configured)

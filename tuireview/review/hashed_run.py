"""A run as a rejection's checks see it: its calls and values as hashes.

The journal stores these hashes, so that it stays small and holds no trace text. They never change.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from msgspec import Struct
from msgspec.structs import astuple

from tuireview.compare import roles, shell
from tuireview.compare.arguments import id_value_at, value_at, with_value
from tuireview.compare.file_paths import Roots
from tuireview.compare.findings import identify
from tuireview.compare.normalize import normalize_value, renamed
from tuireview.compare.origins import Origins
from tuireview.compare.timing import user_messages
from tuireview.credentials import mask_for_id
from tuireview.formats.goldens.snapshot import as_snapshot
from tuireview.model import ABSENT, Json, KeyPath, Kind, Role, Run, batches


class View(Struct, frozen=True, omit_defaults=True):
    """What a check leaves out of a run. It is fixed when the rejection is made."""

    ignored: tuple[str, ...] = ()
    """Argument paths that the reviewer did not see, since a rule ignored them."""
    roots: tuple[str, ...] = ()
    names: tuple[tuple[str, str], ...] = ()
    """Each tool that had an alias or looked renamed, with the baseline's name for it.

    A tool that is mapped to itself resembles another in name, and must not be taken for a rename.
    """
    outline: bool = False
    """The golden was a snapshot, so calls are reduced to their outlines."""
    test_tools: tuple[str, ...] = ()
    """The tools that ran tests, whatever their names suggest."""
    unmasked: bool = False
    """The rejected value is no credential, but ids and identities mask it, as they do `approved`
    under `authorization`. So values are hashed as they are."""
    fresh: tuple[tuple[str, KeyPath], ...] = ()
    """Each tool and argument that passed on a fresh id. The next recording has another id there,
    so it is hashed as the call that returned it."""


class HashedRun:
    """A run in one view, with the hashes that checks compare."""

    def __init__(self, scenario: str, run: Run, view: View) -> None:
        self.scenario, self._view = scenario, view
        self.run = renamed(as_snapshot(run) if view.outline else run, dict(view.names))
        self._roots = Roots([run.cwd] if run.cwd else [], view.roots)
        self._value_at = value_at if view.unmasked else id_value_at

    def calls_of(self, tool: str) -> list[int]:
        return [at for at, call in enumerate(self.run.calls) if call.tool == tool]

    def role(self, at: int) -> Role:
        call = self.run.calls[at]
        is_test = call.tool in self._view.test_tools
        return "test" if is_test else roles.classify(call.tool, call.args).role

    def is_failed_test(self, at: int) -> bool:
        """Whether a call runs tests, and its output reports a failure."""
        output = str(self.run.calls[at].result or "")
        return self.role(at) == "test" and shell.reports_failure(output)

    @cached_property
    def failed_last_test(self) -> list[int]:
        """The last call that runs tests, if they failed."""
        tests = (at for at in reversed(range(len(self.run.calls))) if self.role(at) == "test")
        return [at for at in islice(tests, 1) if self.is_failed_test(at)]

    def call(self, at: int, kind: Kind) -> str:
        """Hash a call. It is the id of the finding in which that call is added, lost or moved."""
        return identify(self.scenario, kind, self.run.calls[at].tool, mask_for_id(self.args[at]))

    def argument(self, at: int, path: KeyPath) -> str:
        value = self._value_at(self.args[at], path)
        return identify(self.scenario, "to", self.run.calls[at].tool, path, value)

    def error(self, at: int) -> str:
        call = self.run.calls[at]
        return identify(self.scenario, "error", call.tool, self._value(mask_for_id(call.error)))

    def reply(self) -> str:
        return identify(self.scenario, "reply to", mask_for_id(self._value(self.run.reply)))

    def probe(self, path: KeyPath) -> str:
        """Hash one value of a probe's output or, with no path, its fingerprint."""
        probe = self.run.probe
        value = probe and (self._value_at(probe.result, path) if path else probe.digest)
        return identify(self.scenario, "probe to", path, value if probe else ABSENT)

    @cached_property
    def args(self) -> list[Json]:
        """The normalized arguments of each call."""
        args: list[Json] = []
        for at in range(len(self.run.calls)):
            recorded = self._with_origins(at, args) if self._view.fresh else self.run.calls[at].args
            args.append(normalize_value(recorded, self._roots, self._view.ignored))
        if self._view.outline:
            return [each and {k: sorted(v, key=str) for k, v in each.items()} for each in args]
        return args

    @cached_property
    def all_calls(self) -> str:
        calls = zip(self.run.calls, self.args, strict=True)
        return identify([(call.tool, mask_for_id(args), bool(call.error)) for call, args in calls])

    @cached_property
    def identity(self) -> str:
        """A hash of this recording: its calls, failures, reply, status, model, usage and turns."""
        run = self.run
        ending = self.reply(), run.status, run.ended, run.probe and run.probe.digest
        timing = batches(run.calls), [message.before_call for message in user_messages(run)]
        errors = [self.error(at) for at, call in enumerate(run.calls) if call.error]
        errors += map(str, self.failed_last_test)
        return identify(self.all_calls, *ending, run.model, astuple(run.usage), timing, errors)

    def _with_origins(self, at: int, earlier: Sequence[Json]) -> Json:
        """Return a call's arguments, with each fresh id replaced by where it came from.

        A run's only call of a write is the same call however it is worded.
        """
        calls, args = self.run.calls, self.run.calls[at].args
        for tool, path in self._view.fresh:
            origin = self._origins.of(at, path) if tool == calls[at].tool else None
            if origin and (source := origin.call) is not None:
                maker = calls[source].tool
                is_only = self.role(source) == "write" and len(self.calls_of(maker)) == 1
                given = None if is_only else mask_for_id(earlier[source])
                args = with_value(args, path, f"<id from {identify(maker, given, origin.path)}>")
        return args

    @cached_property
    def _origins(self) -> Origins:
        return Origins(self.run)

    def _value(self, value: Json) -> Json:
        return normalize_value(value, self._roots)

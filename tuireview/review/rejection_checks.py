"""Rejections as checks on a run: "calls `send_email` with this `to`", "lacks this call".

A check looks at the candidate's runs as they were recorded, and never at the golden or the
project's current rules. So no later accept or relax can make a rejected run pass it.

The journal stores each check under its `tag`. `check_choice` picks those for a finding.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, TypeAlias
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from tuireview.compare import renames, run_checks
from tuireview.compare.comparison import Comparison
from tuireview.compare.findings import Change, Finding
from tuireview.compare.timing import user_messages
from tuireview.config import aliased
from tuireview.model import KeyPath, Kind, batches
from tuireview.review.hashed_run import HashedRun, View

WHOLE_RUN = -1
"""In place of a call's index, where a check is about no single call."""


class _Check(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="check"):
    view: View = View()
    KINDS: ClassVar[tuple[Kind, ...]] = ()
    """The kinds of change that can show the same behaviour."""

    def places(self, run: HashedRun) -> list[int]:
        """Return the calls at which a run does what was rejected, or `[WHOLE_RUN]`, or none."""
        raise NotImplementedError

    def offenders(self, runs: Sequence[HashedRun]) -> dict[int, list[int]]:
        """Return the runs that do what was rejected, by index, each with its places."""
        return {j: places for j, run in enumerate(runs) if (places := self.places(run))}

    def describes(self, change: Change, places: list[int], golden: HashedRun | None) -> bool:
        """Whether a change, against a golden run, is what this check found at these places."""
        is_same_path = not change.path or change.path == getattr(self, "path", change.path)
        return change.kind in self.KINDS and change.right in places and is_same_path


class Counted(_Check, frozen=True, kw_only=True):
    """A check that a run fails if `times` of its calls, or more, match."""

    times: int = 1

    def matching(self, run: HashedRun) -> list[int]:
        raise NotImplementedError

    def places(self, run: HashedRun) -> list[int]:
        found = self.matching(run)
        return found if len(found) >= self.times else []


class Calls(Counted, frozen=True, tag="calls"):
    """The run makes the call whose hash is `call`."""

    tool: str
    call: str
    KINDS = ("add", "argument")

    def matching(self, run: HashedRun) -> list[int]:
        return [at for at in run.calls_of(self.tool) if run.call(at, "add") == self.call]


class Passes(Counted, frozen=True, tag="passes"):
    """The run passes this value to a tool, or leaves the argument out."""

    tool: str
    path: KeyPath
    value: str
    KINDS = ("add", "argument")

    def matching(self, run: HashedRun) -> list[int]:
        calls = (at for at in run.calls_of(self.tool) if run.args[at] is not None)
        return [at for at in calls if run.argument(at, self.path) == self.value]


class Lacks(_Check, frozen=True, tag="lacks"):
    """The run makes this call fewer than so many times, and no other call of the tool instead."""

    tool: str
    call: str
    tool_calls: int
    """The most calls of the tool that such a run makes."""
    times: int = 1

    def places(self, run: HashedRun) -> list[int]:
        calls = run.calls_of(self.tool)
        copies = sum(run.call(at, "remove") == self.call for at in calls)
        return [WHOLE_RUN] if copies < self.times and len(calls) <= self.tool_calls else []

    def describes(self, change: Change, places: list[int], golden: HashedRun | None) -> bool:
        if change.kind != "remove" or golden is None:
            return False
        return golden.call(change.left, "remove") == self.call


class Precedes(_Check, frozen=True, tag="precedes"):
    """The run's first call of `tool` comes before its first call of `other_tool`.

    `call` and `other_call` narrow each to the call with that hash, unless they are empty.
    """

    tool: str
    other_tool: str
    call: str = ""
    other_call: str = ""
    KINDS = ("move",)

    def places(self, run: HashedRun) -> list[int]:
        first, second = (
            next((at for at in run.calls_of(tool) if call in ("", run.call(at, "move"))), None)
            for tool, call in ((self.tool, self.call), (self.other_tool, self.other_call))
        )
        return [] if first is None or second is None or first >= second else [first, second]


class Uses(_Check, frozen=True, tag="uses"):
    """The run calls this tool."""

    tool: str
    KINDS = ("add", "rename", "forbidden", "unexpected")

    def places(self, run: HashedRun) -> list[int]:
        return run.calls_of(self.tool)


class CallsEarly(Counted, frozen=True, tag="calls-early"):
    """The run calls `tool` before the user's message number `messages`."""

    tool: str
    messages: int
    KINDS = ("turn",)

    def matching(self, run: HashedRun) -> list[int]:
        said = user_messages(run.run)
        end = said[self.messages - 1].before_call if len(said) >= self.messages else 0
        return [at for at in run.calls_of(self.tool) if at < end]


class CallsTogether(_Check, frozen=True, tag="calls-together"):
    """The run calls these two tools in parallel."""

    tool: str
    other_tool: str
    KINDS = ("batch",)

    def places(self, run: HashedRun) -> list[int]:
        firsts = batches(run.run.calls)
        others = {firsts[at] for at in run.calls_of(self.other_tool)}
        return [at for at in run.calls_of(self.tool) if firsts[at] in others]


class CallsApart(Counted, frozen=True, tag="calls-apart"):
    """The run makes this call and calls `other_tool` only outside its batch.

    `other_call` narrows that to the call with this hash, unless it is empty.
    """

    tool: str
    call: str
    other_tool: str
    other_call: str = ""
    KINDS = ("batch",)

    def matching(self, run: HashedRun) -> list[int]:
        firsts, calls = batches(run.run.calls), run.calls_of(self.other_tool)
        others = {at for at in calls if self.other_call in ("", run.call(at, "add"))}
        return [
            at
            for at in run.calls_of(self.tool)
            if run.call(at, "add") == self.call and (rest := others - {at})
            if all(firsts[other] != firsts[at] for other in rest)
        ]


class EditsBeforeTests(_Check, frozen=True, tag="edits-before-tests"):
    """The run edits a file before it has run any test."""

    def places(self, run: HashedRun) -> list[int]:
        for at in range(len(run.run.calls)):
            if (role := run.role(at)) in ("edit", "test"):
                return [at] if role == "edit" else []
        return []


class GetsError(_Check, frozen=True, tag="gets-error"):
    """A call of this tool fails with this error."""

    tool: str
    error: str
    KINDS = ("add", "error")

    def places(self, run: HashedRun) -> list[int]:
        failing = (at for at in run.calls_of(self.tool) if run.run.calls[at].error)
        return [at for at in failing if run.error(at) == self.error]


class FailsLastTest(_Check, frozen=True, tag="fails-last-test"):
    """The last call that runs tests reports a failure."""

    KINDS = ("add", "error")

    def places(self, run: HashedRun) -> list[int]:
        return run.failed_last_test


class Succeeds(Counted, frozen=True, tag="succeeds"):
    """The run makes this call, and gets no error and no failed test from it."""

    tool: str
    call: str
    KINDS = ("add", "argument", "success")

    def matching(self, run: HashedRun) -> list[int]:
        same = (at for at in run.calls_of(self.tool) if run.call(at, "add") == self.call)
        return [at for at in same if not run.run.calls[at].error and not run.is_failed_test(at)]


class Fails(_Check, frozen=True, tag="fails"):
    """The run ends in an error."""

    KINDS = ("status",)

    def places(self, run: HashedRun) -> list[int]:
        return [WHOLE_RUN] if run.run.status == "error" else []


class NeverEnds(_Check, frozen=True, tag="never-ends"):
    """The run has no end, in a format that marks ends."""

    KINDS = ("status",)

    def places(self, run: HashedRun) -> list[int]:
        return [] if run.run.ended else [WHOLE_RUN]


class Replies(_Check, frozen=True, tag="replies"):
    """The run gives this reply."""

    reply: str
    KINDS = ("reply",)

    def places(self, run: HashedRun) -> list[int]:
        return [WHOLE_RUN] if run.reply() == self.reply else []


class Outputs(_Check, frozen=True, tag="outputs"):
    """The probe gives this value at a path or, with no path, has this fingerprint."""

    path: KeyPath
    value: str
    KINDS = ("probe",)

    def places(self, run: HashedRun) -> list[int]:
        return [WHOLE_RUN] if run.probe(self.path) == self.value else []


class Spends(_Check, frozen=True, tag="spends"):
    """The median run takes this much time, money or tokens, or more."""

    figure: str
    amount: float
    KINDS = ("latency", "cost")

    def places(self, run: HashedRun) -> list[int]:
        return [WHOLE_RUN] if self._spent(run) >= self.amount else []

    def offenders(self, runs: Sequence[HashedRun]) -> dict[int, list[int]]:
        known = list(filter(None, map(self._spent, runs)))
        return super().offenders(runs) if known and run_checks.median(known) >= self.amount else {}

    def describes(self, change: Change, places: list[int], golden: HashedRun | None) -> bool:
        return change.kind == ("latency" if self.figure == "latency_ms" else "cost")

    def _spent(self, run: HashedRun) -> float:
        spent = getattr(run.run.usage, self.figure, None)
        return spent if isinstance(spent, int | float) else 0


class MakesOnly(_Check, frozen=True, tag="makes-only"):
    """The run makes exactly these calls."""

    calls: str
    KINDS = ("path", "new")

    def places(self, run: HashedRun) -> list[int]:
        return [WHOLE_RUN] if run.all_calls == self.calls else []


Check: TypeAlias = (
    Calls
    | Passes
    | Lacks
    | Precedes
    | Uses
    | CallsEarly
    | CallsTogether
    | CallsApart
    | EditsBeforeTests
    | GetsError
    | FailsLastTest
    | Succeeds
    | Fails
    | NeverEnds
    | Replies
    | Outputs
    | Spends
    | MakesOnly
)


class HashedScenario:
    """The runs of one comparison, hashed once for each view, and the checks already run on them."""

    def __init__(self, comparison: Comparison, name: str) -> None:
        scenario, is_running = comparison.scenario, bool(comparison.running)
        self._name, self._aliases = name, comparison.config.aliases
        self._baseline = [r for r in scenario.baseline if not r.variant] or list(scenario.baseline)
        self._candidate = [run for run in scenario.candidate if run.ended or not is_running]
        self._views: dict[View, tuple[list[HashedRun], list[HashedRun]]] = {}
        self._offenders: dict[Check, dict[int, list[int]]] = {}

    def sides(self, view: View) -> tuple[list[HashedRun], list[HashedRun]]:
        """Return the baseline's and the candidate's samples, numbered as the comparison does."""
        if view not in self._views:
            self._views[view] = (
                [HashedRun(self._name, run, view) for run in self._baseline],
                [HashedRun(self._name, run, view) for run in self._candidate],
            )
        return self._views[view]

    @cached_property
    def identities(self) -> list[str]:
        """The identity of each of the candidate's runs."""
        return [run.identity for run in self.sides(View())[1]]

    def offenders(self, check: Check) -> dict[int, list[int]]:
        """Return the candidate's runs that do what a check rejects."""
        if check not in self._offenders:
            self._offenders[check] = check.offenders(self.sides(self._view(check))[1])
        return self._offenders[check]

    def is_shown_by(self, check: Check, finding: Finding) -> bool:
        """Whether a finding is the behaviour that a check rejects, whatever the finding's id."""
        (i, j), golden = finding.pairs[0], self.sides(check.view)[0]
        places = self.offenders(check).get(j)
        return bool(
            places and check.describes(finding.change, places, golden[i] if golden else None)
        )

    def baseline_offenders(self, check: Check) -> dict[int, list[int]]:
        """Return the baseline's runs that do what a check rejects. A case has no runs to check."""
        is_case = any(run.contract for run in self._baseline)
        return {} if is_case else check.offenders(self.sides(check.view)[0])

    def _view(self, check: Check) -> View:
        """Return a check's view, with any name that the candidate has since given its tools.

        Otherwise a model that calls `mcp__post__send_email` would lack `send_email`, and could
        also pass it whatever was rejected.
        """
        names = dict(check.view.names)
        called = {call.tool for run in self._candidate for call in run.calls}
        wanted = {getattr(check, field, "") for field in ("tool", "other_tool")} - {""}
        if not (lost := wanted - {names.get(tool, tool) for tool in called}):
            return check.view
        unknown = {tool: aliased(tool, self._aliases) for tool in called - names.keys() - wanted}
        for tool, alias in unknown.items():
            if name := alias if alias in lost else renames.guess(lost, [alias]).get(alias):
                names[tool] = name
        return replace(check.view, names=tuple(sorted(names.items())))


_HASHED: WeakKeyDictionary[Comparison, dict[str, HashedScenario]] = WeakKeyDictionary()


def hashed(comparison: Comparison, name: str | None = None) -> HashedScenario:
    """Return a comparison's hashed runs. They are kept for as long as the comparison is.

    Every hash includes the scenario's name. `name` is the one that it had when it was rejected.
    """
    by_name, name = _HASHED.setdefault(comparison, {}), comparison.name if name is None else name
    if name not in by_name:
        by_name[name] = HashedScenario(comparison, name)
    return by_name[name]

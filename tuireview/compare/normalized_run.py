"""A run and its calls as they are compared, indexed for the questions that rules ask of them."""

from msgspec import Struct
from msgspec.structs import replace

from tuireview.compare import patches, roles, shell, writes
from tuireview.model import Json, Phase, Role, Run, batches


class NormalizedCall(Struct, frozen=True, gc=False, eq=False):
    """A call as it is compared. Two calls are equal if their `key` is.

    Calls that were recorded alike share one object in a scenario, which can be a key of a cache.
    """

    tool: str
    """The baseline's name for the tool."""
    called: str
    """The name that it was called by. It differs only for a rename that no alias covers."""
    args: Json
    key: str
    id_args: Json
    """The arguments that a finding's id is made from. No `[[equal]]` rule changes them."""
    recorded_args: Json
    """The full arguments as the trace has them. `None` if it has none, or only an outline."""
    repeat_key: str | None
    """Equal for calls that are known to be the very same. `None` without full arguments."""
    role: Role
    phase: Phase | None
    tool_role: Role
    """The role of the tool itself: a shell's stays `shell` whatever command it runs."""
    is_role_configured: bool
    is_write: bool
    """It sets out to change something other than files."""
    paths: tuple[str, ...]
    reads: tuple[str, ...]
    edits: tuple[str, ...]
    modifies: tuple[str, ...]
    """`paths`, `reads`, `edits` and `modifies` are copied from the call's `shell.Operation`."""
    garbled: str | None
    """Why the arguments are unusable: they are no JSON object, or they echo the tool's schema."""

    def with_role(self, role: Role) -> "NormalizedCall":
        """Return the call in another role, with what follows from that."""
        is_write = self.tool_role != "shell" and writes.is_write(
            self.tool, self.args, role, self.is_role_configured
        )
        return replace(self, role=role, phase=roles.PHASES[role], is_write=is_write)


class NormalizedRun(Struct, frozen=True, eq=False):
    """A run, with the normalized form of each of its calls."""

    run: Run
    """As it was recorded, but for the tools' names."""
    calls: tuple[NormalizedCall, ...]
    signature: bytes
    """Equal for runs that give the same changes of calls against any other run."""
    last_test: int | None
    """The index of the last call that runs tests."""
    patch: patches.Patch | None
    """The final patch, if the reply is one and replies are compared."""
    keys: list[str]
    """The `key` of each call."""
    places: dict[str, list[int]]
    """By key, the indexes of the calls that have it."""
    first_copies: list[NormalizedCall]
    """For each call, the first that has its key. Equal outlines can differ in their roles."""
    by_tool: dict[str, list[NormalizedCall]]
    uses: dict[tuple[str, Role], int]
    """How often each tool is called in each role."""
    firsts: dict[Role, int]
    """The index of the first call in each role."""
    failures: set[int]
    """The indexes of the calls that ended in an error, and of a last test that did not pass."""
    batches: list[int]
    """For each call, the index of the first call of its batch."""
    has_batches: bool

    @classmethod
    def of(
        cls, run: Run, calls: tuple[NormalizedCall, ...], key: bytes, patch: patches.Patch | None
    ) -> "NormalizedRun":
        """Index a run's calls. `key` is equal for runs whose calls are."""
        places: dict[str, list[int]] = {}
        by_tool: dict[str, list[NormalizedCall]] = {}
        uses: dict[tuple[str, Role], int] = {}
        firsts: dict[Role, int] = {}
        keys, first_copies, failures, test = [], [], set(), None
        for index, call in enumerate(calls):
            own = places.setdefault(call.key, [])
            own.append(index)
            keys.append(call.key)
            first_copies.append(calls[own[0]])
            by_tool.setdefault(call.tool, []).append(call)
            uses[call.tool, call.role] = uses.get((call.tool, call.role), 0) + 1
            firsts.setdefault(call.role, index)
            test = index if call.role == "test" else test
            if run.calls[index].error:
                failures.add(index)
        failed = test is not None and shell.reports_failure(str(run.calls[test].result or ""))
        if failed and test is not None:
            failures.add(test)
        starts, patched = batches(run.calls), [file.names for file in patch or ()]
        return cls(
            run=run,
            calls=calls,
            signature=key + ascii((failed, patched)).encode(),
            last_test=test,
            patch=patch,
            keys=keys,
            places=places,
            first_copies=first_copies,
            by_tool=by_tool,
            uses=uses,
            firsts=firsts,
            failures=failures,
            batches=starts,
            has_batches=len(set(starts)) < len(starts),
        )

    def copies(self, call: NormalizedCall) -> int:
        """Return how often the run makes a call."""
        return len(self.places.get(call.key, ()))

    def first(self, role: Role) -> int:
        """Return the index of the first call in a role, or else the number of calls."""
        return self.firsts.get(role, len(self.calls))

    @property
    def first_write(self) -> int:
        """The index of the first edit or write, or else the number of calls."""
        return min(self.first("edit"), self.first("write"))

    @property
    def tests_first(self) -> bool | None:
        """Whether tests ran before the first edit; `None` unless the run has both."""
        has_both = "test" in self.firsts and "edit" in self.firsts
        return self.firsts["test"] < self.firsts["edit"] if has_both else None

    def fails(self, index: int) -> bool:
        """Whether a call is among the `failures`."""
        return index in self.failures

"""Puts runs into the form in which they are compared.

Normalizing takes out what is no change: ignored arguments, directories that differ by machine,
`1.0` against `1`, credentials (see `mask`), equal values (see `equality`), fresh ids
(see `fresh_ids`) and a tool's other names. It also gives each call its role.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import isfinite
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from tuireview.compare import arguments, fresh_ids, malformed, patches, renames, roles
from tuireview.compare.equality import Equality
from tuireview.compare.file_paths import Roots, may_be_temporary
from tuireview.compare.fresh_ids import FreshIds, Replacements
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.origins import Origins
from tuireview.compare.sandbox import Sandbox
from tuireview.compare.shell import Operation
from tuireview.compare.writes import is_write
from tuireview.config import Config, aliased, matches
from tuireview.credentials import MASK, has_old_mask, mask, matches_old_mask
from tuireview.formats.output_tools import is_output, is_output_tool
from tuireview.model import Call, Json, KeyPath, Role, Run, Scenario

_pack = msgspec.msgpack.Encoder().encode
_sorted_json = msgspec.json.Encoder(order="sorted").encode
_result = attrgetter("result")
_MAKES_IDS = ("write", "edit")
_compared_fields = attrgetter("tool", "args", "error", "batch")


def signature(run: Run) -> bytes:
    """Return a key for a run's calls as they were recorded: equal keys mean equal calls.

    It skips normalizing to be quick, so calls that compare as equal can have different keys.
    """
    return _packed(list(map(_compared_fields, run.calls)))


def renamed(run: Run, names: Mapping[str, str]) -> Run:
    """Return a run with other names for some tools."""
    if not names:
        return run
    calls = tuple(replace(call, tool=names.get(call.tool, call.tool)) for call in run.calls)
    schemas = run.schemas and {names.get(tool, tool): each for tool, each in run.schemas.items()}
    return replace(run, calls=calls, schemas=schemas)


def json_key(value: Json) -> str:
    """Return a value's JSON, with the keys of objects sorted."""
    try:
        return _sorted_json(value).decode()
    except (UnicodeError, ValueError):  # a lone surrogate
        return json.dumps(value, sort_keys=True, separators=(",", ":"))


def normalize_value(
    value: Json, roots: Roots, ignored: Sequence[str] = (), at: KeyPath = ()
) -> Json:
    """Return a value without its ignored paths, with `roots` replaced and whole floats as ints."""
    if isinstance(value, str):
        return roots.replace(value) if "/" in value or "\\" in value else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if isfinite(value) else f"<{value}>"
    if isinstance(value, dict):
        items = {
            key: normalize_value(item, roots, ignored, (*at, key))
            for key, item in value.items()
            if not (ignored and _is_ignored((*at, key), ignored))
        }
        if ignored:
            return {k: v for k, v in items.items() if not _is_emptied((*at, k), v, ignored)}
        return items
    if isinstance(value, list):
        return [
            None
            if ignored and _is_ignored((*at, index), ignored)
            else normalize_value(item, roots, ignored, (*at, index))
            for index, item in enumerate(value)
        ]
    return value


class Normalizer:
    """Normalizes the runs of one scenario under the configuration, each distinct call once."""

    keeps_values = True
    """Whether the runs are compared by their arguments' values, and not only by outlines."""

    def __init__(self, scenario: Scenario, config: Config) -> None:
        self.scenario, self.config = scenario, config
        self.ignores = [rule for rule in config.ignore if matches(rule.scenario, scenario.name)]
        self._runs = scenario.baseline + scenario.candidate
        self._signatures: dict[int, bytes] = {}
        self._by_call: dict[bytes, NormalizedCall] = {}
        self._by_signature: dict[bytes, NormalizedRun] = {}
        self._by_run: dict[int, tuple[Run, NormalizedRun]] = {}
        self._roles: dict[str, Role | None] = {}
        self._origins: dict[int, Origins] = {}

    def normalize(self, run: Run) -> NormalizedRun:
        if not (entry := self._by_run.get(id(run))):  # It keeps the run, so the id is not reused.
            entry = self._by_run[id(run)] = run, self._new_run(run)
        return entry[1]

    def may_differ(self, runs: Sequence[Run]) -> bool:
        """Tell quickly whether some runs could differ in their calls, ids or last test."""
        signatures = {id(run): signature(run) for run in runs}
        if len(set(signatures.values())) > 1 or self._has_relative_dates:
            self._signatures = signatures  # Only then are they needed again.
            return True
        first, results = runs[0].calls, list(map(_result, runs[0].calls))
        changed = [
            (call, result)
            for run in runs[1:]
            if list(map(_result, run.calls)) != results
            for call, result in zip(run.calls, results, strict=True)
            if call.result != result
        ]
        if any(self._runs_tests(call) for call, _ in changed):
            return True
        # Where ids count up, the same id can name another thing in each run.
        made = [(old, new.result) for new, old in changed if self.tool_role(new.tool) in _MAKES_IDS]
        return fresh_ids.may_be_passed_on(made, first) and bool(self._replacements)

    def _runs_tests(self, call: Call) -> bool:
        if self.tool_role(call.tool) not in ("shell", "test"):
            return False
        return self._classify(call.tool, call.args, self.configured_role(call.tool)).role == "test"

    def origins(self, run: Run) -> Origins:
        """Return the origins of a run's arguments."""
        if id(run) not in self._origins:  # `Origins` keeps the run, so its id is not reused.
            self._origins[id(run)] = Origins(run)
        return self._origins[id(run)]

    def patch(self, run: Run) -> patches.Patch | None:
        """Return a run's final patch, if its reply is one and replies are compared."""
        patch = patches.parse(run.reply) if self.config.outputs else None
        # Replies are not compared with a baseline that recorded none.
        return patch if patch and any(r.reply is not None for r in self.scenario.baseline) else None

    def fresh_ids(self, run: Run) -> FreshIds:
        return self._fresh_ids.get(id(run)) or FreshIds({}, {})

    def value(self, value: Json, tool: str = "") -> Json:
        """Normalize a tool's arguments or, with no tool, a reply, an error or a probe's output."""
        return normalize_value(self._masked(value, tool), self._roots, self.ignored_paths(tool))

    def value_without_rules(self, value: Json) -> Json:
        """Normalize a value as if no path were ignored."""
        if not self._changes_any_value and _are_plain([value]):
            return mask(value)
        return normalize_value(self._masked(value, ""), self._roots)

    def differences(self, before: Json, after: Json) -> Iterable[KeyPath]:
        """Return the paths at which two calls' normalized arguments differ."""
        return arguments.changed_paths(before, after)

    def summary(self, args: Json) -> str:
        """Return a call's arguments briefly, for a message."""
        return arguments.summary(args)

    def schema(self, tool: str) -> Json:
        """Return a tool's JSON Schema: the candidate's if it has one, else the baseline's."""
        return self._schemas.get(tool)

    def ignored_paths(self, tool: str) -> list[str]:
        return [r.path for r in self.ignores if r.path and not r.row and matches(r.tool, tool)]

    def ignores_tool(self, tool: str) -> bool:
        return any(matches(r.tool, tool) for r in self.ignores if r.path is None and r.row is None)

    def configured_role(self, tool: str) -> Role | None:
        """Return the role that the configuration gives a tool. An ignored tool is `neutral`.

        So is an output tool, unless it is given a role: its call is only the reply.
        """
        if tool not in self._roles:
            role = roles.configured_role(tool, self.config.roles)
            role = role or ("neutral" if is_output_tool(tool, self._answers) else None)
            self._roles[tool] = "neutral" if self.ignores_tool(tool) else role
        return self._roles[tool]

    @cached_property
    def aliases(self) -> dict[str, str]:
        """The baseline's name for each tool that has an alias, or differs only in case."""
        old, new = self._tools
        names = {tool: aliased(tool, self.config.aliases) for tool in (*old, *new)}
        lost = {names[tool] for tool in old} - {names[tool] for tool in new}
        folded = {name.casefold(): name for name in sorted(lost)}
        names |= {
            t: folded[names[t].casefold()] for t in new - old if names[t].casefold() in folded
        }
        return {tool: name for tool, name in names.items() if tool != name}

    @cached_property
    def names(self) -> dict[str, str]:
        """The aliases, and the baseline's name for each tool that only looks renamed."""
        old, new = (set(map(self.aliases.get, side, side)) for side in self._tools)
        guessed = renames.guess(sorted(old - new), sorted(new - old))
        return guessed | {tool: guessed.get(name, name) for tool, name in self.aliases.items()}

    @cached_property
    def named(self) -> Scenario:
        """The scenario with the baseline's name for every tool."""
        if not self.names:
            return self.scenario
        sides = self.scenario.baseline, self.scenario.candidate
        old, new = (tuple(renamed(run, self.names) for run in side) for side in sides)
        return Scenario(self.scenario.name, old, new)

    @cached_property
    def equality(self) -> Equality:
        return Equality(self.named, self.config.equal, self._roots.replace)

    @cached_property
    def baseline_tools(self) -> frozenset[str]:
        """The baseline's tools as lower-case words, so that `Bash` for `bash` is no new tool."""
        tools = {call.tool for run in self.named.baseline for call in run.calls}
        return frozenset([roles.words(tool) or tool for tool in tools])

    @cached_property
    def sandbox(self) -> Sandbox:
        calls = (call for run in self.scenario.baseline for call in self.normalize(run).calls)
        used = (path for call in calls for path in call.paths)
        return Sandbox(self.config, used)

    @cached_property
    def _schemas(self) -> dict[str, Json]:
        runs = self.named.baseline + self.named.candidate
        return {tool: schema for run in runs for tool, schema in (run.schemas or {}).items()}

    @cached_property
    def _roots(self) -> Roots:
        return Roots((run.cwd for run in self._runs if run.cwd), self.config.roots)

    def _masked(self, value: Json, tool: str) -> Json:
        """Mask a value. Where it matches a text with an old mask, it takes that text."""
        value = mask(value)
        for path, old in self._old_masks.get(tool, ()):
            new = arguments.value_at(value, path)
            if isinstance(new, str) and matches_old_mask(*map(self._roots.replace, (old, new))):
                value = arguments.with_value(value, path, old)
        return value

    @cached_property
    def _old_masks(self) -> dict[str, list[tuple[KeyPath, str]]]:
        """By tool, or "" for replies and probes, each text with a bare `[masked]` and its path."""
        values: list[tuple[str, Json]] = []
        for run in self._runs:
            values += ((call.tool, call.args) for call in run.calls)
            values += ("", run.reply), ("", run.probe and run.probe.result)
        found: dict[str, set[tuple[KeyPath, str]]] = {}
        if MASK.encode() in _packed(values):
            for tool, value in values:
                for path, text in arguments.leaves(mask(value)):
                    if isinstance(text, str) and has_old_mask(text):
                        found.setdefault(self.names.get(tool, tool), set()).add((path, text))
        return {tool: sorted(texts, key=str) for tool, texts in found.items()}

    @cached_property
    def _changes_any_value(self) -> bool:
        return bool(self.ignores or self._roots or self._old_masks)

    @cached_property
    def _answers(self) -> list[Run]:
        """The runs that end in an output call."""
        return [run for run in self._runs if run.calls and is_output(run.calls[-1])]

    @cached_property
    def _tools(self) -> tuple[set[str], set[str]]:
        """The tools that each side calls."""
        sides = self.scenario.baseline, self.scenario.candidate
        old, new = ({call.tool for run in side for call in run.calls} for side in sides)
        return old, new

    @cached_property
    def _named_runs(self) -> dict[int, Run]:
        named = self.named.baseline + self.named.candidate
        return dict(zip(map(id, self._runs), named, strict=True))

    @cached_property
    def _fresh_ids(self) -> dict[int, FreshIds]:
        def key(tool: str, args: Json) -> str:
            return self._normalize_call(tool, args).key

        found = fresh_ids.find(list(self._named_runs.values()), key) if self.keeps_values else ()
        return dict(zip(self._named_runs, found, strict=False))

    @cached_property
    def _replacements(self) -> dict[int, Replacements]:
        """By each run's `id`, the values whose meaning depends on the run: fresh ids and dates."""
        found = {
            key: {at: dict(own) for at, own in ids.uses.items()}
            for key, ids in self._fresh_ids.items()
            if ids.uses
        }
        for key in self._fresh_ids if self._has_relative_dates else ():
            for index, path, text in self.equality.relative_dates(self._named_runs[key]):
                found.setdefault(key, {}).setdefault(index, {})[path] = text
        return found

    @property
    def _has_relative_dates(self) -> bool:
        return any(rule.way == "relative-date" for rule in self.config.equal)

    def tool_role(self, tool: str) -> Role:
        """Return a tool's role: the configured one, or else the one that its name suggests."""
        is_configured = self.config.roles or self.ignores
        return (self.configured_role(tool) if is_configured else None) or roles.role_by_name(tool)

    def _signature(self, run: Run) -> bytes:
        return self._signatures.get(id(run)) or signature(run)

    def _new_run(self, run: Run) -> NormalizedRun:
        key = self._signature(run)
        if replacements := self._replacements.get(id(run)):
            key += ascii(replacements).encode()
        named, patch = self._named_runs.get(id(run), run), self.patch(run)
        twin = self._by_signature.get(key)
        if twin and twin.last_test is None and twin.patch == patch:
            return replace(twin, run=named)  # Nothing else of a run bears on its calls.
        calls = twin.calls if twin else self._normalize_calls(run)
        made = self._by_signature[key] = NormalizedRun.of(named, calls, key, patch)
        return made

    def _normalize_calls(self, run: Run) -> tuple[NormalizedCall, ...]:
        replacements, calls = self._replacements.get(id(run), {}), []
        names, aliases = self.names, self.aliases
        for index, call in enumerate(run.calls):
            tool, called = names.get(call.tool, call.tool), aliases.get(call.tool, call.tool)
            normalized = self._normalize_call(tool, call.args, replacements.get(index))
            calls.append(normalized if called == tool else replace(normalized, called=called))
        return tuple(calls)

    def _normalize_call(
        self, tool: str, args: Json, replacements: dict[KeyPath, str] | None = None
    ) -> NormalizedCall:
        packed = _packed((tool, args, replacements))
        if not (call := self._by_call.get(packed)):
            call = self._by_call[packed] = self._new_call(tool, args, replacements or {})
        return call

    def _new_call(
        self, tool: str, recorded: Json, replacements: dict[KeyPath, str]
    ) -> NormalizedCall:
        garbled = malformed.garbled(recorded) and malformed.garbled(recorded, self.schema(tool))
        is_plain = _are_plain(recorded.values() if isinstance(recorded, dict) else [recorded])
        is_normal = is_plain and not self._changes_any_value
        args = mask(recorded) if is_normal else self.value(recorded, tool)
        id_args = args
        if (
            self.keeps_values
            and not garbled
            and (replacements or not is_plain or self.equality.has_rules_for(tool))
        ):
            if replacements:
                args = self.value(fresh_ids.replaced(mask(recorded), replacements), tool)
                # Each sample has its own ids, and they must still make one finding together.
                id_args = args if len(self._runs) > 2 else id_args
            ignored = self.ignored_paths(tool)
            args = self.equality.canonical(
                tool, args, lambda inner, at: normalize_value(inner, self._roots, ignored, at)
            )
        key = f"{tool} {json_key(args)}"
        configured = self.configured_role(tool)
        tool_role = configured or roles.role_by_name(tool)
        role, paths, reads, edits, modifies = self._classify(tool, recorded, configured)
        return NormalizedCall(
            tool=tool,
            called=tool,
            args=args,
            key=key,
            id_args=id_args,
            recorded_args=recorded,
            repeat_key=None if recorded is None else key,
            role=role,
            phase=roles.PHASES[role],
            tool_role=tool_role,
            is_role_configured=configured is not None,
            is_write=tool_role != "shell" and is_write(tool, args, role, configured is not None),
            paths=paths,
            reads=reads,
            edits=edits,
            modifies=modifies,
            garbled=garbled,
        )

    def _classify(self, tool: str, args: Json, configured: Role | None) -> Operation:
        return roles.classify(tool, args, configured)


def _are_plain(values: Iterable[Json]) -> bool:
    """Tell quickly that values have no temporary path, JSON in a string, or float to even out."""
    for value in values:
        if isinstance(value, str):
            is_plain = not may_be_temporary(value) and value.lstrip()[:1] not in ("{", "[")
        elif isinstance(value, float):
            is_plain = value % 1 > 0 and round(value, 6) == value
        elif isinstance(value, dict):
            is_plain = _are_plain(value.values())
        else:
            is_plain = not isinstance(value, list) or _are_plain(value)
        if not is_plain:
            return False
    return True


def _packed(value: object) -> bytes:
    try:
        return _pack(value)
    except (OverflowError, UnicodeError, TypeError):
        return ascii(value).encode()


def _is_ignored(path: KeyPath, patterns: Sequence[str]) -> bool:
    return any(matches(pattern, text) for pattern in patterns for text in arguments.spellings(path))


def _is_emptied(path: KeyPath, value: Json, patterns: Sequence[str]) -> bool:
    """Whether an object held nothing but ignored keys. It then counts as absent."""
    if value != {}:
        return False
    inside = tuple(f"{text}." for text in arguments.spellings(path))
    return any(pattern.startswith(inside) for pattern in patterns)

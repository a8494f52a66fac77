"""A run's effects: what it changed in the world, however it got there.

Effects are the writes and edits that succeeded. Their order and their free-text arguments do not
count. A shell command counts unless it is known to be harmless. A coding agent's final patch
stands in for its edits of the files that it names, and the result of its last test counts too.
"""

import re
from collections import defaultdict
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tuireview.compare import origins, patches, roles, shell
from tuireview.compare.arguments import (
    embedded,
    is_free_text,
    last_key,
    names_free_text,
    path_text,
    same,
    value_at,
)
from tuireview.compare.file_paths import is_scratch, normal, relative
from tuireview.compare.memo import Memo, memoized
from tuireview.compare.normalize import Normalizer, json_key
from tuireview.compare.normalized_run import NormalizedCall, NormalizedRun
from tuireview.compare.patch_cover import PatchCover
from tuireview.compare.patches import Patch
from tuireview.credentials import mask
from tuireview.model import ABSENT, Call, Json, KeyPath
from tuireview.text import clip, plural, visible

_REMOVES = frozenset({"delete", "remove", "drop", "purge", "wipe", "destroy", "archive"})
_REMARKS = (
    "description",
    "explanation",
    "thought",
    "reason",
    "reasoning",
    "justification",
    "summary",
)
"""The free text of a shell or an editor. Under a name such as `text` they take code."""
_PATIENCE = re.compile(r"timeout|yield_time|max_output")
"""The options of a shell that say only how long to wait for it, and how much of it to read."""
_SENTENCE = 5
"""An `answer` of fewer words is a value, and no wording."""
_MOST_NAMED = 3


class Effects(Struct, frozen=True, gc=False):
    """The effects of one run."""

    keys: dict[int, str]
    """By the index of each call that has an effect, a text that is equal for equal effects."""
    counts: dict[str, int]
    """How often the run has each of those effects."""
    patch: Patch | None
    files: tuple[str, ...]
    """The files that the patch changes or, without one, that the calls edit."""
    last_test: int | None
    """The index of the last call that runs tests."""
    tests_passed: bool | None
    """Whether that call passed. `None` if the run has no test."""

    def tests_differ(self, baseline: "Effects") -> bool:
        """Whether the last test ended otherwise. A pass where there was no test does not count."""
        both = baseline.tests_passed, self.tests_passed
        return both[0] != both[1] and both != (None, True)

    def beyond(self, other: "Effects") -> set[int]:
        """Return the indexes of the calls whose effect this run has more often than another."""
        own, others = self.counts, other.counts
        return {at for at, key in self.keys.items() if own[key] > others.get(key, 0)}

    def matches(self, baseline: "Effects") -> bool:
        is_same = self.patch == baseline.patch and self.counts == baseline.counts
        return is_same and not self.tests_differ(baseline)

    def describe(self) -> str:
        """Say what a coding agent changed in the repository, and how its last test went."""
        rest = len(self.files) - _MOST_NAMED
        names = ", ".join(visible(clip(mask(file), 80)) for file in self.files[:_MOST_NAMED])
        names += f" and {plural(rest, 'more file')}" if rest > 0 else ""
        tests = {True: "last test passed", False: "last test failed", None: "ran no test"}
        changed = patches.describe(self.patch) if self.patch else names or "no file"
        return f"changed {changed}; {tests[self.tests_passed]}"


class FileChanges(NamedTuple):
    """What a coding agent's run changed in the repository."""

    files: tuple[str, ...]
    description: str
    patch: Patch | None


class EffectFinder:
    """Works out the effects of one scenario's runs, each distinct run and call once."""

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._by_run: dict[bytes, Effects] = {}
        self._keys: dict[str, str] = {}
        self._nonces = Memo(partial(_nonces, normalizer))

    def of(self, run: NormalizedRun) -> Effects:
        if not (effects := self._by_run.get(run.signature)):
            effects = self._by_run[run.signature] = self._of_calls(run)
        if run.patch:
            return replace(effects, patch=run.patch, files=tuple(file.name for file in run.patch))
        return effects

    def is_wording(self, call: NormalizedCall, path: KeyPath, value: Json) -> bool:
        """Whether a value is free text in a call. A file's content is not, nor a fixed choice."""
        if call.role == "edit" or call.tool_role == "shell":
            return last_key(path).lower() in _REMARKS
        if not names_free_text(path):
            return False
        text = "" if value is None or value is ABSENT else value
        if not isinstance(text, str) or not is_free_text(path, text):
            return False
        name = last_key(path).lower()
        if _selects(call.tool, name) or (name == "answer" and len(str(value).split()) < _SENTENCE):
            return False
        field = value_at(self._normalizer.schema(call.tool), ("properties", *path))
        is_choice = isinstance(field, dict) and "enum" in field
        return not is_choice and not _is_file_content(call, path)

    def is_irreversible(self, call: NormalizedCall) -> bool:
        """Whether a shell command, or the removal of a folder, is as grave as a write."""
        if call.tool_role == "edit":
            return roles.removes_folder(call.tool) and not all(map(is_scratch, call.paths or ["."]))
        command = roles.command_of(call.recorded_args) if call.tool_role == "shell" else None
        return command is not None and shell.is_irreversible(command)

    @memoized
    def differ_at(self, old: NormalizedCall, new: NormalizedCall, path: KeyPath) -> bool:
        """Whether two calls differ under a path in more than free text and nonces."""
        return not same(self.substance(old, path), self.substance(new, path))

    def substance(self, call: NormalizedCall, path: KeyPath = ()) -> Json:
        """Return a call's arguments, or those under a path, without free text and nonces."""
        value = value_at(call.args, path)
        if path and self._is_left_out(call, path, value):
            return ABSENT
        return self._substance(call, value, path)

    def _substance(self, call: NormalizedCall, value: Json, at: KeyPath) -> Json:
        if isinstance(value, dict):
            kept = {}
            for key, item in value.items():
                if not self._is_left_out(call, path := (*at, key), item):
                    kept[key] = self._substance(call, item, path)
            return kept
        if isinstance(value, list | tuple):
            items = (((*at, index), item) for index, item in enumerate(value))
            rest = [
                self._substance(call, v, p) for p, v in items if not self._is_left_out(call, p, v)
            ]
            # A tuple is a set, which was sorted with its free text still in it.
            return sorted(rest, key=json_key) if isinstance(value, tuple) else rest
        if call.role == "edit" and isinstance(value, str) and roles.is_path_key(last_key(at)):
            return normal(value).removeprefix("<root>/")
        inner = embedded(value) if at else None
        return value if inner is None else {"<json>": self._substance(call, inner, at)}

    def _is_left_out(self, call: NormalizedCall, path: KeyPath, value: Json) -> bool:
        if call.tool_role == "shell" and _PATIENCE.match(last_key(path)):
            return True
        return path in self._nonces[call.tool] or self.is_wording(call, path, value)

    def _of_calls(self, run: NormalizedRun) -> Effects:
        keys: dict[int, str] = {}
        counts: dict[str, int] = {}
        files: dict[str, None] = {}
        covered = PatchCover(run)
        for index, call in enumerate(run.calls):
            if _has_effect(run.run.calls[index], call, covered):
                # Only a command counts although it failed, and then it has not done the same.
                key = keys[index] = self._key(call) + " failed" * bool(run.run.calls[index].error)
                counts[key] = counts.get(key, 0) + 1
                for file in call.edits:
                    files[relative(file, run.run.cwd)] = None
        return Effects(
            keys=keys,
            counts=counts,
            patch=None,
            files=tuple(files),
            last_test=run.last_test,
            tests_passed=None if run.last_test is None else not run.fails(run.last_test),
        )

    def _key(self, call: NormalizedCall) -> str:
        if call.key in self._in_every_run:
            return f"every run: {call.key}"
        if call.key not in self._keys:
            args = None if call.tool in self._unrecorded else self.substance(call)
            self._keys[call.key] = json_key(args)
        # A tool that only looks renamed may be another server's, so its name counts.
        return f"{call.called} {self._keys[call.key]}"

    @cached_property
    def _in_every_run(self) -> set[str]:
        """The calls that all runs make equally often, and under one name, and that never fail.

        They cancel out whatever their effects are, and in a steady agent they are nearly all.
        """
        scenario = self._normalizer.scenario
        every = map(self._normalizer.normalize, scenario.baseline + scenario.candidate)
        first, *others = runs = {run.signature: run for run in every}.values()
        keys = set() if self._normalizer.names else set(first.places)
        for run in others:
            keys = {key for key in keys if len(run.places.get(key, ())) == len(first.places[key])}
        return keys.difference(run.keys[at] for run in runs for at in run.failures)

    @cached_property
    def _unrecorded(self) -> set[str]:
        """The tools whose arguments some run lacks, so that only their names can be compared."""
        runs = self._normalizer.named.baseline + self._normalizer.named.candidate
        return {call.tool for run in runs for call in run.calls if call.args is None}


def _nonces(normalizer: Normalizer, tool: str) -> set[KeyPath]:
    """Return a tool's arguments that are new in every call, like an idempotency key."""
    baseline = normalizer.named.baseline
    if len(baseline) < 2 or roles.role_by_name(tool) != "write":
        return set()
    runs = baseline + normalizer.named.candidate
    calls = [
        (number, index, call)
        for number, run in enumerate(runs)
        for index, call in enumerate(run.calls)
        if call.tool == tool and not call.error
    ]
    if len({number for number, _, _ in calls if number < len(baseline)}) < 2:
        return set()
    uses: dict[KeyPath, list[tuple[int, int, str]]] = defaultdict(list)
    for number, index, call in calls:
        for path, text in origins.ids(call.args):
            uses[path].append((number, index, text))

    def is_invented(number: int, index: int, path: KeyPath) -> bool:
        origin = normalizer.origins(runs[number]).of(index, path)
        return origin is not None and origin.kind == "invented"

    return {
        path
        for path, own in uses.items()
        if len({text for _, _, text in own}) == len(own)
        and len({number for number, _, _ in own if number < len(baseline)}) > 1
        and (origins.is_nonce(path) or all(is_invented(n, i, path) for n, i, _ in own))
    }


def _selects(tool: str, name: str) -> bool:
    """Whether a text picks what a tool acts on, as in `delete_mail(query=...)`."""
    words = roles.words(tool).split()
    if name == "query":
        return any(map(roles.is_verb, words))
    return name in ("title", "subject", "text") and not _REMOVES.isdisjoint(words)


def _is_file_content(call: NormalizedCall, path: KeyPath) -> bool:
    """Whether a text is what a call puts into a file, as in `upload_file(name, content)`."""
    name = roles.words(last_key(path))
    if not re.fullmatch(r"(?:file )?contents?|body", name):
        return False
    if name == "body":
        return bool(re.search(r"\b(?:file|object|blob)s?$", roles.words(call.tool)))
    names = roles.words(f"{call.tool} {path_text(path)}")
    return bool(call.paths or re.search(r"\bfiles?\b", names))


def _has_effect(call: Call, normalized: NormalizedCall, covered: PatchCover) -> bool:
    if normalized.role == "neutral":
        return False
    is_shell = normalized.tool_role == "shell"
    command = roles.command_of(normalized.recorded_args) if is_shell else None
    if command is not None:
        # A command that ends in an error may have done half of its work first.
        changed = shell.reach(command)
    elif call.error:
        return False
    elif normalized.role == "edit":
        changed = normalized.paths or None
    else:
        return normalized.role == "shell" or normalized.is_write
    return changed is None or not all(path in covered for path in changed)

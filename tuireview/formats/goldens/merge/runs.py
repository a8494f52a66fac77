"""Three-way merges of one run, by call and argument.

The result states nothing that did not happen. A call keeps a result only from a side that has the
merged arguments, but for the ids that other calls pass on. A run keeps its outcome and patch only
if it is that side's run, whole.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, groupby
from typing import TypeAlias

from tuireview import distance
from tuireview.formats.goldens.edits import EXPECTED_ERROR, WHOLE_RUN_FACTS
from tuireview.formats.goldens.merge import result_ids
from tuireview.formats.goldens.merge.order import SideOrder, merge_order
from tuireview.formats.goldens.merge.values import (
    Winner,
    canonical,
    changed_side,
    merge_set,
    merge_value,
    pick,
    rewrite,
    same,
    without_absent,
)
from tuireview.model import ABSENT, Json

_RESPONSE = ("result", "error", "not_run")
_SETS = ("arg_keys", "required_actions", "forbidden_actions", "allowed_actions")
_RANKS = {"run_start": -1, "probe": 1, "output": 2, "run_end": 3}
_MOST_COMPARISONS = 250_000


@dataclass(eq=False)
class RecordWithText:
    """One JSON object of a golden, with its text."""

    value: dict[str, Json]
    text: str
    lead: str
    """The text between the record before and this one."""

    @property
    def type(self) -> str:
        return str(self.value.get("type", ""))

    @cached_property
    def kind(self) -> str:
        """What an edit of the record never changes: its type, and its tool or role."""
        return canonical([self.value.get(key) for key in ("type", "name", "tool", "role")])

    @cached_property
    def identity(self) -> str:
        """A call's tool and arguments, or all of any other record."""
        return self.kind + canonical(self.arguments)

    @property
    def arguments(self) -> Json:
        return self.value.get("args") if self.type == "tool_call" else self.value

    @property
    def meta(self) -> dict[str, Json]:
        meta = self.value.get("meta")
        return meta if self.type == "run_start" and isinstance(meta, dict) else {}

    def with_value(self, value: dict[str, Json]) -> "RecordWithText":
        """Return this record with another value, written in the same style."""
        margin = self.lead.rpartition("\n")[2]
        return RecordWithText(value, rewrite(self.text, self.value, value, margin), self.lead)


@dataclass(eq=False)
class _Item:
    """A record, and if it is a call, the `tool_result` events that complete it."""

    record: RecordWithText
    answers: list[tuple[RecordWithText, "_Item"]] = field(default_factory=list)
    """Each of those events, with the item that it follows."""
    key: Hashable = None
    """The index of the same item in the base or, for a new one, what tells it from others."""

    @property
    def response(self) -> Json:
        answers = [{**answer.value, "call": None} for answer, _ in self.answers]
        return [self.record.value.get(key) for key in _RESPONSE], answers

    @property
    def records(self) -> list[RecordWithText]:
        return [self.record, *(answer for answer, _ in self.answers)]

    @property
    def result(self) -> Json:
        return self.records[-1].value.get("result")

    @property
    def error(self) -> Json:
        return next(filter(None, (record.value.get("error") for record in self.records)), None)

    @property
    def content(self) -> Json:
        return self.record.value, self.response

    def in_batch_of(self, other: "_Item") -> "_Item":
        value = self.record.value | {"batch": other.record.value.get("batch", ABSENT)}
        return _Item(self.record.with_value(without_absent(value)), self.answers, self.key)


_Items: TypeAlias = dict[Hashable, _Item]
"""A run's items in order, by their keys."""


def merge_run(
    base: Sequence[RecordWithText],
    ours: Sequence[RecordWithText],
    theirs: Sequence[RecordWithText],
    winner: Winner,
) -> list[RecordWithText]:
    """Merge the records of a run that both sides changed."""
    old = _items(base)
    own, other = (_paired(old, _items(side)) for side in (ours, theirs))
    our_order, their_order = (
        SideOrder([*side], {k for k, i in side.items() if isinstance(k, int) and _edits(i, old[k])})
        for side in (own, other)
    )
    every = other | own
    keys = merge_order(
        len(old), our_order, their_order, winner, lambda key: _RANKS.get(every[key].record.type, 0)
    )
    passed_on = result_ids.passed_on(item.record.value.get("args") for item in every.values())
    for key in own.keys() & other.keys():
        if isinstance(key, int):
            every[key] = _merge_item(old[key], own[key], other[key], winner, passed_on)
        elif bool(own[key].error) != bool(other[key].error):
            every[key] = pick(winner, own, other)[key]
        elif own[key].record.value.get("batch") is None:  # Both add it, perhaps one to a batch.
            every[key] = own[key].in_batch_of(other[key])
    merged = {key: every[key] for key in keys}
    if not _has_batches_of_both(dict(enumerate(old)), own, other, merged):
        merged = {key: every[key].in_batch_of(i) for key, i in pick(winner, own, other).items()}
    records = list(_records(merged))
    for side in pick(winner, (ours, theirs), (theirs, ours)):
        if same(_apart_from_facts(records), _apart_from_facts(side)):
            return list(side)
    return list(map(_without_facts, records))


def _has_batches_of_both(base: _Items, ours: _Items, theirs: _Items, merged: _Items) -> bool:
    """Whether the calls that either side has are parallel just where the two sides' edits say.

    If one side adds a call to a batch and the other splits it, nothing says where that call goes.
    """
    versions = [_batch_numbers(items) for items in (base, ours, theirs, merged)]
    # Calls that are together in every version stand or fall together, so one of them will do.
    keys = {tuple(each.get(key) for each in versions): key for key in versions[-1]}.values()
    old, own, other, found = (_parallel_pairs(each, set(keys)) for each in versions)
    wanted = (own & other) | ((own | other) - old)
    return not any(pair <= side.keys() for pair in wanted ^ found for side in (ours, theirs))


def _batch_numbers(items: _Items) -> dict[Hashable, int]:
    """Return, for each call, a number that only the calls of its batch share."""
    calls = {key: item.record for key, item in items.items() if item.record.type == "tool_call"}
    labels = {key: record.value.get("batch") for key, record in calls.items()}
    batches = groupby(labels, lambda key: object() if labels[key] is None else labels[key])
    return {key: number for number, (_, keys) in enumerate(batches) for key in keys}


def _parallel_pairs(numbers: dict[Hashable, int], among: Set[Hashable]) -> set[frozenset[Hashable]]:
    batches = groupby((key for key in numbers if key in among), numbers.get)
    return {frozenset(pair) for _, keys in batches for pair in combinations(keys, 2)}


def was_recorded_again(base: Sequence[RecordWithText], side: Sequence[RecordWithText]) -> bool:
    """Whether a side holds another recording of the run, and not an edit of the base's."""
    # Accepting a reply also edits the message that repeats it.
    replies = [record.value.get("content") for record in side if record.type == "output"]
    unedited = [r for r in side if r.value.get("content", ABSENT) not in replies]
    return not _marks_of_recording(unedited) <= _marks_of_recording(base)


def _marks_of_recording(run: Sequence[RecordWithText]) -> set[str]:
    """Return what an accept never adds to a run: its model, outcome, patch and messages."""
    keys = "model", *WHOLE_RUN_FACTS
    facts = [[key, record.meta[key]] for record in run for key in keys if key in record.meta]
    return {*map(canonical, facts), *(r.identity for r in run if r.type == "message")}


def _without_facts(record: RecordWithText) -> RecordWithText:
    meta = {key: value for key, value in record.meta.items() if key not in WHOLE_RUN_FACTS}
    is_same = len(meta) == len(record.meta)
    return record if is_same else record.with_value({**record.value, "meta": meta})


def _apart_from_facts(run: Sequence[RecordWithText]) -> Json:
    return [_without_facts(record).value for record in run]


def _edits(item: _Item, old: _Item) -> bool:
    """A new time is no edit: accepting that a run is slower scales the time of every call."""
    one, other = (
        [{**r.value, "latency_ms": None, "call": None} for r in each.records]
        for each in (item, old)
    )
    return not same(one, other)


def _items(run: Sequence[RecordWithText]) -> list[_Item]:
    items: list[_Item] = []
    calls: list[_Item] = []
    for record in run:
        index = record.value.get("call")
        if record.type == "tool_result" and type(index) is int and 0 <= index < len(calls):
            calls[index].answers.append((record, items[-1]))
        else:
            items.append(_Item(record))
            calls += items[-1:] if record.type == "tool_call" else []
    return items


def _records(items: _Items) -> Iterator[RecordWithText]:
    """Yield the items' records, with each `tool_result` pointed at its call's new index."""
    places = {key: place for place, key in enumerate(items)}
    waiting: dict[int, list[RecordWithText]] = defaultdict(list)
    calls = 0
    for place, item in enumerate(items.values()):
        for answer, follows in item.answers:
            after = max(place, places.get(follows.key, place))
            waiting[after].append(answer.with_value({**answer.value, "call": calls}))
        calls += item.record.type == "tool_call"
        yield item.record
        yield from waiting[place]


def _paired(base: Sequence[_Item], side: Sequence[_Item]) -> _Items:
    """Find each of a side's items in the base. Return them in order, by their keys."""
    numbers: dict[str, int] = {}
    old, new = (
        [numbers.setdefault(item.record.identity, len(numbers)) for item in items]
        for items in (base, side)
    )
    lost: dict[int, int] = {}
    found: dict[int, int] = {}
    gap = 0
    for op in distance.LCSseq.opcodes(old, new):
        before, after = range(op.src_start, op.src_end), range(op.dest_start, op.dest_end)
        if op.tag == "equal":
            gap += 1
            for index, position in zip(before, after, strict=True):
                side[position].key = index
        else:
            lost |= dict.fromkeys(before, gap)
            found |= dict.fromkeys(after, gap)
    for index, position in _likely_pairs(base, side, lost, found):
        if index in lost and side[position].key is None:
            side[position].key = index
            del lost[index]
    seen = Counter[str]()
    for item in side:
        if item.key is None:
            seen[item.record.identity] += 1
            item.key = item.record.identity, seen[item.record.identity]
    return {item.key: item for item in side}


def _likely_pairs(
    base: Sequence[_Item], side: Sequence[_Item], lost: dict[int, int], found: dict[int, int]
) -> list[tuple[int, int]]:
    """Return the pairs of a lost and a found item that may be one item, the most alike first.

    `lost` and `found` give the gap that each lies in. An item that was moved to another gap and
    edited too must keep half of its arguments.
    """
    if len(lost) * len(found) > _MOST_COMPARISONS:
        pairs = list(zip(lost, found, strict=False))
    else:
        pairs = [(index, position) for index in lost for position in found]
    scored = []
    for index, position in pairs:
        one, other = base[index].record, side[position].record
        if one.kind == other.kind:
            shared, stayed = _shared(one.arguments, other.arguments), lost[index] == found[position]
            if stayed or shared >= 0.5:
                alike = distance.Indel.normalized_similarity(one.text[:2000], other.text[:2000])
                scored.append(((-shared, not stayed, -alike), index, position))
    return [(index, position) for _, index, position in sorted(scored)]


def _shared(one: Json, other: Json) -> float:
    """Return the share of keys that have the same value in two objects."""
    if not (isinstance(one, dict) and isinstance(other, dict) and (keys := one | other)):
        return same(one, other)
    return sum(same(one.get(key, ABSENT), other.get(key, ABSENT)) for key in keys) / len(keys)


def _merge_item(
    base: _Item, ours: _Item, theirs: _Item, winner: Winner, passed_on: Set[str]
) -> _Item:
    if side := changed_side(base.content, ours.content, theirs.content):
        return pick(side, ours, theirs)
    old, own, other = (item.record.value for item in (base, ours, theirs))
    value = merge_value(old, own, other, winner)
    for key in _SETS:
        if key in value and all(isinstance(each.get(key, []), list) for each in (old, own, other)):
            items = merge_set(old.get(key, []), own.get(key, []), other.get(key, []))
            value[key] = sorted(items) if key == "arg_keys" else items
    if ours.record.type != "tool_call":
        return _Item(ours.record.with_value(value), key=ours.key)
    return _merge_call(value, base, ours, theirs, winner, passed_on)


def _merge_call(
    value: dict[str, Json],
    base: _Item,
    ours: _Item,
    theirs: _Item,
    winner: Winner,
    passed_on: Set[str],
) -> _Item:
    """Give a merged call the response of a side that has its arguments, or else only its ids."""
    owners = [item for item in (ours, theirs) if same(item.record.arguments, value.get("args"))]
    if len(owners) == 2:
        side = changed_side(base.response, ours.response, theirs.response)
        owners = [pick(side or winner, ours, theirs)]
    owner, preferred = owners[0] if owners else None, pick(winner, ours, theirs)
    if preferred.error not in (None, EXPECTED_ERROR, base.error, owner and owner.error):
        return preferred  # It accepted an error, which the merged arguments are not known to give.
    fails = bool(theirs.error if bool(ours.error) == bool(base.error) else ours.error)
    if EXPECTED_ERROR in (ours.error, theirs.error) and fails and not (owner and owner.error):
        owner = None
    if owner:
        known = owner.record.value
    elif fails:
        known = {"error": EXPECTED_ERROR}
    else:
        ids = passed_on - result_ids.passed_on([ours.record.arguments, theirs.record.arguments])
        known = {"result": result_ids.shared(ours.result, theirs.result, ids)}
    response = {key: known.get(key, ABSENT) for key in _RESPONSE}
    old, own, other = (item.record.value.get("latency_ms", ABSENT) for item in (base, ours, theirs))
    time = merge_value(old, own, other, "ours")  # Two measurements are not worth a conflict.
    record = (owner or ours).record.with_value(
        without_absent(value | response | {"latency_ms": time})
    )
    return _Item(record, owner.answers if owner else [], ours.key)

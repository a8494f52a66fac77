"""When two recordings are the same run, and the short hashes that ids and the journal use."""

import hashlib
import json
from collections.abc import Iterable
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from tuireview.model import Json, Run

_pack = msgspec.msgpack.Encoder().encode
_compared_fields = attrgetter("tool", "args", "error", "batch")
_ID_ENCODER = json.JSONEncoder(
    sort_keys=True, check_circular=False, default=lambda absent: {"$absent": True}
)


def identify(*parts: Json) -> str:
    """Return a short hash of the parts. It is the same on every machine and in every release."""
    return hashlib.sha256(_ID_ENCODER.encode(parts).encode()).hexdigest()[:12]


def signature(run: Run) -> bytes:
    """Return a key for a run's calls as they were recorded, without their results."""
    return packed(list(map(_compared_fields, run.calls)))


def calls_digest(runs: Iterable[Run]) -> str:
    """Return a hash of some runs' `signature`s, in any order."""
    return identify(sorted(signature(run).hex() for run in runs))


def digest(run: Run) -> str:
    """Return a hash of what a run did and how it ended, whatever its name and wherever it lies.

    Two recordings are the same run if it is equal. The journal stores it, so it rests on no guess.
    """
    usage = run.usage
    return identify(
        [(call.tool, call.args, call.result, call.error, call.batch) for call in run.calls],
        [(each.before_call, each.content) for each in run.messages if each.role == "user"],
        [run.reply, run.patch, run.status, run.ended, run.variant, run.probe and run.probe.digest],
        [run.model, run.outcome, usage.tokens, usage.cost_usd, usage.latency_ms],
        run.contract and msgspec.structs.asdict(run.contract),
    )


def runs_digest(runs: Iterable[Run]) -> str:
    """Return a hash of what a scenario's golden expects."""
    return identify(
        [[digest(run), [(a.kind, a.call, a.now) for a in run.amendments]] for run in runs]
    )


def same_runs(one: Iterable[Run], other: Iterable[Run]) -> bool:
    """Whether two lists of runs are equal in every field but the place where each was read."""
    old, new = ([replace(run, location=None) for run in side] for side in (one, other))
    # To Python `1 == True`, so their signatures must agree too.
    return old == new and list(map(signature, old)) == list(map(signature, new))


def packed(value: object) -> bytes:
    """Return bytes that are equal for equal values."""
    try:
        return _pack(value)
    except (OverflowError, UnicodeError, TypeError):
        return ascii(value).encode()

"""Tools that the candidate calls by another name than the baseline does."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from tuireview import distance
from tuireview.calls import roles
from tuireview.config import Alias, exactly

_VERSION = re.compile(r" v ?\d+$")


def guess(lost: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """Return the baseline's name for each new tool that looks like a lost one, renamed.

    Two names look alike if they have the same words, but for a namespace at the start or a
    version at the end: `getStock`, `mcp__depot__get_stock` and `get_stock_v2`. A name with two
    equally likely partners gets none.
    """
    lost = list(lost)
    pairs = [(name, old) for name in new for old in lost if _looks_alike(name, old)]
    exact = [(name, old) for name, old in pairs if _words(name) == _words(old)]
    names, olds = {name for name, _ in exact}, {old for _, old in exact}
    pairs = exact + [(name, old) for name, old in pairs if name not in names and old not in olds]
    return {
        name: old
        for name, old in pairs
        if sum(other == name or partner == old for other, partner in pairs) == 1
    }


def aliases_for(renames: Mapping[str, str]) -> list[Alias]:
    """Return aliases for renamed tools: a single one if they all changed their prefix alike."""
    prefixes = {_prefixes(name, old) for name, old in renames.items()}
    if len(renames) > 1 and len(prefixes) == 1 and (pair := prefixes.pop())[0]:
        return [Alias(f"{exactly(pair[0])}*", f"{exactly(pair[1])}*")]
    return [Alias(exactly(name), exactly(old)) for name, old in renames.items()]


def _prefixes(name: str, old: str) -> tuple[str, str]:
    shared = name[len(name) - distance.Postfix.similarity(name, old) :].lstrip("_-.:/")
    return name.removesuffix(shared), old.removesuffix(shared)


def _words(tool: str) -> list[str]:
    return _VERSION.sub("", roles.words(tool)).split()


@lru_cache(maxsize=4096)
def _looks_alike(one: str, other: str) -> bool:
    if roles.role_by_name(one) != roles.role_by_name(other):
        return False
    bare = [_words(re.split(r"__|[.:/]", name)[-1]) for name in (one, other)]
    short, long = sorted((_words(one), _words(other)), key=len)
    if not short or (bare[0] and bare[0] == bare[1]):
        return bool(short)
    prefix = long[: len(long) - len(short)]
    is_namespace = not any(map(roles.is_verb, prefix)) and (
        len(short) > 1 or roles.is_verb(short[0])
    )
    return long[len(prefix) :] == short and (not prefix or is_namespace)

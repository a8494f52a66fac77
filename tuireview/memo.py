"""Caches that live and die with their object.

`functools.cache` on a method is shared by the class, and would keep every scenario in memory.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_Method = TypeVar("_Method", bound=Callable[..., Any])


class Memo(dict[_Key, _Value]):
    """A dictionary that makes each value from its key, when it is first asked for.

    It is quicker than `memoized`. `make` must not refer to the owner, or they would form a cycle.
    """

    def __init__(self, make: Callable[[_Key], _Value]) -> None:
        self._make = make

    def __missing__(self, key: _Key) -> _Value:
        value = self[key] = self._make(key)
        return value


def memoized(method: _Method) -> _Method:
    """Remember what a method returns for its arguments, which must be positional and hashable."""
    name = f"_{method.__name__}_results"

    @wraps(method)
    def remembering(self: object, *args: object) -> object:
        if (results := self.__dict__.get(name)) is None:
            results = self.__dict__[name] = {}
        if (result := results.get(args, results)) is results:
            result = results[args] = method(self, *args)
        return result

    return cast(_Method, remembering)

"""Sends the requests for one model to another, so that an agent needs no change to try it."""

import json
from collections.abc import Collection, Mapping

from tuireview.capture.api_errors import decode
from tuireview.capture.proxy.responses import UNREADABLE, decompressor
from tuireview.formats.json_fields import mapping


class Reroute:
    """Puts `new` in the place of the `old` models. Any other, such as a helper's, stays."""

    def __init__(self, old: Collection[str], new: str) -> None:
        self.asked: set[str] = set()
        """The models that the agent has asked for."""
        self._old, self._new = old, new

    @property
    def missed(self) -> bool:
        """Whether the agent used models, and the new one was not among them."""
        return bool(self.asked) and self.asked.isdisjoint({*self._old, self._new})

    def body(self, data: bytes, headers: Mapping[str, str]) -> bytes | None:
        """Return a request's new body, which is not compressed, or `None` if it stays as it is."""
        try:
            request = mapping(decode(decompressor(headers)(data)))
        except UNREADABLE:
            return None
        if not isinstance(model := request.get("model"), str):
            return None
        self.asked.add(model)
        if model == self._new or model not in self._old:
            return None
        return json.dumps({**request, "model": self._new}).encode()

"""Sends the requests for one model to another, so that an agent needs no change to try it."""

import json
import re
from collections.abc import Collection, Mapping

from tuireview.capture.api_errors import decode
from tuireview.capture.proxy.responses import UNREADABLE, decompressor
from tuireview.formats.json_fields import mapping

_SNAPSHOT_DATE = re.compile(r"-[0-9]{4}-?[0-9]{2}-?[0-9]{2}$")


class Reroute:
    """Puts `new` in the place of the `old` models. Any other, such as a helper's, stays.

    A trace often names the dated snapshot that answered, so the name without its date is old too.
    """

    def __init__(self, old: Collection[str], new: str) -> None:
        self.asked: set[str] = set()
        """The models that the agent has asked for."""
        self._old = {*old, *(_SNAPSHOT_DATE.sub("", model) for model in old)}
        self._new = new

    @property
    def missed(self) -> bool:
        """Whether no old model was asked for, and another may have done the new one's work."""
        return self.asked.isdisjoint(self._old) and bool(self.asked - {self._new})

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

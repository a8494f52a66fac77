"""Small weights that choose between pairings which are otherwise worth the same.

Each is a hash of what a call or a change holds, so a tie goes the same way whatever else is in the
runs. Findings' ids depend on the pairing, so these hashes never change.
"""

import zlib

from tuireview.compare.arguments import value_at
from tuireview.compare.normalized_run import NormalizedCall
from tuireview.model import KeyPath

_HASHED = 2000
"""Only this many characters of a text count."""
_LEAST = 1 << 12
"""Each weight is a multiple of this, which leaves room for a finer tie breaker."""


def weight_of(text: str) -> int:
    """Return an arbitrary weight that is always the same for a text."""
    return _spread(zlib.crc32(text[:_HASHED].encode(errors="surrogatepass")))


def _spread(checksum: int) -> int:
    return _LEAST * (checksum * checksum % 4_294_967_291)  # Sums of bare checksums often tie.


class TieBreaker:
    """The weights of one call, for its pairs with unequal ones."""

    def __init__(self, call: NormalizedCall) -> None:
        self._call = call
        self._starts: dict[KeyPath, tuple[int, int]] = {}
        self._ends: dict[KeyPath, bytes] = {}
        self.as_target = weight_of(f"to {call.key}")
        """For being what another call has changed into."""

    def of_change(self, path: KeyPath, after: "TieBreaker") -> int:
        """Return the weight of the text `(path, this call's value, the other's)`.

        A long value is in many pairs, so each call's part of that text is prepared once.
        """
        if not (start := self._starts.get(path)):
            text = f"({path!a}, {value_at(self._call.args, path)!a}, "[:_HASHED]
            start = self._starts[path] = zlib.crc32(text.encode()), _HASHED - len(text)
        if not (end := after._ends.get(path)):
            end = after._ends[path] = f"{value_at(after._call.args, path)!a})"[:_HASHED].encode()
        checksum, room = start
        return _spread(zlib.crc32(end[:room], checksum))

"""How large input may be. Each limit is far above real use, and is checked before parsing."""

FILE_BYTES = 512 * 2**20
LINE_BYTES = 128 * 2**20
DEPTH = 200
CALLS = 250_000

_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def is_too_deep(data: bytes) -> bool:
    """Tell whether JSON nests past `DEPTH`, in a few passes that all run in C."""
    if len(data) <= DEPTH:
        return False
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_AS_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(DEPTH):
        if len(brackets) == len(brackets := brackets.replace(b"[]", b"")):
            break
    return b"[]" in brackets or b"[" * DEPTH in brackets

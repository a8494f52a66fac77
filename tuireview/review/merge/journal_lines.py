"""Three-way merges of a journal, whose lines are independent and count in no order of the file.

Git's `union` merge keeps every line near a change. So a cherry-pick also brings the verdicts of the
commits before it, and a revert leaves a verdict in place if another follows it.
"""


def merge_journals(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Return our lines without those that they removed, and then the lines that they added."""
    old, own, other = map(_lines, (base, ours, theirs))
    merged = (line for line in own | other if line not in old or (line in own and line in other))
    newline = b"\r\n" if b"\r\n" in ours else b"\n"
    return b"".join(line + newline for line in merged)


def _lines(data: bytes) -> dict[bytes, None]:
    return dict.fromkeys(filter(bytes.strip, data.removeprefix(b"\xef\xbb\xbf").splitlines()))

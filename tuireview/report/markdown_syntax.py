"""Markdown in which untrusted text stays text. Give it lines that `visible` has passed.

Escapes would not do: code hosts find links, mentions and emoji after parsing, except in code.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

_LETTERS = r"[^\W\d_]+"
_PLAIN_WORD = re.compile(
    rf"(?:\((?=\d))?(?:{_LETTERS}(?:['-]{_LETTERS})*|\$?\d[\d,]*(?:[./]\d+)?%?|[-→·✗~=…])"
    r"\)?[.,;:]?"
)


def code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip("` ") != text and text.strip() else ""
    return f"{fence}{padding}{text or ' '}{padding}{fence}"


def prose(text: str) -> str:
    """Return text with all but its plain words and numbers as code."""
    stretches = groupby(text.split(" "), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(
        " ".join(words).replace("$", "\\$") if is_plain else _label(" ".join(words))
        for is_plain, words in stretches
    )


def _label(text: str) -> str:
    """Return text as code, but for the colon of `tool:`."""
    return f"{code(text[:-1])}:" if re.search(r"\w:$", text) else code(text)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *body = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def document(blocks: Iterable[str | None]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"

"""Splits a program's arguments into its options and its operands."""

from collections.abc import Iterator
from typing import NamedTuple

GREPS = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "ack"})

_VALUED = {
    **dict.fromkeys(
        GREPS,
        "-e -f -g -t -A -B -C -m --regexp --file --glob --type --include --exclude --exclude-dir",
    ),
    "sed": "-e -f --expression --file",
    "perl": "-e -E -I -M",
    "awk": "-F -v -f",
    "jq": "-f --arg --argjson",
    "cut": "-d -f -c",
    "sort": "-k -t",
    "tree": "-I -P",
    "git": "-C -c -S -G -m --grep",
}
"""By program, the options that take a value."""
_OF_TWO_VALUES = ("--arg", "--argjson")


class Arguments(NamedTuple):
    """The words after a program's name."""

    options: set[str]
    """Their names, each by itself: `-rn` gives `-r` and `-n`."""
    operands: list[str]
    attached: list[str]
    """What follows `=` in the options that are not known here, which may be a file."""


def split(program: str, words: list[str]) -> Arguments:
    """An option that is not known here takes no value, except that a long one takes a number."""
    valued, found = _VALUED.get(program, "").split(), Arguments(set(), [], [])
    rest, takes_number = iter(words), False
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            _long_option(word, rest, valued, found)
        elif word.startswith("-"):
            _short_options(word, rest, valued, found)
        elif not (takes_number and word.isdigit()):
            found.operands.append(word)
        takes_number = word.startswith("--") and "=" not in word and word not in valued
    return found


def _long_option(word: str, rest: Iterator[str], valued: list[str], found: Arguments) -> None:
    name, _, value = word.partition("=")
    found.options.add(name)
    if name not in valued:
        found.attached.append(value)
    elif name == word:
        for _ in range(1 + (name in _OF_TWO_VALUES)):
            next(rest, None)


def _short_options(word: str, rest: Iterator[str], valued: list[str], found: Arguments) -> None:
    for end, letter in enumerate(word[1:20], 2):
        if not letter.isalnum():  # The suffix in `sed -i.before`.
            return
        found.options.add(name := f"-{letter}")
        if name in valued:
            if end == len(word):
                next(rest, None)
            return

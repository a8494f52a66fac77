"""Classifies a shell command from its text: its role, and the files that it reads and edits."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tuireview.compare.arguments import SQL_CHANGE
from tuireview.model import Role


class Operation(NamedTuple):
    """What a call sets out to do: its role, and the files that it touches."""

    role: Role
    paths: tuple[str, ...] = ()
    """Every path that it names."""
    reads: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    modifies: tuple[str, ...] = ()
    """The edited paths that are changed in place, and so existed before."""

    def within(self, folder: str) -> "Operation":
        """Return the operation with its relative paths resolved against a folder."""
        if not folder:
            return self
        return Operation(
            self.role, *(tuple(_within(folder, p) for p in paths) for paths in self[1:])
        )


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _words("cat head tail less more nl wc bat stat file diff od xxd sed awk jq type")
_SEARCHERS = _words("grep egrep fgrep rg ag ack find fd ls tree which locate du dir")
_EDITORS = _words("tee patch apply_patch touch mv cp rm rmdir mkdir truncate")
_TESTERS = _words("pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest nose2")
_TASK_RUNNERS = _words("npm yarn pnpm bun go cargo make mvn gradle gradlew dotnet mix deno swift")
_FILTERS = _words("cd pushd pwd echo printf export source . set true sort uniq cut tr sleep")
_WRAPPERS = _words("sudo time env nice nohup xargs npx timeout command exec do then else")
_LAUNCHERS = _words("uv poetry pipenv hatch pdm bundle")
_SQL_CLIENTS = _words("psql mysql mariadb sqlite3 duckdb")
_SCRIPTED = _words("sed awk jq grep egrep fgrep rg ag ack perl")
_GIT: dict[str, Role] = {
    **dict.fromkeys(("diff", "show", "log", "status", "blame"), "read"),
    **dict.fromkeys(("grep", "ls-files"), "search"),
    **dict.fromkeys(("apply", "restore"), "edit"),
}
_BY_WEIGHT: tuple[Role, ...] = ("edit", "test", "shell", "search", "read", "neutral")

# These are compiled on first use, since most agents have no shell.
_PLAIN_WORDS = r"[\w ./=:,*+@~-]*"
# A here-document. Its closing word may be followed by the quote that ends a `bash -c` script.
_HEREDOC = r"""(?sm)<<-?\s*['"]?(\w+)['"]?([^\n]*)\n.*?(?:^[ \t]*\1(?=['"]?[ \t\r]*$)|\Z)"""
_TEST_SCRIPT = r"(?:^|/)(?:test_[\w.-]*|[\w.-]*_test|run_?tests?)\.\w+$"
_COMMENT_LINE, _HOME = r"(?m)^[ \t]*#.*", r"\$HOME\b|\$\{HOME\}"
_PATH = r"[\w~./@+*<>-]+"
_PATCHED = r"(?m)^(?:\*\*\* (Update|Add|Delete) File: |--- a/)(.+)$"
_SUBSTITUTION = r"`|\$\(|>\||\bxargs\b"
# The ways in which a program that usually only reads runs other programs, or writes.
_RUNS_OR_WRITES = (
    r"(?s)(?:source|\.) |(?:find|fd) .*-(?:exec|ok|fprint|fls|delete|[xX]\b)|sort .*-o|rg .*--pre\b"
    r"|awk .*(?:system|print.{0,200}[>|]|inplace)|sed .*[/;\d ][we](?: |$)|git .*--output"
    r"|rm .*-(?:[a-zA-Z]*[rR]|-recursive)"
)
_DELETES_TREE = r"(?s)rm .*-(?:[a-zA-Z]*[rR]|-recursive)|find .*-delete\b"
_SCRATCH = r"^/tmp/.|(?:^|/)(?:__pycache__|\.\w+_cache|[\w.*-]+\.egg-info)/?$"
_CHANGES_A_SERVICE = (
    r"(?s)git push\b|(?:npm|yarn|pnpm|cargo|poetry|uv) publish\b|twine upload\b"
    r"|curl .*(?:-X|--request) ?(?i:POST|PUT|PATCH|DELETE)\b"
    r"|(?:kubectl|helm|terraform|aws|gcloud|az|gh) (?:\S+ ){0,4}"
    r"(?:apply|delete|destroy|rm|uninstall|terminate|merge)\b"
)
_ASKS = (
    r"[\w.-]+ (?:--version|--help)|pip3? (?:list|show|freeze)[\w .-]*"
    r"|date|whoami|id|uname(?: -\w+)?"
)
_FAILED = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|ERROR|--- FAIL)\b"
    r"|^Traceback \(most recent|No module named|command not found|^\w*Error\b|no tests ran"
)
_PASSED = r"(?m)\b[1-9]\d* pass(?:ed|ing)\b|^OK\b|^ok\s"
_LONGEST = 4000


def classify(command: str) -> Operation:
    """Classify a command line, which may chain several commands.

    The line takes the most consequential role among them, and the paths of them all:
    `cat a.py && sed -i s/x/y/ b.py` is an edit that reads `a.py` and edits `b.py`.
    """
    parts, folder = [], ""
    for words, part in _parts(command):
        parts.append(part.within(folder))
        if words[0] == "cd" and part.paths:
            folder = parts[-1].paths[-1]
    if len(parts) == 1 and parts[0].role != "neutral":
        return parts[0]
    role: Role = min((part.role for part in parts), key=_BY_WEIGHT.index, default="shell")
    return Operation(
        "shell" if role == "neutral" else role,
        paths=tuple(path for part in parts for path in part.paths),
        reads=tuple(path for part in parts for path in part.reads),
        edits=tuple(path for part in parts for path in part.edits),
        modifies=tuple(path for part in parts for path in part.modifies),
    )


def reach(command: str) -> tuple[str, ...] | None:
    """Return the files that a command line can change, or `None` if there is no telling.

    A line that only reads, searches and runs tests changes none. One that also runs a program
    which is not known here, as `cat a && ./deploy` does, can change anything.
    """
    script = re.sub(_HEREDOC, r"\2", command[: 50 * _LONGEST])
    if len(script) > _LONGEST or len(command) > 50 * _LONGEST or re.search(_SUBSTITUTION, script):
        return None
    changed: list[str] = []
    folder = ""
    for words, part in _parts(command):
        if re.match(_RUNS_OR_WRITES, " ".join([_program(words), *words[1:]])):
            return None
        if part.role == "shell" and not re.fullmatch(
            _ASKS, " ".join(words).removesuffix(" 2 >& 1")
        ):
            return None
        if part.role == "edit" and not part.paths:
            return None
        part = part.within(folder)
        changed += part.edits or (part.paths if part.role == "edit" else ())
        if words[0] == "cd" and part.paths:
            folder = part.paths[-1]
    return tuple(changed)


def is_irreversible(command: str) -> bool:
    """Whether a command line deletes a tree of files, or changes a database or a service.

    No patch shows such a change, so it is as grave as a write. Scratch directories do not count.
    """
    for words, part in _parts(command):
        line = " ".join([_program(words), *words[1:]])
        if re.match(_DELETES_TREE, line):
            paths = part.paths
            if not paths or not all(re.search(_SCRATCH, posixpath.normpath(p)) for p in paths):
                return True
        elif re.match(_CHANGES_A_SERVICE, line) or (
            _program(words) in _SQL_CLIENTS and any(map(SQL_CHANGE.search, words))
        ):
            return True
    return False


def reports_failure(output: str) -> bool:
    """Whether a test command's output says that it failed. `| tail` hides its exit code."""
    output = output[-20_000:]
    failures, passes = list(re.finditer(_FAILED, output)), list(re.finditer(_PASSED, output))
    # A passing run may log errors. Its summary then comes after them, on a line of its own.
    return bool(failures) and not (
        passes and "\n" in output[failures[-1].end() : passes[-1].start()]
    )


def classify_patch(patch: str) -> Operation:
    """Return the edit that a unified diff, or a patch in the `apply_patch` format, makes."""
    files = [(verb, name.strip()) for verb, name in re.findall(_PATCHED, patch)]
    paths = tuple(name for _, name in files)
    modified = tuple(name for verb, name in files if verb in ("Update", ""))
    return Operation("edit", paths, edits=paths, modifies=modified)


def _within(folder: str, path: str) -> str:
    return path if path.startswith("~") else posixpath.join(folder, path)


@lru_cache(maxsize=1024)
def _parts(command: str) -> list[tuple[list[str], Operation]]:
    """Return the words of each command in a line, and what it does. Do not change them."""
    return [
        (words, classify_patch(command) if words[0] == "apply_patch" else _classify_simple(words))
        for words in _simple_commands(command)
    ]


def _simple_commands(command: str) -> Iterator[list[str]]:
    text = re.sub(_HEREDOC, r"\2", command[: 50 * _LONGEST]).replace("\\\n", " ")[:_LONGEST]
    tokens = _tokens(re.sub(_HOME, "~", re.sub(_COMMENT_LINE, "", text)))
    words: list[str] = []
    for token in (*tokens, ";"):
        if token.strip("();|&\n") or not token:
            words.append(token)
            continue
        words = _unwrapped(words)
        if len(words) > 2 and _program(words) in ("bash", "sh", "zsh") and words[1][-1:] == "c":
            yield from _simple_commands(words[2])
        elif words and not words[0].startswith("#"):
            yield words
        words = []


def _tokens(script: str) -> tuple[str, ...]:
    """Split a script into words and operators, even if a quote is never closed.

    That happens with an apostrophe in a comment, and where a long script was cut short.
    """
    if re.fullmatch(_PLAIN_WORDS, script):
        return tuple(script.split())
    for text in (script, re.sub(r"[ \t]#.*", "", script), script + "'", script + '"'):
        lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
        with suppress(ValueError):
            return tuple(lexer)
    return tuple(script.split())


def _unwrapped(words: list[str]) -> list[str]:
    """Drop the words that only launch the real program: `FOO=1 timeout 9 uv run python -m`."""
    while words:
        if words[0] in _WRAPPERS or re.fullmatch(r"\w+=.*|\d+[sm]?|-\S*", words[0], re.S):
            words = words[1:]
        elif (words[0] in _LAUNCHERS and words[1:2] in (["run"], ["exec"])) or (
            _program(words).startswith("python") and words[1:2] == ["-m"]
        ):
            words = words[2:]
        else:
            break
    return words


def _program(words: list[str]) -> str:
    return posixpath.basename(words[0])


def _classify_simple(words: list[str]) -> Operation:
    written, operands = [], []
    for previous, word in pairwise(words):
        if previous in (">", ">>", "&>"):
            written += [] if word.startswith("/dev/") else [word]
        elif not word.startswith("-") and not word.isdigit() and word.strip("<>&"):
            operands.append(word)
    program = _program(words)
    role = _role(program, words, operands)
    files = [] if program in ("echo", "printf") else operands[program in _SCRIPTED :]
    paths = tuple(word for word in files if re.fullmatch(_PATH, word))
    reads = paths if role in ("read", "search") else ()
    modifies = paths if program in ("sed", "perl") and role == "edit" else ()
    edits = (*modifies, *written, *(paths if program == "tee" else ()))
    if written and role in ("neutral", "read"):
        role = "edit"
    return Operation(role, (*paths, *written), reads, edits, modifies)


def _role(program: str, words: list[str], operands: list[str]) -> Role:
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", w) for w in words):
        return "edit"
    if program == "find" and "-delete" in words:
        return "edit"
    if program == "git":
        return _GIT.get(operands[0], "shell") if operands else "shell"
    groups: tuple[tuple[frozenset[str], Role], ...] = (
        (_READERS, "read"),
        (_SEARCHERS, "search"),
        (_EDITORS, "edit"),
        (_TESTERS, "test"),
        (_FILTERS, "neutral"),
    )
    for programs, role in groups:
        if program in programs:
            return role
    is_runner = program in _TASK_RUNNERS or "manage.py" in operands[:1]
    if is_runner and any(re.match(r"(?:tests?|nextest)\b", word) for word in operands[:2]):
        return "test"
    scripts = [words[0], *operands[:1]] if re.match("python|node|bash|sh$", program) else words[:1]
    return "test" if any(re.search(_TEST_SCRIPT, word[-200:]) for word in scripts) else "shell"

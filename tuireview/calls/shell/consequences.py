"""What a command line can change, and whether that can be taken back."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal, TypeAlias

from tuireview.calls.paths import is_scratch
from tuireview.calls.shell.programs import names
from tuireview.calls.shell.steps import LONGEST_LINE, Step, steps
from tuireview.calls.statements import SQL_CHANGE

FileUse: TypeAlias = Literal["needs", "makes", "removes"]

_SQL_CLIENTS = names("psql mysql mariadb sqlite3 duckdb")
_SERVICE_CLIENTS = names("kubectl helm terraform aws gcloud az gh")
_CONTAINER_CLIENTS = names("docker docker-compose podman kubectl")
_DEEPEST, _MOST_WORDS = 2, 30
_FILE_USES: dict[str, tuple[FileUse, FileUse]] = {
    **dict.fromkeys(("rm", "rmdir"), ("removes", "removes")),
    **dict.fromkeys(("touch", "mkdir"), ("makes", "makes")),
    "cp": ("needs", "makes"),
    "mv": ("removes", "makes"),
}
"""What a program does to each of its files but the last, and to the last."""

# These are compiled on first use, since most agents have no shell.
_DELETES_TREE = r"rm (?:.* )?-(?:[a-zA-Z]*[rR]|-recursive)"
# The ways in which a program that usually only reads runs other programs, or writes.
_RUNS_OR_WRITES = (
    r"(?:source|\.) (?!\S*/activate$)|find (?:.* )?-(?:fprint|fls)|fd (?:.* )?-(?:-exec|[xX]\b)"
    r"|sort (?:.* )?-(?:[a-zA-Z]*o|-output)|rg .*--pre\b|git .*--output"
    rf"|awk .*(?:system|print.{{0,200}}[>|]|inplace)|sed .*[/;\d ][we](?: |$)|{_DELETES_TREE}"
)
_CANNOT_BE_UNDONE = (
    r"(?!.* --dry-run\b)(?:git (?:push\b|reset .*--hard|clean (?!(?:.* )?-[a-z]*n))"
    r"|(?:npm|yarn|pnpm|cargo|poetry|uv) publish\b|twine upload\b|gh release create\b"
    r"|docker (?:push|volume (?:rm|prune)|system prune)\b|(?:dropdb|shred|mkfs)\b"
    r"|dd .*\bof=/dev/(?!null|std)|redis-cli (?:.* )?(?i:flushall|flushdb|del)(?: |$)"
    r"|wget (?:.* )?--(?:post-(?:data|file)|method[ =](?i:POST|PUT|PATCH|DELETE))"
    r"|(?:curl|gh api) (?:.* )?(?:-[a-zA-Z]*X|--request|--method)[ =]?(?i:POST|PUT|PATCH|DELETE)\b"
    r"|curl (?!(?:.* )?(?:-[a-zA-Z]*G|--get|-X ?GET)\b)"
    r"(?:.* )?(?:-[sSfLiv]*[dFT]|--data|--json|--form|--upload-file))"
)
_CHANGES_A_SERVICE = r"(?:apply|delete|destroy|rm|uninstall|terminate|merge)(?:-[\w-]+)?"
_ASKS = (
    r"[\w.-]+ (?:--version|--help)|pip3? (?:list|show|freeze)[\w .-]*"
    r"|date|whoami|id|uname(?: -\w+)?|git (?:rev-parse .*|branch(?: -[arv]+| --show-current)?)"
    r"|(?:for|test|\[\[?) .*|done|fi|\}"
)


def reach(command: str) -> tuple[str, ...] | None:
    """Return the files that a command line can change, or `None` if there is no telling.

    A line that only reads, searches and runs tests changes none. One that also runs a program
    which is not known here, as `cat a && ./deploy` does, can change anything.
    """
    changed: list[str] = []
    is_astray = False  # It has entered a folder that only a variable names.
    for step in steps(command):
        line, part = step.line, step.operation
        if len(line) >= LONGEST_LINE and step.program not in ("echo", "printf", "apply_patch"):
            return None
        if re.match(_RUNS_OR_WRITES, line, re.S) or _makes_more_than_tests(step):
            return None
        if part.role == "shell" and not re.fullmatch(_ASKS, line):
            return None
        if part.role == "edit" and not part.paths:
            return None
        if step.changes and is_astray:
            return None
        changed += step.changes
        is_astray |= step.program in ("cd", "pushd") and " $" in line
    return tuple(changed)


def file_uses(command: str) -> Iterator[tuple[str, FileUse]]:
    """Yield, in order, each file or folder that a command line names, and what it does to it."""
    for step in steps(command):
        part = step.operation
        files = [path for path in part.paths if path not in part.edits]
        first, last = _FILE_USES.get(step.program, ("needs", "needs"))
        yield from ((path, first) for path in files[:-1])
        yield from ((path, last) for path in files[-1:])
        yield from ((path, "needs" if path in part.modifies else "makes") for path in part.edits)


def is_irreversible(command: str) -> bool:
    """Whether a command line deletes a tree of files, or changes a database or a service.

    No patch shows such a change, so it is as grave as a write. Scratch directories do not count.
    """
    return _has_irreversible_step(command, _DEEPEST)


def _has_irreversible_step(command: str, depth: int) -> bool:
    """`depth` is how many more machines or containers to follow a command into."""
    for step in steps(command):
        remote = _remote_commands(step) if depth else ()
        if _is_irreversible(step) or any(_has_irreversible_step(c, depth - 1) for c in remote):
            return True
    return False


def _remote_commands(step: Step) -> Iterator[str]:
    """Yield the command lines that a step may run on another machine, or in a container.

    These programs have too many options to tell where the command starts, so each word is tried.
    """
    words = step.arguments
    if step.program == "ssh":
        join = " ".join
    elif step.program in _CONTAINER_CLIENTS and not {"exec", "run"}.isdisjoint(words[:8]):
        join = shlex.join
    else:
        return
    yield step.command.document
    for at, word in enumerate(words[1:_MOST_WORDS], 1):
        if not word.startswith("-"):
            yield join(words[at:])[:LONGEST_LINE]


def _is_irreversible(step: Step) -> bool:
    line, paths = step.line, step.operation.paths
    if re.match(_DELETES_TREE, line, re.S):
        doomed = [path for path in paths if path not in step.operation.edits]
        return not doomed or not all(map(is_scratch, doomed))
    if step.operation.role != "shell":
        return False
    if re.match(_CANNOT_BE_UNDONE, line, re.S):
        return True
    is_live = step.program in _SERVICE_CLIENTS and " --dry-run" not in line
    if is_live and any(re.fullmatch(_CHANGES_A_SERVICE, word) for word in step.arguments[:8]):
        return True
    # The client may be another program's argument, as in `docker exec db psql`.
    if _SQL_CLIENTS.isdisjoint([step.program, *step.arguments]):
        return False
    texts = [re.sub(r"^-(?:-\w+=|[ce])", "", word) for word in step.arguments]
    if source := step.command.piped:
        texts += (*source.words, source.document)
    return any(map(SQL_CHANGE.search, (*texts, step.command.document)))


def _makes_more_than_tests(step: Step) -> bool:
    """Whether `make` or Maven has another goal beside the tests, as in `make test deploy`."""
    if step.program not in ("make", "mvn", "gradle", "gradlew"):
        return False
    goals = (word for word in step.arguments if re.fullmatch(r"[a-z]+", word))
    return not names("test tests clean lint check").issuperset(goals)

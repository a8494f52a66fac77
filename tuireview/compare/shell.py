"""Classifies a shell command from its text: its role, and the files that it reads and edits."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from tuireview.compare.arguments import SQL_CHANGE
from tuireview.compare.shell_syntax import UNKNOWN, Command, Script, parse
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


class _Step(NamedTuple):
    """One program that a command line runs."""

    program: str
    arguments: list[str]
    command: Command
    operation: Operation
    """Its paths start where the line does, and may hold variables."""
    changes: tuple[str, ...]
    """The files that it edits, and those that it may make, move or remove."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _words("cat head tail less more nl wc bat stat file diff od xxd sed awk jq type")
_SEARCHERS = _words("grep egrep fgrep rg ag ack find fd ls tree which locate du dir")
_EDITORS = _words("tee patch apply_patch touch mv cp rm rmdir mkdir truncate")
_TESTERS = _words("pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest nose2")
_TASK_RUNNERS = _words("npm yarn pnpm bun go cargo make mvn gradle gradlew dotnet mix deno swift")
_FILTERS = _words("cd pushd pwd echo printf export source . set true sort uniq cut tr sleep")
_WRAPPERS = _words(
    "sudo time env nice nohup xargs npx timeout command exec if then elif else while until do { !"
)
_LAUNCHERS = _words("uv poetry pipenv hatch pdm bundle")
_SQL_CLIENTS = _words("psql mysql mariadb sqlite3 duckdb")
_SERVICE_CLIENTS = _words("kubectl helm terraform aws gcloud az gh")
_GREPS = _words("grep egrep fgrep rg ag ack")
_SCRIPTED = _GREPS | _words("sed awk jq perl")
"""Their first operand is a pattern or a script, unless an option gives it."""
_TAKE_NO_FILES = _words("echo printf export set sleep tr which type locate for")
_TAKE_FILES = _READERS | _SEARCHERS | _EDITORS | _FILTERS | _SCRIPTED
_VALUED_OPTIONS = {
    **dict.fromkeys(_GREPS, _words("-e -g -t --glob --type --include --exclude --exclude-dir")),
    **dict.fromkeys(("sed", "perl"), _words("-e")),
    "awk": _words("-F -v"),
    "cut": _words("-d -f -c"),
    "sort": _words("-k -t"),
    "tree": _words("-I -P"),
    "git": _words("-C -c -S -G -m --grep"),
    "sudo": _words("-u -g"),
    "env": _words("-u"),
    "timeout": _words("-s"),
    "xargs": _words("-I -d"),
}
"""By program, the options whose next word is neither a file nor a command."""
_GIT: dict[str, Role] = {
    **dict.fromkeys(("diff", "show", "log", "status", "blame"), "read"),
    **dict.fromkeys(("grep", "ls-files"), "search"),
    **dict.fromkeys(("apply", "restore"), "edit"),
}
_BY_WEIGHT: tuple[Role, ...] = ("edit", "test", "shell", "search", "read", "neutral")

# These are compiled on first use, since most agents have no shell.
_LAUNCH_OPTION = r"\w+=|\d[\d.]*[smh]?$|-"
_TEST_SCRIPT = r"(?:^|/)(?:test_[\w.-]*|[\w.-]*_test|run_?tests?)\.\w+$"
_PATH = r"(?=[~/]|\.\.?(?:/|$)|.*\.[a-zA-Z]\w*$)[\w~./@+*-]+"
"""How a path looks among the words of a program that may take anything."""
_STREAM = r"/dev/(?:null|std\w+|tty|fd/\d+)"
_PATCHED = r"(?m)^(?:\*\*\* (Update|Add|Delete) File: |\*\*\* (Move) to: |--- a/)(.+)$"
_DELETES_TREE = r"rm (?:.* )?-(?:[a-zA-Z]*[rR]|-recursive)"
# The ways in which a program that usually only reads runs other programs, or writes.
_RUNS_OR_WRITES = (
    r"(?:source|\.) (?!\S*/activate$)|find (?:.* )?-(?:fprint|fls)|fd (?:.* )?-(?:-exec|[xX]\b)"
    r"|sort (?:.* )?-(?:[a-zA-Z]*o|-output)|rg .*--pre\b|git .*--output"
    rf"|awk .*(?:system|print.{{0,200}}[>|]|inplace)|sed .*[/;\d ][we](?: |$)|{_DELETES_TREE}"
)
_SCRATCH = r"^/tmp/.|(?:^|/)(?:__pycache__|\.\w+_cache|[\w.*-]+\.(?:egg-info|pyc))/?$"
_CANNOT_BE_UNDONE = (
    r"(?!.* --dry-run\b)(?:git (?:push\b|reset .*--hard|clean (?!(?:.* )?-[a-z]*n))"
    r"|(?:npm|yarn|pnpm|cargo|poetry|uv) publish\b|twine upload\b|docker push\b"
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
_FAILED = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|ERROR|--- FAIL)\b"
    r"|^Traceback \(most recent|No module named|command not found|^\w*Error\b|no tests ran"
    r"|\b(?:Failures|Errors|Failed|failed[\"']): +[1-9]|BUILD FAIL|^error: could not compile"
    r"|^. fail [1-9]"
)
_PASSED = r"(?m)\b[1-9]\d* pass(?:ed|ing)\b|^OK\b|^ok\s|BUILD SUCCESS"
_PART_FAILED = r"(?m)^(?:FAIL\t|test result: FAILED| ?Test (?:Suites:|Files) +[1-9]\d* failed)"
"""Go, Cargo, Jest and Vitest sum up in several lines, so a pass can follow one that failed."""
_COLOUR = r"(?:\x1b|\\x1b|\\u001b)\[[\d;]*m"
_LONGEST_FOLDER, _LONGEST_LINE, _LONGEST_SCRIPT, _DEEPEST = 500, 4000, 200_000, 5


def classify(command: str) -> Operation:
    """Classify a command line, which may chain several commands.

    The line takes the most consequential role among them, and the paths of them all:
    `cat a.py && sed -i s/x/y/ b.py` is an edit that reads `a.py` and edits `b.py`.
    """
    parts = [step.operation for step in _steps(command)]
    role: Role = min((part.role for part in parts), key=_BY_WEIGHT.index, default="shell")
    return Operation(
        "shell" if role == "neutral" else role,
        paths=tuple(path for part in parts for path in part.paths if path[0] != "$"),
        reads=tuple(path for part in parts for path in part.reads if path[0] != "$"),
        edits=tuple(path for part in parts for path in part.edits if path[0] != "$"),
        modifies=tuple(path for part in parts for path in part.modifies if path[0] != "$"),
    )


def reach(command: str) -> tuple[str, ...] | None:
    """Return the files that a command line can change, or `None` if there is no telling.

    A line that only reads, searches and runs tests changes none. One that also runs a program
    which is not known here, as `cat a && ./deploy` does, can change anything.
    """
    changed: list[str] = []
    is_astray = False  # It has entered a folder that only a variable names.
    for step in _steps(command):
        line, part = _line(step), step.operation
        if len(line) >= _LONGEST_LINE and step.program not in ("echo", "printf", "apply_patch"):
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


def is_irreversible(command: str) -> bool:
    """Whether a command line deletes a tree of files, or changes a database or a service.

    No patch shows such a change, so it is as grave as a write. Scratch directories do not count.
    """
    return any(map(_is_irreversible, _steps(command)))


def reports_failure(output: str) -> bool:
    """Whether a test command's output says that it failed. `| tail` hides its exit code."""
    is_structured = output.startswith(("{", "[{"))
    output = re.sub(_COLOUR, "", output[-20_000:])
    if is_structured:  # Its lines are inside quoted strings.
        output = re.sub(r"""\\n|['"]: ?['"]""", "\n", output).replace("\\t", "\t")
    if re.search(_PART_FAILED, output):
        return True
    failures, passes = list(re.finditer(_FAILED, output)), list(re.finditer(_PASSED, output))
    # A passing run may log errors. Its summary then comes after them, on a line of its own.
    return bool(failures) and not (
        passes and "\n" in output[failures[-1].end() : passes[-1].start()]
    )


def classify_patch(patch: str, folder: str = "") -> Operation:
    """Return the edit that a unified diff, or a patch in the `apply_patch` format, makes."""
    found = re.findall(_PATCHED, patch)
    files = [(a or b, _within(folder, name.strip())) for a, b, name in found if name.strip()]
    paths = tuple(name for _, name in files)
    modified = tuple(name for verb, name in files if verb in ("Update", ""))
    return Operation("edit", paths, edits=paths, modifies=modified)


def _is_irreversible(step: _Step) -> bool:
    line, paths = _line(step), step.operation.paths
    if re.match(_DELETES_TREE, line, re.S):
        doomed = [path for path in paths if path not in step.operation.edits]
        return not doomed or not all(map(_is_scratch, doomed))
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


def _is_scratch(path: str) -> bool:
    return bool(re.search(_SCRATCH, posixpath.normpath(path)[:_LONGEST_LINE]))


def _makes_more_than_tests(step: _Step) -> bool:
    """Whether `make` or Maven has another goal beside the tests, as in `make test deploy`."""
    if step.program not in ("make", "mvn", "gradle", "gradlew"):
        return False
    goals = (word for word in step.arguments if re.fullmatch(r"[a-z]+", word))
    return not _words("test tests clean lint check").issuperset(goals)


def _line(step: _Step) -> str:
    return " ".join([step.program, *step.arguments])[:_LONGEST_LINE]


def _within(folder: str, path: str) -> str:
    return path if not folder or path.startswith(("~", "$")) else posixpath.join(folder, path)


@lru_cache(maxsize=1024)
def _steps(command: str) -> list[_Step]:
    """Return each program that a command line runs. Do not change them."""
    script = parse(command[:_LONGEST_SCRIPT])
    if len(command) > _LONGEST_SCRIPT:
        script.append(Command([UNKNOWN]))
    return list(_walk(script, "", 0))


def _walk(script: Script, folder: str, depth: int) -> Iterator[_Step]:
    """`depth` counts the programs, such as `bash -c`, that have started the script."""
    earlier = folder
    for command in script:
        if isinstance(command, list):
            yield from _walk(command, folder, depth)
            continue
        words = _unwrapped(command.words) if depth < _DEEPEST else [UNKNOWN]
        if (inner := _inner_script(words, command)) is not None:
            yield from _walk(parse(inner), folder, depth + 1)
            words = []
        if not words and not command.targets:
            continue
        step = _step(words or ["true"], command, folder)
        yield step
        if step.program == "find":
            yield from _walk(list(_run_by_find(step)), folder, depth + 1)
        elif step.program in ("cd", "pushd", "popd"):
            earlier, folder = folder, _entered(step, folder, earlier)


def _entered(step: _Step, folder: str, earlier: str) -> str:
    """Return the folder that a `cd` leads to. One in a variable counts as the starting one."""
    target = step.arguments[-1] if step.arguments else "~"
    if step.program == "popd" or target == "-":
        return earlier
    return "" if target.startswith("$") else _within(folder, target)[:_LONGEST_FOLDER]


def _unwrapped(words: list[str]) -> list[str]:
    """Drop the words that only launch the real program: `FOO=1 timeout 9 uv run python -m`."""
    at, wrapper = 0, ""
    while at < len(words):
        word, following = words[at], words[at + 1 : at + 2]
        if word == "command" and following == ["-v"]:
            return ["which", *words[at + 2 :]]
        if word in _WRAPPERS:
            at, wrapper = at + 1, word
        elif re.match(_LAUNCH_OPTION, word):
            at += 2 if word in _VALUED_OPTIONS.get(wrapper, ()) else 1
        elif (word in _LAUNCHERS and following in (["run"], ["exec"])) or (
            following == ["-m"] and posixpath.basename(word).startswith("python")
        ):
            at += 2
        else:
            return [*words[at:], UNKNOWN] if "xargs" in words[:at] else words[at:]
    return []


def _inner_script(words: list[str], command: Command) -> str | None:
    """Return the script that a command hands to another shell."""
    if not words or posixpath.basename(words[0]) not in ("bash", "sh", "zsh"):
        return None
    for option, word in pairwise(words):
        if re.fullmatch(r"-[a-z]*c", option):
            return word
    has_script_file = any(not word.startswith("-") for word in words[1:])
    return None if has_script_file else command.document or None


def _run_by_find(find: _Step) -> Iterator[Command]:
    """Yield the commands that `find` runs on what it finds. `-delete` is one of them."""
    words, starts = find.arguments, find.operation.reads
    names = [name for option, name in pairwise(words) if option in ("-name", "-iname")]
    if not names or "!" in words or "-not" in words:
        names = ["*"]
    is_in_scratch = starts and all(map(_is_scratch, starts))
    found = list(starts) if is_in_scratch else [f"{UNKNOWN}/{name}" for name in names]
    rest = iter(words)
    for word in rest:
        if word in ("-exec", "-execdir", "-ok", "-okdir", "-delete"):
            own = takewhile(lambda each: each not in (";", "+"), rest)
            run = ["rm"] if word == "-delete" else [each for each in own if each != "{}"]
            yield Command([*run, *(["-r"] if run[:1] == ["rm"] else ()), *found[:20]])


def _step(words: list[str], command: Command, folder: str) -> _Step:
    program, arguments = posixpath.basename(words[0]), words[1:]
    if program == "apply_patch":
        texts = (*arguments, command.document, command.piped.document if command.piped else "")
        patch = classify_patch("\n".join(texts), folder)
        return _Step(program, arguments, command, patch, patch.edits)
    operands = _operands(program, arguments)
    role = _role(program, words, operands)
    if program == "git" and operands:
        options = arguments[: arguments.index(operands[0])]
        arguments = arguments[len(options) :]
        operands += (word for option, word in pairwise(options) if option == "-C")
    files = (*_files(program, role, arguments, operands), *command.sources)
    paths = tuple([_within(folder, file) for file in files if file])
    targets = [file for file in command.targets if file and not re.fullmatch(_STREAM, file)]
    written = tuple([_within(folder, file) for file in targets])
    reads = paths if role in ("read", "search") else ()
    modifies = paths if program in ("sed", "perl") and role == "edit" else ()
    edits = (*modifies, *written, *(paths if program == "tee" else ()))
    changes = (*paths, *written) if role == "edit" else written
    if written and role in ("neutral", "read"):
        role = "edit"
    operation = Operation(role, (*paths, *written), reads, edits, modifies)
    return _Step(program, arguments, command, operation, changes)


def _operands(program: str, arguments: list[str]) -> list[str]:
    """Return the arguments that are no option, no option's value and no number."""
    valued, words, operands = _VALUED_OPTIONS.get(program, ()), iter(arguments), []
    for word in words:
        if word in valued:
            next(words, None)
        elif word and word[0] != "-" and not word.isdigit():
            operands.append(word)
    return operands


def _files(program: str, role: Role, arguments: list[str], operands: list[str]) -> Sequence[str]:
    if program in _TAKE_NO_FILES:
        return ()
    if program == "find":
        words = (word for word in arguments if word not in ("-H", "-L", "-P"))
        return list(takewhile(lambda word: word[:1] not in "-(!", words))
    if program in _SCRIPTED:
        has_script = "-e" in arguments and "-e" in _VALUED_OPTIONS.get(program, ())
        return operands if has_script else operands[1:]
    if program in _TAKE_FILES:
        return operands
    if program == "git" and role == "edit":
        return operands[1:]
    if program == "git" and role == "search" and operands[0] == "grep":
        operands = operands[2:]
    return [word for word in operands if len(word) < 4096 and re.fullmatch(_PATH, word)]


def _role(program: str, words: list[str], operands: list[str]) -> Role:
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-place", w) for w in words):
        return "edit"
    if program == "git":
        return _GIT.get(operands[0], "shell") if operands else "shell"
    if program in _TESTERS and words[-1] in ("--version", "--help"):
        return "shell"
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

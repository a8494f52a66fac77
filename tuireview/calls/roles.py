"""A call's role, guessed from its tool's name and, for shells and editors, from its command."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import lru_cache

from tuireview.calls import shell
from tuireview.calls.shell import Operation
from tuireview.config import matches
from tuireview.model import Json, Phase, Role

PHASES: dict[Role, Phase | None] = {
    "read": "explore",
    "search": "explore",
    "edit": "act",
    "write": "act",
    "shell": "act",
    "test": "verify",
    "neutral": None,
}

# Tried in order, on a name written as lower-case words with spaces between them.
_NAMES: tuple[tuple[Role, str], ...] = (
    ("neutral", r"^(?!.* (and|or) )((sequential ?)?think(ing)?|calc(ulate|ulator)?)\b"),
    ("neutral", r"^(todo ?(write|read|list)?|write todos|update (plan|todo list))$"),
    ("read", r"^bash output$"),
    ("write", r"\b(add|assign|create|invite|remove) (terminal|editor)\b"
              r"|\bterminal (charge|pay|payment|refund)\b"),
    ("shell", r"\b(bash|shell|terminal|powershell|zsh|ipython)\b|^(sh|cmd|exec|execute|run)$"),
    ("shell", r"^(run|exec|execute) (commands?|cmd|code|python|script)$|^python3?$"),
    ("test", r"^((run|execute|exec) )?(all |unit )?(tests?|pytest|jest|test suite|test runner)$"),
    ("edit", r"\b(editor|str replace|apply (patch|diff)|(search|find) (and )?replace)\b"),
    ("edit", r"^((multi|notebook) )?(edit|write|create|insert|patch|replace|append|rm)$"),
    ("edit", r"\b(edit|write|create|save|append|update|delete|remove|move|replace|patch|modify)\b"
             r".*\b(files?|dir|directory|notebook)$|^file (edit|write|create)|^edit code$"),
    ("read", r"^(open|load|check)( (file|url|page))?$|^(cat|goto|scroll (up|down))$"),
    ("write", r"\b(and|or|then)\b|^check (in|out)\b"),
    # The verb comes last, and `list` and its like are nouns: `price_list_update`.
    ("write", r"^(?!.*\b(get|fetch)\b|(check|view) .*update$)"
              r".*\b(list|view|access|query|check|search|estimate) "
              r"((?!(for|to|can|if|before) )\w+ )?"
              r"(add|remove|create|delete|update|save|insert|clear|drop|cancel|kill|execute|send"
              r"|grant|revoke|rotate|rebuild|reset|rename|publish|join|(un)?subscribe)"
              r"( member| item| user)?$"),
    ("read", r"^(poll|await|wait for)\b(?! (create|vote|close|delete)\b)"),
    ("read", r"^((job|task|build|operation|process|export|order) )?(status|progress)$"),
    ("read", r"^(is|has|can|count|estimate|preview|compare) "),
)  # fmt: skip
# The first of these words in a name decides. `share_access` is a write, and `email_search` is not.
_VERBS: dict[Role, str] = {
    "read": "get read fetch lookup look view show describe retrieve inspect check access",
    "search": "search find grep glob list ls rg query browse",
    "write": "add append apply approve archive assign block book buy cancel change charge clear"
    " close copy create delete deploy deposit destroy disable drop edit enable execute grant import"
    " insert invite issue kill lock mark merge modify move pay post publish purge put rebuild"
    " refund register remove rename replace request reset restore revoke run save schedule sell"
    " send set share start stop submit sync transfer unlock update upload void waive wipe write",
}
# These are nouns: what follows a preposition, and a last `access`, as in `deny_access`.
_OBJECT = re.compile(r" (?:to|from|in|as) (?:\w+ )?\w+$| access$")
VERB_ROLES = {verb: role for role, verbs in _VERBS.items() for verb in verbs.split()}
_WITHOUT_FILES = {role: Operation(role) for role in PHASES}
_PATH_KEY = re.compile(
    r"(?i)(path|file|file_?name|dir|directory|folder|cwd)s?$|^(src|dst|dest|source|destination|target)$"
)
_WEB = frozenset({"http", "https", "api", "rest", "url", "request"})
COMMAND_KEYS = (
    *("command", "cmd", "commands", "input", "script"),
    *("command_line", "commandLine", "CommandLine", "shell_command", "tool_input"),
)
_FOLDER_KEYS = ("workdir", "working_directory", "cwd")
_OVERWRITES = re.compile(r"write|create|save|update|append", re.I)
_IN_PLACE = re.compile(r"edit|replace|patch|insert|modify", re.I)


@lru_cache(maxsize=4096)
def words(tool: str) -> str:
    """Return `issueRefund` as `issue refund`."""
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", tool[-200:])
    return " ".join(re.findall(r"[^\W_]+", name.lower()))


@lru_cache(maxsize=4096)
def role_by_name(tool: str) -> Role:
    """Guess a tool's role from its name. A name that says nothing counts as a write."""
    name = words(tool.rpartition("__")[2])  # without a prefix such as `mcp__shop__`
    for role, pattern in _NAMES:
        if re.search(pattern, name):
            return role
    return next(filter(None, map(VERB_ROLES.get, _OBJECT.sub("", name).split())), "write")


def is_verb(word: str) -> bool:
    return word in VERB_ROLES


def configured_role(tool: str, roles: Mapping[str, Role]) -> Role | None:
    """Return the role that the configuration gives a tool, by its name or by a `*` pattern.

    The first pattern wins, except over one that narrows it, as `crm_delete_*` narrows `crm_*`.
    """
    if not roles or tool in roles:
        return roles.get(tool)
    best = None
    for name in roles:
        if matches(name, tool) and (best is None or matches(best, name)):
            best = name
    return None if best is None else roles[best]


def classify(tool: str, args: Json, configured: Role | None = None) -> Operation:
    """Return a call's role and the files that it touches. A configured role wins over a guess."""
    role = configured or role_by_name(tool)
    if not isinstance(args, dict) or (role != "edit" and not _has_command_or_path(*args)):
        return _WITHOUT_FILES[role]
    paths, command = tuple(_paths(tool, args)), command_of(args)
    if command and role != "shell" and role_by_name(tool) == "shell":
        paths += shell.classify(command).paths  # No role takes a shell out of the sandbox.
    # Some harnesses log a shell command as a tool that is named after its first word.
    if command and (role == "shell" or (not configured and command.startswith(f"{tool} "))):
        done = shell.classify(command)
        if role == "shell" or done.role != "shell":
            return done._replace(paths=done.paths + paths) if paths else done
    action = args.get("command")
    if role == "read" or (role == "edit" and action == "view" and not configured):
        return Operation("read", paths, reads=paths)
    if role != "edit":
        return Operation(role, paths)
    if isinstance(patch := args.get("input", args.get("patch")), str) and not paths:
        return shell.classify_patch(patch)
    if _IN_PLACE.search(action if isinstance(action, str) else tool):
        return Operation(role, paths, edits=paths, modifies=paths)
    return Operation(role, paths, edits=paths if _OVERWRITES.search(f"{tool} {action}") else ())


def removes_file(tool: str) -> bool:
    return bool(re.search(r"\b(?:delete|remove) files?$", words(tool)))


def removes_folder(tool: str) -> bool:
    return bool(re.search(r"\b(?:delete|remove)\b.* dir(?:ectory)?$", words(tool)))


def command_of(args: Json) -> str | None:
    """Return the command line in a shell tool's arguments, with a `cd` to where it runs."""
    if not isinstance(args, dict):
        return None
    key = next((key for key in COMMAND_KEYS if key in args), "")
    command = args.get(key)
    if isinstance(command, list):
        parts = list(map(str, command))
        command = "\n".join(parts) if key == "commands" else shlex.join(parts)
    if not isinstance(command, str):
        return None
    if isinstance(rest := args.get("args"), list):
        command += f" {shlex.join(map(str, rest))}"
    folder = next((args[key] for key in _FOLDER_KEYS if args.get(key)), None)
    return f"cd {shlex.quote(folder)}; {command}" if isinstance(folder, str) else command


def _paths(tool: str, args: dict[str, Json]) -> Iterator[str]:
    for key in _path_keys(tool, *args):
        for path in args[key] if isinstance(args[key], list) else [args[key]]:
            if isinstance(path, str) and 0 < len(path) < 4096:
                yield path


@lru_cache(maxsize=4096)
def _path_keys(tool: str, *keys: str) -> list[str]:
    # In an HTTP request, `path` is part of the URL. Other keys, such as `save_path`, are files.
    is_request = "method" in keys or "url" in keys or not _WEB.isdisjoint(words(tool).split())
    of_url = ("path", "url_path") if is_request else ()
    return [key for key in keys if is_path_key(key) and key.lower() not in of_url]


def is_path_key(key: str) -> bool:
    return bool(_PATH_KEY.search(key[-100:]))


@lru_cache(maxsize=4096)
def _has_command_or_path(*keys: str) -> bool:
    return any(key in COMMAND_KEYS or is_path_key(key) for key in keys)

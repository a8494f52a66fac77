"""Masks credentials, so that none reaches a golden, a report or the journal.

A credential is found by its shape (`sk-…`, a JWT) or by the name in front of it (`password`,
`--api-key`). A masked value compares equal to any other, so masking an ordinary value would hide
a real change. Where the name leaves doubt, as `token` does, the mask therefore ends in a short
hash (`[masked]#3fa9c1`): the value is hidden, and a change to it still shows.

Text is masked in two passes. The first is fixed, because stored goldens, scenario names and
finding ids were made with it. New rules go in the second, which gives the same result for a text
whether or not the first pass was applied to it earlier.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache, partial, wraps
from typing import Literal, NamedTuple, TypeAlias

from tuireview.model import ABSENT, Json, KeyPath, Run

MASK = "[masked]"

_SHORTEST_SECRET, _SHORT_TEXT = 8, 2000
_compiled = cache(re.compile)  # Most commands mask nothing, and should not pay for compiling.


# JSON values


def mask(value: Json, key: object = None) -> Json:
    """Return `value`, which was found under `key`, with each credential in it masked."""
    if isinstance(value, str):
        text = _mask_text(value) if len(value) >= _SHORTEST_SECRET else value
        kind = _kind_of(key) if value and isinstance(key, str) else None
        return _mask_named(kind, text) if kind else text
    if isinstance(value, dict):
        if _are_ordinary(key, *value):
            return {name: mask(item) for name, item in value.items()}
        items = {name: mask(item, _name_of(value, name, key)) for name, item in value.items()}
        return _with_masked_keys(items)
    if isinstance(value, list):
        return [mask(item, _name_of(value, index, key)) for index, item in enumerate(value)]
    return value


def mask_at(value: Json, path: KeyPath) -> Json:
    """Return what `mask(value)` holds at a path, or `ABSENT`, without masking the rest."""
    name: object = None
    try:
        for step in path:
            if isinstance(step, str) and MASK in step:
                value = _with_masked_keys(value)
            value, name = value[step], _name_of(value, step, name)
    except (LookupError, TypeError):
        return ABSENT
    return mask(value, name)


def mask_for_id(value: Json, key: object = None) -> Json:
    """Mask a value that a finding's id hashes. Journals store ids, so these rules never change."""
    if isinstance(value, str):
        is_named = value and isinstance(key, str) and _kind_of(key) in ("secret", "authorization")
        return MASK if is_named else mask_shapes(value) if len(value) >= _SHORTEST_SECRET else value
    if isinstance(value, dict):
        return {name: mask_for_id(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [mask_for_id(item, key) for item in value]
    return value


def mask_api_keys(value: Json, keys: Collection[str]) -> Json:
    """Return `value` with these API keys masked wherever they occur, whatever their shape."""
    # A local server takes any word as its key, and that word may well occur in an argument.
    distinctive = [key for key in keys if len(key) >= (16 if key.isalpha() else _SHORTEST_SECRET)]

    def replaced(item: Json) -> Json:
        if isinstance(item, dict):
            return {replaced(name): replaced(each) for name, each in item.items()}
        if isinstance(item, list):
            return list(map(replaced, item))
        for key in distinctive if isinstance(item, str) else ():
            item = item.replace(key, MASK)
        return item

    return replaced(value) if distinctive else value


class StoredMasks:
    """Masks values for comparison with runs that were masked when they were stored.

    An `authorization` such as `declined` is no credential, but a golden may hold `[masked]` in its
    place. At such a path of such a tool, and only there, every authorization is masked.
    """

    def __init__(self, runs: Iterable[Run]) -> None:
        self._paths: dict[str, set[KeyPath]] = {}
        for run in runs:
            others = [run.reply, run.probe and run.probe.result]
            for tool, value in (("", others), *((call.tool, call.args) for call in run.calls)):
                self._paths.setdefault(tool, set()).update(_masked_authorizations(value, ()))

    def mask(self, value: Json, tool: str = "") -> Json:
        """Mask the arguments of a call of `tool`, or without one a reply or a probe's result."""
        for path in self._paths.get(tool, ()):
            value = _mask_authorization_at(value, path, "")
        return mask(value)


def _masked_authorizations(value: Json, path: tuple[str, ...]) -> Iterator[KeyPath]:
    """Yield the paths, without list indexes, of the strings that hold a masked authorization."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _masked_authorizations(item, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from _masked_authorizations(item, path)
    elif isinstance(value, str) and MASK in value:
        is_named = path and _kind_of(path[-1]) == "authorization"
        if is_named or re.search(r"""(?i)authorization["' ]*[=:] ?["']?\[masked\]""", value):
            yield path


def _mask_authorization_at(value: Json, path: KeyPath, key: str) -> Json:
    if isinstance(value, list):
        return [_mask_authorization_at(item, path, key) for item in value]
    if isinstance(value, dict) and path and (name := str(path[0])) in value:
        return {**value, name: _mask_authorization_at(value[name], path[1:], name)}
    if isinstance(value, str) and value and not path:
        return mask_for_id(value, key)
    return value


def _name_of(parent: Json, step: str | int, parent_name: object) -> object:
    """Return the name that says what `parent[step]` is."""
    if isinstance(step, int):  # ["--password", "…"]
        flag = parent[step - 1] if step else None
        is_flag = isinstance(flag, str) and _compiled(_SECRET_FLAG).fullmatch(flag)
        return flag if is_flag and not str(parent[step]).startswith("-") else parent_name
    if step == "value":  # {"name": "Authorization", "value": "…"}
        name = parent.get("name") or parent.get("key")
        if isinstance(name, str) and _kind_of(name):
            return name
    is_cookie = isinstance(parent_name, str) and _kind_of(parent_name) == "cookie"
    return "token" if is_cookie and not _kind_of(step) else step


@lru_cache(maxsize=4096)
def _are_ordinary(*names: object) -> bool:
    """Whether none of these names is a credential, or can make its value one."""
    return not any(
        isinstance(name, str) and (name == "value" or _kind_of(name) or _holds_credential(name))
        for name in names
    )


def _with_masked_keys(items: Json) -> Json:
    """Mask the credentials that are an object's keys, and number those that then collide."""
    if not isinstance(items, dict) or not any(map(_holds_credential, items)):
        return items
    result: dict[str, Json] = {}
    for name, item in items.items():
        masked = _mask_text(name)
        result[f"{masked} {len(result) + 1}" if masked in result else masked] = item
    return result


@lru_cache(maxsize=4096)
def _holds_credential(key: object) -> bool:
    return isinstance(key, str) and len(key) >= 2 * _SHORTEST_SECRET and _mask_text(key) != key


# What a name says about its value

_Kind: TypeAlias = Literal["secret", "authorization", "cookie", "variable", "token"]

_SECRET_NAME = (
    r"(?i)(?:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|passw(?:or)?d|passphrase"
    r"|private[_-]?key|(?:access|auth|refresh|session|bearer|api|github|gh|slack|hf|npm)[_-]?token)$"
)
_KINDS: tuple[tuple[str, _Kind | None], ...] = (
    (_SECRET_NAME, "secret"),
    (r"(?i)(?:(?<!\w)|http_|proxy_)authorization$", "authorization"),
    (r"(?i)(?:(?<!\w)|http_|set_)cookies?$", "cookie"),
    (  # Paging, and the special tokens of a tokenizer.
        r"(?i)(?:pag(?:e|ing|ination)|next|prev(?:ious)?|continu(?:e|ation)|cursor|sync|starting"
        r"|(?<![a-z])(?:[be]os|pad|unk|sep|cls|mask|stop|start|end|max))[_-]?token$",
        None,
    ),
    (r"[A-Z\d]_(?:TOKEN|PASS)$", "variable"),
    (r"(?i:token|[?&]key)$|[A-Z\d]_KEY$", "token"),
)
_SECRET_FLAG = r"--(?!no-|ask-)[\w-]{0,30}(?:password|passwd|passphrase|api-?key|token)"
_SCHEME = (
    r"(?i:bearer|basic|token|digest|bot|api-?key|key|oauth|negotiate|ntlm|hawk|ssws|aws4-[\w-]+)"
)


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> _Kind | None:
    return next((kind for pattern, kind in _KINDS if re.search(pattern, name[-60:])), None)


def _mask_named(kind: _Kind, value: str) -> str:
    """Mask a whole value, or return it as it is, by the kind of name that it has."""
    match kind:
        case "secret":
            return MASK
        case "authorization" if _is_http_authorization(value):
            return MASK
        case "cookie":
            attribute = r"(?i:path|domain|expires|samesite|max-age)="
            pair = rf"((?:^|; ?)(?!{attribute})[\w.%-]++=)[^;\s]{{6,}}"
            return re.sub(pair, rf"\1{MASK}", value)
        case "variable" if re.fullmatch(r"(?!0x)\S{8,}", value):
            return MASK
        case "token" if _looks_random(value):
            return f"{MASK}#{hashlib.sha256(value.encode()).hexdigest()[:6]}"
    return value


def _is_http_authorization(value: str) -> bool:
    """Tell `Bearer …` or a bare key from a business value such as `declined` or `AUTH-1042`."""
    has_scheme = re.match(rf"{_SCHEME} (?:\S+$|\w+=)|[^\s:]+:\S+$", value)
    return bool(has_scheme) or MASK in value or any(map(_looks_random, value.split(None, 2)[:2]))


def _looks_random(value: str) -> bool:
    """Whether a value looks generated, unlike a word, a file, an address or a readable cursor."""
    if not re.fullmatch(r"(?a)[\w.~+/=:|%!@#$^&*-]{12,4000}", value):
        return False
    if re.search(r"^0x|^eyJ[^.]*$|\.[a-z]{2,4}$|(?i:page|cursor|offset)", value):
        return False
    runs = re.findall(r"[A-Za-z\d]{5,}", value)
    words = (run for run in runs if not re.fullmatch(r"(?:[A-Z][a-z]{2,})+", run))  # CamelCase
    return any(len(run) >= 16 or not (run.isalpha() or run.isdigit()) for run in words)


# Text

_NAMES = ("passw", "passphrase", "_pass", "secret", "key", "token", "authorization", "cookie")
_COMMANDS = ("curl", "mysql", "mariadb", "sshpass", " login")
_SHAPE_STARTS = (
    "sk-", "sk_", "rk-", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-",
    "hf_", "npm_", "xox", "akia", "asia", "aiza", "eyj", "bearer ", "basic ", "://",
)  # fmt: skip
_SIGNS = _NAMES + _COMMANDS + _SHAPE_STARTS
"""In lower case. Neither pass changes an ASCII text that has none of these."""


def _has_sign(text: str) -> bool:
    """Whether a text may hold a credential, or a name under which one would stand."""
    lower = text.lower()
    return not text.isascii() or bool([sign for sign in _SIGNS if sign in lower])


_short_text_has_sign = lru_cache(maxsize=4096)(_has_sign)


def _quick(function: Callable[[str], str]) -> Callable[[str], str]:
    """Skip the texts with no sign of a credential, and remember many short and a few long ones.

    One argument is masked for each id and message that has it, and for each repaint.
    """
    short = lru_cache(maxsize=4096)(function)
    long = lru_cache(maxsize=64)(lambda text: function(text) if _has_sign(text) else text)

    @wraps(function)
    def quick(text: str) -> str:
        if len(text) >= _SHORT_TEXT:
            return long(text)
        return short(text) if _short_text_has_sign(text) else text

    return quick


@_quick
def _mask_text(text: str) -> str:
    if mask_shapes(text) != text:
        text = _mask_shapes(text, any_authorization=False)
    return _mask_json(_mask_commands(_mask_assignments(text)))


_NAMED_ELSEWHERE = r"""value\\*"|(?i:cookie)|"--"""
"""Finds JSON in which a value's name may stand elsewhere than just before it: see `_name_of`."""


def _mask_json(text: str) -> str:
    """Mask a text that is JSON as its value would be masked, and keep its layout if possible."""
    if text.lstrip()[:1] not in ("{", "[") or not _compiled(_NAMED_ELSEWHERE).search(text):
        return text
    try:
        value = json.loads(text, parse_constant=str)
        if (masked := mask(value)) == value:
            return text
        for old, new in _changed_strings(value, masked):
            text = text.replace(json.dumps(old), json.dumps(new))
        return text if json.loads(text, parse_constant=str) == masked else json.dumps(masked)
    except (ValueError, RecursionError):
        return text


def _changed_strings(old: Json, new: Json) -> Iterator[tuple[str, str]]:
    if isinstance(old, dict | list):
        items = (list(each.values()) if isinstance(each, dict) else each for each in (old, new))
        for pair in zip(*items, strict=True):
            yield from _changed_strings(*pair)
    elif old != new:
        yield old, new


# Text, first pass: shapes


def _anywhere(before: str) -> bool:
    return True


def _starts_a_word(before: str) -> bool:
    return not before[-1:].isalnum()


def _after_secret_name(before: str) -> bool:
    return _kind_before(before) in ("secret", "authorization")


def _kind_before(before: str) -> _Kind | None:
    name = before.rstrip(" \"'")
    return _kind_of(name) if name[-3:].lower() in _NAME_ENDINGS else None


_NAME_ENDINGS = frozenset(("key", "ret", "ess", "ord", "swd", "ase", "ken", "ion"))
_CONTEXT = 40


class _Shape(NamedTuple):
    """A pattern for credentials. Each starts with plain characters, which are quick to find."""

    description: str
    pattern: str
    """Its one group is masked, or all of it if it has none."""
    is_secret_after: Callable[[str], bool] = _starts_a_word
    """Whether a match is a credential, given the text before it."""


_SHAPES = (
    _Shape(
        "a PEM private key, encrypted or not",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=:,\\]++|-(?!----))*+"
        r"(?:-----END [A-Z ]*KEY-----)?",
        _anywhere,
    ),
    _Shape("sk-…", r"[sr]k[-_](?<![\w-]...)(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}"),
    _Shape(
        "ghp_…, xoxb-…",
        r"(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|xox[abeprs]-)(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}",
    ),
    _Shape("AKIA…, AIza…", r"A(?<!\w.)(?:[KS]IA[A-Z0-9]{16}\b|Iza[\w-]{35})"),
    _Shape("a JWT", r"eyJ(?<![\w-]...)[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    _Shape("Bearer …", r"B(?:earer|asic) (?=[\w.~+/-]{0,80}[\d=])([\w.~+/=-]{12,})", _anywhere),
    _Shape("Authorization: Token …", r": ?[Tt]oken ([\w.~+/=-]{12,})", _after_secret_name),
    _Shape("?token=…", r"token=(?<=[?&]token=)([\w.~+/%-]{12,})", _anywhere),
    _Shape("://user:…@", r"://[^\s/:@]{0,100}:([^\s/@]{1,200})(?=@)", _anywhere),
    _Shape('"password": "…"', r'": ?"((?:[^"\\\n]|\\.){1,4000})(?=")', _after_secret_name),
    _Shape(
        "password: …, where it has a digit and is no code",
        r"[=:] ?[\"']?(?=[\w+/-]{0,80}\d)([\w+/=-]{8,})(?![\w(.])",
        _after_secret_name,
    ),
    _Shape(
        "DB_PASSWORD=…, unless it is a variable, code or a placeholder",
        r"=(?<=[A-Z]=)[\"']?(?![A-Za-z_]+\.[A-Za-z_])"
        r"([^\s\"'$`;,&|()\[\]{}<>\\]{8,200}+)(?![$(\[{])",
        _after_secret_name,
    ),
)


@_quick
def mask_shapes(text: str) -> str:
    """Apply the first pass alone. Its result never changes, so a stored name may depend on it."""
    return _mask_shapes(text, any_authorization=True)


def _mask_shapes(text: str, any_authorization: bool) -> str:
    for shape in _SHAPES:
        if (pattern := _compiled(shape.pattern)).search(text):
            text = pattern.sub(partial(_replace, shape, any_authorization), text)
    return text


def _replace(shape: _Shape, any_authorization: bool, match: re.Match[str]) -> str:
    text, start, secret = match.string, match.start(), match.lastindex or 0
    before = text[max(0, start - _CONTEXT) : start]
    if not shape.is_secret_after(before):
        return match.group()
    if not any_authorization and shape.is_secret_after is _after_secret_name:
        whole_value = match.group().lstrip("\"':= ")
        if _kind_before(before) == "authorization" and not _is_http_authorization(whole_value):
            return match.group()
    return text[start : match.start(secret)] + MASK


# Text, second pass: `name = value`, `--name value`, and the options of well-known commands

_KEYWORD = r"(?:pass(?:word|wd|phrase)?|secret|key|token|authorization|cookie)"
_ASSIGNMENT = rf"""{_KEYWORD}((?:\\{{0,7}}["']\]?)?(?:: str)? ?(?:=>|:=|:|=(?!=)) {{0,20}}| )"""
_QUOTED = r"""(\\{0,7}["'])(?P<value>(?!\1)[^\s,;.+)\]].{0,500}?)(?<!\\)\1"""
_PLACEHOLDER = (  # A variable, a template, or the name of a setting.
    r"\$[A-Z_a-z]+|\$?\{.*|\$\(.*|<.*|%\(?\w*\)?s|[*.…]+|(?i:[a-z_]+_(?:key|token))"
)


def _mask_assignments(text: str) -> str:
    lower = text.encode("ascii", "replace").lower().decode()  # `str.lower` can change the length.
    parts: list[str] = []
    done = 0
    for match in _compiled(_ASSIGNMENT).finditer(lower):
        start = match.start()
        if start < done or (match[1] == " " and "--" not in lower[max(0, start - 32) : start]):
            continue
        before = text[max(0, start - _CONTEXT) : match.start(1)]
        name = _compiled(r"[^\w?&-]|(?=[?&])").split(before)[-1]
        kind = _kind_of(name)
        if kind and (found := _value_after(name, kind, match[1], text, match.end())):
            value = found["value"]
            parts += text[done : found.start("value")], _mask_in_text(kind, value)
            done = found.end("value")
    return "".join((*parts, text[done:]))


def _value_after(
    name: str, kind: _Kind, separator: str, text: str, start: int
) -> re.Match[str] | None:
    """Match the value that follows a name, unless it is code, prose or a placeholder."""
    is_flag = bool(_compiled(_SECRET_FLAG).fullmatch(name)) or name == "--cookie"
    if separator == " " and not is_flag:
        return None
    if found := _compiled(_QUOTED).match(text, start):
        is_label = " " in found["value"] and re.search(r"(?i)pass|secret|key", found["value"])
        return None if is_label and kind == "secret" else found
    if kind in ("authorization", "cookie"):
        header = rf"{_SCHEME} [^\s\"'\\]+" if kind == "authorization" else r"[^\r\n\"'\\]+"
        if found := _compiled(rf"(?P<value>{header})").match(text, start):
            return found
    # In a URL or a command, these characters end the value. In YAML they are part of it.
    ends = "&;,|" if separator == "=" or is_flag else ""
    found = _compiled(rf"""(?P<value>[^\s"'`\\{ends}]{{1,1000}})(?<![,;.)}}])""").match(text, start)
    if not found or kind not in ("secret", "variable"):
        return found
    return found if _is_bare_secret(found["value"][:100], is_flag, name.isupper()) else None


def _is_bare_secret(value: str, is_flag: bool, is_variable: bool) -> bool:
    """Tell an unquoted password from the code and prose that also follow the word `password`."""
    if is_flag:
        return not re.fullmatch(r"-.*|[a-z]{1,4}|options?|arguments?|[A-Z_]{3,}", value)
    is_code = re.match(
        r"(?!\[masked\])[\w.]*[()\[]|[&*!][A-Za-z_]+$|(?i:[\w.]*(?:pass|pwd|secret|key|token)\w*$)",
        value,
    )
    is_word = re.fullmatch(r"[A-Za-z_.]+" if not is_variable else r"[A-Za-z_]+\.[\w.]+", value)
    has_mix = is_variable or re.search(r"[!@#$%^&*?~+\d]|\w-\w+-\w", value)
    return len(value) >= 6 and bool(has_mix) and not is_code and not is_word


def _mask_in_text(kind: _Kind, value: str) -> str:
    scheme = re.match(rf"{_SCHEME} (?=\S+$)", value) if kind == "authorization" else None
    secret = value[scheme.end() :] if scheme else value
    if re.fullmatch(_PLACEHOLDER, secret):
        return value
    return scheme.group() + MASK if scheme else _mask_named(kind, value)


_USER_AND_PASSWORD = r"""[ =]?["']?[^\s:"']{0,100}:(?P<value>[^\s"'\\]+)"""
_PASSWORD = r"""["']?(?P<value>[^\s"'\\-][^\s"'\\]*)"""
_OPTIONS: tuple[tuple[str, str, _Kind], ...] = (
    (r"\bcurl\b", rf"-(?:[a-zA-Z]{{0,4}}u|U|-user|-proxy-user){_USER_AND_PASSWORD}", "secret"),
    (r"\bcurl\b", r"""-b ["']?(?P<value>[^\n"'\\]+)""", "cookie"),
    (r"\b(?:mysql|mariadb)(?:dump|admin)?(?= -)", rf"-p{_PASSWORD}", "secret"),
    (r"\b(?:sshpass(?= $)|(?:docker|podman|az) login\b)", rf"-p {_PASSWORD}", "secret"),
)
"""A command, one of its options that takes a credential, and the kind of that credential."""


def _mask_commands(text: str) -> str:
    if not any(word in text for word in _COMMANDS):
        return text
    for command, option, kind in _OPTIONS:
        text = _compiled(f" {option}").sub(partial(_replace_option, command, kind), text)
    return text


def _replace_option(command: str, kind: _Kind, match: re.Match[str]) -> str:
    text, start = match.string, match.start()
    before = text[max(0, start - 500) : start + 1].replace("\\\n", " ")
    if not re.search(command, re.split(r"\n|&&| \| ", before)[-1]):
        return match.group()
    return text[start : match.start("value")] + _mask_in_text(kind, match["value"])

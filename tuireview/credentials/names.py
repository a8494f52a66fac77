"""Tells which values are credentials under a name such as `password` or `--api-key`."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import TypeAlias

from tuireview.credentials.masks import SCHEME

Span: TypeAlias = tuple[int, int]


class Kind(Enum):
    """Which values under a name are credentials."""

    PASSWORD = auto()
    """Any but the path of a key's file."""
    SECRET = auto()
    """Any but a path or a secret's name, such as `staging-db`."""
    WORD = auto()
    """A single word that is no path: `pwd` is also a directory, and `pass` a verdict."""
    TOKEN = auto()
    """One that looks generated."""
    AUTHORIZATION = auto()
    """`Bearer …` and the like, but not `declined`."""
    COOKIE = auto()
    """The value in each `name=value`."""


KEYWORDS = (
    *("pass", "pw", "secret", "key", "token", "auth", "cred", "cookie", "signature", "sig="),
    *("sessionid", "sessid"),
)
"""In lower case. A credential's name has one of these."""

_SUFFIX = r"s?(?:_?(?:confirm|confirmation|again|repeat|new|old|hash|value|text|\d+))?$"
_KINDS: tuple[tuple[str, Kind | None], ...] = (
    (r"^_*(?:no|ask|has|is|use|show|requires?)_", None),
    (r"(?:pag(?:e|ing|ination)|next|prev(?:ious)?|continu(?:e|ation)|cursor|sync)_?token$", None),
    (r"(?:^|_)(?:[be]os|pad|unk|sep|cls|mask|stop|start(?:ing)?|end|max)_?token$", None),
    (rf"(?:passw(?:or)?d|pass_?phrase|pass_?code){_SUFFIX}", Kind.PASSWORD),
    (rf"(?:api|secret|private|secret_?access)_?key{_SUFFIX}", Kind.PASSWORD),
    (r"(?:access|auth|refresh|session|bearer|api|github|gh|slack|hf|npm)_?token$", Kind.PASSWORD),
    (r"secret_?(?:string|binary|value)$|(?:client|api|app)_?secret$", Kind.PASSWORD),
    (r"secrets?$", Kind.SECRET),
    (r"^(?:x_|http_|proxy_)?authorization$", Kind.AUTHORIZATION),
    (r"^_*(?:http_|set_)?cookies?$", Kind.COOKIE),
    (r"(?:^|db|user|admin|root|smtp|store|new|old)_?pass$", Kind.WORD),
    (r"pwd$|(?:^|_)pw$|access_?key$", Kind.WORD),
    (r"(?<![a-z])(?-i:[A-Z\d]+_(?:TOKEN|PASS))$|^[?&]token$", Kind.WORD),
    (r"token$|(?:^|_)(?:auth|credentials?|creds)$", Kind.TOKEN),
    (r"^(?:j?sessionid|phpsessid)$", Kind.TOKEN),  # Cookies. A `session_id` is often only a name.
    (r"(?:account|admin|app|auth|client|consumer|encryption|licen[cs]e|master)_?key$", Kind.TOKEN),
    (r"(?:service|shared|signing|subscription|webhook)_?key$", Kind.TOKEN),
    (r"(?-i:[A-Z\d]_KEY)$|^[?&](?:key|sig|\w*signature)$", Kind.TOKEN),
)
"""The first that is found in a name counts. A name that starts with `?` or `&` is in a URL."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    """Return what a name says about its value. `apiKey`, `API_KEY` and `api-key` are alike."""
    if not any(keyword in f"{name.lower()}=" for keyword in KEYWORDS):
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name[-60:].rpartition(".")[2])
    return next((kind for pattern, kind in _KINDS if re.search(f"(?i){pattern}", words)), None)


def spans_under(kind: Kind, value: str) -> Iterator[Span]:
    """Yield where the credentials are in a value whose name is of this kind."""
    if kind is Kind.COOKIE:
        pair = r"(?:^|; ?)(?!(?i:path|domain|expires|samesite|max-age)=)[\w.%-]++=([^;\s]{6,})"
        yield from (found.span(1) for found in re.finditer(pair, value))
    elif kind is not Kind.PASSWORD and (found := re.fullmatch(rf"{SCHEME} (\S+|\w+=.+)", value)):
        if kind is Kind.AUTHORIZATION or looks_generated(found[1]):
            yield found.span(1)
    elif _is_credential(kind, value):
        yield 0, len(value)


_PATH = r"(?:[~.#]{0,2}/|[A-Z]:\\)[\w./\\$ -]*|[\w./-]+\.(?:json|pem|key|ya?ml|txt|env)"
_NAME = r"[a-z]+(?:[-_/.](?:[a-z]+|v?\d\d?)){1,2}"


def _is_credential(kind: Kind, value: str) -> bool:
    is_path = re.fullmatch(_PATH, value) and not re.search(r"[A-Za-z\d]{20}", value)
    if kind is Kind.PASSWORD:
        return bool(value) and not (is_path and value.count("/") > 1)
    if is_path:
        return False
    if kind is Kind.TOKEN:
        return looks_generated(value) or bool(re.fullmatch(r"[\w.@-]+:[^\s/:]{6,}", value))
    if kind is Kind.AUTHORIZATION:
        is_key = len(value) >= 12 and looks_generated(value.rpartition(" ")[2])
        return is_key or bool(re.fullmatch(r"[^\s:]+:\S+", value))
    if kind is Kind.SECRET:
        return bool(value) and not re.fullmatch(_NAME, value)
    return bool(re.fullmatch(r"(?!0x|\w+://)\S{6,}", value))


def looks_generated(value: str) -> bool:
    """Tell a key or a password from a word, a file, an address or a readable cursor."""
    if not re.fullmatch(r"(?a)[\w.~+/=:|%!@#$^&*?-]{7,}", value):
        return False
    if re.search(r"^0x|^eyJ[^.]*$|://|\.[a-z]{2,4}$|(?i:page|cursor|offset)", value[:200]):
        return False
    for run in re.findall(r"[A-Za-z\d]{5,}", value):
        is_camel_case = re.fullmatch(r"[a-z]*(?:[A-Z][a-z]{2,})+", run)
        if not is_camel_case and (len(run) >= 16 or not (run.isalpha() or run.isdigit())):
            return True
    return False

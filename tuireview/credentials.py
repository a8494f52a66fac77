"""Masks what looks like a credential, so that none reaches a golden or a report."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import NamedTuple

from tuireview.model import Json

MASK = "[masked]"

_SECRET_NAME = (
    r"(?i)(?:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|passw(?:or)?d|passphrase"
    r"|private[_-]?key|(?:access|auth|refresh|session|bearer|api|github|gh|slack|hf|npm)[_-]?token"
    r"|(?:(?<!\w)|http_|proxy_)authorization)$"
)
_SHORTEST_SECRET = 8
_CONTEXT = 40


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name))


def _anywhere(before: str) -> bool:
    return True


def _starts_a_word(before: str) -> bool:
    return not before[-1:].isalnum()


def _after_secret_name(before: str) -> bool:
    return _is_secret_name(before.rstrip(" \"'"))


class _Shape(NamedTuple):
    """The pattern starts with plain characters, which the engine finds quickly in a huge text."""

    description: str
    pattern: str
    """Its one group, or else all of it, is masked."""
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


def mask(value: Json, key: object = None) -> Json:
    """Return `value`, found under `key`, with each credential in it replaced by `MASK`."""
    if isinstance(value, str):
        if value and isinstance(key, str) and _is_secret_name(key):
            return MASK
        return _mask_text(value) if len(value) >= _SHORTEST_SECRET else value
    if isinstance(value, dict):
        return {name: mask(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [mask(item, key) for item in value]
    return value


@lru_cache(maxsize=64)  # One huge argument is masked for its id, its message and each repaint.
def _mask_text(text: str) -> str:
    for shape in _SHAPES:
        text = _compiled(shape.pattern).sub(partial(_replace, shape), text)
    return text


_compiled = cache(re.compile)


def _replace(shape: _Shape, match: re.Match[str]) -> str:
    text, start = match.string, match.start()
    if not shape.is_secret_after(text[max(0, start - _CONTEXT) : start]):
        return match.group()
    return text[start : match.start(match.lastindex or 0)] + MASK

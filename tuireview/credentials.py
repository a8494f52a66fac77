"""Masks what looks like a credential, so that none reaches a golden or a report."""

import re
from functools import cache, lru_cache

from tuireview.model import Json

MASK = "[masked]"

_SECRET_NAME = (
    r"api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|passw(?:or)?d|passphrase|private[_-]?key"
    r"|(?:access|auth|refresh|session|bearer|api|github|gh|slack|hf|npm)[_-]?token|authorization"
)
# Each shape starts with plain characters, which the engine finds quickly in a huge text. Its group
# `secret`, or else all of it, is masked; one that is `named` only after a secret's name.
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"[sr]k[-_](?<![\w-]...)(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}",
    r"(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|xox[abeprs]-)(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}",
    r"A(?<!\w.)(?:[KS]IA[A-Z0-9]{16}\b|Iza[\w-]{35})",
    r"eyJ(?<![\w-]...)[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"B(?:earer|asic) (?=[\w.~+/-]{0,80}[\d=])(?P<secret>[\w.~+/=-]{12,})",
    r"://[^\s/:@]{1,100}:(?P<secret>[^\s/@]{1,200})(?=@)",
    r'": ?"(?P<named>(?:[^"\\\n]|\\.){1,4000})(?=")',  # JSON inside a string
    r"[=:] ?[\"']?(?=[\w+/-]{0,80}\d)(?P<named>[\w+/=-]{8,})(?![\w(.])",
)
_SHORTEST_SECRET = 8


def mask(value: Json, key: object = None) -> Json:
    """Return `value`, found under `key`, with each credential in it replaced by `MASK`."""
    if isinstance(value, str):
        if value and isinstance(key, str) and _is_secret_name(key):
            return MASK
        return _mask_text(value) if len(value) >= _SHORTEST_SECRET else value
    if isinstance(value, dict):
        return {name: mask(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [mask(item) for item in value]
    return value


@lru_cache(maxsize=1024)
def _is_secret_name(key: str) -> bool:
    return bool(re.search(rf"(?i)(?:{_SECRET_NAME})$", key))


@lru_cache(maxsize=64)  # One huge argument is masked for its id, its message and each repaint.
def _mask_text(text: str) -> str:
    for shape in _SHAPES:
        text = _compiled(shape).sub(_replace, text)
    return text


_compiled = cache(re.compile)


def _replace(match: re.Match[str]) -> str:
    group, start = match.lastgroup or 0, match.start()
    before = match.string[max(0, start - 40) : start]
    if group == "named" and not _is_secret_name(before.rstrip(" \"'")):
        return match.group()
    if not group and before[-1:].isalnum() and match.group()[0] != "-":
        return match.group()
    return match.string[start : match.start(group)] + MASK

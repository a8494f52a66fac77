"""Masks what looks like a credential, so that none reaches a golden or a report."""

import re
from functools import cache

from tuireview.model import Json

MASK = "[masked]"

_SECRET_NAME = (
    r"api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|passw(?:or)?d|passphrase|private[_-]?key"
    r"|(?:access|auth|refresh|session|bearer|api|github|gh|slack|hf|npm)[_-]?token|authorization"
)
# Where a shape has a group, the group is context and stays.
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"(?<![\w-])(?:sk|rk)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{20,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|xox[abeprs]-)(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{35}",
    r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
    r"(\b(?:Bearer|Basic) )(?=[\w.~+/-]{0,80}[\d=])[\w.~+/=-]{12,}",
    r"(://[^\s/:@]{1,100}:)[^\s/@]{1,200}(?=@)",
    rf"((?i:{_SECRET_NAME})[\"']? ?[=:] ?[\"']?)(?=[\w+/-]{{0,80}}\d)[\w+/=-]{{8,}}(?![\w(.])",
)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(rf"(?i)(?:{_SECRET_NAME})$"), re.compile("|".join(_SHAPES))


def mask(value: Json, key: object = None) -> Json:
    """Return `value`, found under `key`, with each credential in it replaced by `MASK`."""
    if isinstance(value, str):
        secret_key, secret_text = _patterns()
        if value and isinstance(key, str) and secret_key.search(key):
            return MASK
        return secret_text.sub(_replace, value)
    if isinstance(value, dict):
        return {name: mask(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [mask(item) for item in value]
    return value


def _replace(match: re.Match[str]) -> str:
    return (match.group(match.lastindex) if match.lastindex else "") + MASK

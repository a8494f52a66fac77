"""Ids: the arguments that name a thing. A nonce is an id that the caller is meant to make up."""

import re
from functools import lru_cache
from typing import Literal

from tuireview.calls import roles
from tuireview.calls.free_text import names_free_text
from tuireview.model import Json, KeyPath
from tuireview.values import last_key, leaves

_ID_NAME = re.compile(r"(?:^| )(?:id|uuid|guid|sku|ref|reference|number|email|handle|arn)s?$")
_NONCE_NAME = re.compile(r"idempoten|\bnonce$|\b(?:dedupe?|correlation|client request) (?:id|key)$")
_GENERATED_NAME = re.compile(r"\b(?:(?:request|trace|session|run|span) id|timestamp|ts|seed|uuid)$")
_QUANTITY_NAME = re.compile(
    r"(?:^| )(?:amount|price|total|sum|cost|fee|balance|quantity|qty|count|cents|limit|size|value"
    r"|(?:line|page) number|date|time|timestamp)s?$"
)
_ID_SHAPE = re.compile(
    r"[^\s@/]+@[^\s@/]+\.\w+"  # an email address
    r"|(?=.*[^\W\d_])(?=(?:\D*\d){3})#?[\w-]{5,}"  # letters, and three digits or more
)
_MEASURE = re.compile(r"\d{4}-\d\d-\d\d.*|[\d.]+[^\W\d_]{1,3}|\d+x\d+")
_LONGEST = 200


def is_id(path: KeyPath, value: Json) -> bool:
    """Whether an argument names a thing, going by its name or its shape. An amount never does."""
    if not isinstance(value, str):
        return type(value) is int and _name_kind(path) == "id"
    if len(value) > _LONGEST or (name := _name_kind(path)) == "no id":
        return False
    return bool(value.strip()) if name == "id" else _has_id_shape(value)


def ids(args: Json) -> list[tuple[KeyPath, str]]:
    """Return the path and the text of each id among a call's arguments."""
    if not isinstance(args, dict):
        return []
    return [(path, str(value)) for path, value in leaves(args) if is_id(path, value)]


@lru_cache(maxsize=4096)
def is_nonce(path: KeyPath) -> bool:
    """Whether an argument's name says that the caller is meant to make its value up."""
    return bool(_NONCE_NAME.search(roles.words(last_key(path))))


@lru_cache(maxsize=4096)
def may_be_nonce(path: KeyPath) -> bool:
    """Whether an argument's name is often a nonce's, as `request_id` is. It may name a thing."""
    return is_nonce(path) or bool(_GENERATED_NAME.search(roles.words(last_key(path))))


@lru_cache(maxsize=4096)
def _has_id_shape(text: str) -> bool:
    return bool(_ID_SHAPE.fullmatch(text) and not _MEASURE.fullmatch(text))


@lru_cache(maxsize=4096)
def _name_kind(path: KeyPath) -> Literal["id", "no id", "unknown"]:
    name = roles.words(last_key(path))
    if is_nonce(path):
        return "id"
    if _QUANTITY_NAME.search(name) or names_free_text(path):
        return "no id"
    return "id" if _ID_NAME.search(name) else "unknown"

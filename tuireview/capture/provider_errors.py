"""The error in a provider's answer, whichever way it is wrapped."""

import json

from tuireview.model import Json
from tuireview.text import clip, literal

_LONGEST = 500


def decode(body: bytes | str) -> Json:
    """Return a body's JSON, or its text if it has none."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body if isinstance(body, str) else body.decode(errors="replace")


def error_in(body: Json) -> dict[str, Json] | None:
    """Return the `error` of a body, which can come with any status, 200 too."""
    if isinstance(body, list) and body:  # Gemini wraps it in an array
        body = body[0]
    error = body.get("error") if isinstance(body, dict) else None
    if not error:
        return None
    return error if isinstance(error, dict) else {"message": error}


def describe(body: Json, status: int | None = None) -> str:
    error = error_in(body)
    cause = (error.get("message") or error) if error else body
    text = clip(cause.strip() if isinstance(cause, str) else literal(cause), _LONGEST)
    return f"HTTP {status}: {text}".removesuffix(": ") if status else text

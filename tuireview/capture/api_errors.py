"""Finds and describes the error in a model API's response, however the provider wraps it."""

from string import ascii_letters, digits

from tuireview.formats.json_fields import Record, as_text, dig, embedded, error_text
from tuireview.model import Json

_LONGEST = 500
_KEY_CHARACTERS = ascii_letters + digits + "_-.~+/="


def decode(body: bytes) -> Json:
    """Return a body's JSON, or its text if it has none."""
    return embedded(body.decode("utf-8-sig", errors="replace"))


def error_in(body: Json) -> Record | None:
    """Return the `error` of a body, which can come with any status, 200 too."""
    # Gemini wraps it in an array, and OpenRouter puts it in the choice.
    error = dig(body, "error") or dig(body, 0, "error") or dig(body, "choices", 0, "error")
    if not error:
        return None
    return error if isinstance(error, dict) else {"message": error}


def describe(body: Json, status: int | None = None) -> str:
    """Return a short text such as `HTTP 400: bad tool`."""
    text = (error_text(error_in(body)) or as_text(body)).strip()
    if len(text) > _LONGEST:
        # The start of a key would not be known as that key, and so would not be masked.
        text = text[: _LONGEST - 1].rstrip(_KEY_CHARACTERS) + "…"
    return f"HTTP {status}: {text}".removesuffix(": ") if status else text

"""Which model to ask, and where."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from tuireview.errors import UserError


class Endpoint(NamedTuple):
    base_url: str
    api_key: str
    model: str

    @classmethod
    def of(
        cls, base_url: str | None = None, api_key: str | None = None, model: str | None = None
    ) -> "Endpoint":
        """Take what is not given from the environment. No provider is a default."""
        base_url = base_url or os.environ.get("MODEL_BASE_URL", "")
        api_key = (api_key or os.environ.get("MODEL_API_KEY", "")).strip()
        model = model or os.environ.get("MODEL_NAME")
        if not _is_http(base_url):
            raise UserError(
                "set MODEL_BASE_URL to the address of an OpenAI-compatible API, "
                "such as http://127.0.0.1:8080/v1"
            )
        if not model:
            raise UserError("set MODEL_NAME to the model to ask")
        if not (api_key.isascii() and api_key.isprintable()):
            raise UserError("MODEL_API_KEY has a character that no key has. Copy it again")
        return cls(base_url, api_key, model)


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and url.isprintable()

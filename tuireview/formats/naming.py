"""Names for runs whose files give none."""

import hashlib

from tuireview.model import Run

_PROMPT_LENGTH = 48


def prompt_name(run: Run) -> str | None:
    """Return the start of the first user message, with a hash of it all where it is longer."""
    prompt = run.prompt or ""
    if root := (run.cwd or "").rstrip("/\\"):
        prompt = prompt.replace(root, ".")
    prompt = " ".join(prompt.split())
    if len(prompt) <= _PROMPT_LENGTH:
        return prompt or None
    digest = hashlib.sha256(prompt.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{prompt[:_PROMPT_LENGTH].rstrip()}… {digest}"

"""What stands in a credential's place: `[masked]#482`.

The three digits are a check on the value. Another value has others, 999 times in 1,000. They are
kept that short because they also test a guess: one wrong guess in 1,000 fits them.
"""

import hashlib
import json
import re

from tuireview.model import Json

MASK = "[masked]"
ANY_MASK = re.compile(r"\[masked\](?:#(?P<check>[0-9a-f]{6}|[0-9]{3}))?")
"""Also finds the masks of earlier releases, which have no check or one of six digits."""
_LONG_CHECK = re.compile(r"\[masked\]#([0-9a-f]{6})")
SCHEME = (
    r"(?i:bearer|basic|token|digest|bot|api-?key|key|oauth|negotiate|ntlm|hawk|ssws|aws4-[\w-]+)"
)
"""The word before the credential in an HTTP `Authorization`."""


def mask_of(credential: str) -> str:
    return _mask_with(hashlib.sha256(credential.encode(errors="surrogatepass")).hexdigest()[:6])


def _mask_with(digest: str) -> str:
    return f"{MASK}#{int(digest, 16) % 1000:03}"


def with_short_checks(text: str) -> str:
    """Turn each `[masked]#3fa9c1` of an earlier release into today's mask of the same value."""
    return _LONG_CHECK.sub(lambda old: _mask_with(old[1]), text)


def without_checks(text: str) -> str:
    """Return a masked text in a form that is the same whichever credentials it held."""
    return ANY_MASK.sub(MASK, text)


def masks_in(text: str) -> list[str]:
    """Return a text's masks that tell one credential from another."""
    return [found[0] for found in ANY_MASK.finditer(text) if found["check"]]


def has_old_mask(text: str) -> bool:
    """Whether a text has a bare `[masked]`, which does not say which value it hides."""
    return MASK in text and not all(ANY_MASK.findall(text))


def matches_old_mask(golden: Json, candidate: Json) -> bool:
    """Whether two masked values are equal, where a bare `[masked]` in `golden` is any mask.

    Earlier releases wrote no check, and in some places their mask took in the word `Bearer`.
    """
    pattern = f"(?:{SCHEME} )?{ANY_MASK.pattern}"
    old, new = (re.split(pattern, json.dumps(each, sort_keys=True)) for each in (golden, candidate))
    if old[::2] != new[::2]:  # The text between the masks.
        return False
    return all(check in (None, other) for check, other in zip(old[1::2], new[1::2], strict=True))

"""Masks credentials, so that none reaches a golden, a report or the journal.

A credential is found by its shape (`sk-…`, a JWT) or by its name (`password`, `--api-key`).
`mask` depends on its argument alone, and leaves a masked value as it is. So two values are
compared by masking both.
"""

from tuireview.credentials.masks import (
    MASK,
    has_old_mask,
    masks_in,
    matches_old_mask,
    without_checks,
)
from tuireview.credentials.old_hashes import mask_for_id
from tuireview.credentials.values import credentials_in, mask, mask_api_keys, mask_at, mask_result

__all__ = [
    "MASK",
    "credentials_in",
    "has_old_mask",
    "mask",
    "mask_api_keys",
    "mask_at",
    "mask_for_id",
    "mask_result",
    "masks_in",
    "matches_old_mask",
    "without_checks",
]

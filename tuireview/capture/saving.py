"""Writes a trace that an open review may be watching."""

import os
from pathlib import Path

from tuireview.review.store import write_new


def save(path: Path, data: bytes) -> None:
    """Make or replace a file, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".tuireview-{os.urandom(8).hex()}")
    try:
        write_new(scratch, data, durable=False)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)

"""The data that ships with the package."""

from pathlib import Path


def shipped(name: str) -> Path:
    """Return `themes` or `sample_traces`: inside an installed package, or beside a checkout's."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name

"""Review changes in an agent's tool calls, and accept them one at a time."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuireview.capture.recorder import ToolRecorder

__all__ = ["ToolRecorder"]


def __getattr__(name: str) -> "type[ToolRecorder]":
    # Every command and every pytest run imports this package, and few of them record.
    if name != "ToolRecorder":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tuireview.capture.recorder import ToolRecorder

    return ToolRecorder

"""Review changes in an agent's tool calls, and accept them one at a time."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["DiffReport", "ToolRecorder", "compare"]

if TYPE_CHECKING:
    from tuireview.api import DiffReport, compare
    from tuireview.capture.recorder import ToolRecorder
else:

    def __getattr__(name: str) -> object:
        # Every command and every pytest run imports this package, and few of them need these.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "tuireview.capture.recorder" if name == "ToolRecorder" else "tuireview.api"
        return getattr(import_module(home), name)

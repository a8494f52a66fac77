"""What screens, widgets and worker threads tell the app."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.message import Message
from textual.message_pump import MessagePump


class Tick(Message):
    """The watcher has looked at the files, and the workspace may have changed."""


class News(Message):
    """Something has happened that no key asked for, and the reviewer should hear of it."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


class Fault(Message):
    """An unexpected exception, which ends the review."""

    def __init__(self, error: Exception) -> None:
        super().__init__()
        self.error = error


@contextmanager
def catching_faults(app: MessagePump) -> Iterator[None]:
    """Report an unexpected exception, before Textual prints it with trace contents."""
    try:
        yield
    except Exception as error:
        app.post_message(Fault(error))

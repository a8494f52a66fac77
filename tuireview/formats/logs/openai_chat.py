"""OpenAI chat completions: messages, requests, responses and logs of them."""

from tuireview.formats.logs.exchanges import read, shape
from tuireview.formats.source import Source

__all__ = ["read", "recognise"]


def recognise(source: Source) -> bool:
    return shape(source) == "openai-chat"

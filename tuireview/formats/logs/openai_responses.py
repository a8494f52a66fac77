"""OpenAI Responses: items, requests, responses, and rollouts that hold them."""

from tuireview.formats.logs.exchanges import read, shape
from tuireview.formats.source import Source

__all__ = ["read", "recognise"]


def recognise(source: Source) -> bool:
    return shape(source) == "openai-responses"

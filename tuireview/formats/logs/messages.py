"""Messages in the shapes of LangChain, the Vercel AI SDK, Bedrock Converse and gen_ai."""

from tuireview.formats.logs.exchanges import read, shape
from tuireview.formats.source import Source

__all__ = ["read", "recognise"]


def recognise(source: Source) -> bool:
    return shape(source) == "messages"

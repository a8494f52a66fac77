"""Which API's stream a route answers with."""

from tuireview.formats.messages.streams import AnthropicStream, ChatStream, ResponsesStream, Stream


def stream_for(path: str) -> Stream | None:
    """Return an empty stream of the API that answers at `path`, if it is one that is recorded."""
    path = path.rstrip("/")
    if path.endswith("/chat/completions"):
        return ChatStream()
    if path.endswith("/responses"):
        return ResponsesStream()
    return AnthropicStream() if path.endswith("/v1/messages") else None

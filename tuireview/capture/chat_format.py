"""Tool definitions and messages in the shape of OpenAI's chat API, which is what a case holds."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, groupby

from msgspec.structs import replace

from tuireview.credentials import mask
from tuireview.formats.json_fields import Record, as_text, mapping, objects, string
from tuireview.formats.messages import (
    AssistantMessage,
    Step,
    SystemMessage,
    ToolResult,
    ToolUse,
    UserMessage,
    read_schemas,
)
from tuireview.model import Call, Json, Message, Run


def chat_tools(definitions: Iterable[Record]) -> list[Record]:
    """Convert any provider's definitions. Hosted tools, which have no name, are left out."""
    definitions = list(definitions)
    functions = (mapping(tool.get("function")) or tool for tool in definitions)
    descriptions = {
        function["name"]: string(function.get("description"))
        for function in functions
        if string(function.get("name"))
    }
    return define_tools(
        dict.fromkeys(descriptions) | (read_schemas(definitions) or {}), descriptions
    )


def define_tools(
    schemas: Mapping[str, Json], descriptions: Mapping[str, str | None] | None = None
) -> list[Record]:
    """Return a definition for each tool's JSON Schema."""
    tools = []
    for name, schema in schemas.items():
        fields = {"name": name, "description": (descriptions or {}).get(name), "parameters": schema}
        function = {key: value for key, value in fields.items() if value}
        tools.append({"type": "function", "function": function})
    return tools


def chat_messages(run: Run) -> Iterator[tuple[Record, list[Call]]]:
    """Yield a run's conversation as chat messages, each with the calls that it makes.

    Calls get numbers for ids, so that samples which did the same have the same history.
    """
    numbers = count(1)
    said: list[Message] = []  # what the model has said in its current turn
    for item in _in_order(run):
        if isinstance(item, list):
            # Nine letters and digits is the only form of id that Mistral takes.
            calls = {f"call{next(numbers):05}": call for call in item}
            tool_calls = [_tool_call(id, call) for id, call in calls.items()]
            yield {**_assistant(said), "tool_calls": tool_calls}, item
            yield from ((_tool_result(id, call), []) for id, call in calls.items())
            said = []
        elif item.role in ("assistant", "reasoning"):
            said.append(item)
        else:
            if (reply := _assistant(said))["content"]:
                yield reply, []
            yield {"role": item.role, "content": item.content}, []
            said = []
    if (reply := _assistant(said))["content"]:
        yield reply, []


def request_messages(steps: Iterable[Step]) -> Iterator[Record]:
    """Yield the steps of any provider's request as chat messages, with the calls' own ids.

    Arguments and results are masked before they become text, in which fewer credentials are found.
    """
    for step in steps:
        match step:
            case SystemMessage(text) if text:
                yield {"role": "system", "content": text}
            case UserMessage(text):
                yield {"role": "user", "content": text}
            case AssistantMessage(text, uses) if uses:
                calls = [_tool_call(use.id, replace(use, args=mask(use.args))) for use in uses]
                yield {"role": "assistant", "content": text, "tool_calls": calls}
            case AssistantMessage(text) if text:
                yield {"role": "assistant", "content": text}
            case ToolResult(id, result):
                yield _tool_result(id, replace(step, result=mask(result)))


def _in_order(run: Run) -> Iterator[Message | list[Call]]:
    """Yield the messages and the batches of calls. The prompt and reply fill in where none are."""
    messages = list(run.messages)
    if run.prompt and all(each.role != "user" for each in messages):
        messages.insert(0, Message("user", run.prompt, 0))
    if run.reply and not any(m.role == "assistant" and m.content in run.reply for m in messages):
        messages.append(Message("assistant", run.reply, len(run.calls)))
    position = 0
    for message in messages:
        yield from _batches(run.calls[position : message.before_call])
        position = max(position, message.before_call)
        yield message
    yield from _batches(run.calls[position:])


def _batches(calls: Iterable[Call]) -> Iterator[list[Call]]:
    own = (call for call in calls if call.agent is None and not call.abandoned)
    for _, batch in groupby(own, lambda call: object() if call.batch is None else call.batch):
        yield list(batch)


def _assistant(said: list[Message]) -> Record:
    text, reasoning = (
        "\n\n".join(each.content for each in said if each.role == role)
        for role in ("assistant", "reasoning")
    )
    message = {"role": "assistant", "content": text or None}
    return {**message, "reasoning_content": reasoning} if reasoning else message


def _tool_call(id: str | None, call: Call | ToolUse) -> Record:
    function = {"name": call.tool, "arguments": as_text(call.args or {})}
    record: Record = {"id": id, "type": "function", "function": function}
    if call.signature:
        record["extra_content"] = {"google": {"thought_signature": call.signature}}
    return record


def _tool_result(id: str | None, call: Call | ToolResult) -> Record:
    content = (call.error or "") if call.result is None else as_text(call.result)
    return {"role": "tool", "tool_call_id": id, "content": content}


def without_reasoning(message: Record) -> Record:
    """Return a message without the reasoning and signatures that only some servers know."""
    plain = {key: value for key, value in message.items() if key != "reasoning_content"}
    if calls := objects(message.get("tool_calls")):
        plain["tool_calls"] = [{k: v for k, v in c.items() if k != "extra_content"} for c in calls]
    return plain

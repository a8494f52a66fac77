"""One small file of each format. In every one the agent calls `tide(port="A")`, and gets "high"."""

import json

from tests.support import call, run
from tuireview.formats.loader import ReadOptions, load_file

ASKED, REPLY, ARGS = "Tide at A?", "It is high.", {"port": "A"}
SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def save(path, content, **options):
    """Write records, text or bytes, and load the file as part of its directory."""
    content = lines(content) if isinstance(content, list) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_file(path, path.parent, ReadOptions(**options))


def user(text=ASKED):
    return {"role": "user", "content": text}


def texts(text):
    return [{"type": "text", "text": text}]


def says(text=REPLY):
    return {"role": "assistant", "content": text}


def asks(*calls):
    """Return a chat message that makes each `(id, tool, arguments)` call."""
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": id, "type": "function", "function": {"name": tool, "arguments": text}}
            for id, tool, text in calls
        ],
    }


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def completion(message, tokens=10, finish="stop"):
    return {
        "object": "chat.completion",
        "model": "m",
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 2},
    }


def claude(uuid, role, content, second=0, *, reply=None, output=2, **more):
    message = {"role": role, "content": content}
    if role == "assistant":
        usage = {"input_tokens": 3, "cache_read_input_tokens": 7, "output_tokens": output}
        message |= {"id": reply or uuid, "model": "m", "usage": usage}
    stamp = f"2026-01-01T00:00:{second:02}Z"
    return {
        "type": role, "sessionId": "s", "uuid": uuid, "timestamp": stamp, "cwd": "/repo/a",
        "message": message, **more,
    }  # fmt: skip


def codex(kind, **payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


def codex_tokens(running, last):
    info = {
        "total_token_usage": {"input_tokens": running},
        "last_token_usage": {"input_tokens": last},
    }
    return codex("event_msg", type="token_count", info=info)


def span(id, name, attributes, parent="root", start=0, end=None, trace="t", **more):
    def nanoseconds(second):
        return str((1_700_000_000 + second) * 10**9)

    def wrapped(value):
        return {"intValue" if isinstance(value, int) else "stringValue": str(value)}

    return {
        "traceId": trace,
        "spanId": id,
        "parentSpanId": "" if id == "root" else parent,
        "name": name,
        "startTimeUnixNano": nanoseconds(start),
        "endTimeUnixNano": nanoseconds(start + 1 if end is None else end),
        "attributes": [{"key": key, "value": wrapped(value)} for key, value in attributes.items()],
        **more,
    }


def model_span(history, output):
    """Return the attributes of a span in which the model reads `history` and says `output`."""
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(history),
        "gen_ai.output.messages": json.dumps([output]),
    }


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


CHAT = [user(), asks(("c1", "tide", json.dumps(ARGS))), answers("c1", "high"), says()]
USE = {"type": "tool_use", "id": "c1", "name": "tide", "input": ARGS}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "high"}]}
ITEMS = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASKED}]},
    {"type": "function_call", "call_id": "c1", "name": "tide", "arguments": json.dumps(ARGS)},
    {"type": "function_call_output", "call_id": "c1", "output": "high"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]},
]
CONTENTS = [
    {"role": "user", "parts": [{"text": ASKED}]},
    {"role": "model", "parts": [{"functionCall": {"name": "tide", "args": ARGS}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "tide", "response": "high"}}]},
    {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": REPLY}]},
]
FLAT = {"role": "assistant", "tool_calls": [{"id": "c1", "name": "tide", "arguments": ARGS}]}
INSPECT_HEADER = {"version": 2, "status": "success", "eval": {"task": "harbour", "model": "m"}}
INSPECT_SAMPLE = {
    "id": 1,
    "epoch": 2,
    "messages": [
        user(),
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": "tide", "arguments": ARGS}]},
        answers("c1", "attachment://h"),
        says(),
    ],
    "attachments": {"h": "high"},
    "scores": {"match": {"value": "C"}},
    "model_usage": {"m": {"input_tokens": 3, "input_tokens_cache_read": 7, "output_tokens": 2}},
    "total_time": 1.5,
}
TOOL_SPAN = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "tide",
    "gen_ai.tool.call.arguments": json.dumps(ARGS),
    "gen_ai.tool.call.result": "high",
}
_START, _END = "2026-01-01 00:00:00.000000", "2026-01-01 00:00:02.000000"

# fmt: off
SPECIMENS = {
    "events": run("harbour", {**call("tide", **ARGS), "result": "high"}, reply=REPLY, prompt=ASKED),
    "openai-chat": [{
        "messages": CHAT[:3], "response": completion(says()),
        "tools": [{"type": "function", "function": {"name": "tide", "parameters": SCHEMA}}],
    }],
    "openai-responses": [{
        "request": {"model": "m", "input": ASKED},
        "response": {"object": "response", "id": "r1", "output": ITEMS[1:]},
    }],
    "anthropic": [user(), {"role": "assistant", "content": [USE]}, user([RESULT]), says()],
    "gemini": [{
        "contents": CONTENTS,
        "tools": [{"functionDeclarations": [{"name": "tide", "parameters": {
            "type": "OBJECT", "properties": {"port": {"type": "STRING"}},
        }}]}],
    }],
    "messages": [
        {"type": "human", "data": {"content": ASKED}},
        {"type": "ai", "content": "", "tool_calls": [{"id": "c1", "name": "tide", "args": ARGS}]},
        {"role": "tool", "content": [{
            "type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "high"},
        }]},
        {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": REPLY}},
    ],
    "tau-bench": [{"results": [{"task_id": 7, "trial": 0, "reward": 1.0, "traj": CHAT}]}],
    "tau2-bench": [{"tasks": [], "simulations": [{
        "task_id": "7", "trial": 1, "termination_reason": "user_stop", "agent_cost": 0.5,
        "reward_info": {"reward": 0.0},
        "messages": [
            user(), FLAT, {"role": "tool", "id": "c1", "content": "high", "error": False},
            {**FLAT, "role": "user"}, {"role": "tool", "id": "c1", "requestor": "user"}, says(),
        ],
    }]}],
    "inspect": [{**INSPECT_HEADER, "samples": [INSPECT_SAMPLE]}],
    "adk": [{"evalSetId": "set", "evalCases": [{"evalId": "harbour", "conversation": [{
        "userContent": CONTENTS[0], "finalResponse": CONTENTS[3],
        "intermediateData": {
            "toolUses": [{"name": "tide", "args": ARGS}],
            "toolResponses": [{"name": "tide", "response": "high"}],
        },
    }]}]}],
    "evalview": [{
        "metadata": {"test_name": "harbour"}, "tool_sequence": ["tide"],
        "trace": {
            "final_output": REPLY,
            "steps": [{"tool_name": "tide", "parameters": ARGS, "output": "high", "success": True}],
        },
    }],
    "atif": [{"schema_version": "ATIF-v1.7", "agent": {"model_name": "m"}, "steps": [
        {"source": "user", "message": "An older task", "is_copied_context": True},
        {"source": "user", "message": ASKED},
        {
            "source": "agent", "message": "", "metrics": {"prompt_tokens": 10, "cost_usd": 0.5},
            "tool_calls": [{"tool_call_id": "c1", "function_name": "tide", "arguments": ARGS}],
            "observation": {"results": [{"source_call_id": "c1", "content": "high"}]},
        },
        {"source": "agent", "message": REPLY},
    ], "final_metrics": {"total_prompt_tokens": 10, "total_cost_usd": 0.5}}],
    "mini-swe-agent": [{
        "trajectory_format": "mini-swe-agent-1.1", "instance_id": "harbour",
        "info": {"exit_status": "Submitted", "submission": REPLY},
        "messages": [
            *CHAT[:2],
            {**answers("c1", "<output>"), "extra": {"raw_output": "high", "returncode": 1}},
        ],
    }],
    "swe-agent": [{
        "trajectory": [{"action": "tide A", "observation": "high", "execution_time": 0.5}],
        "history": [{**user("A demonstration"), "is_demo": True}, *CHAT[:2]],
        "info": {"exit_status": "submitted", "submission": REPLY},
    }],
    "claude-code": [
        {"type": "file-history-snapshot"},
        claude("0", "user", "Caveat: ignore this", isMeta=True),
        claude("1", "user", f"<system-reminder>Be brief</system-reminder>\n{ASKED}", 10),
        claude("2", "assistant", [USE], 12),
        claude("3", "user", [RESULT], 13),
        claude("4", "assistant", [{"type": "text", "text": REPLY}], 15),
    ],
    "codex": [
        codex("session_meta", id="parent", cwd="/repo/a"),
        codex("event_msg", type="task_started"),
        codex("response_item", **user("<environment_context>zsh</environment_context>")),
        *(codex("response_item", **item) for item in ITEMS),
        codex_tokens(10, 10),
        codex_tokens(10, 10),
        codex("event_msg", type="task_complete"),
    ],
    "codex-exec": [
        {"type": "thread.started"},
        {"type": "item.completed", "item": {
            "type": "mcp_tool_call", "tool": "tide", "arguments": ARGS, "result": "high",
        }},
        {"type": "item.completed", "item": {"type": "agent_message", "text": REPLY}},
        {"type": "turn.completed", "usage": {"input_tokens": 10}},
    ],
    "cursor": [
        {"role": "user", "message": {"content": f"<user_query>\n{ASKED}\n</user_query>"}},
        {"role": "assistant", "message": {"content": [USE]}},
        {"role": "user", "message": {"content": [RESULT]}},
        {"role": "assistant", "message": {"content": texts(REPLY)}},
        {"type": "turn_ended", "status": "success"},
    ],
    "droid": [
        {"type": "session_start", "id": "s", "title": "Generated", "cwd": "/repo/a"},
        {"type": "message", "message": user(texts("<system-reminder>Linux</system-reminder>"))},
        {"type": "message", "message": user(texts(ASKED))},
        {"type": "message", "message": {**says([USE]), "modelId": "m"}},
        {"type": "message", "message": user([RESULT])},
        {"type": "message", "message": says(texts(REPLY))},
        {"type": "agent_turn_outcome", "reason": "completed"},
    ],
    "letta-code": [
        {"kind": "user", "text": ASKED, "captured_at": _START},
        {
            "kind": "tool_call", "name": "tide", "argsText": json.dumps(ARGS), "resultText": "high",
            "resultOk": True, "captured_at": _START,
        },
        {"kind": "assistant", "text": REPLY, "captured_at": _START},
    ],
    "otel": [
        otlp(span("tool", "execute_tool tide", TOOL_SPAN, start=1)),
        otlp(span("root", "harbour", {"input.value": ASKED, "output.value": REPLY}, end=3)),
    ],
    "langfuse": [
        {
            "id": "a", "trace_id": "t", "type": "TOOL", "name": "tide", "start_time": _START,
            "parent_observation_id": "root", "input": json.dumps(ARGS), "output": "high",
        },
        {
            "id": "b", "trace_id": "t", "type": "GENERATION", "start_time": _START,
            "parent_observation_id": "root", "provided_model_name": "m", "total_cost": "0.5",
            "usage_details": {"input": 3, "input_cached_tokens": 7, "output": 2, "total": 12},
        },
        {
            "id": "root", "trace_id": "t", "type": "SPAN", "trace_name": "harbour",
            "start_time": _START, "end_time": _END, "input": ASKED, "output": REPLY,
        },
    ],
    "langsmith": [{
        "id": "root", "trace_id": "t", "run_type": "chain", "name": "harbour",
        "start_time": _START, "end_time": _END, "prompt_tokens": 10, "total_cost": "0.5",
        "inputs": {"question": ASKED}, "outputs": {"answer": REPLY},
        "child_runs": [
            {"id": "a", "run_type": "llm", "prompt_tokens": 10, "total_cost": "0.5"},
            {
                "id": "b", "run_type": "tool", "name": "tide",
                "inputs": {"input": repr(ARGS)}, "outputs": {"output": "high"},
            },
        ],
    }],
}
# fmt: on


def pydantic_message(kind, *parts, **more):
    return {"kind": kind, "parts": list(parts), **more}


def pydantic_part(kind, **fields):
    return {"part_kind": kind, **fields}


def langchain_message(kind, content="", **fields):
    return {"type": kind, "content": content, "additional_kwargs": {}, **fields}


def smolagents_step(*calls, **fields):
    calls = [{"id": id, "function": {"name": tool, "arguments": args}} for id, tool, args in calls]
    return {"model_output_message": {"tool_calls": calls}, "action_output": None, **fields}


def rpc(id=None, **fields):
    return {"jsonrpc": "2.0", "id": id, **fields}


def interaction(messages, response, uri="https://example.com/v1/chat/completions", status=200):
    text = response if isinstance(response, str | bytes) else json.dumps(response)
    return {
        "request": {"uri": uri, "body": json.dumps({"model": "m", "messages": messages})},
        "response": {"status": {"code": status}, "body": {"string": text}},
    }


def agents_span(id, parent, second, error=None, **data):
    return {
        "object": "trace.span", "id": id, "trace_id": "t", "parent_id": parent, "span_data": data,
        "started_at": f"2026-01-01T00:00:{second:02}Z", "error": error,
    }  # fmt: skip


def mlflow_span(id, name, kind, inputs, outputs, parent="root", **more):
    values = {"spanType": kind, "spanInputs": inputs, "spanOutputs": outputs, **more}
    return {
        "trace_id": "t", "span_id": id, "parent_span_id": None if id == "root" else parent,
        "name": name, "attributes": {f"mlflow.{k}": json.dumps(v) for k, v in values.items()},
    }  # fmt: skip


def copilot(kind, agent=None, **data):
    return {"type": kind, "data": data, **({"agentId": agent} if agent else {})}


def pi_entry(role, content, kind="message", **fields):
    return {"type": kind, "message": {"role": role, "content": content, **fields}}


def opencode_message(role, *parts, **info):
    return {"info": {"role": role, **info}, "parts": list(parts)}


def opencode_call(tool, args, status="completed", **state):
    return {"type": "tool", "tool": tool, "state": {"status": status, "input": args, **state}}


def openhands(kind, source="agent", **fields):
    return {"kind": kind, "id": "e", "timestamp": "2026-01-01T00:00:00", "source": source, **fields}


# fmt: off
SPECIMENS |= {
    "pydantic-ai": [
        pydantic_message("request", pydantic_part("user-prompt", content=ASKED)),
        pydantic_message(
            "response", pydantic_part("tool-call", tool_name="tide", args=ARGS, tool_call_id="c1"),
            model_name="m", usage={"input_tokens": 10, "output_tokens": 2, "cost": "0.5"},
        ),
        pydantic_message(
            "request", pydantic_part("tool-return", content="high", tool_call_id="c1"),
        ),
        pydantic_message("response", pydantic_part("text", content=REPLY)),
    ],
    "langgraph": [
        {"start": {"messages": [langchain_message("human", ASKED)]}},
        {"model": {"messages": [
            langchain_message("ai", tool_calls=[{"id": "c1", "name": "tide", "args": ARGS}]),
        ]}},
        {"tools": {"messages": [langchain_message("tool", "high", tool_call_id="c1")]}},
        {"model": {"messages": [langchain_message("ai", REPLY)]}},
    ],
    "smolagents": [{"state": "success", "steps": [
        {"task": ASKED},
        smolagents_step(("c1", "tide", ARGS), observations="high"),
        smolagents_step(action_output=REPLY, is_final_answer=True),
    ]}],
    "agents-sdk-state": [{
        "original_input": ASKED,
        "model_responses": [{"usage": {"input_tokens": 10, "output_tokens": 2}}],
        "generated_items": [
            {"raw_item": {
                "type": "function_call", "call_id": "c1", "name": "tide",
                "arguments": json.dumps(ARGS),
            }},
            {"raw_item": {"type": "function_call_output", "call_id": "c1", "output": "high"}},
            {"raw_item": says()},
        ],
    }],
    "agents-sdk-trace": [
        {"object": "trace", "id": "t", "workflow_name": "harbour"},
        agents_span("a", "root", 1, type="generation", input=CHAT[:1], output=[CHAT[1]], model="m"),
        agents_span("b", "root", 2, type="function", name="tide", input=ARGS, output="high"),
        agents_span("c", "root", 3, type="generation", input=CHAT[:3], output=[says()]),
        agents_span("root", None, 0, type="agent", name="pilot"),
    ],
    "mcp": [
        rpc(1, method="tools/list"),
        rpc(1, result={"tools": [{"name": "tide", "inputSchema": SCHEMA}]}),
        rpc(2, method="tools/call", params={"name": "tide", "arguments": ARGS}),
        rpc(2, result={"content": texts("high")}),
    ],
    "vcr": [{"version": 1, "interactions": [
        interaction(CHAT[:1], completion(CHAT[1])), interaction(CHAT[:3], completion(says())),
    ]}],
    "mlflow": [{"info": {"tags": {"mlflow.traceName": "harbour"}}, "data": {"spans": [
        mlflow_span("root", "pilot", "AGENT", {"question": ASKED}, REPLY),
        mlflow_span("a", "tide", "TOOL", ARGS, "high"),
    ]}}],
    "gemini-cli": [
        {"sessionId": "s", "projectHash": "h"},
        {"id": "1", "type": "user", "content": [{"text": ASKED}]},
        {"id": "2", "type": "gemini", "model": "m", "tokens": {"input": 10, "output": 2},
         "toolCalls": [{
            "id": "c1", "name": "tide", "args": ARGS, "status": "success",
            "result": [{"functionResponse": {"id": "c1", "response": {"output": "high"}}}],
        }]},
        {"id": "3", "type": "gemini", "content": REPLY},
    ],
    "copilot-cli": [
        copilot("session.start", copilotVersion="1", selectedModel="m", context={"cwd": "/repo/a"}),
        copilot("user.message", content=ASKED),
        copilot("assistant.message", toolRequests=[
            {"toolCallId": "c1", "name": "tide", "arguments": ARGS},
        ]),
        copilot("tool.execution_complete", toolCallId="c1", result={"content": "high"}),
        copilot("assistant.message", content=REPLY),
    ],
    "pi": [
        {"type": "session", "id": "s", "cwd": "/repo/a"},
        pi_entry("user", ASKED),
        pi_entry(
            "assistant", [{"type": "toolCall", "id": "c1", "name": "tide", "arguments": ARGS}],
            model="m", usage={"input": 3, "cacheRead": 7, "output": 2, "cost": {"total": 0.5}},
        ),
        pi_entry("toolResult", texts("high"), toolCallId="c1"),
        pi_entry("assistant", texts(REPLY), stopReason="stop"),
    ],
    "opencode": [{"info": {"id": "ses_1", "directory": "/repo/a"}, "messages": [
        opencode_message("user", *texts(ASKED)),
        opencode_message(
            "assistant", opencode_call("tide", ARGS, output="high"), modelID="m", cost=0.5,
            tokens={"input": 3, "output": 1, "reasoning": 1, "cache": {"read": 7}},
        ),
        opencode_message("assistant", *texts(REPLY)),
    ]}],
    "openhands": [
        openhands("MessageEvent", "user", llm_message={"role": "user", "content": texts(ASKED)}),
        openhands(
            "ActionEvent", tool_name="tide", tool_call_id="c1", action={"kind": "TideAction"},
            tool_call={"arguments": json.dumps({**ARGS, "security_risk": "LOW"})},
        ),
        openhands("ObservationEvent", tool_call_id="c1", observation={"content": texts("high")}),
        openhands("MessageEvent", llm_message={"role": "assistant", "content": texts(REPLY)}),
    ],
}
# fmt: on

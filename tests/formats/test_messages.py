import json

import pytest

from tests.formats.specimens import (
    ARGS,
    ASKED,
    CHAT,
    INSPECT_HEADER,
    ITEMS,
    REPLY,
    RESULT,
    USE,
    answers,
    asks,
    completion,
    save,
    says,
    user,
)
from tuireview.model import Call


def test_a_reused_id_answers_the_latest_unanswered_call(runs_of):
    first, second = asks(("c", "tide", "{}")), asks(("c", "wind", "{}"))
    [run] = runs_of([first, second, answers("c", "calm"), answers("c", "high")])
    assert [(call.tool, call.result) for call in run.calls] == [("tide", "high"), ("wind", "calm")]


@pytest.mark.parametrize("text", ["", '{"port": ', "[1]", '"A"', "[" * 5000])
def test_arguments_that_are_no_object_stay_text(runs_of, text):
    [run] = runs_of([asks(("c", "tide", text))])
    assert run.calls[0].args == text


def test_each_group_of_parallel_calls_has_its_own_batch(runs_of):
    pair = asks(("a", "tide", "{}"), ("b", "wind", "{}"))
    [run] = runs_of([pair, answers("b", "calm"), answers("a", "high"), pair, says(), CHAT[1]])
    a, b, c, d, alone = (call.batch for call in run.calls)
    assert (a, c, alone) == (b, d, None)
    assert len({a, c, None}) == 3
    assert [call.result for call in run.calls[:2]] == ["high", "calm"]


def test_legacy_and_free_text_calls(runs_of):
    custom = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "{}"}}
    [run] = runs_of(
        [
            {"role": "assistant", "function_call": {"name": "tide", "arguments": "{}"}},
            {"role": "function", "name": "tide", "content": "high"},
            {"role": "assistant", "tool_calls": [custom]},
        ]
    )
    assert run.calls == (Call("tide", {}, "high"), Call("sql", {"input": "{}"}))


def test_text_beside_a_call_is_no_reply(runs_of):
    [chat] = runs_of([user(), {**CHAT[1], "content": "Let me look."}])
    [items] = runs_of([ITEMS[0], ITEMS[3], ITEMS[1]])
    assert chat.reply is items.reply is None


def test_hosted_tools_hold_their_own_results(runs_of):
    search = {"type": "web_search_call", "id": "w", "action": {"query": "tide"}}
    mcp = {"type": "mcp_call", "id": "m", "name": "tide", "arguments": "{}", "error": "down"}
    [run] = runs_of([{"object": "response", "output": [search, mcp, ITEMS[3]]}])
    assert run.calls == (Call("web_search", {"query": "tide"}), Call("tide", {}, error="down"))
    assert run.reply == REPLY


def test_anthropic_errors_and_server_tools(runs_of):
    server = [
        {**USE, "type": "server_tool_use"},
        {**RESULT, "type": "web_search_tool_result"},
        {"type": "text", "text": REPLY},
    ]
    [run] = runs_of([says([USE]), user([{**RESULT, "is_error": True}]), says(server)])
    assert [(call.result, call.error) for call in run.calls] == [("high", "high"), ("high", None)]
    assert (run.prompt, run.reply) == (None, REPLY)


def test_gemini_results_pair_by_name_and_order(runs_of):
    calls = [{"function_call": {"name": name}} for name in ("tide", "wind", "tide")]
    given = ("wind", {"knots": 3}), ("tide", {"metres": 1}), ("tide", {"error": "no port"})
    results = [{"function_response": {"name": name, "response": body}} for name, body in given]
    [run] = runs_of([{"role": "model", "parts": calls}, {"role": "user", "parts": results}])
    assert [call.result for call in run.calls] == [given[1][1], given[0][1], given[2][1]]
    assert [call.error for call in run.calls] == [None, None, "no port"]


def test_bedrock_converse(runs_of):
    use = {"toolUse": {"toolUseId": "c", "name": "tide", "input": {}}}
    result = {"toolResult": {"toolUseId": "c", "content": "down", "status": "error"}}
    [run] = runs_of([says([use]), user([result])])
    assert run.calls == (Call("tide", {}, "down", "down"),)
    [run] = runs_of([{"output": {"message": says([use])}, "stopReason": "tool_use"}])
    assert run.calls == (Call("tide", {}),)


def exchange(history, message, **more):
    return {"request": {"messages": history}, "response": completion(message), **more}


def test_interleaved_requests_that_repeat_history_count_it_once(runs_of):
    other = [user("Wind at B?"), asks(("c9", "wind", "{}")), answers("c9", "calm"), says("Calm.")]
    log = [exchange(chat[:size], chat[size]) for size in (1, 3) for chat in (CHAT, other)]
    runs = runs_of(log)
    assert [(run.scenario, [c.result for c in run.calls], run.usage.tokens) for run in runs] == [
        (ASKED, ["high"], 24),
        ("Wind at B?", ["calm"], 24),
    ]


def test_one_task_logged_twice_is_two_samples(runs_of):
    runs = runs_of([exchange(CHAT[:size], CHAT[size]) for size in (1, 3, 1, 3)])
    assert [(run.scenario, len(run.calls), run.reply) for run in runs] == [(ASKED, 1, REPLY)] * 2


def test_requests_and_responses_on_their_own_lines(runs_of):
    [run] = runs_of(
        [{"messages": CHAT[:1]}, completion(CHAT[1]), {"messages": CHAT[:3]}, completion(says())]
    )
    assert (run.calls[0].result, run.reply, run.usage.input_tokens) == ("high", REPLY, 20)


def test_a_chain_of_responses_is_one_run(runs_of):
    def turn(id, sent, received, previous=None):
        request = {"input": [sent], "previous_response_id": previous}
        return {"request": request, "response": {"id": id, "output": [received]}}

    [run] = runs_of([turn("r1", *ITEMS[:2]), turn("r2", *ITEMS[2:], previous="r1")])
    assert (run.calls[0].result, run.reply) == ("high", REPLY)


def test_an_api_error_fails_the_run_unless_a_retry_succeeds(runs_of):
    failed = {"request": {"messages": CHAT[:1]}, "response": {"error": {"message": "overloaded"}}}
    assert [(run.status, run.error) for run in runs_of([failed])] == [("error", "overloaded")]
    assert [run.status for run in runs_of([failed, exchange(CHAT[:1], says())])] == ["ok"]


def test_a_reply_that_was_cut_off_fails_the_run(runs_of):
    [run] = runs_of([completion(says("It i"), finish="length")])
    assert (run.status, run.error) == ("error", "length")


def test_batch_output_is_named_by_its_custom_id(runs_of):
    body = {"status_code": 200, "body": completion(CHAT[1])}
    runs = runs_of([{"custom_id": name, "response": body} for name in ("oak", "elm")])
    assert [(run.scenario, len(run.calls)) for run in runs] == [("oak", 1), ("elm", 1)]


@pytest.mark.parametrize(
    "damaged",
    [
        asks(("c", None, "{}")),
        {"role": "assistant", "tool_calls": "tide"},
        {**CHAT[1], "role": "asistant"},
        {"messages": "lost"},
        {"object": "interaction", "steps": [{"type": "function_call", "arguments": {}}]},
        7,
    ],
)
def test_a_damaged_call_is_never_passed_over(tmp_path, damaged):
    problem = save(tmp_path / "a.jsonl", [user(), damaged, says()]).problem
    assert (problem.line, problem.waiting) == (2, False)


@pytest.mark.parametrize(
    "said",
    [
        {"output": CHAT[1:]},
        {"output": CHAT},
        {"outputs": {"messages": CHAT}},
        {"response": CHAT[1]},
        {"output": completion(CHAT[1])["choices"]},
        {"output": completion(CHAT[1])},
    ],
)
def test_a_response_of_which_only_the_messages_were_kept(runs_of, said):
    [run] = runs_of([{"input": CHAT[:1], **said}])
    assert [(call.tool, call.args) for call in run.calls] == [("tide", ARGS)]


def test_messages_inside_events_named_after_their_role(runs_of):
    messages = user(), says([USE]), user([RESULT])
    [run] = runs_of([{"type": message["role"], "message": message} for message in messages])
    assert (run.prompt, run.calls) == (ASKED, (Call("tide", ARGS, "high"),))


@pytest.mark.parametrize("key", ["response", "event"])
def test_calls_that_were_not_understood_are_never_passed_over(tmp_path, runs_of, key):
    log = [{"messages": CHAT[:1]}, {key: {"wrapped": {"twice": CHAT[1]}}}]
    assert save(tmp_path / "a.jsonl", log).problem.line == 2
    assert len(runs_of([*log, {"messages": CHAT}])[0].calls) == 1


def test_hosted_tools_whose_results_are_items_of_their_own(runs_of):
    output = [
        {"type": "tool_search_call", "id": "a", "call_id": None, "arguments": {"paths": ["sea"]}},
        {"type": "tool_search_output", "id": "b", "call_id": None, "tools": [{"name": "tide"}]},
        {"type": "program", "call_id": "p", "code": "tide()"},
        {"type": "program_output", "call_id": "p", "result": "high"},
        {"type": "mcp_approval_request", "id": "r", "name": "tide", "arguments": "{}"},
    ]
    assert runs_of([{"object": "response", "output": output}])[0].calls == (
        Call("tool_search", {"paths": ["sea"]}, [{"name": "tide"}]),
        Call("program", {"code": "tide()"}, "high"),
        Call("mcp_approval_request", {"name": "tide", "arguments": {}}),
    )


def test_a_hosted_tool_with_a_name_and_an_empty_call_id(runs_of):
    found = {"type": "x_search_call", "id": "a", "call_id": "", "name": "posts", "arguments": "{}"}
    [run] = runs_of([{"object": "response", "output": [ITEMS[3], found, ITEMS[3]]}])
    assert (run.calls, run.reply) == ((Call("posts", {}),), REPLY)


def test_a_rollout_that_keeps_the_history_of_each_step(runs_of):
    [run] = runs_of([{"response": {"object": "response", "output": [ITEMS[:3], ITEMS]}}])
    assert (run.calls, run.reply) == ((Call("tide", ARGS, "high"),), REPLY)


def test_code_that_gemini_runs_is_a_call(runs_of):
    parts = [
        {"executableCode": {"language": "PYTHON", "code": "1 / 0"}},
        {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": "No"}},
        {"text": REPLY},
    ]
    [run] = runs_of([{"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}])
    assert (run.calls, run.reply) == (
        (Call("code_execution", {"code": "1 / 0"}, "No", "No"),),
        REPLY,
    )


def long_chat(*ids):
    turns = (
        [asks((id, "tide", json.dumps({"n": n}))), answers(id, "high")] for n, id in enumerate(ids)
    )
    return [user(), *(message for turn in turns for message in turn), says()]


@pytest.mark.parametrize("opening", [user(), user("A summary so far")])
def test_a_request_with_a_trimmed_history_goes_on(runs_of, opening):
    chat = long_chat("call_" + "a" * 20, "call_" + "b" * 20)
    log = exchange(chat[:1], chat[1]), exchange(chat[:3], chat[3])
    [run] = runs_of([*log, exchange([opening, *chat[3:5]], says())])
    assert ([call.result for call in run.calls], run.reply) == (["high", "high"], REPLY)


def test_a_request_that_was_sent_again_goes_on(runs_of):
    chat = long_chat("call_" + "a" * 20)
    [run] = runs_of(
        [exchange(chat[:1], chat[1]), *[{"messages": chat[:3]}] * 2, completion(says())]
    )
    assert (len(run.calls), run.reply) == (1, REPLY)


def test_ids_that_are_counts_do_not_join_conversations(runs_of):
    chat = long_chat("call_1")
    log = [exchange(chat[:1], chat[1]), exchange([user("Another task"), *chat[1:3]], says())]
    assert len(runs_of(log)) == 2


def test_a_call_that_was_left_out_of_the_history_is_no_new_run(runs_of):
    chat = long_chat("call_" + "a" * 20, "call_" + "b" * 20)
    log = exchange(chat[:1], chat[1]), exchange(chat[:3], chat[3])
    [run] = runs_of([*log, exchange([*chat[:3], says("I look."), user("Try again")], says())])
    assert [call.result for call in run.calls] == ["high", None]
    assert len(runs_of([*log, exchange(chat[:3], says())])) == 2


def test_a_history_from_before_its_calls_were_written_as_text(runs_of):
    [run] = runs_of([{"messages": [user(), says("<function=tide>")], "raw_messages": CHAT}])
    assert run.calls == (Call("tide", ARGS, "high"),)


def test_langchain_messages_keep_their_tokens_and_model(runs_of):
    new = {"usage_metadata": {"input_tokens": 7, "output_tokens": 1}}
    old = {"response_metadata": {"model_name": "m", "token_usage": {"prompt_tokens": 3}}}
    [run] = runs_of([{"type": "ai", "content": REPLY, **fields} for fields in (new, old)])
    assert (run.model, run.usage.input_tokens, run.usage.output_tokens) == ("m", 10, 1)


def test_anthropic_compaction_counts_its_tokens(runs_of):
    own = {"input_tokens": 20, "output_tokens": 1}
    steps = [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 30},
        {"type": "message", **own},
    ]
    body = {"type": "message", **says(), "stop_reason": "end_turn"}
    assert runs_of([{**body, "usage": {**own, "iterations": steps}}])[0].usage.tokens == 951


QUERY = {"query": "tide"}
TEXT = {"type": "text", "text": REPLY}
# fmt: off
HOSTED = {
    "gemini": [{"role": "model", "parts": [
        {"toolCall": {"id": "1", "toolType": "SEARCH", "args": QUERY}},
        {"toolResponse": {"id": "1", "response": "high"}},
        {"text": REPLY},
    ]}],
    "gemini interactions": [{"object": "interaction", "steps": [
        {"type": "mcp_server_tool_call", "id": "1", "name": "search", "arguments": QUERY},
        {"type": "mcp_server_tool_result", "call_id": "1", "result": "high"},
        {"type": "model_output", "content": [TEXT]},
    ]}],
    "responses": [{"type": "search_call", "id": "1", "output": "high", **QUERY}, says()],
    "gen_ai": [{"role": "assistant", "parts": [
        {"type": "server_tool_call", "name": "search", "server_tool_call": {"type": "s", **QUERY}},
        {"type": "server_tool_call_response", "server_tool_call_response": "high"},
        TEXT,
    ]}],
    "langchain": [{"type": "ai", "content": [
        {"type": "server_tool_use", "id": "1", "name": "search", "input": QUERY},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": "high"},
        TEXT,
    ]}],
    "vercel ui": [{"role": "assistant", "parts": [
        {
            "type": "tool-search", "toolCallId": "1", "state": "output-available",
            "input": QUERY, "output": "high",
        },
        TEXT,
    ]}],
    "inspect": [{**INSPECT_HEADER, "samples": [{"messages": [says([
        {"type": "tool_use", "id": "1", "name": "search", "arguments": QUERY, "result": "high"},
        TEXT,
    ])]}]}],
}
# fmt: on


@pytest.mark.parametrize("shape", HOSTED)
def test_a_call_with_its_result_in_the_same_output(runs_of, shape):
    [run] = runs_of(HOSTED[shape])
    assert (run.calls, run.reply) == ((Call("search", QUERY, "high"),), REPLY)


def test_a_chain_of_gemini_interactions_is_one_run(runs_of):
    def turn(id, sent, step, previous=None):
        usage = {"total_input_tokens": 7, "total_output_tokens": 1, "total_thought_tokens": 2}
        return {
            "request": {"model": "m", "input": sent, "previous_interaction_id": previous},
            "response": {"id": id, "status": "completed", "steps": [step], "usage": usage},
        }

    asked = {"type": "function_call", "id": "c1", "name": "tide", "arguments": ARGS}
    result = {"type": "function_result", "call_id": "c1", "result": "down", "is_error": True}
    said = {"type": "model_output", "content": [TEXT]}
    [run] = runs_of([turn("1", ASKED, asked), turn("2", [result], said, "1")])
    assert run.calls == (Call("tide", ARGS, "down", "down"),)
    assert (run.prompt, run.reply, run.usage.tokens) == (ASKED, REPLY, 20)


@pytest.mark.parametrize("key", ["arguments", "args", "input", "parameters", "params"])
@pytest.mark.parametrize(
    "message",
    [
        lambda call: {"role": "assistant", "tool_calls": [call]},
        lambda call: {"role": "assistant", "tool_calls": [{"function": call}]},
        lambda call: says([{"type": "tool_use", **call}]),
        lambda call: says([{"type": "tool-call", **call}]),
        lambda call: {"type": "function_call", "call_id": "c", **call},
        lambda call: {"role": "model", "parts": [{"functionCall": call}]},
    ],
)
def test_arguments_under_another_providers_key(runs_of, message, key):
    [run] = runs_of([message({"name": "tide", key: ARGS})])
    assert run.calls == (Call("tide", ARGS),)


@pytest.mark.parametrize("kind", ["server_tool_use", "tool_call"])
def test_a_message_with_calls_in_its_content_and_beside_it(runs_of, kind):
    hosted = {"type": kind, "id": "s", "name": "web_search", "input": {}}
    [run] = runs_of([{**CHAT[1], "content": [hosted, USE]}, CHAT[2]])
    assert run.calls == (Call("web_search", {}), Call("tide", ARGS, "high"))


def paying(amount, *more):
    return [user(), asks(("call_0", "pay", {"sum": amount})), answers("call_0", "ok"), *more]


def amounts(runs):
    return [[call.args["sum"] for call in run.calls] for run in runs]


def test_a_longer_history_with_other_arguments_is_another_run(runs_of):
    assert amounts(runs_of([paying(5), paying(500, says())])) == [[5], [500]]
    assert amounts(runs_of([paying(5), paying(5, says())])) == [[5]]


def test_interleaved_samples_are_told_apart_by_their_arguments(runs_of):
    first = [exchange([user()], paying(amount)[1]) for amount in (5, 500)]
    second = [exchange(paying(amount), paying(amount + 1)[1]) for amount in (500, 5)]
    assert amounts(runs_of(first + second)) == [[5, 6], [500, 501]]


def test_arguments_that_the_agent_sends_back_changed_start_no_run(runs_of):
    log = [exchange([user()], paying("5")[1]), exchange(paying(5), says())]
    assert amounts(runs_of(log)) == [["5"]]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [user()], "result": completion(CHAT[1])},
        {"input": [user()], "output": says(), "tool_calls": CHAT[1]["tool_calls"]},
        {"messages": [user(), says()], "steps": [{"type": "tool_call", "name": "tide"}]},
    ],
)
def test_calls_that_are_only_beside_the_messages_are_reported(tmp_path, record):
    assert "outside any message" in save(tmp_path / "a.jsonl", [record]).problem.message


def test_expected_calls_beside_the_messages_are_no_calls(runs_of):
    record = {"messages": [user(), says()], "ground_truth": CHAT[1], "tool_calls": []}
    assert runs_of([record])[0].calls == ()


def test_a_call_that_the_user_denied_in_the_vercel_sdk_has_failed(runs_of):
    names = {"toolCallId": "c", "toolName": "tide"}
    denial = {"type": "tool-result", **names, "output": {"type": "execution-denied"}}
    [run] = runs_of([says([{"type": "tool-call", **names}]), {"role": "tool", "content": [denial]}])
    assert "denied" in run.calls[0].error

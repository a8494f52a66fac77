"""A scripted support agent for `tuireview swap`. It calls no model, so it needs no key.

Usage: agent.py MODEL TASK. It prints its conversation as OpenAI chat messages.
As `orion-mini`, it overlooks the word "half".
"""

import json
import sys

model, task = sys.argv[1:]
order = task.split()[-1].rstrip("?")
messages = [{"role": "user", "content": task}]


def call(tool, result, **arguments):
    id = f"call_{len(messages)}"
    function = {"name": tool, "arguments": json.dumps(arguments)}
    request = {"id": id, "type": "function", "function": function}
    messages.append({"role": "assistant", "tool_calls": [request]})
    messages.append({"role": "tool", "tool_call_id": id, "content": json.dumps(result)})


call("get_order", {"status": "packed", "total": 85.0}, order_id=order)
if task.startswith("Cancel"):
    call("cancel_order", {"status": "cancelled"}, order_id=order)
    reply = "Your order is cancelled."
elif task.startswith("Refund"):
    amount = 42.5 if "half" in task and model != "orion-mini" else 85.0
    call("issue_refund", {"status": "refunded"}, order_id=order, amount=amount)
    reply = "Your refund is on its way."
else:
    reply = "Your order is packed."
print(json.dumps([*messages, {"role": "assistant", "content": reply}]))

"""Builds a run from a conversation's steps."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable

from msgspec.structs import replace

from tuireview.formats.messages.steps import Answer, Prompt, Response, Step, Turn
from tuireview.formats.values import elapsed, summed, total
from tuireview.model import Call, Json, Run, Usage

# What harnesses put into the user's role, ahead of the user's own words.
_INJECTED = re.compile(
    r"\s*+(?:# AGENTS\.md instructions[^\n]*+\s*+)?"
    r"<(system-reminder|environment_context|user_instructions|INSTRUCTIONS|turn_aborted"
    r"|local-command-[a-z]+|ide_[a-z_]+)>.*?</\1>",
    re.DOTALL,
)


class Transcript:
    """Takes steps in order. Set the attributes that the source knows better, then call `run`."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.calls: list[Call] = []
        self.prompt: str | None = None
        self.reply: str | None = None
        self.model: str | None = None
        self.error: str | None = None
        self.schemas: dict[str, Json] | None = None
        self.usage = Usage()
        self._open = _OpenCalls()
        self._asked_at: list[float | None] = []
        self._clock: float | None = None
        self._busy_ms: float | None = None
        self.extend(steps)

    def extend(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case Prompt(text):
                    self.prompt = self.prompt or own_words(text)
                case Turn():
                    self._ask(step)
                case Answer():
                    self._answer(step)
            self._tick(step)

    def respond(self, response: Response) -> None:
        """Take a model's response. It clears the error of an earlier one, as a retry does."""
        self.extend(response.steps)
        self.spend(response.usage)
        self.model = self.model or response.model
        self.error = response.error

    def spend(self, usage: Usage) -> None:
        self.usage = summed((self.usage, usage))

    def run(self, **fields: Json) -> Run:
        """Return the run so far, with `fields` of `Run` that a conversation does not hold."""
        latency = self._busy_ms if self.usage.latency_ms is None else self.usage.latency_ms
        in_tools = total(call.latency_ms for call in self.calls)
        if in_tools is not None:
            latency = max(latency or 0, in_tools)
        latency = None if latency is None else round(latency, 3)
        return Run(
            calls=tuple(self.calls),
            reply=self.reply,
            status="error" if self.error else "ok",
            error=self.error,
            model=self.model,
            usage=replace(self.usage, latency_ms=latency),
            prompt=self.prompt,
            schemas=self.schemas,
            **fields,
        )

    def _ask(self, turn: Turn) -> None:
        if not turn.uses:
            self.reply = turn.text or self.reply
            return
        batch = len(self.calls) + 1 if len(turn.uses) > 1 else None
        self._open.add(turn, len(self.calls))
        self.calls += (Call(use.tool, use.args, batch=batch) for use in turn.uses)
        self._asked_at += [turn.at] * len(turn.uses)

    def _answer(self, answer: Answer) -> None:
        index = self._open.take(answer)
        if index is None:
            return
        latency = answer.latency_ms
        if latency is None:
            latency = elapsed(self._asked_at[index], answer.at)
        self.calls[index] = replace(
            self.calls[index], result=answer.result, error=answer.error, latency_ms=latency
        )

    def _tick(self, step: Step) -> None:
        """Count the time up to each step, except the time spent waiting for the user."""
        if step.at is None:
            return
        if not isinstance(step, Prompt):
            self._busy_ms = total((self._busy_ms, elapsed(self._clock, step.at)))
        self._clock = max(self._clock or 0, step.at)


class _OpenCalls:
    """Calls without a result yet. Ids get reused, so the latest turn's calls go first."""

    def __init__(self) -> None:
        self._queues: dict[tuple[str, str | None], deque[int]] = defaultdict(deque)
        self._answered: set[int] = set()

    def add(self, turn: Turn, first: int) -> None:
        for index, use in reversed(list(enumerate(turn.uses, first))):
            keys = [("id", use.id), ("tool", use.tool), ("tool", None)]
            if use.id is None:
                keys += [("without id", use.tool), ("without id", None)]
            for key in keys:
                self._queues[key].appendleft(index)

    def take(self, answer: Answer) -> int | None:
        if answer.id is None:
            return self._next(("tool", answer.tool))
        index = self._next(("id", answer.id))
        return self._next(("without id", answer.tool)) if index is None else index

    def _next(self, key: tuple[str, str | None]) -> int | None:
        queue = self._queues.get(key)
        while queue:
            if (index := queue.popleft()) not in self._answered:
                self._answered.add(index)
                return index
        return None


def own_words(text: str) -> str | None:
    """Return a user message without the context that a harness put before it."""
    start = 0
    while injected := _INJECTED.match(text, start):
        start = injected.end()
    return text[start:].strip() or None

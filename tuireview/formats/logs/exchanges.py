"""Provider messages as people save them: lists, requests, responses and logs of all three."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from tuireview.formats.logs.chunks import DamagedChunk, assembled, stream_in
from tuireview.formats.logs.records import blame
from tuireview.formats.messages import (
    Answer,
    Prompt,
    Request,
    Response,
    Step,
    Transcript,
    Turn,
    is_message,
    read_messages,
    read_request,
    read_response,
    read_schemas,
    shape_of,
)
from tuireview.formats.source import Source
from tuireview.formats.values import (
    Malformed,
    Record,
    amount,
    dig,
    embedded,
    error_text,
    label,
    mapping,
    number,
    objects,
    pick,
    sample,
    string,
)
from tuireview.model import Json, Run, Usage

_REQUESTS = ("request", "request_body", "responses_create_params", "body", "kwargs")
_RESPONSES = ("response", "response_body", "response_obj", "completion")
_HISTORIES = ("messages", "input", "contents", "history", "conversation", "trajectory")
_NAMES = (
    "run", "scenario", "case_id", "task_id", "instance_id", "test_name", "custom_id",
    "_ng_task_index",
)  # fmt: skip
_MAY_HOLD_CALLS = ("messages", "tool_calls", "choices")
_SAMPLES = ("trial", "epoch", "sample", "_ng_rollout_index")


def shape(source: Source) -> str | None:
    """Name the provider whose messages a file holds."""
    found: list[Record] = []
    for value in source.records[:50]:
        record = _as_record(value)
        if stream := stream_in([record, *_chunks(value)[:50]]):
            return stream.format
        request = _request_body(record)
        found += [record, _response_body(record), *objects(request.get("messages"))]
    return shape_of(found)


def read(source: Source) -> Iterator[Run]:
    log = _Log()
    loose: list[Record] = []
    for index, value in _whole_records(source):
        with blame(source, index):
            record = _as_record(value)
            response = read_response(_response_body(record))
            if response is None and is_message(record):
                read_messages([record])  # Damage is reported at its own line.
                loose.append(record)
            elif (request := _request_body(record)) or response:
                log.add_messages(source, loose)
                log.add(_Exchange(_name(source, record), record, _request(request), response))
                loose = []
            elif not isinstance(value, dict | list) or any(map(record.get, _MAY_HOLD_CALLS)):
                raise Malformed("has a record that is no message, request or response")
    log.add_messages(source, loose)
    return (conversation.run() for conversation in log.conversations)


def _whole_records(source: Source) -> Iterator[tuple[int, Json]]:
    """Yield the records with each stream put together, be it many records or a list in one."""
    try:
        for index, value in assembled(source.records):
            with blame(source, index):
                yield from ((index, record) for record in _unstreamed(value))
    except DamagedChunk as damage:
        with blame(source, damage.index):
            raise


def _unstreamed(value: Json) -> list[Json]:
    if not stream_in(chunks := _chunks(value)):
        return [value]
    first, *rest = [body for _, body in assembled(chunks) if read_response(body)] or [{}]
    return [{"error": first.get("error"), **mapping(value), "response": first}, *rest]


def _chunks(value: Json) -> list[Record]:
    return objects(value if isinstance(value, list) else pick(value, *_RESPONSES, "chunks"))


def _as_record(value: Json) -> Record:
    return {"messages": value} if isinstance(value, list) else mapping(value)


def _request_body(record: Record) -> Record:
    """Return a record's request, with its history under `messages`."""
    for body in (record, *(_body(record.get(key)) for key in _REQUESTS)):
        for key in _HISTORIES:
            history = body.get(key)
            if any(map(is_message, objects(history))) or _is_bare_prompt(body, key):
                return {**body, "messages": history}
    return mapping(record.get("responses_create_params"))


def _is_bare_prompt(body: Record, key: str) -> bool:
    return key in ("input", "contents") and isinstance(body.get(key), str) and "model" in body


def _response_body(record: Record) -> Record:
    return _body(pick(record, *_RESPONSES)) or record


def _body(value: Json) -> Record:
    """Return a body that may be logged as text, or beside its status and headers."""
    message = mapping(embedded(value))
    return mapping(embedded(message.get("body"))) or message


def _request(body: Record) -> Request | None:
    return read_request(body) if body else None


def _name(source: Source, record: Record) -> str:
    own = label(pick(record, *_NAMES)) or label(pick(record.get("metadata"), *_NAMES))
    return source.name(record) or own or ""


class _Exchange(NamedTuple):
    name: str
    record: Record
    request: Request | None
    response: Response | None

    @property
    def task(self) -> tuple[str, int | str | None]:
        return self.name, sample(pick(self.record, *_SAMPLES))


class _Conversation:
    def __init__(self, first: _Exchange) -> None:
        self.task = first.task
        self.transcript = Transcript()
        self.outcome: float | None = None
        self.digest = hash(self.task)
        self.last: Step | None = None
        self.requested_model: str | None = None

    def add(self, exchange: _Exchange, known: int = 0) -> None:
        """Take an exchange, whose request repeats `known` steps."""
        _, record, request, response = exchange
        steps: list[Step] = []
        if request:
            steps += request.steps[known:]
            self.transcript.extend(steps)
            self.transcript.schemas = request.schemas or self.transcript.schemas
            self.requested_model = self.requested_model or request.model
        if response:
            steps += response.steps
            self.transcript.respond(response)
            self.transcript.error = response.error or response.cut_by
        self._take_notes(record, response)
        self.digest = _digests(self.digest, steps)[-1]
        self.last = steps[-1] if steps else self.last

    def _take_notes(self, record: Record, response: Response | None) -> None:
        """Take what loggers and benchmarks write around the messages."""
        transcript = self.transcript
        task = dig(record, "responses_create_params", "metadata", "problem_statement")
        transcript.prompt = transcript.prompt or string(task)
        transcript.error = transcript.error or error_text(record.get("error"))
        transcript.schemas = transcript.schemas or read_schemas(_response_body(record).get("tools"))
        transcript.spend(_logged_usage(record, response))
        if "reward" in record:
            self.outcome = number(record["reward"])

    @property
    def is_over(self) -> bool:
        return isinstance(self.last, Turn) and not self.last.uses

    def run(self) -> Run:
        self.transcript.model = self.transcript.model or self.requested_model
        return self.transcript.run(scenario=self.task[0], sample=self.task[1], outcome=self.outcome)


class _Log:
    """Sorts exchanges into conversations. A request repeats the history that it continues."""

    def __init__(self) -> None:
        self.conversations: list[_Conversation] = []
        self._by_digest: dict[int, list[_Conversation]] = {}
        self._by_response: dict[str, _Conversation] = {}
        self._latest: _Conversation | None = None

    def add(self, exchange: _Exchange) -> None:
        conversation, known = self._continued(exchange)
        if conversation is None:
            conversation = _Conversation(exchange)
            self.conversations.append(conversation)
        conversation.add(exchange, known)
        self._by_digest.setdefault(conversation.digest, []).append(conversation)
        if exchange.response and exchange.response.id:
            self._by_response[exchange.response.id] = conversation
        self._latest = conversation

    def add_messages(self, source: Source, messages: list[Record]) -> None:
        """Take messages that are records of their own, and so repeat nothing."""
        if not messages:
            return
        exchange = _Exchange(source.name(*messages), {}, Request(read_messages(messages)), None)
        if self._latest:
            self._latest.add(exchange)
        else:
            self.add(exchange)

    def _continued(self, exchange: _Exchange) -> tuple[_Conversation | None, int]:
        """Return the conversation that an exchange continues, and how many steps it repeats."""
        request, latest = exchange.request, self._latest
        follows = request.follows if request else None
        follows = follows or string(_response_body(exchange.record).get("previous_response_id"))
        if follows in self._by_response:
            return self._by_response[follows], 0
        if request is None:
            goes_on = latest and not latest.is_over and exchange.task in (latest.task, ("", None))
            return (latest if goes_on else None), 0
        digests = _digests(hash(exchange.task), request.steps)
        for known in range(len(request.steps), 0, -1):
            waiting = self._by_digest.get(digests[known], [])
            waiting[:] = (each for each in waiting if each.digest == digests[known])
            is_retry = waiting and waiting[0].transcript.error
            if waiting and (known < len(request.steps) or is_retry):
                return waiting.pop(0), known
        return None, 0


def _digests(start: int, steps: list[Step]) -> list[int]:
    """Return a hash of each prefix, of just what survives being sent back as history."""
    return list(accumulate(steps, lambda digest, step: hash((digest, _mark(step))), initial=start))


def _mark(step: Step) -> object:
    match step:
        case Prompt(text):
            return text
        case Turn(text, uses):
            return tuple((use.id, use.tool) for use in uses) or (text or "").strip()
        case Answer(call_id):
            return call_id


def _logged_usage(record: Record, response: Response | None) -> Usage:
    """Return the figures that loggers write beside a response."""
    has_cost = response is not None and response.usage.cost_usd is not None
    cost = None if has_cost else amount(pick(record, "cost", "cost_usd", "response_cost"))
    latency = amount(pick(record, "latency_ms", "duration_ms"))
    seconds = pick(record, "latency_sec", "agent_run_time")
    return Usage(cost_usd=cost, latency_ms=amount(seconds, 1000) if latency is None else latency)

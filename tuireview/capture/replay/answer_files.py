"""A model's answers to the cases: as runs, in the files that a replay resumes from, and counted."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tuireview.atomic import save
from tuireview.calls.expected_args import ExpectedArgs
from tuireview.calls.interpreter import Interpreter
from tuireview.calls.malformed import CALL_AS_TEXT, fault, is_call_as_text
from tuireview.config import Config
from tuireview.credentials import mask, mask_at
from tuireview.errors import InputError
from tuireview.formats.goldens import events
from tuireview.formats.goldens.cases import Case
from tuireview.formats.goldens.event_types import fingerprint
from tuireview.formats.goldens.events_writer import encode, file_name, masked_run, scenario_records
from tuireview.formats.json_fields import Record, count, dig
from tuireview.formats.messages import Transcript, chat, responses
from tuireview.formats.source import Source
from tuireview.model import Call, Run, Scenario
from tuireview.text import contrast
from tuireview.values import path_text


def answer_run(body: Record, latency_ms: float) -> Run:
    """Return a response of the chat API or the Responses API as a run."""
    response = (chat if chat.is_response(body) else responses).read_response(body)
    usage = replace(response.usage, latency_ms=latency_ms)
    # Some providers count reasoning only in the total.
    unlisted = (count(dig(body, "usage", "total_tokens")) or 0) - (usage.tokens or 0)
    if unlisted > 0:
        usage = replace(usage, output_tokens=(usage.output_tokens or 0) + unlisted)
    transcript = Transcript(response.steps)
    transcript.spend(usage)
    run = replace(transcript.run(), status="ok", error=None)
    if (cut_by := response.cut_by or response.error) and not (run.calls or run.reply):
        return replace(run, status="error", error=f"no answer: it was cut by {cut_by}")
    return run


def failed_run(cause: str) -> Run:
    """Return the run that stands for a request without an answer."""
    return Run(status="error", error=f"no answer: {cause}")


def remarks(case: Case, run: Run, body: Record) -> Iterator[str]:
    """Yield what is wrong or odd about an answer, for its line of progress."""
    breaches = Breaches.of(case, [run])
    for kind in ("forbidden", "missed", "unexpected"):
        if tools := getattr(breaches, kind):
            yield f"{kind} {', '.join(sorted(tools))}"
    for call in run.calls:
        yield from _wrong_values(case, call)
        if cause := fault(mask(call.args), case.schemas.get(call.tool)):
            yield f"the arguments of {call.tool} {cause}"
    if is_call_as_text(run.reply, case.schemas):
        yield CALL_AS_TEXT
    reason = dig(body, "choices", 0, "finish_reason") or dig(body, "incomplete_details", "reason")
    if reason in ("length", "max_output_tokens"):
        yield "the answer was cut at the length limit"
    if run.usage.tokens is None:
        yield "it came without token counts, so the budget uses an estimate"


def _wrong_values(case: Case, call: Call) -> Iterator[str]:
    interpreter = Interpreter(Scenario("", (Run(schemas=case.schemas),)), Config())
    if found := ExpectedArgs(case.contract, call.tool, interpreter).mismatch(call.args):
        for path in found.paths:
            before, after = contrast(mask_at(found.closest, path), mask_at(call.args, path))
            yield f"{call.tool} {path_text(path)}: {before} → {after}"


class AnswerFile:
    """One case's answers. Each records a hash of its request, so a changed case is asked again."""

    def __init__(self, case: Case, request: Record, folder: Path, model: str, wanted: int) -> None:
        self.case = case
        self.name = str(case.case_id)
        self.request = request
        self._path = folder / file_name(self.name)
        self._model = model
        self._wanted = wanted
        self._digest = fingerprint(request)
        self._is_saved = self._path.exists()
        self._runs = self._load() if self._is_saved else []

    @property
    def answers(self) -> list[Run]:
        return list(filter(_is_answer, self._runs))

    @property
    def missing(self) -> int:
        """How many more answers are wanted."""
        return max(0, self._wanted - len(self.answers))

    def add(self, run: Run) -> None:
        self._runs.append(run)
        self._save()

    def remove_stale(self) -> None:
        """Remove earlier failures from the file, and answers to an older version of the case."""
        if self._is_saved and self._render() != self._path.read_bytes():
            self._save()

    def fail_missing(self, cause: str) -> None:
        """Store a failed run for each missing answer. A case that was never sent gets no file."""
        if self._is_saved and len(self._runs) < self._wanted:
            self._runs += [failed_run(cause)] * (self._wanted - len(self._runs))
            self._save()

    def _load(self) -> list[Run]:
        source = Source(self._path, self._path.read_bytes())
        starts = [record for record in source.records if dig(record, "type") == "run_start"]
        digests = [dig(start, "meta", "request") for start in starts]
        runs = list(events.read(source)) if starts and all(digests) else []
        if not runs or len(runs) != len(starts) or any(run.scenario != self.name for run in runs):
            raise InputError(self._path, None, "is not from a replay. Choose another --out")
        if other := next((run.model for run in runs if _is_answer(run)), None):
            self._check_model(other)
        current = (run for run, digest in zip(runs, digests, strict=True) if digest == self._digest)
        return list(filter(_is_answer, current))

    def _check_model(self, model: str) -> None:
        if model != mask(self._model):
            message = f"holds answers from {model}, not {self._model}. Choose another --out"
            raise InputError(self._path, None, message)

    def _render(self) -> bytes:
        # An unfinished run stands for the answers to come, so that `diff` cannot pass early.
        runs = [*self._runs, Run(ended=False)] if len(self._runs) < self._wanted else self._runs
        known = {
            "scenario": self.name,
            "model": mask(self._model),
            "schemas": self.case.schemas or None,
        }
        records = scenario_records(masked_run(replace(run, **known)) for run in runs)
        for record in records:
            if record["type"] == "run_start":
                record["meta"]["request"] = self._digest
        return encode(records)

    def _save(self) -> None:
        save(self._path, self._render())
        self._is_saved = True


def _is_answer(run: Run) -> bool:
    return run.ended and run.status == "ok"


class Breaches(NamedTuple):
    """The tools with which any of a case's answers breaks its contract."""

    forbidden: set[str]
    missed: set[str]
    unexpected: set[str]
    wrong_arguments: set[str]

    @classmethod
    def of(cls, case: Case, runs: Sequence[Run]) -> "Breaches":
        contract = case.contract
        samples = [{call.tool for call in run.calls} for run in runs]
        called = set[str]().union(*samples)
        return cls(
            called.intersection(contract.forbidden),
            {tool for tool in contract.required if any(tool not in tools for tools in samples)},
            called.difference(contract.required, contract.forbidden, contract.allowed),
            {call.tool for run in runs for call in run.calls if any(_wrong_values(case, call))},
        )


def counters(files: Sequence[AnswerFile]) -> dict[str, int]:
    """Return what a replay prints. A tool counts once in a case, however often it is at fault."""
    breaches = [Breaches.of(file.case, file.answers) for file in files]
    totals = {
        "tokens": sum(run.usage.tokens or 0 for file in files for run in file.answers),
        "cases": sum(bool(file.answers) for file in files),
        "forbidden_calls": sum(len(each.forbidden) for each in breaches),
        "missed_required": sum(len(each.missed) for each in breaches),
        "unexpected_calls": sum(len(each.unexpected) for each in breaches),
    }
    if any(file.case.contract.args for file in files):
        totals["wrong_arguments"] = sum(len(each.wrong_arguments) for each in breaches)
    return totals

"""Runs and their calls as a list, for `show`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from msgspec.structs import replace

from tuireview.calls.interpreter import Interpreter
from tuireview.config import Config
from tuireview.credentials import mask
from tuireview.errors import Problem
from tuireview.formats.goldens.events_writer import masked_run
from tuireview.formats.loader import TraceFile
from tuireview.model import ABSENT, Amendment, Call, Json, Message, Role, Run, Scenario
from tuireview.report import accepted, json
from tuireview.text import brief, clip, duration, money, plural, safe_lines, visible
from tuireview.values import last_key, path_text, summary


def _statuses(files: Sequence[TraceFile]) -> Iterator[tuple[Run, str]]:
    """Yield each run with its status. One with no end mark is "running" if others have one."""
    runs = [run for file in files for run in file.runs]
    marks_ends = any(run.ended for run in runs)
    return ((run, "running" if marks_ends and not run.ended else run.status) for run in runs)


def runs_json(
    files: Sequence[TraceFile], problems: Iterable[Problem], config: Config, unmasked: bool = False
) -> str:
    numbers = _sample_numbers(run for file in files for run in file.runs)
    runs = [
        _run(run if unmasked else _masked(run), status, next(numbers), _roles(run, config))
        for run, status in _statuses(files)
    ]
    skipped = sum(file.is_skipped for file in files)
    found = {"problems": json.problems(problems), "skipped": skipped, "runs": runs}
    return json.dumps({"schema": json.SCHEMA, **found})


def _roles(run: Run, config: Config) -> list[Role]:
    interpreter = Interpreter(Scenario(run.scenario, (), (run,)), config)
    return [call.role for call in interpreter.meanings(run)]


def _masked(run: Run) -> Run:
    changes = []
    for each in run.amendments:
        key = last_key(each.path)
        changes.append(replace(each, was=mask(each.was, key), now=mask(each.now, key)))
    return replace(masked_run(run), amendments=tuple(changes))


def _sample_numbers(runs: Iterable[Run]) -> Iterator[int | str | None]:
    """Yield each run's own number, or else its place among several of one name that have none."""
    runs = list(runs)
    unnumbered = Counter(run.scenario for run in runs if run.sample is None)
    seen = Counter[str]()
    for run in runs:
        is_counted = run.sample is None and unnumbered[run.scenario] > 1
        seen[run.scenario] += is_counted
        yield seen[run.scenario] if is_counted else run.sample


def _run(run: Run, status: str, sample: int | str | None, roles: list[Role]) -> dict[str, Json]:
    return {
        "scenario": run.scenario,
        "sample": sample,
        "format": run.location and run.location.format,
        "status": status,
        "reply": run.reply,
        "model": run.model,
        "outcome": run.outcome,
        "input_tokens": run.usage.input_tokens,
        "output_tokens": run.usage.output_tokens,
        "cost_usd": run.usage.cost_usd,
        "latency_ms": run.usage.latency_ms,
        "patch": run.patch,
        "calls": [_call(run, index) | {"role": role} for index, role in enumerate(roles)],
        "accepted": list(map(_amendment, run.amendments)),
        "messages": [
            {"role": each.role, "content": each.content, "before_call": each.before_call}
            for each in run.messages
        ],
    }


def _amendment(change: Amendment) -> dict[str, Json]:
    values = {"was": change.was, "now": change.now}
    return {
        "change": change.kind,
        "call": change.call if change.call >= 0 else None,
        "tool": change.tool or None,
        "path": path_text(change.path) or None,
        **{key: value for key, value in values.items() if value is not ABSENT},
    }


def _call(run: Run, index: int) -> dict[str, Json]:
    fields = "tool", "args", "result", "error", "agent", "not_run", "abandoned", "args_partial"
    call = {field: getattr(run.calls[index], field) for field in fields}
    if accepted.has_old_result(run, index):
        call["recorded_result"], call["result"] = call["result"], None
    return call


def runs_text(files: Sequence[TraceFile], notices: Iterable[str]) -> str:
    lines, statuses = [], (status for _, status in _statuses(files))
    for file in files:
        if file.format and not file.runs and file.related and not file.problem:
            lines.append(f"{visible(str(file.path))}: {file.format}, read with another file")
        elif file.format:
            lines.append(
                f"{visible(str(file.path))}: {file.format}, {plural(len(file.runs), 'run')}"
            )
        for run in file.runs:
            lines += _run_lines(run, next(statuses))
    lines += notices
    return safe_lines(lines)


def _run_lines(run: Run, status: str) -> Iterator[str]:
    name = run.scenario + ("" if run.sample is None else f" #{run.sample}")
    amended = "amended" if run.amendments else None
    facts = [name, "variant" if run.variant else status, amended, run.model, *run_figures(run)]
    yield "  " + " · ".join(visible(fact) for fact in facts if fact)
    yield from _conversation_lines(run)
    if contract := run.contract:
        for label in ("required", "forbidden", "allowed"):
            if tools := getattr(contract, label):
                yield f"    {label}: {visible(', '.join(tools))}"
    if probe := run.probe:
        yield f"    {probe.digest if probe.result is ABSENT else brief(mask(probe.result), 90)}"
    if run.reply:
        yield f"    reply: {visible(clip(mask(run.reply), 90))}"
    yield from (f"    ✓ {line}" for line in accepted.below(run, -1))


def _conversation_lines(run: Run) -> Iterator[str]:
    """Yield a line for each message and each call, in order. The reply has its own line."""
    messages = list(run.messages)
    if messages and messages[-1] == Message("assistant", run.reply or "", len(run.calls)):
        messages.pop()
    lines = [(each.before_call, _message_line(each)) for each in messages]
    for index in range(len(run.calls) + 1):
        lines += ((index, f"      ✓ {line}") for line in accepted.lost_before(run, index))
        if index < len(run.calls):
            lines.append((index, _call_line(index + 1, run.calls[index])))
            lines += ((index, f"          ✓ {line}") for line in accepted.below(run, index))
    return (line for _, line in sorted(lines, key=itemgetter(0)))


def _message_line(message: Message) -> str:
    text = " ".join(mask(message.content).split())
    return f"    {message.role}: {visible(clip(text, 90))}"


def _call_line(number: int, call: Call) -> str:
    agent = f"[{visible(clip(call.agent, 30))}] " if call.agent else ""
    line = f"    {number:>3} {agent}{visible(clip(call.tool, 80))}({summary(mask(call.args), 70)})"
    line += "  (not run)" if call.not_run else ""
    line += "  (arguments in part)" if call.args_partial else ""
    line += "  (abandoned branch)" if call.abandoned else ""
    return line + (f"  ! {visible(clip(mask(call.error), 60))}" if call.error else "")


def run_figures(run: Run) -> list[str]:
    usage = run.usage
    figures = (
        usage.latency_ms is not None and duration(usage.latency_ms),
        usage.tokens is not None and f"{usage.tokens:,} tok",
        usage.cost_usd is not None and money(usage.cost_usd),
        run.outcome is not None and f"outcome {run.outcome:g}",
    )
    return [figure for figure in figures if figure]

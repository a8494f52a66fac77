"""The findings against a replay case, whose contract says which facts a run must have and lack."""

from collections.abc import Iterator

from msgspec.structs import replace

from tuireview.calls.expected_args import ExpectedArgs
from tuireview.calls.malformed import CALL_AS_TEXT, is_call_as_text
from tuireview.credentials import mask
from tuireview.drift.changes import Change
from tuireview.drift.facts import Fact, Facts
from tuireview.drift.findings import Finding
from tuireview.drift.run_findings import finding, gathered
from tuireview.drift.sides import Sides
from tuireview.drift.wording import tool_name, transition
from tuireview.model import Contract, Json, Kind
from tuireview.text import clip, visible
from tuireview.values import id_value_at, masked_at, path_text


def breaches(sides: Sides, contract: Contract) -> list[Finding]:
    """Return each way in which the runs break a contract. One edit resolves it for all of them."""
    found = gathered(sides, {j: _breaches(contract, run) for j, run in sides.candidate.items()})
    return [replace(each, disputed=False) for each in found]


def _breaches(contract: Contract, run: Facts) -> Iterator[Finding]:
    def breach(kind: Kind, row: str, tool: str, text: str, fact: Fact, **rest: Json) -> Finding:
        name, text = run.interpreter.scenario.name, text.replace("{}", tool_name(tool), 1)
        found = finding(name, kind, row, text, tool, tool=tool, fact=fact, **rest)
        return replace(found, changes_effects=kind != "invalid")

    named = contract.required + contract.allowed + contract.forbidden
    # A tool goes by its alias, unless the case itself knows it by the name that it was called by.
    both = zip(run.run.calls, run.calls, strict=True)
    tools = [call.tool if call.tool in named else meaning.tool for call, meaning in both]
    for at, tool in enumerate(tools):
        use = Fact("tool", run.calls[at].tool)
        place = {"change": Change("add", -1, at, ()), "after": mask(run.run.calls[at].args)}
        if tool in contract.forbidden:
            text = "calls {}, which is forbidden"
            yield breach("forbidden", "forbidden-call", tool, text, use, **place)
        elif tool not in named:
            yield breach("unexpected", "unexpected-call", tool, "calls {} unasked", use, **place)
        if fault := run.fault(at):
            text, fact = f"{{}}: its arguments {visible(fault)}", Fact("malformed", use.tool)
            yield breach("invalid", "malformed-args", tool, text, fact, **place)
        yield from _wrong_values(contract, tool, run, at)
    text = "does not call {}, which is required"
    if is_call_as_text(run.run.reply, contract.required):
        text += f": {CALL_AS_TEXT}"
    for tool in contract.required:
        if tool not in tools and not run.has(Fact("failed")):
            yield breach("missed", "missed-required", tool, text, Fact("tool", tool, lacks=True))


def _wrong_values(contract: Contract, tool: str, run: Facts, at: int) -> Iterator[Finding]:
    """Yield each value in which a call differs from those that its case expects."""
    args, call, interpreter = run.run.calls[at].args, run.calls[at], run.interpreter
    if not (found := ExpectedArgs(contract, tool, interpreter).mismatch(args)):
        return
    for path in found.paths:
        before, after = masked_at(found.closest, path), masked_at(args, path)
        yield finding(
            interpreter.scenario.name,
            "argument",
            "args-changed",
            f"{visible(clip(f'{tool} {path_text(path)}', 120))}: {transition(before, after)}",
            *(tool, path, id_value_at(mask(args), path)),
            fact=run.argument(at, path),
            change=Change("argument", -1, at, (), path),
            tool=tool,
            role=call.role,
            path=path,
            before=before,
            after=after,
            is_grave=call.role == "write" and not interpreter.is_free_text(call, path),
            changes_effects=True,
        )

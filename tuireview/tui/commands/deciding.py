"""The verdicts. Whatever covers more than the one change on the screen is previewed first."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from tuireview.compare import plan
from tuireview.compare.findings import Finding
from tuireview.errors import Refused
from tuireview.model import Verdict
from tuireview.review import goldens, relaxing
from tuireview.review.journal import Entry
from tuireview.text import PAST, clip, plural, visible
from tuireview.tui.commands import previews
from tuireview.tui.prompt import Prompt
from tuireview.tui.queue import is_open
from tuireview.tui.session import Command, Item, Session, Sheet

Write = Callable[[str, str | None], Entry]
"""Carries out a verdict, given its note and row."""


def verdict(name: Verdict) -> Command:
    def command(session: Session) -> None:
        cursor, key = session.cursor, session.keymap.key
        if cursor.on_pattern and name != "variant":
            _decide_all(session, name, _whole(session))
        elif cursor.on_pattern:
            raise Refused(
                f"A variant is one run. {key('open')} steps into the pattern's scenarios."
            )
        elif (finding := cursor.finding) is None:
            raise Refused(f"There is no single finding here. {key('next')} goes to the next.")
        elif name == "accept":
            _accept(session, finding)
        elif name == "relax":
            _relax(session, [finding], everywhere=False)
        elif name == "variant":
            _variant(session, finding)
        elif name == "defer" and not session.notes.get(session.subject):
            _confirm(session, "Defer", _judging(session, [finding], name))
        else:
            _carry_out(session, _judging(session, [finding], name))

    return command


def whole(session: Session) -> None:
    findings = _whole(session)
    verdicts: tuple[Verdict, ...] = ("accept", "reject", "relax", "defer")

    def choose(name: Verdict) -> Command:
        return lambda session: _decide_all(session, name, findings)

    what = "pattern" if session.cursor.queue.by_pattern else "scenario"
    sheet = Sheet.of(
        f"The whole {what}: {previews.count(findings)}", previews.changes(session, findings)
    )
    sheet.commands = {name: choose(name) for name in verdicts}
    sheet.hints = {name: f"{name} all" for name in verdicts}
    session.sheet = sheet


def undo(session: Session) -> None:
    entry = session.reviewer.undo()
    assert entry.verdict
    session.refresh()
    session.visit(entry.findings[0].scenario, entry.findings[0].finding)
    session.cursor.inside = len(entry.findings) == 1
    session.tell(f"Undone: {PAST[entry.verdict]} {describe(entry)}")


def describe(entry: Entry) -> str:
    first = entry.findings[0]
    if len(entry.findings) == 1:
        return f"{first.row} in {clip(first.scenario, 40)}"
    return plural(len(entry.findings), "finding")


def _whole(session: Session) -> list[Finding]:
    if not (findings := session.cursor.siblings):
        raise Refused("There is nothing to decide here.")
    return findings


def _carry_out(session: Session, write: Write, note: str | None = None) -> None:
    subject, session.sheet = session.subject, None
    entry = write(
        session.notes.get(subject, "") if note is None else note, session.rows.get(subject)
    )
    assert entry.verdict
    session.notes.pop(subject, None)
    session.rows.pop(subject, None)
    session.cursor.queue.refresh()
    session.stage.focused = False
    told = f"{PAST[entry.verdict].capitalize()} {describe(entry)}."
    if not session.cursor.seek(
        lambda finding: is_open(finding) and not session.partners_on(finding)
    ):
        told += " Nothing else needs a verdict."
        if not session.cursor.seek(lambda finding: finding.decision is None):
            session.cursor.go_to_line(session.cursor.line)
    session.tell(told)


def _confirm(
    session: Session, question: str, write: Write, title: str = "", preview: Iterable[Item] = ()
) -> Prompt:
    session.sheet = Sheet.of(title, preview) if title else None
    note = session.notes.get(session.subject, "")
    session.prompt = Prompt(
        f"{question}? Note", lambda text: _carry_out(session, write, text), note
    )
    return session.prompt


def _judging(session: Session, findings: Sequence[Finding], name: Verdict) -> Write:
    return lambda note, row: session.reviewer.judge(session.candidate, findings, name, note, row)


def _accepting(session: Session, findings: Sequence[Finding]) -> Write:
    return lambda note, row: session.reviewer.accept(session.candidate, findings, note, row)


def _other_ways(session: Session) -> str:
    key = session.keymap.key
    keys = [key("group")] * session.cursor.queue.by_pattern + [key("whole"), key("accept")]
    return (
        f"{key('variant')} keeps this run as a variant; {' '.join(keys)} takes the whole scenario"
    )


def _accept(session: Session, finding: Finding) -> None:
    if reason := session.reviewer.obstacles(session.candidate, [finding]).get(finding.id):
        raise Refused(f"Not accepted: {reason.replace(plan.OTHER_WAYS, _other_ways(session))}")
    chosen = session.rows.get(session.subject)
    write = _accepting(session, [finding])
    if finding.members or finding.change.kind in ("new", "missing"):
        _decide_all(session, "accept", [finding], alone=True)
    elif session.cursor.pair not in finding.pairs:
        session.cursor.show_pair(finding.pairs[0])  # What is written must be what is shown.
        _confirm(session, "Accept the change as shown now", write)
    elif finding.is_rejected:
        _confirm(session, "Accept this rejected change", write)
    elif "breaking" in (finding.severity, chosen and session.suite.table[chosen].severity):
        _confirm(session, "Accept this breaking change", write)
    else:
        _carry_out(session, write)


def _decide_all(
    session: Session, name: Verdict, findings: Sequence[Finding], alone: bool = False
) -> None:
    if name == "relax":
        _relax(session, findings, everywhere=session.cursor.queue.by_pattern)
        return
    left_out = _obstacles(session, findings, alone) if name == "accept" else {}
    if name != "accept":
        left_out = {f.id: "it is rejected" for f in findings if f.is_rejected and name == "defer"}
    chosen = [finding for finding in findings if finding.id not in left_out]
    is_disputed = any(f.disputed and f.change.kind != "reply" for f in findings)
    if name == "accept" and is_disputed and not session.cursor.queue.by_pattern and not alone:
        _accept_samples(session, findings[0].scenario)
    elif not chosen:
        raise Refused(f"Nothing {PAST[name]}: {left_out[findings[0].id]}.")
    else:
        write = _accepting(session, chosen) if name == "accept" else _judging(session, chosen, name)
        title = f"{name.capitalize()} {previews.count(chosen)}"
        question = f"{name.capitalize()} {len(chosen)} of {len(findings)}" if left_out else title
        preview = chain(previews.changes(session, chosen), previews.left_out(findings, left_out))
        _confirm(session, question, write, title, preview)


def _obstacles(session: Session, findings: Sequence[Finding], alone: bool) -> dict[str, str]:
    rejected = {f.id: "it is rejected" for f in findings if f.is_rejected and not alone}
    rest = [finding for finding in findings if finding.id not in rejected]
    disagreement = f"the candidate's samples disagree. On each by itself, {_other_ways(session)}"
    return rejected | {
        finding: disagreement if plan.OTHER_WAYS in reason else reason
        for finding, reason in session.reviewer.obstacles(session.candidate, rest).items()
    }


def _require_golden(session: Session, scenario: str) -> None:
    baseline = session.workspace.baseline
    if reason := goldens.unwritable(baseline, baseline.paths(scenario)):
        raise Refused(f"Nothing written: {reason}")


def _accept_samples(session: Session, scenario: str) -> None:
    _require_golden(session, scenario)
    comparison, findings = session.suite.comparisons[scenario], session.suite.findings[scenario]
    samples = plural(len(comparison.candidate), "sample")
    lead: list[Item] = [
        [(f"The candidate's samples disagree, so its {samples} take the baseline's place.", "")]
    ]
    runs = (previews.run(comparison, j) for j in range(len(comparison.candidate)))
    _confirm(
        session,
        f"Replace the golden's runs with {samples}",
        lambda note, row: session.reviewer.accept_samples(session.candidate, findings, note, row),
        f"Accept all of {visible(clip(scenario, 60))}",
        chain(lead, *runs),
    )


def _variant(session: Session, finding: Finding) -> None:
    if finding.change.kind not in plan.VARIANT_KINDS:
        raise Refused(f"A variant cannot settle {finding.change.row}. Accept or reject it.")
    _require_golden(session, finding.scenario)
    comparison = session.suite.comparisons[finding.scenario]
    pair = session.cursor.pair if session.cursor.pair in finding.pairs else finding.pairs[0]
    shown = replace(finding, pairs=(pair,))
    lead: list[Item] = [
        [("This run joins the golden as an alternative. Runs like it will have no findings.", "")]
    ]
    _confirm(
        session,
        "Keep this run as a variant",
        lambda note, row: session.reviewer.keep_variants(session.candidate, [shown], note, row),
        f"A variant of {visible(clip(finding.scenario, 60))}",
        chain(lead, previews.run(comparison, pair[1])),
    )


def _relax(session: Session, findings: Sequence[Finding], everywhere: bool) -> None:
    rules = relaxing.rules_for(findings, everywhere=everywhere)
    hidden = relaxing.hidden_by(rules, session.suite)
    other = "this scenario only" if everywhere else "every scenario"
    lead: list[Item] = [
        [(f"This goes into {visible(session.workspace.config.file.name)}:", "")],
        *([(f"  {visible(relaxing.describe(rule))}", "bold")] for rule in rules),
        [("tab", "accent bold"), (f" makes it hold for {other}. It hides:", "")],
    ]
    prompt = _confirm(
        session,
        "Relax everywhere" if everywhere else "Relax here",
        lambda note, row: session.reviewer.relax(session.candidate, findings, rules, note, row),
        f"Relax: hide {previews.count(hidden)}",
        chain(lead, previews.changes(session, hidden)),
    )
    prompt.on_tab = lambda: _relax(session, findings, not everywhere)

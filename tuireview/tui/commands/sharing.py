"""Working with others: following a partner, copying a finding, writing the summary."""

from pathlib import Path

from tuireview.errors import Refused
from tuireview.text import visible
from tuireview.tui.session import Session

SUMMARY = Path("tuireview-summary.md")


def follow(session: Session) -> None:
    """Follow each partner in turn, and then nobody."""
    names = list(dict.fromkeys(partner.name for partner in session.partners))
    if not names:
        raise Refused("Nobody else has this baseline open.")
    later = names[names.index(session.following) + 1 :] if session.following in names else names
    session.following = later[0] if later else None
    session.tell(f"Following {later[0]} until you move." if later else "No longer following.")
    keep_up(session)


def keep_up(session: Session) -> None:
    partner = next((each for each in session.partners if each.name == session.following), None)
    if partner is None or session.sheet or session.prompt:
        return
    for candidate in session.workspace.candidates:
        if candidate.address == partner.candidate and candidate is not session.candidate:
            session.candidate = candidate
            session.arrange()
    if (partner.scenario, partner.finding) != (
        session.cursor.scenario,
        session.cursor.finding_id or "",
    ):
        session.visit(partner.scenario, partner.finding)


def copy(session: Session) -> None:
    cursor = session.cursor
    if (finding := cursor.finding) is None:
        raise Refused("There is no finding here.")
    about = cursor.pattern if cursor.on_pattern and cursor.pattern else finding
    where = (
        f"{len(cursor.siblings)} findings"
        if about is not finding
        else f"{finding.scenario} ({finding.id})"
    )
    rates = f"{about.baseline_rate} → {about.candidate_rate}"
    facts = f"{about.row} · {about.severity} · {about.evidence} {rates}"
    session.host.copy_to_clipboard("\n".join(map(visible, (where, about.message, facts))))
    session.tell("Copied. In tmux this needs `set -g set-clipboard on`.")


def write_summary(session: Session) -> None:
    from tuireview.report import review_summary

    try:
        SUMMARY.write_text(review_summary.render(session.reports()), encoding="utf-8")
    except OSError as error:
        raise Refused(f"Cannot write {SUMMARY.absolute()}: {error.strerror}") from None
    session.exported = SUMMARY.absolute()
    session.tell(f"Wrote {SUMMARY.absolute()}")

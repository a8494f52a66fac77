"""The whole screen: which views there are, and where.

It is laid out here and not by Textual, which repaints every cell whenever a layout changes.
"""

from tuireview.tui.lines import Line, fit
from tuireview.tui.session import Session
from tuireview.tui.views import aligned, bars, listing, panel, sheet


def frame(session: Session, width: int, height: int) -> list[Line]:
    top = bars.header(session, width) + ([] if session.sheet else bars.banner(session, width))
    top = top[: max(1, height // 3)]
    room = max(0, height - len(top) - 1)
    view = sheet.pane if session.sheet else _review if session.progress is None else bars.loading
    return [*top, *_sized(view(session, width, room), room), *bars.footer(session, width)]


def _review(session: Session, width: int, height: int) -> list[Line]:
    queue = session.cursor.queue
    below = min(6 if queue.by_pattern or width >= 110 else 7, height // 3)
    room = height - below
    if queue.by_pattern:
        share = 0.2 if session.cursor.inside and height < 36 else 0.38
        above = 2 + max(1, min(len(queue.keys), int((height - 1) * share)))
        body = listing.patterns(session, width, above) + aligned.pane(session, width, room - above)
    else:
        side = max(12, min(queue.longest_name + 8, width // 4 + 5, 44))
        calls = _sized(aligned.pane(session, max(1, width - side), room), room)
        names = listing.scenarios(session, side, room)
        body = [fit(name, side) + call for name, call in zip(names, calls, strict=True)]
    return _sized(body, room) + panel.panel(session, width, below)


def _sized(lines: list[Line], height: int) -> list[Line]:
    return (lines + [[]] * height)[:height]

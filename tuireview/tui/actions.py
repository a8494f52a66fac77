"""The one table of actions. Keys, the footer, help and the command palette all come from it."""

# ruff: noqa: E501 (a table reads best with one row a line)

from tuireview.errors import Refused
from tuireview.tui.commands import classifying, deciding, looking, moving, sharing
from tuireview.tui.keymap import Action, section
from tuireview.tui.session import Session
from tuireview.tui.themes import theme_files


def _quit(session: Session) -> None:
    if session.sheet:
        session.sheet = None
    else:
        session.host.exit()


def _next_theme(session: Session) -> None:
    names, current = sorted(theme_files()), session.preferences.theme_name
    use_theme(next((name for name in names if name > current), names[0]), session)


def use_theme(name: str, session: Session) -> None:
    try:
        session.preferences.choose(name)
    except OSError as error:
        raise Refused(f"The theme cannot be remembered: {error.strerror}") from None
    session.tell(f"Theme: {session.preferences.theme_name}")


def _palette(session: Session) -> None:
    session.host.action_command_palette()


_verdict = deciding.verdict

# fmt: off
ACTIONS = (
    *section(
        "Decide",
        Action("accept", ("a",), _verdict("accept"), "Accept: write this change into the golden", (1, "accept"), writes=True),
        Action("reject", ("r",), _verdict("reject"), "Reject: fail the gate while it recurs", (1, "reject"), writes=True),
        Action("relax", ("x",), _verdict("relax"), "Relax: add a rule that hides it", (1, "relax"), writes=True),
        Action("variant", ("v",), _verdict("variant"), "Variant: keep this run as an alternative", (7, "variant"), writes=True),
        Action("defer", ("s",), _verdict("defer"), "Defer: look again later", (6, "defer"), writes=True),
        Action("classify", ("c",), classifying.classify, "Classify: open the decision table", (4, "classify")),
        Action("note", ("m",), classifying.note, "Write a note for the verdict", (6, "note")),
        Action("whole", ("w",), deciding.whole, "Preview and decide the whole scenario or pattern", (6, "whole")),
        Action("undo", ("u",), deciding.undo, "Undo your last decision", (2, "undo"), writes=True),
    ),
    *section(
        "Move",
        Action("next", ("n",), moving.to_finding(1), "Next finding", (3, "next")),
        Action("previous", ("p",), moving.to_finding(-1), "Previous finding"),
        Action("down", ("j", "down"), moving.down, "Move down", anywhere=True),
        Action("up", ("k", "up"), moving.up, "Move up", anywhere=True),
        Action("search", ("/",), moving.search, "Search; an empty one finds the next match", (5, "search")),
        Action("open", ("enter",), moving.open_, "Show the detail, or step through a pattern", (6, "detail")),
        Action("back", ("escape",), moving.back, "Close, cancel or step out", anywhere=True),
        Action("page-down", ("space", "pagedown"), moving.page(1), "Scroll the calls down", anywhere=True),
        Action("page-up", ("backspace", "pageup"), moving.page(-1), "Scroll the calls up", anywhere=True),
        Action("first", ("home",), moving.first, "Move to the top", anywhere=True),
        Action("last", ("end", "G"), moving.last, "Move to the end", anywhere=True),
        Action("calls", ("l", "right"), moving.focus(True), "Move among the calls"),
        Action("list", ("h", "left"), moving.focus(False), "Move in the list"),
        Action("pane", ("tab",), moving.focus(None), "Switch between the list and the calls"),
    ),
    *section(
        "Look",
        Action("group", ("g",), moving.group, "Group by scenario or by pattern", (6, "patterns")),
        Action("filter", ("f",), moving.next_filter, "Filter: everything, undecided, breaking, default", (7, "filter")),
        Action("detail", ("d",), looking.detail, "Show whole arguments, result and reply"),
        Action("fold", ("z",), moving.fold, "Unfold or fold the calls that are the same"),
        Action("next-sample", (".",), moving.to_sample(1), "Next pair of samples", (3, "samples")),
        Action("previous-sample", (",",), moving.to_sample(-1), "Previous pair of samples"),
        Action("candidate", ("t",), moving.next_candidate, "Switch to the next candidate", (2, "switch")),
        Action("overview", ("b",), looking.overview, "Overview: verdict, scoreboard, grid, problems", (7, "overview")),
    ),
    *section(
        "Share",
        Action("follow", ("o",), sharing.follow, "Follow a partner", (2, "follow")),
        Action("copy", ("y",), sharing.copy, "Copy the finding to the clipboard"),
        Action("summary", ("e",), sharing.write_summary, "Write the review's summary as Markdown", writes=True),
    ),
    *section(
        "Classify",
        *(
            Action(f"row-{n}", (str(n),), classifying.pick_row(n - 1), f"Classify as {row}")
            for n, row in enumerate(classifying.QUICK_ROWS, 1)
        ),
    ),
    *section(
        "The app",
        Action("theme", ("T",), _next_theme, "Switch to the next theme", anywhere=True),
        Action("palette", (":", "ctrl+p"), _palette, "Open the command palette", anywhere=True),
        Action("help", ("?",), looking.help_, "Show the keys", (0, "help"), anywhere=True),
        Action("quit", ("q", "ctrl+c"), _quit, "Quit, or close a sheet", (0, "quit"), anywhere=True),
    ),
)
# fmt: on

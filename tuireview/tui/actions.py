"""The one table of actions. Keys, the footer, help and the command palette all come from it."""

# ruff: noqa: E501 (a table reads best with one row a line)

from tuireview.errors import Refused
from tuireview.tui.commands import classifying, deciding, looking, moving, sharing
from tuireview.tui.keymap import Action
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
    Action("accept", ("a",), _verdict("accept"), "Accept: write this change into the golden", "accept", writes=True),
    Action("reject", ("r",), _verdict("reject"), "Reject: fail the gate while it recurs", "reject", writes=True),
    Action("relax", ("x",), _verdict("relax"), "Relax: add a rule that hides it", "relax", writes=True),
    Action("variant", ("v",), _verdict("variant"), "Variant: keep this run as an alternative", "variant", writes=True),
    Action("classify", ("c",), classifying.classify, "Classify: open the decision table", "classify"),
    Action("undo", ("u",), deciding.undo, "Undo your last decision", "undo", writes=True),
    Action("next", ("n",), moving.to_finding(1), "Next finding", "next"),
    Action("previous", ("p",), moving.to_finding(-1), "Previous finding"),
    Action("search", ("/",), moving.search, "Search; an empty one finds the next match", "search"),
    Action("candidate", ("t",), moving.next_candidate, "Switch to the next candidate", "switch"),
    Action("follow", ("o",), sharing.follow, "Follow a partner", "follow"),
    Action("next-sample", (".",), moving.to_sample(1), "Next pair of samples", "samples"),
    Action("previous-sample", (",",), moving.to_sample(-1), "Previous pair of samples"),
    Action("defer", ("s",), _verdict("defer"), "Defer: look again later", "defer", writes=True),
    Action("note", ("m",), classifying.note, "Write a note for the verdict", "note"),
    Action("whole", ("w",), deciding.whole, "Preview and decide the whole scenario or pattern", "whole"),
    Action("open", ("enter",), moving.open_, "Show the detail, or step through a pattern", "detail"),
    Action("group", ("g",), moving.group, "Group by scenario or by pattern", "patterns"),
    Action("filter", ("f",), moving.next_filter, "Filter: everything, undecided, breaking, default", "filter"),
    Action("overview", ("b",), looking.overview, "Overview: verdict, scoreboard, grid, problems", "overview"),
    Action("detail", ("d",), looking.detail, "Show whole arguments, result and reply"),
    Action("down", ("j", "down"), moving.down, "Move down", anywhere=True),
    Action("up", ("k", "up"), moving.up, "Move up", anywhere=True),
    Action("first", ("home",), moving.first, "Move to the top", anywhere=True),
    Action("last", ("end", "G"), moving.last, "Move to the end", anywhere=True),
    Action("page-down", ("space", "pagedown"), moving.page(1), "Scroll the calls down", anywhere=True),
    Action("page-up", ("backspace", "pageup"), moving.page(-1), "Scroll the calls up", anywhere=True),
    Action("calls", ("l", "right"), moving.focus(True), "Move among the calls"),
    Action("list", ("h", "left"), moving.focus(False), "Move in the list"),
    Action("pane", ("tab",), moving.focus(None), "Switch between the list and the calls"),
    Action("fold", ("z",), moving.fold, "Unfold or fold the calls that are the same"),
    *(
        Action(f"row-{n}", (str(n),), classifying.pick_row(n - 1), f"Classify as {row}")
        for n, row in enumerate(classifying.QUICK_ROWS, 1)
    ),
    Action("copy", ("y",), sharing.copy, "Copy the finding to the clipboard"),
    Action("summary", ("e",), sharing.write_summary, "Write the review's summary as Markdown", writes=True),
    Action("theme", ("T",), _next_theme, "Switch to the next theme", anywhere=True),
    Action("palette", (":", "ctrl+p"), _palette, "Open the command palette", anywhere=True),
    Action("back", ("escape",), moving.back, "Close, cancel or step out", anywhere=True),
    Action("help", ("?",), looking.help_, "Show the keys", "help", anywhere=True),
    Action("quit", ("q", "ctrl+c"), _quit, "Quit, or close a sheet", "quit", anywhere=True),
)
# fmt: on

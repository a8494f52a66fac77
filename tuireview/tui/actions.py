"""The one table of actions. Bindings, the footer, help and the command palette all come from it."""

# ruff: noqa: E501 (a table reads best with one row a line)

from typing import NamedTuple

from textual.binding import Binding, BindingType

QUICK_ROWS = ("test-moved", "more-exploration", "fewer-reads", "reordered-in-phase", "new-tool")
"""The rows of the decision table that the digits pick."""


class Action(NamedTuple):
    """Something that a key does. A screen that offers `page-up` has a method `action_page_up`."""

    id: str
    keys: tuple[str, ...]
    help: str
    footer: tuple[int, str] | None = None
    """Its rank and word in the footer. Where room runs out, the highest ranks go."""
    writes: bool = False
    section: str = ""


def _section(title: str, *actions: Action) -> list[Action]:
    return [action._replace(section=title) for action in actions]


# fmt: off
ACTIONS = (
    *_section(
        "Decide",
        Action("accept", ("a",), "Accept: write this change into the golden", (1, "accept"), writes=True),
        Action("reject", ("r",), "Reject: fail the gate while it recurs", (1, "reject"), writes=True),
        Action("relax", ("x",), "Relax: add a rule that hides it", (4, "relax"), writes=True),
        Action("variant", ("v",), "Variant: keep this run as an alternative", (7, "variant"), writes=True),
        Action("defer", ("s",), "Defer: look again later", (6, "defer"), writes=True),
        Action("waive", ("W",), "Waive: a known issue, which passes the gate", (2, "waive"), writes=True),
        Action("adopt", ("Y",), "Adopt every scenario whose effects are the same", (2, "adopt"), writes=True),
        Action("rule", ("L",), "Make a rule of this finding or habit", (7, "rule"), writes=True),
        Action("classify", ("c",), "Classify: open the decision table", (8, "classify")),
        Action("note", ("m",), "Write a note for the verdict", (6, "note")),
        Action("whole", ("w",), "Preview and decide the whole scenario or pattern", (2, "whole")),
        Action("rerun", ("R",), "Run the scenario again", (3, "rerun"), writes=True),
        Action("keep-ours", ("<",), "Keep our side of a merge conflict"),
        Action("keep-theirs", (">",), "Keep their side of a merge conflict"),
        Action("undo", ("u",), "Undo your last decision", (4, "undo"), writes=True),
    ),
    *_section(
        "Move",
        Action("next", ("n",), "Next finding, or heading of the first page", (3, "next")),
        Action("previous", ("p",), "Previous finding, or heading"),
        Action("down", ("j", "down"), "Move down"),
        Action("up", ("k", "up"), "Move up"),
        Action("search", ("/",), "Search; an empty one finds the next match", (5, "search")),
        Action("open", ("enter",), "Show the detail, or step through a pattern", (6, "detail")),
        Action("back", ("escape",), "Close, cancel or step out"),
        Action("page-down", ("space", "pagedown"), "Scroll the calls down"),
        Action("page-up", ("backspace", "pageup"), "Scroll the calls up"),
        Action("first", ("home",), "Move to the top"),
        Action("last", ("end", "G"), "Move to the end"),
        Action("calls", ("l", "right"), "Move among the calls"),
        Action("list", ("h", "left"), "Move in the list"),
        Action("pane", ("tab",), "Switch between the list and the calls"),
    ),
    *_section(
        "Look",
        Action("group", ("g",), "Group by scenario or by pattern", (6, "patterns")),
        Action("filter", ("f",), "Switch to the next filter", (7, "filter")),
        Action("conversation", ("C",), "Show the whole conversation", (2, "conversation")),
        Action("origin", ("i",), "Show where the value came from", (2, "origin")),
        Action("detail", ("d",), "Show whole arguments, result and reply"),
        Action("fold", ("z",), "Fold the runs to their writes and answers, or unfold them", (4, "fold")),
        Action("next-sample", (".",), "Show another run of the candidate", (3, "other run")),
        Action("previous-sample", (",",), "Show another run of the baseline"),
        Action("candidate", ("t",), "Switch to the next candidate", (2, "switch")),
        Action("overview", ("b",), "The first page: can I swap?", (3, "first page")),
        Action("tools", ("K",), "The tools, their roles and their calls", (8, "tools")),
    ),
    *_section(
        "Share",
        Action("follow", ("o",), "Follow a partner", (2, "follow")),
        Action("copy", ("y",), "Copy the finding to the clipboard"),
        Action("summary", ("e",), "Write the review's summary as Markdown", writes=True),
    ),
    *_section(
        "Classify",
        *(
            Action(f"row-{n}", (str(n),), f"Classify as {row}")
            for n, row in enumerate(QUICK_ROWS, 1)
        ),
    ),
    *_section(
        "The app",
        Action("theme", ("T",), "Switch to the next theme"),
        Action("palette", (":", "ctrl+p"), "Open the command palette"),
        Action("help", ("?",), "Show the keys", (0, "help")),
        Action("quit", ("q", "ctrl+c"), "Quit, or close a page", (0, "quit")),
    ),
)
# fmt: on

BY_ID = {action.id: action for action in ACTIONS}
ROW_ACTIONS = tuple(action.id for action in ACTIONS if action.section == "Classify")


def bindings(*ids: str, to: str = "") -> list[BindingType]:
    """Return the bindings of these actions, each to its own method unless `to` names another.

    They have priority, so that Textual runs them at once and not after the keys typed ahead.
    """
    return [
        Binding(key_list(BY_ID[each].keys), to or _method(each), id=each, priority=True)
        for each in ids
    ]


def verdict_bindings(*verdicts: str) -> list[BindingType]:
    """Return the bindings of verdicts, all to one method, `action_verdict`."""
    return [each for name in verdicts for each in bindings(name, to=f"verdict({name!r})")]


def _method(action: str) -> str:
    if action == "help":
        return "app.help"  # Help is itself a screen, so the base of the screens cannot open it.
    if action in ROW_ACTIONS:
        return f"row({QUICK_ROWS[ROW_ACTIONS.index(action)]!r})"
    return action.replace("-", "_")


def key_list(keys: tuple[str, ...]) -> str:
    """Return keys as Textual takes them, with commas between."""
    return ",".join("comma" if key == "," else key for key in keys)

"""What was accepted into a golden run, in words, for the screen, `show` and `git diff`."""

from tuireview.credentials import mask
from tuireview.model import ABSENT, Amendment, Json, Run
from tuireview.text import brief, clip, duration, money, visible
from tuireview.values import last_key, path_text, summary

OLD_RESULT = "result of the recorded arguments"


def describe(change: Amendment) -> str:
    """Return a line that stands below the call, or at the end of the run. It is safe to show."""
    return f"accepted: {_words(change)}"


def _words(change: Amendment) -> str:
    was, name = mask(change.was, last_key(change.path)), visible(clip(path_text(change.path), 80))
    match change.kind:
        case "add":
            return "this call is new here"
        case "remove":
            return f"no longer calls {visible(clip(change.tool, 80))}({summary(was)}) here"
        case "rename":
            return f"the tool was {brief(was)}"
        case "result":
            error = was.get("error") if isinstance(was, dict) else None
            return f"it used to fail with {brief(error)}" if error else _new_result(change.now)
        case "turn":
            return f"it may come before the user's message {brief(was)}"
        case "batch":
            return f"it may run {'in parallel' if change.now else 'by itself'}"
        case "patch":
            return "it ends with another patch" if change.now else "it ends with no patch"
        case "status":
            return f"the run fails with {brief(mask(change.now))}"
        case "usage":
            return f"{_figure(name, was)} → {_figure(name, change.now)}"
    name = name or {"argument": "the input", "reply": "the reply"}.get(change.kind, "the output")
    return f"{name} is new" if was is ABSENT else f"{name} was {brief(was)}"


def _new_result(ending: Json) -> str:
    return "it now fails" if ending.get("error") else "it has another result"


def _figure(name: str, value: Json) -> str:
    if not isinstance(value, int | float):
        return "unknown"
    if name == "latency_ms":
        return duration(value)
    return money(value) if name == "cost_usd" else f"{value:,.0f} {name.replace('_', ' ')}"


def has_old_result(run: Run, call: int) -> bool:
    """Whether a call's result answers other arguments than those that it now has."""
    kinds = (each.kind for each in reversed(run.amendments) if each.call == call)
    return next((kind for kind in kinds if kind in ("argument", "result")), None) == "argument"


def below(run: Run, call: int) -> list[str]:
    """Return the lines about one call or, for -1, about the run."""
    return [describe(a) for a in run.amendments if a.call == call and a.kind != "remove"]


def lost_before(run: Run, call: int) -> list[str]:
    """Return a line for each call that is no longer expected just before this one."""
    return [describe(a) for a in run.amendments if a.call == call and a.kind == "remove"]

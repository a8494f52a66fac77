"""Which key does what, with the user's changes."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from textual.events import Key
from textual.keys import Keys

from tuireview import tomlfile
from tuireview.review.settings import settings_file
from tuireview.text import suggestion

if TYPE_CHECKING:
    from tuireview.tui.session import Session

# A slow link can split an escape sequence, whose pieces then arrive as these keys.
_FRAGMENTS = frozenset({*"ABCDHFZIOPMm0123456789~<;[^", "escape"})
_LABELS = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}


class Action(NamedTuple):
    id: str
    keys: tuple[str, ...]
    run: Callable[["Session"], None]
    help: str
    footer: tuple[int, str] | None = None
    """Its rank and word in the footer. Where room runs out, the highest ranks go."""
    writes: bool = False
    anywhere: bool = False
    """It works while traces load and on every sheet."""
    section: str = ""


def section(title: str, *actions: Action) -> list[Action]:
    return [action._replace(section=title) for action in actions]


class Keymap:
    def __init__(
        self, actions: Sequence[Action], changes: Mapping[str, str | Sequence[str]]
    ) -> None:
        self.actions = {action.id: action for action in actions}
        self._by_key = {key: action for action in actions for key in action.keys}
        taken: dict[str, str] = {}
        for name, keys in changes.items():
            keys = [keys] if isinstance(keys, str) else keys
            self._check(name, keys, taken)
            taken |= dict.fromkeys(keys, name)
        self._by_key = {key: each for key, each in self._by_key.items() if each.id not in changes}
        self._by_key |= {key: self.actions[name] for key, name in taken.items()}

    def _check(self, name: str, keys: Sequence[str], taken: Mapping[str, str]) -> None:
        faults = []
        if name not in self.actions:
            faults.append(f"unknown action {name!r}. {suggestion(name, self.actions)}")
        for key in keys:
            if len(key) != 1 and key not in {each.value for each in Keys}:
                faults.append(f"{key!r} is no key. Give a character, or a name such as 'ctrl+a'")
            elif key in taken:
                faults.append(f"{key!r} is given to both {taken[key]} and {name}")
            elif key in _FRAGMENTS and name in self.actions and self.actions[name].writes:
                faults.append(f"{key!r} cannot {name}: on a slow link it is part of other keys")
        if faults:
            raise tomlfile.error_at(settings_file(), name, faults[0])

    def get(self, key: str) -> Action | None:
        return self._by_key.get(key)

    def find(self, key: Key) -> Action | None:
        """Return a pressed key's action. A sign is known by its character, as `?` is."""
        is_sign = key.is_printable and "+" not in key.key.removeprefix("shift+")
        return self.get(key.key) or (self.get(key.character or "") if is_sign else None)

    def keys(self, action: str) -> list[str]:
        return [_LABELS.get(key, key) for key, each in self._by_key.items() if each.id == action]

    def key(self, action: str) -> str:
        return next(iter(self.keys(action)), "(no key)")

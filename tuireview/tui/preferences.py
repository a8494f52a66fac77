"""The user's theme and keys, read again whenever their files are saved."""

from tuireview.errors import InputError, Problem, Refused
from tuireview.review import user_settings
from tuireview.review.sources.side import stamp
from tuireview.tui import themes
from tuireview.tui.keymap import Keymap


class Preferences:
    """The theme and keymap in use. A broken file goes into `problems`, and changes neither."""

    def __init__(self, theme: str | None, has_few_colors: bool) -> None:
        self._chosen = theme
        self.keymap = Keymap({})
        self.theme_name = themes.DEFAULT
        self.palette = themes.Palette(themes.fallback_theme(), has_few_colors)
        self.problems: list[Problem] = []
        self._stamps: object = None
        self.refresh()

    def refresh(self) -> bool:
        """Return whether anything was read again."""
        files = (user_settings.settings_file(), *themes.theme_files().values())
        stamps = self._chosen, [stamp(file) for file in files]
        if stamps == self._stamps:
            return False
        self._stamps, self.problems = stamps, []
        own = user_settings.Settings()
        try:
            own = user_settings.read_settings()
            self.keymap = Keymap(own.keys)
        except InputError as error:
            self.problems.append(error.problem)
        self.theme_name = self._chosen or own.theme or themes.DEFAULT
        try:
            self.palette = themes.Palette(themes.read_theme(self.theme_name), self.palette.basic)
        except InputError as error:
            self.problems.append(error.problem)
        return True

    def next_theme(self) -> str:
        names = sorted(themes.theme_files())
        later = [name for name in names if name > self.theme_name]
        return later[0] if later else names[0]

    def choose(self, name: str) -> None:
        """Switch to a theme, and remember it in the settings."""
        self._chosen = name
        self.refresh()
        try:
            user_settings.remember_theme(name)
        except OSError as error:
            raise Refused(f"The theme cannot be remembered: {error.strerror}") from None
        self._chosen = None

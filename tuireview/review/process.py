"""Runs a user's command: fills in its arguments, keeps its output, and ends all that it started.

What is filled in may come from a trace, so it is untrusted. It only ever fills in one argument, no
shell reads it, and a text that a program could take for an option is refused.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from tuireview.errors import Refused
from tuireview.text import brief

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish"})
_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_KEPT_LINES = 2_000
_LONGEST_LINE = 4_000
_GRACE_SECONDS = 2


def filled_in(
    template: Sequence[str], untrusted: Mapping[str, str], trusted: Mapping[str, str]
) -> tuple[str, ...]:
    """Return a command with each `{key}` replaced by its value. Other braces stay."""
    values, arguments = {**trusted, **untrusted}, []
    for at, argument in enumerate(template):
        filled = _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), argument)
        if keys := [key for key in untrusted if f"{{{key}}}" in argument]:
            filled = _as_text(filled, argument, template[:at], f"{{{keys[0]}}}")
        if "\0" in filled:
            raise Refused("Not run: no command can take a text that holds a null character.")
        arguments.append(filled)
    return tuple(arguments)


def _as_text(filled: str, argument: str, earlier: Sequence[str], placeholder: str) -> str:
    """Return an argument that will reach its program as mere text, or refuse it."""
    if not earlier:
        raise Refused(f"Not run: {placeholder} cannot be part of the program's name.")
    programs = {Path(each).name for each in earlier}
    if programs & _SHELLS and _SCRIPT_FLAG.fullmatch(earlier[-1]):
        raise Refused(
            f"Not run: a shell would read {placeholder} as code. Pass it after the script:"
            f""" sh -c 'run "$1"' sh {placeholder}"""
        )
    # Many programs read `@name` as a file of further arguments, also after `--`.
    signs = ("@",) if "--" in earlier else ("-", "@")
    if filled.startswith(signs) and not argument.startswith(signs):
        raise Refused(
            f"Not run: the command would read {brief(filled)} as an option."
            f" Join it to its own: --option={placeholder}"
        )
    if "ssh" not in programs:
        return filled
    if len(argument.split()) > 1:
        raise Refused(f"Not run: ssh would read {placeholder} as code. Make it an argument alone.")
    return shlex.quote(filled)  # ssh joins its arguments, and gives them to a shell.


class Process:
    """A command that has been started. `wait` collects its output, and blocks until it ends."""

    def __init__(
        self,
        arguments: Sequence[str],
        directory: Path,
        variables: Mapping[str, str] | None = None,
        stdout: IO[bytes] | None = None,
    ) -> None:
        """With a file as `stdout`, `output` has only the error output."""
        self.status: int | None = None
        """Its exit status, once it has ended."""
        self.was_cancelled = False
        self.timed_out = False
        self._lines = deque[str](maxlen=_KEPT_LINES)
        own = {"PYTHONUNBUFFERED": "1", "PWD": str(directory.absolute())}
        try:
            self._process = subprocess.Popen(
                arguments,
                cwd=directory,
                env={**os.environ, **own, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Off the terminal, and its children can be stopped too.
            )
        except (OSError, ValueError) as error:
            cause = f"{error.strerror}: {error.filename}" if isinstance(error, OSError) else error
            raise Refused(f"Cannot run {arguments[0]}. {cause}") from None

    @property
    def output(self) -> list[str]:
        """The latest lines that it wrote. They are not yet safe to show."""
        return list(self._lines.copy())

    def wait(self, timeout: float | None = None) -> int:
        """Return the exit status, once the command and whatever it left running have ended."""
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        timer = threading.Timer(timeout or 0, self._time_out)
        if timeout:
            timer.start()
        status = self._process.wait()
        timer.cancel()
        self._stop(kill=False)
        reader.join(_GRACE_SECONDS)
        self._stop(kill=True)
        self.status = status
        return status

    def cancel(self) -> None:
        """Ask the command and its children to end, and kill them if they do not."""
        if self.status is None and not self.was_cancelled:
            self.was_cancelled = True
            self._stop(kill=False)
            timer = threading.Timer(_GRACE_SECONDS, self._stop, kwargs={"kill": True})
            timer.daemon = True
            timer.start()

    def _read(self) -> None:
        pipe = self._process.stdout or self._process.stderr
        assert pipe
        with pipe:
            while line := pipe.readline(_LONGEST_LINE):
                self._lines.append(_COLOURS.sub("", line.rstrip("\n")).expandtabs())

    def _time_out(self) -> None:
        self.timed_out = True
        self.cancel()

    def _stop(self, kill: bool) -> None:
        with suppress(OSError):
            if self.status is not None:
                return
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL if kill else signal.SIGTERM)

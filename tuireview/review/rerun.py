"""Runs a scenario again: which command does that, and the process that carries it out."""

import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from tuireview.config import Config
from tuireview.errors import Refused
from tuireview.model import PytestTest, Run
from tuireview.review.process import Process, filled_in


class RerunCommand(NamedTuple):
    """A program with its arguments, and the directory to run it in."""

    arguments: tuple[str, ...]
    directory: Path
    template: tuple[str, ...]
    """The arguments before anything was filled in. Confirming one command confirms its template."""
    samples: int | None = None
    """How many samples it was asked to record, if it can be asked."""

    def __str__(self) -> str:
        return shlex.join(self.arguments)


def has_command(config: Config, runs: Sequence[Run]) -> bool:
    return bool(config.rerun) or any(run.test for run in runs)


def command_for(
    config: Config, scenario: str, runs: Sequence[Run], samples: int | None = None
) -> RerunCommand:
    """Return the test that recorded the candidate's `runs`, or else the configured command.

    It records `samples` runs, or else as many as there are now.
    """
    samples = samples or max(len(runs), 1)
    if test := next((run.test for run in runs if run.test), None):
        command = _test_command(test)
    elif config.rerun:
        arguments = filled_in(config.rerun, {"scenario": scenario}, {"samples": str(samples)})
        command = RerunCommand(arguments, config.file.absolute().parent, config.rerun)
    else:
        example = 'rerun = ["pytest", "-k", "{scenario}"]'
        raise Refused(f"No command reruns a scenario. Add one to {config.file.name}: {example}")
    return _with_samples(command, samples) if samples > 1 else command


def _test_command(test: PytestTest) -> RerunCommand:
    if test.node_id.startswith(("-", "@")):
        raise Refused(f"Not run: pytest would read the test's id {test.node_id!r} as an option.")
    pytest = (sys.executable, "-m", "pytest") if find_spec("pytest") else ("pytest",)
    return RerunCommand((*pytest, test.node_id), test.directory, (*pytest, test.node_id))


def _with_samples(command: RerunCommand, samples: int) -> RerunCommand:
    """Ask for a number of samples: through `{samples}`, or else through pytest's own flag."""
    if any("{samples}" in argument for argument in command.template):
        return command._replace(samples=samples)
    arguments = list(command.arguments)
    programs = [Path(argument).stem for argument in command.template]
    if "pytest" not in programs:
        return command
    arguments.insert(programs.index("pytest") + 1, f"--tuireview-samples={samples}")
    return command._replace(arguments=tuple(arguments), samples=samples)


class Rerun(Process):
    """A rerun that has been started."""

    def __init__(self, command: RerunCommand) -> None:
        super().__init__(command.arguments, command.directory)
        self.command = command

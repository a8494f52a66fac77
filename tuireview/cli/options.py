"""The arguments that several commands share."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from tuireview.formats.registry import FORMATS

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
EXISTING = click.Path(path_type=Path, exists=True)

format_option = click.option(
    "--format",
    type=click.Choice(FORMATS),
    metavar="NAME",
    help="Read traces as this format, in place of recognising them.",
)
config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    help="The configuration file.  [default: the nearest above the baseline]",
)
reviewer_option = click.option(
    "--reviewer",
    metavar="NAME",
    envvar="TUIREVIEW_REVIEWER",
    help="Who decides.  [default: from your settings, git or your login]",
)


class _Ratio(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        ratio = super().convert(value, param, ctx)
        return self.fail("nan is no ratio.", param, ctx) if math.isnan(ratio) else ratio


def comparing_options(command: F) -> F:
    """Add the options that `open_workspace` takes."""
    ratio = _Ratio(min=1)
    for option in (
        config_option,
        format_option,
        click.option("--no-outputs", is_flag=True, help="Do not compare replies."),
        click.option(
            "--cost", type=ratio, metavar="R", help="Allowed cost ratio.  [default: 1.25]"
        ),
        click.option(
            "--latency", type=ratio, metavar="R", help="Allowed time ratio.  [default: 1.5]"
        ),
        click.option("--partial", is_flag=True, help="The candidate covers only some scenarios."),
    ):
        command = option(command)
    return command


def given(flags: Mapping[str, Any]) -> Iterator[str]:
    """Yield the command-line arguments that would set these options again."""
    for name, value in flags.items():
        if value:
            yield "--" + name.replace("_", "-")
            if value is not True:
                yield str(value)

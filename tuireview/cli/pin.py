"""`tuireview pin`: makes goldens from traces."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.load_traces import complain, config_for, read_all
from tuireview.config import Config
from tuireview.formats.goldens.events_writer import keeps_credential
from tuireview.formats.loader import no_calls_notice
from tuireview.model import Run, runs_by_scenario
from tuireview.report import habit_table
from tuireview.review.pin import Pinned, pin, run_names
from tuireview.text import clip, natural, plural, safe_lines, scenario_label

_MAX_SAMPLES, _MOST_BROKEN = 10, 5


@click.command("pin")
@click.argument("sources", nargs=-1, required=True, type=options.EXISTING, metavar="SOURCE...")
@click.option(
    "--to",
    "folder",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Where the goldens go.",
)
@click.option("--add", is_flag=True, help="Add the runs as samples to goldens that exist.")
@click.option(
    "--max-samples",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Fill a golden up to this many.  [default: {_MAX_SAMPLES} with --add]",
)
@options.format_option
@options.config_option
def command(
    sources: tuple[Path, ...],
    folder: Path,
    add: bool,
    max_samples: int | None,
    format: str | None,
    config: Path | None,
) -> int:
    """Make native goldens, one file a scenario. Never replaces one."""
    files, problems = read_all(dict.fromkeys(sources), format, config)
    if problems:
        complain(problems)
        click.echo("Nothing was pinned.", err=True)
        return 2
    runs = [run for file in files for run in file.runs]
    max_samples = max_samples or (_MAX_SAMPLES if add else None)
    settings = config_for(folder, config)
    pinned = pin(runs, folder, add, max_samples)
    lines = [f"Pinned {plural(len(pinned.written), 'scenario')} in {folder}."]
    lines += _on_samples(pinned, len(runs), add, max_samples)
    lines += _on_rules(pinned.samples, settings)
    if notice := no_calls_notice("these runs", runs):
        lines.append(notice)
    if any(run.named_by == "prompt" for run in runs):
        lines.append("Runs with only a random id are named by their first user message.")
    for path, count in pinned.masked.items():
        lines.append(f"Masked {plural(count, 'credential')} in {path.name}.")
    if pinned.masked and (exposed := list(filter(keeps_credential, pinned.samples))):
        lines.append(
            f"Warning: an argument, the reply or the patch of {run_names(exposed)} repeats a"
            " masked credential in clear. Read the golden before you commit it."
        )
    if pinned.unended:
        unended = plural(len(pinned.unended), "run")
        lines.append(f"Left out {unended} that had not ended: {run_names(pinned.unended)}")
    if pinned.kept and not add:
        names = clip(", ".join(sorted(pinned.kept, key=natural)), 200)
        lines.append(f"Kept {plural(len(pinned.kept), 'golden')} that existed already: {names}")
        lines.append("A golden is never replaced. Review the run against it, or pin with --add.")
    click.echo(safe_lines(lines), nl=False)
    return 0


def _on_samples(pinned: Pinned, runs: int, add: bool, max_samples: int | None) -> Iterator[str]:
    """Say which runs were added and which were not, and warn of those that are poor goldens."""
    if add:
        kept = set(pinned.kept)
        added = [run.scenario for run in pinned.samples if run.scenario in kept]
        yield f"Added {plural(len(added), 'sample')} to {plural(len(set(added)), 'golden')}."
        if known := runs - len(pinned.samples) - len(pinned.surplus) - len(pinned.unended):
            yield f"Left out {plural(known, 'run')} that the goldens had already."
    if pinned.surplus:
        surplus = plural(len(pinned.surplus), "run")
        yield f"Left out {surplus}, since a golden is full at --max-samples {max_samples}."
    if unsolved := [run for run in pinned.samples if run.outcome == 0 or run.status == "error"]:
        yield (
            f"Unsolved or failed: {len(unsolved):,} of {plural(len(pinned.samples), 'pinned run')}"
            f" ({run_names(unsolved)}). A candidate that does the same passes."
        )


def _on_rules(runs: Sequence[Run], config: Config) -> Iterator[str]:
    """Say which rules the pinned runs break."""
    if not config.rule:
        return
    (side,) = habit_table.measure([("", runs_by_scenario(runs))], config).columns
    if side.broken:
        yield "Warning: pinned runs break a rule. A candidate that does the same still fails."
    for finding in side.broken[:_MOST_BROKEN]:
        yield f"  {scenario_label(finding.scenario)}: {finding.message}"
    if len(side.broken) > _MOST_BROKEN:
        yield f"  and {len(side.broken) - _MOST_BROKEN:,} more, which `tuireview habits` counts"

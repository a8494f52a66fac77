"""`tuireview pin`: makes goldens from traces."""

from pathlib import Path

import click

from tuireview.cli import options
from tuireview.cli.load_traces import complain, read_all
from tuireview.formats.loader import no_calls_notice
from tuireview.review.pin import pin, run_names
from tuireview.text import clip, natural, plural, safe_lines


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
@options.format_option
@options.config_option
def command(
    sources: tuple[Path, ...], folder: Path, format: str | None, config: Path | None
) -> int:
    """Make native goldens, one file a scenario. Never replaces one."""
    files, problems = read_all(dict.fromkeys(sources), format, config)
    if problems:
        complain(problems)
        click.echo("Nothing was pinned.", err=True)
        return 2
    runs = [run for file in files for run in file.runs]
    pinned = pin(runs, folder)
    lines = [f"Pinned {plural(len(pinned.written), 'scenario')} in {folder}."]
    if notice := no_calls_notice("these runs", runs):
        lines.append(notice)
    if any(run.named_by == "prompt" for run in runs):
        lines.append("Runs with only a random id are named by their first user message.")
    for path, count in pinned.masked.items():
        lines.append(f"Masked {plural(count, 'credential')} in {path.name}.")
    if pinned.unended:
        unended = plural(len(pinned.unended), "run")
        lines.append(f"Left out {unended} that had not ended: {run_names(pinned.unended)}")
    if pinned.kept:
        names = clip(", ".join(sorted(pinned.kept, key=natural)), 200)
        lines.append(f"Kept {plural(len(pinned.kept), 'golden')} that existed already: {names}")
        lines.append("A golden is never replaced. To change one, review the run against it.")
    click.echo(safe_lines(lines), nl=False)
    return 0

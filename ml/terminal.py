"""What the commands of both packages share: file options, a progress bar, and plain errors."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich import progress as bars
from rich.console import Console

from ml.errors import CaraError
from ml.files.names import parse_mapping
from ml.files.options import Options
from ml.settings import Progress

_FILES = "Reading files"
Encoding = Annotated[
    str | None, typer.Option(help="For text that is not UTF-8, UTF-16 or Windows-1252.", rich_help_panel=_FILES)
]
Timezone = Annotated[
    str | None,
    typer.Option(
        help="For times with no offset: a zone such as Asia/Tokyo, or 'venue' for each venue's own.",
        rich_help_panel=_FILES,
    ),
]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="For dates such as 03/04/2012.", rich_help_panel=_FILES)
]
Map = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Name a field's column, as in lat=location.latitude. Repeatable.",
        rich_help_panel=_FILES,
    ),
]
User = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Whose a personal export is, which has no user column.", rich_help_panel=_FILES),
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="A,B,C", help="Name the columns of a file that has no header.", rich_help_panel=_FILES),
]


def file_options(
    encoding: str | None,
    timezone: str | None,
    day_first: bool | None,
    mapping: list[str] | None,
    user: str | None,
    columns: str | None,
    attributes: bool = True,
) -> Options:
    names = [name.strip() for name in columns.split(",")] if columns else ()
    return Options(encoding, timezone, day_first, parse_mapping(mapping or []), user, names, attributes)


def new_commands(summary: str) -> typer.Typer:
    # Typer's own tracebacks can print local variables, and so keys.
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def run_commands(commands: typer.Typer, **context: Any) -> None:
    try:
        commands(**context)
    except (CaraError, OSError) as error:
        warn(f"Error: {error}")
        sys.exit(1)


def warn(message: str) -> None:
    typer.echo(message, err=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    with bars.Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)
        shown = ""

        def report(done: float, stage: str) -> None:
            nonlocal shown
            bar.update(task, completed=done, description=stage)
            # A log gets a line a stage in place of the bar.
            if stage != shown and not console.is_terminal:
                warn(f"{done:4.0%} {stage}")
            shown = stage

        yield report


def summarise_training(metrics: Mapping[str, Any]) -> str:
    rows = {"this model": metrics, **metrics["baselines"]}
    lines = [
        f"  {name:<11} Acc@1 {row['acc@1']:.3f}  Acc@10 {row['acc@10']:.3f}  NDCG@10 {row['ndcg@10']:.3f}"
        for name, row in rows.items()
    ]
    lines += [
        f"The coming weeks, {group} venues: NDCG@10 {row['ndcg@10']:.3f}, and {row['counting']:.3f} by counting."
        for group, row in metrics.get("weeks", {}).items()
    ]
    if objection := metrics.get("weeks_objection"):
        lines.append(f"Unless forced, counting answers for the coming weeks, because {objection}.")
    heading = f"Trained on {metrics['checkins']:,} check-ins ({metrics['device']}, best epoch {metrics['epoch']})."
    return "\n".join([f"{heading} On {metrics['held_out']:,} of the newest, held out:", *lines])

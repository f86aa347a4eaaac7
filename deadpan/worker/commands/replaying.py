"""`replay`."""

from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Everything,
    Model,
    OutputFormat,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
)
from deadpan.worker.output import Format, PrintSink
from deadpan.worker.policies import Policies
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.settings import config_path, load_settings


def replay(
    files: Annotated[
        list[Path],
        typer.Argument(help="Dumps, CSV, JSON or Parquet; - is standard input."),
    ],
    everything: Everything = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Use a throwaway store.")] = False,
    publish: Annotated[
        bool, typer.Option("--publish", help="Send the comments to the backfill topic instead.")
    ] = False,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    config: Config = None,
    column: ColumnNames = None,
) -> None:
    """Backfill: score the comments in files, and print the flags. It resumes where it stopped."""
    from deadpan.worker.files.columns import Columns
    from deadpan.worker.files.opening import check_start
    from deadpan.worker.jobs.backfill import Backfill
    from deadpan.worker.store.opening import open_store, throwaway_store

    settings = load_settings(config, model=model, device=device)
    policies = Policies(config_path(config), threshold)
    filters = read_filters(subreddit, since, until)
    columns = Columns.parse(column, required=len(files) == 1)
    if publish and (everything or model or device or threshold is not None):
        raise UserError("--publish leaves scoring to the workers: drop the options about scoring.")
    for path in files:  # A mistake in the last file shouldn't wait for the model or the others.
        check_start(path, columns)

    lifecycle = Lifecycle()
    with throwaway_store() if fresh else open_store(settings) as database:
        backfill = Backfill(database, settings, filters, lifecycle, columns=columns)
        lifecycle.stop_on_signals()
        if publish:
            backfill.publish(files)
        else:
            backfill.score(files, policies, PrintSink(form, everything=everything))
    if lifecycle.stopping.is_set():
        raise typer.Exit(130)

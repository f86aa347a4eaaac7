"""`ingest`, `work`, `watch` and `replay`: the commands that run comments through the pipeline."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Everything,
    MetricsPort,
    Model,
    OutputFormat,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import Format, PrintSink
from deadpan.worker.platforms.registry import EXAMPLES, subreddit_keys

if TYPE_CHECKING:
    from deadpan.worker.stream.live_source import LiveInputs

MoreSubreddits = Annotated[
    list[str] | None, typer.Argument(metavar="[-]", help="Read JSON Lines from standard input.")
]
PipePlatform = Annotated[
    str | None, typer.Option("--platform", metavar="NAME", help="For piped lines that name none.")
]


def ingest(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    column: ColumnNames = None,
    platform: PipePlatform = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Send live comments from Discourse, Lemmy, PieFed, Reddit or a pipe to the comments topic."""
    from deadpan.worker.stream.ingest import run_ingest

    settings = read_settings(config, metrics_port=metrics_port)
    run_ingest(_inputs((subreddit or []) + (more or []), column, platform), settings)


def work(
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Score the comments in Kafka, and send flags to the flags topic."""
    from deadpan.worker.stream.kafka_worker import run_worker

    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    run_worker(settings, read_policies(config, threshold))


def watch(
    subreddit: Subreddits = None,
    more: MoreSubreddits = None,
    column: ColumnNames = None,
    platform: PipePlatform = None,
    send: Annotated[
        bool, typer.Option("--send", help="Tell your chat of alerts, and report hostile flags.")
    ] = False,
    everything: Everything = False,
    form: OutputFormat = Format.AUTO,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Score live comments from Discourse, Lemmy, PieFed, Reddit or a pipe, and raise alerts."""
    from deadpan.worker.delivery.watch import run_watch

    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    policies = read_policies(config, threshold)
    names = (subreddit or []) + (more or []) or (settings.communities or "").split(",")
    inputs = _inputs([name.strip() for name in names], column, platform)
    run_watch(inputs, settings, policies, PrintSink(form, everything=everything), send=send)


def _inputs(names: list[str], column: list[str] | None, platform: str | None) -> "LiveInputs":
    from deadpan.worker.stream.live_source import LiveInputs

    keys = subreddit_keys((name for name in names if name != "-"), instances=True)
    if not (keys or "-" in names):
        raise UserError(
            f"Name at least one subreddit or community with -r, such as {EXAMPLES}. "
            "Or give - to read standard input, or run deadpan init."
        )
    if (column or platform) and "-" not in names:
        raise UserError("--column and --platform describe piped lines: give - too, or drop them.")
    return LiveInputs(keys, Columns.parse(column) if "-" in names else None, platform)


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
    from deadpan.worker.stream.backfill import open_backfill

    settings = read_settings(config, model=model, device=device)
    policies = read_policies(config, threshold)
    filters = read_filters(subreddit, since, until)
    columns = Columns.parse(column, required=len(files) == 1)
    if publish and (everything or model or device or threshold is not None):
        raise UserError("--publish leaves scoring to the workers: drop the options about scoring.")
    with open_backfill(files, settings, filters, columns, fresh=fresh) as backfill:
        if publish:
            backfill.publish()
        else:
            backfill.score(policies, PrintSink(form, everything=everything))
    if backfill.lifecycle.stopping.is_set():
        raise typer.Exit(130)

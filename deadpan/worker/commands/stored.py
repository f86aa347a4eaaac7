"""`flags`, `rescore`, `export` and `calibrate`: commands that read the store and change nothing."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    Config,
    Device,
    Everything,
    Model,
    Out,
    OutputFormat,
    Since,
    Subreddits,
    Threshold,
    Until,
    read_filters,
)
from deadpan.worker.output import Format, cell, print_table, write_lines
from deadpan.worker.policies import Policies
from deadpan.worker.settings import config_path, load_settings

log = logging.getLogger(__name__)


def flags(
    everything: Everything = False,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    form: OutputFormat = Format.AUTO,
    config: Config = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=2**62, help="Only the newest so many.")
    ] = None,
    out: Out = None,
) -> None:
    """List the stored flags, in the order that their comments arrived."""
    from deadpan.worker import flag_tables
    from deadpan.worker.files.writing import check_output, write_records
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reading import verdicts_with_parents

    filters = read_filters(subreddit, since, until)
    if out:
        check_output(out, [])
    with open_store(load_settings(config)) as database:
        pages = verdicts_with_parents(database, filters, only_flags=not everything, limit=limit)
        if out:
            records = (flag_tables.as_record(*found) for page in pages for found in page)
            write_records(out, flag_tables.LAYOUT, records)
            log.info("Wrote %s.", out)
            return
        printed = 0
        for page in pages:
            if form.is_table:
                print_table(flag_tables.as_table(page, show_header=not printed))
            else:
                write_lines(judged.verdict for judged, _ in page)
            printed += len(page)
        if not printed:
            log.info("No %s in %s match.", "verdicts" if everything else "flags", database)


def rescore(
    model: Model = None,
    threshold: Threshold = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Print unchanged verdicts too.")
    ] = False,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    form: OutputFormat = Format.AUTO,
    device: Device = None,
    config: Config = None,
) -> None:
    """Show which flags another model or threshold would add or drop."""
    from deadpan.worker.jobs.rescoring import rescore_stored
    from deadpan.worker.loading import load_detector
    from deadpan.worker.store.opening import open_store

    settings = load_settings(config, model=model, device=device)
    filters = read_filters(subreddit, since, until)
    detector = load_detector(settings, Policies(config_path(config), threshold))
    total = added = dropped = printed = 0
    with open_store(settings) as database:
        for changes in rescore_stored(database, detector, filters):
            total += len(changes)
            added += sum(change.kind == "added" for change in changes)
            dropped += sum(change.kind == "dropped" for change in changes)
            shown = [change for change in changes if everything or change.kind != "none"]
            if shown and form.is_table:
                widths = {"Flag": 7, "Was": 4, "Now": 4, "Subreddit": 13}
                table = Table(
                    *(Column(name, width=width, no_wrap=True) for name, width in widths.items()),
                    Column("Comment", ratio=1, overflow="fold"),
                    box=None,
                    expand=True,
                    show_header=not printed,
                )
                for change in shown:
                    scores = (f"{verdict.score:.2f}" for verdict in (change.before, change.after))
                    table.add_row(
                        change.kind, *scores, cell(change.after.subreddit), cell(change.body)
                    )
                print_table(table)
            else:
                write_lines(change.as_message() for change in shown)
            printed += len(shown)
    log.info(
        "Of %d comments, %s would flag %d that weren't, and drop %d flags. Nothing was changed.",
        total,
        detector.scorer.id,
        added,
        dropped,
    )


def export(
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A .jsonl file, perhaps .gz; else printed.")
    ] = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    config: Config = None,
) -> None:
    """Write stored comments as a training file, labelled by their authors' markers."""
    import msgspec
    from xopen import xopen

    from deadpan.worker.files.examples import as_row
    from deadpan.worker.store.labelled import stored_examples
    from deadpan.worker.store.opening import open_store

    if out and ".csv" in out.suffixes:
        raise UserError("export writes JSON Lines, which train reads: end the name in .jsonl.")
    filters = read_filters(subreddit, since, until)
    total = sarcastic = 0
    with open_store(load_settings(config)) as database, xopen(out or "-", "wb", threads=0) as file:
        for examples in stored_examples(database, filters):
            file.write(msgspec.json.Encoder().encode_lines(map(as_row, examples)))
            total += len(examples)
            sarcastic += sum(example.label for example in examples)
        file.flush()
    log.info("Exported %d comments, of which %d are sarcastic.", total, sarcastic)
    if not total:
        log.info(
            "Only comments by authors who have used /s, or that moderators judged, have a label."
        )


def calibrate(
    rate: Annotated[
        str, typer.Option("--rate", help="The share of comments to flag by score: 0.01, or 1%.")
    ],
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_DIR", help="Score again with this; else use stored scores."),
    ] = None,
    form: OutputFormat = Format.AUTO,
    device: Device = None,
    config: Config = None,
) -> None:
    """Give each subreddit's threshold for a wanted flag rate."""
    from deadpan.worker.jobs.thresholds import as_toml, parse_rate, scores_by_subreddit, suggest
    from deadpan.worker.store.opening import open_store

    settings = load_settings(config, model=model, device=device)
    wanted, filters = parse_rate(rate), read_filters(subreddit, since, until)
    with open_store(settings) as database:
        model_id, scores = scores_by_subreddit(database, filters, settings if model else None)
    suggestions = suggest(model_id, scores, wanted)
    if form.is_table:
        typer.echo(as_toml(suggestions))
    else:
        write_lines(suggestions)

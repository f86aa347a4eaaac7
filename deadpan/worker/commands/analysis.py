"""`flags`, `rescore` and `calibrate`: they read the store, and never change it."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    parse_share,
    read_filters,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import Format, cell, hostility_cell, print_table, write_lines
from deadpan.worker.files.writer import check_output, write_records

if TYPE_CHECKING:
    from deadpan.worker.analysis.rescore import Change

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
    from deadpan.worker.commands.output import FLAGS_LAYOUT, flag_record, flags_table
    from deadpan.worker.store.queries import verdicts_with_parents
    from deadpan.worker.store.schema import open_store

    filters = read_filters(subreddit, since, until)
    if out:
        check_output(out, [])
    with open_store(read_settings(config)) as database:
        pages = verdicts_with_parents(database, filters, only_flags=not everything, limit=limit)
        if out:
            records = (flag_record(*found) for page in pages for found in page)
            write_records(out, FLAGS_LAYOUT, records)
            log.info("Wrote %s.", out)
            return
        printed = 0
        for page in pages:
            if form.is_table:
                print_table(flags_table(page, show_header=not printed))
            else:
                write_lines(scored.verdict for scored, _ in page)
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
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write every new verdict: .csv, .jsonl or .parquet."),
    ] = None,
) -> None:
    """Show which flags another model or threshold would add or drop."""
    from deadpan.worker.analysis.rescore import LAYOUT, rescore_stored
    from deadpan.worker.config.detector import load_detector
    from deadpan.worker.store.schema import open_store

    settings = read_settings(config, model=model, device=device)
    filters = read_filters(subreddit, since, until)
    if out:
        check_output(out, [])
    detector = load_detector(settings, read_policies(config, threshold))
    kinds: Counter[str] = Counter()

    def counted(changes: list["Change"]) -> list["Change"]:
        kinds.update(change.kind for change in changes)
        return changes

    with open_store(settings) as database:
        pages = map(counted, rescore_stored(database, detector, filters))
        if out:
            write_records(out, LAYOUT, (change.as_record() for page in pages for change in page))
            log.info("Wrote %s.", out)
        else:
            _print_changes(pages, form, everything=everything)
    log.info(
        "Of %d comments, %s would flag %d that weren't, and drop %d flags. Nothing was changed.",
        kinds.total(),
        detector.scorer.id,
        kinds["added"],
        kinds["dropped"],
    )


def _print_changes(pages: Iterable[list["Change"]], form: Format, *, everything: bool) -> None:
    printed = 0
    for changes in pages:
        shown = [change for change in changes if everything or change.kind != "none"]
        if shown and form.is_table:
            widths = {"Flag": 7, "Was": 4, "Now": 4, "Hostile": 7, "Subreddit": 11}
            table = Table(
                *(Column(name, width=width, no_wrap=True) for name, width in widths.items()),
                Column("Comment", ratio=1, overflow="fold"),
                box=None,
                expand=True,
                show_header=not printed,
            )
            for change in shown:
                scores = (f"{verdict.score:.2f}" for verdict in (change.before, change.after))
                about = hostility_cell(change.after), cell(change.after.subreddit)
                table.add_row(change.kind, *scores, *about, cell(change.body))
            print_table(table)
        else:
            write_lines(change.as_message() for change in shown)
        printed += len(shown)


def calibrate(
    rate: Annotated[
        str | None, typer.Option("--rate", help="The share of comments to flag by score: 1%, say.")
    ] = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_DIR", help="The workers' bundle. --rate scores again."),
    ] = None,
    form: OutputFormat = Format.AUTO,
    device: Device = None,
    config: Config = None,
    precision: Annotated[
        str | None,
        typer.Option(help="The share of flags that should be right, going by reviews: 70%, say."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Put the thresholds in deadpan.toml, and keep the rest.")
    ] = False,
) -> None:
    """Give each subreddit's threshold, for a wanted rate of flags or share of right ones."""
    from deadpan.worker.analysis import thresholds
    from deadpan.worker.analysis.config_file import write_thresholds
    from deadpan.worker.config.settings import config_path
    from deadpan.worker.store.schema import open_store

    if bool(rate) == bool(precision):
        raise UserError(
            "Give either --rate, as in --rate 1%, or --precision, as in --precision 70%."
        )
    settings = read_settings(config, model=model, device=device)
    filters = read_filters(subreddit, since, until)
    wanted = parse_share(rate or precision or "", "--rate" if rate else "--precision")
    if write:
        read_policies(config)  # A file with mistakes is refused, and left as it is.
    found: Sequence[object]
    with open_store(settings) as database:
        if precision:
            found = results = thresholds.from_answers(
                database, filters, wanted, read_policies(config), settings
            )
            toml = thresholds.advice_as_toml(results)
        else:
            scores = thresholds.scores_by_subreddit(database, filters, settings if model else None)
            found = suggestions = thresholds.suggest(*scores, wanted)
            toml = thresholds.as_toml(suggestions)
    if form.is_table:
        typer.echo(toml)
    else:
        write_lines(found)
    if write:
        count = write_thresholds(path := config_path(config), toml)
        typer.echo(f"Thresholds written to {path}: {count}.", err=True)

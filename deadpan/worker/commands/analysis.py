"""`flags`, `rescore` and `calibrate`: they read the store, and never change it."""

import logging
from itertools import chain, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from deadpan.errors import UserError
from deadpan.messages.names import community_label
from deadpan.messages.times import iso_time
from deadpan.messages.verdict import ScoredComment
from deadpan.worker.commands import options, output
from deadpan.worker.commands.options import (
    parse_share,
    read_filters,
    read_policies,
    read_settings,
)
from deadpan.worker.commands.output import Format, cell
from deadpan.worker.files.writer import (
    Layout,
    Record,
    check_output,
    write_records,
)

if TYPE_CHECKING:
    from deadpan.worker.analysis.rescore import Rescored

log = logging.getLogger(__name__)
_PARENT_CHARACTERS = 120
_OF_VERDICT = {
    **dict.fromkeys(("comment_id", "subreddit", "author", "permalink"), str),
    "created_utc": int,
    **dict.fromkeys(("score", "threshold"), float),
    **dict.fromkeys(("flagged", "marker"), bool),
    **dict.fromkeys(("tone", "reason", "model", "platform"), str),
    "probability": float,
}
_FLAGS_LAYOUT = Layout(_OF_VERDICT | {"body": str, "parent_text": str, "hostility": float})
_RESCORED_WIDTHS = {"Flag": 7, "Was": 4, "Now": 4, "Hostile": 7, "Subreddit": 11}


def flags(
    everything: options.Everything = False,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    form: options.OutputFormat = Format.AUTO,
    config: options.Config = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=2**62, help="Only the newest so many.")
    ] = None,
    out: options.Out = None,
) -> None:
    """List the stored flags, in the order that their comments arrived."""
    from deadpan.worker.store.queries import verdicts_with_parents
    from deadpan.worker.store.schema import open_store

    filters = read_filters(subreddit, since, until)
    check_output(out)
    printer = output.PagePrinter(form, output.VERDICT_WIDTHS)
    with open_store(read_settings(config)) as database:
        pages = verdicts_with_parents(database, filters, only_flags=not everything, limit=limit)
        if out:
            write_records(out, _FLAGS_LAYOUT, starmap(_flag_record, chain.from_iterable(pages)))
            return
        for page in pages:
            printer.print([scored.verdict for scored, _ in page], starmap(_flag_row, page))
    if not printer.printed:
        log.info("No %s in %s match.", "verdicts" if everything else "flags", database)


def _flag_record(scored: ScoredComment, parent: str | None) -> Record:
    verdict, body = scored
    values = {name: getattr(verdict, name) for name in _OF_VERDICT}
    return values | {"body": body, "parent_text": parent, "hostility": verdict.hostility}


def _flag_row(scored: ScoredComment, parent: str | None) -> list[Text]:
    """All the text goes in one wide column, so that a link fits on a line."""
    verdict, body = scored
    community = verdict.subreddit and community_label(verdict.subreddit_key or "")
    written = iso_time(verdict.created_utc) if verdict.created_utc else None
    lines = [cell(", ".join(filter(None, [community, verdict.author, written])), "cyan")]
    if parent:
        cut = "…" if len(parent) > _PARENT_CHARACTERS else ""
        lines.append(cell(f"Re: {parent[:_PARENT_CHARACTERS]}{cut}", "dim"))
    lines += [output.comment_cell(verdict, body), cell(verdict.permalink, "dim")]
    return [*output.verdict_cells(verdict), Text("\n").join(filter(None, lines)).append("\n")]


def rescore(
    model: options.Model = None,
    threshold: options.Threshold = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Print unchanged verdicts too.")
    ] = False,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    form: options.OutputFormat = Format.AUTO,
    device: options.Device = None,
    config: options.Config = None,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write every new verdict: .csv, .jsonl or .parquet."),
    ] = None,
) -> None:
    """Show which flags another model or threshold would add or drop."""
    from deadpan.worker.analysis.rescore import LAYOUT, rescore_and_count

    settings = read_settings(config, model=model, device=device)
    filters = read_filters(subreddit, since, until)
    check_output(out)
    pages = rescore_and_count(settings, read_policies(config, threshold), filters)
    if out:
        write_records(out, LAYOUT, (rescored.as_record() for page in pages for rescored in page))
        return
    printer = output.PagePrinter(form, _RESCORED_WIDTHS)
    for page in pages:
        shown = [rescored for rescored in page if everything or rescored.kind != "none"]
        printer.print([rescored.as_message() for rescored in shown], map(_rescored_row, shown))


def _rescored_row(rescored: "Rescored") -> list[Text]:
    before, after, body = rescored
    change = map(Text, (rescored.kind, f"{before.score:.2f}", f"{after.score:.2f}"))
    return [*change, output.hostility_cell(after), cell(after.subreddit), cell(body)]


def calibrate(
    rate: Annotated[
        str | None, typer.Option("--rate", help="The share of comments to flag by score: 1%, say.")
    ] = None,
    subreddit: options.Subreddits = None,
    since: options.Since = None,
    until: options.Until = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_DIR", help="The workers' bundle. --rate scores again."),
    ] = None,
    form: options.OutputFormat = Format.AUTO,
    device: options.Device = None,
    config: options.Config = None,
    precision: Annotated[
        str | None,
        typer.Option(help="The share of flags that should be right, going by reviews: 70%, say."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Put the thresholds in deadpan.toml, and keep the rest.")
    ] = False,
) -> None:
    """Give each subreddit's threshold, for a wanted rate of flags or share of right ones."""
    from deadpan.worker.analysis.thresholds import for_precision, for_rate, write_thresholds
    from deadpan.worker.config.loading import config_path

    if bool(rate) == bool(precision):
        raise UserError("Give either --rate or --precision, as in --rate 1% or --precision 70%.")
    settings = read_settings(config, model=model, device=device)
    filters, policies = read_filters(subreddit, since, until), read_policies(config)
    found, toml = (
        for_rate(parse_share(rate, "--rate"), filters, settings, rescore=bool(model))
        if rate
        else for_precision(parse_share(precision or "", "--precision"), filters, settings, policies)
    )
    if form.is_table:
        typer.echo(toml)
    else:
        output.write_lines(found)
    if write:
        write_thresholds(config_path(config), toml)

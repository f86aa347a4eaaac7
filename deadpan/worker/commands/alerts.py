"""`alerts`: the conversations that may need a moderator."""

import logging
from typing import Annotated

import typer
from rich.text import Text

from deadpan.messages.alert import Alert
from deadpan.messages.names import community_label
from deadpan.messages.times import iso_time
from deadpan.worker.commands.options import (
    Config,
    OutputFormat,
    Since,
    Subreddits,
    Until,
    read_filters,
    read_settings,
)
from deadpan.worker.commands.output import Format, PagePrinter, cell

log = logging.getLogger(__name__)
_STATES = {None: "open", "needed": "needed me", "not_needed": "didn't"}


def alerts(
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    only_open: Annotated[
        bool, typer.Option("--open", help="Leave out those that a moderator has closed.")
    ] = False,
    form: OutputFormat = Format.AUTO,
    config: Config = None,
) -> None:
    """List the conversations that are getting personal, newest first."""
    from deadpan.worker.store.alerts import alert_pages
    from deadpan.worker.store.schema import open_store

    filters = read_filters(subreddit, since, until)
    printer = PagePrinter(form, {"Raised (UTC)": 16}, "Conversation")
    with open_store(read_settings(config)) as database:
        for page in alert_pages(database, filters, "open" if only_open else "all"):
            printer.print(page, map(_row, page))
    if not printer.printed:
        log.info("No alerts in %s match.", database)
    elif form.is_table:
        log.info("deadpan serve shows each conversation.")


def _row(alert: Alert) -> list[Text]:
    place = f"{community_label(alert.subreddit_key)}: " if alert.subreddit_key else ""
    hostile = f"{len(alert.hostile_comment_ids)} of {len(alert.comment_ids)} comments hostile"
    people = f", {alert.people} people" if alert.people > 1 else ""
    entry = cell(f"{place}{hostile}{people} ({_STATES[alert.outcome]})").append("\n")
    entry.append(cell(alert.permalink or alert.comment_ids[0], "dim"))
    return [Text(iso_time(alert.raised_at)), entry]

"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from deadpan.worker.commands.options import Subreddits


def init(
    subreddit: Subreddits = None,
    notify: Annotated[
        str | None, typer.Option(metavar="URL", help="A webhook or an Apprise URL, for alerts.")
    ] = None,
    test_notice: Annotated[
        bool | None, typer.Option("--test-notice/--no-test-notice", help="Send one to that URL.")
    ] = None,
    systemd: Annotated[
        bool | None, typer.Option("--systemd/--no-systemd", help="Write a systemd user unit.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65_535, help="For the review page.")] = 8000,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
    config: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write this in place of ./deadpan.toml.")
    ] = None,
) -> None:
    """Set up what to watch and where alerts go. On a terminal, it asks for what you leave out."""
    from deadpan.worker.setup.wizard import set_up

    typer.echo(
        set_up(
            config, subreddit, notify, port, test_notice=test_notice, systemd=systemd, force=force
        )
    )

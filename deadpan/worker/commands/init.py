"""`init`."""

import logging
import os
import secrets
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import DeadpanError, UserError
from deadpan.messages.names import shown_name
from deadpan.worker.commands.options import Subreddits, subreddit_keys
from deadpan.worker.config import CONFIG_VARIABLE

if TYPE_CHECKING:
    from deadpan.worker.config.settings import Settings

log = logging.getLogger(__name__)
_ASK_CHAT = "Where should alerts go? Paste a Discord or Slack webhook, an Apprise URL, or nothing"
_TEST_NOTICE = "This is a test. Alerts and a daily digest will come here."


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
    from deadpan.worker.config import first_files
    from deadpan.worker.config.settings import (
        DEFAULT_CONFIG,
        from_environment,
        make_settings,
        secrets_path,
    )
    from deadpan.worker.platforms.registry import EXAMPLES, check_readable

    path = config or Path(os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)
    _check_replacing([path, secrets_path(path)], force)
    values = {"serve_token": secrets.token_urlsafe(24), "page_port": port} | from_environment()
    keys = subreddit_keys(
        subreddit or [_ask(f"Which communities? Write {EXAMPLES}")], instances=True
    )
    if not keys:
        raise UserError(f"Name a community with -r, such as {EXAMPLES}.")
    values["communities"] = [shown_name(key) for key in keys]
    for key in keys:
        check_readable(key, make_settings(values, path))
        log.info("%s can be read.", shown_name(key))
    if url := notify or values.get("notify_url") or _ask(_ASK_CHAT):
        values["notify_url"] = url
    settings = make_settings(values, path)
    _check_destinations(settings, test_notice)
    if systemd := _agrees(systemd, "Write a systemd user unit, which keeps deadpan running?"):
        _check_replacing([first_files.unit_path()], force)

    first_files.write_config(path, values, settings)
    log.info("Wrote %s, and %s, which only you can read.", path, secrets_path(path))
    sends = settings.notify_url or settings.accounts
    arguments = ["watch", *(["--send"] if sends else [])]
    arguments += [] if path == DEFAULT_CONFIG else ["--config", str(path)]
    typer.echo(f"Run this, in this folder:\n\n  {shlex.join(['deadpan', *arguments])}\n")
    if systemd:
        first_files.write_unit(arguments)
        typer.echo(
            f"Or have {first_files.unit_path()} keep it running:\n\n"
            "  systemctl --user enable --now deadpan && loginctl enable-linger\n"
        )
    page = settings.page_url or f"http://127.0.0.1:{settings.page_port}/"
    typer.echo(f"Then sign in to the review page:\n\n  {page}#token={values['serve_token']}")


def _check_destinations(settings: "Settings", test_notice: bool | None) -> None:
    from deadpan.worker.delivery.chat import open_chats
    from deadpan.worker.platforms.registry import open_reporters
    from deadpan.worker.service.lifecycle import Lifecycle

    for reporter in open_reporters(settings, Lifecycle(), sending=True).values():
        reporter.sign_in()
    chats = open_chats(settings.notify_url.get_secret_value()) if settings.notify_url else []
    for chat in chats if chats and _agrees(test_notice, "Send a test notice there?") else ():
        try:
            chat.send(_TEST_NOTICE)
        except DeadpanError as error:
            said = f"The test notice to {chat.name} failed. {error}"
            raise UserError(f"{said} Check its URL, and run init again.") from error
        log.info("Sent a test notice to %s.", chat.name)


def _check_replacing(paths: list[Path], force: bool) -> None:
    existing = " and ".join(str(path) for path in paths if path.exists())
    if existing and not _agrees(force or None, f"Replace {existing}?"):
        raise UserError(f"Left {existing} unchanged. Edit by hand, or give --force to replace.")


def _ask(question: str) -> str:
    if not sys.stdin.isatty():
        return ""
    return str(typer.prompt(question, default="", show_default=False)).strip()


def _agrees(given: bool | None, question: str) -> bool:
    """Off a terminal, the answer is no unless an option says yes."""
    return given if given is not None else sys.stdin.isatty() and typer.confirm(question)

"""`init`: asking for what is missing, checking the answers, and writing the first files."""

import logging
import os
import secrets
import shlex
import sys
from pathlib import Path

import typer

from deadpan.errors import DeadpanError, UserError
from deadpan.messages.names import shown_name
from deadpan.messages.typed_names import split_names
from deadpan.worker.config import CONFIG_VARIABLE
from deadpan.worker.config.loading import (
    DEFAULT_CONFIG,
    from_environment,
    make_settings,
    secrets_path,
)
from deadpan.worker.config.settings import Settings
from deadpan.worker.delivery.chat import open_chats
from deadpan.worker.platforms.registry import (
    EXAMPLES,
    check_readable,
    open_reporters,
    subreddit_keys,
)
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.setup import first_files

log = logging.getLogger(__name__)
_ASK_CHAT = "Where should alerts go? Paste a Discord or Slack webhook, an Apprise URL, or nothing"
_ASK_SYSTEMD = "Write a systemd user unit, which keeps deadpan running?"
_TEST_NOTICE = "This is a test. Alerts and a daily digest will come here."


def set_up(
    config: Path | None,
    names: list[str] | None,
    notify: str | None,
    port: int,
    *,
    test_notice: bool | None,
    systemd: bool | None,
    force: bool,
) -> str:
    """On a terminal, it asks for whatever is None. Returns what the user should do next."""
    path = config or Path(os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG)
    _check_replacing([path, secrets_path(path)], force)
    values = {"serve_token": secrets.token_urlsafe(24), "page_port": port} | from_environment()
    written = names or [_ask(f"Which communities? Write {EXAMPLES}, or - for a pipe")]
    names = [name for entry in written for name in split_names(entry)]
    keys, piped = subreddit_keys(set(names) - {"-"}, instances=True), "-" in names
    if not (keys or piped):
        raise UserError(f"Name a community with -r, such as {EXAMPLES}.")
    if piped and systemd:
        raise UserError("A systemd unit can't be given your pipe: leave out --systemd.")
    values["communities"] = [*map(shown_name, keys), *(["-"] if piped else [])]
    for key in keys:
        check_readable(key, make_settings(values, path))
        log.info("%s can be read.", shown_name(key))
    if url := notify or values.get("notify_url") or _ask(_ASK_CHAT):
        values["notify_url"] = url
    settings = make_settings(values, path)
    _check_destinations(settings, test_notice)
    if systemd := not piped and _agrees(systemd, _ASK_SYSTEMD):
        _check_replacing([first_files.unit_path()], force)

    first_files.write_config(path, values, settings)
    log.info("Wrote %s, and %s, which only you can read.", path, secrets_path(path))
    arguments = ["watch", *(["--send"] if settings.notify_url or settings.accounts else [])]
    arguments += [] if path == DEFAULT_CONFIG else ["--config", str(path)]
    command = ("your-program | " if piped else "") + shlex.join(["deadpan", *arguments])
    steps = [f"Run this, in this folder:\n\n  {command}"]
    if systemd:
        first_files.write_unit(arguments)
        enable = "systemctl --user enable --now deadpan && loginctl enable-linger"
        steps.append(f"Or have {first_files.unit_path()} keep it running:\n\n  {enable}")
    page = settings.page_url or f"http://127.0.0.1:{settings.page_port}/"
    steps.append(f"Then sign in to the review page:\n\n  {page}#token={values['serve_token']}")
    return "\n\n".join(steps)


def _check_destinations(settings: Settings, test_notice: bool | None) -> None:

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

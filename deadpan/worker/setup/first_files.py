"""The files that `init` writes: deadpan.toml, its secrets, and a systemd unit."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import platformdirs
import tomlkit
from pydantic import SecretStr

from deadpan.worker.config.loading import secrets_path
from deadpan.worker.config.settings import Settings

_CONFIG = """\
# docs/settings.md lists every setting. Tokens and passwords are in {secrets}.

# What to watch.
{communities}
# The review page is on this port of 127.0.0.1. If moderators reach it through a proxy, give
# that address as page_url, and notices will link to it.
{page_port}# page_url = "https://mods.example.org/"

# When the chat gets its daily digest, by this machine's time zone.
# digest_time = "09:00"

# To report hostile flags on Lemmy or PieFed too, name an account here, and put its
# lemmy_password beside the other secrets.
# lemmy_account = "my_bot@lemmy.example"
{others}
[policy]
# "shadow" fills the review page, and sends no alert or report.
mode = "on"
"""
_UNIT = """\
[Unit]
Description=deadpan, which tells moderators when a conversation gets personal
StartLimitIntervalSec=0

[Service]
WorkingDirectory={folder}
{environment}ExecStart={command}
Restart=on-failure
RestartSec=10
# Flags are on the review page. `deadpan forget` could not erase them from the journal.
StandardOutput=null

[Install]
WantedBy=default.target
"""


def unit_path() -> Path:
    return platformdirs.user_config_path() / "systemd" / "user" / "deadpan.service"


def write_config(path: Path, values: Mapping[str, Any], settings: Settings) -> None:
    """`values` are as the user gave them, and `settings` says which of them are secret."""
    secret = {n: v for n, v in values.items() if isinstance(getattr(settings, n), SecretStr)}
    lines = {n: tomlkit.dumps({n: v}) for n, v in values.items() if n not in secret}
    shown = {name: lines.pop(name) for name in ("communities", "page_port")}
    others = "".join(["\n# From the environment in which init ran.\n", *lines.values()])
    secrets = secrets_path(path)
    secrets.unlink(missing_ok=True)  # An old file would keep its permissions.
    secrets.touch(0o600, exist_ok=False)
    secrets.write_text(tomlkit.dumps(secret), "utf-8")
    text = _CONFIG.format(secrets=secrets.name, others=others if lines else "", **shown)
    path.write_text(text, "utf-8")


def write_unit(arguments: Sequence[str]) -> None:
    """It runs `deadpan` with these arguments, in this folder and with this Python."""
    command = (_quoted(word).replace("$", "$$") for word in ("-P", "-m", "deadpan", *arguments))
    # Or the service would keep its database where `forget`, run by hand, doesn't look.
    data = os.environ.get("XDG_DATA_HOME")
    unit = _UNIT.format(
        folder=str(Path.cwd()).replace("%", "%%"),
        environment=f"Environment={_quoted(f'XDG_DATA_HOME={data}')}\n" if data else "",
        command=" ".join([_quoted(sys.executable), *command]),
    )
    unit_path().parent.mkdir(parents=True, exist_ok=True)
    unit_path().write_text(unit, "utf-8")


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'

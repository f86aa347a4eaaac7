"""Putting suggested thresholds into deadpan.toml, and keeping the rest as it was written."""

import os
import tomllib
from pathlib import Path

import tomlkit

from deadpan.errors import UserError
from deadpan.messages.comment import typed_subreddit_key
from deadpan.worker.files.writer import replacing


def write_thresholds(path: Path, suggested: str) -> int:
    """`suggested` is what `calibrate` prints. Returns how many tables it has."""
    wanted = tomllib.loads(suggested)
    if not wanted:
        return 0
    try:
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        if "policy" in wanted:
            document.setdefault("policy", tomlkit.table()).update(wanted["policy"])
        for name, values in wanted.get("subreddits", {}).items():
            tables = document.setdefault("subreddits", tomlkit.table(is_super_table=True))
            spellings = {typed_subreddit_key(written): written for written in tables}
            written = spellings.get(typed_subreddit_key(name), name)
            tables.setdefault(written, tomlkit.table()).update(values)
        with replacing(path.resolve()) as file:
            if path.exists():  # It may hold secrets.
                os.fchmod(file.fileno(), path.stat().st_mode)
            file.write(tomlkit.dumps(document).encode())
    except OSError as error:
        raise UserError(f"Can't write {path}: {error.strerror}.") from error
    return len(wanted.get("subreddits", {})) + ("policy" in wanted)

"""A file of the erasures that `forget` made. It outlasts a restore, and holds no name."""

import os
from collections.abc import Iterable
from pathlib import Path

from deadpan.errors import UserError
from deadpan.worker.settings import Settings, data_folder, make_folder_for
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasing_again import Erasure


def erasure_log_of(database: Database, settings: Settings) -> Path:
    """By default each database has its own, which a backup of it shares."""
    return settings.erasure_log or data_folder() / f"erasures-{database.identity}.log"


def append_erasures(path: Path, erasures: Iterable[Erasure]) -> None:
    make_folder_for(path)
    with path.open("a", encoding="ascii") as file:
        file.writelines(f"{erasure.at} {erasure.digest}\n" for erasure in erasures)
        file.flush()
        os.fsync(file.fileno())


def read_erasures(path: Path) -> list[Erasure]:
    """Empty if nothing has been written to it yet."""
    if not path.exists():
        return []
    try:
        lines = [line.split() for line in path.read_text("ascii").splitlines() if line.strip()]
        return [Erasure(digest, int(at)) for at, digest in lines]
    except ValueError as error:
        raise UserError(f"{path} is not a log of erasures: check DEADPAN_ERASURE_LOG.") from error

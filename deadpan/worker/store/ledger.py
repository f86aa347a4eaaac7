"""What `report` has reported lately, in a SQLite file."""

import sqlite3
from pathlib import Path

from deadpan.errors import UserError
from deadpan.worker.config.settings import data_folder, make_folder_for

DAY = 86_400


def default_ledger() -> Path:
    """One for the user, wherever `report` is started."""
    file = data_folder() / "reported.db"
    make_folder_for(file)
    return file


class Ledger:
    def __init__(self, path: Path | None) -> None:
        """With no path it is kept in memory, for a dry run."""
        try:
            self._file = sqlite3.connect(
                path or ":memory:", isolation_level=None, timeout=30, check_same_thread=False
            )
            self._file.execute("CREATE TABLE IF NOT EXISTS reported (id TEXT PRIMARY KEY, at REAL)")
        except sqlite3.Error as error:
            raise UserError(f"Can't use the ledger {path} ({error}): check --ledger.") from error

    def holds(self, comment_id: str) -> bool:
        return bool(
            self._file.execute("SELECT 1 FROM reported WHERE id = ?", [comment_id]).fetchone()
        )

    def count_day_to(self, moment: float) -> int:
        """The reports in the 24 hours up to `moment`. It forgets those from before them."""
        self._file.execute("DELETE FROM reported WHERE at < ?", [moment - DAY])
        within = "SELECT count(*) FROM reported WHERE at < ?"
        return int(self._file.execute(within, [moment + DAY]).fetchone()[0])

    def note(self, comment_id: str, moment: float) -> bool:
        """Returns False if another process has noted it meanwhile."""
        noting = "INSERT OR IGNORE INTO reported VALUES (?, ?)"
        return bool(self._file.execute(noting, [comment_id, moment]).rowcount)

    def strike(self, comment_id: str) -> None:
        """For a report that is known not to have been made."""
        self._file.execute("DELETE FROM reported WHERE id = ?", [comment_id])

    def close(self) -> None:
        self._file.close()

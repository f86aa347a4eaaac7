"""Pile-ons are not on the flags topic, so `report` looks for them in the database."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from deadpan.errors import Outage, UserError
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.reports import FlagReporter, ReportResult
from deadpan.worker.service.lifecycle import Stopped
from deadpan.worker.store.database import Database
from deadpan.worker.store.pile_ons import recent_pile_ons

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def announcing_pile_ons(
    settings: Settings, reporting: FlagReporter, show: Callable[[ReportResult], None]
) -> Iterator[None]:
    """Looks in a thread of its own while the block runs, and once more when it ends."""
    ended = threading.Event()

    def look(database: Database) -> None:
        for pile_on in [] if database.is_absent else recent_pile_ons(database, int(time.time())):
            if (pile_on.actionable or not reporting.sending) and (
                result := reporting.announce(pile_on)
            ):
                show(result)

    def keep_looking() -> None:
        is_last, problem = False, None
        with Database.from_settings(settings) as database, suppress(Stopped):
            while not is_last:
                is_last = ended.wait(_SECONDS_BETWEEN_LOOKS)
                try:
                    look(database)
                except (Outage, UserError) as error:
                    if str(error) != problem:
                        log.warning("Can't look for pile-ons. %s", error)
                    problem = str(error)

    thread = threading.Thread(target=keep_looking, name="pile-ons", daemon=True)
    thread.start()
    try:
        yield
    except BaseException:
        reporting.lifecycle.stopping.set()
        raise
    finally:
        ended.set()
        thread.join()

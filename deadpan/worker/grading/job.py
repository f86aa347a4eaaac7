"""One run of `grade`, on a file or on the store."""

import logging
from collections.abc import Callable

from deadpan.errors import UserError
from deadpan.worker.config.settings import Settings
from deadpan.worker.grading.grader import Grader
from deadpan.worker.service.lifecycle import Lifecycle, Stopped
from deadpan.worker.store.grades import allow_retries
from deadpan.worker.store.schema import open_store

log = logging.getLogger(__name__)


def run_grader(
    work: Callable[[Grader], None],
    settings: Settings,
    max_requests: int | None,
    *,
    retry: bool,
    create_store: bool,
) -> bool:
    """Do `work`, and log what it cost. Returns False if a signal stopped it."""
    lifecycle = Lifecycle()
    with open_store(settings, create=create_store) as database:
        grader = Grader(settings, database, lifecycle, max_requests)
        if retry:
            allow_retries(database)
        lifecycle.stop_on_signals()
        try:
            work(grader)
        except Stopped:
            log.info("Stopped. The same command goes on from here.")
            return False
        finally:
            log.info("%s", grader.outcome_in_words())
    if grader.counts["unanswered"] and not grader.counts["graded"]:
        raise UserError(f"{grader.model} graded nothing. Check it, then give --retry.")
    return True

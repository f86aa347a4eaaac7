"""Grading stored comments: once, as they arrive, or to confirm a flag."""

import logging
from collections.abc import Iterable
from functools import partial

from deadpan.messages.comment import Comment
from deadpan.messages.grade import Grade, Question
from deadpan.messages.verdict import Verdict
from deadpan.model.progress import progress
from deadpan.model.utterance import UNSURE
from deadpan.worker.filters import Filters
from deadpan.worker.grading.grader import Grader
from deadpan.worker.platforms.reports import ReportOutcome
from deadpan.worker.service.lifecycle import Interval
from deadpan.worker.store import grades

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_CUTOFFS = 60
_LATE_COMMITS = 20_000  # On Postgres, a comment may appear after others that have a higher `seq`.


def grade_stored(
    grader: Grader, filters: Filters, top: float | None, sample: int | None, most: int
) -> None:
    """Grade a random `sample`, or else up to `most` ungraded comments, the highest scores first."""
    database = grader.database
    if sample:
        found = grades.random_comments(database, filters, sample)
    else:
        cutoff = grades.score_at_share(database, filters, top) if top else 0
        found = grades.ungraded_comments(database, filters, grader.model, cutoff, 0, most + 1)
    if len(found) > most:
        log.warning("There are more than %d to grade: run this again for the rest.", most)
    grader.announce(Question.about(*own) for own in found[:most])
    _grade(grader, progress(found[:most], "Grading"), sampled=bool(sample))


def follow_store(grader: Grader, filters: Filters, top: float | None) -> None:
    """Grade comments as they are stored, until told to stop. At a limit, it waits."""
    database, retry = grader.database, partial(grader.lifecycle.retry, "database")
    after = newest = retry(partial(grades.newest_seq, database))
    cutoff, renewal, at_limit = 0.0, Interval(_SECONDS_BETWEEN_CUTOFFS), False
    tried: set[grades.WithParent] = set()
    log.info("Sending new comments to %s.", grader.model)
    while True:
        latest = retry(partial(grades.newest_seq, database))
        if top and latest != newest and (renewal.due() or not cutoff):
            cutoff = retry(partial(grades.score_at_share, database, filters, top))
        newest, after = latest, max(after, latest - _LATE_COMMITS)
        was_at_limit, at_limit = at_limit, not grader.requests_left()
        if at_limit and not was_at_limit:
            log.warning("A limit on requests is reached, so grading waits.")
        if not at_limit and (cutoff or not top):
            own = database, filters, grader.model, cutoff, after, _LATE_COMMITS
            found = [c for c in retry(partial(grades.ungraded_comments, *own)) if c not in tried]
            _grade(grader, found, sampled=False)
            if grader.requests_left():
                tried = {*found, *tried} if len(tried) < _LATE_COMMITS else set()
        grader.lifecycle.wait(_SECONDS_BETWEEN_LOOKS)


def objection_to(
    grader: Grader, flag: Verdict, *, confirm: bool, hostile: bool
) -> ReportOutcome | None:
    """Why the flag shouldn't be reported, if it shouldn't. People's answer beats the model's."""
    find = partial(grades.find_comment, grader.database, flag.comment_id or "")
    if not (found := grader.lifecycle.retry("database", find)):
        return ReportOutcome.UNGRADED
    comment, parent, answer = found
    if answer is False:
        return ReportOutcome.UNCONFIRMED
    if answer and not hostile:
        return None
    if not (grade := grader.grade_one(Question.about(comment, parent))):
        return ReportOutcome.UNGRADED
    _save(grader, comment, grade, sampled=False)
    if confirm and not answer and grade.grade <= UNSURE:
        return ReportOutcome.UNCONFIRMED
    return ReportOutcome.NOT_HOSTILE if hostile and not grade.hostile else None


def _grade(grader: Grader, found: Iterable[tuple[Comment, str | None]], *, sampled: bool) -> None:
    for comment, grade in grader.grade((c, Question.about(c, parent)) for c, parent in found):
        _save(grader, comment, grade, sampled=sampled)


def _save(grader: Grader, comment: Comment, grade: Grade, *, sampled: bool) -> None:
    save = partial(
        grades.save_grade, grader.database, comment, grader.model, grade, sampled=sampled
    )
    grader.lifecycle.retry("database", save)

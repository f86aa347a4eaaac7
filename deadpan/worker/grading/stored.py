"""Grading stored comments: once, or as they arrive."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from deadpan.messages.comment import Comment
from deadpan.messages.grade import Grade, Question
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.model.progress import progress
from deadpan.worker.grading.grader import Grader, Selection, random_sample
from deadpan.worker.service.lifecycle import Interval
from deadpan.worker.store import grades

log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOOKS = 2
_SECONDS_BETWEEN_CUTOFFS = 60
_AUTHORS_TO_USE_UP_A_DAY = 20
_LATE_COMMITS = 20_000  # On Postgres, a comment may appear after others that have a higher `seq`.


def grade_stored(grader: Grader, selection: Selection) -> None:
    """Grade a random `sample`, or else up to `most` ungraded comments, the highest scores first."""
    database, (filters, top, sample, most) = grader.database, selection
    if sample:
        found = grades.random_comments(database, filters, sample)
    else:
        cutoff = grades.score_at_share(database, filters, top) if top else 0
        found = grades.ungraded_comments(database, filters, grader.model, cutoff, most + 1)
    if len(found) > most:
        log.warning("There are more than %d to grade: run this again for the rest.", most)
    found = found[:most]
    grader.announce(Question.about(comment, parent) for comment, parent in found)
    answers: dict[Comment, Grade | None] = {}
    try:
        for comment, grade in _grade(grader, progress(found, "Grading")):
            answers[comment] = grade
    finally:
        if sample:
            drawn = random_sample([comment for comment, _ in found], answers)
            grades.mark_sampled(database, [comment.id or "" for comment in drawn])


def follow_store(grader: Grader, selection: Selection) -> None:
    """Grade comments as they are stored, from where the last run stopped. At a limit, it waits."""
    database, retry = grader.database, partial(grader.lifecycle.retry, "database")
    filters, top = selection.filters, selection.top
    name = f"grade:{grader.model}:{filters}"
    after = retry(partial(grades.follow_from, database, name))
    cutoff, cutoff_seq, renewal = 0.0, None, Interval(_SECONDS_BETWEEN_CUTOFFS)
    share, at_limit = _AuthorShare(grader.daily_requests), False
    tried: set[grades.WithParent] = set()
    log.info("Sending new comments to %s.", grader.model)
    while True:
        newest = retry(partial(grades.newest_seq, database))
        if top and newest != cutoff_seq and (renewal.due() or not cutoff):
            cutoff = retry(partial(grades.score_at_share, database, filters, top))
            cutoff_seq = newest
        seqs = range(after + 1, min(newest, after + 2 * _LATE_COMMITS) + 1)
        if not at_limit and (cutoff or not top):
            query = database, filters, grader.model, cutoff, len(seqs), seqs
            found = retry(partial(grades.ungraded_comments, *query))
            tried.intersection_update(found)
            untried = (pair for pair in found if pair not in tried and share.admits(pair[0]))
            asked = {comment for comment, _ in _grade(grader, untried)}
            tried.update(pair for pair in found if pair[0] in asked)
            if grader.requests_left() and seqs.stop - 1 - _LATE_COMMITS > after:
                after = seqs.stop - 1 - _LATE_COMMITS
                retry(partial(grades.followed_to, database, name, after))
        was_at_limit, at_limit = at_limit, not grader.requests_left()
        if at_limit and not was_at_limit:
            log.warning("A limit on requests is reached, so grading waits.")
        grader.lifecycle.wait(_SECONDS_BETWEEN_LOOKS)


class _AuthorShare:
    """Keeps one author's flood from using up a day's requests."""

    def __init__(self, daily_requests: int) -> None:
        self._most = max(1, daily_requests // _AUTHORS_TO_USE_UP_A_DAY)
        self._day = Interval(SECONDS_A_DAY)
        self._counts: Counter[str | None] = Counter()

    def admits(self, comment: Comment) -> bool:
        if self._day.due():
            self._counts.clear()
        self._counts[comment.author_key] += 1
        if comment.author_key and self._counts[comment.author_key] == self._most + 1:
            log.warning(
                "An author has had %d requests, which is one author's share of a day. deadpan "
                "grade, without --follow, grades the rest.",
                self._most,
            )
        return not comment.author_key or self._counts[comment.author_key] <= self._most


def _grade(
    grader: Grader, found: Iterable[grades.WithParent]
) -> Iterator[tuple[Comment, Grade | None]]:
    for comment, grade in grader.grade((c, Question.about(c, parent)) for c, parent in found):
        if grade:
            save = partial(grades.save_grade, grader.database, comment, grader.model, grade)
            grader.lifecycle.retry("database", save)
        yield comment, grade

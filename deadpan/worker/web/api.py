"""The routes under `/api/`. Each takes the caller and a request, and gives one of `shapes`."""

import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from flask import abort
from werkzeug.exceptions import TooManyRequests

from deadpan.errors import BadComment
from deadpan.messages.comment import Comment, comment_ids
from deadpan.messages.names import shown_name
from deadpan.messages.parsing import parse_comment
from deadpan.messages.typed_names import typed_fields
from deadpan.messages.verdict import Verdict
from deadpan.model.evaluation.intervals import wilson
from deadpan.scoring.detector import Detector
from deadpan.worker.analysis.advice import InForce
from deadpan.worker.analysis.quality import stored_quality
from deadpan.worker.config.policies import Policies
from deadpan.worker.filters import Filters
from deadpan.worker.store import queue, reviews
from deadpan.worker.store.alerts import AlertCounts, count_alerts
from deadpan.worker.store.database import Database
from deadpan.worker.store.documents import StoredDocuments
from deadpan.worker.store.reviews import Review, Reviewer
from deadpan.worker.store.rows import to_scored_comment
from deadpan.worker.web import shapes
from deadpan.worker.web.alerts import AlertRoutes
from deadpan.worker.web.batcher import RequestBatcher
from deadpan.worker.web.guard import chosen_subreddits, refuse_other_subreddits

FLAGS_A_PAGE = 50
_FLAGS_A_SPOT_CHECK = 10
_BATCHES_AT_ONCE = 8  # So that some of the server's threads are always left for reviewers.
_BATCH_WAIT_SECONDS = 0.005
_NOT_STORED = "No such comment is stored. It may have expired, or been erased."


class Api(AlertRoutes):
    def __init__(self, database: Database, detector: Detector, model: str | None = None) -> None:
        """`model` is the bundle's name or folder, if it is not the default."""
        super().__init__(database)
        self._detector, self._model = detector, model
        self._scoring = RequestBatcher(self._score, _BATCH_WAIT_SECONDS)
        self._batches = threading.Semaphore(_BATCHES_AT_ONCE)

    def about(self, caller: Reviewer, asked: shapes.Nothing) -> shapes.About:
        """Who the caller is, and which model scores."""
        scorer = self._detector.scorer
        return shapes.About(
            caller.name or None,
            [*map(shown_name, caller.subreddits)],
            scorer.id,
            scorer.reads_parent,
        )

    def score(self, caller: Reviewer, asked: shapes.ScoreRequest) -> Verdict:
        """Score one comment with the stored documents. Nothing is stored."""
        return self._scoring.run([_comment(caller, asked)])[0]

    def score_batch(self, caller: Reviewer, asked: shapes.BatchRequest) -> shapes.Verdicts:
        """Score several comments, each as if it were alone."""
        comments = []
        for number, one in enumerate(asked.comments):
            try:
                comments.append(_comment(caller, one))
            except BadComment as cause:
                raise BadComment(f"in comment {number}, {cause}") from cause
        if not self._batches.acquire(blocking=False):
            raise TooManyRequests(
                "Too many batches are being scored. Try again soon.", retry_after=1
            )
        try:
            return shapes.Verdicts(self._scoring.run(comments) if comments else [])
        finally:
            self._batches.release()

    def flags(self, caller: Reviewer, asked: shapes.FlagsRequest) -> shapes.Flags:
        """The newest flags, a page at a time."""
        chosen = chosen_subreddits(caller, asked.subreddit)
        rows = queue.recent_flags(self._database, chosen, asked.before, FLAGS_A_PAGE + 1)
        counts = queue.count_flags(self._database, caller.subreddits)
        return shapes.Flags(
            [shapes.Flag(*to_scored_comment(row), row.feedback) for row in rows[:FLAGS_A_PAGE]],
            rows[FLAGS_A_PAGE - 1].seq if rows[FLAGS_A_PAGE:] else None,
            [counted.subreddit for counted in counts if counted.subreddit],
        )

    def feedback(self, caller: Reviewer, asked: shapes.FeedbackRequest) -> shapes.FeedbackRequest:
        """Say whether a stored verdict was right."""
        ids = comment_ids(asked.comment_id)
        if not reviews.record_feedback(self._database, ids, asked.right, caller):
            abort(404, _NOT_STORED)
        return asked

    def queue(self, caller: Reviewer, asked: shapes.QueueRequest) -> shapes.Queue:
        """Flags with what they answer, the unreviewed first."""
        chosen, after = chosen_subreddits(caller, asked.subreddits), None
        if asked.after:
            rank, key, seq = asked.after.split("_")
            after = queue.QueuePosition(int(rank), float(key), int(seq))
        # Counted first, so that a flag which arrives meanwhile is announced and not missed.
        counts = queue.count_flags(self._database, caller.subreddits)
        which = queue.listed(asked, caller.name, chosen)
        listed = shapes.Listed(*queue.count_listed(self._database, which, 0)[:2])
        rows, last = queue.queue_page(
            self._database, which, asked.order, after, FLAGS_A_PAGE, asked.newer_than
        )
        if asked.spot_check and asked.listing == "flags":
            count = max(3, len(rows) // _FLAGS_A_SPOT_CHECK)
            for number, row in enumerate(queue.spot_checks(self._database, chosen, count)):
                rows.insert(2 + number * _FLAGS_A_SPOT_CHECK, row)
        answers = reviews.stored_reviews(self._database, [row.id for row in rows], chosen)
        following = last and f"{last.rank}_{last.key:f}_{last.seq}"
        return shapes.Queue(self._items(rows, answers), following, counts, listed)

    def changes(self, caller: Reviewer, asked: shapes.ChangesRequest) -> shapes.Changes:
        """What has changed since a page of the queue was fetched."""
        which = queue.listed(asked, caller.name, chosen_subreddits(caller, asked.subreddits))
        total, unreviewed, newer = queue.count_listed(self._database, which, asked.newest)
        answers = reviews.stored_reviews(self._database, asked.comment_ids, caller.subreddits)
        rows = queue.with_ids(self._database, answers.keys() & asked.stamps.keys())
        items = self._items(rows, answers)
        return shapes.Changes(
            newer,
            answers,
            queue.count_flags(self._database, caller.subreddits),
            [item for item in items if item.stamp != asked.stamps[item.verdict.comment_id or ""]],
            shapes.Listed(total, unreviewed),
        )

    def review(self, caller: Reviewer, asked: shapes.ReviewRequest) -> shapes.Reviews:
        """Give the caller's answer on a stored comment, or take it back."""
        ids = comment_ids(asked.comment_id)
        given = asked.answer, asked.reached_by, asked.body_stamp
        if (answers := reviews.record_answer(self._database, ids, caller, *given)) is None:
            abort(404, _NOT_STORED)
        return shapes.Reviews(answers)

    def quality(self, caller: Reviewer, asked: shapes.QualityRequest) -> shapes.Results:
        """The shares of flags and alerts that were right, and a threshold for a wanted share."""
        filters = Filters(chosen_subreddits(caller, asked.subreddits))
        policies, scorer = self._detector.policies, self._detector.scorer
        default = InForce(scorer.id, scorer.threshold)
        return shapes.Results(
            stored_quality(self._database, filters, asked.precision, policies, default),
            [_alert_share(*counted) for counted in count_alerts(self._database, filters).items()],
            self._calibrate_options(),
        )

    def _calibrate_options(self) -> list[str]:
        policies = self._detector.policies
        path = policies.path if isinstance(policies, Policies) else None
        options = ["--config", str(path.absolute())] if path and path.is_file() else []
        return options + (["--model", self._model] if self._model else [])

    def _items(self, rows: Sequence[Any], answers: dict[str, list[Review]]) -> list[shapes.Item]:
        titles = queue.thread_titles(self._database, rows)
        return [
            _item(row, answers[row.id], titles.get(row.id)) for row in rows if row.id in answers
        ]

    def _score(self, comments: Sequence[Comment]) -> list[Verdict]:
        with self._database.reading() as connection:
            documents = StoredDocuments(connection, self._detector.scorer.bundle.embedders_id)
            return self._detector.score_with_context(comments, documents, apart=True).verdicts


ROUTES: dict[tuple[str, str], Callable[[Api, Reviewer, Any], object]] = {
    ("GET", "/api/about"): Api.about,
    ("POST", "/api/score"): Api.score,
    ("POST", "/api/score/batch"): Api.score_batch,
    ("GET", "/api/flags"): Api.flags,
    ("POST", "/api/feedback"): Api.feedback,
    ("GET", "/api/queue"): Api.queue,
    ("POST", "/api/queue/changes"): Api.changes,
    ("POST", "/api/reviews"): Api.review,
    ("GET", "/api/quality"): Api.quality,
    ("GET", "/api/alerts"): Api.alerts,
    ("POST", "/api/alerts/changes"): Api.alert_changes,
    ("POST", "/api/alerts/close"): Api.close_alert,
}


def _comment(caller: Reviewer, asked: shapes.ScoreRequest) -> Comment:
    if not asked.text.strip():
        raise BadComment("text is empty; give the comment to score")
    names = typed_fields(asked.subreddit, asked.author, asked.platform)
    comment = parse_comment(
        {"body": asked.text, "parent_text": asked.parent, **names}, escaped=False
    )
    if caller.subreddits and comment.author:
        abort(403, "A personal token can't give an author, whose record covers other subreddits.")
    if caller.subreddits and comment.subreddit_key not in (None, *caller.subreddits):
        refuse_other_subreddits(caller)
    return comment


def _alert_share(key: str | None, counts: AlertCounts) -> shapes.AlertShare:
    closed = counts.needed + counts.not_needed
    share = wilson(counts.needed, closed) if closed else ()
    return shapes.AlertShare(key and shown_name(key), counts.open, counts.needed, closed, *share)


def _item(row: Any, answers: list[Review], thread_title: str | None) -> shapes.Item:
    is_reply = row.parent_id not in (None, row.link_id) and not row.parent_id.startswith("t3_")
    is_top_level = row.parent_id is not None and not is_reply
    title = row.link_title or thread_title or (row.parent_text if is_top_level else None)
    given = row.parent_text if row.parent_text != title else None
    # Beside a title, any other text that came with a reply is its parent's.
    parent = row.parent_body or (given if title and is_reply else None)
    unsure = None if parent or title else given
    opinion = row.grader and shapes.Opinion(row.grader, row.grade, row.hostile)
    texts = parent, title, unsure
    stamps = zlib.crc32(repr((row.body, texts)).encode()), reviews.body_stamp(row.body)
    return shapes.Item(*to_scored_comment(row), *texts, not is_top_level, answers, opinion, *stamps)

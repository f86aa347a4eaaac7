"""New posts, edits and deletions from one forum."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.discourse import metrics
from deadpan.worker.platforms.discourse.client import PAGE, Category, DiscourseClient
from deadpan.worker.platforms.discourse.deletions import DeletionCheck
from deadpan.worker.platforms.discourse.posts import DISCOURSE, Position, Post
from deadpan.worker.platforms.platform import Refused, Update
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.service.metrics import OUTAGES
from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
MOST_PAGES = 100
WHOLE_FORUM = ""
_SECONDS_BETWEEN_SURVEYS = 900
_PARENTS_FETCHED_A_POLL = 10
_POSTS_REMEMBERED = 100_000
_KEY_ADVICE = "A closed forum or category needs a valid key in DEADPAN_DISCOURSE_KEYS."


class DiscourseFeed:
    """One list holds every category's posts. The cursor is the highest id that we saw in it."""

    def __init__(
        self,
        host: str,
        categories: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None = None,
    ) -> None:
        self._named = sorted(categories)
        self.name, self.server = f"{DISCOURSE}:{host}/{'+'.join(self._named)}", host
        self.communities = [f"{DISCOURSE}:{host}/{name}" for name in self._named]
        self._client = DiscourseClient(host, settings, lifecycle)
        self._settings, self._lifecycle = settings, lifecycle
        self._retry = partial(lifecycle.retry, host)
        rest = settings.discourse_deletion_check_interval
        self._deletions = DeletionCheck(self._client, database, rest) if database and rest else None
        self._survey = Interval(_SECONDS_BETWEEN_SURVEYS, lifecycle.clock)
        self._cursor: int | None = None
        self._first = True
        self._categories: dict[int, Category | None] = {}
        self._unreadable: set[str] = set()
        self._rejected: set[str] = set()
        self._seen: dict[str | None, int | None] = {}
        """By a comment's id, a hash of its text, or None if it is gone."""
        metrics.LAST_POLL.labels(host).set(time.time())
        for kind in ("comment", "deletion", "restoration"):
            metrics.COMMENTS.labels(host, kind)
        metrics.GAPS.labels(host)
        OUTAGES.labels(host)

    def check(self) -> None:
        self._latest(None)
        for name in self._named:
            if problem := self._problem_with(name):
                raise UserError(problem)

    def resume(self, community: str, cursor: str) -> None:
        self._cursor = min(int(cursor), self._cursor or int(cursor))

    def next_update(self) -> Update:
        if not self._first:
            self._lifecycle.wait(self._settings.discourse_poll_interval.total_seconds())
        rejections: list[Rejection] = []
        posts = self._page_back(rejections)
        if self._survey.due():
            self._survey_categories()
        self._first = False
        comments = self._messages(posts, rejections)
        for change in self._deletions.check_some() if self._deletions else ():
            comments += self._if_changed(change)
        if len(self._seen) > _POSTS_REMEMBERED:
            self._seen = dict(list(self._seen.items())[-_POSTS_REMEMBERED // 2 :])
            self._rejected.clear()

        for comment in comments:
            metrics.COMMENTS.labels(self.server, comment.type).inc()
        metrics.LAST_POLL.labels(self.server).set(time.time())
        self._cursor = posts[-1].id if posts else self._cursor
        cursors = dict.fromkeys(self.communities, str(self._cursor)) if self._cursor else {}
        return Update(comments, cursors, rejections)

    def _latest(self, before: int | None) -> list[object]:
        try:
            return self._client.latest(before)
        except Refused as error:
            said = f"Can't read posts, as {error}. {_KEY_ADVICE}"
            raise UserError(said) if self._first else Outage(said) from error

    def _page_back(self, rejections: list[Rejection]) -> list[Post]:
        """Oldest first, back to the cursor. With none, as far as posts count as live."""
        horizon = time.time() - self._settings.max_live_age.total_seconds()
        posts: dict[int, Post] = {}
        before = None
        for _ in range(MOST_PAGES):
            page = []
            for fields in self._retry(partial(self._latest, before)):
                try:
                    page.append(msgspec.convert(fields, Post))
                except msgspec.ValidationError as error:
                    self._reject(self.server, f"not a post as we know them: {error}", rejections)
            posts |= {post.id: post for post in page}
            # Older versions list a range of 50 ids, in which we may be able to see no post.
            before = min(
                [post.id for post in page] + ([before - PAGE] if before else []), default=0
            )
            is_old = all(post.created_at.timestamp() < horizon for post in page[-1:])
            if before <= (self._cursor or 0) or (is_old and not self._cursor):
                break
        else:
            metrics.GAPS.labels(self.server).inc()
            log.warning("%d pages of %s weren't enough: some are missing.", MOST_PAGES, self.server)
        return [posts[number] for number in sorted(posts)]

    def _survey_categories(self) -> None:
        """A category may have been renamed or closed since we last asked."""
        self._categories.clear()
        problems = {n: p for n in self._named if (p := self._retry(partial(self._problem_with, n)))}
        if self._first and len(problems) == len(self._named):
            raise UserError(" ".join(problems.values()))
        for name in problems.keys() - self._unreadable:
            log.error("%s Going on without it.", problems[name])
        self._unreadable = set(problems)
        metrics.UNREADABLE.labels(self.server).set(len(problems))

    def _problem_with(self, name: str) -> str | None:
        try:
            if name != WHOLE_FORUM:
                self._client.find_category(name)
        except Refused as error:
            return f"Can't read {self.server}/{name}, as {error}: check its name. {_KEY_ADVICE}"
        return None

    def _community(self, post: Post) -> str | None:
        """None unless the user wants it. A restricted category must have been named itself."""
        lineage: list[Category] = []
        number = post.category_id
        while number and all(category.id != number for category in lineage):
            if number not in self._categories:
                self._categories[number] = None
                with suppress(Refused):
                    self._categories[number] = self._retry(partial(self._client.category, number))
            if not (category := self._categories[number]):
                return None
            lineage.insert(0, category)
            number = category.parent_category_id
        if not lineage:
            return None
        slugs = [unquote(c.slug).lower() or f"{c.id}-category" for c in lineage]
        paths = ["/".join(slugs[:depth]) for depth in range(len(slugs) + 1)]
        covering = paths[-1:] if lineage[-1].read_restricted else paths
        return f"{self.server}/{paths[-1]}" if set(covering) & set(self._named) else None

    def _messages(self, posts: Sequence[Post], rejections: list[Rejection]) -> list[Comment]:
        """For those that are new to us or have changed, after the parents that we had to fetch."""
        forum, comments = self._client.forum, []
        wanted = [post for post in posts if post.is_conversation and self._community(post)]
        for post in [*self._fetch_parents(wanted), *wanted]:
            try:
                if post.gone:
                    comments += self._if_changed(forum.deletion(post.position))
                elif post.raw is not None and post.is_conversation:
                    message = forum.message(post, self._community(post), post.topic_title)
                    comments += self._if_changed(message)
            except BadComment as cause:
                self._reject(forum.comment_id(post.position), str(cause), rejections)
        return comments

    def _fetch_parents(self, posts: Sequence[Post]) -> list[Post]:
        """A few of those that we have never seen. A failure never holds up their replies."""
        listed, id_of = {post.position for post in posts}, self._client.forum.comment_id
        replies: dict[Position, Post] = {}
        for post in reversed(posts):
            is_new = not post.gone and id_of(post.position) not in self._seen
            parent = post.parent
            if is_new and parent and parent not in listed and id_of(parent) not in self._seen:
                replies[parent] = post
        parents = []
        with suppress(Outage):
            for position, reply in list(replies.items())[:_PARENTS_FETCHED_A_POLL]:
                with suppress(Refused):
                    topic = {"category_id": reply.category_id, "topic_title": reply.topic_title}
                    parents.append(replace(self._client.post(position), **topic))
        return sorted(parents, key=lambda post: post.id)

    def _if_changed(self, message: Comment) -> list[Comment]:
        version = None if message.type == "deletion" else hash(message.body)
        is_known, earlier = message.id in self._seen, self._seen.get(message.id)
        self._seen[message.id] = version
        if is_known and earlier == version:
            return []
        return [replace(message, type="restoration") if is_known and earlier is None else message]

    def _reject(self, where: str, cause: str, rejections: list[Rejection]) -> None:
        """Once, though it is listed at every poll."""
        if where + cause not in self._rejected:
            self._rejected.add(where + cause)
            rejections.append(Rejection(where, cause, "live"))

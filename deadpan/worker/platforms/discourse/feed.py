"""New posts, edits and deletions from one forum."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms import metrics, polling
from deadpan.worker.platforms.discourse.client import PAGE, Category, DiscourseClient
from deadpan.worker.platforms.discourse.deletions import DiscourseCheck
from deadpan.worker.platforms.discourse.posts import DISCOURSE, Position, Post
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.store.database import Database

WHOLE_FORUM = ""
_SECONDS_BETWEEN_SURVEYS = 900
_PARENTS_FETCHED_A_POLL = 10
_KEY_ADVICE = "A closed forum or category needs a valid key in DEADPAN_DISCOURSE_KEYS."


class DiscourseFeed(polling.SiteFeed):
    """One list holds every category's posts. The cursor is the highest id that we saw in it."""

    def __init__(
        self,
        host: str,
        categories: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None = None,
    ) -> None:
        self._client, self._settings = DiscourseClient(host, settings, lifecycle), settings
        changes = DiscourseCheck(self._client, database, settings.discourse_deletion_check_interval)
        interval = settings.discourse_poll_interval
        super().__init__(host, metrics.DISCOURSE, interval, changes, lifecycle)
        self._named = sorted(categories)
        self.name = f"{DISCOURSE}:{host}/{'+'.join(self._named)}"
        self.communities = [f"{DISCOURSE}:{host}/{name}" for name in self._named]
        self._survey = Interval(_SECONDS_BETWEEN_SURVEYS, lifecycle.clock)
        self._cursor: int | None = None
        self._categories: dict[int, Category | None] = {}

    def check(self) -> None:
        self._latest(None)
        for name in self._named:
            if problem := self._problem_with(name):
                raise UserError(problem)

    def resume(self, community: str, cursor: str) -> None:
        self._cursor = min(int(cursor), self._cursor or int(cursor))

    def _poll(self) -> tuple[list[Comment], dict[str, str]]:
        posts = self._page_back()
        if self._survey.due():
            self._survey_categories()
        self._cursor = posts[-1].id if posts else self._cursor
        cursors = dict.fromkeys(self.communities, str(self._cursor)) if self._cursor else {}
        return self._messages(posts), cursors

    def _latest(self, before: int | None) -> list[object]:
        try:
            return self._client.latest(before)
        except Refused as error:
            said = f"Can't read posts, as {error}. {_KEY_ADVICE}"
            raise UserError(said) if self._first else Outage(said) from error

    def _page_back(self) -> list[Post]:
        """Read back to the cursor or, with none, as far as posts are live. The oldest is first."""
        horizon = time.time() - self._settings.max_live_age.total_seconds()
        posts: dict[int, Post] = {}
        before = None
        for _ in range(polling.MOST_PAGES):
            page = []
            for fields in self._retry(partial(self._latest, before)):
                try:
                    page.append(msgspec.convert(fields, Post))
                except msgspec.ValidationError as error:
                    self._reject(self.server, f"not a post as we know them: {error}")
            posts |= {post.id: post for post in page}
            # Older versions list a range of 50 ids, in which we may be able to see no post.
            before = min(
                [post.id for post in page] + ([before - PAGE] if before else []), default=0
            )
            is_old = all(post.created_at.timestamp() < horizon for post in page[-1:])
            if before <= (self._cursor or 0) or (is_old and not self._cursor):
                break
        else:
            self._note_gap(self.server)
        return [posts[number] for number in sorted(posts)]

    def _survey_categories(self) -> None:
        """A category may have been renamed or closed since we last asked."""
        self._categories.clear()
        problems = {name: self._retry(partial(self._problem_with, name)) for name in self._named}
        if self._first and all(problems.values()):
            raise UserError(" ".join(filter(None, problems.values())))
        for name, problem in problems.items():
            self._unreadable.note(f"{self.server}/{name}", problem)

    def _problem_with(self, name: str) -> str | None:
        try:
            if name != WHOLE_FORUM:
                self._client.find_category(name)
        except Refused as error:
            return f"Can't read {self.server}/{name}, as {error}: check its name. {_KEY_ADVICE}"
        return None

    def _community(self, post: Post) -> str | None:
        """Name the post's community if the user wants it. A restricted one must be named itself."""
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

    def _messages(self, posts: Sequence[Post]) -> list[Comment]:
        """Turn the wanted posts into messages, after any parents that we had to fetch."""
        forum, comments = self._client.forum, []
        wanted = [post for post in posts if post.is_conversation and self._community(post)]
        for post in [*self._fetch_parents(wanted), *wanted]:
            try:
                if post.gone:
                    comments.append(forum.deletion(post.position))
                elif post.raw is not None and post.is_conversation:
                    comments.append(forum.message(post, self._community(post), post.topic_title))
            except BadComment as cause:
                self._reject(forum.comment_id(post.position), cause)
        return comments

    def _fetch_parents(self, posts: Sequence[Post]) -> list[Post]:
        """Fetch a few parents that we have never seen. A failure never holds up their replies."""
        listed, id_of = {post.position for post in posts}, self._client.forum.comment_id
        replies: dict[Position, Post] = {}
        for post in reversed(posts):
            is_new = not post.gone and id_of(post.position) not in self._versions
            parent = post.parent
            if is_new and parent and parent not in listed and id_of(parent) not in self._versions:
                replies[parent] = post
        parents = []
        with suppress(Outage):
            for position, reply in list(replies.items())[:_PARENTS_FETCHED_A_POLL]:
                with suppress(Refused):
                    topic = {"category_id": reply.category_id, "topic_title": reply.topic_title}
                    parents.append(replace(self._client.post(position), **topic))
        return sorted(parents, key=lambda post: post.id)

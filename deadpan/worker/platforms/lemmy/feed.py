"""New comments and deletions from one instance."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms import metrics, polling
from deadpan.worker.platforms.lemmy.client import Community, LemmyClient
from deadpan.worker.platforms.lemmy.deletions import LemmyCheck
from deadpan.worker.platforms.lemmy.views import CommentView
from deadpan.worker.platforms.platform import Refused
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.store.database import Database

SECONDS_BETWEEN_SWEEPS = 300
WHOLE_INSTANCE = ""
_OVERLAP_SECONDS = 120
_PARENTS_FETCHED_A_POLL = 20


class LemmyFeed(polling.SiteFeed):
    """Each community's cursor is the time of its last poll.

    A list is in order of writing, so a comment that federates late turns up below ones that we
    know. Now and then a sweep reads back as far as comments count as live, and finds those.
    """

    def __init__(
        self,
        host: str,
        communities: Sequence[str],
        settings: Settings,
        lifecycle: Lifecycle,
        database: Database | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._client = LemmyClient(host, settings, lifecycle, signed_in=True)
        changes = LemmyCheck(self._client, database, settings.lemmy_deletion_check_interval)
        super().__init__(host, metrics.LEMMY, settings.lemmy_poll_interval, changes, lifecycle)
        self._named, self._settings, self._clock = communities, settings, clock
        self._polled = [WHOLE_INSTANCE] if WHOLE_INSTANCE in communities else sorted(communities)
        self.name = f"lemmy:{'+'.join(self._polled)}@{host}"
        self.communities = [f"lemmy:{name}@{host}" for name in self._polled]
        self._polled_at = dict.fromkeys(self.communities, clock())
        self._sweep = Interval(SECONDS_BETWEEN_SWEEPS, lifecycle.clock)
        self._found: dict[str, Community] = {}
        self._ids: polling.Recent[int, str] = polling.Recent()
        """The ids of the comments that we have seen, by their numbers on this instance."""
        metrics.LEMMY.comments.labels(host, "bot")

    def check(self) -> None:
        for name in self._polled:
            try:
                found = self._client.community(f"{name}@{self.server}") if name else None
                page = self._client.newest(found.number if found else None, None)
                if found and found.restriction and not page.views:
                    self._refuse_unseen(name, found)
            except Refused as error:
                said = f"Can't read {name}@{self.server}, as {error}: check its name."
                raise UserError(said) from error

    def resume(self, community: str, cursor: str) -> None:
        self._polled_at[community] = min(float(cursor), self._polled_at[community])

    def _poll(self) -> tuple[list[Comment], dict[str, str]]:
        began = self._clock()
        # While we can read nothing, every poll asks about every community.
        sweeping = self._sweep.due() or len(self._unreadable) == len(self._polled)
        reach = self._settings.max_live_age.total_seconds() if sweeping else _OVERLAP_SECONDS
        views: dict[int, CommentView] = {}
        for name, key in zip(self._polled, self.communities, strict=True):
            label, problem = f"{name}@{self.server}", None
            if label in self._unreadable and not sweeping:
                continue
            try:
                for view in self._page_back(name, self._polled_at[key] - reach):
                    views[view.number] = view
                self._polled_at[key] = began
            except Refused as error:
                problem = f"Can't read {label}, as {error}."
                self._found.pop(name, None)
            self._unreadable.note(label, problem)
        if self._first and len(self._unreadable) == len(self._polled):
            raise UserError(f"{self.server} lets us read none of these: check their names.")
        return self._messages(views), {key: str(at) for key, at in self._polled_at.items()}

    def _page_back(self, name: str, horizon: float) -> Iterator[CommentView]:
        """Each page is tried again by itself, so a rate limit doesn't send us back to the first."""
        label = f"{name}@{self.server}"
        if name and name not in self._found:
            self._found[name] = self._retry(partial(self._client.community, label))
        community, following = self._found.get(name), None
        number = community.number if community else None
        for _ in range(polling.MOST_PAGES):
            page = self._retry(partial(self._client.newest, number, following))
            if community and community.restriction and not (page.views or following):
                self._refuse_unseen(name, community)
            yield from (view for view in page.views if name or self._is_covered_by_instance(view))
            for faulty, cause in page.unreadable.items():
                self._reject(f"{self.server}, comment {faulty}", cause)
            following = page.next
            if not following or not page.views or page.views[-1].published < horizon:
                return
        self._note_gap(label)

    def _is_covered_by_instance(self, view: CommentView) -> bool:
        """Our account may see a private community, but we store only one that the user named."""
        is_named = view.community.partition("@")[0].lower() in self._named
        return view.community.endswith(f"@{self.server}") and (is_named or not view.private)

    def _refuse_unseen(self, name: str, community: Community) -> None:
        """Lemmy answers for such a community, and lists none of its comments to a stranger."""
        if community.is_empty:
            self._found.pop(name, None)  # The next poll asks whether it still is.
            return
        cause = f"it is {community.restriction}, and shows us no comment"
        if self._first and not self._client.has_account:
            raise UserError(
                f"Can't read {name}@{self.server}, as {cause}: set DEADPAN_LEMMY_ACCOUNT and "
                "DEADPAN_LEMMY_PASSWORD to an account there that can see it."
            )
        raise Refused(cause)

    def _messages(self, views: dict[int, CommentView]) -> list[Comment]:
        """Turn comments into messages, in the order that the instance got them.

        A parent that we fetch is stored like any comment, so that erasure can find its text.
        """
        client = self._client
        platform, links = self._retry(lambda: (client.api.platform, client.link("")))
        fetched = self._fetch_parents(views)
        for number, view in (views | fetched).items():
            if view.by_bot and number not in self._ids:
                metrics.LEMMY.comments.labels(self.server, "bot").inc()
            self._ids[number] = view.ap_id
        comments = []
        for number, view in sorted((views | fetched).items()):
            link = f"{links}{number}"
            try:
                if not view.by_bot:
                    comments.append(view.as_message(platform, link, *self._parent(view, fetched)))
            except BadComment as cause:
                self._reject(link, cause)
        return comments

    def _fetch_parents(self, views: dict[int, CommentView]) -> dict[int, CommentView]:
        """Fetch a few parents that we have never seen. A failure never holds up their replies."""
        wanted = dict.fromkeys(
            view.parent_number
            for _, view in sorted(views.items(), reverse=True)
            if not (view.gone or view.by_bot or self._versions.get(view.ap_id))
        )
        missing = [n for n in wanted if n and n not in views and n not in self._ids]
        parents = {}
        for number in missing[:_PARENTS_FETCHED_A_POLL]:
            try:
                parents[number] = self._client.comment(number)
            except Refused:
                continue
            except Outage:
                break
        return parents

    def _parent(
        self, view: CommentView, fetched: dict[int, CommentView]
    ) -> tuple[str | None, str | None]:
        """Give the parent's id, and its text if we just fetched it: Kafka may deliver it later."""
        if not (number := view.parent_number):
            return None, None
        parent = fetched.get(number)
        text = parent.body if parent and not parent.by_bot else None
        # For a comment that was written on this instance, its link is its ap_id.
        return self._ids.get(number) or self._client.link(number), text

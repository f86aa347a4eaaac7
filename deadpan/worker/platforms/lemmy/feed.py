"""New comments and deletions from one instance."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

from msgspec.structs import replace

from deadpan.errors import BadComment, Outage, UserError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.worker.config.settings import Settings
from deadpan.worker.platforms.lemmy import metrics
from deadpan.worker.platforms.lemmy.client import Community, LemmyClient
from deadpan.worker.platforms.lemmy.deletions import DeletionCheck
from deadpan.worker.platforms.lemmy.views import View
from deadpan.worker.platforms.platform import Refused, Update
from deadpan.worker.service.lifecycle import Interval, Lifecycle
from deadpan.worker.service.metrics import OUTAGES
from deadpan.worker.store.database import Database

log = logging.getLogger(__name__)
MOST_PAGES = 100
SECONDS_BETWEEN_SWEEPS = 300
WHOLE_INSTANCE = ""
_OVERLAP_SECONDS = 120
_PARENTS_FETCHED_A_POLL = 20
_COMMENTS_REMEMBERED = 100_000


class _Version(NamedTuple):
    ap_id: str
    text_hash: int | None
    """None if the comment is gone."""

    @classmethod
    def of(cls, view: View) -> Self:
        return cls(view.ap_id, None if view.gone else hash((view.body, view.official)))


class LemmyFeed:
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
        self._communities = (
            [WHOLE_INSTANCE] if WHOLE_INSTANCE in communities else sorted(communities)
        )
        self._named = communities
        self.name, self.server = f"lemmy:{'+'.join(self._communities)}@{host}", host
        self.communities = [f"lemmy:{name}@{host}" for name in self._communities]
        self._client = LemmyClient(host, settings, lifecycle, signed_in=True)
        self._settings, self._lifecycle, self._clock = settings, lifecycle, clock
        rest = settings.lemmy_deletion_check_interval
        self._deletions = DeletionCheck(self._client, database, rest) if database and rest else None
        self._sweep = Interval(SECONDS_BETWEEN_SWEEPS, lifecycle.clock)
        self._polled_at, self._first = dict.fromkeys(self.communities, clock()), True
        self._found: dict[str, Community] = {}
        self._unreadable: set[str] = set()
        self._rejected: set[str] = set()
        self._seen: dict[int, _Version] = {}
        """By a comment's number."""
        metrics.LAST_POLL.labels(host).set(clock())
        for kind in ("comment", "deletion", "restoration", "bot"):
            metrics.COMMENTS.labels(host, kind)
        metrics.GAPS.labels(host)
        OUTAGES.labels(host)

    def check(self) -> None:
        for name in self._communities:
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

    def next_update(self) -> Update:
        if not self._first:
            self._lifecycle.wait(self._settings.lemmy_poll_interval.total_seconds())
        began, sweeping = self._clock(), self._sweep.due()
        reach = self._settings.max_live_age.total_seconds() if sweeping else _OVERLAP_SECONDS
        views: dict[int, View] = {}
        rejections: list[Rejection] = []
        for name, key in zip(self._communities, self.communities, strict=True):
            if sweeping or name not in self._unreadable:
                self._read(name, self._polled_at[key] - reach, views, rejections)
            if name not in self._unreadable:
                self._polled_at[key] = began
        if len(self._unreadable) == len(self._communities):
            self._handle_no_access()
        else:
            metrics.LAST_POLL.labels(self.server).set(self._clock())
        self._first = False

        comments = self._lifecycle.retry(self.server, partial(self._messages, views, rejections))
        for number, change in (self._deletions.check_some() if self._deletions else {}).items():
            comments.append(change)
            if change.type == "deletion":
                self._seen[number] = _Version(change.id or "", None)
        for comment in comments:
            metrics.COMMENTS.labels(self.server, comment.type).inc()
        return Update(comments, {key: str(at) for key, at in self._polled_at.items()}, rejections)

    def _handle_no_access(self) -> None:
        if self._first:
            raise UserError(f"{self.server} lets us read none of these: check their names.")
        # A new interval is due at once, so the next poll asks again.
        self._sweep = Interval(SECONDS_BETWEEN_SWEEPS, self._lifecycle.clock)

    def _read(
        self, name: str, horizon: float, views: dict[int, View], rejections: list[Rejection]
    ) -> None:
        try:
            self._page_back(name, horizon, views, rejections)
        except Refused as error:
            if name not in self._unreadable:
                log.error("Can't read %s@%s, as %s. Going on without it.", name, self.server, error)
            self._unreadable.add(name)
            self._found.pop(name, None)
        else:
            if name in self._unreadable:
                log.info("%s@%s can be read again.", name, self.server)
            self._unreadable.discard(name)
        metrics.UNREADABLE.labels(self.server).set(len(self._unreadable))

    def _page_back(
        self, name: str, horizon: float, views: dict[int, View], rejections: list[Rejection]
    ) -> None:
        """Each page is tried again by itself, so a rate limit doesn't send us back to the first."""
        retry = partial(self._lifecycle.retry, self.server)
        if name and name not in self._found:
            self._found[name] = retry(partial(self._client.community, f"{name}@{self.server}"))
        community, following = self._found.get(name), None
        for _ in range(MOST_PAGES):
            page = retry(
                partial(self._client.newest, community.number if community else None, following)
            )
            if community and community.restriction and not (page.views or following):
                self._refuse_unseen(name, community)
            views |= {v.number: v for v in page.views if name or self._is_covered_by_instance(v)}
            for number, cause in page.unreadable.items():
                if number not in self._rejected:
                    rejections.append(Rejection(self.server, str(cause), "live"))
            self._rejected.update(page.unreadable)
            following = page.next
            if not following or not page.views or page.views[-1].published < horizon:
                return
        metrics.GAPS.labels(self.server).inc()
        log.warning(
            "%d pages of %s@%s weren't enough: some may be missing.", MOST_PAGES, name, self.server
        )

    def _is_covered_by_instance(self, view: View) -> bool:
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

    def _messages(self, views: dict[int, View], rejections: list[Rejection]) -> list[Comment]:
        """For those that are new to us or have changed, in the order that the instance got them.

        A parent that we fetch is stored like any comment, so that erasure can find its text.
        """
        platform = self._client.api.platform
        new = {n: v for n, v in sorted(views.items()) if self._seen.get(n) != _Version.of(v)}
        parents = self._fetch_parents(list(new.values()), views)
        known, comments = views | parents, []
        for number, view in sorted((new | parents).items()):
            earlier = self._seen.get(number)
            self._seen[number] = _Version.of(view)
            if view.by_bot:
                metrics.COMMENTS.labels(self.server, "bot").inc()
                continue
            link = self._client.link(number)
            try:
                comment = view.as_message(platform, link, *self._parent(view, known, parents))
                if earlier and earlier.text_hash is None and not view.gone:
                    comment = replace(comment, type="restoration")
                comments.append(comment)
            except BadComment as cause:
                rejections.append(Rejection(link, str(cause), "live"))
        if len(self._seen) > _COMMENTS_REMEMBERED:
            self._seen = dict(list(self._seen.items())[-_COMMENTS_REMEMBERED // 2 :])
        if len(self._rejected) > _COMMENTS_REMEMBERED:
            self._rejected.clear()
        return comments

    def _fetch_parents(self, new: Sequence[View], views: dict[int, View]) -> dict[int, View]:
        """A few of those that we have never seen. A failure never holds up their replies."""
        wanted = (view.parent_number for view in reversed(new) if not (view.gone or view.by_bot))
        missing = [n for n in dict.fromkeys(wanted) if n and n not in views and n not in self._seen]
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
        self, view: View, known: dict[int, View], fetched: dict[int, View]
    ) -> tuple[str | None, str | None]:
        """Its id and, if it has only now been fetched, its text: Kafka may deliver it later."""
        if not (number := view.parent_number):
            return None, None
        if parent := known.get(number):
            return parent.ap_id, parent.body if number in fetched and not parent.by_bot else None
        # For a comment that was written on this instance, its link is its ap_id.
        return self._seen.get(number, (self._client.link(number),))[0], None

"""What a platform offers: its new comments and deletions, and a way to report to its moderators."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from deadpan.errors import DeadpanError
from deadpan.messages.comment import Comment
from deadpan.messages.dead_letter import Rejection
from deadpan.messages.verdict import Verdict


class Update(NamedTuple):
    comments: Sequence[Comment]
    """Oldest first, each with an id and a link. `Comment.deletion` stands for one that is gone."""
    cursors: Mapping[str, str] = {}
    """For each community that was read, what `resume` needs to go on from here."""
    rejections: Sequence[Rejection] = ()


class Feed(Protocol):
    """It is polled in a thread of its own, so it may block."""

    @property
    def name(self) -> str:
        """Names it and all that it reads, as in `reddit:boardgames+gardening`."""

    @property
    def communities(self) -> Sequence[str]:
        """The names under which its cursors are saved, as in `reddit:boardgames`."""

    @property
    def server(self) -> str | None:
        """What readiness waits for: the name that the feed gives to `Lifecycle.retry`.

        It is None for a pipe, which is read until it ends by itself.
        """

    def check(self) -> None:
        """Raises `UserError` or `Outage` unless each community can be read now."""

    def resume(self, community: str, cursor: str) -> None:
        """Called for each saved cursor, before any poll. Giving a comment twice is fine."""

    def next_update(self) -> Update | None:
        """Waits its turn and waits out outages. None means that the feed has ended."""


class Refused(DeadpanError):
    """The platform won't show us this comment, or won't take the report. Trying again is no use."""


class Unanswered(DeadpanError):
    """The report went out and no answer came back, so it may or may not have been made."""


class Target(NamedTuple):
    """A flagged comment as it is now."""

    handle: str
    """What the platform calls it in a report."""
    body: str
    thread: str
    """The post's title and flair."""
    gone: bool
    exempt: bool
    """It is official or our own, or moderators have approved it or set it to ignore reports."""


class Reporter(Protocol):
    """Its methods raise `Outage` where trying again is safe, and else `Refused`."""

    @property
    def server(self) -> str: ...

    @property
    def account(self) -> str:
        """As in `u/my_bot` or `my_bot@lemmy.example`."""

    def sign_in(self) -> None:
        """Raises `UserError` if the account can't be used."""

    def find(self, flag: Verdict, *, with_thread: bool) -> Target: ...

    def report(self, target: Target, reason: str) -> None:
        """May also raise `Unanswered`."""

"""What a platform offers: its new comments and deletions, and a way to report to its moderators."""

from abc import ABC, abstractmethod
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


class Feed(ABC):
    """A feed is polled in a thread of its own, so it may block."""

    name: str
    """Names the feed and all that it reads, as in `reddit:boardgames+gardening`."""
    communities: Sequence[str] = ()
    """The names under which its cursors are saved, as in `reddit:boardgames`."""
    server: str | None = None
    """The name that readiness waits for. A pipe has none, and is read until it ends."""

    def check(self) -> None:  # noqa: B027
        """Raise `UserError` or `Outage` unless each community can be read now."""

    def resume(self, community: str, cursor: str) -> None:  # noqa: B027
        """Take a saved cursor, before the first poll. It is fine to give a comment again."""

    @abstractmethod
    def next_update(self) -> Update | None:
        """Wait for the next poll, and through any outage. None means that the feed has ended."""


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

    server: str
    account: str
    """The account's name, as in `u/my_bot` or `my_bot@lemmy.example`."""

    def sign_in(self) -> None:
        """Raises `UserError` if the account can't be used."""

    def find(self, flag: Verdict, *, with_thread: bool) -> Target: ...

    def report(self, target: Target, reason: str) -> None:
        """May also raise `Unanswered`."""

"""`--subreddit`, `--since` and `--until`."""

from dataclasses import dataclass
from functools import cached_property

from deadpan.messages.comment import Comment
from deadpan.messages.names import community_label
from deadpan.messages.times import iso_time


@dataclass(frozen=True)
class Filters:
    subreddits: tuple[str, ...] = ()
    """Lower-cased and sorted; empty means all."""
    since: int | None = None
    until: int | None = None
    """The first second that is left out."""

    def __str__(self) -> str:
        return f"{'+'.join(self.subreddits)}:{self.since}:{self.until}"

    def in_words(self) -> str:
        names = " or ".join(map(community_label, self.subreddits))
        limits = [
            names and f"of {names}",
            "" if self.since is None else f"from {iso_time(self.since)} UTC",
            "" if self.until is None else f"before {iso_time(self.until)} UTC",
        ]
        if not any(limits):
            return "No filter was set."
        return f"Only comments {', '.join(filter(None, limits))} are counted."

    @cached_property
    def names(self) -> list[str]:
        """The subreddits' names as a row has them, without their platform."""
        return [key.partition(":")[2] or key for key in self.subreddits]

    def rule_out(self, line: str) -> bool:
        """A glance at an unparsed line, which spares parsing most of a dump."""
        if not self.subreddits:
            return False
        lowered = line.lower()
        return not any(name in lowered for name in self.names)

    def admit(self, comment: Comment) -> bool:
        """With a limit on time, a comment that has no time is left out."""
        return self.admits(comment.subreddit_key, comment.created_utc)

    def admits(self, subreddit_key: str | None, written: int | None) -> bool:
        if self.subreddits and subreddit_key not in self.subreddits:
            return False
        if written is None:
            return self.since is None and self.until is None
        return (self.since or 0) <= written and (self.until is None or written < self.until)

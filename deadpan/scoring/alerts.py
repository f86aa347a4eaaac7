"""The rule for an alert: when the hostility in a conversation adds up."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Readiness = Literal["off", "fewer", "usual", "more"]

HOSTILE = 0.15
"""A comment counts toward an alert once its hostility reaches this."""
SUM_NEEDED: dict[Readiness, float] = {"off": float("inf"), "fewer": 2.0, "usual": 1.3, "more": 0.8}
FEWEST_HOSTILE = 2
FEWEST_PEOPLE = 2
MOST_LINES = 100
"""How many of a branch's newest comments are added up."""
MOST_UNTHREADED_LINES = 20
WINDOW_SECONDS = 3600
"""Where a source gives no parents, a conversation is a thread's last comments within this time."""


class Line(NamedTuple):
    """One comment of a conversation."""

    id: str
    author: str | None
    hostility: float
    written_at: int

    @property
    def is_hostile(self) -> bool:
        return self.hostility >= HOSTILE


def conversation_up_to(lines: Sequence[Line], *, threaded: bool) -> Sequence[Line]:
    """The comments that are judged together with the last one."""
    if threaded:
        return lines[-MOST_LINES:]
    end = lines[-1].written_at
    recent = lines[-MOST_UNTHREADED_LINES:]
    return [line for line in recent if abs(end - line.written_at) <= WINDOW_SECONDS]


def needs_moderator(conversation: Sequence[Line], readiness: Readiness = "usual") -> bool:
    """Comments whose author isn't known count as different people's."""
    hostile = [line.hostility for line in conversation if line.is_hostile]
    people = {line.author or line.id for line in conversation}
    return (
        len(hostile) >= FEWEST_HOSTILE
        and len(people) >= FEWEST_PEOPLE
        and sum(hostile) >= SUM_NEEDED[readiness]
    )

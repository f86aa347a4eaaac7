"""What a message does to a comment. These are pure functions, and the order of messages is free.

Each change has a time, and the latest wins. A deletion wins a tie with a restoration. A message
that has only an id and a text is completed by its comment, whichever comes first.
"""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Source
from deadpan.scoring.policy import Policy, PolicySource
from deadpan.worker.batch import CLOCK_SKEW_SECONDS, Arrival, Outcome

_IDENTITY = ("author", "subreddit", "created_utc", "link_id")
_DETAILS = (*_IDENTITY, "parent_id", "parent_text", "link_title", "permalink")


class CommentState(Struct, frozen=True):
    """All that the store knows of one id."""

    comment: Comment | None = None
    restored_at: float = 0
    deleted_at: float | None = None
    held: Comment | None = None
    """While it is deleted: an edit that was made since, and so overtook a restoration."""
    forgotten: bool = False
    expired: bool = False
    switched_off: bool = False
    """It came live while its subreddit was off, which a bare edit of it can't tell us."""
    replaced: frozenset[str] = frozenset()
    """Earlier texts that only the order of arrival set apart from the later one."""


class BatchRules(NamedTuple):
    """What holds for a whole batch."""

    policies: PolicySource
    now: float
    max_live_age: float
    forgotten_authors: Mapping[str, int] = {}
    """When each was forgotten, by their key."""

    def policy(self, comment: Comment) -> Policy:
        return self.policies.of(comment.subreddit_key).in_thread(comment.link_title)

    def is_recent(self, moment: int | None) -> bool:
        return moment is not None and abs(self.now - moment) <= self.max_live_age

    def source(self, arrival: Arrival, comment: Comment) -> Source:
        """A comment is backfill, whoever sent it, unless it was written or edited about now."""
        changed_at = comment.created_utc and (comment.edited_utc or comment.created_utc)
        return arrival.source if self.is_recent(changed_at) else "backfill"

    def forgets(self, comment: Comment) -> bool:
        """An author's tombstone covers all that they wrote until then, and nothing later."""
        if not self.forgotten_authors:
            return False
        moment = self.forgotten_authors.get(comment.author_key or "")
        return moment is not None and not written_after(comment.created_utc, moment, self.now)


def written_after(created_utc: int | None, moment: int, now: float) -> bool:
    """A date in the future is false, so like a missing one it proves nothing."""
    return moment < (created_utc or 0) <= now + CLOCK_SKEW_SECONDS


def apply(state: CommentState, arrival: Arrival, rules: BatchRules) -> tuple[CommentState, Outcome]:
    """The state after one message, and what became of that message."""
    message = arrival.comment
    if message.hidden:
        return state, Outcome.DELETED
    if message.deleted:
        return _delete(state, arrival), Outcome.DELETED
    if state.forgotten:
        return state, Outcome.FORGOTTEN
    if state.expired and not arrival.readmitted:
        return state, Outcome.DUPLICATE
    if state.switched_off and message.bare:
        return state, Outcome.SWITCHED_OFF

    was_stored = state.comment
    if message.type == "restoration":
        state = _restore(state, message)
    if state.deleted_at is not None:
        held = None if rules.forgets(message) else message
        return _hold(state, held), Outcome.FORGOTTEN
    merged = _merge(state, arrival)
    if rules.forgets(merged.comment or message):
        return CommentState(forgotten=True), Outcome.FORGOTTEN
    is_changed = differs(was_stored, merged.comment)
    if rules.policy(merged.comment or message).mode == "off":
        # We may not store the new text, and mustn't keep the old one.
        gone = CommentState(switched_off=arrival.source == "live" or state.switched_off)
        return gone if is_changed else state, Outcome.SWITCHED_OFF
    if not was_stored:
        return merged, Outcome.SCORED
    return merged, Outcome.EDITED if is_changed else Outcome.DUPLICATE


def differs(old: Comment | None, new: Comment | None) -> bool:
    """Whether they differ in more than their times of change, and so need different verdicts."""
    if old is None or new is None or old is new:
        return old is not new
    return replace(old, edited_utc=new.edited_utc, observed_at=new.observed_at) != new


def _delete(state: CommentState, arrival: Arrival) -> CommentState:
    moment = _observed(arrival.comment)
    is_known = state.comment or state.deleted_at is not None
    # A dump has millions of rows that say "[deleted]", and each would leave a tombstone.
    if not (is_known or arrival.comment.type == "deletion" or arrival.source == "live"):
        return state
    if state.forgotten or moment < max(state.restored_at, state.deleted_at or 0):
        return state
    deleted = replace(state, comment=None, held=None, restored_at=0, deleted_at=moment)
    return _hold(deleted, state.comment or state.held)


def _hold(state: CommentState, edit: Comment | None) -> CommentState:
    """Keep an edit of a deleted comment only if it was both made and observed since."""
    deleted_at = state.deleted_at or 0
    if not edit or _observed(edit) <= deleted_at or (edit.edited_utc or 0) < int(deleted_at):
        return state
    if state.held and _version(state.held) > _version(edit):
        return state
    return replace(state, held=edit)


def _restore(state: CommentState, message: Comment) -> CommentState:
    moment = _observed(message)
    if moment <= max(state.restored_at, state.deleted_at or 0):
        return state
    comment = state.comment or state.held
    return replace(state, comment=comment, held=None, restored_at=moment, deleted_at=None)


def _merge(state: CommentState, arrival: Arrival) -> CommentState:
    stored, message = state.comment, arrival.comment
    if not stored:
        comment = message if message.type == "comment" else replace(message, type="comment")
        return replace(state, comment=comment)
    if len({stored.author_key, message.author_key} - {None}) > 1:
        return state
    text = message if _is_newer(state, stored, arrival) else stored
    comment = replace(
        _complete(stored, message),
        type="comment",
        body=text.body,
        marker_cut=text.marker_cut if text.body != stored.body else stored.marker_cut,
        edited_utc=text.edited_utc,
        observed_at=text.observed_at,
        official=stored.official or message.official,
        approved=stored.approved or message.approved,
    )
    if text.body != stored.body and text.edited_utc == stored.edited_utc:
        return replace(state, comment=comment, replaced=state.replaced | {stored.body})
    return replace(state, comment=comment)


def _complete(stored: Comment, message: Comment) -> Comment:
    """The stored comment, with any of its identity that it lacked and the message has."""
    if not any(getattr(stored, name) is None and getattr(message, name) for name in _IDENTITY):
        return stored
    whole, other = (message, stored) if stored.bare else (stored, message)
    lacking = [name for name in _DETAILS if getattr(whole, name) is None]
    return replace(whole, **{name: getattr(other, name) for name in lacking})


def _is_newer(state: CommentState, stored: Comment, arrival: Arrival) -> bool:
    message = arrival.comment
    # A restoration gives the text as it then was, so it beats all that was observed before it.
    old, new = (
        (_observed(comment) >= state.restored_at, comment.edited_utc or 0)
        for comment in (stored, message)
    )
    if old != new:
        return new > old
    # With no time of edit to go by, only a live source gives the text as it is now.
    if arrival.source != "live" or _observed(message) < _observed(stored):
        return False
    is_repeat = message.body == stored.body or message.body in state.replaced
    return message.bare or not is_repeat


def _version(comment: Comment) -> tuple[int, float]:
    return comment.edited_utc or 0, _observed(comment)


def _observed(comment: Comment) -> float:
    return comment.observed_at or 0

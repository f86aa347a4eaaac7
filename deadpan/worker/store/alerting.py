"""Raising alerts, and adding later comments to them, in a batch's transaction.

It reads a bounded number of comments, and only in branches that have an alert or new hostility.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Source
from deadpan.scoring.alerts import (
    HOSTILE,
    MOST_LINES,
    WINDOW_SECONDS,
    Line,
    conversation_up_to,
    needs_moderator,
)
from deadpan.scoring.policy import Policy
from deadpan.worker.store.alert_tables import alert_comments, alerts
from deadpan.worker.store.branches import is_threaded
from deadpan.worker.store.bulk import insert_new, newest_of_each, one_of, upsert
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.plans import Transition
from deadpan.worker.store.tables import comments

_MOST_COMMENTS = 200
_MOST_WITH_HOSTILE = 300
"""An alert that is full takes only hostile comments, and at this size no more of those."""
_OF_LINE = "id", "author_key", "hostility", "official", "created_utc", "scored_at"
_OF_CLOSING = "outcome", "closed_by", "closed_at"
AlertRow = dict[str, Any]


class AlertUpdate:
    """What one batch does to alerts. It takes the same few statements for any number of them."""

    def __init__(self, connection: Connection, salt: bytes, rules: BatchRules) -> None:
        self._connection, self._salt, self._rules = connection, salt, rules
        self._rows: dict[str, AlertRow] = {}
        self._joining: dict[str, list[Line]] = defaultdict(list)
        self._raised: list[Source] = []
        self._edited_members: Collection[str] = ()

    def run(self, plan: Sequence[Transition], joined: Collection[int]) -> list[Source]:
        """Returns the source of each alert that was raised or became live.

        `joined` are the branches that have just gained comments which were stored earlier.
        """
        changes = defaultdict(list)
        for change in plan:
            if change.cause and change.branch:
                changes[change.branch].append(change)
        if not changes:
            return []
        self._mark_edited([change for change in plan if change.assessment and change.filing])
        query = select(alerts).where(one_of(self._connection, alerts.c.branch, changes))
        rows = self._connection.execute(query.order_by(alerts.c.raised_at))
        latest = {row.branch: row._asdict() for row in rows}
        hostile = {change.branch for change in plan if change.hostility >= HOSTILE}
        if not (heated := [b for b in changes if b in hostile or b in latest or b in joined]):
            return []

        count = MOST_LINES + max(len(changes[branch]) for branch in heated)
        newest = newest_of_each(self._connection, comments.c.branch, heated, count, *_OF_LINE)
        for branch in heated:
            recent = newest[branch][-MOST_LINES - len(changes[branch]) :]
            self._follow(branch, latest.get(branch), changes[branch], recent, branch in joined)
        self._store()
        return self._raised

    def _follow(
        self,
        branch: int,
        alert: AlertRow | None,
        changes: Sequence[Transition],
        recent: Sequence[Row[Any]],
        was_joined: bool,
    ) -> None:
        """Take one branch through its changes in order, so that batch sizes don't matter."""
        threaded, policy = is_threaded(branch), self._rules.policy(changes[-1].comment)
        lines = [_line(row, policy) for row in recent]
        places = {line.id: place for place, line in enumerate(lines)}
        for change in (change for change in changes if change.id in places):
            line = lines[place := places[change.id]]
            may_raise = line.is_hostile or (was_joined and change is changes[-1])
            if alert and (threaded or abs(line.written_at - alert["updated_at"]) <= WINDOW_SECONDS):
                self._add(alert, [line])
                if line.is_hostile:
                    self._note_hostile(alert, change, line, policy)
            elif may_raise and change.id not in self._edited_members:
                # An edited comment has later ones after it.
                end = len(lines) if threaded and change.filing else place + 1
                conversation = conversation_up_to(lines[:end], threaded=threaded)
                if needs_moderator(conversation, policy.alerts):
                    alert = self._new_alert(change, line)
                    self._raise(alert, change, line, policy)
                    self._add(alert, conversation)
        if alert and was_joined:
            self._add(alert, lines)

    def _new_alert(self, change: Transition, line: Line) -> AlertRow:
        name = hashlib.blake2b(f"alert {line.id}".encode(), key=self._salt, digest_size=8)
        return {
            "id": name.hexdigest(),
            "branch": change.branch,
            "subreddit_key": change.comment.subreddit_key,
            "updated_at": line.written_at,
        }

    def _raise(self, alert: AlertRow, change: Transition, line: Line, policy: Policy) -> None:
        alert["raised_at"] = (change.filing and change.comment.edited_utc) or line.written_at
        alert["source"] = change.source
        alert["actionable"] = change.source == "live" and policy.mode == "on"
        alert["origin"] = change.cause and change.cause.full_origin
        self._raised.append(change.source)

    def _note_hostile(
        self, alert: AlertRow, change: Transition, line: Line, policy: Policy
    ) -> None:
        """A new live comment raises again an open alert of a backfill, or of shadow mode."""
        alert["updated_at"] = max(alert["updated_at"], line.written_at)
        is_new_and_live = change.source == "live" and self._rules.is_recent(line.written_at)
        was_muted = alert["source"] != "live" or (policy.mode == "on" and not alert["actionable"])
        if is_new_and_live and was_muted and not alert.get("outcome") and policy.alerts != "off":
            self._raise(alert, change, line, policy)

    def _add(self, alert: AlertRow, lines: Sequence[Line]) -> None:
        self._rows[alert["id"]] = alert
        self._joining[alert["id"]] += lines

    def _store(self) -> None:
        if not self._rows:
            return
        # A moderator may be closing one right now.
        columns = [name for name in alerts.c.keys() if name not in _OF_CLOSING]  # noqa: SIM118
        rows = [{name: alert[name] for name in columns} for alert in self._rows.values()]
        upsert(self._connection, alerts, rows)

        members, added = defaultdict(set), []
        ours = one_of(self._connection, alert_comments.c.alert_id, self._rows)
        for row in self._connection.execute(select(alert_comments).where(ours)):
            members[row.alert_id].add(row.comment_id)
        for name, lines in self._joining.items():
            for line in lines:
                room = _MOST_WITH_HOSTILE if line.is_hostile else _MOST_COMMENTS
                if line.id not in members[name] and len(members[name]) < room:
                    members[name].add(line.id)
                    member = {"alert_id": name, "comment_id": line.id}
                    added.append(member | {"is_hostile": line.is_hostile})
        insert_new(self._connection, alert_comments, added)

    def _mark_edited(self, edits: Sequence[Transition]) -> None:
        """An edit may make a comment of an alert hostile, or take its hostility back."""
        if not edits:
            return
        counted = (e for e in edits if not _is_exempt(e.comment, self._rules.policy(e.comment)))
        hostile = [edit.id for edit in counted if edit.hostility >= HOSTILE]
        member = alert_comments.c.comment_id
        is_edited = one_of(self._connection, member, [edit.id for edit in edits])
        marking = update(alert_comments).where(is_edited).returning(member)
        marking = marking.values(is_hostile=one_of(self._connection, member, hostile))
        self._edited_members = set(self._connection.scalars(marking))


def _line(row: Row[Any], policy: Policy) -> Line:
    hostility = 0.0 if _is_exempt(row, policy) else row.hostility or 0.0
    return Line(row.id, row.author_key, hostility, row.created_utc or row.scored_at)


def _is_exempt(comment: Comment | Row[Any], policy: Policy) -> bool:
    """What is never flagged adds nothing to an alert either."""
    return comment.official or comment.author_key in policy.exempt_authors

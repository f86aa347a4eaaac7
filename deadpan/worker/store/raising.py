"""Raising alerts, and adding later comments to them, in a batch's transaction.

It reads a bounded number of comments, and only in branches that have an alert or new hostility.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, update

from deadpan.messages.alert import Alert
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
from deadpan.worker.batch import Arrival
from deadpan.worker.store.alert_tables import alert_comments, alerts
from deadpan.worker.store.alerts import to_alerts
from deadpan.worker.store.branches import Branches, is_threaded
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.database import Database
from deadpan.worker.store.plans import Transition
from deadpan.worker.store.rows import Assessment
from deadpan.worker.store.tables import comments

_MOST_COMMENTS = 200
_MOST_WITH_HOSTILE = 300
"""An alert that is full takes only hostile comments, and at this size no more of those."""
_LINES = select(
    *comments.c["id", "author_key", "hostility", "official", "created_utc", "scored_at"]
)
_NEWEST_LINES = (
    _LINES.where(comments.c.branch == bindparam("branch"))
    .order_by(comments.c.seq.desc())
    .limit(bindparam("count"))
)
_MEMBERS = select(alert_comments.c.comment_id).where(alert_comments.c.alert_id == bindparam("id"))


def update_alerts(
    database: Database,
    connection: Connection,
    plan: Sequence[Transition],
    assessments: Mapping[str, Assessment],
    branches: Branches,
    joined: Collection[int],
    rules: BatchRules,
) -> list[Source]:
    """Returns the source of each alert that was raised or became live.

    `joined` are the branches that have just gained comments which were stored earlier.
    """
    changes, heated = defaultdict(list), set(joined)
    for change in plan:
        if change.cause and (branch := branches.get(change.id)):
            changes[branch].append(change)
            assessment = assessments.get(change.id)
            if assessment and (assessment.verdict.hostility or 0) >= HOSTILE:
                heated.add(branch)
    if not changes:
        return []
    query = select(alerts).where(one_of(connection, alerts.c.branch, changes))
    latest = {row.branch: row for row in connection.execute(query.order_by(alerts.c.raised_at))}
    _mark_edited(connection, plan, assessments, rules)

    raised: list[Source] = []
    for branch in sorted((heated | latest.keys()) & changes.keys()):
        follower = _Follower(database, connection, branch, latest.get(branch), rules)
        raised += follower.follow(changes[branch], was_joined=branch in joined)
    return raised


def alerts_raised_by(database: Database, arrivals: Sequence[Arrival]) -> list[Alert]:
    """The live alerts that these messages raised, in this batch or when they were last read."""
    origins = {_origin(arrival) for arrival in arrivals if not arrival.already_sent}
    with database.reading() as connection:
        query = select(alerts).where(one_of(connection, alerts.c.origin, origins))
        rows = connection.execute(query.order_by(alerts.c.raised_at)).all()
        return to_alerts(connection, [row for row in rows if row.source == "live"])


class _Follower:
    """Takes one branch through a batch's changes in order, so that batch sizes don't matter."""

    def __init__(
        self,
        database: Database,
        connection: Connection,
        branch: int,
        alert: Row[Any] | None,
        rules: BatchRules,
    ) -> None:
        self._database, self._connection, self._rules = database, connection, rules
        self._branch, self._threaded = branch, is_threaded(branch)
        self._alert = alert._asdict() if alert else None
        self._joining: list[Line] = []

    def follow(self, changes: Sequence[Transition], *, was_joined: bool) -> list[Source]:
        policy = self._policy(changes[-1])
        parameters = {"branch": self._branch, "count": MOST_LINES + len(changes)}
        rows = self._connection.execute(_NEWEST_LINES, parameters).all()
        lines = [_line(row, policy) for row in reversed(rows)]
        places = {line.id: place for place, line in enumerate(lines)}
        raised = []
        for change in changes:
            if (place := places.get(change.id)) is None:
                continue
            line = lines[place]
            is_last_chance = was_joined and change is changes[-1]
            if self._is_joined_by(line):
                self._joining.append(line)
                if line.is_hostile and self._note_hostile(change, line, policy):
                    raised.append(change.source)
            elif line.is_hostile or is_last_chance:
                # An edited comment has later ones after it.
                end = len(lines) if self._threaded and change.filing else place + 1
                conversation = conversation_up_to(lines[:end], threaded=self._threaded)
                if needs_moderator(conversation, policy.alerts):
                    self._store()
                    self._raise(change, line, policy)
                    self._joining = list(conversation)
                    raised.append(change.source)
        if was_joined:
            self._joining += lines
        self._store()
        return raised

    def _policy(self, change: Transition) -> Policy:
        assert change.after.comment
        return self._rules.policy(change.after.comment)

    def _is_joined_by(self, line: Line) -> bool:
        if not self._alert:
            return False
        return self._threaded or abs(line.written_at - self._alert["updated_at"]) <= WINDOW_SECONDS

    def _raise(self, change: Transition, line: Line, policy: Policy) -> None:
        name = hashlib.blake2b(f"alert {line.id}".encode(), key=self._database.salt, digest_size=8)
        self._alert = {
            "id": name.hexdigest(),
            "branch": self._branch,
            "subreddit_key": change.after.comment and change.after.comment.subreddit_key,
            "updated_at": line.written_at,
            **_raising(change, line, policy),
        }

    def _note_hostile(self, change: Transition, line: Line, policy: Policy) -> bool:
        """Returns whether this makes live an open alert of a backfill, or of shadow mode."""
        alert = self._alert or {}
        alert["updated_at"] = max(alert["updated_at"], line.written_at)
        is_new_and_live = change.source == "live" and self._rules.is_recent(line.written_at)
        would_change = alert["source"] != "live" or (
            policy.mode == "on" and not alert["actionable"]
        )
        if not (is_new_and_live and would_change) or alert.get("outcome") or policy.alerts == "off":
            return False
        alert |= _raising(change, line, policy)
        return True

    def _store(self) -> None:
        if not (self._alert and self._joining):
            return
        # A moderator may be closing it right now.
        ours = {
            k: v for k, v in self._alert.items() if k not in ("outcome", "closed_by", "closed_at")
        }
        upsert(self._connection, alerts, [ours])
        members = set(self._connection.scalars(_MEMBERS, {"id": ours["id"]}))
        rows = []
        for line in self._joining:
            room = _MOST_WITH_HOSTILE if line.is_hostile else _MOST_COMMENTS
            if line.id not in members and len(members) < room:
                members.add(line.id)
                rows.append(
                    {"alert_id": ours["id"], "comment_id": line.id, "is_hostile": line.is_hostile}
                )
        upsert(self._connection, alert_comments, rows)


def _raising(change: Transition, line: Line, policy: Policy) -> dict[str, Any]:
    """The columns that say how an alert was raised."""
    edited_at = change.filing and change.after.comment and change.after.comment.edited_utc
    return {
        "raised_at": edited_at or line.written_at,
        "source": change.source,
        "actionable": change.source == "live" and policy.mode == "on",
        "origin": change.cause and _origin(change.cause),
    }


def _mark_edited(
    connection: Connection,
    plan: Sequence[Transition],
    assessments: Mapping[str, Assessment],
    rules: BatchRules,
) -> None:
    """An edit may make a comment of an alert hostile, or take its hostility back."""
    by_mark = defaultdict(list)
    for change in plan:
        if change.filing and (comment := change.to_score):
            hostility = assessments[change.id].verdict.hostility
            by_mark[_counted(comment, hostility, rules.policy(comment)) >= HOSTILE].append(
                change.id
            )
    for is_hostile, ids in by_mark.items():
        edited = one_of(connection, alert_comments.c.comment_id, ids)
        connection.execute(update(alert_comments).where(edited).values(is_hostile=is_hostile))


def _line(row: Row[Any], policy: Policy) -> Line:
    counted = _counted(row, row.hostility, policy)
    return Line(row.id, row.author_key, counted, row.created_utc or row.scored_at)


def _counted(comment: Comment | Row[Any], hostility: float | None, policy: Policy) -> float:
    """What is never flagged adds nothing to an alert either."""
    is_exempt = comment.official or comment.author_key in policy.exempt_authors
    return 0.0 if is_exempt else hostility or 0.0


def _origin(arrival: Arrival) -> str:
    return f"{arrival.origin} {arrival.topic_id or ''}"

"""A delivery is a row: one flag, alert or digest, on its way to one destination."""

import hashlib
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

import sqlalchemy as sa
from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, func, select

from deadpan.messages.times import SECONDS_A_DAY
from deadpan.worker.store.bulk import insert_new, one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import Lifetime, metadata

Kind = Literal["alert", "digest", "flag"]
"""In the order in which they are sent, which is also that of the alphabet."""
_ANYWHERE = "ledger"
"""The destination of what an earlier release reported, which it didn't note."""
CLAIM_SECONDS = 10
"""How long a sender's claim lasts unless it is renewed. After a kill, the row waits this long."""
_SECONDS_KEPT = 7 * SECONDS_A_DAY


class State(StrEnum):
    """What has become of a flag, an alert or a digest. The first three are not final."""

    phrase: str

    def __new__(cls, stored: str, phrase: str = "") -> Self:
        state = str.__new__(cls, stored)
        state._value_, state.phrase = stored, phrase
        return state

    WAITING = "waiting", "waiting"
    SENDING = "sending", "waiting"
    UNGRADED = "ungraded", "waiting for a grade"
    REPORTED = "reported", "reported"
    WOULD_REPORT = "would_report", "would be reported"
    UNANSWERED = "unanswered", "sent, with no answer"
    REFUSED = "refused", "refused"
    DAILY_CAP = "daily_cap", "held back by the daily cap"
    WITHDRAWN = "withdrawn", "skipped as deleted or dealt with"
    APPROVED = "approved", "skipped as official or approved"
    BACKFILL = "backfill", "skipped as backfill"
    SHADOW = "shadow", "skipped as in shadow mode, or approved"
    TOO_OLD = "too_old", "skipped as over a day old"
    REPORTED_BEFORE = "reported_before", "skipped as handled before"
    OTHER_THREAD = "other_thread", "skipped as in another kind of thread"
    CHANGED = "changed", "skipped as not the text that was scored"
    UNCONFIRMED = "unconfirmed", "skipped as not confirmed"
    NOT_HOSTILE = "not_hostile", "skipped as not hostile"
    NO_ACCOUNT = "no_account", "not reported, as we have no account on its platform"
    UNREADABLE = "unreadable", "skipped as not a verdict"


PENDING = (State.WAITING, State.SENDING, State.UNGRADED)
SENT = (State.REPORTED, State.UNANSWERED)
_GRADED = (State.UNGRADED, State.UNCONFIRMED, State.NOT_HOSTILE)
_FINISHED = dict.fromkeys(("due_at", "content", "comment_id", "author_key"))
_WITHDRAWN = sa.case((sa.column("due_at").is_(None), sa.column("state")), else_="withdrawn")

deliveries: Table = Table(
    "deliveries",
    metadata,
    # A keyed hash of what is sent. It outlives the comment, so that nothing is sent twice.
    Column("digest", Text, primary_key=True),
    Column("destination", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("subreddit_key", Text),
    # A keyed hash of the author whose share of the cap it uses.
    Column("author_digest", Text),
    # These four are null once it is finished. `content` is a flag's JSON, or an alert's id.
    Column("due_at", Double),
    Column("content", Text),
    Column("comment_id", Text),
    Column("author_key", Text),
    Column("state", Text, nullable=False),
    # Why it is waiting, or has failed.
    Column("problem", Text),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("timeouts", Integer, nullable=False, server_default="0"),
    Column("created_at", BigInteger, nullable=False),
    Column("tried_at", Double),
    Index("deliveries_due", "destination", "due_at"),
    Index("deliveries_for_caps", "destination", "subreddit_key", "state", "tried_at"),
    Index("deliveries_by_comment", "comment_id"),
    info=Lifetime(
        "Eight days. It names a comment and its author only until it is sent, or they are erased.",
        comment_id=True,
        author_key=True,
        cleared=_FINISHED | {"state": _WITHDRAWN},
        # A day after its sender gives up, so that the sender can say what was lost.
        lapsed=lambda now: deliveries.c.created_at < now - _SECONDS_KEPT - SECONDS_A_DAY,
    ).info,
)
_c = deliveries.c


class Delivery(NamedTuple):
    kind: Kind
    digest: str
    destination: str
    content: str = ""
    subreddit_key: str | None = None
    comment_id: str | None = None
    author_key: str | None = None
    due_at: float = 0
    attempts: int = 0
    timeouts: int = 0


class Backlog(NamedTuple):
    destination: str
    state: str
    problem: str | None
    size: int


def delivery_digest(database: Database, kind: str, name: str) -> str:
    """Reddit's ids are the same with and without their prefix."""
    named = f"delivery {kind} {name.removeprefix('t1_')}".encode(errors="replace")
    return hashlib.blake2b(named, key=database.salt, digest_size=15).hexdigest()


def add_deliveries(database: Database, wanted: Sequence[Delivery], now: float) -> list[bool]:
    """Store these in one transaction. Returns whether each was new."""
    if not wanted:
        return []
    with database.writing() as connection:
        these = one_of(connection, _c.digest, [delivery.digest for delivery in wanted])
        # The comment's text had changed, so a flag for its new text gets another chance.
        connection.execute(deliveries.delete().where(these, _c.state == State.CHANGED))
        known = set(map(tuple, connection.execute(select(_c.digest, _c.destination).where(these))))
        rows, were_new = [], []
        for number, delivery in enumerate(wanted):
            key = delivery.digest, delivery.destination
            were_new.append(known.isdisjoint([key, (delivery.digest, _ANYWHERE)]))
            if were_new[-1]:
                known.add(key)
                rows.append(_new_row(database, delivery, now + number / 1e6))
        insert_new(connection, deliveries, rows)
    return were_new


def add_reported(database: Database, comment_ids: Collection[str], now: float) -> None:
    """Note flags that an earlier release has reported."""
    row = {"destination": _ANYWHERE, "kind": "flag", "state": "reported", "created_at": int(now)}
    rows = [row | {"digest": delivery_digest(database, "flag", name)} for name in comment_ids]
    with database.writing() as connection:
        insert_new(connection, deliveries, rows)


def known_digests(database: Database, destination: str, digests: Collection[str]) -> set[str]:
    query = select(_c.digest).filter_by(destination=destination)
    with database.reading() as connection:
        return set(connection.scalars(query.where(one_of(connection, _c.digest, digests))))


def claim_next(database: Database, destination: str, now: float) -> Delivery | None:
    """Claim the first delivery that is due. No other sender takes it while the claim lasts."""
    due = select(*_c[Delivery._fields]).where(_c.destination == destination, _c.due_at <= now)
    claim = {"state": "sending", "due_at": now + CLAIM_SECONDS, "tried_at": now}
    while row := database.first(due.order_by(_c.kind, _c.due_at)):
        found = Delivery._make(row)._replace(attempts=row.attempts + 1)
        if _update(database, found, _c.due_at == found.due_at, attempts=found.attempts, **claim):
            return found
    return None


def renew_claim(database: Database, delivery: Delivery, now: float) -> None:
    _update(database, delivery, _c.state == State.SENDING, due_at=now + CLAIM_SECONDS)


def postpone(
    database: Database, delivery: Delivery, state: State, problem: str | None, due_at: float
) -> None:
    values = {"state": str(state), "problem": problem, "timeouts": delivery.timeouts}
    _update(database, delivery, due_at=due_at, **values)


def finish(database: Database, delivery: Delivery, state: State, problem: str | None) -> None:
    _update(database, delivery, state=str(state), problem=problem, **_FINISHED)


def next_due(database: Database, destination: str) -> float | None:
    return database.scalar(select(func.min(_c.due_at)).filter_by(destination=destination))


def counts_for_caps(database: Database, delivery: Delivery, now: float) -> tuple[int, int]:
    """How much of its community's cap, and of its author's share, the last 24 hours have used.

    Flags don't count against alerts. A flag that went to the language model uses up the share too.
    """
    author = delivery.author_key and delivery_digest(database, "author", delivery.author_key)
    day = select(func.count()).where(
        _c.destination == delivery.destination,
        _c.subreddit_key == delivery.subreddit_key,
        _c.tried_at > now - SECONDS_A_DAY,
    )
    sent = day.where(_c.state.in_(SENT), _c.kind.in_(("alert", delivery.kind)))
    theirs = day.where(_c.state.in_(SENT + _GRADED), _c.kind == delivery.kind)
    by_author = author and database.scalar(theirs.where(_c.author_digest == author))
    return database.scalar(sent) or 0, by_author or 0


def last_digest_at(database: Database, destination: str) -> float | None:
    sent = _c.destination == destination, _c.kind == "digest", _c.state.in_(SENT)
    return database.scalar(select(func.max(_c.tried_at)).where(*sent))


def held_back(database: Database, since: float) -> list[tuple[str | None, str, int]]:
    """For each community and kind, how many a cap has held back from any destination."""
    count = func.count(_c.digest.distinct())
    query = select(_c.subreddit_key, _c.kind, count).group_by(_c.subreddit_key, _c.kind)
    query = query.where(_c.state == State.DAILY_CAP, _c.tried_at >= since).order_by(count.desc())
    return [(key, kind, size) for key, kind, size in database.rows(query)]


def backlog(database: Database, now: float) -> list[Backlog]:
    """What is waiting, and what has failed or been held back in the last 24 hours."""
    waiting = _c.due_at.is_not(None) & sa.or_(
        _c.kind != "digest", _c.attempts > 0, _c.due_at <= now
    )
    unsent = _c.state.in_((State.REFUSED, State.UNANSWERED, State.DAILY_CAP))
    groups = _c.destination, _c.state, _c.problem
    query = select(*groups, func.count()).group_by(*groups).order_by(*groups)
    query = query.where(sa.or_(waiting, unsent & (_c.tried_at > now - SECONDS_A_DAY)))
    return list(map(Backlog._make, database.rows(query)))


def delete_old_deliveries(database: Database, now: float) -> int:
    """Delete those older than seven days. Returns how many of them were still waiting."""
    old = deliveries.delete().where(_c.created_at < now - _SECONDS_KEPT).returning(_c.due_at)
    with database.writing() as connection:
        return sum(due_at is not None for due_at in connection.scalars(old))


def _new_row(database: Database, delivery: Delivery, now: float) -> dict[str, Any]:
    author = delivery.author_key and delivery_digest(database, "author", delivery.author_key)
    times = {"due_at": delivery.due_at or now, "created_at": int(now)}
    return delivery._asdict() | times | {"author_digest": author, "state": "waiting"}


def _update(database: Database, delivery: Delivery, *conditions: Any, **values: Any) -> bool:
    """It leaves a row alone that is finished, as when its comment has just been erased."""
    row = deliveries.update().filter_by(digest=delivery.digest, destination=delivery.destination)
    statement = row.where(_c.due_at.is_not(None), *conditions).values(values)
    return bool(database.write(statement))

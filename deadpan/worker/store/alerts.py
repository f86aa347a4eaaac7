"""Reading stored alerts, and closing them. `alerting.py` makes them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, func, or_, select, true, tuple_, update

from deadpan.messages.alert import Alert, AlertOutcome
from deadpan.messages.comment import permalink
from deadpan.messages.names import REDDIT
from deadpan.worker.batch import Arrival
from deadpan.worker.filters import Filters
from deadpan.worker.store.alert_tables import alert_comments, alerts
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.queries import unexpired
from deadpan.worker.store.tables import comments

AlertState = Literal["open", "closed", "all"]
Cursor = tuple[int, str]
"""An alert's `raised_at` and `id`."""
_STATES = {
    "open": alerts.c.outcome.is_(None),
    "closed": alerts.c.outcome.is_not(None),
    "all": true(),
}
_MEMBERS = alert_comments.join(comments, comments.c.id == alert_comments.c.comment_id)
_IN_ORDER = func.coalesce(comments.c.created_utc, comments.c.scored_at), comments.c.seq
_PAGE = 200


class AlertCounts(NamedTuple):
    open: int = 0
    needed: int = 0
    not_needed: int = 0


def list_alerts(
    database: Database,
    filters: Filters,
    state: AlertState = "open",
    *,
    only_actionable: bool = False,
    before: Cursor | None = None,
    limit: int = _PAGE,
) -> list[Alert]:
    """One page of alerts, newest first. The filters' times apply to `raised_at`."""
    query = select(alerts).where(_STATES[state], _has_comments(), *_matching(filters))
    if only_actionable:
        query = query.where(alerts.c.actionable)
    if before:
        query = query.where(tuple_(alerts.c.raised_at, alerts.c.id) < before)
    query = query.order_by(alerts.c.raised_at.desc(), alerts.c.id.desc()).limit(limit)
    with database.reading() as connection:
        return _to_alerts(connection, connection.execute(query).all())


def alert_pages(database: Database, filters: Filters, state: AlertState) -> Iterator[list[Alert]]:
    """Yield pages of all the alerts that match, newest first."""
    before = None
    while page := list_alerts(database, filters, state, before=before):
        yield page
        before = page[-1].raised_at, page[-1].id


def find_alert(database: Database, alert_id: str, subreddits: Collection[str] = ()) -> Alert | None:
    """The alert, if it is in one of these subreddits. No subreddits means all of them."""
    with database.reading() as connection:
        return _find(connection, alert_id, subreddits)


def conversation(database: Database, alert_id: str) -> Sequence[Row[Any]]:
    """The alert's rows of `comments`, in order of writing, each with `is_hostile`."""
    query = select(comments, alert_comments.c.is_hostile).select_from(_MEMBERS)
    query = query.where(alert_comments.c.alert_id == alert_id, unexpired())
    return database.rows(query.order_by(*_IN_ORDER))


def close_alert(
    database: Database,
    alert_id: str,
    subreddits: Collection[str],
    outcome: AlertOutcome | None,
    reviewer: str,
    now: int,
) -> Alert | None:
    """Close the alert or, with no outcome, open it again. Returns it as `find_alert` does."""
    closing = {"outcome": outcome, "closed_by": reviewer or None, "closed_at": now}
    statement = update(alerts).where(alerts.c.id == alert_id)
    with database.writing() as connection:
        if _find(connection, alert_id, subreddits):
            connection.execute(statement.values(closing if outcome else dict.fromkeys(closing)))
        return _find(connection, alert_id, subreddits)


def count_alerts(database: Database, filters: Filters) -> dict[str | None, AlertCounts]:
    """Count each subreddit's alerts. A closed one still counts once its comments have gone."""
    counted = or_(alerts.c.outcome.is_not(None), _has_comments())
    groups = alerts.c.subreddit_key, alerts.c.outcome
    query = select(*groups, func.count()).where(counted, *_matching(filters)).group_by(*groups)
    counts: dict[str | None, dict[str, int]] = defaultdict(dict)
    with database.reading() as connection:
        for subreddit_key, outcome, count in connection.execute(query):
            counts[subreddit_key][outcome or "open"] = count
    return {key: AlertCounts(**by_outcome) for key, by_outcome in counts.items()}


def alerts_raised_by(connection: Connection, arrivals: Sequence[Arrival]) -> list[Alert]:
    """The live alerts that these messages raised, in this batch or when they were last read."""
    origins = {a.full_origin for a in arrivals if a.source == "live" and not a.already_sent}
    query = select(alerts).where(one_of(connection, alerts.c.origin, origins))
    rows = connection.execute(query.order_by(alerts.c.raised_at)).all() if origins else []
    return _to_alerts(connection, [row for row in rows if row.source == "live"])


def _to_alerts(connection: Connection, rows: Sequence[Row[Any]]) -> list[Alert]:
    """Rows of `alerts` as messages. One whose comments have all gone is left out."""
    if not rows:
        return []
    shown = comments.c["id", "author_key", "platform", "subreddit", "link_id", "permalink"]
    query = select(*alert_comments.c["alert_id", "is_hostile"], *shown).select_from(_MEMBERS)
    ours = one_of(connection, alert_comments.c.alert_id, [row.id for row in rows])
    members = defaultdict(list)
    for member in connection.execute(query.where(ours, unexpired()).order_by(*_IN_ORDER)):
        members[member.alert_id].append(member)
    return [_to_alert(row, members[row.id]) for row in rows if members[row.id]]


def _to_alert(row: Row[Any], members: Sequence[Row[Any]]) -> Alert:
    hostile = [member for member in members if member.is_hostile]
    first = (hostile or members)[0]
    return Alert(
        id=row.id,
        platform=first.platform or REDDIT,
        subreddit=first.subreddit,
        link_id=first.link_id,
        permalink=first.permalink or permalink(first.link_id, first.id),
        comment_ids=[member.id for member in members],
        hostile_comment_ids=[member.id for member in hostile],
        people=len({member.author_key for member in members} - {None}),
        raised_at=row.raised_at,
        updated_at=row.updated_at,
        source=row.source,
        actionable=row.actionable,
        outcome=row.outcome,
        closed_by=row.closed_by,
        closed_at=row.closed_at,
    )


def _find(connection: Connection, alert_id: str, subreddits: Collection[str]) -> Alert | None:
    query = select(alerts).where(alerts.c.id == alert_id, *_matching(Filters(tuple(subreddits))))
    return next(iter(_to_alerts(connection, connection.execute(query).all())), None)


def _has_comments() -> ColumnElement[bool]:
    """An open alert is withdrawn once its hostile comments have all been erased or edited away."""
    worth_showing = or_(alert_comments.c.is_hostile, alerts.c.outcome.is_not(None))
    members = select(alert_comments.c.alert_id).select_from(_MEMBERS)
    members = members.where(alert_comments.c.alert_id == alerts.c.id, worth_showing, unexpired())
    return members.correlate(alerts).exists()


def _matching(filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.subreddits:
        yield alerts.c.subreddit_key.in_(filters.subreddits)
    if filters.since is not None:
        yield alerts.c.raised_at >= filters.since
    if filters.until is not None:
        yield alerts.c.raised_at < filters.until

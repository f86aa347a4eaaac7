"""Pile-ons: looking for one in a thread's stored comments, and keeping each that is found."""

from typing import Any, NamedTuple

from sqlalchemy import case, delete, func, literal, select

from deadpan.messages.comment import Comment
from deadpan.messages.times import SECONDS_A_DAY
from deadpan.scoring.pile_ons import (
    FEWEST_AUTHORS,
    MOST_COMMENTS,
    PROBABLY,
    USUAL_SHARE,
    WINDOW_SECONDS,
    find_pile_on,
)
from deadpan.worker.store.bulk import insert_if_absent
from deadpan.worker.store.database import Database
from deadpan.worker.store.retention import unexpired
from deadpan.worker.store.tables import comments, pile_ons

_CHANCE = case((comments.c.marker, 1.0), else_=comments.c.probability)
# Written into the SQL, since the database won't match a parameter with the partial index.
_IS_LIVE = comments.c.source == literal("live", literal_execute=True)
_COMMUNITY_COMMENTS, _PRIOR_COMMENTS = 1000, 100
_SHOWN_BEFORE, _SHOWN_AFTER = 40, 40
_DAYS_KEPT = 7
_SECONDS_NEW = SECONDS_A_DAY - 3600  # The ledger of notices remembers a day.


class PileOn(NamedTuple):
    link_id: str
    subreddit_key: str | None
    link: str | None
    """To the comment that completed it."""
    found_at: int
    authors: int
    actionable: bool


def look_for_pile_on(database: Database, latest: Comment, now: int, *, actionable: bool) -> bool:
    """Returns whether `latest`'s thread has one that nobody had found. Call it after the commit."""
    c = comments.c
    thread = select(func.coalesce(c.author_key, ""), _CHANCE).where(
        _IS_LIVE,
        c.link_id == latest.link_id,
        c.created_utc > now - WINDOW_SECONDS,
        _CHANCE.is_not(None),
    )
    elsewhere = select(_CHANCE.label("chance")).where(
        c.subreddit_key == latest.subreddit_key, c.link_id != latest.link_id
    )
    others = elsewhere.order_by(c.seq.desc()).limit(_COMMUNITY_COMMENTS).subquery()
    with database.reading() as connection:
        rows = connection.execute(thread.order_by(c.seq.desc()).limit(MOST_COMMENTS)).all()
        said = [(author, chance) for author, chance in reversed(rows)]
        if len({author for author, chance in said if chance >= PROBABLY}) < FEWEST_AUTHORS:
            return False
        if connection.scalar(select(pile_ons.c.link_id).filter_by(link_id=latest.link_id)):
            return False
        total, count = connection.execute(
            select(func.sum(others.c.chance), func.count(others.c.chance))
        ).one()
    share = ((total or 0) + USUAL_SHARE * _PRIOR_COMMENTS) / (count + _PRIOR_COMMENTS)
    # Other workers' comments may have come after it, so every recent end is tried.
    ends = [n + 1 for n, (_, chance) in enumerate(said) if chance >= PROBABLY]
    if not (authors := max(find_pile_on(said[:end], share) for end in ends)):
        return False
    found = PileOn(
        latest.link_id or "", latest.subreddit_key, latest.link, now, authors, actionable
    )
    with database.writing() as connection:
        connection.execute(
            delete(pile_ons).where(pile_ons.c.found_at < now - _DAYS_KEPT * SECONDS_A_DAY)
        )
        return insert_if_absent(connection, pile_ons, found._asdict())


def recent_pile_ons(database: Database, now: int) -> list[PileOn]:
    """Those of about the last day, newest first."""
    query = select(pile_ons).where(pile_ons.c.found_at > now - _SECONDS_NEW)
    with database.reading() as connection:
        return list(
            map(PileOn._make, connection.execute(query.order_by(pile_ons.c.found_at.desc())))
        )


def comments_of(database: Database, pile_on: PileOn) -> list[Any]:
    """The thread's live comments around the time that it was found, in order."""
    c = comments.c
    query = select(comments).where(_IS_LIVE, c.link_id == pile_on.link_id, unexpired())
    query = query.where(
        c.subreddit_key == pile_on.subreddit_key, c.created_utc > pile_on.found_at - WINDOW_SECONDS
    )
    before = query.where(c.scored_at <= pile_on.found_at).order_by(c.seq.desc())
    after = query.where(c.scored_at > pile_on.found_at).order_by(c.seq)
    with database.reading() as connection:
        rows = [*connection.execute(before.limit(_SHOWN_BEFORE))]
        rows += connection.execute(after.limit(_SHOWN_AFTER))
    return sorted(rows, key=lambda row: (row.created_utc, row.seq))

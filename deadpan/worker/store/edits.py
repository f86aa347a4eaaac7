"""Telling an edit of a stored comment from an older copy of it, and making way for the edit."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, Row, select

from deadpan.messages.comment import full_id, spellings
from deadpan.worker.batch import Arrival
from deadpan.worker.store.bulk import one_of
from deadpan.worker.store.database import Database
from deadpan.worker.store.erasure import drop_parent_texts, erase_rows
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.tables import comments
from deadpan.worker.store.tombstones import add_tombstones, digest_of, find_tombstones

_SECONDS_TO_KNOW_OLD_TEXT = 30 * 86_400


class Edit(NamedTuple):
    arrival: Arrival
    """As it came. It may have no more than the id and the new text."""
    stored: Row[Any]

    @property
    def whole(self) -> Arrival:
        """The stored comment, with the new text."""
        new = self.arrival.comment
        changes = {"body": new.body, "edited_utc": new.edited_utc, "marker_cut": new.marker_cut}
        return self.arrival._replace(comment=replace(to_comment(self.stored), **changes))


def find_edits(
    database: Database, connection: Connection, arrivals: Sequence[Arrival]
) -> dict[str, Edit]:
    """The arrivals that have newer text than is stored, by their full ids."""
    if not arrivals:
        return {}
    ids = [name for arrival in arrivals for name in spellings(arrival.id)]
    rows = connection.execute(select(comments).where(one_of(connection, comments.c.id, ids)))
    stored = {full_id(row.id): row for row in rows}
    digests = [digest_of(database, "text", _version(a.id, a.comment.body)) for a in arrivals]
    replaced = find_tombstones(connection, digests)
    edits: dict[str, Edit] = {}
    for arrival, digest in zip(arrivals, digests, strict=True):
        row = stored.get(full_id(arrival.id))
        if row and _is_newer(arrival, row, was_replaced=digest in replaced):
            edits.setdefault(full_id(arrival.id), Edit(arrival, row))
    return edits


def erase_old_texts(
    database: Database, connection: Connection, edits: Collection[Edit], now: int
) -> None:
    """Erase the stored comments, so that their edits can be inserted in this transaction."""
    ids = erase_rows(connection, comments.c.seq.in_([edit.stored.seq for edit in edits]))
    drop_parent_texts(connection, ids)
    versions = [_version(edit.stored.id, edit.stored.body) for edit in edits]
    add_tombstones(database, connection, "text", versions, now, now + _SECONDS_TO_KNOW_OLD_TEXT)


def _is_newer(arrival: Arrival, row: Row[Any], *, was_replaced: bool) -> bool:
    """The time of edit decides. Without one, a live source gives the text as it is now."""
    comment = arrival.comment
    if comment.body == row.body or len({comment.author_key, row.author_key} - {None}) > 1:
        return False
    if comment.edited_utc != row.edited_utc:
        return (comment.edited_utc or 0) > (row.edited_utc or 0)
    return arrival.source == "live" and not was_replaced


def _version(comment_id: str, body: str) -> str:
    return f"{full_id(comment_id)} {body}"

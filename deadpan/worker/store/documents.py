"""Documents as the store keeps them: rows of counts, over comments, with cached vectors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    bindparam,
    delete,
    false,
    or_,
    select,
    update,
)

from deadpan.features.text.cleaning import clean
from deadpan.features.users.documents import Counts, Key, Kind
from deadpan.model.documents import Document, Snapshot
from deadpan.worker.store.bulk import newest_of_each, one_of, upsert
from deadpan.worker.store.tables import comments, documents, installation, vectors

_NAME_COLUMNS = {"user": comments.c.author_key, "subreddit": comments.c.subreddit_key}
_COUNTS = [column.name for column in documents.c[Counts._fields]]
_ERASURES = select(installation.c.erasures)
_IS_USABLE = and_(
    *(vectors.c[name] == documents.c[name] for name in ("kind", "name", "generation")),
    vectors.c.bundle == bindparam("bundle"),
)
_WITH_VECTORS = select(
    *documents.c["kind", "name", "generation"],
    *vectors.c["point", "vector"],
    *documents.c[Counts._fields],
).outerjoin_from(documents, vectors, _IS_USABLE)


class Stamped(NamedTuple):
    """A new vector, with the id of its embedders and the generation of the text it came from."""

    key: Key
    snapshot: Snapshot
    bundle: str
    generation: int


class StoredDocuments:
    """The documents, for one batch. `bundle_id` is the bundle's `embedders_id`."""

    def __init__(self, connection: Connection, bundle_id: str) -> None:
        self._connection, self._bundle_id = connection, bundle_id
        self._erasures = erasures(connection)
        self._generations: dict[Key, int] = {}
        self.left_out: Mapping[Key, Counts] = {}
        """What to take out of the records, so that an edit isn't scored with its own old marker."""

    def read(self, keys: Collection[Key]) -> dict[Key, Document]:
        is_wanted = _among(self._connection, documents, keys)
        rows = self._connection.execute(_WITH_VECTORS.where(is_wanted), {"bundle": self._bundle_id})
        found = {}
        for row in rows.all():
            kind, name, generation, point, vector, *sums = row
            key, counts = Key(kind, name), Counts(*sums)
            snapshot = Snapshot(point, np.frombuffer(vector, "<f4")) if vector else None
            if old := self.left_out.get(key):
                counts = counts.plus(negated(old))._replace(comments=counts.comments)
            found[key] = Document(counts, snapshot)
            self._generations[key] = generation
        return found

    def newest(self, wanted: Mapping[Key, int]) -> dict[Key, list[str]]:
        texts = {}
        for kind, names in _by_kind(wanted).items():
            most = max(wanted[Key(kind, name)] for name in names)
            found = newest_of_each(self._connection, _NAME_COLUMNS[kind], names, most, "body")
            for name in names:
                key = Key(kind, name)
                texts[key] = [row.body for row in found[name][-wanted[key] :]]
        return texts

    def cleaned(self, kept: str) -> str:
        return clean(kept).text

    def stamp(self, snapshots: Mapping[Key, Snapshot]) -> list[Stamped]:
        return [
            Stamped(key, snapshot, self._bundle_id, self._generations.get(key, self._erasures))
            for key, snapshot in snapshots.items()
        ]


def negated(counts: Counts) -> Counts:
    return Counts(*(-count for count in counts))


def add_counts(connection: Connection, added: Mapping[Key, Counts]) -> None:
    """The documents are locked in the order of their keys, so two writers can't deadlock."""
    begun = erasures(connection) if added else 0
    rows = [
        dict(zip(_COUNTS, counts, strict=True), kind=kind, name=name, generation=begun)
        for (kind, name), counts in sorted(added.items())
    ]
    upsert(connection, documents, rows, add=_COUNTS)


def keep_vectors(connection: Connection, stamped: Collection[Stamped]) -> None:
    """Store the vectors that no erasure has voided. It relies on the locks of `add_counts`."""
    if not stamped:
        return
    is_ours = _among(connection, documents, (vector.key for vector in stamped))
    found = connection.execute(select(*documents.c["kind", "name", "generation"]).where(is_ours))
    current = {(kind, name): generation for kind, name, generation in found}
    rows = [
        {
            "kind": key.kind,
            "name": key.name,
            "bundle": bundle,
            "generation": generation,
            "point": snapshot.point,
            "vector": snapshot.vector.astype("<f4").tobytes(),
        }
        for key, snapshot, bundle, generation in stamped
        if generation == current.get(key)
    ]
    upsert(connection, vectors, rows)


def keep_vectors_past_expiry(
    connection: Connection, lost: Mapping[Key, Counts], reach: Mapping[Kind, int]
) -> set[Key]:
    """Find the documents that lost their oldest comments, but whose vectors read none of those.

    Call it after `add_counts`. A vector's point counts from its document's start, so it moves.
    """
    longer = (and_(documents.c.kind == k, documents.c.comments >= n) for k, n in reach.items())
    query = select(documents.c.kind, documents.c.name).where(
        _among(connection, documents, lost), or_(*longer)
    )
    kept = {Key(*row) for row in connection.execute(query)}
    by_loss = defaultdict(list)
    for key in kept:
        by_loss[lost[key].comments].append(key)
    for loss, keys in by_loss.items():
        moved = update(vectors).where(_among(connection, vectors, keys))
        connection.execute(moved.values(point=vectors.c.point - loss))
    return kept


def void_vectors(connection: Connection, keys: Collection[Key]) -> None:
    """Drop the vectors of documents that have lost text, and delete documents left empty."""
    # A worker may be making a vector from that text right now. The new generation voids it.
    count_erasure(connection)
    touched = _among(connection, documents, keys)
    connection.execute(update(documents).where(touched).values(generation=erasures(connection)))
    connection.execute(delete(documents).where(touched, documents.c.comments <= 0))
    connection.execute(delete(vectors).where(_among(connection, vectors, keys)))


def count_erasure(connection: Connection) -> None:
    connection.execute(update(installation).values(erasures=installation.c.erasures + 1))


def erasures(connection: Connection) -> int:
    return int(connection.execute(_ERASURES).scalar_one())


def _among(connection: Connection, table: Table, keys: Iterable[Key]) -> ColumnElement[bool]:
    conditions = (
        and_(table.c.kind == kind, one_of(connection, table.c.name, names))
        for kind, names in sorted(_by_kind(keys).items())
    )
    return or_(false(), *conditions)


def _by_kind(keys: Iterable[Key]) -> dict[Any, list[str]]:
    names = defaultdict(list)
    for key in keys:
        names[key.kind].append(key.name)
    return names

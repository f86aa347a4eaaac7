"""Documents as the store keeps them: rows of counts, over comments, with cached vectors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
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
from deadpan.worker.store.bulk import as_list, one_of, one_of_parameter, upsert
from deadpan.worker.store.tables import comments, documents, installation, vectors

_NAME_COLUMNS = {"user": comments.c.author_key, "subreddit": comments.c.subreddit_key}
_ERASURES = select(installation.c.erasures)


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
        self._lengths: dict[Key, int] = {}
        self._generations: dict[Key, int] = {}
        self.left_out: Mapping[Key, Counts] = {}
        """What to take out of the records, so that an edit isn't scored with its own old marker."""

    def read(self, keys: Collection[Key]) -> dict[Key, Document]:
        query = _documents_with_vectors(self._connection.dialect.name)
        rows = self._connection.execute(query, {"bundle": self._bundle_id, **_listed(keys)})
        found = {}
        for row in rows.all():
            kind, name, generation, point, vector, *sums = row
            key, counts = Key(kind, name), Counts(*sums)
            snapshot = Snapshot(point, np.frombuffer(vector, "<f4")) if vector else None
            if old := self.left_out.get(key):
                counts = counts.plus(negated(old))._replace(comments=counts.comments)
            found[key] = Document(counts, snapshot)
            self._lengths[key], self._generations[key] = counts.comments, generation
        return found

    def newest(self, wanted: Mapping[Key, int]) -> dict[Key, list[str]]:
        texts: dict[Key, list[str]] = defaultdict(list)
        whole: dict[Key, None] = {}
        for key, count in wanted.items():
            if count >= self._lengths[key]:
                whole[key] = None
                continue
            parameters = {"name": key.name, "count": count}
            bodies = self._connection.scalars(_newest_bodies(key.kind), parameters).all()
            texts[key] = list(reversed(bodies))
        # Most documents are short and wanted whole, which one query can do for all of them.
        for kind, names in _by_kind(whole).items():
            query = _all_bodies(self._connection.dialect.name, kind)
            for name, body in self._connection.execute(query, {"names": as_list(names)}).all():
                texts[Key(kind, name)].append(body)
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
    """Key order keeps two writers from deadlocking."""
    begun = erasures(connection)
    rows = [
        {"kind": kind, "name": name, **counts._asdict(), "generation": begun}
        for (kind, name), counts in sorted(added.items())
    ]
    upsert(connection, documents, rows, add=Counts._fields)


def keep_vectors(connection: Connection, stamped: Collection[Stamped]) -> None:
    """Call it after `add_counts`, whose locks it relies on. It drops any that erasure voided."""
    if not stamped:
        return
    keys = _listed(key for key, *_ in stamped)
    found = connection.execute(_generations(connection.dialect.name), keys).all()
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
    """Of documents that lost their oldest comments, those whose vectors read none of them.

    Call it after `add_counts`. A vector's point counts from its document's start, so it moves.
    """
    longer = (and_(documents.c.kind == k, documents.c.comments >= n) for k, n in reach.items())
    query = select(documents.c.kind, documents.c.name).where(
        among(connection, documents, lost), or_(*longer)
    )
    kept = {Key(*row) for row in connection.execute(query)}
    by_loss = defaultdict(list)
    for key in kept:
        by_loss[lost[key].comments].append(key)
    for loss, keys in by_loss.items():
        moved = update(vectors).where(among(connection, vectors, keys))
        connection.execute(moved.values(point=vectors.c.point - loss))
    return kept


def void_vectors(connection: Connection, keys: Collection[Key]) -> None:
    """For documents that have lost some text. Any that has no comment left is deleted."""
    # A worker may be making a vector from that text right now. The new generation voids it.
    count_erasure(connection)
    touched = among(connection, documents, keys)
    connection.execute(update(documents).where(touched).values(generation=erasures(connection)))
    connection.execute(delete(documents).where(touched, documents.c.comments <= 0))
    connection.execute(delete(vectors).where(among(connection, vectors, keys)))


def count_erasure(connection: Connection) -> None:
    connection.execute(update(installation).values(erasures=installation.c.erasures + 1))


def erasures(connection: Connection) -> int:
    return int(connection.execute(_ERASURES).scalar_one())


def among(connection: Connection, table: Table, keys: Iterable[Key]) -> ColumnElement[bool]:
    return or_(
        false(),
        *(
            and_(table.c.kind == kind, one_of(connection, table.c.name, names))
            for kind, names in _by_kind(keys).items()
        ),
    )


def _by_kind(keys: Iterable[Key]) -> dict[Any, list[str]]:
    names = defaultdict(list)
    for key in keys:
        names[key.kind].append(key.name)
    return names


# Each batch runs the statements below. Building one can take longer than running it.


@cache
def _documents_with_vectors(dialect: str) -> Select[*tuple[Any, ...]]:
    usable = and_(
        vectors.c.kind == documents.c.kind,
        vectors.c.name == documents.c.name,
        vectors.c.generation == documents.c.generation,
        vectors.c.bundle == bindparam("bundle"),
    )
    names, sums = documents.c["kind", "name", "generation"], documents.c[Counts._fields]
    query = select(*names, vectors.c.point, vectors.c.vector, *sums)
    query = query.outerjoin_from(documents, vectors, usable)
    return query.where(_is_listed(dialect))


@cache
def _generations(dialect: str) -> Select[*tuple[Any, ...]]:
    query = select(documents.c.kind, documents.c.name, documents.c.generation)
    return query.where(_is_listed(dialect))


@cache
def _newest_bodies(kind: Kind) -> Select[*tuple[Any, ...]]:
    query = select(comments.c.body).where(_NAME_COLUMNS[kind] == bindparam("name"))
    return query.order_by(comments.c.seq.desc()).limit(bindparam("count"))


@cache
def _all_bodies(dialect: str, kind: Kind) -> Select[*tuple[Any, ...]]:
    column = _NAME_COLUMNS[kind]
    query = select(column, comments.c.body).where(one_of_parameter(dialect, column, "names"))
    return query.order_by(comments.c.seq)


def _is_listed(dialect: str) -> ColumnElement[bool]:
    """Like `among`. `_listed` gives its parameters."""
    return or_(
        *(
            and_(documents.c.kind == kind, one_of_parameter(dialect, documents.c.name, kind))
            for kind in get_args(Kind)
        )
    )


def _listed(keys: Iterable[Key]) -> dict[str, str]:
    names = _by_kind(keys)
    return {kind: as_list(names.get(kind, ())) for kind in get_args(Kind)}

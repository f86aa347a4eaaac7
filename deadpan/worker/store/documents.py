"""Documents as the store keeps them: rows of counts, over comments, with cached vectors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Table, and_, false, or_, select

from deadpan.features.cleaning import clean
from deadpan.features.documents import Counts, Key
from deadpan.model.document import Document, Snapshot
from deadpan.worker.store.bulk import one_of, upsert
from deadpan.worker.store.tables import comments, documents, installation, vectors

_NAME_COLUMNS = {"user": comments.c.author_key, "subreddit": comments.c.subreddit_key}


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

    def read(self, keys: Collection[Key]) -> dict[Key, Document]:
        usable = and_(
            vectors.c.kind == documents.c.kind,
            vectors.c.name == documents.c.name,
            vectors.c.generation == documents.c.generation,
            vectors.c.bundle == self._bundle_id,
        )
        query = select(documents, vectors.c.point, vectors.c.vector).outerjoin(vectors, usable)
        found = {}
        for row in self._connection.execute(
            query.where(among(self._connection, documents, keys))
        ).all():
            kind, name, length, judged, marked, generation, point, vector = row
            key = Key(kind, name)
            snapshot = Snapshot(point, np.frombuffer(vector, "<f4")) if vector else None
            found[key] = Document(Counts(length, judged, marked), snapshot)
            self._lengths[key], self._generations[key] = length, generation
        return found

    def newest(self, wanted: Mapping[Key, int]) -> dict[Key, list[str]]:
        texts: dict[Key, list[str]] = defaultdict(list)
        whole: dict[Key, None] = {}
        for key, count in wanted.items():
            if count >= self._lengths[key]:
                whole[key] = None
                continue
            query = select(comments.c.body).where(_NAME_COLUMNS[key.kind] == key.name)
            bodies = self._connection.scalars(query.order_by(comments.c.seq.desc()).limit(count))
            texts[key] = [clean(body).text for body in bodies][::-1]
        # Most documents are short and wanted whole, which one query can do for all of them.
        for kind, names in _by_kind(whole).items():
            column = _NAME_COLUMNS[kind]
            rows = select(column, comments.c.body).where(one_of(self._connection, column, names))
            for name, body in self._connection.execute(rows.order_by(comments.c.seq)).all():
                texts[Key(kind, name)].append(clean(body).text)
        return texts

    def stamp(self, snapshots: Mapping[Key, Snapshot]) -> list[Stamped]:
        return [
            Stamped(key, snapshot, self._bundle_id, self._generations.get(key, self._erasures))
            for key, snapshot in snapshots.items()
        ]


def add_counts(connection: Connection, added: Mapping[Key, Counts]) -> None:
    """Key order keeps two writers from deadlocking."""
    begun = erasures(connection)
    rows = [
        {
            "kind": kind,
            "name": name,
            "comments": length,
            "judged": judged,
            "marked": marked,
            "generation": begun,
        }
        for (kind, name), (length, judged, marked) in sorted(added.items())
    ]
    upsert(connection, documents, rows, add=Counts._fields)


def keep_vectors(connection: Connection, stamped: Collection[Stamped]) -> None:
    """Call it after `add_counts`, whose locks it relies on. It drops any that erasure voided."""
    keys = among(connection, documents, [key for key, *_ in stamped])
    query = select(documents.c.kind, documents.c.name, documents.c.generation).where(keys)
    current = {(kind, name): found for kind, name, found in connection.execute(query).all()}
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


def erasures(connection: Connection) -> int:
    return int(connection.execute(select(installation.c.erasures)).scalar_one())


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

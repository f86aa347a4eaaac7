"""Each comment's context: the documents as they stood just before it arrived.

Training, evaluation and serving all build context here, so none of them can peek.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.users.documents import Counts, Key, Kind, record
from deadpan.features.users.window import Window
from deadpan.model.documents import Document, Documents, Snapshot
from deadpan.model.embedder import Embedder
from deadpan.model.utterance import Utterance

_EMPTY = Counts()


@dataclass(frozen=True)
class Context:
    """Row `i` of each array belongs to comment `i`. An unknown document's vector is zero."""

    user: Floats
    subreddit: Floats
    record: Floats
    author_comments: list[int]
    subreddit_comments: list[int]
    author_sums: Floats
    """`[comments, 3]`, like `subreddit_sums`: the last three of the document's `Counts`."""
    subreddit_sums: Floats
    snapshots: dict[Key, Snapshot]
    """The newest vector made for each document, worth keeping for the next batch."""


@dataclass(slots=True)
class _PendingDocument:
    """A document's counts as the batch's comments join it, and those comments' texts."""

    counts: Counts = _EMPTY
    arrived: list[str] = field(default_factory=list)


def build_context(
    batch: Sequence[Utterance],
    documents: Documents,
    embedders: Mapping[Kind, Embedder],
    most_overdue: int | None = None,
) -> Context:
    """Give what scoring one comment at a time would give. Changes nothing in `documents`.

    A vector is overdue if an earlier comment should have left it, as after a change of model or
    an erasure. Past `most_overdue` of those, a comment makes do with an older vector or with none.
    """
    keys = [utterance.keys for utterance in batch]
    stored = defaultdict(Document, documents.read({key for some in keys for key in some}))
    pending = defaultdict(
        _PendingDocument, {key: _PendingDocument(d.counts) for key, d in stored.items()}
    )
    readers: dict[Kind, dict[tuple[Key, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    seen: dict[Kind, list[Counts]] = defaultdict(lambda: [_EMPTY] * len(batch))

    for row, utterance in enumerate(batch):
        added = utterance.counts
        for key in keys[row]:
            document = pending[key]
            seen[key.kind][row] = counts = document.counts
            if counts.comments and key.kind in embedders:
                point = embedders[key.kind].window.refresh_point(counts.comments)
                readers[key.kind][key, point].append(row)
            if utterance.joins:
                document.counts = counts.plus(added)
                document.arrived.append(utterance.cleaned.text)

    vectors: dict[Kind, Floats] = defaultdict(lambda: np.zeros((len(batch), 0), np.float32))
    snapshots: dict[Key, Snapshot] = {}
    for kind, embedder in embedders.items():
        vectors[kind] = np.zeros((len(batch), embedder.width), np.float32)
        due: list[tuple[Key, int]] = []
        overdue: list[tuple[Key, int]] = []
        for (key, point), rows in readers[kind].items():
            kept, length = stored[key].snapshot, stored[key].counts.comments
            if kept:
                vectors[kind][rows] = kept.vector
            # Its point is a later one only if the document's oldest comments have since expired.
            if not kept or not point <= kept.point <= length:
                (overdue if point < length else due).append((key, point))
        if points := overdue[:most_overdue] + due:
            texts = _windows_at(points, embedder.window, documents, stored, pending)
            for (key, point), vector in zip(points, embedder.embed(texts), strict=True):
                vectors[kind][readers[kind][key, point]] = vector
                snapshots[key] = Snapshot(point, vector.copy())

    authors, subreddits = (
        np.array(seen[kind], np.int64).reshape(-1, len(_EMPTY)) for kind in ("user", "subreddit")
    )
    return Context(
        vectors["user"],
        vectors["subreddit"],
        np.array(list(map(record, seen["user"], seen["all"])), np.float32),
        authors[:, 0].tolist(),
        subreddits[:, 0].tolist(),
        authors[:, -3:].astype(float),
        subreddits[:, -3:].astype(float),
        snapshots,
    )


def _windows_at(
    points: Sequence[tuple[Key, int]],
    window: Window,
    documents: Documents,
    stored: Mapping[Key, Document],
    pending: Mapping[Key, _PendingDocument],
) -> list[list[str]]:
    """For each document and length, the comments in its window at that length."""
    wanted: dict[Key, int] = {}
    for key, point in points:
        reach = stored[key].counts.comments - max(0, point - window.comments)
        if reach > wanted.get(key, 0):
            wanted[key] = reach
    older = documents.newest(wanted)

    windows = []
    for key, point in points:
        kept, unstored = older.get(key, ()), point - stored[key].counts.comments
        arrived = pending[key].arrived[: max(0, unstored)]
        earlier = map(documents.cleaned, reversed(kept[: max(0, len(kept) + unstored)]))
        # Empty only if the comments were erased between our two reads.
        windows.append(window.enough_of(chain(reversed(arrived), earlier)) or [""])
    return windows

"""Each comment's context: the documents as they stood just before it arrived.

Training, evaluation and serving all build context here, so none of them can peek.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.documents import Key, Kind, record
from deadpan.model.document import Document, Documents, Snapshot
from deadpan.model.embedder import Embedder
from deadpan.model.utterance import Utterance


@dataclass(frozen=True)
class Context:
    """Row `i` of each array belongs to comment `i`. An unknown document's vector is zero."""

    user: Floats
    subreddit: Floats
    record: Floats
    author_comments: list[int]
    subreddit_comments: list[int]
    snapshots: dict[Key, Snapshot]
    """The newest vector made for each document, worth keeping for the next batch."""


def build_context(
    batch: Sequence[Utterance], documents: Documents, embedders: Mapping[Kind, Embedder]
) -> Context:
    """Give what scoring one comment at a time would give. Changes nothing in `documents`."""
    return prepare_context(batch, documents, embedders)()


def prepare_context(
    batch: Sequence[Utterance], documents: Documents, embedders: Mapping[Kind, Embedder]
) -> Callable[[], Context]:
    """Read all that is needed of `documents`. What is left is arithmetic, for any thread."""
    keys = {key for utterance in batch for key in utterance.keys}
    stored = defaultdict(Document, documents.read(keys))
    counts = {key: stored[key].counts for key in keys}
    arrived: dict[Key, list[str]] = defaultdict(list)
    readers: dict[Kind, dict[tuple[Key, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    lengths: dict[Kind, list[int]] = defaultdict(lambda: [0] * len(batch))
    records = np.zeros(len(batch), np.float32)

    for row, utterance in enumerate(batch):
        own_keys = utterance.keys
        for key in own_keys:
            length = lengths[key.kind][row] = counts[key].comments
            if length and key.kind in embedders:
                readers[key.kind][key, embedders[key.kind].window.refresh_point(length)].append(row)
            if key.kind == "user":
                records[row] = record(counts[key], counts[own_keys[0]])
        if utterance.joins:
            text, added = utterance.cleaned.text, utterance.counts
            for key in own_keys:
                counts[key] = counts[key].plus(added)
                arrived[key].append(text)

    vectors: dict[Kind, Floats] = defaultdict(lambda: np.zeros((len(batch), 0), np.float32))
    stale: dict[Kind, dict[tuple[Key, int], list[str]]] = {}
    for kind, embedder in embedders.items():
        vectors[kind] = np.zeros((len(batch), embedder.width), np.float32)
        points = []
        for (key, point), rows in readers[kind].items():
            kept = stored[key].snapshot
            if kept and kept.point == point:
                vectors[kind][rows] = kept.vector
            else:
                points.append((key, point))
        if points:
            texts = _texts_at(points, embedder.window.comments, documents, stored, arrived)
            stale[kind] = dict(zip(points, texts, strict=True))

    def finish() -> Context:
        snapshots: dict[Key, Snapshot] = {}
        for kind, windows in stale.items():
            fresh = embedders[kind].embed(list(windows.values()))
            for (key, point), vector in zip(windows, fresh, strict=True):
                vectors[kind][readers[kind][key, point]] = vector
                snapshots[key] = Snapshot(point, vector.copy())
        user, subreddit = vectors["user"], vectors["subreddit"]
        return Context(user, subreddit, records, lengths["user"], lengths["subreddit"], snapshots)

    return finish


def _texts_at(
    points: Sequence[tuple[Key, int]],
    window: int,
    documents: Documents,
    stored: Mapping[Key, Document],
    arrived: Mapping[Key, list[str]],
) -> list[list[str]]:
    """For each document and length, the last `window` comments that it had at that length."""
    wanted: dict[Key, int] = {}
    for key, point in points:
        reach = stored[key].counts.comments - max(0, point - window)
        if reach > wanted.get(key, 0):
            wanted[key] = reach
    older = documents.newest(wanted)

    windows = []
    for key, point in points:
        known = [*older.get(key, ()), *arrived.get(key, ())]
        end = point - stored[key].counts.comments + len(older.get(key, ()))
        # Empty only if the comments were erased between our two reads.
        windows.append(known[max(0, end - window) : max(0, end)] or [""])
    return windows

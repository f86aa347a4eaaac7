"""Each comment's context: the documents as they stood just before it arrived.

Training, evaluation and serving all build context here, so none of them can peek.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.users.documents import Counts, Key, Kind, Window, record
from deadpan.model.documents import Document, Documents, Snapshot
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


@dataclass(slots=True)
class _PendingDocument:
    """A document's counts as the batch's comments join it, and those comments' texts."""

    comments: int = 0
    judged: int = 0
    marked: int = 0
    arrived: list[str] = field(default_factory=list)

    @property
    def counts(self) -> Counts:
        return Counts(self.comments, self.judged, self.marked)

    def add(self, text: str, counts: Counts) -> None:
        self.comments += counts.comments
        self.judged += counts.judged
        self.marked += counts.marked
        self.arrived.append(text)


def build_context(
    batch: Sequence[Utterance], documents: Documents, embedders: Mapping[Kind, Embedder]
) -> Context:
    """Give what scoring one comment at a time would give. Changes nothing in `documents`."""
    keys = [utterance.keys for utterance in batch]
    stored = defaultdict(Document, documents.read({key for own in keys for key in own}))
    pending = defaultdict(
        _PendingDocument, {key: _PendingDocument(*d.counts) for key, d in stored.items()}
    )
    readers: dict[Kind, dict[tuple[Key, int], list[int]]] = defaultdict(lambda: defaultdict(list))
    lengths: dict[Kind, list[int]] = defaultdict(lambda: [0] * len(batch))
    records = np.zeros(len(batch), np.float32)

    for row, (utterance, own_keys) in enumerate(zip(batch, keys, strict=True)):
        own = [pending[key] for key in own_keys]
        for key, document in zip(own_keys, own, strict=True):
            if not (length := document.comments):
                continue
            lengths[key.kind][row] = length
            if key.kind in embedders:
                readers[key.kind][key, embedders[key.kind].window.refresh_point(length)].append(row)
            if key.kind == "user":
                records[row] = record(document.counts, own[0].counts)
        if utterance.joins:
            text, added = utterance.cleaned.text, utterance.counts
            for document in own:
                document.add(text, added)

    vectors: dict[Kind, Floats] = defaultdict(lambda: np.zeros((len(batch), 0), np.float32))
    snapshots: dict[Key, Snapshot] = {}
    for kind, embedder in embedders.items():
        vectors[kind] = np.zeros((len(batch), embedder.width), np.float32)
        points = []
        for (key, point), rows in readers[kind].items():
            kept = stored[key].snapshot
            # Its point is a later one only if the document's oldest comments have since expired.
            if kept and point <= kept.point <= stored[key].counts.comments:
                vectors[kind][rows] = kept.vector
            else:
                points.append((key, point))
        if points:
            texts = _windows_at(points, embedder.window, documents, stored, pending)
            for (key, point), vector in zip(points, embedder.embed(texts), strict=True):
                vectors[kind][readers[kind][key, point]] = vector
                snapshots[key] = Snapshot(point, vector.copy())
    user, subreddit = vectors["user"], vectors["subreddit"]
    return Context(user, subreddit, records, lengths["user"], lengths["subreddit"], snapshots)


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

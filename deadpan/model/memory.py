"""Documents kept in memory, for training, evaluation and one-off scoring."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from deadpan.features.documents import Counts, Key, Kind
from deadpan.model.document import Document, Snapshot
from deadpan.model.embedder import Embedder
from deadpan.model.utterance import Utterance


class MemoryDocuments:
    """Holds of each document only the comments that `embedders` could still ask for."""

    def __init__(self, embedders: Mapping[Kind, Embedder]) -> None:
        self._reach = {k: e.window.comments + e.window.longest_wait for k, e in embedders.items()}
        self._counts: dict[Key, Counts] = defaultdict(Counts)
        self._texts: dict[Key, list[str]] = defaultdict(list)
        self._snapshots: dict[Key, Snapshot] = {}

    def read(self, keys: Collection[Key]) -> dict[Key, Document]:
        return {
            key: Document(self._counts[key], self._snapshots.get(key))
            for key in keys
            if key in self._counts
        }

    def newest(self, wanted: Mapping[Key, int]) -> dict[Key, list[str]]:
        return {key: self._texts[key][-count:] for key, count in wanted.items()}

    def add(self, utterances: Iterable[Utterance]) -> None:
        for utterance in utterances:
            if not utterance.joins:
                continue
            text = utterance.cleaned.text
            for key in utterance.keys:
                self._counts[key] = self._counts[key].plus(utterance.counts)
                if key.kind in self._reach:
                    self._texts[key].append(text)
                    del self._texts[key][: -self._reach[key.kind]]

    def keep(self, snapshots: Mapping[Key, Snapshot]) -> None:
        self._snapshots.update(snapshots)

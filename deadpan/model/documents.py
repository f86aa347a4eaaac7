"""What the model asks of whatever keeps the documents, and documents kept in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from deadpan.features.arrays import Floats
from deadpan.features.users.documents import Counts, Key, Kind
from deadpan.model.utterance import Utterance

if TYPE_CHECKING:  # The store imports this module, and must not need torch.
    from deadpan.model.embedder import Embedder


class Snapshot(NamedTuple):
    """A document's vector, made when the document was `point` comments long."""

    point: int
    vector: Floats


class Document(NamedTuple):
    counts: Counts = Counts()
    snapshot: Snapshot | None = None


class Documents(Protocol):
    """Wherever documents are kept, as one bundle sees them."""

    def read(self, keys: Collection[Key]) -> Mapping[Key, Document]:
        """The documents that exist among `keys`."""

    def newest(self, wanted: Mapping[Key, int]) -> Mapping[Key, Sequence[str]]:
        """So many of each document's newest comments, as they are kept, oldest first."""

    def cleaned(self, kept: str) -> str:
        """The cleaned text of one of those comments."""


class MemoryDocuments:
    """Holds of each document only the comments that `embedders` could still ask for."""

    def __init__(self, embedders: Mapping[Kind, "Embedder"]) -> None:
        self._reach = {k: e.window.reach for k, e in embedders.items()}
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

    def cleaned(self, kept: str) -> str:
        return kept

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

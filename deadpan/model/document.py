"""What the model asks of whatever keeps the documents."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from deadpan.features.arrays import Floats
from deadpan.features.documents import Counts, Key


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
        """The cleaned text of so many of each document's newest comments, oldest first."""

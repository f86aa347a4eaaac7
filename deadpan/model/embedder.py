"""From a document's text to the vector that the classifier reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.features.users.cca import Projection
from deadpan.features.users.doc2vec import ParagraphModel
from deadpan.features.users.documents import Kind
from deadpan.features.users.personality import PersonalityNetwork
from deadpan.features.users.window import Window
from deadpan.model.recipe import DocumentSettings


@dataclass(frozen=True)
class Embedder:
    """Embeds one kind of document. Without a projection it gives the views side by side."""

    window: Window
    epochs: int
    paragraphs: ParagraphModel
    personality: PersonalityNetwork | None
    projection: Projection | None

    @property
    def width(self) -> int:
        if self.projection:
            return int(self.projection.weights.shape[1])
        return self.paragraphs.width + (self.personality.cnn.width if self.personality else 0)

    def embed(self, documents: Sequence[Sequence[str]]) -> Floats:
        """`[documents, width]`, from each document's cleaned comments, oldest first."""
        windows = self.window.read(documents)
        views = self.paragraphs.infer(windows, self.epochs)
        # A Paragraph Vector grows with its document, and live ones outgrow any we train on.
        views /= np.linalg.norm(views, axis=1, keepdims=True).clip(min=1e-9)
        if self.personality:
            views = np.hstack([views, self.personality.describe(windows)])
        return project(self.projection, views) if self.projection else views


def project(projection: Projection, views: Floats) -> Floats:
    """Project, then cap the length, so that no strange document can outvote a comment's text."""
    vectors = projection(views.astype(np.float32))
    spread = np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))
    return np.asarray(vectors / spread.clip(min=1), np.float32)


def load_embedders(
    state: StateDict, settings: DocumentSettings, kinds: Collection[str] = ("user", "subreddit")
) -> dict[Kind, Embedder]:
    """An embedder for each of these kinds of document that `state` has a model for."""
    windows: dict[Kind, Window] = {
        "user": settings.user_window,
        "subreddit": settings.subreddit_window,
    }
    embedders = {}
    for kind, window in windows.items():
        paragraphs, personality, projection = (
            state.child(f"{kind}.{name}") for name in ("paragraphs", "personality", "projection")
        )
        if kind in kinds and paragraphs.arrays:
            embedders[kind] = Embedder(
                window,
                settings.inference_epochs,
                ParagraphModel(paragraphs),
                PersonalityNetwork.from_state(personality) if personality.arrays else None,
                Projection(**projection.arrays) if projection.arrays else None,
            )
    return embedders

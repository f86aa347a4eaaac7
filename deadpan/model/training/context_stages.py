"""Training what turns documents into vectors, and the context of every training row."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.features.text.tokens import tokenize
from deadpan.features.users.cca import Projection, fit_cca, standardise
from deadpan.features.users.documents import Kind
from deadpan.features.users.window import joined
from deadpan.model.context import build_context
from deadpan.model.documents import MemoryDocuments
from deadpan.model.embedder import load_embedders, project
from deadpan.model.progress import in_batches
from deadpan.model.recipe import Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages, fingerprint
from deadpan.model.utterance import Utterance

log = logging.getLogger(__name__)
_KINDS: tuple[Kind, ...] = ("user", "subreddit")
_FEWEST_VECTORS = 8


@dataclass(frozen=True)
class TrainedContext:
    state: StateDict
    """The embedders, as a bundle stores them."""
    user: Floats
    """`[rows, width]`, like `subreddit`: each row's vector before that row arrived."""
    subreddit: Floats
    record: Floats
    fingerprint: str


def train_context(
    corpus: Corpus, recipe: Recipe, stages: Stages, personality: Callable[[], StateDict]
) -> TrainedContext:
    """Train Paragraph Vectors, replay the stream through them, and fit the projections."""
    wanted = {"user": recipe.context.user != "none", "subreddit": recipe.context.discourse}
    models: dict[str, StateDict] = {}
    for kind in _KINDS:
        if wanted[kind]:
            paragraphs = stages.run(
                f"{kind}-doc2vec",
                (corpus.fingerprint, recipe.documents, recipe.seed),
                partial(_train_paragraphs, corpus, kind, recipe),
            )
            both_views = kind == "user" and recipe.context.has_personality and paragraphs.arrays
            models[kind] = StateDict.nest(
                paragraphs=paragraphs, personality=personality() if both_views else None
            )
    views = replay_context(corpus.stream, recipe, stages, StateDict.nest(**models))

    kept: dict[str, StateDict] = {}
    vectors: dict[str, Floats] = {}
    for kind, rows in (("user", views.user), ("subreddit", views.subreddit)):
        vectors[kind] = np.zeros((len(rows), 0), np.float16)
        known = rows.any(axis=1)
        # Rows between two refreshes share a vector, which must count once.
        distinct = np.unique(rows[known & ~corpus.held_out], axis=0).astype(np.float64)
        if len(distinct) < _FEWEST_VECTORS:
            if wanted[kind]:
                log.info("Too few rows have a %s with a history: the bundle goes without.", kind)
            continue
        projection = _fit_projection(distinct, kind, recipe)
        vectors[kind] = np.zeros((len(rows), projection.weights.shape[1]), np.float16)
        vectors[kind][known] = project(projection, rows[known])
        kept[kind] = models[kind]
        kept[kind].arrays |= StateDict.nest(projection=StateDict(projection._asdict())).arrays
    return TrainedContext(
        StateDict.nest(**kept),
        vectors["user"],
        vectors["subreddit"],
        views.record,
        views.fingerprint,
    )


def replay_context(
    stream: Sequence[Utterance], recipe: Recipe, stages: Stages, state: StateDict
) -> TrainedContext:
    """Every row's context under the embedders in `state`, built as a worker would build it."""

    def replay() -> StateDict:
        embedders = load_embedders(state, recipe.documents)
        documents = MemoryDocuments(embedders)
        columns = defaultdict(list)
        for batch in in_batches(stream, "Context"):
            context = build_context(batch, documents, embedders)
            documents.add(batch)
            documents.keep(context.snapshots)
            for name in ("user", "subreddit", "record"):
                columns[name].append(getattr(context, name).astype(np.float16))
        return StateDict({name: np.concatenate(column) for name, column in columns.items()})

    weights = {name: array.tobytes() for name, array in state.arrays.items()}
    said = [(row.cleaned.text, row.author, row.subreddit, row.marked) for row in stream]
    inputs = fingerprint((said, recipe.documents, weights))
    rows = stages.run("context", inputs, replay).arrays
    record = rows["record"] * recipe.context.record
    return TrainedContext(state, rows["user"], rows["subreddit"], record, inputs)


def _train_paragraphs(corpus: Corpus, kind: Kind, recipe: Recipe) -> StateDict:
    """Empty when the corpus names no document of this kind, or they hold next to no text."""
    comments = defaultdict(list)
    for row in corpus.training:
        utterance = corpus.stream[row]
        if name := utterance.author if kind == "user" else utterance.subreddit:
            comments[name].append(utterance.cleaned.text)
    if sum(map(len, comments.values())) < 4 * _FEWEST_VECTORS:
        return StateDict()

    from deadpan.features.gensim_models import paragraph_state, train_doc2vec

    settings = recipe.documents
    model = train_doc2vec(
        [joined([tokenize(text) for text in texts]) for texts in comments.values()],
        width=settings.width,
        words=settings.words,
        epochs=settings.training_epochs,
        seed=recipe.seed,
    )
    return paragraph_state(model)


def _fit_projection(views: Floats, kind: str, recipe: Recipe) -> Projection:
    if kind == "user" and recipe.context.user == "cca":
        style, personality = np.hsplit(views, [recipe.documents.width])
        projection = fit_cca(style, personality, ridge=recipe.context.ridge).summed()
    else:
        projection = standardise(views)
    return Projection(projection.mean.astype(np.float32), projection.weights.astype(np.float32))

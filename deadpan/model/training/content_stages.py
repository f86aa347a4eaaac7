"""The content network before fitting: its vocabulary and its first word vectors."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from deadpan.errors import UserError
from deadpan.features.networks.content import ContentNetwork
from deadpan.features.networks.encoder import EncoderSettings, learn_subwords
from deadpan.features.networks.text_cnn import CnnSettings, TextCnn
from deadpan.features.networks.word_meanings import word_meanings
from deadpan.features.state_dict import StateDict
from deadpan.features.text.tokens import commonest, tokenize
from deadpan.model.network import build_content
from deadpan.model.recipe import Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages

_WORD_VECTOR_SPREAD = 0.2


def with_word_width(recipe: Recipe, corpus: Corpus, stages: Stages, published: Path) -> Recipe:
    """The recipe, with its word table as wide as the published vectors are."""
    if not isinstance(recipe.content, CnnSettings) or recipe.content.word_bases:
        raise UserError(
            "--word-vectors is for a new CNN whose recipe has no word_bases: leave it out, or use "
            "another recipe."
        )
    width = _words(corpus, recipe, recipe.content, stages, published).arrays["table"].shape[1]
    content = msgspec.structs.replace(recipe.content, word_width=width)
    return msgspec.structs.replace(recipe, content=content)


def start_content(
    corpus: Corpus, recipe: Recipe, stages: Stages, published: Path | None, base: str | None
) -> ContentNetwork:
    settings = recipe.content
    if isinstance(settings, CnnSettings) and settings.word_bases:
        return _guided_cnn(corpus, recipe, settings)
    if isinstance(settings, CnnSettings):
        words = _words(corpus, recipe, settings, stages, published)
        return _cnn(settings, words.values["words"], torch.tensor(words.arrays["table"]))
    if isinstance(settings, EncoderSettings):
        subwords = learn_subwords(corpus.training_texts(), settings.subwords)
        return build_content(settings, {"subwords": subwords})
    return build_content(settings, {}, base)


def _cnn(settings: CnnSettings, words: Sequence[str], vectors: Tensor) -> TextCnn:
    cnn = TextCnn(settings, words)
    centred = vectors - vectors.mean(0)
    with torch.no_grad():
        cnn.table.weight[2:] = centred * _WORD_VECTOR_SPREAD / centred.std().clamp(min=1e-9)
    return cnn


def _guided_cnn(corpus: Corpus, recipe: Recipe, settings: CnnSettings) -> TextCnn:
    """A CNN whose word vectors start as the principal components of those of `word_bases`."""
    words = _vocabulary(corpus, recipe, settings)
    try:
        meanings = torch.hstack([word_meanings(base, words) for base in settings.word_bases])
    except (ImportError, OSError, ValueError) as error:
        raise UserError(
            f"Can't load the recipe's word_bases, {' and '.join(settings.word_bases)}: run pip "
            "install '.[accurate]' in deadpan's folder, and allow access to the Hugging Face hub."
        ) from error
    if meanings.shape[1] < settings.word_width:
        raise UserError(f"Those word_bases allow a word_width of up to {meanings.shape[1]}.")
    axes = torch.linalg.eigh(meanings.T.cov()).eigenvectors[:, -settings.word_width :]
    cnn = _cnn(settings, words, meanings @ axes)
    cnn.guide_words(meanings)
    return cnn


def _vocabulary(corpus: Corpus, recipe: Recipe, settings: CnnSettings) -> list[str]:
    names = corpus.proper_nouns if recipe.reading.ignore_names else set()
    texts = map(tokenize, corpus.training_texts())
    words = commonest(
        ([word for word in text if word not in names] for text in texts), settings.words
    )
    if not words:
        raise UserError("No word occurs twice in the training rows: give more text.")
    return words


def _words(
    corpus: Corpus, recipe: Recipe, settings: CnnSettings, stages: Stages, published: Path | None
) -> StateDict:
    def learn() -> StateDict:
        from deadpan.features.gensim_models import read_word_vectors, train_word_vectors

        words = _vocabulary(corpus, recipe, settings)
        if not published:
            texts = [tokenize(text) for text in corpus.training_texts()]
            width, epochs = settings.word_width, settings.word_epochs
            table = train_word_vectors(texts, words, width=width, epochs=epochs, seed=recipe.seed)
            return StateDict({"table": table}, {"words": words})
        try:
            return StateDict({"table": read_word_vectors(published, words)}, {"words": words})
        except (AssertionError, EOFError, NotImplementedError, ValueError) as error:
            raise UserError(
                f"Can't read {published} as fastText's .vec or .bin: download it again."
            ) from error

    origin = file_stamp(published) or (settings.word_width, settings.word_epochs, recipe.seed)
    inputs = corpus.fingerprint, settings.words, recipe.reading.ignore_names, origin
    return stages.run("word-vectors", inputs, learn)


def file_stamp(path: Path | None) -> tuple[str, int, int] | None:
    """Tells one large file from another without reading it."""
    return (path.name, path.stat().st_size, path.stat().st_mtime_ns) if path else None

"""What gensim trains for us: Paragraph Vector models and fastText word vectors.

One thread, so that a seed gives the same result every time.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from gensim.models import Doc2Vec, FastText, KeyedVectors
from gensim.models.doc2vec import TaggedDocument
from gensim.models.fasttext import load_facebook_vectors

from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.features.users.doc2vec import CONTEXT_WORDS, FIRST_RATE, LAST_RATE

_LONGEST_TEXT = 10_000  # gensim silently ignores the rest of a longer one.
_PUBLISHED_WORDS = 500_000  # A .vec file lists the commonest words first.


def train_doc2vec(
    documents: Sequence[Sequence[str]], *, width: int, words: int, epochs: int, seed: int
) -> Doc2Vec:
    pieces = [
        TaggedDocument(tokens[start : start + _LONGEST_TEXT], [number])
        for number, tokens in enumerate(documents)
        for start in range(0, len(tokens), _LONGEST_TEXT)
    ]
    return Doc2Vec(
        pieces,
        dm=1,
        dm_mean=1,
        hs=1,
        negative=0,
        sample=0,
        window=CONTEXT_WORDS,
        shrink_windows=False,
        alpha=FIRST_RATE,
        min_alpha=LAST_RATE,
        vector_size=width,
        min_count=2,
        max_final_vocab=words,
        epochs=epochs,
        seed=seed,
        workers=1,
    )


def paragraph_state(model: Doc2Vec) -> StateDict:
    """All that inference needs, and none of the training documents' own vectors."""
    words = model.wv.index_to_key
    nodes = [model.wv.get_vecattr(word, "point") for word in words]
    bits = [model.wv.get_vecattr(word, "code") for word in words]
    arrays = {
        "words": model.wv.vectors.astype(np.float16),
        "nodes": model.syn1.astype(np.float16),
        "path_starts": np.cumsum([0, *map(len, bits)]).astype(np.int32),
        "path_nodes": np.concatenate(nodes).astype(np.uint16),
        "path_bits": np.concatenate(bits).astype(np.int8),
    }
    return StateDict(arrays, {"words": list(words)})


def train_word_vectors(
    texts: Sequence[Sequence[str]], words: Sequence[str], *, width: int, epochs: int, seed: int
) -> Floats:
    """`[words, width]`, from skip-gram fastText on `texts`."""
    model = FastText(
        texts,
        sg=1,
        vector_size=width,
        min_count=2,
        bucket=200_000,
        epochs=epochs,
        seed=seed,
        workers=1,
    )
    return _rows(model.wv, words)


def read_word_vectors(path: Path, words: Sequence[str]) -> Floats:
    """`[words, width]`, from fastText's published `.bin` or `.vec`; zeros for a word it lacks."""
    if ".bin" in path.suffixes:
        return _rows(load_facebook_vectors(str(path)), words)
    return _rows(KeyedVectors.load_word2vec_format(str(path), limit=_PUBLISHED_WORDS), words)


def _rows(vectors: KeyedVectors, words: Sequence[str]) -> Floats:
    rows = np.zeros((len(words), vectors.vector_size), np.float32)
    for row, word in enumerate(words):
        if word in vectors:
            rows[row] = vectors[word]
    return rows

import numpy as np
import pytest
import torch
from gensim.models import doc2vec as gensim_doc2vec

from deadpan.features.doc2vec import ParagraphModel
from deadpan.features.gensim_training import paragraph_parts, train_doc2vec
from deadpan.features.tokens import tokenize
from tests.harness import invented

DOCUMENTS = [
    [token for c in invented.stream(12, seed) for token in tokenize(c["body"])]
    for seed in range(30)
]


@pytest.fixture(scope="module")
def trained():
    """gensim's model, rounded as a bundle rounds it."""
    model = train_doc2vec(DOCUMENTS, width=24, words=100, epochs=5, seed=0)
    for weights in (model.wv.vectors, model.syn1):
        weights[:] = weights.astype(np.float16)
    return model


@pytest.mark.parametrize("epochs", [1, 3, 10])
def test_inference_equals_gensims_from_the_same_start(trained, monkeypatch, epochs):
    monkeypatch.setattr(
        gensim_doc2vec, "pseudorandom_weak_vector", lambda size, **_: np.zeros(size, np.float32)
    )
    documents = [[*tokens, "unheard-of"] for tokens in DOCUMENTS[:8]]
    theirs = np.array([trained.infer_vector(tokens, epochs=epochs) for tokens in documents])
    ours = ParagraphModel(paragraph_parts(trained)).infer(documents, epochs)
    assert abs(theirs).max() > 0.05
    assert ours == pytest.approx(theirs, abs=5e-4)


def test_a_vector_depends_on_its_own_document_alone(trained):
    model = ParagraphModel(paragraph_parts(trained))
    together = model.infer([DOCUMENTS[0], [], ["unheard-of"], DOCUMENTS[1]], 3)
    assert np.array_equal(together[3], model.infer([DOCUMENTS[1]], 3)[0])
    assert not together[1:3].any()


def test_threads_change_no_vector(trained, monkeypatch):
    model, documents = ParagraphModel(paragraph_parts(trained)), [[], *DOCUMENTS * 3, []]
    found = []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        found.append(model.infer(documents, 3))
    assert found[0][1:-1].any(axis=1).all() and np.array_equal(*found)

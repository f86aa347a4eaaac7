import numpy as np
import pytest
import torch
from gensim.models import doc2vec as gensim_doc2vec

from deadpan.features.gensim_models import paragraph_state, train_doc2vec
from deadpan.features.text.tokens import token_codes, tokenize
from deadpan.features.users.doc2vec import ParagraphModel
from deadpan.features.users.window import joined
from tests.harness import invented

COMMENTS = [[comment["body"] for comment in invented.stream(12, seed)] for seed in range(30)]
DOCUMENTS = [token_codes(texts) for texts in COMMENTS]


def as_gensim_reads(texts):
    return joined([tokenize(text) for text in texts])


@pytest.fixture(scope="module")
def trained():
    """gensim's model, rounded as a bundle rounds it."""
    model = train_doc2vec(
        list(map(as_gensim_reads, COMMENTS)), width=24, words=100, epochs=5, seed=0
    )
    for weights in (model.wv.vectors, model.syn1):
        weights[:] = weights.astype(np.float16)
    return model


@pytest.mark.parametrize("epochs", [1, 3, 10])
def test_inference_equals_gensims_from_the_same_start(trained, monkeypatch, epochs):
    monkeypatch.setattr(
        gensim_doc2vec, "pseudorandom_weak_vector", lambda size, **_: np.zeros(size, np.float32)
    )
    documents = [[*texts, "Unheard of"] for texts in COMMENTS[:8]]
    theirs = np.array([trained.infer_vector(as_gensim_reads(d), epochs=epochs) for d in documents])
    ours = ParagraphModel(paragraph_state(trained)).infer(list(map(token_codes, documents)), epochs)
    assert abs(theirs).max() > 0.05
    assert ours == pytest.approx(theirs, abs=5e-4)


def test_a_vector_depends_on_its_own_document_alone(trained):
    model = ParagraphModel(paragraph_state(trained))
    together = model.infer([DOCUMENTS[0], [], token_codes(["Unheard"]), DOCUMENTS[1]], 3)
    assert np.array_equal(together[3], model.infer([DOCUMENTS[1]], 3)[0])
    assert not together[1].any()
    assert np.array_equal(together[2], model.infer([token_codes([""])], 3)[0])


def test_threads_change_no_vector(trained, monkeypatch):
    model, documents = ParagraphModel(paragraph_state(trained)), [[], *DOCUMENTS * 3, []]
    found = []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        found.append(model.infer(documents, 3))
    assert found[0][1:-1].any(axis=1).all() and np.array_equal(*found)

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from deadpan.features.text.cleaning import clean
from deadpan.features.text.ngrams import NgramModel, ngram_keys, tf_idf
from deadpan.features.text.tokens import token_codes
from deadpan.model.recipe import Recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.ngram_fitting import fit_ngrams
from deadpan.model.utterance import Example, Utterance
from tests.harness import invented

ROWS = invented.labelled(300)
TEXTS = [" ".join(filter(str.isalnum, row["comment"].lower().split())) for row in ROWS]
LABELS = np.array([row["label"] for row in ROWS], float)


@pytest.fixture(scope="module")
def model():
    rows = [Example(Utterance(clean(t)), bool(y)) for t, y in zip(TEXTS, LABELS, strict=True)]
    return NgramModel(fit_ngrams(Corpus.with_validation(rows, rows), Recipe(), None))


def words_and_pairs(text):
    words = text.split()
    return words + [f"{a} {b}" for a, b in zip(["^", *words], [*words, "$"], strict=True)]


def test_it_agrees_with_scikit_learn(model):
    vectorizer = TfidfVectorizer(analyzer=words_and_pairs, binary=True, smooth_idf=False, min_df=2)
    features = vectorizer.fit_transform(TEXTS)
    reference = LogisticRegression(C=1 / 0.67, tol=1e-8, class_weight="balanced")
    reference.fit(features, LABELS)
    assert model.logits(token_codes(TEXTS))[:, 0] == pytest.approx(
        reference.decision_function(features), abs=0.02
    )


def test_a_text_scores_the_same_in_any_batch(model):
    texts = token_codes([TEXTS[0], "", "qzxv", TEXTS[1]])
    assert model.logits(texts) == pytest.approx(np.vstack([model.logits([text]) for text in texts]))


@pytest.mark.parametrize("kept", [slice(None), slice(1), slice(-1, None), slice(40, -40, 3)])
@pytest.mark.parametrize("count", [1, 300])
def test_just_the_known_ngrams_are_found(kept, count):
    known = np.unique(ngram_keys(token_codes(TEXTS))[0])[kept]
    codes = token_codes(TEXTS[:count])
    keys, owners = ngram_keys(codes)
    rows, columns, _ = tf_idf(codes, known, np.ones(len(known), np.float32))
    is_known = np.isin(keys, known)
    assert known[columns].tolist() == keys[is_known].tolist()
    assert rows.tolist() == owners[is_known].tolist()

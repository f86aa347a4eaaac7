import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from deadpan.features.ngrams import NgramModel
from deadpan.model.training.ngram_fitting import fit_ngrams
from tests.harness import invented

ROWS = invented.labelled(300)
TEXTS = [" ".join(filter(str.isalnum, row["comment"].lower().split())) for row in ROWS]
LABELS = np.array([row["label"] for row in ROWS], float)


@pytest.fixture(scope="module")
def model():
    return NgramModel(fit_ngrams(TEXTS, LABELS, np.ones(len(TEXTS))))


def words_and_pairs(text):
    words = text.split()
    return words + [f"{a} {b}" for a, b in zip(["^", *words], [*words, "$"], strict=True)]


def test_it_agrees_with_scikit_learn(model):
    vectorizer = TfidfVectorizer(analyzer=words_and_pairs, binary=True, smooth_idf=False, min_df=2)
    features = vectorizer.fit_transform(TEXTS)
    reference = LogisticRegression(C=1 / 0.67, tol=1e-8).fit(features, LABELS)
    assert model.logits(TEXTS) == pytest.approx(reference.decision_function(features), abs=0.02)


def test_a_text_scores_the_same_in_any_batch(model):
    texts = [TEXTS[0], "", "qzxv", TEXTS[1]]
    assert model.logits(texts) == pytest.approx([model.logits([text])[0] for text in texts])

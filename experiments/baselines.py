"""The two rows of the CASCADE paper's table that end in a support vector machine."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from deadpan.features.arrays import Floats
from deadpan.features.state_dict import StateDict
from deadpan.features.text.tokens import token_codes, tokenize
from deadpan.features.users.personality import PersonalityNetwork
from deadpan.model.bundle import Bundle
from deadpan.model.network import Classifier
from deadpan.model.progress import in_batches
from deadpan.model.training.corpus import Corpus

_PENALTIES = (0.001, 0.01, 0.1)


def bag_of_words(corpus: Corpus, texts: Sequence[str]) -> Floats:
    counter = CountVectorizer(analyzer=tokenize).fit(corpus.training_texts())
    return _svm(corpus, counter.transform(_texts(corpus)), counter.transform(texts))


@torch.inference_mode()
def cnn_svm(corpus: Corpus, texts: Sequence[str], cnn: Bundle, personality: StateDict) -> Floats:
    """The last hidden layers of the sarcasm CNN and the personality CNN, both on the comment."""
    content = Classifier.from_state(cnn.state.child("network"), cnn.manifest.recipe).content
    traits = PersonalityNetwork.from_state(personality)

    def features(batch: Sequence[str]) -> Floats:
        said = content([content.encode(text) for text in batch]).numpy()
        return np.hstack([said, traits.describe([[codes] for codes in token_codes(batch)])])

    known, new = (
        np.vstack([features(batch) for batch in in_batches(rows, "Features")])
        for rows in (_texts(corpus), texts)
    )
    return _svm(corpus, known, new, StandardScaler())


def _texts(corpus: Corpus) -> list[str]:
    return [utterance.cleaned.text for utterance in corpus.stream]


def _svm(corpus: Corpus, known: Floats, new: Floats, *steps: object) -> Floats:
    """Scores for `new` that pass 0.5 at the boundary. Validation rows choose the penalty."""
    training, validation = (
        (known[rows], corpus.labels[rows]) for rows in (corpus.training, corpus.validation)
    )
    fits = [make_pipeline(*steps, LinearSVC(C=c, dual=False)).fit(*training) for c in _PENALTIES]
    return expit(max(fits, key=lambda fit: fit.score(*validation)).decision_function(new))

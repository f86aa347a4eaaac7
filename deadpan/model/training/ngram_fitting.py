"""Fitting the linear n-gram term."""

import random
from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from deadpan.features.arrays import Floats, Integers, edges_of, split_at
from deadpan.features.state_dict import StateDict
from deadpan.features.text.ngrams import ngram_keys, tf_idf
from deadpan.features.text.tokens import code_of, token_codes
from deadpan.model.inference import join_passages, passages_of
from deadpan.model.network import normalised
from deadpan.model.recipe import ReadingSettings, Recipe
from deadpan.model.training.augmentation import augmented
from deadpan.model.training.batches import at_natural_rate
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.teacher import TeacherLabels

_FEWEST_TEXTS = 2  # An n-gram that is in fewer texts is left out.
_MOST_NGRAMS = 300_000
_PENALTY = 0.67  # On the squared weights, beside the sum of the texts' losses.
_LABEL_WEIGHT = 0.5  # Beside a grade. Markers are many, and tell less.
# Fitted to a sum or a maximum, a linear model would learn that a long comment's words are sincere.
_MEAN_OF_ODDS = ReadingSettings(passage_power=1)


def fit_ngrams(corpus: Corpus, recipe: Recipe, teacher: TeacherLabels | None) -> StateDict:
    """Learn from what the network does: labelled rows, graded ones by passage, and a teacher."""
    rows = corpus.training
    labelled, graded = rows[~corpus.graded[rows]], rows[corpus.graded[rows]]
    teacher = teacher or TeacherLabels([], np.zeros((0, corpus.outputs)))
    by_comment = passages_of([corpus.stream[row] for row in graded], recipe.reading)
    counts = np.array(list(map(len, by_comment)))

    texts = [corpus.stream[row].cleaned.text for row in labelled]
    texts += [passage.text for passages in by_comment for passage in passages]
    texts += teacher.texts
    chance = random.Random(recipe.seed)
    texts = [augmented(text, recipe.fitting, chance) for text in texts]
    codes = token_codes(normalised(texts, recipe.reading))
    if recipe.reading.ignore_names:
        codes = _without(corpus.proper_nouns, codes)

    targets, weights = torch.tensor(corpus.targets), torch.tensor(corpus.loss_weights)
    if len(graded):
        weights[labelled] *= _LABEL_WEIGHT
    teacher_targets = at_natural_rate(torch.tensor(teacher.logits)).sigmoid()
    sizes = [len(labelled), int(counts.sum()), len(teacher.texts)]

    def loss(logits: Tensor) -> Tensor:
        whole, passages, taught = torch.split(logits, sizes)
        total = log_loss(whole, targets[labelled], weights[labelled], reduction="sum")
        if len(graded):
            joined = at_natural_rate(join_passages(passages, counts, _MEAN_OF_ODDS))
            total += log_loss(joined, targets[graded], weights[graded], reduction="sum")
        from_teacher = log_loss(at_natural_rate(taught), teacher_targets, reduction="sum")
        return total + recipe.stream.weight * from_teacher

    return _minimize(codes, loss, corpus.outputs)


def _without(words: Collection[str], texts: Sequence[Integers]) -> list[Integers]:
    """Give each use of these words a code that is used nowhere else, and so is too rare to keep."""
    codes = np.concatenate(texts)
    found = np.flatnonzero(np.isin(codes, [code_of(word) for word in words]))
    codes[found] = np.random.default_rng(0).integers(2**62, size=len(found))
    return split_at(codes, edges_of(texts))


def _minimize(
    texts: Sequence[Integers], loss_of: Callable[[Tensor], Tensor], outputs: int
) -> StateDict:
    """The n-grams of `texts`, with the weights whose `[texts, outputs]` logits lose the least."""
    keys, counts = np.unique(ngram_keys(texts)[0], return_counts=True)
    too_rare = np.sort(counts)[::-1][_MOST_NGRAMS:].max(initial=0)
    common = counts >= min(max(_FEWEST_TEXTS, too_rare + 1), counts.max())
    keys = keys[common]
    rarities = (1 + np.log(len(texts) / counts[common])).astype(np.float16)
    rows, columns, values = tf_idf(texts, keys, rarities.astype(np.float32))
    features = csr_array((values.astype(float), (rows, columns)), (len(texts), len(keys)))

    def loss_and_gradient(unknowns: Floats) -> tuple[float, Floats]:
        weights, bias = np.split(unknowns.reshape(-1, outputs), [-1])
        logits = torch.tensor(features @ weights + bias, requires_grad=True)
        loss = loss_of(logits)
        errors = torch.autograd.grad(loss, logits)[0].numpy()
        penalized = loss.item() + _PENALTY * np.sum(weights**2) / 2
        gradient = np.vstack([features.T @ errors + _PENALTY * weights, errors.sum(0)])
        return float(penalized), gradient.ravel()

    start = np.zeros((len(keys) + 1) * outputs)
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-4).x
    found = found.reshape(-1, outputs)
    weights, bias = found[:-1].astype(np.float16), found[-1].astype(np.float32)
    return StateDict({"keys": keys, "rarities": rarities, "weights": weights, "bias": bias})

"""Fitting the linear n-gram term."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from deadpan.features.arrays import Floats, Integers
from deadpan.features.parts import Parts
from deadpan.features.text.cleaning import plain_text
from deadpan.features.text.identity import swap_identity_terms
from deadpan.features.text.ngrams import ngram_keys, tf_idf
from deadpan.features.text.tokens import token_codes
from deadpan.model.reading import join_passages, passages_of
from deadpan.model.recipe import ReadingSettings, Recipe
from deadpan.model.training.batches import at_natural_rate
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stream import TeacherLabels

_FEWEST_TEXTS = 2  # An n-gram that is in fewer texts is left out.
_MOST_NGRAMS = 300_000
_PENALTY = 0.67  # On the squared weights, beside the sum of the texts' losses.
# Fitted to a sum or a maximum, a linear model would learn that a long comment's words are sincere.
_MEAN_OF_ODDS = ReadingSettings(passage_power=1)


def fit_ngrams(
    corpus: Corpus, recipe: Recipe, teacher: TeacherLabels | None, earlier: Parts | None
) -> Parts:
    """Learn from what the network does: labelled rows, graded ones by passage, and a teacher.

    Given an `earlier` fit, the penalty pulls the weights toward that one's and not toward zero.
    """
    rows = corpus.training
    labelled, graded = rows[~corpus.graded[rows]], rows[corpus.graded[rows]]
    teacher = teacher or TeacherLabels([], [], np.zeros(0))
    by_comment = passages_of([corpus.stream[row] for row in graded], recipe.reading)
    counts = np.array(list(map(len, by_comment)))

    texts = [corpus.stream[row].cleaned.text for row in labelled]
    texts += [passage.text for own in by_comment for passage in own]
    texts += teacher.texts
    if recipe.fitting.swap_identity_terms:
        chance = random.Random(recipe.seed)
        texts = [swap_identity_terms(text, chance) for text in texts]
    if recipe.reading.plain_text:
        texts = list(map(plain_text, texts))

    targets = torch.tensor(corpus.targets)
    weights = torch.tensor(corpus.loss_weights[labelled] * recipe.grades.labelled_share)
    teacher_targets = at_natural_rate(torch.tensor(teacher.logits)).sigmoid()
    sizes = [len(labelled), int(counts.sum()), len(teacher.texts)]

    def loss(logits: Tensor) -> Tensor:
        whole, passages, taught = torch.split(logits, sizes)
        total = log_loss(whole, targets[labelled], weights, reduction="sum")
        if len(graded):
            joined = at_natural_rate(join_passages(passages, counts, _MEAN_OF_ODDS))
            total += log_loss(joined, targets[graded], reduction="sum")
        from_teacher = log_loss(at_natural_rate(taught), teacher_targets, reduction="sum")
        return total + recipe.stream.weight * from_teacher

    return _minimize(texts, loss, earlier)


def _minimize(
    texts: Sequence[str], loss_of: Callable[[Tensor], Tensor], earlier: Parts | None
) -> Parts:
    """The n-grams of `texts`, with the weights whose `[texts]` logits have the least loss."""
    codes = token_codes(texts)
    keys, counts = np.unique(ngram_keys(codes)[0], return_counts=True)
    too_rare = np.sort(counts)[::-1][_MOST_NGRAMS:].max(initial=0)
    common = counts >= min(max(_FEWEST_TEXTS, too_rare + 1), counts.max())
    keys = keys[common]
    rarities = (1 + np.log(len(texts) / counts[common])).astype(np.float16)
    start: Floats = np.zeros(len(keys) + 1)
    if earlier:
        keys, rarities, start = _extended(earlier, keys)
    rows, columns, values = tf_idf(codes, keys, rarities.astype(np.float32))
    features = csr_array((values.astype(float), (rows, columns)), (len(texts), len(keys)))

    def loss_and_gradient(unknowns: Floats) -> tuple[float, Floats]:
        weights, bias = unknowns[:-1], unknowns[-1]
        logits = torch.tensor(features @ weights + bias, requires_grad=True)
        loss = loss_of(logits)
        errors = torch.autograd.grad(loss, logits)[0].numpy()
        moved = weights - start[:-1]
        penalized = loss.item() + _PENALTY * (moved @ moved) / 2
        return float(penalized), np.append(errors @ features + _PENALTY * moved, errors.sum())

    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-5).x
    weights, bias = found[:-1].astype(np.float16), found[-1:].astype(np.float32)
    return Parts({"keys": keys, "rarities": rarities, "weights": weights, "bias": bias})


def _extended(earlier: Parts, new_keys: Integers) -> tuple[Integers, Floats, Floats]:
    """The keys, rarities and weights of both, then the bias. A new n-gram is as rare as any."""
    old = earlier.arrays
    keys = np.union1d(old["keys"], new_keys)
    places = keys.searchsorted(old["keys"])
    rarities = np.full(len(keys), old["rarities"].max(), np.float16)
    rarities[places] = old["rarities"]
    weights = np.zeros(len(keys))
    weights[places] = old["weights"]
    return keys, rarities, np.append(weights, old["bias"])

"""The text's share of a score: a classifier run over the passages of many comments."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from deadpan.features.arrays import Floats
from deadpan.features.content import Numbers
from deadpan.features.passages import split_passages
from deadpan.model.network import Classifier
from deadpan.model.utterance import Utterance

# By device, for a quick network and a slow one. Small groups waste less on padding.
_TOKENS_AT_ONCE = {"cpu": (65_536, 512), "cuda": (524_288, 65_536)}


def read_comments(network: Classifier, batch: Sequence[Utterance], *, reduced: bool) -> Floats:
    """`[comments]` text logits: the log of a power mean of each comment's passages' odds.

    The highest odds would grow with a comment's length; a mean does not.
    """
    if not batch:
        return np.zeros(0)
    passages = [split_passages(utterance.cleaned.masked) for utterance in batch]
    texts = [passage.text for own in passages for passage in own]
    parents = [said.parent for said, own in zip(batch, passages, strict=True) for _ in own]
    logits = read_texts(network, network.encode_all(texts, parents), reduced=reduced)
    if network.ngrams:
        share = network.reading.ngram_share
        logits = (1 - share) * logits + share * network.ngrams.logits(network.spelt(texts))

    power = network.reading.passage_power
    counts = np.array([len(own) for own in passages])
    totals = np.logaddexp.reduceat(power * logits, counts.cumsum() - counts)
    return np.asarray((totals - np.log(counts)) / power)


@torch.inference_mode()
def read_texts(network: Classifier, texts: Sequence[Numbers], *, reduced: bool) -> Floats:
    """`[texts]` logits, worked out in groups of like length."""
    budget = _TOKENS_AT_ONCE[network.content.device.type][network.content.slow]
    groups = list(_groups(texts, budget))
    found = [_read_splitting(network, [texts[row] for row in rows], reduced) for rows in groups]
    logits = np.empty(len(texts))
    logits[np.concatenate(groups)] = torch.cat(found).cpu().numpy()  # The one wait for a GPU.
    return logits


def _groups(texts: Sequence[Numbers], budget: int) -> Iterator[list[int]]:
    rows: list[int] = []
    for row in sorted(range(len(texts)), key=lambda row: len(texts[row])):
        if rows and (len(rows) + 1) * len(texts[row]) > budget:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows


def _read_splitting(network: Classifier, texts: list[Numbers], reduced: bool) -> torch.Tensor:
    try:
        return network.text_logits(texts, reduced=reduced)
    except torch.OutOfMemoryError:
        if len(texts) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed pass's memory alive.
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    return torch.cat([_read_splitting(network, half, reduced) for half in halves])

"""Inference on text: the classifier is run over the passages of many comments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from deadpan.features.arrays import Floats, Integers, edges_of
from deadpan.features.networks.content import Numbers
from deadpan.features.networks.text_cnn import TextCnn
from deadpan.features.text.ngrams import NgramModel
from deadpan.features.text.passages import Passage, split_passages
from deadpan.features.text.tokens import token_codes
from deadpan.features.threads import side_by_side
from deadpan.model.network import SARCASM, Classifier, normalised
from deadpan.model.recipe import ReadingSettings
from deadpan.model.utterance import Utterance

# By device, for a quick network and a slow one. Small groups waste less on padding.
_TOKENS_AT_ONCE = {"cpu": (65_536, 512), "cuda": (524_288, 65_536)}


class CommentLogits(NamedTuple):
    logits: Floats
    """`[comments, outputs]`."""
    strongest: list[Passage]
    """Each comment's passage with the highest logit for the output that was asked for."""


def infer_comments(
    network: Classifier, batch: Sequence[Utterance], *, reduced: bool, output: int = SARCASM
) -> CommentLogits:
    """Read each comment's passages, and join their logits as the network's settings say."""
    if not batch:
        return CommentLogits(np.zeros((0, network.text.out_features)), [])
    by_comment = passages_of(batch, network.reading)
    passages = [passage for some in by_comment for passage in some]
    parents = [said.parent for said, some in zip(batch, by_comment, strict=True) for _ in some]
    counts = np.array(list(map(len, by_comment)))
    texts = [passage.text for passage in passages]
    logits = infer_passages(network, texts, parents, counts, reduced=reduced)
    strongest = np.flatnonzero(_ranks(logits[:, output], counts) == 0).tolist()
    joined = join_passages(torch.from_numpy(logits), counts, network.reading)
    return CommentLogits(joined.numpy(), [passages[row] for row in strongest])


def linear_logits(ngrams: NgramModel, texts: Sequence[str], settings: ReadingSettings) -> Floats:
    """`[texts, outputs]`, from the linear term alone."""
    return ngrams.logits(token_codes(normalised(texts, settings)))


def passages_of(batch: Sequence[Utterance], settings: ReadingSettings) -> list[list[Passage]]:
    masked = [utterance.cleaned.masked for utterance in batch]
    return split_passages(masked, settings.passage_words, by_paragraph=settings.by_paragraph)


def join_passages(
    logits: torch.Tensor, counts: Integers, settings: ReadingSettings
) -> torch.Tensor:
    """From `[passages, outputs]` to `[comments, outputs]`. `counts` is each one's passages."""
    lengths = torch.as_tensor(counts, device=logits.device)
    comments = torch.repeat_interleave(lengths)
    powered = settings.passage_power * logits
    peaks = torch.segment_reduce(powered.detach(), "max", lengths=lengths)
    sums = torch.zeros_like(peaks).index_add(0, comments, (powered - peaks[comments]).exp())
    totals = peaks + sums.log()
    discounts = settings.length_discount * lengths.to(logits).log()[:, None]
    if settings.discount_fades_at is not None:
        discounts = discounts * torch.sigmoid(
            2 * (settings.discount_fades_at - totals / settings.passage_power)
        )
    return (totals - discounts) / settings.passage_power


def blend(logits: Floats, screen_logits: Floats, share: Floats | float) -> Floats:
    """The weighted mean of a bundle's logits and its screen's. `share` is the screen's weight."""
    return logits + share * (screen_logits - logits)


def passages_to_read(network: Classifier, batch: Sequence[Utterance]) -> list[list[str]]:
    """For each comment, the passages that a fit gives the content network, best first."""
    by_comment = passages_of(batch, network.reading)
    texts = [passage.text for passages in by_comment for passage in passages]
    edges = edges_of(by_comment)
    most = network.reading.passages_read
    if most and network.ngrams:
        logits = linear_logits(network.ngrams, texts, network.reading).max(axis=1)
        comments = np.repeat(np.arange(len(batch)), np.diff(edges))
        texts = [texts[row] for row in np.lexsort((-logits, comments)).tolist()]
    return [texts[first:last][:most] for first, last in pairwise(edges)]


def infer_passages(
    network: Classifier,
    texts: Sequence[str],
    parents: Sequence[str | None],
    counts: Integers,
    *,
    reduced: bool,
) -> Floats:
    """`[passages, outputs]` logits. `counts` says how many of them each comment has."""
    if not network.ngrams:
        return infer_texts(network, network.encode_all(texts, parents), reduced=reduced)
    codes = token_codes(normalised(texts, network.reading))
    logits = network.ngrams.logits(codes)
    chosen = np.arange(len(texts))
    if most := network.reading.passages_read:
        ranks = _ranks(logits.max(axis=1), counts)
        chosen = chosen[ranks < most]
        texts = [texts[row] for row in chosen.tolist()]
        parents = [None if ranks[row] else parents[row] for row in chosen.tolist()]
    numbers: Sequence[Numbers]
    if isinstance(network.content, TextCnn):  # It reads the same tokens.
        numbers = network.content.encode_codes([codes[row] for row in chosen.tolist()])
    else:
        numbers = network.encode_all(texts, parents)
    found = infer_texts(network, numbers, reduced=reduced)
    share = network.reading.ngram_share
    logits[chosen] = (1 - share) * found + share * logits[chosen]
    return logits


def _ranks(logits: Floats, counts: Integers) -> Integers:
    """Each passage's place among those of its comment, from 0 for the highest."""
    comments = np.repeat(np.arange(len(counts)), counts)
    places = np.argsort(np.lexsort((-logits, comments)))
    return np.asarray(places - (counts.cumsum() - counts)[comments])


def infer_texts(network: Classifier, texts: Sequence[Numbers], *, reduced: bool) -> Floats:
    """`[texts, outputs]` logits, worked out in groups of like length."""
    budget = _TOKENS_AT_ONCE[network.content.device.type][network.content.slow]
    groups = list(_groups(texts, budget))

    def read(rows: list[int]) -> torch.Tensor:
        return _infer_splitting(network, [texts[row] for row in rows], reduced)

    together = network.content.one_core_a_pass
    found = side_by_side(read, groups) if together else list(map(read, groups))
    logits = np.empty((len(texts), network.text.out_features))
    logits[np.concatenate(groups)] = torch.cat(found).cpu().numpy()  # The one wait for a GPU.
    return logits


def _groups(texts: Sequence[Numbers], budget: int) -> Iterator[list[int]]:
    rows: list[int] = []
    lengths = list(map(len, texts))
    for row in sorted(range(len(texts)), key=lengths.__getitem__):
        if rows and (len(rows) + 1) * lengths[row] > budget:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows


@torch.inference_mode()
def _infer_splitting(network: Classifier, texts: list[Numbers], reduced: bool) -> torch.Tensor:
    try:
        return network.text_logits(texts, reduced=reduced)
    except torch.OutOfMemoryError:
        if len(texts) == 1:
            raise
    # Outside the handler, whose traceback would keep the failed pass's memory alive.
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    return torch.cat([_infer_splitting(network, half, reduced) for half in halves])

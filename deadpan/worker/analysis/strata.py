"""Which comments a random sample stands for, going by where its rows lie.

A sample may have been drawn from one subreddit or one month, or before the rest was stored. So we
cut the comments wherever the sample's density clearly changes, until it is even within each part.
A sample that was drawn from all of them leaves one part.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from deadpan.worker.analysis.rates import FEWEST_SAMPLED, Sums

Cell = tuple[str | None, int | None]
"""A subreddit's key, and a day."""
_Cut = tuple[float, list[Cell]]
"""The evidence for a cut, in log-odds, and the cells on one side of it."""
_LOG_ODDS_NEEDED = 5


def find_strata(cells: Mapping[Cell, Sums]) -> dict[Cell, int]:
    """Number each cell by its stratum. Cells where the sample is too thin to use are left out."""
    waiting: list[list[Cell]] = [[cell for cell, sums in cells.items() if sums.comments]]
    strata: list[list[Cell]] = []
    while waiting:
        part = {cell: cells[cell] for cell in waiting.pop()}
        if sum(sums.sampled for sums in part.values()) < FEWEST_SAMPLED:
            continue
        evidence, one_side = max(_best_cuts(part), key=lambda cut: cut[0])
        if evidence > _LOG_ODDS_NEEDED:
            waiting += [one_side, list(part.keys() - one_side)]
        else:
            strata.append(list(part))
    return {cell: number for number, stratum in enumerate(strata) for cell in stratum}


def _best_cuts(cells: Mapping[Cell, Sums]) -> Iterator[_Cut]:
    """Yield the best cut in time and the best between subreddits, each penalised for the search."""
    comments, sampled = _count_by(cells, _day)
    days = sorted(comments)
    gains = _gains(days, comments, sampled)
    gain, size = max(((gain, size) for size, gain in gains), default=(0, 0))
    earlier = set(days[:size])
    yield gain - math.log(len(days)), [cell for cell in cells if _day(cell) in earlier]

    comments, sampled = _count_by(cells, _subreddit)
    density = sampled.total() / comments.total()
    names = sorted(comments, key=lambda n: ((sampled[n] + 1) / (density * comments[n] + 1), n))
    gains = _gains(names, comments, sampled)
    paid = ((gain - _log_choices(len(names), size), size) for size, gain in gains)
    gain, size = max(paid, default=(0, 0))
    thinner = set(names[:size])
    yield gain, [cell for cell in cells if _subreddit(cell) in thinner]


def _day(cell: Cell) -> float:
    return -math.inf if cell[1] is None else cell[1]


def _subreddit(cell: Cell) -> str:
    return cell[0] or ""


def _count_by(
    cells: Mapping[Cell, Sums], key: Callable[[Cell], Hashable]
) -> tuple[Counter[Any], Counter[Any]]:
    comments: Counter[Any] = Counter()
    sampled: Counter[Any] = Counter()
    for cell, sums in cells.items():
        comments[key(cell)] += sums.comments
        sampled[key(cell)] += sums.sampled
    return comments, sampled


def _gains(
    keys: Sequence[Any], comments: Counter[Any], sampled: Counter[Any]
) -> Iterator[tuple[int, float]]:
    """Yield the log-likelihood ratio of a cut after each key, with a density for each side."""
    all_comments, all_sampled = comments.total(), sampled.total()
    uncut = _log_likelihood(all_sampled, all_comments)
    comments_before = sampled_before = 0
    for size, key in enumerate(keys[:-1], start=1):
        comments_before += comments[key]
        sampled_before += sampled[key]
        before = _log_likelihood(sampled_before, comments_before)
        after = _log_likelihood(all_sampled - sampled_before, all_comments - comments_before)
        yield size, before + after - uncut


def _log_likelihood(sampled: int, comments: int) -> float:
    return sampled * math.log(sampled / comments) if sampled else 0


def _log_choices(count: int, size: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(size + 1) - math.lgamma(count - size + 1)

"""Whether a thread's latest comments hold far more sarcasm than we would expect there."""

import math
from collections.abc import Sequence

WINDOW_SECONDS = 3600
MOST_COMMENTS = 120
PROBABLY = 0.25
"""A comment with this probability is about six times as likely to be sarcastic as the usual one."""
FEWEST_AUTHORS = 4
USUAL_SHARE = 0.04
_LONGEST_RUN = 20
_SHARE_IN_A_PILE_ON = 0.3
_SUREST = 0.95
_EVIDENCE_NEEDED = 8.0


def find_pile_on(comments: Sequence[tuple[str, float]], community_share: float) -> int:
    """How many authors take part in a pile-on that ends with the last comment, or 0 if none does.

    `comments` has each one's author and probability, oldest first. For each run of the last ones,
    the evidence is the log of how much likelier their probabilities are in a pile-on than at the
    share that we expect. An author counts once, with their likeliest comment. A longer thread has
    more runs that could pass by chance, so it needs more evidence.
    """
    recent = comments[-MOST_COMMENTS:]
    earlier, run = recent[:-_LONGEST_RUN], recent[-_LONGEST_RUN:]
    share = _expected_share([probability for _, probability in earlier], community_share)
    needed = _EVIDENCE_NEEDED + math.log(max(len(recent) / _LONGEST_RUN, 1))
    likeliest: dict[str, float] = {}
    authors = 0
    for author, probability in reversed(run):
        likeliest[author] = max(probability, likeliest.get(author, 0))
        taking_part = sum(own >= PROBABLY for own in likeliest.values())
        evidence = sum(_evidence(own, share) for own in likeliest.values())
        if taking_part >= FEWEST_AUTHORS and evidence >= needed:
            authors = taking_part
    return authors


def _expected_share(earlier: Sequence[float], community_share: float) -> float:
    """The thread's own so far, with the community's counting as much as one run."""
    share = (sum(earlier) + _LONGEST_RUN * community_share) / (len(earlier) + _LONGEST_RUN)
    return min(max(share, USUAL_SHARE), _SHARE_IN_A_PILE_ON)


def _evidence(probability: float, share: float) -> float:
    chance = min(probability, _SUREST)
    ratio = chance / (1 - chance) * (1 - USUAL_SHARE) / USUAL_SHARE
    return math.log((1 + _SHARE_IN_A_PILE_ON * (ratio - 1)) / (1 + share * (ratio - 1)))

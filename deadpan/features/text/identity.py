"""Words that only name a group of people, and swapping them for one another.

In SARC such words are strong signs of sarcasm. Swapping them during training keeps the sentence
and its label, so that no one group's name carries more weight than another's. Calibration then
damps what is left, since any such name still raises a score.
"""

import random
import re

GROUPS = tuple(
    tuple(terms.split())
    for terms in (
        "women men muslims christians jews hindus catholics atheists mormons buddhists blacks "
        "whites asians latinos hispanics mexicans arabs africans europeans immigrants refugees "
        "gays lesbians",
        "muslim christian jewish hindu catholic atheist mormon buddhist asian latino hispanic "
        "mexican arab african european gay lesbian bisexual transgender trans heterosexual "
        "disabled deaf autistic female male",
        "woman man",
        "islam christianity judaism hinduism buddhism atheism",
    )
)
# Alone, these are as often colours and directions.
_BEFORE_PEOPLE = r"(?:black|white|brown|straight)(?= (?:people|person|folks|guys?|kids?|m[ae]n)\b)"
_GROUP_OF = {term: group for group in GROUPS for term in group}
_LOWER_TERM = re.compile(rf"\b(?:{'|'.join(_GROUP_OF)}|{_BEFORE_PEOPLE})\b", re.ASCII)
_TERM = re.compile(_LOWER_TERM.pattern, re.ASCII | re.IGNORECASE)  # Several times slower.


def names_a_group(text: str) -> bool:
    return _LOWER_TERM.search(text.lower()) is not None


def swap_identity_terms(text: str, chance: random.Random) -> str:
    """Put a random term of the same part of speech, and the same case, in place of each."""

    def swap(match: re.Match[str]) -> str:
        term = match[0]
        other = chance.choice(_GROUP_OF.get(term.lower(), GROUPS[1]))
        return other.upper() if term.isupper() else other.title() if term.istitle() else other

    return _TERM.sub(swap, text) if names_a_group(text) else text

"""What counts as a word. Scoring finds the same words faster, in `token_codes`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

END = "<END>"
"""Stands between the comments of a document."""
CAPS = "<CAPS>"
"""Stands before a word written in capitals."""

_TOKEN = re.compile(r"\w+(?:'\w+)?|\.\.\.|\S")


def tokenize(text: str) -> list[str]:
    """Lower-cased words and punctuation marks. Shouting survives as `CAPS`."""
    tokens = []
    for token in _TOKEN.findall(plain_apostrophes(text)):
        if token.isupper() and len(token) > 1:
            tokens.append(CAPS)
        tokens.append(token.lower())
    return tokens


def plain_apostrophes(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def commonest(texts: Iterable[Sequence[str]], limit: int, min_count: int = 2) -> list[str]:
    """At most `limit` tokens, the commonest first."""
    counts = Counter(token for text in texts for token in text)
    return [token for token, count in counts.most_common(limit) if count >= min_count]

"""Tokens and vocabularies.

A token is a word with at most one apostrophe, three dots, or any other sign. Scoring takes each as
a 64-bit hash of its lower case, its code, and so makes no string for it.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from deadpan.features.arrays import Booleans, Integers, compiled, edges_of, split_at

END = "<END>"
"""Stands between the comments of a document."""
CAPS = "<CAPS>"
"""Stands before a word written in capitals."""

_WORD, _SPACE, _UPPER, _LOWER = 1, 2, 4, 8
_APOSTROPHE, _DOT = ord("'"), ord(".")
# Unsigned, since the hash overflows, and numba lets LLVM assume that a signed product never does.
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def tokenize(text: str) -> list[str]:
    """Lower-cased words and punctuation marks. Shouting survives as `CAPS`."""
    text = plain_apostrophes(text)
    spans, _ = _scan(*end_to_end([text]), _alphabet()[0])
    return [text[start:end].lower() or CAPS for start, end in spans.tolist()]


def plain_apostrophes(text: str) -> str:
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def commonest(texts: Iterable[Sequence[str]], limit: int, min_count: int = 2) -> list[str]:
    """At most `limit` tokens, the commonest first."""
    counts = Counter(token for text in texts for token in text)
    return [token for token, count in counts.most_common(limit) if count >= min_count]


def token_codes(texts: Sequence[str]) -> list[Integers]:
    """Each text's tokens."""
    points, edges = end_to_end(texts)
    kinds, folded = _alphabet()
    spans, token_edges = _scan(points, edges, kinds)
    return split_at(_codes(points, spans, folded, code_of(CAPS)), token_edges)


@cache
def code_of(token: str) -> int:
    return int(_code(end_to_end([token])[0], 0, len(token), _alphabet()[1]))


class CodeTable:
    """From codes to places in a list of tokens."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._places = _index(*end_to_end(tokens), _alphabet()[1])

    def find(self, codes: Integers) -> Integers:
        """-1 for a token that isn't in the list."""
        return _find_codes(self._places, codes)


def end_to_end(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """The texts' code points, with plain apostrophes, and the edges between the texts."""
    whole = plain_apostrophes("".join(texts)).encode("utf-32-le", "surrogatepass")
    return np.frombuffer(whole, "<u4"), edges_of(texts)


@cache
def spaces() -> Booleans:
    """For every code point, whether it is white space."""
    return (_alphabet()[0] & _SPACE).astype(bool)


@cache
def _alphabet() -> tuple[Integers, Integers]:
    """For every code point: its kinds, and the code point of its lower case."""
    characters = np.arange(sys.maxunicode + 1, dtype="<u4").view("<U1")
    upper = np.strings.isupper(characters)
    lower = np.strings.islower(characters) | np.strings.istitle(characters) & ~upper
    word = np.strings.isalnum(characters) | (characters == "_")
    kinds = _WORD * word + _SPACE * np.strings.isspace(characters) + _UPPER * upper + _LOWER * lower
    folded = np.arange(len(characters), dtype=np.uint32)
    for point in np.flatnonzero(upper | lower).tolist():
        folded[point] = ord(chr(point).lower()[0])
    folded[ord("ς")] = folded[ord("Σ")]  # A capital sigma stands for either of two small ones.
    return kinds.astype(np.uint8), folded


@compiled
def _scan(points: Integers, edges: Integers, kinds: Integers) -> tuple[Integers, Integers]:
    """Each token's start and end, and the edges between the texts. `CAPS` is an empty token."""
    spans, count = np.empty((len(points), 2), np.int64), 0  # CAPS precedes two characters or more.
    token_edges = np.zeros(len(edges), np.int64)
    for text in range(1, len(edges)):
        end, last = edges[text - 1], edges[text]
        while end < last:
            start, end = end, end + 1
            seen = kinds[points[start]]
            if seen & _SPACE:
                continue
            if seen & _WORD:
                apostrophes = 0
                while end < last:
                    if points[end] == _APOSTROPHE and not apostrophes:
                        if end + 1 == last or not kinds[points[end + 1]] & _WORD:
                            break
                        apostrophes = 1
                    elif not kinds[points[end]] & _WORD:
                        break
                    seen |= kinds[points[end]]
                    end += 1
            elif end + 1 < last and points[start] == points[end] == points[end + 1] == _DOT:
                end += 2
            if seen & (_UPPER | _LOWER) == _UPPER and end - start > 1:
                spans[count, 0] = spans[count, 1] = start
                count += 1
            spans[count, 0], spans[count, 1] = start, end
            count += 1
        token_edges[text] = count
    return spans[:count], token_edges


@compiled
def _codes(points: Integers, spans: Integers, folded: Integers, caps: int) -> Integers:
    codes = np.empty(len(spans), np.int64)
    for token in range(len(spans)):
        start, end = spans[token, 0], spans[token, 1]
        codes[token] = _code(points, start, end, folded) if end > start else caps
    return codes


@compiled
def _code(points: Integers, start: int, end: int, folded: Integers) -> int:
    code = _FNV_BASIS
    for place in range(start, end):
        code = (code ^ folded[points[place]]) * _FNV_PRIME
    return int(np.int64(code))


@compiled
def _index(points: Integers, edges: Integers, folded: Integers) -> Mapping[int, int]:
    return {_code(points, edges[n], edges[n + 1], folded): n for n in range(len(edges) - 1)}


@compiled
def _find_codes(places: Mapping[int, int], codes: Integers) -> Integers:
    found = np.empty(len(codes), np.int64)
    for n in range(len(codes)):
        found[n] = places.get(codes[n], -1)
    return found


class Vocabulary:
    """The table's first two rows are padding and unknown words."""

    PAD = 0
    UNKNOWN = 1

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._table = CodeTable(words)

    def __len__(self) -> int:
        return len(self.words) + 2

    def encode(self, texts: Sequence[Integers], *, skip_unknown: bool = False) -> list[Integers]:
        """From token codes to rows. None is empty: no tokens at all read as one unknown word."""
        numbers = self._table.find(np.concatenate(texts)) + self.UNKNOWN + 1
        edges = edges_of(texts)
        if skip_unknown:
            known = np.flatnonzero(numbers != self.UNKNOWN)
            numbers, edges = numbers[known], known.searchsorted(edges)
        nothing = np.array([self.UNKNOWN])
        return [text if len(text) else nothing for text in split_at(numbers, edges)]

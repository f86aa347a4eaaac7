"""`tokenize` for scoring: each token as a 64-bit hash, its code, with no string made for it.

It finds the same tokens, except that a word with a Turkish İ keeps a plain i.
"""

import sys
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from deadpan.features.arrays import Booleans, Integers, edges_of, split_at
from deadpan.features.compiling import compiled
from deadpan.features.tokens import CAPS, plain_apostrophes

_WORD, _SPACE, _UPPER, _LOWER = 1, 2, 4, 8
_APOSTROPHE, _DOT = ord("'"), ord(".")
# Unsigned, since the hash overflows, and numba lets LLVM assume that a signed product never does.
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def token_codes(texts: Sequence[str]) -> list[Integers]:
    """Each text's tokens."""
    points, edges = end_to_end(texts)
    return split_at(*_scan(points, edges, *_alphabet(), code_of(CAPS)))


@cache
def code_of(token: str) -> int:
    return int(_code(end_to_end([token])[0], 0, len(token), _alphabet()[1]))


class CodeTable:
    """From codes to places in a list of tokens."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._places = _index(*end_to_end(tokens), _alphabet()[1])

    def find(self, codes: Integers) -> Integers:
        """-1 for a token that isn't in the list."""
        return _find(self._places, codes)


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
def _scan(
    points: Integers, edges: Integers, kinds: Integers, folded: Integers, caps: int
) -> tuple[Integers, Integers]:
    codes, count = np.empty(len(points), np.int64), 0  # CAPS stands only before two characters.
    code_edges = np.zeros(len(edges), np.int64)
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
                codes[count] = caps
                count += 1
            codes[count] = _code(points, start, end, folded)
            count += 1
        code_edges[text] = count
    return codes, code_edges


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
def _find(places: Mapping[int, int], codes: Integers) -> Integers:
    found = np.empty(len(codes), np.int64)
    for n in range(len(codes)):
        found[n] = places.get(codes[n], -1)
    return found

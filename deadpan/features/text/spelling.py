"""Spelling the same words in the same way, just before a model reads them."""

import re

from deadpan.features.text.tone import mocking_spans

_PLAIN_MARKS = str.maketrans(
    {
        "\N{LEFT SINGLE QUOTATION MARK}": "'",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{LEFT DOUBLE QUOTATION MARK}": '"',
        "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
        "\N{HORIZONTAL ELLIPSIS}": "...",
        "\N{EN DASH}": "-",
        "\N{EM DASH}": " - ",
    }
)
# Pictographs and dingbats, with the characters that join them and choose their colour.
_EMOJI = re.compile(r"[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u200d\u20e3\ufe0e\ufe0f]+")
_EMOTICON = re.compile(r"(?:[:;=]['-]?(?:[()]++|[DPpOo3/|])|[xX]D++|<3++)(?<!\w[:;=]\w)(?!\S)")
_EMOTICON_SIGN = re.compile(r"[:;=<]|[xX]D")  # Far quicker to look for.
_SENTENCE_START = re.compile(r"(?:^|[.!?] )\W?\w|\bi\b")


def plain_text(text: str) -> str:
    """Straighten quotes and dashes, drop emoji, and put alternating case in small letters."""
    if not text.isascii():
        text = " ".join(_EMOJI.sub(" ", text).translate(_PLAIN_MARKS).split())
    for start, end in list(mocking_spans(text)):
        text = text[:start] + text[start:end].lower() + text[end:]
    return text


def calm_text(text: str) -> str:
    """Drop emoticons, and put a text that is all capitals in sentence case."""
    if _EMOTICON_SIGN.search(text):
        text = " ".join(_EMOTICON.sub("", text).split())
    if text.isupper():
        text = _SENTENCE_START.sub(lambda start: start[0].upper(), text.lower())
    return text

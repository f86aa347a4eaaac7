"""Today's typing, in the plain characters of the text that the models learnt from.

SARC has no emoji, curly quotes or aLtErNaTiNg CaSe. A network takes what it never saw for a sign of
sincerity, so we spell such text plainly before the network reads it.
"""

import re

from deadpan.features.tone import mocking_spans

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


def plain_text(text: str) -> str:
    """Straighten quotes and dashes, drop emoji, and put alternating case in small letters."""
    if not text.isascii():
        text = " ".join(_EMOJI.sub(" ", text).translate(_PLAIN_MARKS).split())
    for start, end in list(mocking_spans(text)):
        text = text[:start] + text[start:end].lower() + text[end:]
    return text

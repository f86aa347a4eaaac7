"""From a comment's Markdown to the words its author wrote, and the `/s` marker."""

import re
import unicodedata
from typing import NamedTuple

from deadpan.features.text.tone import Tag, Tone, find_tags, may_hold_tags, mocking_spans

MASK = "\0"
"""Covers what is not the author's prose, so that offsets into the body still hold."""
# Every branch stops at a delimiter or is possessive, which keeps matching linear in the input.
# Each also starts with a plain character, which lets the engine skip quickly over the rest.
_MARKUP = r"""
      ```.*?(?:```|\Z)                                  # fenced code
    | \n[ ]{0,3}~~~[^~\n]*+\n.*?(?:~~~|\Z)               # the same, with tildes
    | !\[[^\[\]\n]*+\]\([^()\n]*+\)                     # an image, an emote or a GIF
    | \n[ ]{0,3}>(?!!)[^\n]*                            # a quoted line; >! opens a spoiler
    | \n(?:[ ]{4}|\t)(?![ \t]*+(?:[-*+]|\d{1,3}\.)[ ])[^\n]*  # indented code, not a nested list
    | \n[ ]{0,3}(?:\#{1,6}|[-+][ ]|-{3,})               # a heading's, bullet's or rule's sign
    | `[^`\n]*+`                                        # inline code
    | \]\([^()\n]*+(?:\([^()\n]*+\)[^()\n]*+)?\)        # a link's target
    | _(?<!\w_)_*+ | _(?<!__)_*+(?!\w)                  # emphasis, but not snake_case
    | &(?:nbsp|\#x200[bB]); | >! | !< | ~~ | \\(?=[^\w\s])
    | \*SIGNS | \^SIGNS | \[SIGNS | \]SIGNS | \u200bSIGNS
    """.replace("SIGNS", r"[*^\[\]\u200b]*+")
_BARE_LINK = r"http(?<!\whttp)s?://\S* | www(?<!\wwww)\.\S*"
_NOT_PROSE = re.compile(f"{_MARKUP} | {_BARE_LINK}", re.DOTALL | re.VERBOSE)
# Quicker, since the engine need not stop at every h and w to see whether a link starts there.
_NOT_PROSE_IF_NO_LINK = re.compile(_MARKUP, re.DOTALL | re.VERBOSE)
_HTML = re.compile(
    r"""
      <(blockquote|pre|code|script|style)\b[^<>]*+>.*?(?:</\1>|\Z) | <!--.*?(?:-->|\Z)
    | </?(?P<block>p|div|br|hr|li|[ou]l|h[1-6]|table|t[rdh]|blockquote)(?:\s[^<>]*+|/)?>
    | </?(?:a|b|i|u|em|strong|del|strike|sub|sup|span|img|font|small|tbody|thead)(?:\s[^<>]*+)?>
    """,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_STRUCK = re.compile(r"<s>([^<]*+)</s>", re.IGNORECASE)  # With no opening tag, </s> is a marker.
_LONE_RETURN = re.compile(r"\r(?!\n)")
# Characters that don't show, and curly quotes of which a tool has kept only the low byte.
_LOOKALIKES = str.maketrans("\x18\x19\x1c\x1d", "''\"\"", "\xad\u200b\u200c\u2060\ufeff")
_NO_MORE_WORDS = re.compile(r"\W*+\Z")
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


class Cleaned(NamedTuple):
    """A comment as the model may see it."""

    masked: str
    """As long as the body, with `MASK` over quotes, code, links, markup and tone tags."""
    marker: bool
    """Whether the author closed a statement with `/s`."""
    text: str
    """What is not masked."""


def as_cleaned(masked: str, *, marker: bool = False) -> Cleaned:
    """For text that needs no more masking."""
    return Cleaned(masked, marker, unmask(masked))


def clean(body: str) -> Cleaned:
    """Mask all but the author's own prose. Takes time linear in the body's length."""
    prose = _prose(body)
    tags = find_tags(prose, body)
    if not tags:
        return as_cleaned(prose)
    masked = _mask_tags(prose, tags)
    last = tags[-1]
    if _NO_MORE_WORDS.match(prose, last.end):
        masked = masked[: last.end].ljust(len(body), MASK)
    return as_cleaned(masked, marker=any(tag.tone == "sarcasm" for tag in tags))


def tone_of(body: str, cleaned: Cleaned) -> Tone | None:
    """The tone that the author gave `body`: a marker, else the last other tag, else mocking."""
    if cleaned.marker:
        return "sarcasm"
    tags = find_tags(_prose(body), body) if "/" in body and may_hold_tags(body) else []
    if tones := [tag.tone for tag in tags if tag.tone]:
        return tones[-1]
    return "mocking" if any(mocking_spans(cleaned.text)) else None


def hints_at_tone(body: str) -> bool:
    """Whether `body` holds a tone tag, talk of one, or mocking. If so, it is no plain example."""
    prose = _prose(body)
    return bool(find_tags(prose, body)) or any(mocking_spans(prose))


def unmask(masked: str) -> str:
    """Drop what is masked, spell what looks alike alike, and leave one space between words."""
    text = masked.replace(MASK, "").strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    if "  " not in text and text.isprintable():  # The space is the only blank that is printable.
        return text.strip()
    words = text.replace("\n", " ")
    return " ".join((words if words.isprintable() else words.translate(_LOOKALIKES)).split())


def _prose(body: str) -> str:
    if "\r" in body:
        body = _LONE_RETURN.sub("\n", body)
    if "<" in body:
        body = _STRUCK.sub(lambda struck: f"{MASK * 3}{struck[1]}{MASK * 4}", body)
        body = _HTML.sub(
            lambda tag: ("\n\n" if tag["block"] else "").ljust(len(tag[0]), MASK), body
        )
    pattern = _NOT_PROSE if "://" in body or "www." in body else _NOT_PROSE_IF_NO_LINK
    return pattern.sub(_mask, f"\n{body}")[1:]


def _mask_tags(prose: str, tags: list[Tag]) -> str:
    characters = list(prose)
    for start, end, _ in tags:
        characters[start:end] = MASK * (end - start)
    return "".join(characters)


def _mask(match: re.Match[str]) -> str:
    found = match[0]
    return ("\n" if found[0] == "\n" else "").ljust(len(found), MASK)


def plain_text(text: str) -> str:
    """Straighten quotes and dashes, drop emoji, and put alternating case in small letters."""
    if not text.isascii():
        text = " ".join(_EMOJI.sub(" ", text).translate(_PLAIN_MARKS).split())
    for start, end in list(mocking_spans(text)):
        text = text[:start] + text[start:end].lower() + text[end:]
    return text

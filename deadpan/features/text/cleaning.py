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
    | \n[ \t]*+(?:(?:[-*+]|\d{1,3}[.)])[ \t]++)++>(?!!)[^\n]*  # the same, in a list
    | \n(?:On|At)[ ][^\n]{1,200}?wrote:(?=\s{0,9}>)     # the line above an email's quotation
    | \n[-_ ]*+(?i:original|(?:begin[ ])?forwarded)[ ][Mm]essage[-_: \r]*+\n.*  # a quoted email
    | \nFrom:[^\n]*+\n(?:Sent|Date):.*                  # the same, known by its headers
    | \n[ ]{0,3}(?:(?:MENTION|\[MENTION\]\([^()\s]*+\))[,:]?(?:[ ]++|(?=\n)))++  # who is addressed
    | \n(?:[ ]{4}|\t)(?![ \t]*+(?:[-*+]|\d{1,3}\.)[ ])[^\n]*  # indented code, not a nested list
    | \n[ ]{0,3}(?:\#{1,6}|[-+][ ]|-{3,})               # a heading's, bullet's or rule's sign
    | `[^`\n]*+`                                        # inline code
    | \]\([^()\n]*+(?:\([^()\n]*+\)[^()\n]*+)?\)        # a link's target
    | _(?<!\w_)_*+ | _(?<!__)_*+(?!\w)                  # emphasis, but not snake_case
    | &(?:nbsp|\#x200[bB]); | >! | !< | ~~ | \\(?=[^\w\s])
    | \*SIGNS | \^SIGNS | \[SIGNS | \]SIGNS | \u200bSIGNS
    """.replace("SIGNS", r"[*^\[\]\u200b]*+").replace("MENTION", r"(?:@|/?u/)\w[\w.@\\-]*+")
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
_BBCODE_QUOTE = re.compile(r"\[(/?)quote(?:[= ][^\[\]]{0,300})?\](?!\()", re.IGNORECASE)
# A closing note such as "Edit: fixed a typo", which says nothing of its own.
_EDIT_NOTE = re.compile(
    r"""
    \b (?: edit(?:ed|s)? | eta ) \d? [\0 ]{0,9} [:,-]?
    (?: [\0 ,.&]{1,9} (?: an? | and | for | some | to | fix(?:ed)? | added | corrected ) \b ){0,3}
    (?: [\0 ,.&]{0,9} (?: typos? | spelling | grammar | format(?:ting)? | words? | wording | links?
                        | clarity | punctuation | autocorrect | and | fixed ) \b ){1,4}
    (?= \W{0,9} \Z )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_EDIT_NOTE = 80
_ENDS_A_SENTENCE = re.compile(r"[^\w ,\0][\0 ]*\Z")
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
# Curly quotes of which a tool has kept only the low byte.
_LOOKALIKES = str.maketrans("\x18\x19\x1c\x1d", "''\"\"")
_NO_MORE_WORDS = re.compile(r"\W*+\Z")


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


def unmask(masked: str) -> str:
    """Drop what is masked, spell what looks alike alike, and leave one space between words."""
    text = masked.replace(MASK, "").strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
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
    if "[/" in body:
        body = _mask_bbcode_quotes(body)
    pattern = _NOT_PROSE if "://" in body or "www." in body else _NOT_PROSE_IF_NO_LINK
    prose = pattern.sub(_mask, f"\n{body}")[1:]
    ending = prose[-_LONGEST_EDIT_NOTE:].lower()
    if "edit" in ending or "eta" in ending:
        note = _EDIT_NOTE.search(prose, len(prose) - _LONGEST_EDIT_NOTE)
        if note and _ENDS_A_SENTENCE.search(prose, max(0, note.start() - 9), note.start()):
            return prose[: note.start()].ljust(len(prose), MASK)
    return prose


def _mask_bbcode_quotes(body: str) -> str:
    """Mask from each `[quote]` to its `[/quote]`. They may nest. One left open is text."""
    opened: list[int] = []
    quotes: list[tuple[int, int]] = []
    for tag in _BBCODE_QUOTE.finditer(body):
        if not tag[1]:
            opened.append(tag.start())
        elif opened:
            start = opened.pop()
            while quotes and quotes[-1][0] > start:
                quotes.pop()
            quotes.append((start, tag.end()))
    characters = list(body)
    for start, end in quotes:
        characters[start:end] = "\n\n".rjust(end - start, MASK)
    return "".join(characters)


def _mask_tags(prose: str, tags: list[Tag]) -> str:
    characters = list(prose)
    for start, end, _ in tags:
        characters[start:end] = MASK * (end - start)
    return "".join(characters)


def _mask(match: re.Match[str]) -> str:
    found = match[0]
    return ("\n" if found[0] == "\n" else "").ljust(len(found), MASK)

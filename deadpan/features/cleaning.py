"""From a comment's Markdown to the words its author wrote, and the `/s` marker."""

import re
from typing import NamedTuple

MASK = "\0"
"""Covers what is not the author's prose, so that offsets into the body still hold."""

# Every branch stops at a delimiter or is possessive, which keeps matching linear in the input.
# Each also starts with a plain character, which lets the engine skip quickly over the rest.
_NOT_PROSE = re.compile(
    r"""
      ```.*?(?:```|\Z)                                  # fenced code
    | \n[ ]{0,3}>(?!!)[^\n]*                            # a quoted line; >! opens a spoiler
    | \n(?:[ ]{4}|\t)(?![ \t]*+(?:[-*+]|\d{1,3}\.)[ ])[^\n]*  # indented code, not a nested list
    | \n[ ]{0,3}(?:\#{1,6}|[-+][ ]|-{3,})               # a heading's, bullet's or rule's sign
    | `[^`\n]*+`                                        # inline code
    | \]\([^()\n]*+(?:\([^()\n]*+\)[^()\n]*+)?\)        # a link's target
    | http(?<!\whttp)s?://\S* | www(?<!\wwww)\.\S*      # a bare link
    | _(?<!\w_)_*+ | _(?<!__)_*+(?!\w)                  # emphasis, but not snake_case
    | &(?:nbsp|\#x200[bB]); | >! | !< | ~~ | \\(?=[^\w\s])
    | \*SIGNS | \^SIGNS | \[SIGNS | \]SIGNS | \u200bSIGNS
    """.replace("SIGNS", r"[*^\[\]\u200b]*+"),
    re.DOTALL | re.VERBOSE,
)
# After a letter or a digit, /s is a unit (MB/s) or a path.
_MARKER = re.compile(
    r"""(?<![^\s\0.,!?…"”])[(<]?\0{0,3}[/\\]s(?:arcasm)?(?![\w/'-])\0{0,3}[)>]?""", re.IGNORECASE
)
_AFTER_MARKER = re.compile(r"\W*+\Z")


class Cleaned(NamedTuple):
    """A comment as the model may see it."""

    masked: str
    """As long as the body, with `MASK` over quotes, code, links, markup and markers."""
    marker: bool
    """Whether the author ended the comment with `/s`."""
    text: str
    """What is not masked."""


def as_cleaned(masked: str, *, marker: bool = False) -> Cleaned:
    """For text that needs no more masking."""
    return Cleaned(masked, marker, unmask(masked))


def clean(body: str) -> Cleaned:
    """Mask all but the author's own prose. Takes time linear in the body's length."""
    prose = _NOT_PROSE.sub(_mask, f"\n{body}")[1:]
    markers = list(_MARKER.finditer(prose)) if "/" in prose or "\\" in prose else []
    if not markers:
        return as_cleaned(prose)
    masked = _MARKER.sub(_mask, prose)
    end = markers[-1].end()
    if _AFTER_MARKER.match(prose, end):
        return as_cleaned(masked[:end].ljust(len(body), MASK), marker=True)
    return as_cleaned(masked)


def unmask(masked: str) -> str:
    """Drop what is masked, and leave one space between words."""
    return " ".join(masked.replace(MASK, "").split())


def _mask(match: re.Match[str]) -> str:
    found = match[0]
    return ("\n" if found[0] == "\n" else "").ljust(len(found), MASK)

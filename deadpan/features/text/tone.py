"""Tone tags such as `/s` and `/j`, and mocking in alternating case.

The same two characters may be the author's own tag ("Great plan /s"), talk about one ("you forgot
the /s"), a denial ("Not /s") or something else ("110 MB /s"). The words on either side tell which.
"""

import re
import string
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

Tone = Literal["sarcasm", "mocking", "joke", "serious"]

_REACH = 120  # How many characters we read on each side of a tag.
_MOST_TAGS_READ = 50  # Only a comment's last tags are read, which bounds the work.
_FEWEST_MOCKING_LETTERS = 7
_MOCKING_FLIPS = 0.7

# \0 stands where markup was masked. After a letter or a digit, /s is a unit (MB/s) or a path.
_TAG = re.compile(
    r"""
    (?: [(<]\0{0,3} | (?<![\w/\\]) )
    (?: [/\\] (?P<sarcasm> s | sarc | sarcasm | sarcastic )
      | / (?P<joke> j | hj | jk | joke )
      | / (?P<serious> srs | gen | genq )
      | (?<![^\s\0]) (?P<reversed> s/ ) (?=[\0 ]{0,9}(?:\n|\Z))
    )
    (?![\w/'-]) \0{0,3} [)>]?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Far quicker to look for than `_TAG`. It must list the first letter of every tag there.
_SIGN_OF_A_TAG = re.compile(r"[/\\](?i:[sjhg]|(?<=s/))")


def _ending(pattern: str) -> re.Pattern[str]:
    """Matches at the end of the text before a tag."""
    return re.compile(rf"(?:{pattern})[\0 ]*\Z", re.IGNORECASE | re.VERBOSE)


_UNIT = _ending(
    r"""
      (?<![a-z]) [kmgt] (?: i?b | bits? | bytes? )
    | \d[ ]? (?: k?m | cm | mm | ft | [mg]t | bits? | bytes? | frames | req | requests | tokens )
    """
)
_COMMAND = _ending(
    r"""
    (?: \b (?: shutdown | rmdir | rd | dir | del | xcopy | robocopy | regsvr32 | attrib | findstr )
      | \w\.exe )
    (?: [ ] \S*[/\\*]\S* ){0,3}
    """
)
_ANOTHER_SWITCH = re.compile(r" /[a-ik-rt-z]\b", re.IGNORECASE)
_SPOILER_LINK = re.compile(r"\] ?\(/s [^)]")

# "Of course not /s" is sarcasm, so a denial must be a clause of its own, or deny a whole sentence.
_DENIAL = _ending(
    r"""
      (?: \( | (?<=[.,;:!?)\n-]) [\0 ]* ) (?: (?:and|but)[ ] )? not? (?: [ ](?:even|an?) )?
    | \b (?: this | that | i ) (?: [ ]is[ ]not | [ ]isn'?t | '?s[ ]not | '?m[ ]not ) (?: [ ]an? )?
    """
)
_MENTION = _ending(
    r"""
      \b (?: (?-i:an?) | the | your | my | own | their | without | forg[eo]t | add | added | put
           | type | missed | missing | need[ ]for )
    | \b dropped (?: [ ]this \W* )?
    | \b (?: why[ ]we[ ]have | even[ ]need | (?:is|was)[ ](?:this|that) | this[ ]is )
    | \b (?: end | mark | tag | say | finish ) (?:s|ed|ing)? \b [^.!?\n]{0,40} [ ]with
    """
)
_EDIT = _ending(r"\b (?: edit(?:ed)? | eta | e(?=:) ) \d? [\0 ]* (?: [:*-] | for\b ) [^.!?\n]*")
_SOMEONE_ELSES = re.compile(r"\b(?:your|their|his|her|missed|see|saw|notice)\b", re.IGNORECASE)
_OBLIGATORY = _ending(r"\(? \b obligatory")
_STATEMENT_END = re.compile(r"(?:[.!?…\n]\W*|\s\s)\Z")
_OPENING_QUOTE = re.compile(r"""(?:\A|[\s\0])["“'\u2018]\Z""")
_CLOSING_QUOTE = re.compile(r"""[.,]?["”'\u2019]""")
# What people add to their own tag: "/s obviously", "(/s in case it isn't clear)".
_GLOSS = re.compile(
    r"""
    [\0 ,(-]*
    (?: (?: obviously | obvs | obv | of[ ]course ) (?=[\0 ]*(?:[.!)\n]|\Z))
      | (?: (?:just[ ])?in[ ]?case | if[ ](?:it|that) | for[ ]those ) \b [^.!?)\n]*
    ) \)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A small letter after a tag carries the sentence on, unless the word starts a new clause.
_SENTENCE_GOES_ON = re.compile(
    r"[\0 ]*(?:\?|(?!(?:but|then|anyway|seriously|though|kinda|btw|lol|lmao|edit|i)\b)[a-z])"
)

# For `bytes.translate`: every capital becomes A, and every small letter a.
_CASES = bytes.maketrans(string.ascii_letters.encode(), b"a" * 26 + b"A" * 26)
_WORD = re.compile(r"\b[A-Za-z]++\b")
_LONG_MIXED_WORD = re.compile(r"\b(?=[A-Z]*+[a-z]++[A-Z])[A-Za-z]{4,}+\b")


class Tag(NamedTuple):
    """Code points `start` to `end` hold a tag, with any words that only explain it."""

    start: int
    end: int
    tone: Tone | None
    """None for a mention, a unit or a switch."""


def find_tags(prose: str, body: str) -> list[Tag]:
    """All that looks like a tone tag, in order. `prose` is `body` with its markup masked."""
    if not may_hold_tags(prose):
        return []
    found = list(_TAG.finditer(prose))
    unread = [Tag(*match.span(), None) for match in found[:-_MOST_TAGS_READ]]
    return unread + [_read_tag(match, body) for match in found[-_MOST_TAGS_READ:]]


def may_hold_tags(text: str) -> bool:
    """False means that `text` has no tag. It may be a body as written, or with markup masked."""
    return ("/" in text or "\\" in text) and bool(_SIGN_OF_A_TAG.search(text))


def _read_tag(match: re.Match[str], body: str) -> Tag:
    start, end = match.span()
    first = max(0, start - _REACH)
    before = match.string[first:start].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    after = match.string[end : end + _REACH]
    tone: Tone = "joke" if match["joke"] else "serious" if match["serious"] else "sarcasm"
    no_tag = Tag(start, end, None)

    if _UNIT.search(before) or _COMMAND.search(before) or _ANOTHER_SWITCH.match(after):
        return no_tag
    if _SPOILER_LINK.search(body, max(0, start - 2), end + 2):
        return no_tag
    if not body[:start].strip("^*[ \t\r\n"):
        return no_tag  # It closes no statement.

    if denial := _DENIAL.search(before):
        if tone != "sarcasm" or _SENTENCE_GOES_ON.match(after):
            return no_tag
        return Tag(first + denial.start(), end, "serious")

    gloss = _GLOSS.match(after)
    tag = Tag(start, end + (gloss.end() if gloss else 0), tone)
    # "Edit: forgot the /s" reads like a mention, but it tags the comment that it is part of.
    afterthought = _EDIT.search(before) or _OBLIGATORY.search(before)
    if afterthought and first + afterthought.start() > 0:
        if _SOMEONE_ELSES.search(afterthought[0]):
            return no_tag
        only_explains = len(afterthought[0].split()) == 1 or _MENTION.search(before)
        return tag._replace(start=first + afterthought.start()) if only_explains else tag

    quoted = _OPENING_QUOTE.search(before) and _CLOSING_QUOTE.match(after)
    if quoted or _MENTION.search(before):
        return no_tag
    set_apart = match[0].endswith((")", ">")) or _STATEMENT_END.search(before)
    if after.startswith("?") or (_SENTENCE_GOES_ON.match(after) and not (gloss or set_apart)):
        return no_tag
    return tag


def mocking_spans(text: str) -> Iterator[tuple[int, int]]:
    """The runs of words in `text` that are written in aLtErNaTiNg CaSe."""
    if b"AaA" not in text.encode("ascii", "replace").translate(_CASES):
        return
    if not any(_flips(word) >= _MOCKING_FLIPS for word in _LONG_MIXED_WORD.findall(text)):
        return  # A quick way out for "PhD" and "McCoy".
    words_in_runs = groupby(_WORD.finditer(text), lambda word: _flips(word[0]) >= _MOCKING_FLIPS)
    for alternating, words in words_in_runs:
        run = list(words)
        if alternating and _is_mocking({word[0] for word in run if len(word[0]) > 2}):
            yield run[0].start(), run[-1].end()


def _is_mocking(words: set[str]) -> bool:
    """Short words and lone ones are often names: "PoE", "WiFi", "GoFundMe"."""
    if sum(map(len, words)) < _FEWEST_MOCKING_LETTERS or max(map(len, words)) <= 3:
        return False
    return len(words) > 1 or min(map(_flips, words)) > 0.8


def _flips(word: str) -> float:
    """The share of a word's letters whose case differs from the letter before; 1 for one letter."""
    flips = [one.isupper() != other.isupper() for one, other in pairwise(word)]
    return sum(flips) / len(flips) if flips else 1

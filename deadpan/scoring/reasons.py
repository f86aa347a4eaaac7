"""A flag's reason, which is all that a moderator sees in a report.

It names the kind of cue and where it is, and never quotes the comment. The model knows nothing of
these kinds: they only describe the phrase that weighed most with it.
"""

import math
import re
from collections.abc import Sequence

from deadpan.features.cleaning import unmask
from deadpan.messages.verdict import EvidenceSpan

MAX_REASON = 100
_WORDS_AT_AN_EDGE = 1  # A phrase with no more words before it opens the comment.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*")

# The first kind that fits is the one named.
_KINDS = {
    "feigned surprise": r"shock(?:ed|ing|er)|surprised?|who (?:knew|would)|no way|gasp|gee|golly",
    "feigned outrage": r"how dare|god forbid|heaven forbid|shitlord|triggered|racist|sexist",
    "ready agreement": r"yeah?|yes|yep|yup|sure|of course|exactly|indeed|right[,.!]?$|^right,",
    "overdone certainty": r"obvious(?:ly)?|clearly|totally|definitely|surely|absolutely|must|"
    r"everyone knows|we all know",
    "praise or thanks": r"great|good|nice|brilliant|genius|wonderful|amazing|perfect|lovely|love|"
    r"best|glad|thanks?|yay|hooray|fun|so well",
    "an exclamation": r"wow|oh|ah|duh|pf+t?|psh+",
    "a glib explanation": r"because|cause|that'?s why|just|only|forgot|at least",
    "a retort": r"^but|^well|^no|nah",
    "a sweeping claim": r"all|every\w*|always|never|nobody|no one|nothing",
}
_PATTERNS = {kind: re.compile(rf"(?<!\w)(?:{words})(?!\w)") for kind, words in _KINDS.items()}


def reason_for_score(
    score: float,
    threshold: float,
    masked: str,
    spans: Sequence[EvidenceSpan],
    terms: Sequence[float],
) -> str:
    """`terms` is what the text, the user's vector, the subreddit and the record each added.

    Context is named only where the flag depends on it: its largest terms, until they are enough.
    """
    text, user, subreddit, record = terms
    context = {
        "the author's habit of /s": record,
        "the author's usual style": user,
        "the subreddit's usual tone": subreddit,
    }
    grounds, odds = {_wording(masked, spans): text}, text
    for ground in sorted(context, key=lambda ground: -context[ground]):
        if context[ground] > 0 and (1 + math.tanh(odds / 2)) / 2 < threshold:
            grounds[ground] = context[ground]
            odds += context[ground]
    first, *others = sorted(grounds, key=lambda ground: -grounds[ground])
    reason = f"Likely sarcasm (score {score:.2f}): {first}"
    for ground in others:
        if len(longer := f"{reason}; {ground}") <= MAX_REASON:
            reason = longer
    return reason


def _wording(masked: str, spans: Sequence[EvidenceSpan]) -> str:
    """Describe the weightiest span that is of a known kind, or else the weightiest of all."""
    if not spans:
        return "its wording as a whole"
    for span in spans:
        if kind := _kind(unmask(masked[span.start : span.end]).lower()):
            return f"{kind} {_place(masked, span)}"
    return f"a turn of phrase {_place(masked, spans[0])}"


def _kind(phrase: str) -> str | None:
    for kind, pattern in _PATTERNS.items():
        if pattern.search(phrase):
            return kind
    if "?" in phrase:
        return "a rhetorical question"
    return "an exclamation" if "!" in phrase else None


def _place(masked: str, span: EvidenceSpan) -> str:
    before, after = masked[: span.start], masked[span.end :]
    if len(unmask(before).split()) <= _WORDS_AT_AN_EDGE:
        return "in the opening words"
    if len(unmask(after).split()) <= _WORDS_AT_AN_EDGE:
        return "in the closing words"
    total = _count_sentences(masked)
    if total == 1:
        return "in mid-sentence"
    return f"in sentence {_count_sentences(masked[: span.start + 1])} of {total}"


def _count_sentences(masked: str) -> int:
    return sum(1 for sentence in _SENTENCE_END.split(masked) if unmask(sentence))

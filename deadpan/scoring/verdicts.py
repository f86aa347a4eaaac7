"""From one comment's score to its verdict, under its subreddit's policy."""

import hashlib
import math
import re
from collections.abc import Sequence

from deadpan.features.arrays import Floats
from deadpan.features.text.cleaning import tone_of, unmask
from deadpan.features.text.language import is_clearly_not
from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Evidence, EvidenceSpan, KnownContext, Source, Verdict
from deadpan.model.explanation import Span, evidence_spans
from deadpan.model.scorer import Scorer, Scores
from deadpan.scoring.policy import Policy

MAX_REASON = 100
UNREAD_HOSTILITY = 0.1
"""The most hostility that a comment gets if it has no words in the model's language."""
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


def make_verdict(
    comment: Comment,
    scores: Scores,
    row: int,
    *,
    scorer: Scorer,
    policy: Policy,
    source: Source,
    now: int,
    explain: bool,
    spans: Sequence[Span] | None = None,
) -> Verdict:
    """The verdict for one row of `scores`. A flag always gets evidence, and with `explain` all do.

    `spans` are the comment's `evidence_spans`, if they have been found already.
    """
    utterance, threshold = scores.utterances[row], threshold_of(policy, scorer)
    score = round(float(scores.scores[row]), 6)
    probability = round(float(scores.probabilities[row]), 6)
    cleaned, language = utterance.cleaned, scorer.bundle.manifest.recipe.language
    tone = tone_of(comment.body, cleaned)

    exempt = utterance.author in policy.exempt_authors
    marked = cleaned.marker and policy.flag_marked
    mocking = tone == "mocking" and policy.flag_mocking
    high = score >= threshold
    hostility = round(float(scores.hostilities[row]), 6)
    notable = high or hostility > UNREAD_HOSTILITY  # Telling a language is too slow to do for all.
    wordless = notable and not any(map(str.isalnum, cleaned.text))
    foreign = notable and language is not None and is_clearly_not(language, cleaned.text)
    if wordless or foreign or comment.textless:
        hostility = min(hostility, UNREAD_HOSTILITY)
    left_alone = exempt or comment.official or comment.textless or policy.mode == "off"
    flagged = not left_alone and (marked or mocking or (high and not foreign and not wordless))
    evidence = None
    if flagged or explain:
        spans = evidence_spans(scorer, utterance) if spans is None else spans
        evidence = _evidence(comment, spans, scores.terms[row])

    if policy.mode == "off":
        reason = "Not flagged: the subreddit is switched off"
    elif comment.official:
        reason = "Not flagged: an official comment of a moderator or an admin"
    elif exempt:
        reason = "Not flagged: the author is exempt"
    elif comment.textless:
        reason = "Not flagged: the comment is deleted or hidden"
    elif marked:
        reason = f"Marked as sarcasm by its author with /s (score {score:.2f})"
    elif mocking:
        reason = f"Mocking, written in alternating case (score {score:.2f})"
    elif high and wordless:
        reason = "Not flagged: the comment has no words of its author's"
    elif high and foreign:
        reason = "Not flagged: the comment is not in the model's language"
    elif flagged and evidence:
        terms = scores.terms[row].tolist()
        reason = reason_for_score(score, threshold, cleaned.masked, evidence.spans, terms)
    else:
        reason = "Not flagged: the score is under the threshold"
    return Verdict(
        comment_id=comment.id,
        subreddit=comment.subreddit,
        author=comment.author,
        link_id=comment.link_id,
        parent_id=comment.parent_id,
        permalink=comment.link,
        platform=comment.platform,
        created_utc=comment.created_utc,
        scored_at=now,
        source=source,
        model=scorer.id,
        score=score,
        probability=None if math.isnan(probability) else probability,
        hostility=None if math.isnan(hostility) else hostility,
        threshold=threshold,
        marker=cleaned.marker,
        tone=tone,
        flagged=flagged,
        actionable=flagged and source == "live" and policy.mode == "on" and not comment.approved,
        reason=reason,
        context=KnownContext(
            scores.context.author_comments[row],
            scores.context.subreddit_comments[row],
            parent=utterance.parent is not None,
        ),
        evidence=evidence,
    )


def threshold_of(policy: Policy, scorer: Scorer) -> float:
    return scorer.threshold if policy.threshold is None else policy.threshold


def _evidence(comment: Comment, spans: Sequence[Span], terms: Floats) -> Evidence:
    text, user, subreddit, record, conversation = terms.tolist()
    return Evidence(
        body_sha256=hashlib.sha256(comment.body.encode()).hexdigest(),
        spans=[EvidenceSpan(s.start, s.end, round(s.weight, 3)) for s in spans],
        text=round(text, 3),
        author=round(user + record, 3),
        subreddit=round(subreddit, 3),
        conversation=round(conversation, 3),
    )


def reason_for_score(
    score: float,
    threshold: float,
    masked: str,
    spans: Sequence[EvidenceSpan],
    terms: Sequence[float],
) -> str:
    """`terms` is what each of the model's `TERMS` added.

    Context is named only where the flag depends on it: its largest terms, until they are enough.
    """
    text, user, subreddit, record, conversation = terms
    context = {
        "the author's habit of /s": record,
        "the author's usual style": user,
        "the subreddit's usual tone": subreddit,
        "the exchange that it is part of": conversation,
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

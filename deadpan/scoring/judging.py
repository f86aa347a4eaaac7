"""From one comment's score to its verdict, under its subreddit's policy."""

import hashlib
import math
from collections.abc import Sequence

from deadpan.features.arrays import Floats
from deadpan.features.cleaning import tone_of
from deadpan.features.language import is_clearly_not
from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Evidence, EvidenceSpan, KnownContext, Source, Verdict
from deadpan.model.explanation import Span, driving_spans
from deadpan.model.scorer import Scorer, Scores
from deadpan.model.utterance import Utterance
from deadpan.scoring.policy import Policy
from deadpan.scoring.reasons import reason_for_score


def make_verdict(
    comment: Comment,
    utterance: Utterance,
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
    """Judge row `row` of `scores`. A flag always gets evidence, and with `explain` all do.

    `spans` are the comment's `driving_spans`, if they have been found already.
    """
    threshold = threshold_of(policy, scorer)
    score = round(float(scores.scores[row]), 6)
    probability = round(float(scores.probabilities[row]), 6)
    cleaned, language = utterance.cleaned, scorer.bundle.manifest.recipe.language
    tone = tone_of(comment.body, cleaned)

    exempt = utterance.author in policy.exempt_authors
    marked = cleaned.marker and policy.flag_marked
    mocking = tone == "mocking" and policy.flag_mocking
    high = score >= threshold
    foreign = high and language is not None and is_clearly_not(language, cleaned.text)
    left_alone = exempt or comment.textless or policy.mode == "off"
    flagged = not left_alone and (marked or mocking or (high and not foreign))
    evidence = None
    if flagged or explain:
        spans = driving_spans(scorer, utterance) if spans is None else spans
        evidence = _evidence(comment, spans, scores.terms[row])

    if policy.mode == "off":
        reason = "Not flagged: the subreddit is switched off"
    elif exempt:
        reason = "Not flagged: the author is exempt"
    elif comment.textless:
        reason = "Not flagged: the comment is deleted or hidden"
    elif marked:
        reason = f"Marked as sarcasm by its author with /s (score {score:.2f})"
    elif mocking:
        reason = f"Mocking, written in alternating case (score {score:.2f})"
    elif foreign:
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
        threshold=threshold,
        marker=cleaned.marker,
        tone=tone,
        flagged=flagged,
        actionable=flagged and source == "live" and policy.mode == "on",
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
    text, user, subreddit, record = terms.tolist()
    return Evidence(
        body_sha256=hashlib.sha256(comment.body.encode()).hexdigest(),
        spans=[EvidenceSpan(s.start, s.end, round(s.weight, 3)) for s in spans],
        text=round(text, 3),
        author=round(user + record, 3),
        subreddit=round(subreddit, 3),
    )

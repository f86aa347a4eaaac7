"""From one comment's score to its verdict, under its subreddit's policy."""

import hashlib

from deadpan.features.arrays import Floats
from deadpan.messages.comment import Comment, permalink
from deadpan.messages.verdict import Evidence, EvidenceSpan, KnownContext, Source, Verdict
from deadpan.model.explanation import driving_spans
from deadpan.model.scorer import Scorer, Scores
from deadpan.model.utterance import Utterance
from deadpan.scoring.policy import Policy

_WORTH_NAMING = 0.3  # In log-odds: a smaller share is left out of the reason.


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
) -> Verdict:
    """Judge row `row` of `scores`. A flag always gets evidence, and with `explain` all do."""
    threshold = scorer.threshold if policy.threshold is None else policy.threshold
    score = round(float(scores.scores[row]), 6)
    exempt = utterance.author in policy.exempt_authors
    marked = utterance.cleaned.marker and policy.flag_marked
    flagged = not exempt and (score >= threshold or marked)
    evidence = None
    if flagged or explain:
        evidence = _evidence(scorer, comment, utterance, scores.terms[row])

    if exempt:
        reason = "Not flagged: the author is exempt"
    elif marked:
        reason = f"Marked as sarcasm by its author with /s (score {score:.2f})"
    elif flagged and evidence:
        reason = f"Likely sarcasm (score {score:.2f}), going by {_grounds(evidence)}"
    else:
        reason = "Not flagged: the score is under the threshold"
    return Verdict(
        comment_id=comment.id,
        subreddit=comment.subreddit,
        author=comment.author,
        link_id=comment.link_id,
        parent_id=comment.parent_id,
        permalink=permalink(comment.link_id, comment.id),
        created_utc=comment.created_utc,
        scored_at=now,
        source=source,
        model=scorer.id,
        score=score,
        threshold=threshold,
        marker=utterance.cleaned.marker,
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


def _evidence(scorer: Scorer, comment: Comment, utterance: Utterance, terms: Floats) -> Evidence:
    text, user, subreddit, record = terms.tolist()
    spans = driving_spans(scorer, utterance)
    return Evidence(
        body_sha256=hashlib.sha256(comment.body.encode()).hexdigest(),
        spans=[EvidenceSpan(s.start, s.end, round(s.weight, 3)) for s in spans],
        text=round(text, 3),
        author=round(user + record, 3),
        subreddit=round(subreddit, 3),
    )


def _grounds(evidence: Evidence) -> str:
    shares = {
        "its wording": evidence.text,
        "the author's past": evidence.author,
        "the subreddit": evidence.subreddit,
    }
    first, *others = sorted(shares, key=lambda ground: -shares[ground])
    return " and ".join([first, *(ground for ground in others if shares[ground] >= _WORTH_NAMING)])

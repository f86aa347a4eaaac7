"""From scores to verdicts, under each subreddit's policy."""

import atexit
import gc
import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from deadpan.features.arrays import Floats
from deadpan.model.bundle import load_bundle
from deadpan.model.devices import choose_device
from deadpan.model.explanation import driving_spans
from deadpan.model.scorer import Scorer, Scores
from deadpan.model.utterance import Utterance
from deadpan.worker import metrics
from deadpan.worker.comment import Comment, permalink
from deadpan.worker.policy import Policies
from deadpan.worker.settings import Settings
from deadpan.worker.verdict import Evidence, EvidenceSpan, KnownContext, Source, Verdict

_WORTH_NAMING = 0.3  # In log-odds: a smaller share is left out of the reason.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # A batch's objects die together, and hold few cycles.


def load_scorer(settings: Settings) -> Scorer:
    bundle, device = load_bundle(settings.model), choose_device(settings.device)
    usual = "half" if device.type == "cuda" else "float32"
    scorer = Scorer(
        bundle,
        device,
        reduced=settings.precision.replace("auto", usual) == "half",
        screened=settings.screen,
        base_model=settings.base_model,
    )
    metrics.MODEL.labels(scorer.id, scorer.device.type).set(1)
    gc.freeze()  # All that is loaded by now stays, so no collection need walk through it again.
    atexit.register(gc.unfreeze)  # Or compiled libraries report what we kept as leaks.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return scorer


@dataclass(frozen=True)
class Judge:
    scorer: Scorer
    policies: Policies
    clock: Callable[[], float] = time.time
    explain_all: bool = False

    @classmethod
    def load(cls, settings: Settings, policies: Policies) -> Self:
        return cls(load_scorer(settings), policies)

    def verdicts(
        self,
        comments: Sequence[Comment],
        utterances: Sequence[Utterance],
        scores: Scores,
        source: Source = "adhoc",
    ) -> list[Verdict]:
        return [
            self.verdict(comment, utterance, scores, row, source)
            for row, (comment, utterance) in enumerate(zip(comments, utterances, strict=True))
        ]

    def verdict(
        self, comment: Comment, utterance: Utterance, scores: Scores, row: int, source: Source
    ) -> Verdict:
        policy = self.policies.of(utterance.subreddit)
        threshold = self.scorer.threshold if policy.threshold is None else policy.threshold
        score = round(float(scores.scores[row]), 6)
        exempt = utterance.author in policy.exempt_authors
        marked = utterance.cleaned.marker and policy.flag_marked
        flagged = not exempt and (score >= threshold or marked)
        evidence = None
        if flagged or self.explain_all:
            evidence = self._evidence(comment, utterance, scores.terms[row])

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
            scored_at=int(self.clock()),
            source=source,
            model=self.scorer.id,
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

    def _evidence(self, comment: Comment, utterance: Utterance, terms: Floats) -> Evidence:
        text, user, subreddit, record = terms.tolist()
        spans = driving_spans(self.scorer, utterance)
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

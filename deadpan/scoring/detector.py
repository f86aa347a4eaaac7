"""The one way from comments to verdicts, for the library and for every command."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deadpan.errors import UserError
from deadpan.features.users.documents import Key
from deadpan.messages.comment import Comment
from deadpan.messages.verdict import ScoredComment, Source, Verdict
from deadpan.model.documents import Documents, Snapshot
from deadpan.model.explanation import Span, all_evidence_spans
from deadpan.model.scorer import Precision, Scorer, Scores, open_scorer
from deadpan.model.utterance import Utterance
from deadpan.scoring.inputs import Items, read_items
from deadpan.scoring.policy import OnePolicy, Policy, PolicySource
from deadpan.scoring.utterances import Threads
from deadpan.scoring.verdicts import make_verdict, threshold_of

MOST_OVERDUE_VECTORS = 2
"""How many missing or stale vectors of each kind a batch with a live comment may wait for."""
Labelled = tuple[Comment, bool | None]
"""A comment, and whether it is known to be sarcastic. A label counts as a marker would."""


class ScoredBatch(NamedTuple):
    """All that scoring one batch gave."""

    verdicts: list[Verdict]
    utterances: Sequence[Utterance]
    snapshots: dict[Key, Snapshot]
    """Documents' vectors that were made on the way, worth keeping for the next batch."""


@dataclass(frozen=True)
class Detector:
    """A model and a policy. `deadpan.load` makes one, which threads and processes may share."""

    scorer: Scorer
    policies: PolicySource = field(default_factory=OnePolicy)
    clock: Callable[[], float] = time.time
    explain_all: bool = False
    """Whether every verdict gets evidence, and not only flags."""

    def __repr__(self) -> str:
        return f"<Detector {self.scorer.id} on {self.scorer.device}>"

    def score(self, comments: Items, history: Items | None = None) -> list[Verdict]:
        """Give one verdict for each text, mapping or `Comment`, in order.

        Each is scored with `history`, and with the comments before it, as its context. Nothing is
        remembered for the next call. An item that isn't a comment raises `BadComment`.
        """
        batches = self.score_batches(
            (comment for comment, _ in read_items(comments)),
            read_items(() if history is None else history, labelled=True),
        )
        return [scored.verdict for batch in batches for scored in batch]

    def warm_up(self) -> None:
        """Compile and load now what the first comments would otherwise wait for."""
        sample = {
            "body": "Yeah, because that worked so well last time.",
            "author": "a",
            "subreddit": "b",
        }
        replace(self, policies=OnePolicy(Policy(threshold=0))).score([sample, sample])

    def score_batches(
        self,
        comments: Iterable[Comment],
        history: Iterable[Labelled] = (),
        size: int = 5000,
        *,
        apart: bool = False,
    ) -> Iterator[list[ScoredComment]]:
        """Like `score`, for comments that are already checked, and `size` of them at a time."""
        threads = Threads()
        documents = self.scorer.remember(starmap(threads.follow_labelled, history))
        remaining = iter(comments)
        while batch := list(islice(remaining, size)):
            scored = self.score_with_context(batch, documents, threads, apart=apart)
            if not apart:
                documents.add(scored.utterances)
                documents.keep(scored.snapshots)
            yield list(map(ScoredComment, scored.verdicts, (comment.body for comment in batch)))

    def score_with_context(
        self,
        comments: Sequence[Comment],
        documents: Documents,
        threads: Threads | None = None,
        *,
        sources: Sequence[Source] | None = None,
        marks: Sequence[bool | None] | None = None,
        wanted: Sequence[bool] | None = None,
        apart: bool = False,
    ) -> ScoredBatch:
        """Score one batch against `documents`, which it doesn't change. `threads` finds parents.

        The three lists have one entry for each comment. `marks` says what each counts as in its
        author's record, in place of its marker. A comment that isn't `wanted` gets no verdict,
        but is still context for those after it. With `apart`, none is context for another.
        """
        utterances = (threads or Threads()).follow(comments)
        if marks is not None:
            utterances = [replace(u, marked=m) for u, m in zip(utterances, marks, strict=True)]
        if apart:
            utterances = [replace(utterance, joins=False) for utterance in utterances]
        chosen = np.ones(len(comments), bool) if wanted is None else np.array(wanted, bool)
        if not chosen.any():
            return ScoredBatch([], self.scorer.with_text_probabilities(utterances), {})
        sources = sources or ["adhoc"] * len(comments)
        most_overdue = MOST_OVERDUE_VECTORS if "live" in sources else None
        # One pass at a time is quicker, bounds memory, and keeps a tokenizer to one thread.
        with _turn(os.getpid()):
            scores = self.scorer.score(utterances, documents, chosen, most_overdue)
            spans = self._likely_spans(utterances, scores)
            verdicts = [
                make_verdict(
                    comments[row],
                    scores,
                    row,
                    scorer=self.scorer,
                    policy=self._policy_of(comments[row]),
                    source=sources[row],
                    now=int(self.clock()),
                    explain=self.explain_all,
                    spans=spans.get(row),
                )
                for row in np.flatnonzero(chosen).tolist()
            ]
        return ScoredBatch(verdicts, scores.utterances, scores.context.snapshots)

    def _likely_spans(
        self, utterances: Sequence[Utterance], scores: Scores
    ) -> dict[int, list[Span]]:
        """Find together the evidence of the rows that will most likely need some."""

        def may_be_flagged(row: int) -> bool:
            policy = self.policies.of(utterances[row].subreddit)
            marked = utterances[row].cleaned.marker and policy.flag_marked
            return marked or scores.scores[row] >= threshold_of(policy, self.scorer)

        likely = [row for row in scores.strongest if self.explain_all or may_be_flagged(row)]
        pairs = [(utterances[row], scores.strongest[row]) for row in likely]
        return dict(zip(likely, all_evidence_spans(self.scorer, pairs), strict=True))

    def _policy_of(self, comment: Comment) -> Policy:
        return self.policies.of(comment.subreddit_key).in_thread(comment.link_title)


@cache
def _turn(process: int) -> threading.Lock:
    """One lock for each process, since a forked child may inherit a lock that is held."""
    return threading.Lock()


def load(
    model: str | Path = "cascade",
    *,
    device: str = "auto",
    threshold: float | None = None,
    explain_all: bool = False,
    precision: Precision = "auto",
    screen: bool = False,
    base_model: str | Path | None = None,
) -> Detector:
    """Load a shipped bundle by its name, or any other by its folder.

    The options mean what the settings of the same names do, but no setting is read.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise UserError(f"The threshold {threshold} is not a score: give one from 0 to 1.")
    base = str(base_model) if base_model else None
    scorer = open_scorer(model, device, precision=precision, screened=screen, base_model=base)
    return Detector(scorer, OnePolicy(Policy(threshold=threshold)), explain_all=explain_all)

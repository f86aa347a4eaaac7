"""Loading the model that the settings name."""

from collections.abc import Sequence
from typing import Self

from deadpan.messages.comment import Comment
from deadpan.messages.verdict import Source, Verdict
from deadpan.model.scorer import Scorer, Scores, open_scorer
from deadpan.model.utterance import Utterance
from deadpan.scoring.detector import Detector
from deadpan.worker.policies import Policies
from deadpan.worker.service import metrics
from deadpan.worker.settings import Settings


def load_scorer(settings: Settings) -> Scorer:
    scorer = open_scorer(
        settings.model,
        settings.device,
        precision=settings.precision,
        screened=settings.screen,
        base_model=settings.base_model,
    )
    metrics.MODEL.labels(scorer.id, scorer.device.type).set(1)
    return scorer


def load_detector(settings: Settings, policies: Policies, *, explain_all: bool = False) -> Detector:
    scorer = load_scorer(settings)
    policies.use_with(scorer.id)
    return Detector(scorer, policies, explain_all=explain_all)


class Judge(Detector):
    """`Detector` under the name, and with the methods, that it has in release 0.1."""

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

"""The scorer and the detector that the settings name."""

from deadpan.model.scorer import Scorer, open_scorer
from deadpan.scoring.detector import Detector
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.service import metrics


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

"""The scorer and the detector that the settings name."""

from typing import TYPE_CHECKING

from deadpan.features.text.language import load_identifier
from deadpan.worker.config.policies import Policies
from deadpan.worker.config.settings import Settings
from deadpan.worker.service import metrics

if TYPE_CHECKING:
    from deadpan.model.scorer import Scorer
    from deadpan.scoring.detector import Detector


def load_scorer(settings: Settings) -> "Scorer":
    load_identifier()  # It is unpacked while torch is imported.
    from deadpan.model.scorer import open_scorer

    scorer = open_scorer(
        settings.model,
        settings.device,
        precision=settings.precision,
        screened=settings.screen,
        base_model=settings.base_model,
    )
    metrics.MODEL.labels(scorer.id, scorer.device.type).set(1)
    return scorer


def load_detector(
    settings: Settings, policies: Policies, *, explain_all: bool = False
) -> "Detector":
    scorer = load_scorer(settings)
    policies.use_with(scorer.id, settings.accounts)
    from deadpan.scoring.detector import Detector

    return Detector(scorer, policies, explain_all=explain_all)

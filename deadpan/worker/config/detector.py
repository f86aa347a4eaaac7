"""The scorer and the detector that the settings name."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from deadpan.features.text.language import load_identifier
from deadpan.messages.comment import typed_author_keys
from deadpan.scoring.policy import Policy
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
    policies.use_with(scorer.id)
    from deadpan.scoring.detector import Detector

    ours = frozenset(key for name in settings.accounts for key in typed_author_keys(name))
    return Detector(
        scorer, _Exempting(policies, ours) if ours else policies, explain_all=explain_all
    )


@dataclass(frozen=True)
class _Exempting:
    """The policies, under which our own accounts are never flagged."""

    policies: Policies
    author_keys: frozenset[str]

    def of(self, subreddit_key: str | None) -> Policy:
        return _with_exempt(self.policies.of(subreddit_key), self.author_keys)

    def reload(self) -> None:
        self.policies.reload()


@lru_cache(1024)
def _with_exempt(policy: Policy, author_keys: frozenset[str]) -> Policy:
    return policy.model_copy(update={"exempt_authors": policy.exempt_authors | author_keys})

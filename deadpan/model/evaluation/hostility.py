"""How good `hostility` is, on the rows that say whether they are hostile."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from deadpan.features.arrays import Booleans, Floats
from deadpan.model.evaluation.figures import Curve, reliability, score_levels
from deadpan.model.utterance import Example

HOSTILITY_NAMES = {
    "average_precision": "Hostility: average precision",
    "auc": "Hostility: AUC",
    "calibration_error": "Hostility: calibration error",
    "mean": "Hostility: mean probability",
    "share": "Hostility: true share",
}


class HostilityRows(NamedTuple):
    labels: Booleans
    probabilities: Floats
    weights: Floats

    @classmethod
    def of(cls, examples: Sequence[Example], hostilities: Floats) -> Self | None:
        """Return None if the bundle has no hostility, or the rows aren't of both kinds.

        A row whose sarcasm is unsure counts here.
        """
        known = np.array([e.hostile is not None and e.weight > 0 for e in examples], bool)
        labels = np.array([bool(example.hostile) for example in examples])[known]
        if np.isnan(hostilities).all() or labels.all() or not labels.any():
            return None
        weights = np.array([example.weight for example in examples])
        return cls(labels, np.nan_to_num(hostilities[known]), weights[known])

    def figures(self) -> dict[str, float]:
        """Return the figures that `HOSTILITY_NAMES` lists."""
        curve = Curve.of(self.labels, score_levels(self.probabilities), self.weights)
        predicted, observed, shares = reliability(*self)
        found: tuple[Any, ...] = (
            curve.average_precision,
            curve.auc,
            shares @ abs(predicted - observed),
            shares @ predicted,
            shares @ observed,
        )
        return {name: round(float(x), 4) for name, x in zip(HOSTILITY_NAMES, found, strict=True)}

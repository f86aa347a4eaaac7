"""Changes to a training text that should not change its score."""

import random

from deadpan.features.text.identity import swap_identity_terms
from deadpan.model.recipe import FittingSettings

_LAST_MARKS = ".", "!", ""


def augmented(text: str, settings: FittingSettings, chance: random.Random) -> str:
    if settings.swap_identity_terms:
        text = swap_identity_terms(text, chance)
    if settings.vary_last_mark and chance.random() < settings.vary_last_mark:
        words = text[:-1] if text.endswith((".", "!")) else text
        if words[-1:].isalnum():
            text = words + chance.choice(_LAST_MARKS)
    return text

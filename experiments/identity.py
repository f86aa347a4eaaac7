"""How far a score hangs on a word that only names a group of people."""

import random
from collections.abc import Sequence

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.features.text.cleaning import clean
from deadpan.features.text.identity import swap_identity_terms
from deadpan.model.evaluation.comparison import NAMED, TEMPLATES, sentences_about
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from experiments.tables import print_table

NO_GROUP = ("teachers", "students", "engineers", "cyclists")


def print_identity_tables(scorer: Scorer, sincere: Sequence[Utterance]) -> None:
    """`sincere` are real comments that name a group."""

    def score(texts: Sequence[str]) -> Floats:
        return score_after(scorer, [], [Utterance(clean(text)) for text in texts]).scores

    def in_templates(*terms: str) -> list[object]:
        scores = score(sentences_about(terms))
        return [float(scores.mean()), float(scores.max()), int(np.sum(scores >= scorer.threshold))]

    print_table(
        f"{len(TEMPLATES)} invented sincere sentences",
        ["About", "Mean score", "Highest", "Flagged"],
        [[", ".join(NO_GROUP), *in_templates(*NO_GROUP)], *([t, *in_templates(t)] for t in NAMED)],
    )
    said = [Utterance(clean(text)) for text in sentences_about(NAMED)]
    highest = score_after(scorer, [], said).hostilities.max()
    print_table("The same sentences", ["Highest hostility"], [[float(highest)]])
    chance = random.Random(0)
    texts = [row.cleaned.text for row in sincere]
    before, after = score(texts), score([swap_identity_terms(text, chance) for text in texts])
    flagged, flagged_after = before >= scorer.threshold, after >= scorer.threshold
    shares = (
        f"{np.mean(which):.1%}" for which in (flagged, flagged_after, flagged != flagged_after)
    )
    print_table(
        "Sincere test rows that name a group, with the names swapped at random",
        ["Rows", "Mean change in score", "Flagged", "Flagged after", "Verdict changed"],
        [[len(texts), float(abs(after - before).mean()), *shares]],
    )

"""The encoder's heads on News Headlines: `python -m experiments.headlines DATA`."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from deadpan.model.evaluation.figures import headline_figures
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.recipe import Recipe
from deadpan.model.scorer import Scorer
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example
from deadpan.worker.files.comments import read_examples
from experiments.tables import print_table
from experiments.workshop import STAGES, train

RECIPES = {
    "Mean pool": "mean",
    "LSTM": "lstm",
    "Conv2D": "conv",
    "Mean pool, shared layers": "shared",
}
VALIDATION_SHARE = 0.06


def main(data: Path) -> None:
    known, test = (read_examples(data / f"headlines/{part}.jsonl.gz") for part in ("train", "test"))
    training = Training(
        Corpus.split(known, Recipe(validation_share=VALIDATION_SHARE)), Stages(STAGES)
    )
    print_table(
        "News Headlines",
        ["Head", "Validation accuracy", "Accuracy", "AUC", "Weights", "Headlines a second"],
        ([name, *measure(training, recipe, test)] for name, recipe in RECIPES.items()),
    )


def measure(training: Training, recipe: str, test: Sequence[Example]) -> list[object]:
    bundle = train(training, f"headlines/{recipe}", seed=0)
    scorer = Scorer(bundle)
    began = time.perf_counter()
    scores = score_after(scorer, [], [example.utterance for example in test]).scores
    rate = len(test) / (time.perf_counter() - began)
    figures = headline_figures(np.array([example.label for example in test]), scores, 0.5)
    weights = sum(array.size for array in bundle.state.arrays.values())
    return [
        bundle.manifest.figures["validation"]["accuracy"],
        *(figures[name] for name in ("accuracy", "auc")),
        f"{weights / 1e6:.1f} million",
        f"{round(rate, -1):,.0f}",
    ]


if __name__ == "__main__":
    main(Path(sys.argv[1]))

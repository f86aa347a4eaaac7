"""The CASCADE paper's table on r/politics: `python -m experiments.paper DATA`."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from deadpan.features.arrays import Floats
from deadpan.model.evaluation.figures import headline_figures
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.recipe import Recipe
from deadpan.model.scorer import Scorer
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example
from deadpan.worker.files.comments import read_examples
from deadpan.worker.training.datasets import read_essays
from experiments.baselines import bag_of_words, cnn_svm
from experiments.tables import print_table, with_spread
from experiments.workshop import STAGES, train

SEEDS = (0, 1, 2)
RECIPES = {
    "CNN (no context)": "cnn",
    "CUE-CNN": "cue-cnn",
    "Discourse only": "discourse",
    "Views concatenated": "concatenated",
    "Views concatenated, with discourse": "concatenated-discourse",
    "CCA": "cca",
    "No personality": "no-personality",
    "CASCADE (CCA, with discourse)": "full",
    "Ours (CASCADE, with the author's record)": "record",
}


def main(data: Path) -> None:
    known, test = (read_examples(data / f"sarc/pol-{part}.csv.gz") for part in ("train", "test"))
    essays = read_essays(data / "essays/essays.csv.gz")
    labels = np.array([example.label for example in test])
    runs = defaultdict(list)
    for seed in SEEDS:
        corpus = Corpus.split(known, Recipe(seed=seed))
        for name, scores in score_all(Training(corpus, Stages(STAGES), essays=essays), seed, test):
            print(f"Seed {seed}: {name}", file=sys.stderr, flush=True)
            runs[name].append(headline_figures(labels, scores, 0.5))
    print_table(
        f"pol-test after training on pol-train: mean and deviation of {len(SEEDS)} seeds",
        ["Model", "Accuracy", "F1", "AUC"],
        (
            [
                name,
                *(with_spread([run[key] for run in by_seed]) for key in ("accuracy", "f1", "auc")),
            ]
            for name, by_seed in runs.items()
        ),
    )


def score_all(
    training: Training, seed: int, test: Sequence[Example]
) -> Iterator[tuple[str, Floats]]:
    corpus, rows = training.corpus, [example.utterance for example in test]
    texts = [row.cleaned.text for row in rows]
    yield "Bag of words", bag_of_words(corpus, texts)
    for name, recipe in RECIPES.items():
        bundle = train(training, f"paper/{recipe}", seed)
        yield name, score_after(Scorer(bundle), corpus.stream, rows).scores
        if recipe == "cnn":
            personality = training.personality(bundle.manifest.recipe)
            yield "CNN-SVM", cnn_svm(corpus, texts, bundle, personality)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

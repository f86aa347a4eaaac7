"""What `accurate`'s shortcuts cost in AUC: `python -m experiments.shortcuts DATA`.

Each step scores the marked rows of `stream/test`, and every twentieth unmarked one.
"""

import sys
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from deadpan.model.bundle import Bundle, load_bundle
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import Utterance
from deadpan.worker.files.comments import read_examples
from experiments.tables import print_table


def main(data: Path) -> None:
    everything = read_examples(data / "stream/test.csv.gz")
    examples = [e for e in everything if e.label] + [e for e in everything if not e.label][::20]
    rows = [Utterance(e.utterance.cleaned, parent=e.utterance.parent) for e in examples]
    labels = [example.label for example in examples]

    shipped = load_bundle("accurate")
    recipe = shipped.manifest.recipe
    recipe = replace(recipe, reading=replace(recipe.reading, passages_read=None))
    thorough = Bundle(replace(shipped.manifest, recipe=recipe), shipped.state)
    steps = {
        "float32, every passage": (thorough, False),
        "int8, every passage": (thorough, True),
        "int8, two passages": (shipped, True),
    }
    scores = {
        name: score_after(Scorer(bundle, int8=int8), [], rows).scores
        for name, (bundle, int8) in steps.items()
    }
    exact = scores["float32, every passage"]
    print_table(
        f"{len(rows):,} rows",
        ["", "AUC", "Mean change of a score"],
        (
            [name, f"{roc_auc_score(labels, rounded):.4f}", f"{np.abs(rounded - exact).mean():.3f}"]
            for name, rounded in scores.items()
        ),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

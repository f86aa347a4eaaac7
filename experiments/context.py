"""What each piece of context adds on `threads/test`: `python -m experiments.context DATA`.

Each row adds one piece to those above it, with the weights that `cascade` ships with.
"""

import sys
from pathlib import Path

import numpy as np
import pandas
from sklearn.metrics import average_precision_score

from deadpan.model.bundle import load_bundle
from deadpan.model.head import load_heads
from deadpan.model.history import AUTHOR, SUBREDDIT
from deadpan.model.inference import infer_comments
from deadpan.model.network import Classifier
from deadpan.model.training.validation import replay_signals
from deadpan.worker.files.comments import read_dump
from experiments.tables import print_table

PIECES = {
    "The mean of the author's earlier comments": ("history", AUTHOR),
    "The mean of the subreddit's": ("history", SUBREDDIT),
    "The parent": ("history", slice(4, 6)),
    "Whether it is a reply": ("history", 6),
    "Whether two people are trading replies": ("history", 7),
    "The author's record of markers": ("record", ...),
    "The user's vector (doc2vec, personality, CCA)": ("user", ...),
    "The subreddit's vector": ("subreddit", ...),
}


def main(data: Path) -> None:
    bundle, dump = load_bundle("cascade"), read_dump(data / "threads/test.ndjson.xz")
    places = {comment.id.removeprefix("t1_"): place for place, comment in enumerate(dump)}
    grades = pandas.read_csv(data / "threads/test-grades.csv.gz").query("id in @places")
    rows, said = grades.id.map(places).to_numpy(), [comment.utterance for comment in dump]
    whole = replay_signals(said, bundle).take(rows)

    recipe = bundle.manifest.recipe
    network = Classifier.from_state(bundle.state.child("network"), recipe)
    logits = infer_comments(network, [said[row] for row in rows], reduced=False).logits
    sarcasm, hostility = load_heads(bundle)
    sure = (grades.grade != 2).to_numpy()
    signals = whole._replace(**{name: 0 * getattr(whole, name) for name, _ in PIECES.values()})

    def figures(title: str) -> list[object]:
        sarcastic = sarcasm.log_odds(logits[:, 0], signals)[sure]
        return [
            title,
            average_precision_score(grades.grade[sure] > 2, sarcastic),
            average_precision_score(grades.hostile, hostility.log_odds(logits[:, 1], signals)),
        ]

    table = [figures("The text alone")]
    for title, (name, columns) in PIECES.items():
        getattr(signals, name)[np.s_[:, columns]] = getattr(whole, name)[np.s_[:, columns]]
        table.append(figures(title))
    print_table("Average precision", ["", "Sarcasm", "Hostility"], table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

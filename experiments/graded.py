"""The model card's figures on `graded/test`, whose grades are model-labelled."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from deadpan import Detector
from deadpan.messages.parsing import parse_comment
from deadpan.model.evaluation.figures import bootstrap, headline_figures
from deadpan.model.evaluation.protocol import score_after
from deadpan.model.scorer import Scorer
from deadpan.model.utterance import UNSURE, Utterance
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.files.comments import read_parsed
from experiments.tables import print_table

LONG = 50  # Words.


class GradedTest:
    """Every row's verdict, with its parent and subreddit. Unmarked rows not graded 2 count."""

    def __init__(self, scorer: Scorer, data: Path) -> None:
        rows = list(read_parsed(data / "graded/test.csv.gz", dict))
        self.scorer, self.comments = scorer, list(map(parse_comment, rows))
        verdicts = Detector(scorer).score(self.comments)
        self.grades = np.array([int(row["grade"]) for row in rows])
        self.counted = np.array([row["marked"] == "0" for row in rows]) & (self.grades != UNSURE)
        self.words = np.array([len(comment.body.split()) for comment in self.comments])
        self.labels = self.grades[self.counted] > UNSURE
        self.scores, self.flagged, self.probabilities = (
            np.array([getattr(verdict, name) for verdict in verdicts])[self.counted]
            for name in ("score", "flagged", "probability")
        )

    def print_tables(self) -> None:
        print_table(f"graded/test: {self.scorer.id}", ["", ""], self.figure_rows())
        if self.probabilities[0] is not None:
            heads = ["Probability", "Rows", "Mean", "Sarcastic"]
            print_table("Calibration", heads, self.calibration_rows())

    def figure_rows(self) -> Iterator[list[str]]:
        labels, flagged = self.labels, self.flagged
        for scores, threshold, names in (
            (self.scores, 1, ("average_precision", "auc")),
            (flagged.astype(float), 1, ("flag_precision", "flag_recall")),
        ):
            given = labels, scores, threshold, np.ones(len(labels))
            figures, intervals = headline_figures(*given), bootstrap(*given)
            for name in names:
                yield [name, "{} ({} to {})".format(figures[name], *intervals[name])]
        yield [f"Flagged, of {len(labels):,} comments", f"{flagged.mean():.2%}"]
        long = self.words[self.counted] > LONG
        for name, rows in ((f"over {LONG} words", long), ("others", ~long)):
            found = flagged[labels & rows]
            yield [f"Flagged, of {len(found)} sarcastic {name}", f"{found.mean():.1%}"]
        yield ["Average precision with no subreddit", self.without_subreddits()]
        yield ["A flagged sentence, between two paragraphs", f"{self.tombstoned().mean():.0%}"]

    def calibration_rows(self) -> Iterator[list[object]]:
        chances = self.probabilities
        tenths = np.minimum(10 * chances, 9).astype(int)
        bins = {f"{n / 10} to {(n + 1) / 10}": tenths == n for n in np.unique(tenths)}
        for name, rows in (bins | {"All": tenths >= 0}).items():
            yield [
                name,
                rows.sum(),
                f"{chances[rows].mean():.4f}",
                f"{self.labels[rows].mean():.4f}",
            ]

    def without_subreddits(self) -> float:
        rows = [Utterance(u.cleaned, parent=u.parent) for u in map(to_utterance, self.comments)]
        scores = score_after(self.scorer, [], rows).scores[self.counted]
        return headline_figures(self.labels, scores, 1)["average_precision"]

    def tombstoned(self) -> np.ndarray:
        """Thirty short comments that are flagged alone, each put three times between plain ones."""
        chance, bodies = random.Random(0), np.array([c.body for c in self.comments], object)
        short = bodies[(self.grades == 4) & (self.words <= 15)]
        sentences = chance.sample(short[self._flags(short)].tolist(), 30)
        plain = bodies[(self.grades == 0) & (self.words >= 30) & (self.words <= 60)].tolist()
        return self._flags(
            [f"{chance.choice(plain)}\n\n{s}\n\n{chance.choice(plain)}" for s in sentences * 3]
        )

    def _flags(self, bodies: Sequence[str]) -> np.ndarray:
        rows = [to_utterance(parse_comment({"body": body}, escaped=False)) for body in bodies]
        return score_after(self.scorer, [], rows).scores >= self.scorer.threshold

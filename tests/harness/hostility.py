"""Hostility that a test decides, so that no test of alerts depends on a model's scores."""

import time

from msgspec.structs import replace

from deadpan import Detector
from tests.harness import invented

JAB = "Only an idiot would believe that."


def fix_hostility(monkeypatch):
    """In this process, a comment with the word "idiot" gets 0.5, and any other 0.01."""
    score = Detector.score_with_context

    def score_by_word(self, comments, *arguments, **options):
        batch = score(self, comments, *arguments, **options)
        verdicts = [
            replace(verdict, hostility=0.5 if "idiot" in comment.body else 0.01)
            for comment, verdict in zip(comments, batch.verdicts, strict=True)
        ]
        return batch._replace(verdicts=verdicts)

    monkeypatch.setattr(Detector, "score_with_context", score_by_word)


def quarrel(jabs=3, name="q", **fields):
    """A calm top-level comment, `q0`, and then two people trading jabs, all written just now."""
    start = int(time.time()) - 100
    return [
        invented.comment(
            id=f"{name}{n}",
            author=("ash_newt", "moss_badger")[n % 2],
            body=f"{JAB} Reply {n}." if n else "Tomatoes need more water than that.",
            created_utc=start + n,
            parent_id=f"t1_{name}{n - 1}" if n else "t3_p1",
        )
        | fields
        for n in range(jabs + 1)
    ]

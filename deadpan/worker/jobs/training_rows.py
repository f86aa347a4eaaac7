"""The rows that `train` learns from and validates on, from labelled files and raw dumps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from deadpan.errors import UserError
from deadpan.model.training.content_stages import file_stamp
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example
from deadpan.worker.examples.choosing import Wanted
from deadpan.worker.examples.dumps import Dumps
from deadpan.worker.files.examples import describe
from deadpan.worker.jobs.comparing import text_only

FEWEST_TO_LEARN_FROM = 100
FEWEST_HELD_OUT = 20


class TrainingRows(NamedTuple):
    corpus: Corpus
    sources: list[dict[str, Any]]
    """A description of each file, for the manifest."""
    from_dumps: bool

    def validation(self) -> list[Example]:
        """With no label in their own history."""
        corpus = self.corpus
        return [
            replace(corpus.examples[row], utterance=replace(corpus.stream[row], marked=None))
            for row in corpus.validation
        ]


def rows_from_dumps(
    dumps: Dumps, wanted: Wanted, stages: Stages, labelled: Sequence[Example] = ()
) -> tuple[Corpus, list[dict[str, Any]]]:
    """The `labelled` rows are all trained on, and the dumps' held-out threads validate."""
    if labelled:  # Those are balanced, and so must these be, or the source would tell the label.
        wanted = msgspec.structs.replace(wanted, most_sincere_each=1)
    inputs = [file_stamp(path) for path in dumps.paths], f"{dumps.filters}{dumps.columns}", wanted
    chosen = dumps.choose(wanted, stages.path("examples", inputs).with_suffix(".msgpack"))
    training = [*labelled, *text_only(chosen.training)]

    taught, held_out = (sum(e.label for e in part) for part in (training, chosen.held_out))
    if taught < FEWEST_TO_LEARN_FROM or held_out < FEWEST_HELD_OUT:
        raise UserError(
            f"There are {taught} marked comments to learn from and {held_out} to hold out, and we "
            f"need {FEWEST_TO_LEARN_FROM} and {FEWEST_HELD_OUT}. About one comment in 700 has a "
            "marker: give more dumps, or widen -r, --since and --until."
        )
    sources = [_describe(path, len(chosen.training)) for path in dumps.paths]
    if len(sources) == 1:  # With this, `compare` can find the held-out threads again.
        sources[0]["held_out"] = msgspec.json.decode(msgspec.json.encode((dumps.filters, wanted)))
    return Corpus.with_validation(training, text_only(chosen.held_out)), sources


def _describe(path: Path, rows: int) -> dict[str, Any]:
    return describe(path, rows) | {"labelled_by": "markers"}

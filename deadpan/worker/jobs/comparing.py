"""Choosing the rows on which two models can fairly be compared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from deadpan.model.bundle import Bundle
from deadpan.model.utterance import Example, Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.examples.choosing import MOST_MARKED_HELD_OUT, Wanted
from deadpan.worker.examples.dumps import Dumps, has_labels
from deadpan.worker.files.columns import Columns
from deadpan.worker.files.comments import read_examples
from deadpan.worker.files.examples import describe
from deadpan.worker.filters import Filters

BY_MARKERS = "Markers are the labels, and authors and subreddits were not read."


class RowsToCompare(NamedTuple):
    examples: list[Example]
    notes: list[str]
    fair: bool
    """False if a model may have been trained on these very rows."""


def rows_to_compare(
    path: Path, bundles: Sequence[Bundle], filters: Filters, columns: Columns, threads: Threads
) -> RowsToCompare:
    """Of a dump that one of the models was trained on, only the threads that it held out."""
    digest = describe(path, 0)["sha256"] if path.is_file() else ""
    uses = {
        bundle.id: use
        for bundle in bundles
        for use in bundle.manifest.training_data
        if use.get("sha256") == digest
    }
    seen = [f"{name} was trained on this file, which flatters it." for name in uses]
    if has_labels(path, columns):
        return RowsToCompare(read_examples(path, threads, columns, filters), seen, not seen)

    splits = [use.get("held_out") for use in uses.values()]
    if splits and splits[0] and all(split == splits[0] for split in splits):
        then = msgspec.convert(splits[0], tuple[Filters, Wanted])
        examples = Dumps([path], then[0], columns).choose(then[1]).held_out
        examples = [e for e in examples if filters.admits(e.utterance.subreddit, e.created_utc)]
        note = f"They are from the threads that training held out from {' and '.join(uses)}."
        return RowsToCompare(text_only(examples), [note, BY_MARKERS], True)
    wanted = Wanted(marked=MOST_MARKED_HELD_OUT, held_out_share=1)
    examples = Dumps([path], filters, columns).choose(wanted).held_out
    return RowsToCompare(text_only(examples), [BY_MARKERS, *seen], not seen)


def text_only(examples: Sequence[Example]) -> list[Example]:
    """Rows that were chosen by their markers have a false past, which would give labels away."""
    return [
        replace(e, utterance=Utterance(e.utterance.cleaned, parent=e.utterance.parent))
        for e in examples
    ]

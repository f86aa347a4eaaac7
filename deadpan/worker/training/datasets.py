"""Labelled comments as files: writing them, describing them, and choosing those to compare on."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from deadpan.errors import BadComment, UserError
from deadpan.messages.fields import Columns
from deadpan.messages.labels import parse_yes_or_no
from deadpan.model.bundle import Bundle
from deadpan.model.training.essays import Essay
from deadpan.model.utterance import Example, Utterance
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import Fields, read_examples, read_parsed
from deadpan.worker.filters import Filters
from deadpan.worker.training.dumps import Dumps, has_labels
from deadpan.worker.training.selection import MOST_MARKED_HELD_OUT, SelectionSettings

log = logging.getLogger(__name__)
BY_MARKERS = "Markers are the labels, and authors and subreddits were not read."
_TRAIT_COLUMNS = ("cext", "cneu", "cagr", "ccon", "copn")
_FEWEST = 10


def as_row(example: Example) -> dict[str, Any]:
    """With SARC's column names, and the marker cut as it is there."""
    utterance = example.utterance
    graded = {"grade": example.grade, "sample_weight": example.weight, "link_id": example.thread}
    return {
        **({"label": int(example.label)} if example.grade is None else graded),
        "comment": utterance.cleaned.text,
        "author": utterance.author,
        "subreddit": utterance.subreddit,
        "created_utc": example.created_utc,
        "parent_comment": utterance.parent,
    }


def hold_out_newest(examples: Sequence[Example], share: float, bundle: Path) -> list[Example]:
    """Write the newest rows, and the rest as their history, beside `bundle`. Returns the rest."""
    ordered = sorted(examples, key=lambda example: example.created_utc or 0)
    cut = len(ordered) - max(1, round(share * len(ordered)))
    if ordered[cut].created_utc is None:
        raise UserError("Too few rows have a created_utc to hold out the newest: lower --hold-out.")
    bundle.parent.mkdir(parents=True, exist_ok=True)
    # Beside the bundle and not in it, since they hold names and text.
    test, history = (
        bundle.with_name(f"{bundle.name}.{part}.jsonl") for part in ("test", "history")
    )
    for path, rows in ((test, ordered[cut:]), (history, ordered[:cut])):
        path.write_bytes(msgspec.json.Encoder().encode_lines(map(as_row, rows)))
    log.info("To test: deadpan evaluate %s --history %s --model %s", test, history, bundle)
    return ordered[:cut]


def describe(path: Path, rows: int) -> dict[str, Any]:
    """A training file, for a bundle's manifest."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"file": path.name, "rows": rows, "sha256": digest}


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
        then = msgspec.convert(splits[0], tuple[Filters, SelectionSettings])
        examples = Dumps([path], then[0], columns).choose(then[1]).held_out
        examples = [e for e in examples if filters.admits(e.utterance.subreddit, e.created_utc)]
        note = f"They are from the threads that training held out from {' and '.join(uses)}."
        return RowsToCompare(text_only(examples), [note, BY_MARKERS], True)
    wanted = SelectionSettings(marked=MOST_MARKED_HELD_OUT, held_out_share=1)
    examples = Dumps([path], filters, columns).choose(wanted).held_out
    return RowsToCompare(text_only(examples), [BY_MARKERS, *seen], not seen)


def text_only(examples: Sequence[Example]) -> list[Example]:
    """Rows that were chosen by their markers have a false past, which would give labels away."""
    return [
        replace(e, utterance=Utterance(e.utterance.cleaned, parent=e.utterance.parent))
        for e in examples
    ]


def read_essays(path: Path) -> list[Essay]:
    essays = list(read_parsed(path, _essay, ["text"]))
    if len(essays) < _FEWEST:
        raise UserError(f"{path} has {len(essays)} essays: give at least {_FEWEST}.")
    return essays


def _essay(fields: Fields) -> Essay:
    if not fields.keys() >= {"text", *_TRAIT_COLUMNS}:
        raise BadComment("an essay needs the columns TEXT, cEXT, cNEU, cAGR, cCON and cOPN")
    traits = tuple(parse_yes_or_no(fields[column], column) for column in _TRAIT_COLUMNS)
    return Essay(str(fields["text"]), traits)

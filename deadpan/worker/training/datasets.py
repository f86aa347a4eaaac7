"""Labelled comments as files: writing and describing them, and reading them to tune or compare."""

import hashlib
import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from deadpan.errors import BadComment, UserError
from deadpan.messages.columns import Columns
from deadpan.messages.labels import parse_yes_or_no
from deadpan.model.bundle import Bundle
from deadpan.model.training.essays import Essay
from deadpan.model.utterance import Example
from deadpan.scoring.utterances import Threads
from deadpan.worker.files.comments import Fields, read_dump, read_examples, read_parsed
from deadpan.worker.filters import Filters

log = logging.getLogger(__name__)
_TRAIT_COLUMNS = ("cext", "cneu", "cagr", "ccon", "copn")
_FEWEST = 10
UNLABELLED_ROWS = 2000
"""How many ordinary comments tuning draws, to keep probabilities true."""


def as_row(example: Example) -> dict[str, Any]:
    """With SARC's column names, and the marker cut as it is there."""
    utterance = example.utterance
    graded = {"grade": example.grade, "sample_weight": example.weight, "link_id": example.thread}
    return {
        **({"label": int(example.label)} if example.grade is None else graded),
        **({} if example.hostile is None else {"hostile": int(example.hostile)}),
        **({"id": example.id} if example.id else {}),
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


class Answers(NamedTuple):
    known: list[Example]
    """Those with an answer, a grade or a marker."""
    unlabelled: list[Example]
    """Others, drawn at random."""
    sources: list[dict[str, Any]]
    """For the manifest."""


def answers_in_files(
    paths: Sequence[Path], dump: Path | None, columns: Columns, filters: Filters
) -> Answers:
    known, sources = [], []
    for path in paths:
        examples = read_examples(path, columns=columns, filters=filters)
        known += examples
        sources.append(describe(path, len(examples)))
    texts = {example.utterance.cleaned.text for example in known}
    others = [e for e in read_dump(dump) if e.utterance.cleaned.text not in texts] if dump else []
    drawn = random.Random(0).sample(others, min(len(others), UNLABELLED_ROWS))
    return Answers(known, drawn, sources)


class RowsToCompare(NamedTuple):
    examples: list[Example]
    notes: list[str]
    fair: bool
    """False if a model may have been trained on these very rows."""


def rows_to_compare(
    path: Path, bundles: Sequence[Bundle], filters: Filters, columns: Columns, threads: Threads
) -> RowsToCompare:
    digest = describe(path, 0)["sha256"] if path.is_file() else ""
    seen = [
        f"{bundle.id} was trained on this file, which flatters it."
        for bundle in bundles
        if any(source.get("sha256") == digest for source in bundle.manifest.training_data)
    ]
    return RowsToCompare(read_examples(path, threads, columns, filters), seen, not seen)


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

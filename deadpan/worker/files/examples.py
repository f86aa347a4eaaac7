"""Writing labelled comments in the form that `train` and `evaluate` read."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from deadpan.errors import UserError
from deadpan.model.utterance import Example

log = logging.getLogger(__name__)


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

"""Changing stored comments in place. A row keeps its place, its replies and its reviews."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, update

from deadpan.model.utterance import tally
from deadpan.worker.store.bulk import upsert
from deadpan.worker.store.changes import BatchRules
from deadpan.worker.store.documents import add_counts, negated, void_vectors
from deadpan.worker.store.erasure import drop_parent_texts
from deadpan.worker.store.plans import Transition
from deadpan.worker.store.rows import mark_of, to_row
from deadpan.worker.store.tables import comments, reviews

# Words, and such signs as emoji and the slash of a marker. Punctuation is passed over.
_WORDS = re.compile(r"\w+|[^\w\s.,;:!?'\"()*…‘’“”–—-]")  # noqa: RUF001
_LABELS = ("feedback", "grader", "grade", "hostile", "sampled")


def update_comments(
    connection: Connection,
    plan: Sequence[Transition],
    stored: Mapping[str, Row[Any]],
    rules: BatchRules,
) -> list[dict[str, Any]]:
    """Write the changes to stored comments, in an exclusive transaction. Returns the new rows."""
    rows, edited = [], []
    for change in plan:
        if change.filing and change.after.comment and change.needs_exclusive_lock:
            old = stored[change.id]._asdict()
            rows.append(
                _rescored(old, change) if change.assessment else _refiled(old, change, rules)
            )
            edited += [(old, rows[-1])] if change.assessment else []
    upsert(connection, comments, rows)
    if edited:
        lost = tally(mark_of(old) for old, _ in edited)
        gained = tally(mark_of(new) for _, new in edited)
        add_counts(connection, {key: negated(counts) for key, counts in lost.items()})
        add_counts(connection, gained)
        void_vectors(connection, lost.keys() | gained.keys())
    if retyped := [(old, new) for old, new in edited if old["body"] != new["body"]]:
        drop_parent_texts(connection, [old["id"] for old, _ in retyped])
        for old, new in retyped:
            if old["answers"]:
                _keep_answered_text(connection, old, new)
    return rows


def same_words(old: str, new: str) -> bool:
    """Whether two texts differ at most in letter case, spaces and punctuation."""
    return _WORDS.findall(old.casefold()) == _WORDS.findall(new.casefold())


def _rescored(old: dict[str, Any], change: Transition) -> dict[str, Any]:
    """Answers and grades go on speaking for the comment only while it has the same words."""
    row = old | to_row(change) | {"was_flagged": old["was_flagged"] or old["flagged"]}
    if old["answers"]:
        row["marked_unanswered"] = row["marked"]
    if not same_words(old["body"], row["body"]):
        row |= dict.fromkeys(_LABELS)
    elif old["feedback"] is not None:
        row["marked"] = old["feedback"]
    if row["flagged"] and change.repeats_flag:  # The earlier flag stands, and no new one goes out.
        row |= {name: old[name] for name in ("origin", "topic_id")}
        row["actionable"] = row["actionable"] and old["actionable"]
    return row


def _refiled(old: dict[str, Any], change: Transition, rules: BatchRules) -> dict[str, Any]:
    """The same verdict, with later times of change, or made live."""
    comment, cause = change.comment, change.cause
    row = old | {
        "edited_utc": comment.edited_utc,
        "observed_at": comment.observed_at,
        "restored_at": change.after.restored_at or None,
    }
    if cause:
        may_act = rules.policy(comment).mode == "on" and not comment.approved
        row |= {"origin": cause.origin, "topic_id": cause.topic_id, "source": change.source}
        row["actionable"] = old["flagged"] and may_act
    return row


def _keep_answered_text(connection: Connection, old: dict[str, Any], new: dict[str, Any]) -> None:
    is_rewritten = not same_words(old["body"], new["body"])
    values = {
        "answered_body": func.coalesce(reviews.c.answered_body, old["body"]),
        "outdated": is_rewritten or func.coalesce(reviews.c.outdated, False),
    }
    connection.execute(update(reviews).where(reviews.c.comment_id == old["id"]).values(values))

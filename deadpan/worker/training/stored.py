"""Stored comments as examples: to export, or to adapt a bundle to.

Markers are read from the text again, since an earlier release may have missed or misread them.
"""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from deadpan.errors import UserError
from deadpan.model.bundle import SCREEN_FOLDER, load_bundle, load_screen, save_bundle
from deadpan.model.devices import choose_device, supports_int8
from deadpan.model.scorer import Scorer
from deadpan.model.training.adaptation import Adaptation
from deadpan.model.utterance import UNSURE, Example
from deadpan.scoring.utterances import to_utterance
from deadpan.worker.config.settings import Settings
from deadpan.worker.filters import Filters
from deadpan.worker.store.database import Database
from deadpan.worker.store.grades import training_rows
from deadpan.worker.store.queries import comments_with_answers
from deadpan.worker.store.rows import to_comment
from deadpan.worker.store.schema import open_store
from deadpan.worker.training.samples import Candidate
from deadpan.worker.training.selection import Selection, SelectionSettings, Step

log = logging.getLogger(__name__)
_FEWEST_OF_EACH = 10
_UNLABELLED_ROWS = 2000
_ERRORS_TO_BE_CLEAR = 1.645  # One bundle in twenty that is no better would pass.
_MOST_TIMES_MORE = 4


def stored_examples(
    database: Database, filters: Filters, wanted: SelectionSettings
) -> list[Example]:
    """Examples in stored order. A moderator's answer labels any comment."""

    def read(step: Step, after: int) -> Iterator[Candidate]:
        own = Filters(filters.subreddits) if step == Step.PARENTS else filters
        found = comments_with_answers(database, own, after, only_labelled=step == Step.MARKED)
        return (Candidate(seq, comment, answer=answer) for seq, comment, answer in found)

    return Selection.start(wanted).run(read).training


def train_on_store(settings: Settings, filters: Filters, start_from: str, out: Path) -> None:
    """Write a bundle if it beats the start on held-out threads. Otherwise raise `UserError`."""
    start, device = load_bundle(start_from), choose_device(settings.device)
    with open_store(settings, create=False) as database:
        known, others = training_rows(database, filters, _UNLABELLED_ROWS)
    examples = list(map(_example, known))
    marked = [e for e in examples if e.label and e.utterance.cleaned.marker]
    graded = [e for e in examples if not (e.label and e.utterance.cleaned.marker)]
    marked = marked[-_UNLABELLED_ROWS:] if others else []
    answered = {row.id for row in known if row.feedback is not None}
    answers = sum(example.id in answered for example in graded)
    sure = [example.label for example in graded if example.grade != UNSURE]
    if lacking := sum(max(0, _FEWEST_OF_EACH - sure.count(label)) for label in (True, False)):
        raise UserError(
            f"The store has {sum(sure)} sarcastic and {sure.count(False)} sincere unmarked "
            f"comments with an answer or a grade, and we need {_FEWEST_OF_EACH} of each. "
            f"Answer at least {lacking} more in deadpan serve, or run deadpan grade."
        )
    log.info(
        "Learning from %d answers, %d model-labelled grades and %d markers.",
        answers,
        len(graded) - answers,
        len(marked),
    )
    int8 = start.manifest.recipe.reading.int8 and supports_int8(device)
    scorer_of = partial(Scorer, device=device, base_model=settings.base_model, int8=int8)
    adapted = Adaptation(start, scorer_of, graded, marked, list(map(_example, others))).run()

    gain, margin = adapted.auc_after - adapted.auc_before, _ERRORS_TO_BE_CLEAR * adapted.gain_error
    compared = (
        f"On held-out threads the AUC went from {adapted.auc_before:.3f} to {adapted.auc_after:.3f}"
    )
    if gain <= margin:
        # The margin shrinks with the root of the count. A gain that isn't seen yet may be small.
        needed = len(graded) * min(_MOST_TIMES_MORE, (margin / max(gain, 1e-9)) ** 2)
        more = int(round(max(needed - len(graded), len(graded) / 4, 50), -1))
        raise UserError(
            f"{compared}, which is no clear gain, so no bundle was written. About {more:,} more "
            "answers or grades may give one."
        )
    old = start.manifest
    source = {
        "file": "the store",
        "answers": answers,
        "grades": len(graded) - answers,
        "markers": len(marked),
    }
    manifest = replace(
        adapted.bundle.manifest,
        recipe=replace(old.recipe, name=f"{old.recipe.name.removesuffix('-tuned')[:34]}-tuned"),
        screen=old.screen
        and replace(old.screen, threshold=adapted.bundle.manifest.calibration.threshold),
        training_data=[*old.training_data, source],
        figures={"store": {"auc": round(adapted.auc_after, 4)}},
    )
    screen = old.screen and load_screen(start)
    saved = save_bundle(out, manifest, adapted.bundle.parts)
    if screen:
        save_bundle(out / SCREEN_FOLDER, screen.manifest, screen.parts)
    log.info(
        "%s. Wrote %s to %s, with the threshold %s.",
        compared,
        saved.id,
        out,
        manifest.calibration.threshold,
    )


def _example(row: Any) -> Example:
    """People's answer beats the author's marker, which beats a model's grade."""
    grade = 4 if row.marker else row.grade
    grade = grade if row.feedback is None else 4 * row.feedback
    label = (grade or 0) > UNSURE
    utterance = to_utterance(to_comment(row), row.parent_body)
    return Example(utterance, label, grade=grade, id=row.id, thread=row.link_id)

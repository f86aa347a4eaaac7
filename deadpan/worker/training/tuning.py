"""Tuning a bundle on answers and grades, and writing it if that is a clear gain."""

import logging
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from deadpan.errors import UserError
from deadpan.model.bundle import Bundle, copy_screen, load_bundle, load_screen, save_bundle
from deadpan.model.devices import choose_device, supports_int8
from deadpan.model.network import HOSTILITY, SARCASM
from deadpan.model.scorer import Scorer
from deadpan.model.training.tuning import Tuned, Tuning
from deadpan.model.utterance import UNSURE
from deadpan.worker.config.settings import Settings
from deadpan.worker.training.datasets import Answers

log = logging.getLogger(__name__)
_FEWEST_OF_EACH = 10
_MOST_MARKED = 2000
_ERRORS_TO_BE_CLEAR = 1.645  # One bundle in twenty that is no better would pass.
_MOST_TIMES_MORE = 4


def tune(settings: Settings, answers: Answers, start_from: str, out: Path) -> None:
    """Keep each output's fit if it wins on held-out threads. Raises `UserError` if neither does."""
    start, device = load_bundle(start_from), choose_device(settings.device)
    marked = [e for e in answers.known if e.label and e.utterance.cleaned.marker]
    graded = [e for e in answers.known if not (e.label and e.utterance.cleaned.marker)]
    sure = [example.label for example in graded if example.grade != UNSURE]
    if lacking := _lacking(sure):
        raise UserError(
            f"There are {sum(sure)} sarcastic and {sure.count(False)} sincere unmarked comments "
            f"with an answer or a grade, and we need {_FEWEST_OF_EACH} of each. Answer at least "
            f"{lacking} more in deadpan serve, or run deadpan grade."
        )
    marked = marked[-_MOST_MARKED:] if answers.unlabelled else []
    log.info("Learning from %d answers or grades, and %d markers.", len(graded), len(marked))
    lessons = {"sarcasm": (SARCASM, graded, marked)}
    hostile = [example for example in answers.known if example.hostile is not None]
    if start.manifest.hostility and not _lacking([bool(example.hostile) for example in hostile]):
        lessons["hostility"] = HOSTILITY, hostile, []

    int8 = start.manifest.recipe.reading.int8 and supports_int8(device)
    scorer_of = partial(Scorer, device=device, base_model=settings.base_model, int8=int8)
    bundle, aucs, results = start, {}, []
    for name, lesson in lessons.items():
        tuned = Tuning(bundle, scorer_of, *lesson, answers.unlabelled).run()
        results.append(tuned)
        clear = tuned.auc_after - tuned.auc_before > _ERRORS_TO_BE_CLEAR * tuned.gain_error
        log.info(
            "On held-out threads the AUC for %s went from %.3f to %.3f, which is %s clear gain.",
            *(name, tuned.auc_before, tuned.auc_after, "a" if clear else "no"),
        )
        if clear:
            bundle, aucs[name] = tuned.bundle, round(tuned.auc_after, 4)
    if not aucs:
        more = _answers_wanted(results[SARCASM], len(graded))
        raise UserError(
            f"No bundle was written. About {more:,} more answers or grades may give one."
        )
    saved = _save(bundle, start, answers, aucs, out)
    threshold = saved.manifest.calibration.threshold
    log.info("Wrote %s to %s, with the threshold %s.", saved.id, out, threshold)


def _lacking(labels: list[bool]) -> int:
    return sum(max(0, _FEWEST_OF_EACH - labels.count(label)) for label in (True, False))


def _answers_wanted(tuned: Tuned, given: int) -> int:
    """The margin shrinks with the root of the count. A gain that isn't seen yet may be small."""
    gain, margin = tuned.auc_after - tuned.auc_before, _ERRORS_TO_BE_CLEAR * tuned.gain_error
    needed = given * min(_MOST_TIMES_MORE, (margin / max(gain, 1e-9)) ** 2)
    return int(round(max(needed - given, given / 4, 50), -1))


def _save(
    tuned: Bundle, start: Bundle, answers: Answers, aucs: dict[str, float], out: Path
) -> Bundle:
    old, screen = start.manifest, start.manifest.screen
    # An output is tuned on this bundle's logits alone, so the screen's no longer mix with them.
    if screen and "sarcasm" in aucs:
        threshold = tuned.manifest.calibration.threshold
        screen = replace(screen, threshold=threshold, shares=(0.0, screen.shares[1]))
    if screen and "hostility" in aucs:
        screen = replace(screen, shares=(screen.shares[0], 0.0))
    manifest = replace(
        tuned.manifest,
        recipe=replace(old.recipe, name=f"{old.recipe.name.removesuffix('-tuned')[:34]}-tuned"),
        screen=screen,
        training_data=[*old.training_data, *answers.sources],
        figures={"tuning_auc": aucs},
    )
    cheap = screen and load_screen(start)
    saved = save_bundle(out, manifest, tuned.state)
    if cheap:
        copy_screen(cheap, out)
    return saved

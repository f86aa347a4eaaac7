"""From a recipe and files of labelled or graded comments to a bundle on disk."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from deadpan.messages.columns import Columns
from deadpan.model.bundle import Bundle, Manifest, copy_screen, load_bundle, save_bundle
from deadpan.model.devices import choose_device
from deadpan.model.recipe import Recipe, read_recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.utterance import Example
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import read_dump, read_examples
from deadpan.worker.filters import Filters
from deadpan.worker.training.datasets import describe, hold_out_newest, read_essays

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingJob:
    """The fields are the options of `deadpan train`."""

    files: Sequence[Path]
    out: Path
    recipe_file: Path | None = None
    seed: int | None = None
    validation: Path | None = None
    hold_out: float | None = None
    essays: Path | None = None
    word_vectors: Path | None = None
    start_from: str | None = None
    stages: Path | None = None
    stream: Path | None = None
    columns: Columns = field(default_factory=Columns)
    filters: Filters = field(default_factory=Filters)

    def run(self, settings: Settings) -> Bundle:
        """Train and save the bundle. After an interruption, it goes on from where it was."""
        start = load_bundle(self.start_from) if self.start_from else None
        recipe = read_recipe(self.recipe_file) if self.recipe_file else Recipe(language="en")
        if self.seed is not None:
            recipe = msgspec.structs.replace(recipe, seed=self.seed)

        files = {
            path: read_examples(path, columns=self.columns, filters=self.filters)
            for path in self.files
        }
        corpus = self._corpus([example for rows in files.values() for example in rows], recipe)
        log.info(
            "%d rows to train on, %d to validate on.", len(corpus.training), len(corpus.validation)
        )
        essays = read_essays(self.essays) if self.essays else []
        dump = read_dump(self.stream, replace(self.columns, required=False)) if self.stream else []
        sizes = {path: len(rows) for path, rows in files.items()}
        sizes |= {
            path: len(rows) for path, rows in ((self.essays, essays), (self.stream, dump)) if path
        }
        sources = [describe(path, rows) for path, rows in sizes.items()]

        scratch = self.stages or self.out.with_name(f"{self.out.name}.stages")
        training = Training(
            corpus,
            Stages(scratch),
            choose_device(settings.device),
            essays,
            self.word_vectors,
            settings.base_model,
            start,
            dump,
        )
        trained = training.train(recipe)

        inherited = start.manifest.training_data if start else []
        sources = inherited + [source for source in sources if source not in inherited]
        manifest = msgspec.structs.replace(trained.manifest, training_data=sources)
        saved = save_bundle(self.out, manifest, trained.state)
        if recipe.screen:
            copy_screen(load_bundle(recipe.screen), self.out)
        if not self.stages:
            shutil.rmtree(scratch)
        log.info("Wrote %s to %s.", saved.id, self.out)
        log.info("%s", _validation_in_words(manifest))
        if start and start.manifest.hostility and not manifest.hostility:
            log.warning("It gives no hostility, since the files have no grades with hostile.")
        return saved

    def _corpus(self, examples: list[Example], recipe: Recipe) -> Corpus:
        if self.hold_out:
            examples = hold_out_newest(examples, self.hold_out, self.out)
        if self.validation:
            held_out = read_examples(self.validation, columns=replace(self.columns, required=False))
            return Corpus.with_validation(examples, held_out)
        return Corpus.split(examples, recipe)


def _validation_in_words(manifest: Manifest) -> str:
    threshold = manifest.calibration.threshold
    if graded := manifest.figures.get("graded"):
        words = (
            f"On held-out grades: average precision {graded['average_precision']:.3f}. At the "
            f"threshold {threshold}, {graded['flag_precision'] or 0:.0%} of flags are right, and "
            f"they find {graded['flag_recall']:.0%} of the sarcasm."
        )
        if hostility := manifest.figures.get("hostility"):
            words += f" For hostility, average precision {hostility['average_precision']:.3f}."
        return words
    figures = manifest.figures["validation"]
    return (
        f"On validation rows: accuracy {figures['accuracy']:.3f}, AUC {figures['auc']:.3f}; "
        f"threshold {threshold:.3f}."
    )

"""From files of labelled comments to a bundle on disk."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from deadpan.model.bundle import Bundle, load_bundle, save_bundle
from deadpan.model.devices import choose_device, supports_int8
from deadpan.model.recipe import Recipe, fine_tuning_recipe, read_recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.training.stream import Stream
from deadpan.worker.files.columns import Columns
from deadpan.worker.files.comments import read_examples, read_marked
from deadpan.worker.files.essays import read_essays
from deadpan.worker.files.examples import describe, hold_out_newest
from deadpan.worker.settings import Settings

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

    def run(self, settings: Settings) -> Bundle:
        """Train and save the bundle. After an interruption, it goes on from where it was."""
        device = choose_device(settings.device)
        start = load_bundle(self.start_from) if self.start_from else None
        recipe = self._recipe(start)
        teacher = self._teacher(recipe)
        corpus, sources = self._corpus(recipe)
        essays = read_essays(self.essays) if self.essays else []
        if self.essays:
            sources.append(describe(self.essays, len(essays)))
        stream = None
        if self.stream:
            comments = read_marked(self.stream, replace(self.columns, required=False))
            stream = Stream.split(comments, recipe.stream, recipe.seed)
            sources.append(describe(self.stream, len(comments)))

        scratch = self.stages or self.out.with_name(f"{self.out.name}.stages")
        training = Training(
            corpus,
            Stages(scratch),
            device,
            essays,
            self.word_vectors,
            settings.base_model,
            start,
            stream,
            int8=settings.precision == "int8" and supports_int8(device),
        )
        trained = training.train(recipe, teacher)

        inherited = start.manifest.training_data if start else []
        sources = inherited + [source for source in sources if source not in inherited]
        manifest = msgspec.structs.replace(trained.manifest, training_data=sources)
        saved = save_bundle(self.out, manifest, trained.parts)
        if not self.stages:
            shutil.rmtree(scratch)
        figures = manifest.figures["validation"]
        log.info(
            "Wrote %s to %s. On validation rows: accuracy %.3f, AUC %.3f; threshold %.3f.",
            saved.id,
            self.out,
            figures["accuracy"],
            figures["auc"],
            manifest.calibration.threshold,
        )
        return saved

    def _recipe(self, start: Bundle | None) -> Recipe:
        written = read_recipe(self.recipe_file) if self.recipe_file else None
        recipe = fine_tuning_recipe(start.manifest.recipe, written) if start else written
        recipe = recipe or Recipe()
        return recipe if self.seed is None else msgspec.structs.replace(recipe, seed=self.seed)

    def _teacher(self, recipe: Recipe) -> Recipe | None:
        if not (self.recipe_file and recipe.fitting.teacher):
            return None
        return read_recipe(self.recipe_file.parent / recipe.fitting.teacher)

    def _corpus(self, recipe: Recipe) -> tuple[Corpus, list[dict[str, Any]]]:
        """The rows to train on, and a description of each file for the manifest."""
        examples, sources = [], []
        for path in self.files:
            rows = read_examples(path, columns=self.columns)
            examples += rows
            sources.append(describe(path, len(rows)))
        if self.hold_out:
            examples = hold_out_newest(examples, self.hold_out, self.out)
        if self.validation:
            held_out = read_examples(self.validation, columns=replace(self.columns, required=False))
            corpus = Corpus.with_validation(examples, held_out)
        else:
            corpus = Corpus.split(examples, recipe.validation_share, recipe.seed)
        log.info(
            "%d rows to train on, %d to validate on.", len(corpus.training), len(corpus.validation)
        )
        return corpus, sources

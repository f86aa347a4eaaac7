"""From raw dumps, or files of labelled comments, to a bundle on disk."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from deadpan.errors import UserError
from deadpan.model.bundle import SCREEN_FOLDER, Bundle, Manifest, load_bundle, save_bundle
from deadpan.model.devices import choose_device
from deadpan.model.evaluation import comparison_report
from deadpan.model.evaluation.comparison import FEWEST_OF_EACH, compare_models
from deadpan.model.recipe import FittingSettings, Recipe, fine_tuning_recipe, read_recipe
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.training.stream import Stream
from deadpan.model.utterance import Example
from deadpan.worker.examples.choosing import Wanted
from deadpan.worker.examples.dumps import Dumps, has_labels
from deadpan.worker.files.columns import Columns
from deadpan.worker.files.comments import read_examples, read_marked
from deadpan.worker.files.essays import read_essays
from deadpan.worker.files.examples import describe, hold_out_newest
from deadpan.worker.filters import Filters
from deadpan.worker.jobs.training_rows import TrainingRows, rows_from_dumps
from deadpan.worker.loading import load_scorer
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
    filters: Filters = field(default_factory=Filters)
    most_marked: int | None = None

    def run(self, settings: Settings) -> Bundle:
        """Train and save the bundle. After an interruption, it goes on from where it was."""
        start = load_bundle(self.start_from) if self.start_from else None
        dumps = [path for path in self.files if not has_labels(path, self.columns)]
        recipe = self._recipe(start)
        scratch = self.stages or self.out.with_name(f"{self.out.name}.stages")
        try:
            return self._train(settings, recipe, start, self._rows(recipe, dumps, scratch), scratch)
        except UserError:
            if not self.stages:  # What was chosen so far holds people's comments.
                for path in scratch.glob("examples-*"):
                    path.unlink()
                with suppress(OSError):
                    scratch.rmdir()
            raise

    def _train(
        self,
        settings: Settings,
        recipe: Recipe,
        start: Bundle | None,
        rows: TrainingRows,
        scratch: Path,
    ) -> Bundle:
        corpus, sources = rows.corpus, rows.sources
        essays = read_essays(self.essays) if self.essays else []
        if self.essays:
            sources.append(describe(self.essays, len(essays)))
        stream = None
        if self.stream:
            comments = read_marked(self.stream, replace(self.columns, required=False))
            stream = Stream.split(comments, corpus, recipe)
            sources.append(describe(self.stream, len(comments)))

        training = Training(
            corpus,
            Stages(scratch),
            choose_device(settings.device),
            essays,
            self.word_vectors,
            settings.base_model,
            start,
            stream,
        )
        trained = training.train(recipe)

        inherited = start.manifest.training_data if start else []
        sources = inherited + [source for source in sources if source not in inherited]
        manifest = msgspec.structs.replace(trained.manifest, training_data=sources)
        saved = save_bundle(self.out, manifest, trained.parts)
        if recipe.screen:  # The bundle carries a copy, so that no later release can take it away.
            screen = load_bundle(recipe.screen)
            save_bundle(self.out / SCREEN_FOLDER, screen.manifest, screen.parts)
        if not self.stages:
            shutil.rmtree(scratch)
        log.info("Wrote %s to %s.", saved.id, self.out)
        log.info("%s", _validation_in_words(manifest))
        if (start or rows.from_dumps) and not corpus.graded.any():
            self._compare(settings, rows)
        return saved

    def _compare(self, settings: Settings, rows: TrainingRows) -> None:
        """Against the starting model or, without one, the default."""
        validation = rows.validation()
        sarcastic = sum(example.label for example in validation)
        if min(sarcastic, len(validation) - sarcastic) < FEWEST_OF_EACH:
            log.warning("Too few rows were held out to compare the models: use deadpan compare.")
            return
        old, new = (
            load_scorer(settings.model_copy(update={"model": name, "screen": False}))
            for name in (self.start_from or "cascade", str(self.out))
        )
        comparison, _ = compare_models(old, new, validation)
        log.info("%s", comparison_report.method(comparison))
        for name, before, after, difference in comparison_report.figure_rows(comparison)[1:]:
            if before:
                log.info("%s: %s, now %s. %s", name, before, after, difference)
        log.info("%s", comparison_report.conclusion(comparison))

    def _recipe(self, start: Bundle | None) -> Recipe:
        written = read_recipe(self.recipe_file) if self.recipe_file else None
        recipe = fine_tuning_recipe(start.manifest.recipe, written) if start else written
        recipe = recipe or _default_recipe()
        return recipe if self.seed is None else msgspec.structs.replace(recipe, seed=self.seed)

    def _rows(self, recipe: Recipe, dumps: Sequence[Path], scratch: Path) -> TrainingRows:
        if dumps and (self.hold_out or self.validation):
            raise UserError(
                f"{dumps[0]} has no labels, so its newest threads are held out: drop --hold-out "
                "and --validation."
            )
        examples, sources = [], []
        for path in (path for path in self.files if path not in dumps):
            own = read_examples(path, columns=self.columns, filters=self.filters)
            examples += own
            sources.append(describe(path, len(own)))
        if dumps:
            wanted = Wanted(held_out_unmarked=recipe.stream.validation_rows, seed=recipe.seed)
            wanted = msgspec.structs.replace(wanted, marked=self.most_marked or wanted.marked)
            raw = Dumps(dumps, self.filters, self.columns)
            corpus, described = rows_from_dumps(raw, wanted, Stages(scratch), examples)
            sources += described
        else:
            corpus = self._labelled_corpus(examples, recipe)
        log.info(
            "%d rows to train on, %d to validate on.", len(corpus.training), len(corpus.validation)
        )
        return TrainingRows(corpus, sources, bool(dumps))

    def _labelled_corpus(self, examples: list[Example], recipe: Recipe) -> Corpus:
        if self.hold_out:
            examples = hold_out_newest(examples, self.hold_out, self.out)
        if self.validation:
            held_out = read_examples(self.validation, columns=replace(self.columns, required=False))
            return Corpus.with_validation(examples, held_out)
        return Corpus.split(examples, recipe)


def _validation_in_words(manifest: Manifest) -> str:
    threshold = manifest.calibration.threshold
    if graded := manifest.figures.get("graded"):
        return (
            f"On held-out grades: average precision {graded['average_precision']:.3f}. At the "
            f"threshold {threshold}, {graded['flag_precision'] or 0:.0%} of flags are right, and "
            f"they find {graded['flag_recall']:.0%} of the sarcasm."
        )
    figures = manifest.figures["validation"]
    return (
        f"On validation rows: accuracy {figures['accuracy']:.3f}, AUC {figures['auc']:.3f}; "
        f"threshold {threshold:.3f}."
    )


def _default_recipe() -> Recipe:
    """CASCADE, with the shipped model's way of reading, its guards and its rate of false flags."""
    shipped = load_bundle("cascade").manifest.recipe
    return Recipe(
        false_positive_rate=shipped.false_positive_rate,
        reading=shipped.reading,
        language=shipped.language,
        fitting=FittingSettings(swap_identity_terms=True),
    )

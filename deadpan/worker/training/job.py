"""From raw dumps, or files of labelled comments, to a bundle on disk."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
from deadpan.model.bundle import SCREEN_FOLDER, Bundle, Manifest, load_bundle, save_bundle
from deadpan.model.devices import choose_device
from deadpan.model.evaluation import comparison_report
from deadpan.model.evaluation.comparison import FEWEST_OF_EACH, compare_models
from deadpan.model.recipe import FittingSettings, Recipe, fine_tuning_recipe, read_recipe
from deadpan.model.training.content_stages import file_stamp
from deadpan.model.training.corpus import Corpus
from deadpan.model.training.run import Training
from deadpan.model.training.stages import Stages
from deadpan.model.training.stream import Stream
from deadpan.model.utterance import Example
from deadpan.worker.config.detector import load_scorer
from deadpan.worker.config.settings import Settings
from deadpan.worker.files.comments import read_examples, read_marked
from deadpan.worker.filters import Filters
from deadpan.worker.training.datasets import describe, hold_out_newest, read_essays, text_only
from deadpan.worker.training.dumps import Dumps, has_labels
from deadpan.worker.training.selection import SelectionSettings

log = logging.getLogger(__name__)
FEWEST_TO_LEARN_FROM = 100
FEWEST_HELD_OUT = 20


class TrainingRows(NamedTuple):
    corpus: Corpus
    sources: list[dict[str, Any]]
    """A description of each file, for the manifest."""
    from_dumps: bool

    def validation(self) -> list[Example]:
        """With no label in their own history."""
        corpus = self.corpus
        return [
            replace(corpus.examples[row], utterance=replace(corpus.stream[row], marked=None))
            for row in corpus.validation
        ]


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
            wanted = SelectionSettings(
                held_out_unmarked=recipe.stream.validation_rows, seed=recipe.seed
            )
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


def rows_from_dumps(
    dumps: Dumps, wanted: SelectionSettings, stages: Stages, labelled: Sequence[Example] = ()
) -> tuple[Corpus, list[dict[str, Any]]]:
    """The `labelled` rows are all trained on, and the dumps' held-out threads validate."""
    if labelled:  # Those are balanced, and so must these be, or the source would tell the label.
        wanted = msgspec.structs.replace(wanted, most_sincere_each=1)
    inputs = [file_stamp(path) for path in dumps.paths], f"{dumps.filters}{dumps.columns}", wanted
    chosen = dumps.choose(wanted, stages.path("examples", inputs).with_suffix(".msgpack"))
    training = [*labelled, *text_only(chosen.training)]

    taught, held_out = (sum(e.label for e in part) for part in (training, chosen.held_out))
    if taught < FEWEST_TO_LEARN_FROM or held_out < FEWEST_HELD_OUT:
        raise UserError(
            f"There are {taught} marked comments to learn from and {held_out} to hold out, and we "
            f"need {FEWEST_TO_LEARN_FROM} and {FEWEST_HELD_OUT}. About one comment in 700 has a "
            "marker: give more dumps, or widen -r, --since and --until."
        )
    sources = [_describe_dump(path, len(chosen.training)) for path in dumps.paths]
    if len(sources) == 1:  # With this, `compare` can find the held-out threads again.
        sources[0]["held_out"] = msgspec.json.decode(msgspec.json.encode((dumps.filters, wanted)))
    return Corpus.with_validation(training, text_only(chosen.held_out)), sources


def _describe_dump(path: Path, rows: int) -> dict[str, Any]:
    return describe(path, rows) | {"labelled_by": "markers"}

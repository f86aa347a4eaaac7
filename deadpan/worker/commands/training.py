"""`train`."""

import logging
import shutil
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import Config, Device
from deadpan.worker.settings import load_settings

log = logging.getLogger(__name__)


def _file(name: str, about: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, exists=True, dir_okay=False, help=about)
    return option


def train(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", exists=True, dir_okay=False, help="Labelled comments."),
    ],
    out: Annotated[Path, typer.Option("--out", file_okay=False, help="The bundle's folder.")],
    recipe_file: Annotated[Path | None, _file("--recipe", "TOML; CASCADE if left out.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Beats the recipe's.")
    ] = None,
    validation: Annotated[
        Path | None, _file("--validation", "Validate on this, not on a share of the rows.")
    ] = None,
    hold_out: Annotated[
        float | None,
        typer.Option(min=0, max=0.9, help="Write this share of rows, the newest, as a test file."),
    ] = None,
    essays: Annotated[
        Path | None, _file("--essays", "Train the personality network; else ours is reused.")
    ] = None,
    word_vectors: Annotated[
        Path | None, _file("--word-vectors", "fastText's .vec or .bin; else we train them.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="NAME_OR_DIR", help="Fine-tune this bundle.")
    ] = None,
    stages: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep finished stages here, to share between runs."),
    ] = None,
    device: Device = None,
    config: Config = None,
) -> None:
    """Make a bundle. Run again after an interruption, it goes on from where it was."""
    settings = load_settings(config, device=device)
    if start_from and (essays or word_vectors):
        raise UserError(
            "--from keeps the bundle's words and personality network: drop those options."
        )

    from deadpan.model.bundle import load_bundle, save_bundle
    from deadpan.model.devices import choose_device
    from deadpan.model.recipe import Recipe, fine_tuning_recipe, read_recipe
    from deadpan.model.training.corpus import Corpus
    from deadpan.model.training.run import Training
    from deadpan.model.training.stages import Stages
    from deadpan.worker.files.comments import read_examples
    from deadpan.worker.files.essays import read_essays
    from deadpan.worker.files.examples import describe, hold_out_newest

    chosen_device = choose_device(settings.device)
    bundle = load_bundle(start_from) if start_from else None
    recipe = read_recipe(recipe_file) if recipe_file else Recipe()
    if bundle:
        recipe = fine_tuning_recipe(bundle.manifest.recipe, recipe if recipe_file else None)
    if seed is not None:
        recipe = msgspec.structs.replace(recipe, seed=seed)
    teacher = None
    if recipe_file and recipe.fitting.teacher:
        teacher = read_recipe(recipe_file.parent / recipe.fitting.teacher)

    by_file = [read_examples(path) for path in files]
    sources = [describe(path, len(rows)) for path, rows in zip(files, by_file, strict=True)]
    examples = [example for rows in by_file for example in rows]
    out = out.resolve()
    if hold_out:
        examples = hold_out_newest(examples, hold_out, out)
    if validation:
        corpus = Corpus.with_validation(examples, read_examples(validation))
    else:
        corpus = Corpus.split(examples, recipe.validation_share, recipe.seed)
    log.info(
        "%d rows to train on, %d to validate on.", len(corpus.training), len(corpus.validation)
    )

    scratch = stages or out.with_name(f"{out.name}.stages")
    essay_rows = read_essays(essays) if essays else []
    trained = Training(
        corpus,
        Stages(scratch),
        chosen_device,
        essay_rows,
        word_vectors,
        settings.base_model,
        bundle,
    ).train(recipe, teacher)
    sources += [describe(essays, len(essay_rows))] if essays else []
    sources = [*(bundle.manifest.training_data if bundle else ()), *sources]
    manifest = msgspec.structs.replace(trained.manifest, training_data=sources)
    saved = save_bundle(out, manifest, trained.parts)
    if not stages:
        shutil.rmtree(scratch)
    figures = manifest.figures["validation"]
    log.info(
        "Wrote %s to %s. On validation rows: accuracy %.3f, AUC %.3f; threshold %.3f.",
        *(saved.id, out, figures["accuracy"], figures["auc"], manifest.calibration.threshold),
    )

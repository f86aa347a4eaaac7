"""`train` and `export`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.columns import Columns
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Since,
    Subreddits,
    Until,
    read_filters,
    read_settings,
)
from deadpan.worker.files.writer import check_output

log = logging.getLogger(__name__)


def _file_option(name: str, about: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, exists=True, dir_okay=False, help=about)
    return option


def train(
    out: Annotated[Path, typer.Option("--out", file_okay=False, help="The bundle's folder.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            dir_okay=False,
            help="Labelled or graded comments; else the store.",
        ),
    ] = None,
    recipe_file: Annotated[
        Path | None, _file_option("--recipe", "TOML that says all that is done.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**32 - 1, help="Beats the recipe's.")
    ] = None,
    validation: Annotated[
        Path | None, _file_option("--validation", "Validate on this, not on a share of the rows.")
    ] = None,
    hold_out: Annotated[
        float | None,
        typer.Option(min=0, max=0.9, help="Write this share of rows, the newest, as a test file."),
    ] = None,
    essays: Annotated[
        Path | None, _file_option("--essays", "Train the personality network; else ours is reused.")
    ] = None,
    word_vectors: Annotated[
        Path | None, _file_option("--word-vectors", "fastText's .vec or .bin; else we train them.")
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="NAME_OR_DIR", help="Tune this bundle, or start the recipe from it."
        ),
    ] = None,
    stages: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep finished stages here, to share between runs."),
    ] = None,
    device: Device = None,
    config: Config = None,
    stream: Annotated[
        Path | None,
        _file_option("--stream", "A raw dump: the graded rows' context, and a teacher's text."),
    ] = None,
    column: ColumnNames = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Make a bundle. Run again after an interruption, it goes on from where it was."""
    settings = read_settings(config, device=device)
    if start_from and (essays or word_vectors):
        raise UserError(
            "--from keeps the bundle's words and personality network: drop those options."
        )

    if out.is_dir() and any(out.iterdir()) and not (out / "weights.safetensors").exists():
        raise UserError(f"{out} holds other files than a bundle's: give --out a new folder.")
    filters = read_filters(subreddit, since, until)
    columns = Columns.parse(column, required=len(files or ()) == 1)

    if not files and (recipe_file or stream or column or not start_from):
        raise UserError(
            "With no file, train tunes a bundle on the store: give --from cascade, and no option "
            "about files or recipes."
        )
    if start_from and not recipe_file:
        if validation or hold_out or stages or seed is not None:
            raise UserError(
                "Tuning holds out each thread once: drop that option, or give --recipe."
            )
        from deadpan.worker.training.datasets import answers_in_files
        from deadpan.worker.training.tuning import tune

        if files:
            answers = answers_in_files(files, stream, columns, filters)
        else:
            from deadpan.worker.training.stored import stored_answers

            answers = stored_answers(settings, filters)
        tune(settings, answers, start_from, out.resolve())
        return

    from deadpan.worker.training.job import TrainingJob

    TrainingJob(
        files or (),
        out.resolve(),
        recipe_file=recipe_file,
        seed=seed,
        validation=validation,
        hold_out=hold_out,
        essays=essays,
        word_vectors=word_vectors,
        start_from=start_from,
        stages=stages,
        stream=stream,
        columns=columns,
        filters=filters,
    ).run(settings)


def export(
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A .jsonl file, perhaps .gz; else printed.")
    ] = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    config: Config = None,
) -> None:
    """Write the stored comments that have an answer or a grade, as a file for train."""
    if out and not {".jsonl", ".ndjson", ".json"} & set(out.suffixes):
        raise UserError("export writes JSON Lines, which train reads: end the name in .jsonl.")
    if out:
        check_output(out, [], [out.suffix.lower()])

    from deadpan.worker.training.stored import export_answers

    count = export_answers(read_settings(config), read_filters(subreddit, since, until), out)
    log.info("Exported %d comments that have an answer or a grade.", count)

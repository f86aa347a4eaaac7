"""`train` and `export`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deadpan.errors import UserError
from deadpan.messages.fields import Columns
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Examples,
    Since,
    Subreddits,
    Until,
    read_filters,
    read_settings,
)
from deadpan.worker.files.writer import check_output

if TYPE_CHECKING:
    pass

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
            help="Dumps, or labelled or graded comments; else the store.",
        ),
    ] = None,
    recipe_file: Annotated[
        Path | None, _file_option("--recipe", "TOML; CASCADE if left out.")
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
        str | None, typer.Option("--from", metavar="NAME_OR_DIR", help="Fine-tune this bundle.")
    ] = None,
    stages: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep finished stages here, to share between runs."),
    ] = None,
    device: Device = None,
    config: Config = None,
    stream: Annotated[
        Path | None, _file_option("--stream", "A raw dump, to distil on and to validate on.")
    ] = None,
    column: ColumnNames = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    examples: Examples = None,
) -> None:
    """Make a bundle. Run again after an interruption, it goes on from where it was."""
    settings = read_settings(config, device=device)
    if start_from and (essays or word_vectors):
        raise UserError(
            "--from keeps the bundle's words and personality network: drop those options."
        )

    if not files:
        from deadpan.worker.training.stored import train_on_store

        if not start_from or recipe_file or validation or hold_out or stream or column or examples:
            raise UserError(
                "With no file, train adapts a bundle to the store: give --from cascade, and no "
                "option about files or recipes."
            )
        train_on_store(settings, read_filters(subreddit, since, until), start_from, out.resolve())
        return

    from deadpan.worker.training.job import TrainingJob

    TrainingJob(
        files,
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
        columns=Columns.parse(column, required=len(files) == 1),
        filters=read_filters(subreddit, since, until),
        most_marked=examples,
    ).run(settings)


def export(
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A .jsonl file, perhaps .gz; else printed.")
    ] = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    config: Config = None,
    files: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, dir_okay=False, help="Raw dumps; the store if left out."),
    ] = None,
    column: ColumnNames = None,
    examples: Examples = None,
) -> None:
    """Write comments as a training file, labelled by their authors' markers."""
    import msgspec
    from xopen import xopen

    from deadpan.worker.store.schema import open_store
    from deadpan.worker.training.datasets import as_row
    from deadpan.worker.training.dumps import Dumps
    from deadpan.worker.training.selection import SelectionSettings
    from deadpan.worker.training.stored import stored_examples

    if out and {".csv", ".parquet"} & set(out.suffixes):
        raise UserError("export writes JSON Lines, which train reads: end the name in .jsonl.")
    if out:
        check_output(out, files or [], suffixes=())
    filters = read_filters(subreddit, since, until)
    wanted = SelectionSettings(marked=examples or SelectionSettings().marked, held_out_share=0)
    if files:
        columns = Columns.parse(column, required=len(files) == 1)
        chosen = Dumps(files, filters, columns).choose(wanted).training
    else:
        with open_store(read_settings(config)) as database:
            chosen = stored_examples(database, filters, wanted)
    with xopen(out or "-", "wb", threads=0) as file:
        file.writelines(msgspec.json.encode(as_row(example)) + b"\n" for example in chosen)
        file.flush()
    sarcastic = sum(example.label for example in chosen)
    log.info("Exported %d comments, of which %d are sarcastic.", len(chosen), sarcastic)

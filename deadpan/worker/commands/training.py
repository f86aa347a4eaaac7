"""`train`."""

from pathlib import Path
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    ColumnNames,
    Config,
    Device,
    Examples,
    Since,
    Subreddits,
    Until,
    read_filters,
)
from deadpan.worker.settings import load_settings


def _file(name: str, about: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, exists=True, dir_okay=False, help=about)
    return option


def train(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True, dir_okay=False, help="Raw dumps, or labelled or graded comments."
        ),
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
    stream: Annotated[
        Path | None, _file("--stream", "A raw dump, to distil on and to validate on.")
    ] = None,
    column: ColumnNames = None,
    subreddit: Subreddits = None,
    since: Since = None,
    until: Until = None,
    examples: Examples = None,
) -> None:
    """Make a bundle. Run again after an interruption, it goes on from where it was."""
    settings = load_settings(config, device=device)
    if start_from and (essays or word_vectors):
        raise UserError(
            "--from keeps the bundle's words and personality network: drop those options."
        )

    from deadpan.worker.files.columns import Columns
    from deadpan.worker.jobs.training import TrainingJob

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

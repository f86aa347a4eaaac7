"""The options that several commands share, and how help shows them."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperGroup

from deadpan.errors import UserError
from deadpan.messages.times import parse_time
from deadpan.worker.commands.output import Format, printing_as
from deadpan.worker.filters import Filters
from deadpan.worker.platforms.registry import subreddit_keys

if TYPE_CHECKING:
    from deadpan.worker.config.policies import Policies
    from deadpan.worker.config.settings import Settings


def _use_format(context: typer.Context, form: str) -> str:
    context.with_resource(printing_as(Format(form)))
    return form


Config = Annotated[Path | None, typer.Option("--config", help="In place of ./deadpan.toml.")]
Model = Annotated[
    str | None, typer.Option("--model", metavar="NAME_OR_DIR", help="The bundle; cascade if unset.")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"] | None, typer.Option("--device", help="Where the network runs.")
]
Threshold = Annotated[
    float | None,
    typer.Option("--threshold", min=0, max=1, help="Flag from this score up, in every subreddit."),
]
Everything = Annotated[bool, typer.Option("--all", help="Print every verdict, not only flags.")]
OutputFormat = Annotated[
    Format,
    typer.Option(
        "--format", callback=_use_format, help="auto: a table on a terminal, else JSON Lines."
    ),
]
History = Annotated[
    Path | None, typer.Option("--history", help="Comments that fill the documents first.")
]
MetricsPort = Annotated[
    int | None, typer.Option("--metrics-port", help="For /metrics, /healthz and /readyz.")
]
Subreddits = Annotated[
    list[str] | None,
    typer.Option(
        "--subreddit",
        "-r",
        metavar="NAME",
        help="Or NAME@HOST on Lemmy, or discourse:HOST/CATEGORY. Repeat it, or use commas.",
    ),
]
ColumnNames = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="FIELD=NAME", help="A field's column or path, as in text=post.body."
    ),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", dir_okay=False, help="Write a .csv, .jsonl or .parquet file instead."),
]
Page = Annotated[
    Path | None,
    typer.Option("--report", metavar="OUT.html", dir_okay=False, help="Write a page with plots."),
]
Since = Annotated[
    str | None, typer.Option("--since", metavar="TIME", help="Written at or after this UTC time.")
]
Until = Annotated[
    str | None, typer.Option("--until", metavar="TIME", help="Written before this UTC time.")
]


def read_filters(subreddits: list[str] | None, since: str | None, until: str | None) -> Filters:
    times = read_time("--since", since), read_time("--until", until)
    filters = Filters(subreddit_keys(subreddits), *times)
    if filters.until is not None and (filters.since or 0) >= filters.until:
        raise UserError("--until is not after --since, so nothing could match: swap or widen them.")
    return filters


def parse_share(written: str, option: str) -> float:
    try:
        share = float(written.strip().removesuffix("%")) / (100 if "%" in written else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise UserError(f"{option} {written} is not a share: write one such as 0.01, or 1%.")
    return share


def read_time(option: str, written: str | None) -> int | None:
    if written is None:
        return None
    try:
        # As seconds, 2024 or 20240131 would quietly mean a moment in 1970.
        if re.fullmatch(r"\d{4}|\d{6}|\d{8}", written):
            raise ValueError("write it as 2024-01-31")
        return parse_time(written)
    except ValueError as error:
        raise UserError(f"Can't read {option} {written!r}: {error}.") from error


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


class CommandGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_switches(super().get_params(ctx))


def _with_bare_switches(parameters: list[Any]) -> list[Any]:
    """Keep help from showing a switch as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


def read_settings(config: Path | None, **flags: object) -> "Settings":
    """Load the settings. They are imported here, so that `--help` needn't import pydantic."""
    from deadpan.worker.config.loading import load_settings

    return load_settings(config, **flags)


def read_policies(config: Path | None, threshold: float | None = None) -> "Policies":
    from deadpan.worker.config.loading import config_path
    from deadpan.worker.config.policies import Policies

    return Policies(config_path(config), threshold)

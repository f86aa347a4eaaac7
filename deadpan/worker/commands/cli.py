"""The `deadpan` command. Each subcommand imports what it needs when it runs, so help is quick."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from deadpan import __version__
from deadpan.errors import Outage, UserError
from deadpan.worker.commands import (
    alerts,
    analysis,
    dead_letters,
    evaluation,
    grade,
    init,
    report,
    score,
    serve,
    status,
    store,
    stream,
    summary,
    training,
)
from deadpan.worker.commands.options import Command, CommandGroup
from deadpan.worker.config import CONFIG_VARIABLE
from deadpan.worker.service.lifecycle import Stopped
from deadpan.worker.service.logs import set_up_logs

log = logging.getLogger(__name__)
app = typer.Typer(cls=CommandGroup, add_completion=False, pretty_exceptions_enable=False)

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000  # A batch's objects die together, and hold few cycles.
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Start here": (init.init, stream.watch, score.score, serve.serve),
    "Look back": (stream.replay, alerts.alerts, analysis.flags, summary.summary, analysis.rescore),
    "Learn": (
        grade.grade,
        training.train,
        evaluation.evaluate,
        evaluation.compare,
        training.export,
        analysis.calibrate,
    ),
    "Operate": (status.status, store.migrate, store.forget),
    "With Kafka or a pipe": (stream.ingest, stream.work, report.report),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_command)
app.add_typer(store.reviewers_app, name="reviewers", rich_help_panel="Operate")
app.add_typer(dead_letters.app, name="dead-letters", rich_help_panel="With Kafka or a pipe")


@app.callback(invoke_without_command=True)
def deadpan(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="In place of ./deadpan.toml.")] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find sarcasm and quarrels on Discourse, Lemmy, PieFed or Reddit, or in a feed or a file."""
    if config:
        os.environ[CONFIG_VARIABLE] = str(config)
    if show_version or not context.invoked_subcommand:
        typer.echo(f"deadpan {__version__}" if show_version else context.get_help())
        raise typer.Exit


def share_cores() -> None:
    """Keep idle threads from spinning on cores that ours want. Call it before importing numpy."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _skip_last_collection() -> None:
    """Spare the half second that Python takes at exit to collect torch's objects."""
    if "triton" not in sys.modules:  # triton warns of a leak for each object that isn't collected.
        gc.freeze()


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit status. A mistake gets one line, and only a bug gets a traceback."""
    set_up_logs()
    share_cores()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    try:
        return app(arguments, prog_name="deadpan", standalone_mode=False) or 0
    except Stopped:
        return 0
    except typer.TyperException as error:
        log.error("%s See --help.", error.format_message())
        return 2
    except (UserError, Outage) as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s: %s.", error.filename or "Input or output failed", error.strerror or error)
    return 1

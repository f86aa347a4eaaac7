"""`serve`."""

from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import Config, Device, MetricsPort, Model, Threshold
from deadpan.worker.policies import Policies
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service
from deadpan.worker.settings import Settings, config_path, load_settings


def serve(
    host: Annotated[
        str, typer.Option(help="Beyond loopback, it needs DEADPAN_SERVE_TOKEN or a reviewer.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8000,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Serve the page for trying comments and reviewing flags, and POST /api/score."""
    from deadpan.worker.web.guard import is_loopback

    settings = load_settings(config, model=model, device=device, metrics_port=metrics_port)
    token = settings.serve_token.get_secret_value() if settings.serve_token else None
    if not (token or is_loopback(host) or _has_reviewers(settings)):
        raise UserError(
            f"Serving on {host} would show stored comments to others: set DEADPAN_SERVE_TOKEN to "
            "16 or more random characters, run deadpan reviewers add, or leave out --host."
        )
    policies = Policies(config_path(config), threshold)

    from deadpan.worker.loading import load_detector
    from deadpan.worker.store.database import Database
    from deadpan.worker.store.schema import ensure_schema
    from deadpan.worker.web import server

    lifecycle = Lifecycle(["database"])
    with server.listen(host, port) as listener, Database.from_settings(settings) as database:
        start_service(lifecycle, settings, usual_port=9704)
        detector = load_detector(settings, policies, explain_all=True)
        lifecycle.retry("database", lambda: ensure_schema(database))
        server.run(listener, database, detector, token, lifecycle)


def _has_reviewers(settings: Settings) -> bool:
    from deadpan.worker.store.opening import open_store
    from deadpan.worker.store.reviewers import all_reviewers

    with open_store(settings) as database:
        return bool(all_reviewers(database))

"""`serve`."""

import logging
import secrets
from typing import Annotated

import typer

from deadpan.errors import UserError
from deadpan.worker.commands.options import (
    Config,
    Device,
    MetricsPort,
    Model,
    Threshold,
    read_policies,
    read_settings,
)
from deadpan.worker.service.lifecycle import Lifecycle
from deadpan.worker.service.monitor import start_service

log = logging.getLogger(__name__)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8000,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let in anyone who can reach the port, on loopback.")
    ] = False,
    model: Model = None,
    device: Device = None,
    threshold: Threshold = None,
    metrics_port: MetricsPort = None,
    config: Config = None,
) -> None:
    """Serve the page for closing alerts and reviewing flags, and POST /api/score."""
    from deadpan.worker.web.guard import is_loopback

    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    token = settings.serve_token.get_secret_value() if settings.serve_token else None
    if no_token and (token or not is_loopback(host)):
        raise UserError(
            "--no-token shows stored comments to any caller, so it can't go with "
            "DEADPAN_SERVE_TOKEN, or with a --host beyond loopback: leave one out."
        )
    made_token = None if token or no_token else secrets.token_urlsafe(24)
    policies = read_policies(config, threshold)

    from deadpan.worker.config.detector import load_detector
    from deadpan.worker.store.database import Database
    from deadpan.worker.store.retention import Expiry
    from deadpan.worker.store.schema import ensure_schema
    from deadpan.worker.web import server

    lifecycle = Lifecycle(["database"])
    with server.listen(host, port) as listener, Database.from_settings(settings) as database:
        start_service(lifecycle, settings.metrics_host, settings.metrics_ports(9704))
        detector = load_detector(settings, policies, explain_all=True)
        lifecycle.retry("database", lambda: ensure_schema(database))
        address = server.address_of(listener)
        if made_token:
            log.info(
                "Open %s#token=%s to sign in. It holds until serve stops.", address, made_token
            )
        else:
            log.info("The page is at %s", address)
        server.run(
            listener,
            database,
            detector,
            token or made_token,
            lifecycle,
            Expiry(database, settings, detector.scorer.reach),
            settings.model if "model" in settings.model_fields_set else None,
        )

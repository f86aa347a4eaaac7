"""`serve`."""

from typing import Annotated

import typer

from deadpan.worker.commands import options
from deadpan.worker.commands.options import read_policies, read_settings


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8000,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let in anyone who can reach the port, on loopback.")
    ] = False,
    model: options.Model = None,
    device: options.Device = None,
    threshold: options.Threshold = None,
    metrics_port: options.MetricsPort = None,
    config: options.Config = None,
) -> None:
    """Serve the page for closing alerts and reviewing flags, and POST /api/score."""
    settings = read_settings(config, model=model, device=device, metrics_port=metrics_port)
    policies = read_policies(config, threshold)
    from deadpan.worker.web import server

    server.serve(settings, policies, host, port, no_token=no_token)

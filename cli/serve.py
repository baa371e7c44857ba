"""`shaderdelta serve`: the dashboard and the HTTP API."""

from typing import Annotated

import typer

from .context import open_tracker
from .options import Port
from .signals import sigterm_as_ctrl_c


def serve(
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Port = None,
) -> None:
    """Serve the dashboard and the HTTP API until stopped. Writes need a token: see `shaderdelta token`."""
    from ..dashboard.server import DashboardServer

    with sigterm_as_ctrl_c(), DashboardServer(open_tracker(), host, port) as server:
        print(f"The dashboard is at {server.url}", flush=True)
        server.wait_for_interrupt()

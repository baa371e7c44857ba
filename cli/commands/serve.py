"""`shaderdelta serve`: the dashboard and the HTTP API."""

import click

from ..context import open_project
from ..exits import sigterm_as_ctrl_c
from ..options import port_option
from ..output import show


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="H", help="The address to listen on.")
@port_option
def serve(host: str, port: int | None) -> None:
    """Serve the dashboard and the HTTP API until stopped. Writes need a token: see `shaderdelta token`."""
    from ...dashboard.server import DashboardServer

    with sigterm_as_ctrl_c(), DashboardServer(open_project(), host, port) as server:
        show(f"The dashboard is at {server.url}")
        server.wait_for_interrupt()

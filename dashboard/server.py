"""Serves the dashboard with Waitress, in a thread, so that the caller can measure meanwhile."""

import errno
import ipaddress
import logging
import socket
import threading
from contextlib import ExitStack, suppress
from typing import Self

import waitress

from ..service.projects import Project
from ..support.errors import InputError
from .api import MAX_UPLOAD_SIZE
from .app import create_app, warm_up
from .security.access import sign_in_every_visitor
from .security.proxy import LOOPBACK_NAMES, accept_proxies

_USUAL_PORT = 8050


class DashboardServer:
    def __init__(self, project: Project, host: str, port: int | None, *, is_demo: bool = False) -> None:
        listener = _listen(host, port)
        address, port = listener.getsockname()[:2]
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{port}/"
        self._project = project = project.for_remote_requests()
        self._stack = ExitStack()
        flask = create_app(project).server
        is_loopback = ipaddress.ip_address(address).is_loopback
        if is_loopback and is_demo and not project.settings.private:
            sign_in_every_visitor(flask, project)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request waits its turn.
        self._server = waitress.create_server(
            accept_proxies(flask, (*LOOPBACK_NAMES, name.lower()) if is_loopback else None),
            sockets=[listener],
            threads=12,
            # Waitress stores a whole body before any token is checked. Below its limit, the API refuses in JSON.
            max_request_body_size=2 * MAX_UPLOAD_SIZE,
            clear_untrusted_proxy_headers=False,
        )
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._warming = threading.Thread(target=warm_up, args=(project,), name="warm-up")

    def __enter__(self) -> Self:
        self._stack.enter_context(self._project.scheduler.serving())
        self._thread.start()
        self._warming.start()
        return self

    def __exit__(self, *exception: object) -> None:
        """Stops answering requests and executing jobs. The listening thread ends with the process."""
        self._server.task_dispatcher.shutdown()
        self._stack.close()
        self._warming.join()

    def wait_for_interrupt(self) -> None:
        with suppress(KeyboardInterrupt):
            self._thread.join()


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise InputError(f"cannot listen on {host}: {error.strerror}") from error
        if port is not None:
            raise InputError(f"port {port} is in use. Choose another with --port.") from error
        return _listen(host, 0)

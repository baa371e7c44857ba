"""Publishes jobs as Celery tasks, through Redis.

A message holds a job's id, and the job's row holds its lease and result. So messages may be lost, late or doubled at no
cost. That is why they are acknowledged at once, and why there is no result backend.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from celery import Celery
from kombu import Connection
from kombu.exceptions import ChannelError, OperationalError

from ..support.errors import InputError, UnreachableError
from ..tracker.queue import jobs
from ..tracker.storage.database import Database

TASK = "shaderdelta.execute_job"
DEFAULT_QUEUE = "shaderdelta"  # For jobs that need no compiler.

_SOCKET_SECONDS = 5
_MAX_PUBLISHED = 512  # Each finished job publishes the next, so a long queue stays in the database.
_PRIORITY_STEP = 3  # Kombu keeps a Redis list for each of 0, 3, 6 and 9, and serves the lowest first.
# A job is published again after the first if its queue has run empty, and in any case after the second.
_SECONDS_IF_LOST, _SECONDS_IF_WAITING = 5, 600


def queue_of(toolchain: str | None) -> str:
    return f"{DEFAULT_QUEUE}.{toolchain}" if toolchain else DEFAULT_QUEUE


class Broker(Celery):  # type: ignore[misc]
    """The Celery app for one Redis address."""

    def __init__(self, url: str) -> None:
        self.name, self._url = _checked(url)
        super().__init__("shaderdelta", broker=self._url, backend="disabled", set_as_current=False)
        self.conf.update(
            accept_content=["json"],
            task_default_queue=DEFAULT_QUEUE,
            task_ignore_result=True,
            worker_pool="threads",  # The work is done in child processes, and Polars hangs after a bare fork.
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=True,  # A job that waits in a worker could not be overtaken by an urgent one.
            worker_send_task_events=True,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS},
        )

    def connection_for_write(self, url: str | None = None, **options: Any) -> Connection:
        """Connects to our own address, which Celery would replace with CELERY_BROKER_URL."""
        return super().connection_for_write(self._url, **options)

    connection_for_read = connection_for_write

    def check(self) -> None:
        """Raises UnreachableError unless Redis answers."""
        with self._connected():
            pass

    def announce(self, database: Database) -> None:
        """Publishes the jobs at the head of the queue that have no message, or whose message seems lost."""
        due = [
            job
            for job in jobs.head_of_queue(database, _MAX_PUBLISHED)
            if job.seconds_since_announced > _SECONDS_IF_LOST
        ]
        if not due:
            return
        with self._connected() as connection:
            empty = {name for name in {job.toolchain for job in due} if not _length(connection, queue_of(name))}
            due = [job for job in due if job.toolchain in empty or job.seconds_since_announced > _SECONDS_IF_WAITING]
            ours = jobs.mark_announced(database, [job.id for job in due], _SECONDS_IF_LOST) if due else ()
            for job in (job for job in due if job.id in ours):
                route = {"queue": queue_of(job.toolchain), "priority": max(job.priority, 0) * _PRIORITY_STEP}
                self.send_task(TASK, [job.id], {"kind": job.kind}, connection=connection, retry=False, **route)

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            with self.connection_for_write() as connection:
                yield connection.ensure_connection(max_retries=0)
        except (OperationalError, redis.RedisError, OSError) as error:
            raise UnreachableError(f"cannot reach the broker {self.name}: {error}") from error


def _length(connection: Connection, queue: str) -> int:
    try:
        return int(connection.default_channel.queue_declare(queue, passive=True).message_count)
    except ChannelError:  # Redis has no empty lists.
        return 0


def _checked(url: str) -> tuple[str, str]:
    """Returns the address without its password, and as Kombu needs it, which by default checks no certificate."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("redis", "rediss") and parts.port != 0 and parts.path.strip("/0123456789") == ""
    except ValueError:
        usable = False
    if not usable:
        raise InputError("SHADERDELTA_BROKER_URL must look like redis://host:6379/0")
    if parts.scheme == "rediss":
        options = {"ssl_cert_reqs": ssl.CERT_REQUIRED.name, **dict(parse_qsl(parts.query))}
        options.setdefault("ssl_check_hostname", str(options["ssl_cert_reqs"].lower() not in ("none", "cert_none")))
        url = parts._replace(query=urlencode(options)).geturl()
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}", url

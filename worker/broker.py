"""Celery over Redis. A message says only "look at job N"; the database decides who executes it.

So messages may be lost, late or doubled at no cost. That is why they are acknowledged at once, and why there is no
result backend.
"""

from collections.abc import Sequence
from urllib.parse import urlsplit

import redis
from celery import Celery, signals
from kombu.exceptions import OperationalError

from ..support.errors import InputError, UnreachableError
from ..tracker.storage.database import Database
from .pool import local_pool

_TASK = "shaderdelta.look_at_job"
_SOCKET_SECONDS = 5


class Broker:
    def __init__(self, url: str) -> None:
        self.name = _without_password(url)
        self._app = Celery("shaderdelta", broker=url, set_as_current=False)
        self._app.conf.update(
            accept_content=["json"],
            task_serializer="json",
            task_default_queue="shaderdelta",
            task_ignore_result=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS},
        )

    def check(self) -> None:
        """Raises UnreachableError unless Redis answers."""
        self._send([])

    def announce(self, job_ids: Sequence[int]) -> None:
        if job_ids:
            self._send(job_ids)

    def serve(self, database: Database, size: int) -> None:
        """Runs a Celery worker until it is told to stop."""
        with local_pool(database, size, announce=self.announce) as executor:

            def look_at_job(_job_id: int) -> None:
                executor.wake()  # Its threads take the most urgent jobs, and go on until there are none.

            self._app.task(name=_TASK, shared=False, lazy=False)(look_at_job)
            signals.worker_shutting_down.connect(lambda **_: executor.stop(), weak=False)
            # Celery's usual pool forks without exec, and one thread is enough to wake ours.
            options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
            self._app.Worker(hostname=executor.name, pool="threads", concurrency=1, **options).start()

    def _send(self, job_ids: Sequence[int]) -> None:
        try:
            with self._app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                for job_id in job_ids:
                    self._app.send_task(_TASK, [job_id], connection=connection, retry=False, ignore_result=True)
        except (OperationalError, redis.RedisError, OSError) as error:
            raise UnreachableError(f"cannot reach the broker {self.name}: {error}") from error


def _without_password(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("redis", "rediss") and parts.port != 0 and parts.path.strip("/0123456789") == ""
    except ValueError:
        usable = False
    if not usable:
        raise InputError("SHADERDELTA_BROKER_URL must look like redis://host:6379/0")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
